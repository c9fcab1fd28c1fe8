//! Plays a plan's turns, in the same way whoever stands in for the model.

use super::Failure;
use super::script::{self, Turn};
use crate::driver::{Session, TurnEnd};
use crate::scenario::{Action, Names, Plan};

/// The part of a session that differs between the stand-in and a real model.
pub(crate) trait Model {
    /// Sends the turn's prompt and has its steps taken. Says whether the CLI compacted meanwhile.
    async fn play(&mut self, session: &mut Session<'_>, turn: &Turn<'_>) -> Result<bool, Failure>;

    /// A plain turn that is not observed. With `fill`, it leaves the window full.
    async fn pad(&mut self, session: &mut Session<'_>, step: &str, fill: bool) -> Result<(), Failure>;

    /// A slash command that the CLI carries out itself.
    async fn command(&mut self, session: &mut Session<'_>, text: &str) -> Result<TurnEnd, Failure>;
}

pub(crate) async fn perform(
    model: &mut impl Model,
    session: &mut Session<'_>,
    plan: &Plan,
    names: &Names,
) -> Result<(), Failure> {
    let mut exchanges = 0;
    for turn in script::turns(plan) {
        let step = turn.step;
        let deviated = |cause: String| Failure::Deviated(format!("step `{step}` {cause}"));
        // Some releases refuse to compact a single exchange.
        if exchanges < 2 && matches!(turn.opening, Some(Action::Compact | Action::AutoCompact)) {
            model.pad(session, step, false).await?;
        }
        match turn.opening {
            Some(Action::Compact) => {
                let end = model.command(session, "/compact").await?;
                if !end.compacted {
                    return Err(deviated(format!("never ran: the CLI did not compact (it said {:?})", end.text)));
                }
                exchanges = 0;
            }
            Some(Action::AutoCompact) => model.pad(session, step, true).await?,
            Some(Action::Command(text)) => {
                let end = model.command(session, &names.expand(text)).await?;
                if end.text.starts_with("Unknown ") || end.text.contains("isn't available") {
                    return Err(deviated(format!("never ran: the CLI said {:?}", end.text)));
                }
            }
            Some(Action::Resume) => session.close().await?,
            _ => {}
        }
        match (model.play(session, &turn).await?, matches!(turn.opening, Some(Action::AutoCompact))) {
            (true, false) => return Err(deviated("filled the window, and the CLI compacted by itself".into())),
            (false, true) => return Err(deviated("never ran: the CLI did not compact by itself".into())),
            _ => exchanges += 1 + turn.steps.iter().filter(|step| !step.id.is_empty()).count(),
        }
    }
    Ok(())
}
