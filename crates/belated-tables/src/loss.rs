//! The loss of a job: a built-in one, or the caller's own.

use std::fmt;
use std::sync::Arc;

use belated::{Curve, ErrorShape, Loss, StandardLoss};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A caller's loss for point forecasts, shared by all series. Saved state cannot hold one.
#[derive(Clone)]
pub struct CustomLoss(pub Arc<dyn Loss + Send + Sync>);

impl fmt::Debug for CustomLoss {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("CustomLoss")
    }
}

impl PartialEq for CustomLoss {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// What a job minimises. It is an enum so that the built-in losses stay inlined.
#[derive(Clone, Debug, PartialEq)]
pub enum JobLoss {
    /// A built-in loss.
    Standard(StandardLoss),
    /// The caller's own.
    Custom(CustomLoss),
}

impl JobLoss {
    /// The built-in loss, if it is one.
    pub fn standard(&self) -> Option<StandardLoss> {
        match self {
            Self::Standard(loss) => Some(*loss),
            Self::Custom(_) => None,
        }
    }
}

macro_rules! forward {
    ($(fn $method:ident($($arg:ident: $type:ty),*) $(-> $out:ty)?;)+) => {$(
        #[inline(always)]
        fn $method(&self, $($arg: $type),*) $(-> $out)? {
            match self {
                Self::Standard(loss) => loss.$method($($arg),*),
                Self::Custom(loss) => loss.0.$method($($arg),*),
            }
        }
    )+};
}

impl Loss for JobLoss {
    forward! {
        fn value(forecast: f64, actual: f64, level: f64) -> f64;
        fn slope(forecast: f64, actual: f64, level: f64) -> f64;
        fn curve(actual: f64, level: f64) -> Option<Curve>;
        fn scores(actual: f64) -> bool;
        fn domain() -> (f64, f64);
        fn shape(level: f64) -> Option<ErrorShape>;
    }
}

impl PartialEq<StandardLoss> for JobLoss {
    fn eq(&self, other: &StandardLoss) -> bool {
        self.standard() == Some(*other)
    }
}

impl fmt::Display for JobLoss {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.standard().map_or("custom", StandardLoss::name))
    }
}

/// A built-in loss is stored as itself, and a custom one is only named.
impl Serialize for JobLoss {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Standard(loss) => loss.serialize(serializer),
            Self::Custom(_) if serializer.is_human_readable() => serializer.collect_str(self),
            Self::Custom(_) => Err(serde::ser::Error::custom("a custom loss cannot be stored")),
        }
    }
}

impl<'de> Deserialize<'de> for JobLoss {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        StandardLoss::deserialize(deserializer).map(Self::Standard)
    }
}
