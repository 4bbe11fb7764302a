//! The named learners, as compositions of the parts.

use serde::{Deserialize, Serialize};

use crate::choice::named;
use crate::error::positive;
use crate::geometry::{AnyGeometry, Ball, Cube, Entropy, Simplex};
use crate::optimistic::{
    AnyOptimistic, Boa, DEFAULT_WINDOW, Dorm, DormPlus, FixedShare, Ftrl, MlPoly, Omd,
};
use crate::{Error, Hint, Learner, Result, Rule};

named! {
    /// The built-in learners.
    pub enum Algorithm as "algorithm" {
        /// [`Dorm`].
        Dorm = "dorm",
        /// [`DormPlus`].
        DormPlus = "dorm+",
        /// [`Ftrl`] under [`Rule::AdaHedgeD`].
        AdaHedgeD = "adahedged",
        /// [`Ftrl`] under [`Rule::Dub`].
        Dub = "dub",
        /// [`MlPoly`].
        MlPoly = "mlpoly",
        /// [`Boa`].
        Boa = "boa",
        /// [`FixedShare`].
        FixedShare = "fixed-share",
        /// [`Ftrl`] under any rule.
        Ftrl = "ftrl",
        /// [`Omd`].
        Omd = "omd",
    }
}

named! {
    /// The built-in geometries.
    pub enum Shape as "geometry" {
        /// [`Entropy`].
        Entropy = "entropy",
        /// [`Simplex`].
        Simplex = "simplex",
        /// [`Ball`].
        Ball = "ball",
        /// [`Cube`].
        Box = "box",
    }
}

named! {
    /// The built-in tuning [`Rule`]s, without their parameter.
    pub enum Schedule as "rule" {
        /// [`Rule::Constant`].
        Constant = "constant",
        /// [`Rule::Sqrt`].
        Sqrt = "sqrt",
        /// [`Rule::AdaGrad`].
        AdaGrad = "adagrad",
        /// [`Rule::Dub`].
        Dub = "dub",
        /// [`Rule::AdaHedgeD`].
        AdaHedgeD = "adahedged",
    }
}

/// A learner described by names and numbers. An option that its algorithm would ignore is refused.
///
/// ```
/// use belated::{Algorithm, Recipe, Shape};
///
/// let recipe = Recipe {
///     geometry: Some(Shape::Ball),
///     lambda: Some(10.0),
///     ..Recipe::new(Algorithm::Omd, 3)
/// };
/// assert_eq!(recipe.build()?.play().1, [0.0; 3]);
/// # Ok::<(), belated::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    /// The learner.
    pub algorithm: Algorithm,
    /// The number of coordinates.
    pub dim: usize,
    /// Where FTRL or mirror descent plays; entropy unless given.
    pub geometry: Option<Shape>,
    /// The radius of a ball or box; 1 unless given.
    pub radius: Option<f64>,
    /// The tuning rule; unless given, constant if there is a `lambda` and AdaHedgeD if not.
    pub rule: Option<Schedule>,
    /// The inverse step size of a constant or square-root rule, or ML-Poly's first.
    pub lambda: Option<f64>,
    /// FTRL's `α`; the regulariser's largest value unless given.
    pub alpha: Option<f64>,
    /// Fixed share's share.
    pub share: Option<f64>,
    /// The built-in hint.
    pub hint: Hint,
    /// Whether norms on the simplex ignore a constant added to every entry.
    pub centred: bool,
    /// How many rounds mirror descent and DORM+ keep open for their certificate.
    pub window: usize,
}

impl Recipe {
    /// The algorithm with every option at its default.
    pub fn new(algorithm: Algorithm, dim: usize) -> Self {
        Self {
            algorithm,
            dim,
            geometry: None,
            radius: None,
            rule: None,
            lambda: None,
            alpha: None,
            share: None,
            hint: Hint::None,
            centred: true,
            window: DEFAULT_WINDOW,
        }
    }

    /// The learner, under delay.
    pub fn build(&self) -> Result<Learner> {
        Ok(Learner::with_hint(self.optimistic()?, self.hint))
    }

    /// The optimistic learner alone.
    pub fn optimistic(&self) -> Result<AnyOptimistic> {
        self.refuse_unused()?;
        let Self { dim, window, .. } = *self;
        Ok(match self.algorithm {
            Algorithm::Dorm => AnyOptimistic::Dorm(Dorm::new(dim)?),
            Algorithm::DormPlus => AnyOptimistic::DormPlus(DormPlus::new(dim)?.with_window(window)),
            Algorithm::MlPoly => AnyOptimistic::MlPoly(MlPoly::new(dim, self.lambda)?),
            Algorithm::Boa => AnyOptimistic::Boa(Boa::new(dim)?),
            Algorithm::FixedShare => AnyOptimistic::FixedShare(FixedShare::new(dim, self.share)?),
            Algorithm::AdaHedgeD => self.ftrl(Rule::AdaHedgeD)?,
            Algorithm::Dub => self.ftrl(Rule::Dub)?,
            Algorithm::Ftrl => self.ftrl(self.tuning()?)?,
            Algorithm::Omd => {
                AnyOptimistic::Omd(Omd::new(self.domain()?, self.tuning()?)?.with_window(window))
            }
        })
    }

    fn refuse_unused(&self) -> Result<()> {
        use Algorithm::{AdaHedgeD, Dub, FixedShare, Ftrl, MlPoly, Omd};
        let is = |algorithms: &[Algorithm]| algorithms.contains(&self.algorithm);
        let problem = if self.geometry.is_some() && !is(&[Ftrl, Omd, AdaHedgeD, Dub]) {
            "only ftrl, omd, adahedged and dub take a geometry"
        } else if self.radius.is_some() && !matches!(self.geometry, Some(Shape::Ball | Shape::Box))
        {
            "only the ball and the box take a radius"
        } else if self.rule.is_some() && !is(&[Ftrl, Omd]) {
            "only ftrl and omd take a rule"
        } else if self.lambda.is_some() && !is(&[Ftrl, Omd, MlPoly]) {
            "only ftrl, omd and mlpoly take a step"
        } else if self.alpha.is_some() && !is(&[Ftrl, AdaHedgeD, Dub]) {
            "only ftrl, adahedged and dub take an alpha"
        } else if self.share.is_some() && !is(&[FixedShare]) {
            "only fixed-share takes a share"
        } else {
            return Ok(());
        };
        Err(Error::Incompatible(problem))
    }

    fn ftrl(&self, rule: Rule) -> Result<AnyOptimistic> {
        let ftrl = Ftrl::new(self.domain()?, rule);
        Ok(AnyOptimistic::Ftrl(match self.alpha {
            Some(alpha) => ftrl.with_alpha(alpha)?,
            None => ftrl,
        }))
    }

    fn domain(&self) -> Result<AnyGeometry> {
        let (dim, radius) = (self.dim, self.radius.unwrap_or(1.0));
        Ok(match self.geometry.unwrap_or(Shape::Entropy) {
            Shape::Entropy => AnyGeometry::Entropy(Entropy::new(dim)?.centred(self.centred)),
            Shape::Simplex => AnyGeometry::Simplex(Simplex::new(dim)?.centred(self.centred)),
            Shape::Ball => AnyGeometry::Ball(Ball::new(dim, radius)?),
            Shape::Box => AnyGeometry::Cube(Cube::new(dim, radius)?),
        })
    }

    fn tuning(&self) -> Result<Rule> {
        let lambda = self.lambda.map(|lambda| positive("lambda", lambda)).transpose()?;
        match (self.rule, lambda) {
            (None | Some(Schedule::Constant), Some(lambda)) => Ok(Rule::Constant(lambda)),
            (Some(Schedule::Sqrt), Some(lambda)) => Ok(Rule::Sqrt(lambda)),
            (Some(Schedule::AdaGrad), None) => Ok(Rule::AdaGrad),
            (Some(Schedule::Dub), None) => Ok(Rule::Dub),
            (None | Some(Schedule::AdaHedgeD), None) => Ok(Rule::AdaHedgeD),
            (_, None) => Err(Error::Incompatible("the constant and sqrt rules need a step")),
            (_, Some(_)) => Err(Error::Incompatible("adagrad, dub and adahedged take no step")),
        }
    }
}
