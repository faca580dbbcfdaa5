//! Harmony and Symphony, on simulated batches.

mod degenerate;
mod memory;
mod mixing;
mod regression;
mod simulate;
mod symphony;
