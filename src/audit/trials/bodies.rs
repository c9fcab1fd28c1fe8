//! Finds a file's text in a request, where no heading names the file.

use crate::analysis::evidence::Exchange;
use crate::audit::repository::inventory::Candidate;
use crate::audit::repository::markdown;
use crate::audit::result::Kind;

/// Whether `sent` seems to be the body of a skill or command that is written as `text`. Lines with arguments or
/// commands in them are sent changed.
pub fn is_body_of(text: &str, sent: &str) -> bool {
    let is_fixed = |line: &&str| !line.contains(['$', '!', '`', char::REPLACEMENT_CHARACTER]);
    markdown::body(text).lines().filter(is_fixed).all(|line| sent.contains(line.trim()))
}

/// The body of an agent or a style, if the request holds it.
pub fn body_in(exchange: &Exchange, one: &Candidate) -> Option<String> {
    let written = Some(markdown::body(&one.text)).filter(|body| !body.is_empty())?;
    let forms = [written.to_owned(), written.replace("\r\n", "\n")];
    let holders = || exchange.sent().filter(|sent| sent.span.kind.may_hold_instructions());
    let whole = forms.into_iter().find(|body| holders().any(|holder| holder.text.contains(body)));
    // An agent's memory may be cut or quoted, and a plugin's agent has its variables filled in.
    let may_be_changed = one.kind == Kind::AgentMemory || one.plugin.is_some();
    whole.or_else(|| holders().filter(|_| may_be_changed).find_map(|holder| run_of_lines(written, holder.text)))
}

/// The stretch of `sent` that holds the lines of `written` from its first on, for as long as they follow each other.
fn run_of_lines(written: &str, sent: &str) -> Option<String> {
    let fixed_start = |line: &'_ str| line.split("${").next().unwrap_or_default().trim().to_owned();
    let due: Vec<String> = written.lines().filter(|line| !line.trim().is_empty()).map(fixed_start).collect();
    let run_from = |start: usize| {
        let is_blank = |line: &&str| line.trim_start_matches('>').trim().is_empty();
        let lines = sent[start..].lines().filter(|line| !is_blank(line));
        let (last, _) = lines.zip(&due).take_while(|(line, due)| line.contains(due.as_str())).last()?;
        Some(&sent[start..last.as_ptr().addr() - sent.as_ptr().addr() + last.len()])
    };
    let runs = sent
        .match_indices(due.first().filter(|first| !first.is_empty())?.as_str())
        .filter_map(|(start, _)| run_from(start));
    // A heading alone could be the CLI's own.
    let longest = runs.max_by_key(|run| run.len())?;
    (longest.contains('\n') || due.len() == 1).then(|| longest.to_owned())
}
