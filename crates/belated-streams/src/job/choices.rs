//! The settings that a run was given, over those that its state remembers.

use std::fmt::Debug;

use belated::linear::{Interaction, Loss, Method, Settings};
use belated_tables::{Error, Result};

use crate::{Stream, Timing};

/// The [`Settings`] and [`Timing`] that a user has chosen; the rest are defaults, or remembered.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct Choices {
    pub loss: Option<Loss>,
    pub quantile: Option<f64>,
    pub method: Option<Method>,
    pub bits: Option<u8>,
    pub interactions: Vec<Interaction>,
    pub l1: Option<f64>,
    pub l2: Option<f64>,
    pub alpha: Option<f64>,
    pub radius: Option<f64>,
    pub timing: Timing,
}

impl Choices {
    /// A new stream. A quantile implies the pinball loss, whose default is the median.
    pub fn start(&self) -> Result<Stream> {
        let plain = Settings::default();
        let loss = self.loss.or(self.quantile.map(|_| Loss::Pinball)).unwrap_or(plain.loss);
        let settings = Settings {
            loss,
            quantile: self.quantile.or((loss == Loss::Pinball).then_some(0.5)),
            method: self.method.unwrap_or(plain.method),
            bits: self.bits.unwrap_or(plain.bits),
            interactions: self.interactions.clone(),
            l1: self.l1.unwrap_or(plain.l1),
            l2: self.l2.unwrap_or(plain.l2),
            alpha: self.alpha,
            radius: self.radius,
        };
        Stream::new(settings, self.timing.clone())
    }

    /// Refuses a choice that contradicts a saved stream.
    pub(crate) fn check(&self, saved: &Stream, name: &str) -> Result<()> {
        fn agree<T: PartialEq + Debug>(
            what: &str,
            given: Option<T>,
            saved: Option<T>,
        ) -> Option<String> {
            let before = saved.as_ref().map_or("none".to_owned(), |saved| format!("{saved:?}"));
            let given = given.filter(|given| Some(given) != saved.as_ref())?;
            Some(format!("the {what} {before}, not {given:?}"))
        }
        let (settings, timing) = (saved.model().settings(), saved.timing());
        let pairs = |pairs: &[Interaction]| {
            (!pairs.is_empty())
                .then(|| pairs.iter().map(Interaction::to_string).collect::<Vec<_>>())
        };
        let window = |timing: &Timing| {
            let verb = |negative| if negative { "negative" } else { "expire" };
            timing.window.as_ref().map(|it| format!("{} after {}", verb(it.negative), it.length))
        };
        let conflicts = [
            agree("loss", self.loss.map(Loss::name), Some(settings.loss.name())),
            agree("quantile", self.quantile, settings.quantile),
            agree("method", self.method.map(Method::name), Some(settings.method.name())),
            agree("bits", self.bits, Some(settings.bits)),
            agree("interactions", pairs(&self.interactions), pairs(&settings.interactions)),
            agree("l1", self.l1, Some(settings.l1)),
            agree("l2", self.l2, Some(settings.l2)),
            agree("alpha", self.alpha, settings.alpha),
            agree("radius", self.radius, settings.radius),
            agree("delay", self.timing.delay, timing.delay.or(Some(0))),
            agree("window", window(&self.timing), window(timing)),
        ];
        match conflicts.into_iter().flatten().next() {
            Some(conflict) => Err(Error::State(format!(
                "{name} was made with {conflict}; leave the option out, or start a new state"
            ))),
            None => Ok(()),
        }
    }
}
