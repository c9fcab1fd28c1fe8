//! Runs scenarios once each on one release.

use std::sync::Arc;

use crate::domain::{Batch, Outcome, Run};
use crate::scenario::Scenario;
use crate::store::Store;
use crate::support::error::{Error, Result};
use crate::trial::{Cli, Job, Rig};

/// A run for each scenario, in their order. What ends is saved, whatever happens to the rest.
pub async fn run(rig: &Arc<Rig>, cli: &Arc<Cli>, scenarios: &[&Scenario], store: &Store) -> Result<Batch> {
    let order = order_of(scenarios);
    let job = |&index: &usize| Job { label: scenarios[index].about.name.clone(), plan: scenarios[index].plan.clone() };
    let finished = rig.observe_all(cli, order.iter().map(job).collect()).await;
    let mut outcomes: Vec<_> = order.into_iter().zip(finished.outcomes).collect();
    outcomes.sort_by_key(|(index, _)| *index);

    let provenance = rig.provenance_of(cli, outcomes.iter().filter_map(|(_, outcome)| outcome.as_ref()));
    let batch = |unfinished: Option<&Outcome>| {
        let run = |(index, outcome): &(usize, Option<Outcome>)| {
            let about = &scenarios[*index].about;
            Some(Run {
                scenario: about.name.clone(),
                hash: about.hash.clone(),
                outcome: outcome.as_ref().or(unfinished)?.clone(),
            })
        };
        Batch { provenance: provenance.clone(), runs: outcomes.iter().filter_map(run).collect() }
    };
    let ended = batch(None);
    if !ended.runs.is_empty() {
        scenarios.iter().try_for_each(|scenario| store.describe(&scenario.about))?;
        store.save_batch(&ended)?;
    }
    match finished.stopped {
        None => Ok(ended),
        Some(Error::Inconclusive(reason)) => Ok(batch(Some(&Outcome::Rejected(format!("not run: {reason}"))))),
        Some(error) => Err(error),
    }
}

/// With the long ones first, no core waits for a last one. Those with an MCP server mostly wait, so they are spread out.
fn order_of(scenarios: &[&Scenario]) -> Vec<usize> {
    let (waiting, mut order): (Vec<usize>, Vec<usize>) = (0..scenarios.len()).partition(|&at| scenarios[at].plan.mcp);
    order.sort_by_key(|&index| std::cmp::Reverse(scenarios[index].plan.all_steps().len()));
    let gap = scenarios.len() / (waiting.len() + 1);
    for (nth, index) in waiting.into_iter().enumerate() {
        order.insert(order.len().min(nth * gap), index);
    }
    order
}
