//! The lines of JSON that the CLI reads and writes under `-p`.

use std::time::Duration;

use serde_json::{Value, json};

use crate::agents::Event;

pub fn user_turn(prompt: &str) -> Value {
    json!({"type": "user", "message": {"role": "user", "content": prompt}})
}

pub fn event(line: &Value) -> Option<Event> {
    if line["subtype"] == "compact_boundary" {
        return Some(Event::Compacted);
    }
    if line["type"] != "result" {
        return None;
    }
    let text = line["result"].as_str().unwrap_or_default().to_owned();
    // A failed request is reported as a `success` that is an error.
    let failed = line["is_error"] == true || line["subtype"] != "success";
    Some(match failed {
        false => Event::Ended(text),
        true if text.is_empty() => Event::Failed(format!("{} {}", line["subtype"], line["errors"])),
        true => Event::Failed(text),
    })
}

/// How long the CLI means to wait before it sends a failed request again. It obeys a `retry-after` of up to a minute,
/// and gives up at once on a longer one.
pub fn retry_delay(line: &Value) -> Option<Duration> {
    let milliseconds = line["retry_delay_ms"].as_f64().filter(|_| line["subtype"] == "api_retry")?;
    Duration::try_from_secs_f64(milliseconds / 1000.0).ok()
}

pub fn session_id(line: &Value) -> Option<&str> {
    line["session_id"].as_str()
}

/// Earlier releases never answer a control request that they do not know.
pub const ANSWERS_QUESTIONS: semver::Version = semver::Version::new(2, 1, 69);
/// Its answer has the `errors` of each settings file.
pub const ABOUT_SETTINGS: &str = "get_settings";
pub const ABOUT_CONTEXT: &str = "get_context_usage";

/// The size of the window, from the answer to [`ABOUT_CONTEXT`].
pub fn window(answer: &Value) -> Option<u64> {
    answer["rawMaxTokens"].as_u64()
}

/// A control request, which the CLI answers by itself.
pub fn question(subtype: &str) -> Value {
    json!({"type": "control_request", "request_id": subtype, "request": {"subtype": subtype}})
}

pub fn is_answer(line: &Value) -> bool {
    line["type"] == "control_response"
}

/// `None` if this release refused the question.
pub fn answer(mut line: Value) -> Option<Value> {
    (line["response"]["subtype"] == "success").then(|| line["response"]["response"].take())
}
