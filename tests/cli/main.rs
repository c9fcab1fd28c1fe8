//! End-to-end tests: the built binary, driving real CLI releases.

mod support;
mod transcripts;
