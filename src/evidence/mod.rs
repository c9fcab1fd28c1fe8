//! What a trial leaves behind, and the one reader of each kind of record.

pub mod request;
mod usage;

pub use usage::Usage;
