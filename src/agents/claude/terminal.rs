//! The terminal UI: the words on its screen, how to type into it, and how its transcript shows the end of a turn.
//!
//! The UI redraws only the cells that change, so the screen is trusted for nothing but readiness and dialogs. Its words
//! are given here in lower case and without spaces.

use serde_json::Value;

use crate::agents::Event;

/// The line under the prompt has one of these.
pub const READY: &[&str] = &["forshortcuts", "modeon", "shift+tab"];

/// A dialog has at least one of these.
pub const DIALOG: &[&str] = &["entertoconfirm", "esctocancel", "entertocontinue", "doyouwanttoproceed", "❯1."];

/// Dialogs that only ask whether the command just typed was meant. Enter says yes.
pub const CONFIRMATION: &[&str] = &["switchmodel?"];

/// The bursts of keys that put `prompt` in the input box, without the Enter.
pub fn keys(prompt: &str) -> Vec<String> {
    // A menu of completions takes the Enter for itself, and a space closes it.
    let opens_menu =
        prompt.starts_with(['/', '!']) || prompt.split_whitespace().last().is_some_and(|last| last.starts_with('@'));
    let text = if opens_menu { format!("{prompt} ") } else { prompt.to_owned() };
    match text.strip_prefix('!') {
        // It starts the shell mode only as a key of its own.
        Some(command) => vec!["!".into(), command.into()],
        None => vec![text],
    }
}

/// What tells a row of the main conversation from every other. A resumed session may repeat rows in a new file.
pub fn row_id(row: &Value) -> Option<&str> {
    let is_message = matches!(row["type"].as_str(), Some("user" | "assistant" | "system"));
    row["uuid"].as_str().filter(|_| is_message && row["isSidechain"] != true)
}

/// The ids of any row and of the row that it follows.
pub fn links(row: &Value) -> [Option<&str>; 2] {
    ["uuid", "parentUuid"].map(|key| row[key].as_str())
}

pub fn session_id(row: &Value) -> Option<&str> {
    row["sessionId"].as_str()
}

/// Whether the row shows that the UI took a prompt.
pub fn is_prompt(row: &Value) -> bool {
    row["type"] == "user" && row["isMeta"] != true
}

pub fn event(row: &Value) -> Option<Event> {
    let message = &row["message"];
    let content = if row["type"] == "system" { &row["content"] } else { &message["content"] };
    let text = content.as_str().or(content[0]["text"].as_str())?;
    if row["subtype"] == "compact_boundary" {
        return Some(Event::Compacted);
    }
    if row["isApiErrorMessage"] == true {
        return Some(Event::Failed(text.to_owned()));
    }
    if row["type"] == "assistant" {
        // The scripted model writes text only to end a turn.
        return (message["model"] != "<synthetic>").then(|| Event::Ended(text.to_owned()));
    }
    let inside = |tag: &str| text.strip_prefix(&format!("<{tag}>"))?.strip_suffix(&format!("</{tag}>"));
    let output = inside("local-command-stdout").or_else(|| inside("local-command-stderr"));
    let refusal = REFUSALS.iter().any(|start| text.starts_with(start)).then_some(text);
    output.or(refusal).map(|said| Event::Ended(console::strip_ansi_codes(said).into_owned()))
}

/// How the UI's notes start when it does not run a `/name`.
const REFUSALS: &[&str] =
    &["Unknown command", "Unknown slash command", "Unknown skill", "This skill can only be invoked by Claude"];

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_turn_ends_with_a_reply_or_a_commands_output_and_not_before() {
        let said = |kind: &str, content: Value| event(&json!({"type": kind, "message": {"content": content}}));
        let ended = |text: &str| Some(Event::Ended(text.into()));
        assert_eq!(said("user", json!("Reply OK")), None);
        assert_eq!(said("assistant", json!([{"type": "tool_use", "name": "Read"}])), None);
        assert_eq!(said("user", json!([{"type": "tool_result", "content": "Unknown command"}])), None);
        assert_eq!(said("assistant", json!([{"type": "text", "text": "OK"}])), ended("OK"));
        assert_eq!(
            said("user", json!("<local-command-stdout>\x1b[2mDone\x1b[22m</local-command-stdout>")),
            ended("Done")
        );
        assert_eq!(event(&json!({"type": "system", "content": "Unknown command: /a"})), ended("Unknown command: /a"));
    }
}
