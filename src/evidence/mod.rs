//! What a trial leaves behind, and the one reader of each kind of record.

pub mod request;
pub mod transcript;
mod usage;

pub use usage::Usage;
