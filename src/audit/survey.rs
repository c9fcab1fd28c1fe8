//! What is known before anything is measured, and the copies that trials are made from.

use std::collections::HashSet;
use std::path::Path;

use super::Request;
use super::repository::inventory::{Candidate, Inventory};
use super::repository::plugins::Plugins;
use super::repository::replica::Replica;
use super::repository::settings::Settings;
use super::repository::triggers::Triggers;
use super::result::Kind;
use super::servers::replay::Replay;
use super::servers::{self, Server};
use super::trials::runner::Lab;
use crate::agents::claude::settings::NO_BACKGROUND_TASKS;
use crate::agents::claude::stream::{self, ABOUT_CONTEXT, ABOUT_SETTINGS};
use crate::support::error::Result;
use crate::trial::{Cli, Rig};

pub(super) struct Survey<'a> {
    pub lab: Lab<'a>,
    pub settings: Settings,
    pub inventory: Inventory,
    pub triggers: Triggers,
    /// The servers that have no recording, and why.
    pub unasked: Vec<(Server, String)>,
    /// The only candidates to try after the launch, by index. `None` stands for all.
    pub focus: Option<HashSet<usize>>,
    /// The window where no setting is in force, if the check of the settings showed it.
    pub plain_window: Option<u64>,
}

impl<'a> Survey<'a> {
    pub async fn make(rig: &'a Rig, cli: &'a Cli, request: &'a Request) -> Result<Self> {
        let site = &request.site;
        let mut lab = Lab::new(rig, cli, site, request.memo.clone());
        let mut settings = Settings::read(site)?;
        let mut plain_window = None;
        if let Some(voided) = settings.voided(site) {
            let answers = lab.ask("the settings", &voided, &[ABOUT_SETTINGS, ABOUT_CONTEXT]).await?;
            settings.note_errors(site, answers.get(ABOUT_SETTINGS));
            plain_window = answers.get(ABOUT_CONTEXT).and_then(stream::window);
        }
        let plugins = Plugins::find(site, &settings, Some(&cli.version));
        lab.plugin_roots = plugins.found.iter().map(|found| (found.name.clone(), found.root.clone())).collect();
        let mut inventory = Inventory::take(site, settings.auto_memory(site).as_deref(), plugins)?;
        settings.plant(site, &mut inventory.replica, false);
        let mut unasked = Vec::new();
        for server in servers::configured(site, &settings, &inventory.plugins) {
            match request.recordings.of(&server) {
                Ok(recording) => inventory.replica.1.servers.push(Replay { server, recording }),
                Err(why) => unasked.push((server, why)),
            }
        }
        let triggers = Triggers::guess(site, &inventory);
        Ok(Self { lab, settings, inventory, triggers, unasked, focus: None, plain_window })
    }

    /// The context window that the CLI reports for the model that the settings choose.
    pub async fn window(&self) -> Result<Option<u64>> {
        let replica = self.under(&self.settings.of_empty_repository(self.lab.site), Replica::default());
        if replica.0.is_empty() && self.plain_window.is_some() {
            return Ok(self.plain_window);
        }
        Ok(self.lab.ask("the window", &replica, &[ABOUT_CONTEXT]).await?.get(ABOUT_CONTEXT).and_then(stream::window))
    }

    pub fn tries(&self, candidate: usize) -> bool {
        self.focus.as_ref().is_none_or(|focus| focus.contains(&candidate))
    }

    /// `replica` under other settings than the repository's.
    pub fn under(&self, settings: &Settings, mut replica: Replica) -> Replica {
        settings.plant(self.lab.site, &mut replica, false);
        // The rig has this switch on anyway, which would hide what a repository saves by it.
        if self.inventory.replica.1.variables.contains_key(NO_BACKGROUND_TASKS) {
            replica.1.variables.entry(NO_BACKGROUND_TASKS.into()).or_insert("0".into());
        }
        replica
    }

    /// The copy without the candidates that a trial has no use for, which is quicker to plant and to read.
    /// What may be in the system prompt stays, since it can take tools away.
    pub fn copy_with(&self, is_wanted: impl Fn(usize, &Candidate) -> bool) -> Replica {
        let candidates = self.inventory.candidates.iter().enumerate();
        let (kept, dropped): (Vec<_>, Vec<_>) =
            candidates.partition(|(index, one)| is_wanted(*index, one) || self.may_be_in_prompt(one));
        let kept: HashSet<&Path> = kept.iter().map(|(_, one)| &*one.real).collect();
        let dropped = dropped.iter().map(|(_, one)| &*one.real).filter(|real| !kept.contains(real));
        self.inventory.replica.without(&dropped.collect())
    }

    /// For a trial that asks only what memory arrives.
    pub fn copy_of_memory(&self) -> Replica {
        self.copy_with(|_, one| one.kind.is_memory())
    }

    /// Whether the settings or a plugin put an agent in the place of the main one, with its own tools and model.
    pub fn has_main_agent(&self) -> bool {
        let is_chosen = |one: &Candidate| one.kind == Kind::Agent && self.may_be_in_prompt(one);
        self.settings.get("agent").is_some() || self.inventory.candidates.iter().any(is_chosen)
    }

    pub fn may_be_in_prompt(&self, one: &Candidate) -> bool {
        let plugin = one.plugin.map(|index| &self.inventory.plugins.found[index]);
        let is_main_agent = self.settings.get("agent").is_some_and(|name| *name == one.name);
        match one.kind {
            Kind::OutputStyle => self.settings.get("outputStyle").is_some() || plugin.is_some(),
            Kind::Agent => is_main_agent || plugin.is_some_and(|plugin| plugin.chooses_agent(&one.name)),
            Kind::AgentMemory => is_main_agent,
            kind => kind == Kind::AutoMemory,
        }
    }
}
