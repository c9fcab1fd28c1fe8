//! Steps as prompts for a real model, and the check that it did just that.

use serde_json::Value;

use crate::evidence::transcript::{Entry, ToolCall};
use crate::probe;
use crate::scenario::{Action, Call, Names, Step};

/// Some releases must load a tool before they can call it.
pub const TOOL_LOADER: &str = "ToolSearch";

pub fn prompt(step: &Step, names: &Names) -> String {
    let order = order(step, names);
    format!("{order} Use no other tool. Then reply OK. ({})", probe::control_codeword(names.seed))
}

fn order(step: &Step, names: &Names) -> String {
    match &step.action {
        Action::Tools { calls, .. } => {
            let one = |call: &Call| {
                format!("Call the {} tool with exactly this input: {}", call.tool, names.expand_json(&call.input))
            };
            calls.iter().map(one).collect::<Vec<_>>().join("\n") + "\n"
        }
        Action::Subagent { kind, steps } => {
            let orders: String = steps.iter().map(|inner| order(inner, names)).collect();
            let (marker, control) = (probe::task_codeword(names.seed, &step.id), probe::control_codeword(names.seed));
            let task = format!(
                "Take each step, if there are any, in a reply of its own.\n{orders}Then reply OK. ({marker} {control})"
            );
            let input = serde_json::json!({"subagent_type": kind, "description": "A test", "prompt": task});
            format!("Call the Agent tool (or Task, if it has that name) with exactly this input: {input}\n")
        }
        _ => String::new(),
    }
}

/// The calls that a step needs, those of its subagent included.
pub fn calls_in(step: &Step) -> usize {
    match &step.action {
        Action::Tools { calls, .. } => calls.len(),
        Action::Subagent { steps, .. } => 1 + steps.iter().map(calls_in).sum::<usize>(),
        _ => 0,
    }
}

/// Whether `tool` with `input` is one of the calls that `step` orders of the conversation that takes it.
pub fn orders(step: &Step, tool: &str, input: &Value, names: &Names) -> bool {
    match &step.action {
        Action::Tools { calls, .. } => {
            calls.iter().any(|call| call.tool == tool && same(&names.expand_json(&call.input), input))
        }
        Action::Subagent { kind, .. } => matches!(tool, "Agent" | "Task") && input["subagent_type"] == **kind,
        _ => false,
    }
}

/// The CLI fills in defaults, and the model words its own description.
fn same(ordered: &Value, made: &Value) -> bool {
    let keys = [ordered, made].into_iter().filter_map(Value::as_object).flat_map(|fields| fields.keys());
    keys.filter(|key| *key != "description")
        .all(|key| made[key] == ordered[key] || (ordered[key].is_null() && made[key] == false))
}

/// Walks a conversation's transcript along `steps`, and gives the id of the reply that each is observed by.
///
/// A subagent step has no reply here: its own conversation does.
pub fn follow<'a>(entries: &'a [Entry], steps: &[&'a Step], names: &Names) -> Result<Vec<(&'a str, &'a str)>, String> {
    let mut replies = entries
        .iter()
        .filter_map(|entry| match entry {
            Entry::Reply(reply) => Some(reply),
            _ => None,
        })
        .peekable();
    let error_of = |call: &ToolCall| {
        entries.iter().find_map(|entry| match entry {
            Entry::ToolResult { id, failed: true, text } if *id == call.id => Some(text),
            _ => None,
        })
    };
    let mut observed = Vec::new();
    for step in steps {
        let (wanted, may_fail) = match &step.action {
            Action::Tools { calls, may_fail } => (calls.len(), *may_fail),
            _ => (1, false),
        };
        let mut made = 0;
        while made < wanted {
            let reply = replies.next().ok_or_else(|| format!("the model did not take step `{}`", step.id))?;
            for call in reply.calls.iter().filter(|call| call.name != TOOL_LOADER) {
                if !orders(step, &call.name, &call.input, names) {
                    return Err(format!("at step `{}` the model called {} in a way not asked for", step.id, call.name));
                }
                if let Some(error) = error_of(call).filter(|_| !may_fail) {
                    return Err(format!("step `{}` failed: {error}", step.id));
                }
                made += 1;
            }
        }
        let next = replies.peek().ok_or_else(|| format!("no request carried the result of step `{}`", step.id))?;
        if matches!(step.action, Action::Tools { .. }) {
            observed.push((next.id.as_str(), step.id.as_str()));
        }
    }
    Ok(observed)
}
