//! What a call of a skill, a command or an agent showed.

use std::collections::HashMap;

use tokio::try_join;

use super::{agents, skills};
use crate::analysis::evidence::Exchange;
use crate::audit::Survey;
use crate::audit::repository::inventory::Candidate;
use crate::audit::repository::location::is_literal;
use crate::audit::result::{Kind, Loads};
use crate::support::error::Result;
use crate::tokens::Tokenizer;

pub struct Invoked {
    pub loads: Loads,
    pub tokens: Option<u64>,
    pub trigger: Option<String>,
    pub note: Option<String>,
}

/// By the index of the candidate.
pub async fn measure(survey: &Survey<'_>) -> Result<HashMap<usize, Invoked>> {
    let (agents, mut invoked) = try_join!(agents::measure(survey), skills::measure(survey))?;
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

pub(super) fn callable<'a>(
    survey: &'a Survey,
    wanted: impl Fn(Kind) -> bool,
) -> impl Iterator<Item = (usize, &'a Candidate)> {
    let all = survey.inventory.candidates.iter().enumerate();
    all.filter(move |(index, one)| {
        survey.tries(*index) && wanted(one.kind) && one.refusal.is_none() && is_literal(&one.name)
    })
}
