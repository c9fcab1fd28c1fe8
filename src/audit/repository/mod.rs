//! Reads the repository, and makes the copy that the CLI runs in.

pub mod billed;
pub mod foreign;
mod glob_index;
pub mod hooks;
pub mod inventory;
pub mod kept;
pub mod location;
pub mod markdown;
pub mod plugins;
pub mod replica;
pub mod settings;
pub mod triggers;
pub mod walk;
