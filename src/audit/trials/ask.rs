//! Direct questions: what one action brings into the context.

use std::path::{Path, PathBuf};

use futures_util::future::try_join_all;
use serde_json::json;

use super::bodies;
use super::demand::by_path;
use super::entries;
use super::runner::{self, Delivered, Lab, Tried};
use crate::agents::claude::wording;
use crate::analysis::evidence::Exchange;
use crate::audit::Survey;
use crate::audit::repository::inventory::Candidate;
use crate::audit::repository::location::{Site, is_literal, name, parent};
use crate::audit::repository::replica::may_hold;
use crate::audit::result::{Act, Answer, Arrival, Kind};
use crate::domain::PartKind;
use crate::scenario::{Action, Plan};
use crate::support::error::{Error, Result};
use crate::tokens::Tokenizer;

pub(super) const ASKED: &str = "asked";

#[derive(Clone, Default)]
pub struct Questions {
    pub touch: Vec<PathBuf>,
    pub compact: bool,
    pub subagents: Vec<String>,
}

impl Questions {
    /// The real paths of `touch`, which need not exist.
    pub fn touched(&self, site: &Site) -> Result<Vec<PathBuf>> {
        let resolve = |written: &PathBuf| {
            let path = crate::audit::repository::location::normal(&site.repo.join(written));
            let (known, real) = path.ancestors().find_map(|known| Some((known, known.canonicalize().ok()?))).unzip();
            let rest = known.and_then(|known| path.strip_prefix(known).ok());
            let path: PathBuf = real.iter().flatten().chain(rest.into_iter().flatten()).collect();
            let fault = match () {
                () if !path.starts_with(&site.top) => "is outside the repository",
                () if path.is_dir() => "is a folder; name a file in it, which need not exist",
                () if path.is_symlink() => "is a link to nothing",
                () if parent(&path).ancestors().any(|above| above.is_file() || above.is_symlink()) => {
                    "is not in a folder"
                }
                () if !may_hold(site, &path) => "has a name that is never copied",
                () => return Ok(path),
            };
            Err(Error::Usage(format!("--touch {} {fault}", written.display())))
        };
        if let Some(kind) = self.subagents.iter().find(|kind| !is_literal(kind)) {
            return Err(Error::Usage(format!("--subagent {kind} is not the name of an agent")));
        }
        self.touch.iter().map(resolve).collect()
    }
}

pub async fn answer(
    survey: &Survey<'_>,
    asked: &Questions,
    touched: &[PathBuf],
    dearest: Option<&PathBuf>,
) -> Result<Vec<Answer>> {
    let lab = &survey.lab;
    let mut trials: Vec<(Answer, Plan)> = touched.iter().flat_map(|file| ways_to_touch(survey, file)).collect();
    if asked.compact {
        let files = if touched.is_empty() { dearest.map(std::slice::from_ref).unwrap_or_default() } else { touched };
        let mut replica = survey.inventory.replica.clone();
        let read = (!files.is_empty()).then(|| lab.reading("before", &mut replica, files));
        let subject = files.iter().map(|file| lab.site.shown(file)).collect::<Vec<_>>().join(", ");
        let steps = read.into_iter().chain([runner::step(ASKED, Action::Compact)]).collect();
        trials.push((Answer::to(lab.cli, Act::Compact, subject), lab.plan(&replica, steps)));
    }
    for kind in &asked.subagents {
        let start = runner::subagent(ASKED, kind);
        trials
            .push((Answer::to(lab.cli, Act::Subagent, kind.clone()), lab.plan(&survey.inventory.replica, vec![start])));
    }
    let answers = trials
        .into_iter()
        .map(|(question, plan)| async move { Ok(brought(survey, question, &lab.attempt("a question", plan).await?)) });
    try_join_all(answers).await
}

/// A Read, a Write, `cat`, and the other forms of shell command with which a model reads and edits.
fn ways_to_touch(survey: &Survey, file: &PathBuf) -> Vec<(Answer, Plan)> {
    let lab = &survey.lab;
    let question = |action| Answer::to(lab.cli, action, lab.site.shown(file));
    let mut replica = survey.copy_of_memory();
    let read = lab.reading(ASKED, &mut replica, [file]);
    // Written anew, since the CLI asks for a Read before it changes a file.
    let mut without = replica.clone();
    without.0.remove(file);
    let write =
        runner::calling(ASKED, [("Write", json!({"file_path": lab.site.rooted(file), "content": "A file.\n"}))]);
    let mut trials = vec![
        (question(Act::Read), lab.headless(&replica, vec![read])),
        (question(Act::Write), lab.headless(&without, vec![write])),
    ];

    let relative = Path::new(".").join(pathdiff::diff_paths(file, &lab.site.cwd).unwrap_or_default());
    let own_name = Path::new(".").join(name(file));
    let quoted = |path: &Path| shlex::try_quote(&path.to_string_lossy()).unwrap_or_default().into_owned();
    let [path, folder, own_name] = [&*relative, parent(&relative), &own_name].map(quoted);
    for (action, command) in [
        (Act::Print, format!("cat {path}")),
        (Act::Shell, format!("cat {path} | head -1")),
        (Act::Shell, format!("cd {folder} && cat {own_name}")),
        (Act::Shell, format!("sed -i -e s/file/text/ {path}")),
        (Act::Shell, format!("cat > {path} <<EOF\nA text.\nEOF")),
    ] {
        let plan = lab.headless(&replica, vec![runner::calling(ASKED, [("Bash", json!({"command": command}))])]);
        trials.push((Answer { command: command.lines().next().map(str::to_owned), ..question(action) }, plan));
    }
    trials
}

/// Fills in the answer to a question from its trial.
pub(super) fn brought(survey: &Survey, mut answer: Answer, tried: &Tried) -> Answer {
    let (lab, action) = (&survey.lab, answer.action);
    let (evidence, exchange) = match runner::exchange(tried, ASKED) {
        Ok(seen) => seen,
        Err(reason) => return Answer { note: Some(reason), ..answer },
    };
    if let Some(error) = exchange.tool_errors().into_iter().flatten().next() {
        return Answer { note: Some(wording::gist(error)), ..answer };
    }
    let mut files = match action {
        Act::Compact | Act::Subagent => lab.delivered(exchange),
        _ => lab.added(evidence, exchange),
    };
    if action == Act::Compact {
        let before = by_path(lab.delivered(&evidence.exchanges[evidence.exchanges.len() - 2]));
        files.extend(restored(lab, exchange).filter(|file| before.contains_key(&file.path)));
        let lost = before.keys().filter(|path| files.iter().all(|file| file.path != **path));
        answer.lost = lost.map(|path| lab.site.shown(path)).collect();
    }
    let arrival = |file: &Delivered| Arrival { path: lab.site.shown(&file.path), tokens: file.tokens, listed: false };
    answer.files = files.iter().map(arrival).collect();
    if action == Act::Subagent {
        answer.files.extend(own_to_subagent(survey, &answer.subject, exchange));
        answer.request_tokens = Some(exchange.usage.size());
    }
    answer.files.sort_by(|a, b| (a.listed, b.tokens, &a.path).cmp(&(b.listed, a.tokens, &b.path)));
    Answer { tokens: Some(answer.files.iter().map(|file| file.tokens).sum()), ..answer }
}

/// The entries of its listings, its own memory, and the skills that it preloads.
fn own_to_subagent<'a>(survey: &'a Survey, agent: &str, exchange: &'a Exchange) -> Vec<Arrival> {
    let site = survey.lab.site;
    let tokenizer = Tokenizer::for_model(&exchange.model);
    let mut listing = entries::listing(exchange);
    let arrival = |one: &'a Candidate| {
        let (text, listed) = match one.kind {
            Kind::AgentMemory if one.name == agent => (bodies::body_in(exchange, one)?, false),
            _ => (listing.remove(&(one.kind.listed_as()?, one.name.as_str()))?.to_owned(), true),
        };
        Some(Arrival { path: site.shown(&one.path), tokens: tokenizer.text(&text), listed })
    };
    let preloaded = |one: &Candidate| {
        let body =
            exchange.sent_as(PartKind::SkillBody).find(|body| one.kind.is_skill() && body.span.name == one.name)?;
        Some(Arrival { path: site.shown(&one.path), tokens: tokenizer.text(body.text), listed: false })
    };
    let in_reach = || survey.inventory.candidates.iter().filter(|one| site.cwd.starts_with(&one.base));
    in_reach().filter_map(arrival).chain(in_reach().filter_map(preloaded)).collect()
}

/// The files that the CLI attached again after compacting.
fn restored<'a>(lab: &'a Lab, exchange: &'a Exchange) -> impl Iterator<Item = Delivered> + 'a {
    let attached = exchange.records.iter().filter(|record| record.kind == PartKind::AttachedFile);
    attached.filter_map(|record| {
        let tokens = Tokenizer::for_model(&exchange.model).text(&record.text);
        Some(Delivered { path: lab.real(&record.name)?, body: record.text.clone(), tokens, cut: false })
    })
}
