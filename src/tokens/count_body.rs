//! A Messages request, cut down to what `count_tokens` takes.

use serde::Serialize;
use serde_json::{Map, Value};

use super::is_attribution;

/// The endpoint's parameters that can bear on a count.
const ACCEPTED: [&str; 13] = [
    "model",
    "messages",
    "system",
    "tools",
    "tool_choice",
    "thinking",
    "output_config",
    "output_format",
    "mcp_servers",
    "context_management",
    "compaction",
    "cache_control",
    "speed",
];

#[derive(Serialize)]
#[serde(transparent)]
pub struct CountBody(Map<String, Value>);

impl CountBody {
    pub fn from_request(request: &Value) -> Self {
        Self(ACCEPTED.iter().filter_map(|&key| Some((key.to_owned(), request.get(key)?.clone()))).collect())
    }

    /// Equal for two bodies that differ only in the attribution block, which the API removes.
    pub fn identity(&self) -> String {
        let mut fields = self.0.clone();
        if let Some(Value::Array(blocks)) = fields.get_mut("system") {
            blocks.retain(|block| !block["text"].as_str().is_some_and(is_attribution));
        }
        Value::Object(fields).to_string()
    }

    /// The field that a refusal names, if this body has it and counts the same without it.
    pub fn dispensable_field_in(&self, refusal: &str) -> Option<&'static str> {
        let mut words = refusal.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        words.find_map(|word| ACCEPTED.into_iter().find(|&field| field == word && self.is_dispensable(field)))
    }

    /// Drops those of `fields` that do not change this body's count.
    pub fn omit(&mut self, fields: &[&str]) {
        for field in fields {
            if self.is_dispensable(field) {
                self.0.shift_remove(*field);
            }
        }
    }

    fn is_dispensable(&self, field: &str) -> bool {
        let Some(value) = self.0.get(field) else { return false };
        match field {
            "cache_control" => true,
            "context_management" => {
                value["edits"].as_array().is_some_and(|edits| edits.iter().all(|e| self.is_idle(e)))
            }
            _ => false,
        }
    }

    /// An edit that clears thinking does nothing to a conversation that has none.
    fn is_idle(&self, edit: &Value) -> bool {
        let messages = self.0.get("messages").and_then(Value::as_array).into_iter().flatten();
        let mut blocks = messages.filter_map(|message| message["content"].as_array()).flatten();
        edit["type"].as_str().is_some_and(|kind| kind.starts_with("clear_thinking"))
            && !blocks.any(|block| block["type"] == "thinking" || block["type"] == "redacted_thinking")
    }
}
