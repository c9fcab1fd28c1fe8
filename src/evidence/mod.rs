//! What a trial leaves behind, and the one reader of each kind of record.

pub mod request;
pub mod transcript;
mod trial;
mod usage;

pub use trial::{Evidence, Exchange, Record, Source, Transcripts};
pub use usage::Usage;
