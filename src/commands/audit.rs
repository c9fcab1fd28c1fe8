mod agents;

use std::path::{Path, PathBuf};

use super::advice::Advising;
use super::agent::{AGENT_HELP, Choice, DEFAULT_CLI_HELP};
use super::options::{CLI_HELP, Pricing, Trials};
use super::output::Output;
use crate::audit::against::{self, Difference, Extent};
use crate::audit::{self, Audit, Baseline, Check, Questions, Request, Site, Tolerance, servers};
use crate::domain::Session;
use crate::output::formats::Format;
use crate::output::views::audit::InFull;
use crate::output::views::audit::comment::Comment;
use crate::output::views::audit::findings::annotations;
use crate::releases;
use crate::releases::Spec;
use crate::support::error::{Blame, Error, Exit, Result};
use crate::support::files::write_whole;
use crate::support::progress;
use crate::support::text::word;

const EXAMPLES: &str = "Examples:
  ctxrig audit
  ctxrig audit --touch src/api/routes.ts --compact --subagent
  ctxrig audit --against origin/main --format md
  ctxrig audit --agent claude --agent codex --agent copilot --agent gemini
  ctxrig audit --cli 2.1.273 --cli latest
  ctxrig audit --cli 2.1.358 --budget 6000 --baseline .claude/baseline.json";

/// Show what a repository loads, when, and at what cost
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Its folder [default: the repository around the current folder]
    repo: Option<PathBuf>,
    #[arg(long, help = format!("{CLI_HELP}. Give two to compare them {DEFAULT_CLI_HELP}"))]
    cli: Vec<Spec>,
    #[arg(long, value_name = "NAME[@VERSION]", help = format!("{AGENT_HELP}. Give several for a matrix of files by agent"))]
    agent: Vec<Choice>,
    /// Start the session in this folder of the repository
    #[arg(long, value_name = "SUBDIR")]
    cwd: Option<PathBuf>,
    /// Add your own memory, rules, skills and auto memory, and the folders above the repository
    #[arg(long)]
    with_user: bool,
    /// Run the SessionStart hooks and count what they add. Only for a repository that you trust
    #[arg(long)]
    run_hooks: bool,
    /// Start or call the configured MCP servers, and count their tools. Only for a repository that you trust
    #[arg(long)]
    run_mcp: bool,
    /// Pass this variable of yours to the MCP servers, which otherwise get none
    #[arg(long, value_name = "NAME", requires = "run_mcp")]
    mcp_env: Vec<String>,
    /// Count the plugin in this folder too
    #[arg(long, value_name = "DIR")]
    plugin: Vec<PathBuf>,
    /// Leave out the savings, and the causes that need a trial
    #[arg(long)]
    quick: bool,
    /// Show every file, finding and patch
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    asking: Asking,
    #[command(flatten)]
    advising: Advising,
    #[command(flatten)]
    guards: Guards,
    #[command(flatten)]
    trials: Trials,
    #[command(flatten)]
    pricing: Pricing,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Questions")]
struct Asking {
    /// What arrives when this file is read, written or used in a shell command; its path is from the repository's folder
    #[arg(long, value_name = "PATH")]
    touch: Vec<PathBuf>,
    /// What survives /compact
    #[arg(long)]
    compact: bool,
    /// What a subagent gets
    #[arg(long, value_name = "TYPE", num_args = 0..=1, default_missing_value = "general-purpose")]
    subagent: Vec<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "CI", group = clap::ArgGroup::new("earlier").multiple(true))]
struct Guards {
    /// Compare the working tree with this git revision, and exit 1 if the bill has grown
    #[arg(long, value_name = "REF", group = "earlier", conflicts_with_all = ["with_user", "patch", "why", "scenario"])]
    against: Option<String>,
    /// Only report growth over the revision
    #[arg(long, requires = "against")]
    allow_growth: bool,
    /// Exit 1 if the repository's files, or all that it adds, have more than this in the first request
    #[arg(long, value_name = "TOKENS")]
    budget: Option<u32>,
    /// Exit 1 if the bill has grown since this file was written, and 3 if something unmeasured has changed
    #[arg(long, value_name = "FILE", group = "earlier")]
    baseline: Option<PathBuf>,
    /// The growth to allow: tokens, or a share such as 2%
    #[arg(long, default_value = "1%", requires = "earlier")]
    tolerance: Tolerance,
    /// Write the baseline instead of checking it
    #[arg(long, requires = "baseline")]
    update_baseline: bool,
    /// Also print the findings to stderr as GitHub annotations
    #[arg(long)]
    annotations: bool,
}

pub async fn run(args: Args) -> Result<Exit> {
    let here =
        std::env::current_dir().and_then(|here| here.canonicalize()).or_usage("cannot find the current folder")?;
    let mut request = request(&args, &here)?;
    let specs = match args.agent.as_slice() {
        [] => Choice::default().releases(&args.cli)?,
        [only] if only.agent.is_claude() => only.releases(&args.cli)?,
        _ => return agents::run(&args, &request).await,
    };
    let (older, newer) = match specs.as_slice() {
        [only] => (None, only),
        [_, _] if args.guards.against.is_some() => return Err(Error::Usage("give --cli once with --against".into())),
        [older, newer] => (Some(older), newer),
        _ => return Err(Error::Usage("give --cli once, or twice to compare two releases".into())),
    };
    let baseline = args.guards.read_baseline()?;
    let revision = args.guards.against.as_ref().map(|name| against::find(&request.site, name)).transpose()?;
    let (rig, _) = args.trials.offline_in(session(&args, baseline.as_ref())?)?;
    let cli = releases::for_rig(&rig, newer).await?;
    if args.run_mcp {
        request.recordings = servers::ask(&rig, &request.site, &args.mcp_env).await?;
    }

    let (mut audit, change) = match revision {
        Some(revision) => {
            let (audit, change) = against::run(&rig, &cli, &request, revision, extent(&args)).await?;
            (audit, Some(change))
        }
        None => (audit::run(&rig, &cli, &request).await?, None),
    };
    if let Some(change) = change.as_ref().filter(|_| !args.guards.allow_growth) {
        audit.breaches.extend(change.breach(args.guards.tolerance));
    }
    let mut moved = false;
    if let Some(older) = older {
        moved = audit.compare_with_release(
            audit::run(&rig, &*releases::for_rig(&rig, older).await?, &request.without_advice()).await?,
        );
    }
    if let Some(budget) = args.guards.budget {
        audit.hold_to_budget(budget);
    }
    if let Some((path, baseline)) = args.guards.to_check().zip(baseline.as_ref()) {
        let narrow = match baseline.is_format_1() {
            true => Some(
                audit::run(&rig.under(rig.options.model.clone(), baseline.session), &cli, &request.narrowed()).await?,
            ),
            false => None,
        };
        let (name, tolerance) = (path.display().to_string(), args.guards.tolerance);
        audit.hold_to_baseline(Check { name, baseline, tolerance, update: update_command(), narrow: narrow.as_ref() });
    }

    print(&args, &audit, change.as_ref())?;
    if args.guards.annotations {
        let repo = pathdiff::diff_paths(&request.site.repo, &here).unwrap_or_default();
        let findings = change.as_ref().map_or(&audit.findings, |change| &change.new_findings);
        annotations(&audit, findings, &repo).into_iter().for_each(progress::annotate);
    }
    if !args.guards.annotations {
        // The end of a log is what people read.
        audit.breaches.iter().for_each(|breach| progress::note(format_args!("ctxrig: {breach}")));
    }
    if let Some(doubt) = audit.first_doubt() {
        return Err(Error::Inconclusive(doubt.clone()));
    }
    save(&audit, &args, baseline.as_ref())?;
    Ok(Exit::of(moved || !audit.breaches.is_empty(), false))
}

fn print(args: &Args, audit: &Audit, change: Option<&Difference>) -> Result<()> {
    let in_full = args.shows_all();
    match change {
        Some(change) => {
            let (with_audit, must_fit) = (in_full || args.asking.is_any(), args.output.format == Format::Md);
            args.output.emit(&Comment { audit, change, with_audit, must_fit })
        }
        None if args.advising.print(audit, args.guards.budget)? => Ok(()),
        None if in_full => args.output.emit(&InFull(audit)),
        None => args.output.emit(audit),
    }
}

/// How much of the working tree `--against` must measure for what is printed, checked and saved.
fn extent(args: &Args) -> Extent {
    let is_printed = args.shows_all() || args.asking.is_any() || args.output.format == Format::Json;
    let is_kept = args.guards.budget.is_some() || args.guards.baseline.is_some() || args.trials.out.is_some();
    if is_printed || is_kept { Extent::Everything } else { Extent::Changes }
}

impl Args {
    /// The reader of a page cannot ask for the rest.
    fn shows_all(&self) -> bool {
        self.all || self.output.format == Format::Html
    }
}

impl Asking {
    fn is_any(&self) -> bool {
        !self.touch.is_empty() || self.compact || !self.subagent.is_empty()
    }
}

fn request(args: &Args, here: &Path) -> Result<Request> {
    let mut site = Site::find(args.repo.as_deref(), args.cwd.as_deref(), args.with_user)?;
    args.plugin.iter().try_for_each(|folder| site.add_plugin(folder))?;
    if args.repo.is_none() && args.cwd.is_none() && here != site.repo {
        let [repo, below] = [site.repo.display().to_string(), site.shown(here)];
        progress::note(format_args!("Auditing {repo}; --cwd {below} starts the session here."));
    }
    let Asking { touch, compact, subagent } = &args.asking;
    Ok(Request {
        site,
        questions: Questions { touch: touch.clone(), compact: *compact, subagents: subagent.clone() },
        run_hooks: args.run_hooks,
        recordings: Default::default(),
        quick: args.quick,
        wishes: args.advising.wishes(args.shows_all()),
        models: args.pricing.models()?,
        turns: args.pricing.turns,
        memo: Default::default(),
    })
}

/// The session if `--session` gives none. A baseline is checked in its own; one of format 1 gets an audit to itself.
fn session(args: &Args, baseline: Option<&Baseline>) -> Result<Session> {
    let is_checked = args.guards.to_check().is_some();
    match (baseline, args.trials.session()) {
        (Some(old), _) if old.is_format_1() && !is_checked => Ok(Session::Interactive),
        (Some(old), Some(asked)) if asked != old.session && is_checked && !old.is_format_1() => {
            Err(Error::Usage(format!(
                "the baseline is of the {} session; leave out --session, or add --update-baseline",
                word(&old.session)
            )))
        }
        (Some(old), _) => Ok(old.session),
        (None, _) => Ok(Session::Interactive),
    }
}

impl Guards {
    fn to_check(&self) -> Option<&PathBuf> {
        self.baseline.as_ref().filter(|_| !self.update_baseline)
    }

    /// The one to check, or the one that is to be replaced.
    fn read_baseline(&self) -> Result<Option<Baseline>> {
        let Some(path) = &self.baseline else { return Ok(None) };
        if !self.update_baseline {
            return Baseline::read(path).map(Some);
        }
        let has_content = path.metadata().is_ok_and(|file| file.len() > 0);
        has_content
            .then(|| Baseline::read(path))
            .transpose()
            .or_usage("this file would be lost; delete it, or name another")
    }
}

/// This very command, writing its baseline.
fn update_command() -> String {
    let given: Vec<String> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    let words = ["ctxrig"].into_iter().chain(given.iter().map(String::as_str)).chain(["--update-baseline"]);
    shlex::try_join(words).unwrap_or_default()
}

fn save(audit: &Audit, args: &Args, old: Option<&Baseline>) -> Result<()> {
    let new = Baseline::of(audit);
    let updated = args.guards.baseline.clone().filter(|_| args.guards.update_baseline);
    let updated = updated.map(|path| (path, old.map_or(new.clone(), |old| new.clone().keeping(old))));
    // Not `.json`: among stored results, that is read as a scenario's.
    let stored = args.trials.out.as_ref().map(|folder| (folder.join(format!("{}/audit.baseline", audit.cli)), new));
    for (path, baseline) in updated.into_iter().chain(stored) {
        write_whole(&path, &baseline.text())?;
        progress::note(format_args!("Wrote {}.", path.display()));
    }
    Ok(())
}
