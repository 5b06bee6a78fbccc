//! How many cores a rank may keep busy.

use super::Comm;
use crate::Result;

const CPUS: usize = libc::CPU_SETSIZE as usize;

/// The cores in this rank's CPU mask, each divided among the ranks of `node` that have it too.
pub fn cpu_share(node: &Comm) -> Result<usize> {
    let mine = cpu_mask();
    let all = node.all_gather(&mine)?;
    let users = |cpu| all.chunks(CPUS).filter(|mask| mask[cpu] != 0).count();
    let own_cpus = (0..CPUS).filter(|&cpu| mine[cpu] != 0);
    let share: f64 = own_cpus.map(|cpu| 1.0 / users(cpu) as f64).sum();
    // A container's quota can be below its mask.
    let quota = std::thread::available_parallelism().map_or(1, usize::from);
    Ok(((share + 1e-6) as usize).clamp(1, quota))
}

fn cpu_mask() -> [u8; CPUS] {
    // SAFETY: a zeroed set is an empty one, which is also what a failed call leaves.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::sched_getaffinity(0, size_of_val(&set), &mut set);
        std::array::from_fn(|cpu| libc::CPU_ISSET(cpu, &set).into())
    }
}
