//! Asks for each skill and command, to see whether the CLI knows it and what it then sends.
//!
//! The ways are tried from the cheapest on: an agent preloads it, the model calls it, a person types its name.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;

use futures_util::future::try_join_all;

use super::bodies::is_body_of;
use super::invoke::{Invoked, callable};
use super::preload::{self, Preloaders};
use super::runner::{self, ROOM, Tried};
use crate::agents::claude::advice::{FORKED, MODEL_ONLY, PEOPLE_ONLY};
use crate::agents::claude::{skill, wording};
use crate::analysis::evidence::{Evidence, Exchange};
use crate::audit::Survey;
use crate::audit::repository::inventory::Candidate;
use crate::audit::repository::location::{is_literal, name, parent};
use crate::audit::repository::markdown;
use crate::audit::result::{Kind, Loads};
use crate::domain::PartKind;
use crate::scenario::{Action, Step};
use crate::support::error::Result;

const SKILLS_A_TRIAL: usize = 250;
/// Each call of a command is a request of its own, which repeats all before it.
const COMMANDS_A_TRIAL: usize = 40;
const TURNS_A_TRIAL: usize = 25;
const WAKE: &str = "wake";

#[derive(Clone, Copy)]
struct Skill<'a> {
    index: usize,
    one: &'a Candidate,
    /// Whether another file has its name.
    has_rival: bool,
    /// Whether it is in a subfolder, and a file that is known from the start has its name.
    is_shadowed: bool,
}

/// What is left to do for a skill after a trial of the model's.
enum Next {
    Done(Invoked),
    /// Preloading did not bring it.
    Call,
    /// The model was refused under this name.
    Type(String),
}

pub async fn measure(survey: &Survey<'_>) -> Result<HashMap<usize, Invoked>> {
    let mut bearers: HashMap<&str, Vec<&Candidate>> = HashMap::new();
    for one in survey.inventory.candidates.iter().filter(|one| one.kind.is_skill()) {
        bearers.entry(&one.name).or_default().push(one);
    }
    // Files that share a name are asked for in trials apart: the CLI answers a name only once, and for one folder.
    let mut rounds: BTreeMap<_, Vec<Skill>> = BTreeMap::new();
    for (index, one) in callable(survey, Kind::is_skill) {
        let (site, namesakes) = (survey.lab.site, &bearers[one.name.as_str()]);
        let has_rival = namesakes.iter().any(|other| other.path != one.path);
        let is_shadowed =
            !site.cwd.starts_with(&one.base) && namesakes.iter().any(|other| site.cwd.starts_with(&other.base));
        let place = (&one.base, one.kind == Kind::Skill, name(&one.path) == skill::FILE, site.is_users(&one.path));
        let apart = Some(place).filter(|place| has_rival && *place != (&site.cwd, true, true, false));
        rounds.entry(apart).or_default().push(Skill { index, one, has_rival, is_shadowed });
    }
    let may_preload = preload::stands_for_a_call(survey);
    let rounds = try_join_all(rounds.into_values().map(|round| settle(survey, round, may_preload))).await?;
    Ok(rounds.into_iter().flatten().collect())
}

async fn settle(survey: &Survey<'_>, mut waiting: Vec<Skill<'_>>, may_preload: bool) -> Result<Vec<(usize, Invoked)>> {
    let (mut settled, mut to_type) = (Vec::new(), Vec::new());
    // What the first pass could not preload is called in the second.
    for preloads in [may_preload, false] {
        let weight = |skill: &Skill| match skill.one.kind {
            _ if preloads || !skill.seems_plain() => 0,
            Kind::Command => skill.one.bytes.len().max(ROOM / COMMANDS_A_TRIAL),
            _ => skill.one.bytes.len(),
        };
        let batches = runner::batches(std::mem::take(&mut waiting), SKILLS_A_TRIAL, weight);
        let trials = try_join_all(batches.iter().map(|batch| as_the_model(survey, batch, preloads))).await?;
        for (skill, outcome) in trials.into_iter().flatten() {
            match outcome {
                Next::Done(invoked) => settled.push((skill.index, invoked)),
                Next::Call => waiting.push(skill),
                Next::Type(name) => to_type.push((skill, name)),
            }
        }
    }
    let batches = runner::batches(to_type, TURNS_A_TRIAL, |(skill, _)| skill.one.bytes.len());
    let typed = try_join_all(batches.iter().map(|batch| as_a_person(survey, batch))).await?;
    Ok(settled.into_iter().chain(typed.into_iter().flatten()).collect())
}

/// Runs `steps` after the Reads that make nested and scoped skills known.
async fn after_waking(survey: &Survey<'_>, skills: &[Skill<'_>], steps: Vec<Step>, args: Vec<String>) -> Result<Tried> {
    let names: HashSet<&str> = skills.iter().map(|skill| skill.one.name.as_str()).collect();
    let mut replica = survey.copy_with(|_, one| one.kind.is_skill() && names.contains(one.name.as_str()));
    let mut files: Vec<_> = skills.iter().filter_map(|skill| skill.waker(survey)).collect();
    files.sort();
    files.dedup();
    let waking = (!files.is_empty()).then(|| survey.lab.reading(WAKE, &mut replica, files));
    let mut plan = survey.lab.headless(&replica, waking.into_iter().chain(steps).collect());
    plan.args.extend(args);
    survey.lab.attempt("the skills", plan).await
}

/// One trial, in which the plain skills are preloaded, if `preloads` is set, and the others are called.
async fn as_the_model<'a>(survey: &Survey<'_>, batch: &[Skill<'a>], preloads: bool) -> Result<Vec<(Skill<'a>, Next)>> {
    let (carried, mut called): (Vec<Skill>, Vec<Skill>) = batch.iter().partition(|one| preloads && one.seems_plain());
    let sized = |skill: &Skill<'a>| skill.names(survey).into_iter().zip(std::iter::repeat(skill.one.bytes.len()));
    let preloaders = Preloaders::of(carried.iter().flat_map(sized).collect());
    // A skill's body names its folder. A command's does not, and bodies come in any order, so it is called alone.
    let may_share = |skill: &Skill| skill.one.kind == Kind::Skill || skill.says((PEOPLE_ONLY, "true"));
    called.sort_by_key(|skill| skill.one.kind == Kind::Skill);
    let replies: Vec<&[Skill]> = called.chunk_by(|a, b| may_share(a) && may_share(b)).collect();
    let reply = |skills: &&[Skill]| {
        let calls = skills.iter().flat_map(|skill| skill.names(survey)).map(|name| skill::call(&name)).collect();
        runner::step(&skills[0].index.to_string(), Action::Tools { calls, may_fail: true })
    };
    let steps = preloaders.step().into_iter().chain(replies.iter().map(reply)).collect();
    let tried = after_waking(survey, batch, steps, preloaders.arguments()).await?;

    let bodies = preloaders.bodies(&tried);
    let preloaded = |skill: &Skill| {
        let names = skill.names(survey);
        let mut named = bodies.iter().filter(|(name, ..)| names.iter().any(|own| own == name));
        let (name, body, exchange) = named.find(|(_, body, _)| skill.owns(survey, body))?;
        Some(Next::Done(delivered(format!("the skill {name}"), exchange, body)))
    };
    let mut outcomes: Vec<_> = carried.iter().map(|skill| (*skill, preloaded(skill).unwrap_or(Next::Call))).collect();
    for skills in replies {
        match runner::exchange(&tried, &skills[0].index.to_string()) {
            Ok(seen) => outcomes.extend(judge_calls(survey, skills, &tried, seen)),
            // The preloaders may be what the trial failed on.
            Err(_) if !carried.is_empty() => outcomes.extend(skills.iter().map(|skill| (*skill, Next::Call))),
            Err(_) => outcomes.extend(skills.iter().map(|skill| (*skill, Next::Type(skill.likely_name(survey))))),
        }
    }
    Ok(outcomes)
}

/// `exchange` follows the reply that called `skills`, each by all its names.
fn judge_calls<'a>(
    survey: &Survey,
    skills: &[Skill<'a>],
    tried: &Tried,
    (evidence, exchange): (&Evidence, &Exchange),
) -> Vec<(Skill<'a>, Next)> {
    let waking_failed = runner::exchange(tried, WAKE).is_ok_and(|(_, it)| it.tool_errors().iter().any(Option::is_some));
    let (mut errors, bodies) = (exchange.tool_errors(), new_bodies(evidence, exchange));
    let judge = |skill: &Skill<'a>| {
        let names = skill.names(survey);
        let errors = errors.split_off(errors.len().saturating_sub(names.len()));
        // The folder's name is known only if another skill has the plain one.
        let known = names.into_iter().zip(errors).rfind(|(_, error)| !error.is_some_and(wording::is_unknown_skill));
        let outcome = match (known, bodies.iter().find(|body| skill.owns(survey, body))) {
            (None, _) if waking_failed && skill.waker(survey).is_some() => {
                Invoked::without_body(Loads::Unmeasured, "a Read that could make it known failed")
            }
            (None, _) => Invoked::without_body(Loads::Never, format!("the CLI knows no skill `{}`", skill.one.name)),
            (Some((name, Some(_))), _) => return (*skill, Next::Type(name)),
            // Commands that seemed to be for people only were called together, so the body may be another's.
            (Some((name, _)), Some(_)) if skill.one.kind == Kind::Command && skills.len() > 1 => {
                return (*skill, Next::Type(name));
            }
            (Some((name, None)), Some(body)) => delivered(format!("the skill {name}"), exchange, body),
            (Some((name, None)), None) => skill.answered_otherwise(survey, &name, &bodies),
        };
        (*skill, Next::Done(outcome))
    };
    skills.iter().rev().map(judge).collect()
}

/// For what the model may not call. One unknown name fails a whole trial, which is then halved.
async fn as_a_person(survey: &Survey<'_>, batch: &[(Skill<'_>, String)]) -> Result<Vec<(usize, Invoked)>> {
    let step = |(skill, name): &(Skill, String)| {
        // One that makes no request by itself is followed by a plain turn, at twice the cost.
        let asks = batch.len() > 1 && !skill.says(FORKED) && !skill.says(MODEL_ONLY);
        runner::step(&skill.index.to_string(), if asks { Action::Prompt } else { Action::Command }(format!("/{name}")))
    };
    let skills: Vec<Skill> = batch.iter().map(|(skill, _)| *skill).collect();
    let tried = after_waking(survey, &skills, batch.iter().map(step).collect(), Vec::new()).await?;
    if tried.is_err() && batch.len() > 1 {
        let halves = batch.chunks(batch.len().div_ceil(2)).map(|half| Box::pin(as_a_person(survey, half)));
        return Ok(try_join_all(halves).await?.into_iter().flatten().collect());
    }
    let judge = |(skill, name): &(Skill, String)| {
        let outcome = runner::exchange(&tried, &skill.index.to_string()).map(|(evidence, exchange)| {
            let bodies = new_bodies(evidence, exchange);
            match bodies.iter().find(|body| skill.owns(survey, body)) {
                Some(body) => delivered(format!("/{name}"), exchange, body),
                None if skill.says(FORKED) || !bodies.is_empty() => skill.answered_otherwise(survey, name, &bodies),
                None => Invoked::without_body(Loads::Never, format!("neither the model nor /{name} can call it")),
            }
        });
        (skill.index, outcome.unwrap_or_else(|reason| Invoked::without_body(Loads::Unmeasured, reason)))
    };
    Ok(batch.iter().map(judge).collect())
}

impl Skill<'_> {
    fn says(&self, key_and_value: (&str, &str)) -> bool {
        markdown::says(&self.one.text, key_and_value)
    }

    /// Whether a call should simply bring its body. An agent would preload even one that a call sends elsewhere.
    fn seems_plain(&self) -> bool {
        let one = self.one;
        let is_in_place = name(&one.path) == skill::FILE && (one.plugin.is_some() || !one.name.contains(':'));
        let may_fork = markdown::Front::of(&one.text).is_some_and(|front| front.field(FORKED.0).is_some());
        (one.kind == Kind::Command || is_in_place) && !may_fork && !self.says((PEOPLE_ONLY, "true"))
    }

    /// The file whose Read makes it known, if it needs one.
    fn waker<'s>(&self, survey: &'s Survey) -> Option<&'s PathBuf> {
        Some(&survey.triggers.of(self.index).next()?.file)
    }

    /// The plain name first.
    fn names(&self, survey: &Survey) -> Vec<String> {
        let (one, cwd) = (self.one, &survey.lab.site.cwd);
        let folder = one.base.strip_prefix(cwd).ok().filter(|_| one.base != *cwd);
        let with_folder = folder.map(|folder| skill::name_in(folder, &one.name)).filter(|name| is_literal(name));
        [one.name.clone()].into_iter().chain(with_folder).collect()
    }

    fn likely_name(&self, survey: &Survey) -> String {
        self.names(survey).pop().filter(|_| self.is_shadowed).unwrap_or_else(|| self.one.name.clone())
    }

    fn owns(&self, survey: &Survey, body: &str) -> bool {
        let one = self.one;
        if let Some(folder) = wording::skill_path(body) {
            let proper = survey.inventory.at(&one.path.with_file_name(skill::FILE));
            let is_its = |folder: PathBuf| folder == parent(&one.path) || folder == parent(&one.real);
            let is_outranked = proper.is_some_and(|proper| proper.path != one.path);
            return one.kind == Kind::Skill && !is_outranked && survey.lab.real(folder).is_some_and(is_its);
        }
        one.kind == Kind::Command && (!self.has_rival || is_body_of(&one.text, body))
    }

    /// The call by `name` went through, and none of the `bodies` that came is known as this file's.
    fn answered_otherwise(&self, survey: &Survey, name: &str, bodies: &[&str]) -> Invoked {
        let is_unheaded = |body: &&str| wording::skill_path(body).is_none() && is_body_of(&self.one.text, body);
        if !self.has_rival && !self.says(FORKED) && bodies.iter().any(is_unheaded) {
            let (release, why) = (&survey.lab.cli.version, "in words that this ctxrig does not recognise");
            survey.lab.fail(format!("Claude Code {release} sends {} {why}", survey.lab.site.shown(&self.one.path)));
            return Invoked::without_body(Loads::Unmeasured, format!("it is sent {why}"));
        } else if !self.says(FORKED) {
            return Invoked::without_body(Loads::Never, format!("another skill answers to `{}`", self.one.name));
        }
        let note = Some("its body goes to a subagent, not to the conversation".into());
        Invoked { loads: Loads::OnInvoke, tokens: Some(0), trigger: Some(format!("the skill {name}")), note }
    }
}

/// The CLI adds a line break to a body that another follows. That is left out, so that no count depends on the batch.
fn delivered(trigger: String, exchange: &Exchange, sent: &str) -> Invoked {
    let is_recorded = |text: &str| exchange.records.iter().any(|record| record.text.ends_with(text));
    let alone = sent.strip_suffix('\n').filter(|alone| !is_recorded(sent) && is_recorded(alone));
    Invoked::by(trigger, exchange, alone.unwrap_or(sent))
}

/// The bodies of the skills and commands that have come since the main conversation's request before.
fn new_bodies<'a>(evidence: &Evidence, exchange: &'a Exchange) -> Vec<&'a str> {
    let earlier = evidence.exchanges.iter().take_while(|earlier| earlier.step != exchange.step);
    let last_message = earlier.filter(|one| one.main).last().and_then(|before| before.sent().last()?.piece.message);
    let bodies = exchange.sent_as(PartKind::SkillBody).filter(|body| body.piece.message > last_message);
    bodies.map(|body| body.text).collect()
}
