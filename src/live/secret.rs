//! The user's key or token, which goes to the API and nowhere else.

use std::path::Path;

use crate::error::{Blame, Error, Result};

pub const API_KEY: &str = "CTXRIG_API_KEY";
pub const OAUTH_TOKEN: &str = "CTXRIG_OAUTH_TOKEN";

const REMOVED: &str = "[key removed]";

/// The CLI remembers a key by this many of its last characters.
const REMEMBERED: usize = 20;

/// Has no `Debug`, so that it cannot be printed by accident.
pub struct Secret {
    /// The variable that it came from.
    pub variable: &'static str,
    value: String,
}

impl Secret {
    /// From the first of `variables` that is set. `option` is what needs it.
    pub fn from_env(option: &str, variables: &[&'static str]) -> Result<Self> {
        let set = |&variable: &&'static str| {
            let value = std::env::var(variable).ok()?.trim().to_owned();
            (!value.is_empty()).then_some(Self { variable, value })
        };
        variables.iter().find_map(set).ok_or_else(|| {
            Error::Usage(format!("{option} needs {}; no ANTHROPIC_* variable is ever used", variables.join(" or ")))
        })
    }

    pub fn expose(&self) -> &str {
        &self.value
    }

    fn forms(&self) -> [&str; 2] {
        [&self.value, &self.value[self.value.floor_char_boundary(self.value.len().saturating_sub(REMEMBERED))..]]
    }

    pub fn scrub(&self, text: &str) -> String {
        self.forms().iter().fold(text.to_owned(), |text, form| text.replace(form, REMOVED))
    }

    /// For evidence that is kept: a step can print the environment, and an error can quote the key.
    pub fn scrub_folder(&self, folder: &Path) -> Result<()> {
        for file in walkdir::WalkDir::new(folder).into_iter().flatten().filter(|file| file.file_type().is_file()) {
            let bytes = std::fs::read(file.path()).or_rig("cannot check the kept evidence for the key")?;
            if memchr::memmem::find(&bytes, self.forms()[1].as_bytes()).is_some() {
                let scrubbed = self.scrub(&String::from_utf8_lossy(&bytes));
                std::fs::write(file.path(), scrubbed).or_rig("cannot remove the key from the kept evidence")?;
            }
        }
        Ok(())
    }
}
