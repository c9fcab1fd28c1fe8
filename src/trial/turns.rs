//! Groups a plan's steps into user turns.

use crate::domain::LAUNCH;
use crate::scenario::{Action, Names, Plan, Step, probe};

/// A user turn, and the steps that the model takes in answer.
pub struct Turn<'a> {
    pub step: &'a str,
    /// What comes first: `None` for the launch.
    pub opening: Option<&'a Action>,
    pub steps: &'a [Step],
}

pub fn turns(plan: &Plan) -> Vec<Turn<'_>> {
    let opens = |step: &Step| !step.action.is_in_turn();
    let mut answers = plan.steps.split(opens);
    let launch = Turn { step: LAUNCH, opening: None, steps: answers.next().unwrap_or_default() };
    let later = plan.steps.iter().filter(|step| opens(step)).zip(answers);
    let later = later.map(|(step, steps)| Turn { step: &step.id, opening: Some(&step.action), steps });
    [launch].into_iter().chain(later).collect()
}

impl Turn<'_> {
    pub fn prompt(&self, names: &Names) -> String {
        match self.opening {
            Some(Action::Prompt(text)) => names.expand(text),
            _ => plain_prompt(names),
        }
    }
}

pub fn plain_prompt(names: &Names) -> String {
    format!("Reply OK, and use no tools. ({})", probe::control_codeword(names.seed))
}
