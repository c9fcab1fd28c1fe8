//! Measures what Claude Code loads into its context by running the real CLI and reading the evidence.
//!
//! The library serves the `ctxrig` binary and is not a stable interface. See `docs/architecture.md`.

#![forbid(unsafe_code)]

pub mod audit;
pub mod bisect;
pub mod changes;
pub mod commands;
pub mod digest;
pub mod driver;
pub mod error;
pub mod evidence;
pub mod history;
pub mod interrupt;
pub mod judge;
pub mod ledger;
pub mod live;
pub mod measure;
pub mod observe;
pub mod probe;
pub mod progress;
pub mod release;
pub mod report;
pub mod runner;
pub mod sandbox;
pub mod scenario;
pub mod site;
pub mod standin;
pub mod stats;
pub mod store;
pub mod survey;
pub mod tokens;
pub mod view;

/// Property tests run the same few cases every time.
#[cfg(test)]
fn seeded_cases() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases: 128, rng_seed, failure_persistence: None, ..Default::default() }
}
