//! End-to-end tests: the built binary, driving real CLI releases.

mod live;
mod live_safety;
mod support;
mod test_api;
mod transcripts;
