//! Decides whose each request is, and what the scripted model does next.
//!
//! Neither order nor tool count finds a conversation: releases send warm-ups and side requests of their own.
//! A marker in its prompt does.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::agents::Reply;
use crate::agents::claude::conversation;
use crate::domain::request::{Kind, Place, Request};
use crate::domain::{Failure, LAUNCH};
use crate::scenario::{Action, Call, Plan, Step, probe};
use crate::trial::sandbox::Sandbox;

pub struct Director {
    sandbox: Arc<Sandbox>,
    control: String,
    /// Whether the plan may have taken every tool away.
    toolless: bool,
    /// The main conversation, then each subagent that is running, in the order started.
    conversations: Vec<Conversation>,
    /// Whether a request for a summary is due. At other times a file could hold the same words.
    pub compacting: bool,
    /// Whether the turn is a `/name` that a step typed.
    pub opens_with_command: bool,
    /// The last summary given, until a request shows that the CLI took it.
    summary: Option<String>,
    /// Whether this turn's request held a new summary. Some releases do not always announce a compaction.
    pub compacted: bool,
    /// Numbers the calls and the summaries.
    serial: usize,
    failure: Option<Failure>,
}

struct Conversation {
    /// A subagent's marker.
    marker: Option<String>,
    steps: VecDeque<Step>,
    awaited: Awaited,
}

/// What a conversation's next request is the outcome of.
#[derive(Default)]
struct Awaited {
    step: String,
    observed: bool,
    calls: Vec<String>,
    may_fail: bool,
}

pub struct Cue {
    pub reply: Reply,
    /// The step under which the request is observed.
    pub step: Option<String>,
    pub speaker: Speaker,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Speaker {
    Main,
    Subagent,
    /// Compaction, warm-ups and whatever else the CLI asks for itself.
    Aside,
}

fn ok() -> Reply {
    Reply::Text("OK".into())
}

impl Director {
    pub fn new(sandbox: Arc<Sandbox>, plan: &Plan) -> Self {
        let control = probe::control_codeword(sandbox.names.seed);
        Self {
            sandbox,
            control,
            toolless: conversation::may_lack_tools(plan),
            conversations: Vec::new(),
            compacting: false,
            opens_with_command: false,
            summary: None,
            compacted: false,
            serial: 0,
            failure: None,
        }
    }

    /// The next turn opens with a request for `step`, and goes on with `steps`.
    pub fn begin(&mut self, step: &str, observed: bool, steps: &[Step]) {
        self.compacted = false;
        let awaited = Awaited { step: step.to_owned(), observed, ..Awaited::default() };
        self.conversations = vec![Conversation { marker: None, steps: steps.iter().cloned().collect(), awaited }];
    }

    /// Whether the turn played out. `said` is the CLI's last word on it.
    pub fn end(&mut self, said: &str) -> Result<(), Failure> {
        self.failure()?;
        self.conversations.pop().map_or(Ok(()), |unfinished| {
            let step = unfinished.awaited.step;
            let failure = if step == LAUNCH { Failure::Broken } else { Failure::Deviated };
            Err(failure(format!("step `{step}` never ran: no request came for it (the CLI said {said:?})")))
        })
    }

    pub fn fail(&mut self, failure: Failure) {
        self.conversations.clear();
        self.failure.get_or_insert(failure);
    }

    pub fn failure(&mut self) -> Result<(), Failure> {
        self.failure.take().map_or(Ok(()), Err)
    }

    pub fn cue(&mut self, request: &Request) -> Cue {
        let aside = |reply| Cue { reply, step: None, speaker: Speaker::Aside };
        if self.compacting && conversation::asks_for_summary(request) {
            // In old releases the summary replaces the turn's own prompt, and so must mark the conversation.
            self.serial += 1;
            let summary = self.summary.insert(format!("Summary {} of a test. ({})", self.serial, self.control));
            return aside(conversation::summary(summary));
        }
        self.advance(request)
            .unwrap_or_else(|failure| {
                self.fail(failure);
                None
            })
            .unwrap_or(aside(ok()))
    }

    fn advance(&mut self, request: &Request) -> Result<Option<Cue>, Failure> {
        let Some(depth) = self.conversations.iter().rposition(|conversation| self.owns(conversation, request)) else {
            return Ok(None);
        };
        let Awaited { step, observed, calls, may_fail } = std::mem::take(&mut self.conversations[depth].awaited);
        let mut results = calls.iter().filter_map(|call| request.tool_result(call));
        // Once its calls have their results, any subagent that they started has ended, or has been refused.
        let has_results = !calls.is_empty();
        if has_results && may_fail {
            self.conversations.truncate(depth + 1);
        }
        if let Some(unfinished) = self.conversations.get(depth + 1).filter(|_| has_results) {
            let (step, (result, _)) = (&unfinished.awaited.step, results.next().unwrap_or_default());
            return Err(Failure::Deviated(format!("step `{step}` never ran: the subagent returned {result:?}")));
        }
        if let Some((error, _)) =
            results.find(|(error, failed)| *failed && !(may_fail && conversation::tool_ran(error)))
        {
            return Err(Failure::Deviated(format!("step `{step}` failed: {error}")));
        }
        if self.opens_with_command && calls.is_empty() && conversation::passes_on_unknown_command(request) {
            return Err(Failure::Deviated(format!("step `{step}` never ran: the CLI knows no such command")));
        }
        let holds = |summary: &mut String| request.delivered().any(|piece| piece.text.contains(summary.as_str()));
        self.compacted |= self.summary.take_if(holds).is_some();
        let speaker = if depth == 0 { Speaker::Main } else { Speaker::Subagent };
        Ok(Some(Cue { reply: self.play(depth, request)?, step: observed.then_some(step), speaker }))
    }

    fn owns(&self, conversation: &Conversation, request: &Request) -> bool {
        let prompts = || request.pieces.iter().filter(|piece| piece.place == Place::User && piece.kind == Kind::Text);
        let holds = |marker: &str| prompts().any(|piece| piece.text.contains(marker));
        let addressed = match &conversation.marker {
            Some(marker) => holds(marker),
            // A request for a title quotes the prompt too, but offers no tools.
            None => holds(&self.control) && (self.toolless || request.tool_names().next().is_some()),
        };
        addressed && conversation.awaited.calls.iter().all(|call| request.tool_result(call).is_some())
    }

    fn play(&mut self, depth: usize, request: &Request) -> Result<Reply, Failure> {
        while let Some(Step { id, action }) = self.conversations[depth].steps.pop_front() {
            let (calls, observed, may_fail) = match action {
                Action::Tools { calls, may_fail } => (calls, true, may_fail),
                Action::Subagent { kind, steps } => {
                    (vec![self.start_subagent(&id, &kind, steps, request)], false, false)
                }
                Action::Subagents(all) => {
                    let start = |Step { id, action }| match action {
                        Action::Subagent { kind, steps } if steps.is_empty() => {
                            self.start_subagent(&id, &kind, steps, request)
                        }
                        _ => unreachable!("subagents that run side by side take no steps"),
                    };
                    (all.into_iter().map(start).collect(), true, true)
                }
                Action::Write(files) => {
                    self.sandbox.rewrite(&files)?;
                    continue;
                }
                _ => unreachable!("the other steps open a turn"),
            };
            let calls: Vec<(String, Call)> = calls.into_iter().map(|call| self.issue(call)).collect();
            let ids = calls.iter().map(|(id, _)| id.clone()).collect();
            self.conversations[depth].awaited = Awaited { step: id, observed, calls: ids, may_fail };
            return Ok(Reply::Calls(calls));
        }
        self.conversations.remove(depth);
        Ok(ok())
    }

    fn start_subagent(&mut self, id: &str, kind: &str, steps: Vec<Step>, request: &Request) -> Call {
        let marker = probe::task_codeword(self.sandbox.names.seed, id);
        let call = conversation::start_subagent(kind, &format!("Reply OK. ({marker})"), request);
        let awaited = Awaited { step: id.to_owned(), observed: true, ..Awaited::default() };
        self.conversations.push(Conversation { marker: Some(marker), steps: steps.into(), awaited });
        call
    }

    fn issue(&mut self, call: Call) -> (String, Call) {
        self.serial += 1;
        let input = self.sandbox.names.expand_json(&call.input);
        (format!("toolu_{:024}", self.serial), Call { tool: call.tool, input })
    }
}
