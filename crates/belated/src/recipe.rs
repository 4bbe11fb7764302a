//! The named learners, as compositions of the parts.

use serde::{Deserialize, Serialize};

use crate::choice::named;
use crate::error::{check_length, dimension, positive};
use crate::geometry::{AnyGeometry, Ball, Cube, Cuboid, Entropy, PNorm, Simplex};
use crate::optimistic::{
    AnyOptimistic, Boa, DEFAULT_WINDOW, Dorm, DormPlus, FixedShare, Ftrl, MlPoly, Omd, Pool,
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
        /// [`Cube`], or [`Cuboid`] with corners.
        Box = "box",
        /// [`PNorm`].
        PNorm = "pnorm",
        /// [`Ball::unconstrained`].
        Unconstrained = "unconstrained",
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

named! {
    /// The options of a recipe in text.
    pub enum Key as "option" {
        Geometry = "geometry",
        Radius = "radius",
        Lower = "lower",
        Upper = "upper",
        P = "p",
        Rule = "rule",
        Lambda = "lambda",
        Step = "step",
        Alpha = "alpha",
        Share = "share",
        Hint = "hint",
        Centred = "centred",
        Window = "window",
        Pool = "pool",
        Discount = "discount",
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
    /// The lower corner of a box, in place of a radius. One number serves every coordinate.
    pub lower: Option<Vec<f64>>,
    /// The upper corner of a box, likewise.
    pub upper: Option<Vec<f64>>,
    /// The exponent of the p-norm; 1.5 unless given.
    pub p: Option<f64>,
    /// The tuning rule; unless given, constant if there is a `lambda` and AdaHedgeD if not.
    pub rule: Option<Schedule>,
    /// The inverse step size of a constant or square-root rule, or ML-Poly's first.
    pub lambda: Option<f64>,
    /// The step size: another way to give `lambda`, which is its reciprocal.
    pub step: Option<f64>,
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
    /// Whether a [`Pool`] of copies meets the delay, in place of the reduction to hints.
    pub pool: bool,
    /// The factor by which each round lessens the weight of all before; see
    /// [`Learner::discounted`].
    pub discount: Option<f64>,
}

impl Recipe {
    /// The algorithm with every option at its default.
    pub fn new(algorithm: Algorithm, dim: usize) -> Self {
        Self {
            algorithm,
            dim,
            geometry: None,
            radius: None,
            lower: None,
            upper: None,
            p: None,
            rule: None,
            lambda: None,
            step: None,
            alpha: None,
            share: None,
            hint: Hint::None,
            centred: true,
            window: DEFAULT_WINDOW,
            pool: false,
            discount: None,
        }
    }

    /// Reads an algorithm's name and its options, each after a colon. Options have the names of the
    /// fields; one without a value is switched on, and the numbers of a list are parted by `/`.
    ///
    /// ```
    /// use belated::Recipe;
    ///
    /// let recipe = Recipe::parse("omd:geometry=box:lower=0:upper=1/10:step=0.1:pool", 2)?;
    /// assert_eq!(recipe.build()?.play().1, [0.5, 5.0]);
    /// # Ok::<(), belated::Error>(())
    /// ```
    pub fn parse(text: &str, dim: usize) -> Result<Self> {
        Self::parse_with(text, dim, |_, _| Ok(false))
    }

    /// As [`parse`](Self::parse), leaving out the options that `intercept` claims.
    pub(crate) fn parse_with(
        text: &str,
        dim: usize,
        mut intercept: impl FnMut(&str, &str) -> Result<bool>,
    ) -> Result<Self> {
        let mut parts = text.split(':').map(str::trim);
        let mut recipe = Self::new(parts.next().unwrap_or_default().parse()?, dim);
        for part in parts {
            let (key, value) = part.split_once('=').unwrap_or((part, "true"));
            if !intercept(key.trim(), value.trim())? {
                recipe.set(key.trim().parse()?, value.trim())?;
            }
        }
        Ok(recipe)
    }

    fn set(&mut self, key: Key, value: &str) -> Result<()> {
        let unreadable = |allowed| Error::Text { name: key.name(), value: value.into(), allowed };
        let number = || value.parse().map(Some).map_err(|_| unreadable("a number"));
        let switch = || value.parse().map_err(|_| unreadable("true or false"));
        let list = || {
            let numbers = value.split('/').map(|number| number.parse().ok());
            numbers.collect::<Option<_>>().ok_or_else(|| unreadable("numbers parted by /"))
        };
        match key {
            Key::Geometry => self.geometry = Some(value.parse()?),
            Key::Radius => self.radius = number()?,
            Key::Lower => self.lower = Some(list()?),
            Key::Upper => self.upper = Some(list()?),
            Key::P => self.p = number()?,
            Key::Rule => self.rule = Some(value.parse()?),
            Key::Lambda => self.lambda = number()?,
            Key::Step => self.step = number()?,
            Key::Alpha => self.alpha = number()?,
            Key::Share => self.share = number()?,
            Key::Hint => self.hint = value.parse()?,
            Key::Centred => self.centred = switch()?,
            Key::Window => self.window = value.parse().map_err(|_| unreadable("a whole number"))?,
            Key::Pool => self.pool = switch()?,
            Key::Discount => self.discount = number()?,
        }
        Ok(())
    }

    /// The learner, under delay.
    pub fn build(&self) -> Result<Learner> {
        let learner = match self.optimistic()? {
            copy if self.pool => {
                Learner::new(AnyOptimistic::Pool(Pool::new(copy, self.hint).into()))
            }
            alone => Learner::with_hint(alone, self.hint),
        };
        learner.discounted(self.discount.unwrap_or(1.0))
    }

    /// The optimistic learner alone: no hint, pool or discount.
    pub fn optimistic(&self) -> Result<AnyOptimistic> {
        self.refuse_unused()?;
        let Self { dim, window, .. } = *self;
        Ok(match self.algorithm {
            Algorithm::Dorm => AnyOptimistic::Dorm(Dorm::new(dim)?),
            Algorithm::DormPlus => AnyOptimistic::DormPlus(DormPlus::new(dim)?.with_window(window)),
            Algorithm::MlPoly => AnyOptimistic::MlPoly(MlPoly::new(dim, self.inverse_step()?)?),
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
        let on = |shapes: &[Shape]| self.geometry.is_some_and(|shape| shapes.contains(&shape));
        let problem = if self.geometry.is_some() && !is(&[Ftrl, Omd, AdaHedgeD, Dub]) {
            "only ftrl, omd, adahedged and dub take a geometry"
        } else if self.radius.is_some() && !on(&[Shape::Ball, Shape::Box, Shape::PNorm]) {
            "only the geometries ball, box and pnorm take a radius"
        } else if self.lower.is_some() != self.upper.is_some() {
            "a box needs both corners, lower and upper"
        } else if self.lower.is_some() && (self.radius.is_some() || !on(&[Shape::Box])) {
            "lower and upper are for the geometry box, in place of a radius"
        } else if self.p.is_some() && !on(&[Shape::PNorm]) {
            "only the geometry pnorm takes a p"
        } else if self.rule.is_some() && !is(&[Ftrl, Omd]) {
            "only ftrl and omd take a rule"
        } else if self.lambda.or(self.step).is_some() && !is(&[Ftrl, Omd, MlPoly]) {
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
        Ftrl::checked(self.domain()?, rule, self.alpha).map(AnyOptimistic::Ftrl)
    }

    /// The geometry that the recipe names.
    pub fn domain(&self) -> Result<AnyGeometry> {
        let (dim, radius) = (self.dim, self.radius.unwrap_or(1.0));
        Ok(match self.geometry.unwrap_or(Shape::Entropy) {
            Shape::Entropy => AnyGeometry::Entropy(Entropy::new(dim)?.centred(self.centred)),
            Shape::Simplex => AnyGeometry::Simplex(Simplex::new(dim)?.centred(self.centred)),
            Shape::Ball => AnyGeometry::Ball(Ball::new(dim, radius)?),
            Shape::Box => match self.lower.as_ref().zip(self.upper.as_ref()) {
                Some((lower, upper)) => {
                    let lower = self.corner("lower corner", lower)?;
                    AnyGeometry::Cuboid(Cuboid::new(lower, self.corner("upper corner", upper)?)?)
                }
                None => AnyGeometry::Cube(Cube::new(dim, radius)?),
            },
            Shape::PNorm => AnyGeometry::PNorm(PNorm::new(dim, self.p.unwrap_or(1.5), radius)?),
            Shape::Unconstrained => AnyGeometry::Ball(Ball::unconstrained(dim)?),
        })
    }

    fn corner(&self, name: &'static str, given: &[f64]) -> Result<Vec<f64>> {
        match *given {
            [each] => Ok(vec![each; dimension(self.dim)?]),
            _ => check_length(name, given.len(), self.dim).map(|()| given.to_vec()),
        }
    }

    fn inverse_step(&self) -> Result<Option<f64>> {
        match (self.lambda, self.step) {
            (Some(_), Some(_)) => Err(Error::Incompatible("give a step or a lambda, not both")),
            (Some(lambda), None) => positive("lambda", lambda).map(Some),
            (None, Some(step)) => positive("step", step).map(|step| Some(1.0 / step)),
            (None, None) => Ok(None),
        }
    }

    fn tuning(&self) -> Result<Rule> {
        match (self.rule, self.inverse_step()?) {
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
