//! What all of a runtime's exchanges share: queues for their transfers, and the node's ranks.

use crate::Result;
use crate::device::Queue;
use crate::runtime::Runtime;
use crate::trace::Timeline;
use std::sync::Arc;

pub(super) struct Network {
    /// One queue each way, so that both directions of the link work at once, and neither
    /// waits behind a kernel.
    pub downloads: Queue,
    pub uploads: Queue,
    /// The rank in the whole group of each rank of this node.
    pub node_ranks: Vec<u32>,
    pub timeline: Option<Arc<Timeline>>,
    /// Each live shared window holds a clone.
    pub windows: Arc<()>,
}

impl Network {
    /// Collective.
    pub fn new(runtime: &Runtime) -> Result<Self> {
        let node_ranks = runtime.node.ranks_in(&runtime.comm)?;
        Ok(Self {
            downloads: runtime.store.device.new_queue("message downloads")?,
            uploads: runtime.store.device.new_queue("message uploads")?,
            node_ranks,
            timeline: runtime.store.device.timeline.clone(),
            windows: Arc::default(),
        })
    }

    pub fn node_rank(&self, rank: u32) -> Option<u32> {
        self.node_ranks
            .iter()
            .position(|&each| each == rank)
            .map(|at| at as u32)
    }
}
