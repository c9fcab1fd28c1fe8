//! The one reader of the CLI's transcripts: [`Reader`] streams borrowed rows, and [`Transcript`] collects them.

mod bill;
pub mod calls;
pub mod delivery;
mod json;
mod lines;
mod order;
pub mod origins;
mod outline;
mod owned;
mod row;
mod spliced;

pub use json::Json;
pub use lines::Reader;
pub use owned::{Entry, Reply, ToolCall, Transcript};
pub use row::{Body, CacheMiss, ReplyRow, Row, texts};
