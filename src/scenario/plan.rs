//! All that decides what a trial does and what is looked for. Its strings are templates (see [`super::Names`]).

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::template;
use crate::domain::{LAUNCH, Session};

#[derive(Debug, Clone, Default)]
pub struct Plan {
    pub cwd: String,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub settings: Map<String, Value>,
    pub hooks: bool,
    pub mcp: bool,
    pub managed: Option<String>,
    /// Kept apart from the steps: it changes the request, so an arm that drops a step must keep it.
    pub allowed_tools: Vec<String>,
    pub git: Vec<Repository>,
    /// Whether the repositories' one commit is empty and git is told to ignore that, which is quicker for many files.
    pub untracked: bool,
    pub files: Vec<File>,
    pub steps: Vec<Step>,
    pub probes: Vec<Probe>,
    pub limits: IndexMap<String, Limit>,
    /// Control requests to put to the CLI, by subtype. A plan that has some plays no turn.
    pub questions: Vec<String>,
    /// The session that it runs in, whatever the rig's is.
    pub session: Option<Session>,
    /// Whether the user has accepted the folder as trusted. The terminal UI starts in no other, so there it always is.
    pub trusted: bool,
    /// Merged into the state that the CLI keeps in its HOME.
    pub state: Map<String, Value>,
}

/// A git repository that holds the files under `path` in one commit.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Repository {
    pub path: String,
    #[serde(default)]
    pub worktrees: Vec<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct File {
    pub path: String,
    pub content: Content,
    /// Seconds since it was changed.
    pub age: Option<u32>,
}

#[derive(Debug, Clone, Serialize)]
pub enum Content {
    Generated {
        probe: String,
        front: Option<String>,
        bytes: usize,
        /// A text to repeat in place of the built-in filler. It is no template.
        filler: Option<Arc<str>>,
    },
    Text(Arc<str>),
    /// Written untouched.
    Bytes(Arc<[u8]>),
    Link(String),
}

#[derive(Debug, Clone, Serialize)]
pub struct Step {
    /// Empty for [`Action::Write`], which has no request.
    pub id: String,
    pub action: Action,
}

#[derive(Debug, Clone, Serialize)]
pub enum Action {
    /// Calls made together, in one reply.
    Tools {
        calls: Vec<Call>,
        may_fail: bool,
    },
    Prompt(String),
    Command(String),
    Compact,
    AutoCompact,
    Resume,
    /// A new process starts a new session in the same folder.
    Restart,
    Subagent {
        kind: String,
        steps: Vec<Step>,
    },
    /// Subagents that start together, in one reply. The CLI may refuse any of them.
    Subagents(Vec<Step>),
    Write(Vec<File>),
}

#[derive(Debug, Clone, Serialize)]
pub struct Call {
    pub tool: String,
    pub input: Value,
}

#[derive(Debug, Clone, Serialize)]
pub struct Probe {
    pub name: String,
    pub mark: Mark,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub enum Mark {
    Codeword,
    /// A codeword at the head of a generated file, and another at its tail.
    HeadAndTail,
    Phrase(String),
}

/// A number read from one step's request.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Limit {
    /// A probe, or all those that start with what stands before a final `*`.
    pub probe: String,
    pub step: String,
    pub unit: Unit,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Unit {
    /// Lines of the probe's file that were delivered, from its start.
    Lines,
    /// Characters of the probe's file that were delivered, from its start.
    Characters,
    /// How many of the probes were delivered.
    Probes,
    /// How many of the transcript's attachments hold any of the probes.
    Attachments,
    /// Characters in the transcript's attachments that hold any of the probes.
    AttachedCharacters,
}

impl Plan {
    /// Every step in the order played, a subagent's own steps included.
    pub fn all_steps(&self) -> Vec<&Step> {
        self.steps.iter().flat_map(Step::and_inner).collect()
    }

    /// `launch`, and each step that has a request.
    pub fn step_ids(&self) -> impl Iterator<Item = &str> {
        let ids = self.all_steps().into_iter().map(|step| step.id.as_str());
        [LAUNCH].into_iter().chain(ids.filter(|id| !id.is_empty()))
    }

    /// The files planted at the start, then those that steps write.
    pub fn all_files(&self) -> impl Iterator<Item = &File> {
        self.files.iter().chain(self.all_steps().into_iter().flat_map(|step| match &step.action {
            Action::Write(files) => files.as_slice(),
            _ => &[],
        }))
    }

    pub fn file_of(&self, probe: &str) -> Option<&File> {
        self.all_files().find(|file| file.probes().contains(&probe))
    }
}

impl Step {
    /// This step, and those of its subagent at every depth.
    pub fn and_inner(&self) -> Vec<&Step> {
        [self].into_iter().chain(self.inner().iter().flat_map(Step::and_inner)).collect()
    }

    pub fn inner(&self) -> &[Step] {
        match &self.action {
            Action::Subagent { steps, .. } | Action::Subagents(steps) => steps,
            _ => &[],
        }
    }
}

impl Action {
    pub fn starts_subagents(&self) -> bool {
        matches!(self, Self::Subagent { .. } | Self::Subagents(_))
    }

    /// Whether it belongs to the turn before it, and opens none of its own.
    pub fn is_in_turn(&self) -> bool {
        matches!(self, Self::Tools { .. } | Self::Subagent { .. } | Self::Subagents(_) | Self::Write(_))
    }
}

impl File {
    /// Where a link here to `target` leads, from the root.
    pub fn linked(&self, target: &str) -> Option<String> {
        super::confine::inside(&Default::default(), self.path.rsplit_once('/').map_or("", |(folder, _)| folder), target)
            .ok()
    }

    /// The probes whose codewords it holds.
    pub fn probes(&self) -> Vec<&str> {
        match &self.content {
            Content::Generated { probe, front, .. } => {
                template::probes_in(front.as_deref().unwrap_or_default()).chain([probe.as_str()]).collect()
            }
            Content::Text(text) => template::probes_in(text).collect(),
            Content::Bytes(_) | Content::Link(_) => Vec::new(),
        }
    }
}

impl Limit {
    pub fn covers(&self, probe: &str) -> bool {
        self.probe.strip_suffix('*').map_or(self.probe == probe, |prefix| probe.starts_with(prefix))
    }
}
