//! Stands in for `mpi.rs` in a build without MPI, where none of these types has a value.

use crate::Result;
use crate::error::error;
use crate::host::HostMemory;

macro_rules! uninhabited {
    ($type:ident { $(fn $method:ident($($argument:ty),*) -> $output:ty;)* }) => {
        pub enum $type {}

        impl $type {
            $(pub fn $method(&self, $(_: $argument),*) -> Result<$output> {
                match *self {}
            })*
        }
    };
}

uninhabited!(Communicator {
    fn check_thread() -> ();
    fn duplicate() -> Self;
    fn split_by_node() -> Self;
    fn check_running() -> ();
    fn rank_and_size() -> (u32, u32);
    fn cartesian_topology() -> Option<Vec<(u32, bool)>>;
    fn all_gather(&[u8], u32) -> Vec<u8>;
    fn min(&mut [i64]) -> ();
    fn broadcast(u32, &mut [u8]) -> ();
    fn sender(u32, u16, HostMemory) -> Request;
    fn receiver(u32, u16, HostMemory) -> Request;
    fn shared_window(usize) -> SharedWindow;
});

uninhabited!(SharedWindow {
    fn part_of(u32) -> HostMemory;
    fn sync() -> ();
});

impl SharedWindow {
    pub fn keep(&self, _: Box<dyn Send>) {
        match *self {}
    }
}

pub enum Request {}

impl Request {
    pub fn start(&mut self) -> Result<()> {
        match *self {}
    }

    pub fn is_done(&mut self) -> Result<bool> {
        match *self {}
    }

    pub fn wait(&mut self) -> Result<()> {
        match *self {}
    }
}

impl Communicator {
    pub fn borrow(_handle: i32) -> Result<std::mem::ManuallyDrop<Self>> {
        Err(error!(
            Unsupported,
            "a communicator was given, but this library was built without MPI"
        ))
    }
}
