//! A built-in learner chosen at run time.

use serde::{Deserialize, Serialize};

use super::{
    Arrival, Boa, Bounds, Dorm, DormPlus, FixedShare, Ftrl, MlPoly, Omd, Optimistic, Pool, Round,
};
use crate::choice::delegate;
use crate::geometry::{AnyGeometry, DualNorm};
use crate::kernel::Cpu;

/// Any of the built-in optimistic learners. A [`Recipe`](crate::Recipe) makes one from names.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
#[repr(u8)]
pub enum AnyOptimistic {
    Dorm(Dorm),
    DormPlus(DormPlus),
    MlPoly(MlPoly),
    Boa(Boa),
    FixedShare(FixedShare),
    Ftrl(Ftrl<AnyGeometry>),
    Omd(Omd<AnyGeometry>),
    Pool(Box<Pool<AnyOptimistic>>),
}

impl Optimistic for AnyOptimistic {
    delegate! {
        [Dorm, DormPlus, MlPoly, Boa, FixedShare, Ftrl, Omd, Pool]
        fn dim(&self) -> usize;
        fn play(&mut self, theta: &[f64], round: &mut Round);
        fn arrive(&mut self, arrival: &Arrival);
        fn play_on(&mut self, cpu: Cpu, theta: &[f64], round: &mut Round);
        fn arrive_on(&mut self, cpu: Cpu, arrival: Arrival);
        fn close(&mut self, round: &Round);
        fn bounds(&self, sum: &[f64], played: f64, u: &[f64]) -> Bounds;
        fn matches_regret(&self) -> bool;
        fn plays_weights(&self) -> bool;
        fn takes_hints(&self) -> bool;
        fn is_bounded(&self) -> bool;
        fn is_scale_free(&self) -> bool;
        fn rescale(&mut self, factor: f64);
        fn contains(&self, u: &[f64]) -> bool;
        fn best(&self, sum: &[f64], u: &mut [f64]);
        fn norm(&self) -> &dyn DualNorm;
    }
}
