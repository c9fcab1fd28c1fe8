//! Changes, each with the releases that it lies between. Pure.

use semver::Version;
use serde::Serialize;

use super::{Change, Follow, Kind};
use crate::analysis::search::Track;
use crate::domain::Observation;
use crate::scenario::About;

/// A change, and the two releases that it lies between.
#[derive(Debug, Clone, Serialize)]
pub struct Located {
    pub scenario: String,
    pub last_before: Version,
    pub first_after: Version,
    /// Whether no release lies between the two; `None` where that was not asked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exact: Option<bool>,
    /// Whether both sides gave the same answer twice, and the two answers are no race of the CLI's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confirmed: Option<bool>,
    #[serde(flatten)]
    pub change: Change,
}

/// Changes under the JSON keys that the interface gives them.
#[derive(Serialize)]
pub struct Changes {
    /// Of arrival or copies.
    pub changes: Vec<Located>,
    pub other_changes: Vec<Located>,
}

/// Every change on a scenario's track, oldest first.
pub fn locate(about: &About, track: &Track<Observation>, releases: &[Version], follow: &Follow) -> Vec<Located> {
    let mut located = Vec::new();
    for boundary in track.boundaries(&|a, b| follow.same(a, b)) {
        let changes = follow.compare(track.answer(boundary.before), track.answer(boundary.after), &about.glossary);
        located.extend(changes.into_iter().map(|change| Located {
            scenario: about.name.clone(),
            last_before: releases[boundary.before].clone(),
            first_after: releases[boundary.after].clone(),
            exact: Some(boundary.after == boundary.before + 1),
            confirmed: Some(boundary.confirmed),
            change,
        }));
    }
    located
}

impl Located {
    /// The release, or the interval that holds it.
    pub fn when(&self) -> String {
        match self.exact {
            Some(true) => self.first_after.to_string(),
            _ => format!("after {}, by {}", self.last_before, self.first_after),
        }
    }
}

impl Changes {
    pub fn new(all: Vec<Located>) -> Self {
        let (changes, other_changes) = all.into_iter().partition(|located| located.change.kind == Kind::Arrival);
        Self { changes, other_changes }
    }

    pub fn all(&self) -> impl Iterator<Item = &Located> {
        self.changes.iter().chain(&self.other_changes)
    }
}
