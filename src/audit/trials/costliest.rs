//! The Read that brings the most memory.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use super::ask::{ASKED, brought};
use super::demand::Demand;
use super::entries::Entries;
use crate::audit::Survey;
use crate::audit::result::{Act, Answer, Loads};
use crate::support::error::Result;

/// How many of the Reads that seem dearest may be measured alone.
const CONTENDERS: usize = 3;

/// The files whose Read should cost most, by what each memory file was measured at, each with that cost.
pub fn contenders(survey: &Survey, demand: &Demand) -> Vec<(u64, PathBuf)> {
    let (inventory, entries) = (&survey.inventory, Entries::of_memory(survey, &demand.at_launch, demand));
    let on_demand = |one| entries.of(one).filter(|row| row.entry.loads == Loads::OnDemand);
    let mut brings = HashMap::new();
    let mut costs = Vec::new();
    for class in &survey.triggers.classes {
        let mut files = HashSet::new();
        for &index in class.candidates.iter().filter(|&&index| on_demand(&inventory.candidates[index]).is_some()) {
            let family = || inventory.with_imports(&inventory.candidates[index]).into_iter().filter_map(on_demand);
            let priced = || family().map(|row| (&row.path, row.entry.tokens.unwrap_or(0))).collect::<Vec<_>>();
            files.extend(brings.entry(index).or_insert_with(priced).iter().copied());
        }
        costs.push((files.into_iter().map(|(_, tokens)| tokens).sum::<u64>(), &class.file));
    }
    costs.sort_by_key(|(tokens, _)| std::cmp::Reverse(*tokens));
    costs.dedup_by_key(|(tokens, _)| *tokens);
    costs
        .into_iter()
        .filter(|(tokens, _)| *tokens > 0)
        .take(CONTENDERS)
        .map(|(tokens, file)| (tokens, file.clone()))
        .collect()
}

/// Measures them in turn, until none that is left should cost more. A Read that the CLI refuses brings nothing. A trial
/// that fails is the answer, as it may have been the costliest.
pub async fn measure(survey: &Survey<'_>, dearest: &[(u64, PathBuf)]) -> Result<Option<Answer>> {
    let (lab, mut costliest) = (&survey.lab, None::<Answer>);
    for (expected, file) in dearest {
        let most = costliest.as_ref().and_then(|answer| answer.tokens).unwrap_or(0);
        if most >= *expected {
            break;
        }
        let mut replica = survey.copy_of_memory();
        let read = lab.reading(ASKED, &mut replica, [file]);
        let tried = lab.attempt("the costliest Read", lab.headless(&replica, vec![read])).await?;
        let answer = brought(survey, Answer::to(lab.cli, Act::Read, lab.site.shown(file)), &tried);
        if tried.is_err() {
            return Ok(Some(answer));
        } else if answer.tokens > Some(most) {
            costliest = Some(answer);
        }
    }
    Ok(costliest)
}
