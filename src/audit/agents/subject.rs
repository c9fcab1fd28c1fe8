//! A repository as Codex, Copilot or Gemini is given it.

use std::path::Path;

use super::configuration::Configuration;
use super::{Runner, files, gate};
use crate::agents::one_shot::{self, Profile};
use crate::audit::repository::inventory::{Candidate, Inventory};
use crate::audit::repository::location::name;
use crate::audit::repository::replica::{Refusal, Replica};
use crate::audit::repository::settings::Settings;
use crate::audit::repository::triggers::Triggers;
use crate::audit::repository::walk::Listing;
use crate::audit::trials::runner::Lab;
use crate::audit::{Request, Survey};
use crate::domain::Agent;
use crate::scenario::{Plan, Step};
use crate::support::error::Result;

pub struct Subject<'a> {
    pub agent: Agent,
    pub profile: &'static Profile,
    pub survey: Survey<'a>,
    pub configuration: Configuration,
}

impl<'a> Subject<'a> {
    pub fn find(runner: &'a Runner, request: &'a Request) -> Result<Self> {
        let (agent, site) = (runner.agent(), &request.site);
        let profile = one_shot::profile(agent).expect("Claude Code has an audit of its own");
        let configuration = Configuration::read(site, &profile.layout);
        let listing = Listing::of(site);
        let more = files::beyond_claudes(site, &listing, &configuration);
        let mut inventory = Inventory::of_instructions(site, listing, more)?;

        let barred = gate::barred(site, &inventory.replica);
        inventory.replica.0.retain(|path, _| !barred.contains(path));
        let is_barred = |one: &Candidate| barred.iter().any(|path| one.path.starts_with(path) || one.real == *path);
        for one in inventory.candidates.iter_mut().filter(|one| is_barred(one)) {
            one.refusal = Some(Refusal::Other(gate::BARRED));
        }
        configuration.plant(&mut inventory.replica);

        let lab = Lab::new(&runner.rig, &runner.cli, site, request.memo.clone());
        for file in &configuration.files {
            if let Err(cause) = &file.rebuilt {
                lab.fail(format!("{} may change what {} loads, but {cause}", site.shown(&file.path), agent.title()));
            }
        }
        let (settings, triggers) = (Settings { files: Vec::new(), checked: true }, Triggers::guess(site, &inventory));
        let survey =
            Survey { lab, settings, inventory, triggers, unasked: Vec::new(), focus: None, plain_window: None };
        Ok(Self { agent, profile, survey, configuration })
    }

    /// Trust only makes these CLIs read their configuration, which is all rebuilt. Copilot has none, and gets no trust.
    pub fn plan(&self, replica: &Replica, steps: Vec<Step>) -> Plan {
        let trusted = !self.profile.layout.configuration.is_empty();
        Plan { trusted, settings: Default::default(), ..self.survey.lab.headless(replica, steps) }
    }

    /// A stub in place of a configuration file would stop the CLI.
    pub fn may_stub(&self, file: &Path) -> bool {
        !self.profile.layout.configuration.iter().any(|configuration| file.ends_with(configuration))
    }

    /// Whether the agent is known, or configured, to read such a file in the right folder.
    pub fn expects(&self, one: &Candidate) -> bool {
        let is_named = self.configuration.names().any(|configured| configured == name(&one.path));
        is_named || self.profile.layout.place(&one.path.to_string_lossy()).is_some()
    }
}
