//! The store and the transfer engine, through the built-in host, on the default device.

mod copies;
mod edge_cases;
mod fixture;
mod large;
mod misuse;
mod sequences;
mod sync_regions;
