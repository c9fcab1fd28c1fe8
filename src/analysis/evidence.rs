//! The evidence of one valid trial. Its paths are all under [`Names::COUNTED_ROOT`].

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use semver::Version;
use serde_json::Value;

use crate::agents::claude::record::Record;
use crate::domain::request::{Kind, Piece, Request};
use crate::domain::{Agent, PartKind, Span, Usage};
use crate::scenario::Names;

pub struct Evidence {
    pub agent: Agent,
    pub release: Version,
    pub names: Names,
    /// One for `launch` and for each step that has a request, in the order played. A plan of questions has none.
    pub exchanges: Vec<Exchange>,
    /// The CLI's answers to the plan's control requests, by subtype.
    pub answers: HashMap<String, Value>,
}

pub struct Exchange {
    pub step: String,
    /// Whether it belongs to the main conversation, not to a subagent.
    pub main: bool,
    pub model: String,
    pub usage: Usage,
    /// Its size less that of its conversation's request before it.
    pub growth: i64,
    /// The request and the local count of its tokens. A live trial has only the transcript.
    pub request: Option<(Request, u64)>,
    /// How the request divides into parts.
    pub spans: Vec<Span>,
    /// What the transcript holds up to this request, since the last compaction.
    pub records: Vec<Arc<Record>>,
    /// How many of the records the request before it had too.
    pub carried_over: usize,
}

impl Exchange {
    /// Each span of the request with its text, in order. A live trial has none.
    pub fn sent(&self) -> impl Iterator<Item = Sent<'_>> {
        self.request.iter().flat_map(|(request, _)| {
            self.spans.iter().map(|span| Sent {
                span,
                piece: &request.pieces[span.piece],
                text: span.text(request),
                body: span.body_text(request),
            })
        })
    }

    pub fn sent_as(&self, kind: PartKind) -> impl Iterator<Item = Sent<'_>> {
        self.sent().filter(move |sent| sent.span.kind == kind)
    }

    /// For each of the conversation's tool calls, in the order made, its error if it failed.
    pub fn tool_errors(&self) -> Vec<Option<&str>> {
        let pieces = self.request.iter().flat_map(|(request, _)| &request.pieces);
        let results = pieces.filter_map(|piece| match &piece.kind {
            Kind::ToolResult { id, failed } => Some((id, failed.then_some(piece.text.as_str()))),
            _ => None,
        });
        results.collect::<BTreeMap<_, _>>().into_values().collect()
    }

    /// Gives a known text in the system prompt or in a reminder a span of its own. Says if it was there.
    pub fn mark_in_prompt(&mut self, text: &str, name: &str) -> bool {
        let is_unclaimed = |sent: &Sent| sent.span.kind.may_hold_instructions() && !sent.span.name.starts_with('/');
        let mut unclaimed = self.sent().enumerate().filter(|(_, sent)| is_unclaimed(sent));
        let found = unclaimed.find_map(|(index, sent)| Some((index, sent.span.range.start + sent.text.find(text)?)));
        drop(unclaimed);
        let Some((index, start)) = found else { return false };
        let outer = self.spans[index].clone();
        let inner = Span::new(outer.piece, start..start + text.len(), PartKind::SystemPrompt, name);
        self.spans.splice(index..=index, outer.split_around(inner));
        true
    }
}

/// One span of a request.
#[derive(Clone, Copy)]
pub struct Sent<'a> {
    pub span: &'a Span,
    pub piece: &'a Piece,
    /// With its heading and its wrapper.
    pub text: &'a str,
    pub body: &'a str,
}
