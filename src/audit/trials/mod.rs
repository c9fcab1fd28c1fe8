//! Runs the CLI in the copy, and reads what each file did.

pub mod agents;
pub mod ask;
pub mod bodies;
pub mod breakdown;
pub mod costliest;
pub mod demand;
pub mod entries;
pub mod gaps;
pub mod invoke;
pub mod launch;
pub mod levers;
mod plan;
mod preload;
pub mod runner;
mod skills;
