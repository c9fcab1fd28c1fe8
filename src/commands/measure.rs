use std::path::PathBuf;

use indexmap::IndexSet;

use super::options::{CLI_HELP, Paying, Pricing, Trials, report_spending};
use super::output::Output;
use crate::domain::FILLER;
use crate::measure::{self, Combinations, Rounds, filling};
use crate::releases::Spec;
use crate::scenario::catalog;
use crate::support::error::{Error, Exit, Result};
use crate::support::progress;
use crate::support::text::word;

const EXAMPLES: &str = "Repeat --cli, --model, --session, --bytes or --text to measure every combination.

Examples:
  ctxrig measure
  ctxrig measure all-locations --cli 2.1.273 --format md
  ctxrig measure --text CLAUDE.md --text filler --bytes 1000 --bytes 4000 --bytes 16000 --runs 1
  ctxrig measure my-layout.toml --live --max-usd 5";

/// Print what each memory location costs
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A built-in name or a TOML file
    #[arg(default_value = "six-locations")]
    scenario: String,
    #[arg(long, env = "CTXRIG_CLI", default_value = "latest", help = CLI_HELP)]
    cli: Vec<Spec>,
    /// The size of each generated file [default: the text's, or the scenario's]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=filling::LARGEST_FILE))]
    bytes: Vec<u64>,
    /// A file whose text fills the generated files, repeated or cut to --bytes; `filler` is the built-in text
    #[arg(long, value_name = "FILE", default_value = FILLER)]
    text: Vec<PathBuf>,
    /// Trials for each arm [default: 3, or 5 when live]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..=10_000))]
    runs: Option<u16>,
    /// Trials to run first and leave out
    #[arg(long, default_value_t = 1)]
    warmup: u8,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    trials: Trials,
    #[command(flatten)]
    pricing: Pricing,
    #[command(flatten)]
    paying: Paying,
}

pub async fn run(args: Args) -> Result<Exit> {
    if args.scenario.ends_with(".md") {
        return Err(Error::Usage(format!(
            "{0} is not a scenario; to measure its text, give --text {0}",
            args.scenario
        )));
    }
    let (scenario, prices) = (catalog::one(&args.scenario)?, args.pricing.of_a_session()?);
    measure::check(&scenario)?;
    let texts = filling::read_texts(&args.text)?;
    let (rigs, store) = args.trials.sweep(&args.paying, &args.pricing)?;
    if let Some(own) =
        scenario.plan.session.filter(|_| rigs.iter().any(|rig| rig.options.session != rigs[0].options.session))
    {
        return Err(Error::Usage(format!(
            "{} fixes its session as {}, so that cannot be swept",
            args.scenario,
            word(&own)
        )));
    }
    let sizes = if args.bytes.is_empty() { IndexSet::from([None]) } else { args.bytes.into_iter().map(Some).collect() };
    let runs = args.runs.unwrap_or(if args.paying.live { 5 } else { 3 });
    let rounds = Rounds { runs: runs.into(), warmups: args.warmup.into() };
    let combinations = Combinations { scenario, releases: args.cli, rigs, texts, sizes, rounds };

    let swept = combinations.run(&store, &prices).await;
    report_spending(&combinations.rigs[0]);
    let swept = swept?;
    match combinations.count() {
        1 => args.output.emit(&swept.sweep.tables[0])?,
        _ => args.output.emit(&swept)?,
    }
    swept.failures.iter().for_each(|failure| progress::note(format_args!("ctxrig: inconclusive: {failure}")));
    Ok(Exit::of(false, !swept.failures.is_empty()))
}
