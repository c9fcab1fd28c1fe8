//! Measures what Claude Code loads into its context by running the real CLI and reading the evidence.
//!
//! The library serves the `ctxrig` binary and is not a stable interface. See `docs/architecture.md`.

#![forbid(unsafe_code)]

pub mod commands;
pub mod digest;
pub mod error;
pub mod evidence;
pub mod interrupt;
pub mod ledger;
pub mod progress;
pub mod report;
pub mod tokens;
