//! Internal to nearfold: the methods that are particular to cells.
//!
//! They run on the threads of the caller's pool, and give the same bits with any number of them.

pub mod blocks;
pub mod counts;
pub mod harmony;
pub mod markers;
