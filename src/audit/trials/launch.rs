//! The first request: with the repository's files, without them, and in an empty repository.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::future::OptionFuture;
use serde_json::json;
use tokio::try_join;

use super::bodies;
use super::runner::Delivered;
use crate::agents::claude::plugin;
use crate::agents::claude::settings::SESSION_START;
use crate::analysis::evidence::{Evidence, Exchange};
use crate::audit::Survey;
use crate::audit::repository::hooks;
use crate::audit::repository::inventory::Candidate;
use crate::audit::repository::replica::Replica;
use crate::audit::repository::settings::Settings;
use crate::scenario::{Plan, Repository};
use crate::support::error::{Error, Result};
use crate::support::text::thousands;
use crate::tokens::Tokenizer;

pub struct Launch {
    with: Evidence,
    /// With the same settings and servers, and none of the files.
    without: Arc<Evidence>,
    /// In an empty git repository, with the same model and the user's own files.
    empty: Arc<Evidence>,
    pub memory: Vec<Delivered>,
    /// `with` and the SessionStart hooks, if they were run.
    hooked: Option<Evidence>,
    /// The text of each candidate that is in the system prompt, by its index.
    pub in_prompt: HashMap<usize, String>,
}

impl Launch {
    pub async fn measure(survey: &Survey<'_>, run_hooks: bool) -> Result<Self> {
        let Survey { lab, settings, inventory, .. } = survey;
        let has_hooks = hooks::all(lab.site, settings, &inventory.plugins).iter().any(|hooks| hooks.run_at_start());
        let runs_hooks = run_hooks && has_hooks && !settings.turn_hooks_off();
        let mut whole = inventory.replica.clone();
        // Whether these load is for the CLI to show, too.
        inventory.foreign.iter().for_each(|foreign| drop(whole.copy(lab.site, &foreign.path)));
        let with = lab.plan(&whole, Vec::new());
        let hooked = runs_hooks.then(|| {
            whole.add_all(lab.site, &inventory.listing, "--run-hooks").map(|()| with_hooks(survey, settings, whole))
        });
        let hooked = OptionFuture::from(hooked.transpose()?.map(|plan| lab.require("the hooks", plan)));
        let (mut with, without, mut empty, mut hooked) = try_join!(
            async { lab.require("the launch", with).await.map_err(|error| with_culprit(survey, error)) },
            lab.shared("the launch without the files", lab.plan(&bare(survey), Vec::new())),
            lab.shared("an empty repository", empty_plan(survey, runs_hooks)),
            async { hooked.await.transpose() },
        )?;
        // A main agent can choose the model too.
        let model = &with.exchanges[0].model;
        if *model != empty.exchanges[0].model {
            let mut plan = empty_plan(survey, runs_hooks);
            plan.args.extend(["--model".to_owned(), model.clone()]);
            empty = lab.shared("an empty repository", plan).await?;
        }

        let in_prompt = mark_in_prompt(survey, &mut with.exchanges[0]);
        if let Some(hooked) = &mut hooked {
            mark_in_prompt(survey, &mut hooked.exchanges[0]);
        }
        let mut memory = lab.delivered(&with.exchanges[0]);
        for (&index, body) in in_prompt.iter().filter(|(index, _)| inventory.candidates[**index].kind.is_memory()) {
            let tokens = Tokenizer::for_model(&with.exchanges[0].model).text(body);
            let path = inventory.candidates[index].path.clone();
            memory.push(Delivered { path, body: body.clone(), tokens, cut: false });
        }
        Ok(Self { with, without, empty, memory, hooked, in_prompt })
    }

    pub fn exchange(&self) -> &Exchange {
        &self.with.exchanges[0]
    }

    /// The first request with everything that was measured.
    pub fn whole(&self) -> &Exchange {
        &self.hooked.as_ref().unwrap_or(&self.with).exchanges[0]
    }

    pub fn ran_hooks(&self) -> bool {
        self.hooked.is_some()
    }

    /// What the SessionStart hooks add.
    pub fn hooks(&self) -> i64 {
        self.hooked.as_ref().map_or(0, |hooked| size(hooked) - size(&self.with))
    }

    pub fn base(&self) -> &Exchange {
        &self.without.exchanges[0]
    }

    /// What the files and hooks add.
    pub fn tokens(&self) -> i64 {
        size(&self.with) - size(&self.without) + self.hooks()
    }

    /// What the repository adds by any means.
    pub fn added_tokens(&self) -> i64 {
        self.whole().usage.size() as i64 - size(&self.empty)
    }
}

pub fn size(evidence: &Evidence) -> i64 {
    evidence.exchanges[0].usage.size() as i64
}

fn bare(survey: &Survey) -> Replica {
    let mut bare = survey.under(&survey.settings, Replica::default());
    bare.1.servers.clone_from(&survey.inventory.replica.1.servers);
    bare
}

fn empty_plan(survey: &Survey, runs_hooks: bool) -> Plan {
    let Survey { lab, settings, inventory, .. } = survey;
    let settings = settings.of_empty_repository(lab.site);
    let mut replica = inventory.replica.clone();
    replica.0.retain(|real, _| lab.site.is_users(real));
    replica.1.plugins.retain(|copy| copy.is_users);
    replica.1.servers.retain(|replay| replay.server.is_users);
    let replica = survey.under(&settings, replica);
    let mut plan = match runs_hooks && lab.site.config.is_some() {
        true => with_hooks(survey, &settings, replica),
        false => lab.plan(&replica, Vec::new()),
    };
    if plan.git.is_empty() {
        plan.git.extend(lab.site.inside(&lab.site.top).map(|path| Repository { path, worktrees: Vec::new() }));
    }
    plan
}

/// The first request after the SessionStart hooks of the settings, and of the plugins in `replica`.
fn with_hooks(survey: &Survey, settings: &Settings, mut replica: Replica) -> Plan {
    let Survey { lab, inventory, .. } = survey;
    settings.plant(lab.site, &mut replica, true);
    for copy in &mut replica.1.plugins {
        let found = inventory.plugins.found.iter().find(|found| found.name == copy.name);
        if let Some((found, hooks)) = found.and_then(|found| Some((found, found.hooks.get(SESSION_START)?))) {
            found.add_other_files(lab.site, copy);
            copy.put_json(plugin::HOOKS.default, &json!({"hooks": {SESSION_START: hooks}}));
        }
    }
    Plan { hooks: true, ..lab.plan(&replica, Vec::new()) }
}

/// The CLI refuses a first request that its window cannot hold, and does not say what filled it.
fn with_culprit(survey: &Survey, error: Error) -> Error {
    let (site, inventory) = (survey.lab.site, &survey.inventory);
    let in_reach = inventory.candidates.iter().filter(|one| one.kind.is_memory() && site.cwd.starts_with(&one.base));
    match (&error, in_reach.filter(|one| one.globs().is_empty()).max_by_key(|one| one.bytes.len())) {
        (Error::Inconclusive(reason), Some(largest)) if crate::agents::claude::wording::is_too_long(reason) => {
            let (path, bytes) = (site.shown(&largest.path), thousands(largest.bytes.len() as i64));
            Error::Inconclusive(format!(
                "no session can start: the memory does not fit the model's window. The largest file is {path}, \
                 with {bytes} bytes; split it, or scope it with `paths`"
            ))
        }
        _ => error,
    }
}

/// Finds the chosen agent and style in the system prompt, and the auto memory that old releases put there.
fn mark_in_prompt(survey: &Survey, exchange: &mut Exchange) -> HashMap<usize, String> {
    let Survey { lab, settings, inventory, .. } = survey;
    let is_chosen = |one: &Candidate| settings.get("outputStyle").is_some_and(|name| *name == *one.name);
    let in_reach = inventory.candidates.iter().enumerate().filter(|(_, one)| lab.site.cwd.starts_with(&one.base));
    let mut wanted: Vec<(usize, &Candidate)> = in_reach.filter(|(_, one)| survey.may_be_in_prompt(one)).collect();
    // Of several files with one text, it is the one that the settings name, and then the project's.
    wanted.sort_by_key(|(_, one)| (!is_chosen(one), !one.path.starts_with(&lab.site.top)));

    let mut found = HashMap::new();
    for (index, one) in wanted {
        let Some(body) = bodies::body_in(exchange, one) else { continue };
        if exchange.mark_in_prompt(&body, &lab.counted(one)) {
            found.insert(index, body);
        }
    }
    found
}
