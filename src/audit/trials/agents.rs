//! Starts each agent, to see which file answers to its name.

use std::collections::{HashMap, HashSet};

use futures_util::future::try_join_all;

use super::bodies::body_in;
use super::invoke::{Invoked, callable};
use super::runner;
use crate::agents::claude::launch::NO_ATTACHMENTS;
use crate::agents::claude::wording;
use crate::analysis::evidence::Exchange;
use crate::audit::Survey;
use crate::audit::repository::inventory::Candidate;
use crate::audit::repository::markdown;
use crate::audit::result::{Kind, Loads};
use crate::domain::PartKind;
use crate::scenario::Action;
use crate::support::error::Result;

const AGENTS_A_TRIAL: usize = 50;
const RETURNED: &str = "returned";

fn is_of_an_agent(kind: Kind) -> bool {
    matches!(kind, Kind::Agent | Kind::AgentMemory)
}

fn wanted<'a>(survey: &'a Survey) -> impl Iterator<Item = (usize, &'a Candidate)> {
    callable(survey, is_of_an_agent)
}

/// It needs no launch, and so runs beside it. [`hold_to_the_listing`] then has the last word.
pub async fn measure(survey: &Survey<'_>) -> Result<Vec<(usize, Invoked)>> {
    // One in a subfolder is tried apart, or its copy at the top would answer for it.
    let (mut in_reach, others): (Vec<_>, Vec<_>) = wanted(survey).partition(|(_, one)| is_in_reach(survey, one));
    in_reach.sort_by_key(|(_, one)| one.kind);
    let even_size = in_reach.len().div_ceil(in_reach.len().div_ceil(AGENTS_A_TRIAL).max(1)).max(1);
    let batches = in_reach.chunks(even_size).chain(others.chunks(4 * AGENTS_A_TRIAL));
    Ok(try_join_all(batches.map(|batch| start_together(survey, batch))).await?.into_iter().flatten().collect())
}

fn is_in_reach(survey: &Survey, one: &Candidate) -> bool {
    survey.lab.site.cwd.starts_with(&one.base)
}

async fn start_together(survey: &Survey<'_>, batch: &[(usize, &Candidate)]) -> Result<Vec<(usize, Invoked)>> {
    let (lab, in_reach) = (&survey.lab, is_in_reach(survey, batch[0].1));
    let names: HashSet<&str> = batch.iter().map(|(_, one)| one.name.as_str()).collect();
    let replica = survey.copy_with(|_, one| {
        is_of_an_agent(one.kind) && names.contains(one.name.as_str()) && is_in_reach(survey, one) == in_reach
    });
    let starts = batch.iter().map(|(index, one)| runner::subagent(&index.to_string(), &one.name)).collect();
    let mut plan = lab.headless(&replica, vec![runner::step(RETURNED, Action::Subagents(starts))]);
    // An agent's own text is its system prompt. Its memory may be attached.
    if batch.iter().all(|(_, one)| one.kind == Kind::Agent) {
        plan.env.insert(NO_ATTACHMENTS.0.into(), NO_ATTACHMENTS.1.into());
    }
    let tried = lab.attempt("the agents", plan).await?;

    let errors = runner::exchange(&tried, RETURNED).map(|(_, exchange)| exchange.tool_errors()).unwrap_or_default();
    let judge = |(call, (index, one)): (usize, &(usize, &Candidate))| {
        let outcome = match (runner::exchange(&tried, &index.to_string()), errors.get(call).copied().flatten()) {
            (Ok((_, exchange)), _) => started(survey, one, exchange),
            (_, Some(refusal)) if !in_reach && wording::is_unknown_agent(refusal) => unlisted(one),
            (_, Some(refusal)) => {
                Invoked::without_body(Loads::Unmeasured, format!("it did not start: {}", wording::gist(refusal)))
            }
            (Err(reason), None) => Invoked::without_body(Loads::Unmeasured, reason),
        };
        (*index, outcome)
    };
    Ok(batch.iter().enumerate().map(judge).collect())
}

/// `exchange` is the first request of the agent that answered to the name of `one`.
fn started(survey: &Survey, one: &Candidate, exchange: &Exchange) -> Invoked {
    let (name, mut all) = (&one.name, survey.inventory.candidates.iter());
    let answered =
        |other: &Candidate| other.kind == Kind::Agent && other.name == *name && body_in(exchange, other).is_some();
    match body_in(exchange, one) {
        Some(body) => Invoked::by(format!("the agent {name}"), exchange, &body),
        None if one.kind == Kind::AgentMemory => {
            let why = format!("the agent `{name}` has no `memory` of this scope, or auto memory is off");
            Invoked::without_body(Loads::Never, why)
        }
        None if !is_in_reach(survey, one) || all.any(answered) => {
            Invoked::without_body(Loads::Never, format!("another agent answers to `{name}`"))
        }
        None if markdown::body(&one.text).is_empty() => Invoked::by(format!("the agent {name}"), exchange, ""),
        None => Invoked::without_body(Loads::Unmeasured, "it started, and its text was not found as it is written"),
    }
}

fn unlisted(one: &Candidate) -> Invoked {
    match one.kind {
        Kind::AgentMemory => Invoked::without_body(Loads::Never, format!("the CLI lists no agent `{}`", one.name)),
        _ => Invoked::without_body(Loads::Never, "the CLI does not list it as an agent"),
    }
}

/// The model can start only the agents that the session's first request lists.
pub fn hold_to_the_listing(survey: &Survey, launch: &Exchange, invoked: &mut HashMap<usize, Invoked>) {
    let listed: HashSet<&String> = launch.sent_as(PartKind::AgentListing).map(|entry| &entry.span.name).collect();
    for (index, one) in wanted(survey).filter(|(_, one)| !listed.contains(&one.name)) {
        let none_listed = || Invoked::without_body(Loads::Unmeasured, "the first request lists no agents");
        invoked.insert(index, if listed.is_empty() { none_listed() } else { unlisted(one) });
    }
}
