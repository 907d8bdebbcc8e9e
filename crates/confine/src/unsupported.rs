//! Where programs cannot be confined, they are refused.

use belay_gate::{Caller, Errno, Stream};
use belay_policy::Host;

use crate::{Exit, Failure, Feature, Launch};

#[derive(Clone, Default)]
pub struct Programs;

impl Programs {
    pub fn run(&self, _: &Launch) -> Result<Exit, Failure> {
        Err(Failure::Start("real programs need Linux on x86-64 or aarch64".into()))
    }

    pub fn dial(&self, _: &Caller, _: &Host, _: u16) -> belay_gate::Result<Stream> {
        Err(Errno::NOTSUP.into())
    }

    pub fn sibling(&self) -> Self {
        Self
    }

    pub fn receive_visitors(&self, _: impl Fn(crate::Visitor) + Send + Sync + 'static) {}

    pub fn end_all(&self) {}

    pub fn signal_own(&self, _: &belay_gate::Gate, _: i32, _: u8) -> bool {
        false
    }
}

pub fn is_supervised() -> bool {
    false
}

pub fn kernel_features() -> Vec<Feature> {
    let name = "Linux on x86-64 or aarch64".into();
    vec![Feature { name, is_present: false, consequence: "only in-process commands run" }]
}
