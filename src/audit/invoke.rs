//! Calls each skill, command and agent, to see whether the CLI knows it and what it then sends.

use std::collections::HashMap;
use std::path::Path;

use futures_util::future::{try_join, try_join_all};
use serde_json::json;

use super::inventory::Candidate;
use super::lab::{self, Tried};
use super::result::{Kind, Loads};
use super::site::{is_literal, parent};
use super::{Survey, markdown, sent};
use crate::error::Result;
use crate::evidence::{Exchange, Source};
use crate::scenario::{Action, Step};
use crate::tokens::Tokenizer;

const CALLS_AT_ONCE: usize = 40;
const TURNS_A_TRIAL: usize = 12;
const SKILL_HEADING: &str = "Base directory for this skill: ";

pub struct Invoked {
    pub loads: Loads,
    pub tokens: Option<u64>,
    pub trigger: Option<String>,
    pub note: Option<String>,
}

/// A candidate, by its index, and a name to call it by.
type Try = (usize, String);

/// By the index of the candidate.
pub async fn measure(survey: &Survey<'_>, launch: &Exchange) -> Result<HashMap<usize, Invoked>> {
    let (mut invoked, agents) = try_join(skills(survey), agents(survey, launch)).await?;
    invoked.extend(agents);
    Ok(invoked)
}

impl Invoked {
    pub fn without_body(loads: Loads, note: impl Into<String>) -> Self {
        Self { loads, tokens: (loads == Loads::Never).then_some(0), trigger: None, note: Some(note.into()) }
    }

    pub fn by(trigger: impl Into<String>, exchange: &Exchange, body: &str) -> Self {
        let tokens = Some(Tokenizer::for_model(&exchange.model).text(body));
        Self { loads: Loads::OnInvoke, tokens, trigger: Some(trigger.into()), note: None }
    }
}

fn callable<'a>(survey: &'a Survey, wanted: impl Fn(Kind) -> bool) -> impl Iterator<Item = (usize, &'a Candidate)> {
    let all = survey.inventory.candidates.iter().enumerate();
    all.filter(move |(_, one)| wanted(one.kind) && one.refusal.is_none() && is_literal(&one.name))
}

async fn skills(survey: &Survey<'_>) -> Result<HashMap<usize, Invoked>> {
    let candidates = &survey.inventory.candidates;
    // Folders may each have a skill of one name, so no trial wakes two of them.
    let mut rounds: Vec<Vec<Try>> = Vec::new();
    let mut folders_with: HashMap<&str, Vec<&Path>> = HashMap::new();
    for (index, one) in callable(survey, Kind::is_skill) {
        let folders = folders_with.entry(&one.name).or_default();
        folders.extend((!survey.lab.site.cwd.starts_with(&one.base)).then_some(one.base.as_path()));
        let round = folders.iter().position(|folder| *folder == one.base).unwrap_or(0);
        rounds.resize(rounds.len().max(round + 1), Vec::new());
        rounds[round].push((index, one.name.clone()));
    }
    let bytes = |(index, _): &Try| candidates[*index].bytes.len();
    let batches = rounds.into_iter().flat_map(|round| lab::batches(round, CALLS_AT_ONCE, bytes));
    let (mut invoked, mut again) = (HashMap::new(), Vec::new());
    for (index, outcome) in try_join_all(batches.map(|batch| by_tool(survey, batch))).await?.into_iter().flatten() {
        match outcome {
            Ok(outcome) => drop(invoked.insert(index, outcome)),
            Err(name) => again.push((index, name)),
        }
    }
    let batches = lab::batches(again, TURNS_A_TRIAL, bytes);
    invoked.extend(try_join_all(batches.iter().map(|batch| by_slash(survey, batch))).await?.into_iter().flatten());
    Ok(invoked)
}

/// Runs `steps` after the Reads that make nested and scoped skills known.
async fn after_waking(survey: &Survey<'_>, batch: &[Try], steps: impl Iterator<Item = Step>) -> Result<Tried> {
    let mut replica = survey.inventory.replica.clone();
    let mut files: Vec<_> =
        batch.iter().filter_map(|(index, _)| Some(&survey.triggers.of(*index).next()?.file)).collect();
    files.sort();
    files.dedup();
    let waking = (!files.is_empty()).then(|| survey.lab.reading("wake", &mut replica, files));
    survey.lab.attempt("the skills", survey.lab.plan(&replica, waking.into_iter().chain(steps).collect())).await
}

/// An `Err` holds the name under which to try it again, as a user would.
async fn by_tool(survey: &Survey<'_>, batch: Vec<Try>) -> Result<Vec<(usize, Result<Invoked, String>)>> {
    let calls = lab::calling("call", batch.iter().map(|(_, name)| ("Skill", json!({"skill": name}))));
    let tried = after_waking(survey, &batch, [calls].into_iter()).await?;
    let Ok((_, exchange)) = lab::exchange(&tried, "call") else {
        return Ok(batch.into_iter().map(|(index, name)| (index, Err(name))).collect());
    };
    let errors = sent::errors(exchange);
    let (woken, errors) = errors.split_at(errors.len().saturating_sub(batch.len()));
    let new = &exchange.records[exchange.carried_over..];
    // Each result is followed by the body that it brought.
    let mut results = new.split(|record| record.source == Source::ToolResult).skip(1);
    let judge = |((index, name), error): (Try, &Option<&str>)| {
        let one = &survey.inventory.candidates[index];
        let body = results.next().and_then(|after| after.iter().find(|record| record.source == Source::Meta));
        let asleep = survey.triggers.of(index).next().is_some() && woken.iter().any(Option::is_some);
        let outcome = match (error, body) {
            (Some(error), _) if error.contains("Unknown skill") && asleep => {
                Ok(Invoked::without_body(Loads::Unmeasured, "a Read that could make it known failed"))
            }
            (Some(error), _) if error.contains("Unknown skill") => {
                Ok(Invoked::without_body(Loads::Never, format!("the CLI knows no skill `{name}`")))
            }
            (Some(_), _) => Err(name),
            (None, Some(body)) if is_own(survey, one, &body.text) => {
                Ok(Invoked::by(format!("the skill {name}"), exchange, &body.text))
            }
            (None, Some(_)) if !survey.lab.site.cwd.starts_with(&one.base) => {
                Err(format!("{}:{name}", one.base.strip_prefix(&survey.lab.site.cwd).unwrap_or(&one.base).display()))
            }
            (None, Some(_)) => Ok(shadowed(&name)),
            (None, None) => Ok(forked(&name)),
        };
        (index, outcome)
    };
    Ok(batch.into_iter().zip(errors).map(judge).collect())
}

/// For what the model may not call. One unknown name fails a whole trial, so then each gets its own.
async fn by_slash(survey: &Survey<'_>, batch: &[Try]) -> Result<Vec<(usize, Invoked)>> {
    let steps = batch.iter().map(|(index, name)| lab::step(&index.to_string(), Action::Command(format!("/{name}"))));
    let tried = after_waking(survey, batch, steps).await?;
    if tried.is_err() && batch.len() > 1 {
        let singly = try_join_all(batch.chunks(1).map(|one| Box::pin(by_slash(survey, one)))).await?;
        return Ok(singly.into_iter().flatten().collect());
    }
    let mut known = 0;
    let judge = |(index, name): &Try| {
        let one = &survey.inventory.candidates[*index];
        let outcome = lab::exchange(&tried, &index.to_string()).map(|(_, exchange)| {
            let new = &exchange.records[std::mem::replace(&mut known, exchange.records.len())..];
            let metas = new.iter().filter(|record| record.source == Source::Meta);
            match metas.map(|record| &record.text).find(|text| !text.starts_with("<local-command")) {
                Some(body) if is_own(survey, one, body) => Invoked::by(format!("/{name}"), exchange, body),
                Some(_) => shadowed(name),
                None if is_forked(one) => forked(name),
                None => Invoked::without_body(Loads::Never, format!("neither the model nor /{name} can call it")),
            }
        });
        (*index, outcome.unwrap_or_else(|reason| Invoked::without_body(Loads::Unmeasured, reason)))
    };
    Ok(batch.iter().map(judge).collect())
}

fn is_own(survey: &Survey, one: &Candidate, body: &str) -> bool {
    match body.strip_prefix(SKILL_HEADING).and_then(|rest| rest.lines().next()) {
        Some(folder) => survey.lab.real(folder).is_some_and(|folder| {
            one.kind == Kind::Skill && (folder == parent(&one.path) || folder == parent(&one.real))
        }),
        None => one.kind == Kind::Command,
    }
}

fn is_forked(one: &Candidate) -> bool {
    markdown::Front::of(&one.text).is_some_and(|front| front.field("context").is_some_and(|one| one.word() == "fork"))
}

fn shadowed(name: &str) -> Invoked {
    Invoked::without_body(Loads::Never, format!("another skill answers to `{name}`"))
}

fn forked(name: &str) -> Invoked {
    let note = Some("its body goes to a subagent, not to the conversation".into());
    Invoked { loads: Loads::OnInvoke, tokens: Some(0), trigger: Some(format!("the skill {name}")), note }
}

async fn agents(survey: &Survey<'_>, launch: &Exchange) -> Result<Vec<(usize, Invoked)>> {
    let Survey { lab, inventory, .. } = survey;
    let (listed, unlisted): (Vec<_>, Vec<_>) = callable(survey, |kind| kind == Kind::Agent)
        .partition(|(_, one)| sent::agent_entry(launch, &one.name).is_some());
    let trials = listed.chunks(TURNS_A_TRIAL).map(|batch| async move {
        let start = |(index, one): &(usize, &Candidate)| {
            lab::step(&index.to_string(), Action::Subagent { kind: one.name.clone(), steps: Vec::new() })
        };
        let tried = lab.attempt("the agents", lab.plan(&inventory.replica, batch.iter().map(start).collect())).await?;
        let judge = |(index, one): &(usize, &Candidate)| {
            let outcome = lab::exchange(&tried, &index.to_string()).map(|(_, exchange)| {
                let another =
                    || Invoked::without_body(Loads::Never, format!("another agent answers to `{}`", one.name));
                let trigger = format!("the agent {}", one.name);
                body_in(exchange, one).map_or_else(another, |body| Invoked::by(trigger, exchange, &body))
            });
            (*index, outcome.unwrap_or_else(|reason| Invoked::without_body(Loads::OnInvoke, reason)))
        };
        Ok::<Vec<_>, crate::error::Error>(batch.iter().map(judge).collect())
    });
    let never = |(index, _)| (index, Invoked::without_body(Loads::Never, "the CLI does not list it as an agent"));
    Ok(try_join_all(trials).await?.into_iter().flatten().chain(unlisted.into_iter().map(never)).collect())
}

/// The body of an agent or a style, if the request holds it. These are sent with no heading that names the file.
pub fn body_in(exchange: &Exchange, one: &Candidate) -> Option<String> {
    let written = markdown::body(&one.text);
    let forms = [written.to_owned(), written.replace("\r\n", "\n"), written.replace("mcpServers", "unusedServers")];
    forms.into_iter().find(|body| sent::pieces(exchange).any(|piece| piece.text.contains(body)))
}
