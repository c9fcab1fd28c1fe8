//! A user's scenario in words that a maintainer can act on without ctxrig.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use semver::Version;
use serde_json::Value;

use crate::analysis::judge::{self, Mismatch};
use crate::domain::{Agent, Aspect, Check, Observation, Session};
use crate::output::formats::{Document, Tone};
use crate::scenario::{Action, Call, Content, File, Plan, Scenario, Step};
use crate::support::text::{plural, thousands, word};

const MOST_FILES: usize = 20;
const MOST_LINES: usize = 40;
const LONGEST_LINE: usize = 200;

/// The title, the files and the steps.
pub fn recipe(scenario: &Scenario, agent: Agent, session: Session) -> Document {
    let (plan, mut document) = (&scenario.plan, Document::default());
    document.heading("Files");
    let places =
        "ROOT is an empty folder, and HOME is ROOT/home. Each CODEWORD stands for a word that is nowhere else.";
    document.paragraph(places);
    for file in plan.files.iter().take(MOST_FILES) {
        write_file(&mut document, file);
    }
    if let Some(rest) = plan.files.get(MOST_FILES..).filter(|rest| !rest.is_empty()) {
        document.paragraph(format!("And {}, up to `{}`.", plural(rest.len(), "more file"), rest[rest.len() - 1].path));
    }
    let steps =
        set_up(plan, agent, session).into_iter().chain(plan.steps.iter().flat_map(|step| in_words(step, "the model")));
    let look = "Look for each codeword in the requests that the CLI sent, or ask the model which codewords it sees.";
    let numbered =
        steps.chain([look.to_owned()]).zip(1..).map(|(step, number)| format!("Step {number}: {}", filled(&step)));
    document.section("Steps", numbered);
    document
}

/// What the scenario expects of this release, and what the run showed.
pub fn outcome(scenario: &Scenario, release: &Version, seen: &Observation) -> Document {
    let mut document = Document::default();
    let covering = scenario.expectations.iter().filter(|expected| expected.covers(release, seen.session));
    let checks: Vec<&Check> = covering.map(|expected| &expected.check).collect();
    let expected = checks.iter().map(|check| statement(scenario, check, check.value.clone()));
    document.section("Expected", expected);
    let observed = |check: &&Check| Some(statement(scenario, check, judge::fact(seen, check)?));
    let mut got: Vec<String> = checks.iter().filter_map(observed).collect();
    let unexpected =
        arrivals(scenario, seen).into_iter().filter(|sentence| !got.contains(sentence)).collect::<Vec<_>>();
    got.extend(unexpected);
    document.section("Got", got);
    document
}

/// When each probe arrives, and each limit.
pub fn arrivals(scenario: &Scenario, seen: &Observation) -> Vec<String> {
    let probes = seen.probes.iter().map(|probe| (&probe.name, Aspect::Arrives));
    let subjects = probes.chain(seen.limits.keys().map(|name| (name, Aspect::Limit)));
    let sentence = |(subject, aspect): (&String, Aspect)| {
        let check = Check { subject: subject.clone(), aspect, value: Value::Null, within: 0 };
        Some(statement(scenario, &check, judge::fact(seen, &check)?))
    };
    subjects.filter_map(sentence).collect()
}

fn statement(scenario: &Scenario, check: &Check, value: Value) -> String {
    let (words, said) = (&scenario.about.glossary, word(&value));
    let (name, subject) = (words.probe(&check.subject), &check.subject);
    match &check.aspect {
        Aspect::Copies(step) if value.as_u64() > Some(1) => {
            format!("{name} is in the context {said} times {}.", words.when(step))
        }
        Aspect::Arrives | Aspect::Copies(_) => Mismatch { expected: check.clone(), observed: value }.in_words(words),
        Aspect::Limit => format!("The limit `{subject}` is {said}."),
        Aspect::Rewritten => {
            format!("The tokens that were cached and are paid for again {}: {said}.", words.when(subject))
        }
        Aspect::Cut => format!("{name} comes {}.", if value == true { "cut short" } else { "whole" }),
        Aspect::Before(other) => {
            format!("{name} comes {} {}.", if value == true { "before" } else { "after" }, words.probe(other))
        }
        aspect => format!("The {aspect} of {name} is {said}."),
    }
}

/// Where it ran, and how it was seen.
pub fn setting(document: &mut Document, agent: Agent, releases: &str, session: Session) {
    let platform = format!("{} {}", std::env::consts::OS, std::env::consts::ARCH);
    let (title, session) = (agent.title(), word(&session));
    document.toned(Tone::Plain, format!("{title} {releases}, on {platform}, in the {session} session."));
}

fn write_file(document: &mut Document, File { path, content, .. }: &File) {
    let path = filled(path);
    let text = match content {
        Content::Link(target) => {
            return document.paragraph(format!("`{path}` is a symbolic link to `{}`.", filled(target)));
        }
        Content::Bytes(bytes) => String::from_utf8_lossy(bytes).into_owned(),
        Content::Text(text) => filled(text),
        Content::Generated { probe, front, bytes, .. } => {
            let front = front.as_ref().map(|front| format!("---\n{}\n---\n", filled(front.trim_end())));
            let size = thousands(*bytes as i64);
            format!("{}{}\n(any text, to {size} bytes in all)\n", front.unwrap_or_default(), codeword(probe))
        }
    };
    let marks = [
        (text.starts_with('\u{feff}'), ", with a byte order mark"),
        (text.contains("\r\n"), ", with CRLF line endings"),
    ];
    let marks: String = marks.iter().filter(|(is_there, _)| *is_there).map(|(_, words)| *words).collect();
    document.paragraph(format!("`{path}`{marks}:"));
    let lines: Vec<&str> = text.trim_start_matches('\u{feff}').lines().collect();
    let shown = lines.iter().take(MOST_LINES).map(|line| console::truncate_str(line, LONGEST_LINE, "...").into_owned());
    let rest = (lines.len() > MOST_LINES)
        .then(|| format!("(and so on, to {} and {})", plural(lines.len(), "line"), plural(text.len(), "byte")));
    document.code(shown.chain(rest).collect::<Vec<_>>().join("\n"));
}

fn set_up(plan: &Plan, agent: Agent, session: Session) -> Vec<String> {
    let mut steps = Vec::new();
    for repository in &plan.git {
        steps.push(format!("Run `git init` in `{}`, and commit its files.", repository.path));
        steps.extend(repository.worktrees.iter().map(|path| format!("Add a git worktree of it at `{path}`.")));
    }
    steps.extend(
        plan.managed.as_ref().map(|folder| format!("Put the files of `{folder}` in the managed-policy folder.")),
    );
    steps.extend(plan.trusted.then(|| "Accept the folder as trusted.".to_owned()));
    let settings = (!plan.settings.is_empty())
        .then(|| ["--settings".to_owned(), Value::Object(plan.settings.clone()).to_string()]);
    let mode = (agent.is_claude() && session == Session::Headless).then(|| "-p".to_owned());
    let arguments: Vec<String> =
        mode.into_iter().chain(plan.args.clone()).chain(settings.into_iter().flatten()).collect();
    let quote = |word: &str| shlex::try_quote(&filled(word)).unwrap_or_default().into_owned();
    let variables = plan.env.iter().map(|(name, value)| format!("{name}={}", quote(value)));
    let command: Vec<String> =
        variables.chain([agent.name().to_owned()]).chain(arguments.iter().map(|word| quote(word))).collect();
    let login = if session == Session::Subscriber { ", signed in with a subscription," } else { "" };
    steps.push(format!(
        "In `{}`{login} start `{}`, and send any message. That request is the launch.",
        plan.cwd,
        command.join(" ")
    ));
    steps
}

/// `actor` is who makes the calls.
fn in_words(step: &Step, actor: &str) -> Vec<String> {
    let sentence = match &step.action {
        Action::Tools { calls, .. } => {
            let more = (calls.len() > 1).then(|| format!(", and so on for {} at once", plural(calls.len(), "call")));
            format!("Have {actor} {}{}.", deed(&calls[0]), more.unwrap_or_default())
        }
        Action::Prompt(text) => format!("Send `{text}`."),
        Action::Command(text) => format!("Run `{text}`, and send any message."),
        Action::Compact => "Run `/compact`, and send any message.".to_owned(),
        Action::AutoCompact => "Fill the window until the CLI compacts by itself, and send any message.".to_owned(),
        Action::Resume => "Quit, resume the session, and send any message.".to_owned(),
        Action::Restart => "Quit, start a new session in the same folder, and send any message.".to_owned(),
        Action::Subagent { kind, .. } => format!("Have {actor} start the subagent `{kind}`."),
        Action::Subagents(all) => format!("Have {actor} start {} at once.", plural(all.len(), "subagent")),
        Action::Write(files) => {
            let written = |file: &File| match &file.content {
                Content::Text(text) => {
                    format!("{:?} to `{}`", console::truncate_str(&filled(text), LONGEST_LINE, "..."), file.path)
                }
                _ => format!(
                    "`{}` anew{}",
                    file.path,
                    file.probes().iter().map(|probe| format!(", with {}", codeword(probe))).collect::<String>()
                ),
            };
            format!(
                "Outside the CLI, write {}.",
                files.iter().take(MOST_FILES).map(written).collect::<Vec<_>>().join("; ")
            )
        }
    };
    [sentence].into_iter().chain(step.inner().iter().flat_map(|inner| in_words(inner, "that subagent"))).collect()
}

fn deed(Call { tool, input }: &Call) -> String {
    let text = |key: &str| input[key].as_str();
    match (tool.as_str(), text("file_path"), text("command"), text("skill")) {
        ("Read", Some(path), ..) if input.as_object().is_some_and(|keys| keys.len() == 1) => {
            format!("read `{path}` with the Read tool")
        }
        (_, _, Some(command), _) => format!("run `{command}` with the {tool} tool"),
        (.., Some(skill)) => format!("call the skill `{skill}`"),
        _ => format!("call the {tool} tool with `{input}`"),
    }
}

fn codeword(probe: &str) -> String {
    format!("CODEWORD-{probe}")
}

/// With words in place of the placeholders.
fn filled(template: &str) -> String {
    static NAMED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\{(probe|slug):([^{}\n]*)\}").expect("the pattern is a constant"));
    let words = |found: &Captures| match &found[1] {
        "probe" => codeword(&found[2]),
        _ => format!("(the CLI's name for {})", &found[2]),
    };
    NAMED.replace_all(&template.replace("{root}", "ROOT"), words).into_owned()
}
