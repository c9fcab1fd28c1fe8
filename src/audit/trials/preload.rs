//! Has agents of the rig's own preload many skills at once, at a tenth of the cost of calling each.

use std::collections::HashSet;

use super::runner::{self, Tried};
use crate::agents::claude::skill::{self, MOST_PRELOADED, PRELOADS_AS_IT_CALLS};
use crate::agents::claude::wording;
use crate::analysis::evidence::Exchange;
use crate::audit::Survey;
use crate::domain::PartKind;
use crate::scenario::{Action, Step};

const RETURNED: &str = "preloaded";

/// The rig's agents, each with the names of its skills.
pub struct Preloaders(Vec<(String, Vec<String>)>);

/// Whether a skill that is listed and preloaded here would also answer the model's call, with the same text.
pub fn stands_for_a_call(survey: &Survey) -> bool {
    let may_refuse = survey.settings.deny_rules().any(skill::may_be_denied_by);
    survey.lab.cli.version >= PRELOADS_AS_IT_CALLS && !may_refuse && !survey.has_main_agent()
}

impl Preloaders {
    /// `skills` are names, each with the size of its file.
    pub fn of(skills: Vec<(String, usize)>) -> Self {
        let loads = runner::batches(skills, MOST_PRELOADED, |(_, bytes)| *bytes).into_iter().enumerate();
        let agent = |(number, load): (usize, Vec<(String, usize)>)| {
            (format!("ctxrig-preloader-{number}"), load.into_iter().map(|(name, _)| name).collect())
        };
        Self(loads.map(agent).collect())
    }

    pub fn arguments(&self) -> Vec<String> {
        if self.0.is_empty() { Vec::new() } else { skill::preloading_agents(&self.0).into() }
    }

    pub fn step(&self) -> Option<Step> {
        let starts: Vec<Step> = self.0.iter().map(|(agent, _)| runner::subagent(agent, agent)).collect();
        (!starts.is_empty()).then(|| runner::step(RETURNED, Action::Subagents(starts)))
    }

    /// Each body that came under a name that the main conversation lists, with that name and its request.
    pub fn bodies<'t>(&self, tried: &'t Tried) -> Vec<(&'t str, &'t str, &'t Exchange)> {
        let Ok((_, main)) = runner::exchange(tried, RETURNED) else { return Vec::new() };
        let listed: HashSet<&str> = main.sent_as(PartKind::SkillListing).map(|entry| &*entry.span.name).collect();
        let mut bodies = Vec::new();
        for (_, exchange) in self.0.iter().filter_map(|(agent, _)| runner::exchange(tried, agent).ok()) {
            for pair in exchange.request.iter().flat_map(|(request, _)| request.pieces.windows(2)) {
                let name = wording::preloaded_skill(&pair[0].text).filter(|name| listed.contains(name));
                bodies.extend(name.map(|name| (name, pair[1].text.as_str(), exchange)));
            }
        }
        bodies
    }
}
