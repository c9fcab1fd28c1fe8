//! A repository to plans, and their evidence to a bill with diagnoses. See `docs/audit.md`.

pub mod against;
pub mod agents;
mod baseline;
mod findings;
mod guard;
mod repository;
mod result;
pub mod servers;
mod survey;
mod trials;

pub use baseline::{Baseline, Change, Line};
pub use findings::INTENDED;
pub use findings::result::*;
pub use guard::{Check, Tolerance};
pub use repository::location::Site;
pub use result::*;
use tokio::try_join;
pub use trials::ask::Questions;
pub use trials::runner::Memo;

use crate::domain::{Caching, Tokens};
use crate::support::error::Result;
use crate::tokens::{Models, Tokenizer};
use crate::trial::{Cli, Rig};
use servers::Recordings;
use survey::Survey;
use trials::breakdown::Breakdown;
use trials::demand::Demand;
use trials::entries::Entries;
use trials::launch::Launch;
use trials::runner::Lab;
use trials::{ask, costliest, invoke, levers};

#[derive(Clone)]
pub struct Request {
    pub site: Site,
    pub questions: Questions,
    pub run_hooks: bool,
    pub recordings: Recordings,
    /// Leave out the savings, and the causes that need a trial.
    pub quick: bool,
    pub wishes: Wishes,
    pub models: Models,
    pub turns: u32,
    /// Shared by the clones of a request, so that a trial that they have in common runs once.
    pub memo: Memo,
}

impl Request {
    /// For an audit that is only compared with.
    pub fn without_advice(&self) -> Self {
        Self { quick: true, wishes: Wishes::default(), ..self.clone() }
    }

    /// For only what a baseline of format 1 holds.
    pub fn narrowed(&self) -> Self {
        let (questions, recordings, wishes) = Default::default();
        Self { site: self.site.narrowed(), questions, recordings, wishes, quick: true, ..self.clone() }
    }
}

pub async fn run(rig: &Rig, cli: &Cli, request: &Request) -> Result<Audit> {
    request.questions.touched(&request.site)?;
    Ok(measure(&Survey::make(rig, cli, request).await?, request).await?.audit)
}

/// An audit with its evidence, from which more can be asked without repeating a trial.
struct Measured {
    audit: Audit,
    launch: Launch,
    entries: Entries,
}

async fn measure(survey: &Survey<'_>, request: &Request) -> Result<Measured> {
    let Lab { rig, cli, site, .. } = survey.lab;
    let touched = request.questions.touched(site)?;
    // A comparison of files has no use for the window, or for what each setting and server costs alone.
    let is_whole = survey.focus.is_none();
    let reads = async {
        let demand = Demand::measure(survey).await?;
        let dearest = if is_whole { costliest::contenders(survey, &demand) } else { Vec::new() };
        let read = costliest::measure(survey, &dearest).await?;
        Ok((demand, dearest.into_iter().next().map(|(_, file)| file), read))
    };
    // These need nothing of each other. Cores go to trials in the order asked for, so the longest chain leads.
    let ((demand, dearest, mut costliest_read), launch, mut invoked, without_each, window) = try_join!(
        biased;
        reads,
        Launch::measure(survey, request.run_hooks),
        invoke::measure(survey),
        only_if(is_whole, levers::without_each_setting(survey)),
        only_if(is_whole, survey.window()),
    )?;
    trials::agents::hold_to_the_listing(survey, launch.exchange(), &mut invoked);
    let entries = Entries::judge(survey, &launch, &demand, invoked);
    let breakdown = Breakdown::of(survey, &launch, &entries)?;
    let (examined, mut answers, servers) = try_join!(
        findings::examine(survey, request, &launch, &entries),
        ask::answer(survey, &request.questions, &touched, dearest.as_ref()),
        only_if(is_whole, levers::servers(survey, &launch, &breakdown.parts)),
    )?;

    findings::clarify(survey, &launch, &entries, costliest_read.as_mut(), &mut answers);
    let model = launch.exchange().model.clone();
    let request_tokens = launch.whole().usage.size();
    let mut provenance = rig.provenance(cli);
    provenance.tokenizers.insert(model.clone(), Tokenizer::for_model(&model).name());
    let audit = Audit {
        name: repository::location::name(&site.repo).to_owned(),
        cli: cli.version.clone(),
        session: rig.options.session,
        basis: provenance.settings.basis,
        request_tokens: Tokens::new(request_tokens, provenance.settings.basis),
        added_tokens: launch.added_tokens(),
        added_percent: launch.added_tokens() as f64 * 100.0 / request_tokens as f64,
        launch_tokens: launch.tokens(),
        launch: breakdown.launch,
        replaced: breakdown.replaced,
        owners: Share::of(&breakdown.parts),
        parts: breakdown.parts,
        settings: levers::settings(survey, &launch, without_each),
        plugins: levers::plugins(survey, &entries),
        servers,
        base_tokens: launch.base().usage.size(),
        window: window.or_else(|| request.models.window(&model)),
        model,
        dollars: dollars(request, &launch),
        cwd: site.shown(&site.cwd),
        with_user: site.config.is_some(),
        files: entries.sorted(&examined.causes),
        costliest_read,
        fixes_save: examined.advice.patch.as_ref().map(|patch| patch.saves),
        findings: examined.findings,
        advice: examined.advice,
        answers,
        failures: survey.lab.failures(),
        comparisons: Vec::new(),
        breaches: Vec::new(),
        doubts: Vec::new(),
        notes: Vec::new(),
        provenance,
    };
    Ok(Measured { audit, launch, entries })
}

async fn only_if<T: Default>(is_wanted: bool, trials: impl Future<Output = Result<T>>) -> Result<T> {
    if is_wanted { trials.await } else { Ok(T::default()) }
}

fn dollars(request: &Request, launch: &Launch) -> Option<Dollars> {
    let first = launch.whole();
    let price = request.models.price(&first.model)?.at(first.usage.size());
    let caching = Caching::of(&first.usage);
    let per_session = |tokens: i64| price.resident(tokens as f64, request.turns, caching);
    Some(Dollars {
        turns: request.turns,
        prices_of: request.models.date().to_owned(),
        caching,
        per_session: per_session(launch.tokens()),
        added_per_session: per_session(launch.added_tokens()),
        added_per_thousand: per_session(launch.added_tokens()) * 1000.0,
        request_per_session: per_session(first.usage.size() as i64),
    })
}
