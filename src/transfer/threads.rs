//! The host threads that help with large copies. They inherit the caller's CPU mask.

use once_cell::sync::OnceCell;
use rayon::{Scope, ThreadPool, ThreadPoolBuilder};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Below this much work each, a helper takes longer to wake than it saves.
const BYTES_PER_THREAD: i64 = 192 << 10;

pub(super) struct Threads {
    /// The caller's own thread included.
    count: usize,
    /// Started at first need; `None` if the system refused, when the caller works alone.
    helpers: OnceCell<Option<ThreadPool>>,
}

impl Threads {
    pub fn new(count: usize) -> Self {
        Self {
            count: count.max(1),
            helpers: OnceCell::new(),
        }
    }

    /// Runs `lead` here, and `help` on as many other threads as `bytes` of work can use.
    pub fn with_helpers<T>(
        &self,
        bytes: i64,
        help: &(impl Fn() + Sync),
        lead: impl FnOnce() -> T,
    ) -> T {
        let helpers = ((bytes / BYTES_PER_THREAD) as usize).clamp(1, self.count) - 1;
        let start = || {
            let pool = ThreadPoolBuilder::new().num_threads(self.count - 1);
            pool.thread_name(|index| format!("oclrt-copy-{index}"))
                .build()
                .ok()
        };
        match (helpers > 0).then(|| self.helpers.get_or_init(start)) {
            Some(Some(pool)) => pool.in_place_scope(|scope| {
                wake(scope, helpers, help);
                lead()
            }),
            _ => lead(),
        }
    }

    pub fn for_each(&self, tasks: usize, bytes: i64, task: impl Fn(usize) + Sync) {
        let next = AtomicUsize::new(0);
        let work = || {
            std::iter::repeat_with(|| next.fetch_add(1, Relaxed))
                .take_while(|&index| index < tasks)
                .for_each(&task)
        };
        self.with_helpers(bytes, &work, work);
    }
}

/// Helpers wake each other, as a tree, so that the caller pays for one wake-up only.
fn wake<'a>(scope: &Scope<'a>, helpers: usize, help: &'a (impl Fn() + Sync)) {
    if helpers > 0 {
        scope.spawn(move |scope| {
            wake(scope, helpers / 2, help);
            wake(scope, (helpers - 1) / 2, help);
            help();
        });
    }
}
