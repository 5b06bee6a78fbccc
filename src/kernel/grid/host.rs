//! What `OpenCLRunTime_CallKernel` asks of its host.

use crate::Result;
use crate::geometry::Region;
use crate::host::{Host, Key};
use crate::store::{Access, Store};
use std::path::PathBuf;

/// The current block, as a kernel sees it. This is the start of `cGH` in `prelude.cl`.
#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Grid {
    pub cctk_time: f64,
    pub cctk_delta_time: f64,
    pub cctk_origin_space: [f64; 3],
    pub cctk_delta_space: [f64; 3],
    /// `CCTK_DELTA_TIME`: this and the next two are those of the block's refinement level.
    pub delta_time: f64,
    pub origin_space: [f64; 3],
    pub delta_space: [f64; 3],
    pub cctk_iteration: i32,
    pub cctk_gsh: [i32; 3],
    pub cctk_lbnd: [i32; 3],
    pub cctk_lsh: [i32; 3],
    pub cctk_ash: [i32; 3],
    pub cctk_nghostzones: [i32; 3],
    pub cctk_bbox: [i32; 6],
}

/// A parameter's value. A boolean is an integer.
#[derive(Clone, Debug, PartialEq)]
pub enum Constant {
    Integer(i64),
    Real(f64),
    Integers(Vec<i64>),
    Reals(Vec<f64>),
    Text(String),
}

/// A variable of a group.
#[derive(Clone, Debug)]
pub struct Member {
    pub variable: i32,
    /// Without the thorn's name.
    pub name: String,
    /// How many have storage.
    pub timelevels: u32,
}

pub trait KernelHost: Host {
    fn grid(&self) -> Result<Grid>;

    fn group(&self, name: &str) -> Result<Vec<Member>>;

    /// The variable's array on the current block.
    fn key(&self, variable: i32, timelevel: i32) -> Result<Key>;

    /// The parameter of exactly this spelling that `thorn` owns or shares. The first call of a
    /// kernel asks for each word of its source, and later ones for those that had a value.
    ///
    /// Kranc's kernels also need GenericFD's `assume_stress_energy_state`, `assume_use_jacobian`
    /// and `jacobian_group`, and as `stress_energy_state` the value of that TmunuBase variable.
    fn parameter(&self, thorn: &str, name: &str) -> Option<Constant>;

    /// Sees that `store` knows the array, and says what a kernel on `region` is taken to do to it.
    /// The accesses are prepared before the launch and marked as written after it.
    fn accesses(&self, store: &mut Store, key: Key, region: &Region) -> Result<Vec<Access>>;

    /// Whether a call may return while its kernel runs, because the host itself will wait.
    fn waits_later(&self) -> bool {
        false
    }

    /// Where each kernel's source and compiler log go; `None` on all ranks but one.
    fn output_folder(&self) -> Option<PathBuf>;
}
