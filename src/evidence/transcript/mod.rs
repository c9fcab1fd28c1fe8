//! The one reader of the CLI's transcripts.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Usage;

/// A whole transcript in memory.
#[derive(Debug, Clone)]
pub struct Transcript {
    pub path: PathBuf,
    pub entries: Vec<Entry>,
    pub corrupt_lines: u64,
}

#[derive(Debug, Clone)]
pub enum Entry {
    /// One for each request, where its first row stands.
    Reply(Reply),
    Attachment(Attachment),
    /// User text. Skill bodies are `meta`.
    Prompt {
        text: String,
        meta: bool,
    },
    ToolResult {
        id: String,
        failed: bool,
        text: String,
    },
    Compaction,
}

#[derive(Debug, Clone)]
pub struct Reply {
    pub id: String,
    pub model: String,
    pub usage: Usage,
    pub sidechain: bool,
    pub text: String,
    pub calls: Vec<ToolCall>,
}

#[derive(Debug, Clone)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    pub input: Value,
}

#[derive(Debug, Clone)]
pub struct Attachment {
    pub kind: String,
    pub items: Vec<Item>,
}

#[derive(Debug, Clone)]
pub struct Item {
    pub path: Option<String>,
    pub text: String,
}

impl Transcript {
    pub fn read(path: &Path) -> std::io::Result<Self> {
        let mut transcript = Self { path: path.into(), entries: Vec::new(), corrupt_lines: 0 };
        let mut replies = HashMap::new();
        for line in std::fs::read(path)?.split(|byte| *byte == b'\n').filter(|line| !line.trim_ascii().is_empty()) {
            match serde_json::from_slice(line) {
                Ok(row) => transcript.add(&row, &mut replies),
                Err(_) => transcript.corrupt_lines += 1,
            }
        }
        Ok(transcript)
    }

    fn add(&mut self, row: &Value, replies: &mut HashMap<(String, String), usize>) {
        let message = &row["message"];
        match row["type"].as_str() {
            Some("assistant") if message["model"] != "<synthetic>" => {
                let id = text(&message["id"]);
                let at = *replies.entry((id.clone(), text(&row["requestId"]))).or_insert_with(|| {
                    let (model, sidechain) = (text(&message["model"]), row["isSidechain"] == true);
                    let usage = Usage::default();
                    let reply = Reply { id, model, usage, sidechain, text: String::new(), calls: Vec::new() };
                    self.entries.push(Entry::Reply(reply));
                    self.entries.len() - 1
                });
                let Entry::Reply(reply) = &mut self.entries[at] else { return };
                let count = |name: &str| message["usage"].pointer(name).and_then(Value::as_u64).unwrap_or(0);
                reply.usage = Usage {
                    input_tokens: count("/input_tokens"),
                    cache_creation_input_tokens: count("/cache_creation_input_tokens"),
                    cache_read_input_tokens: count("/cache_read_input_tokens"),
                    output_tokens: count("/output_tokens"),
                    cache_creation_1h_input_tokens: count("/cache_creation/ephemeral_1h_input_tokens"),
                };
                reply.text += &text(&message["content"]);
                for call in each(&message["content"]).filter(|block| block["type"] == "tool_use") {
                    let input = call["input"].clone();
                    reply.calls.push(ToolCall { id: text(&call["id"]), name: text(&call["name"]), input });
                }
            }
            Some("user") => {
                for result in each(&message["content"]).filter(|block| block["type"] == "tool_result") {
                    let (id, failed) = (text(&result["tool_use_id"]), result["is_error"] == true);
                    self.entries.push(Entry::ToolResult { id, failed, text: text(&result["content"]) });
                }
                let text = text(&message["content"]);
                if !text.is_empty() {
                    self.entries.push(Entry::Prompt { text, meta: row["isMeta"] == true });
                }
            }
            Some("attachment") => {
                let body = &row["attachment"];
                let kind = text(&body["type"]);
                let item = |path: &Value, body| Item { path: path.as_str().map(Into::into), text: text(body) };
                let items = match kind.as_str() {
                    "instructions" => each(&body["files"]).map(|f| item(&f["path"], &f["content"])).collect(),
                    "invoked_skills" => each(&body["skills"]).map(|f| item(&f["path"], &f["content"])).collect(),
                    "nested_memory" => vec![item(&body["path"], &body["content"]["content"])],
                    "file" => vec![item(&body["filename"], &body["content"]["file"]["content"])],
                    "skill_listing" => vec![item(&Value::Null, &body["content"])],
                    "hook_additional_context" => each(&body["content"]).map(|t| item(&Value::Null, t)).collect(),
                    _ => vec![Item { path: None, text: body.to_string() }],
                };
                self.entries.push(Entry::Attachment(Attachment { kind, items }));
            }
            Some("system") if row["subtype"] == "compact_boundary" => self.entries.push(Entry::Compaction),
            _ => {}
        }
    }
}

fn each(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// A string, or the text blocks of a list.
fn text(value: &Value) -> String {
    let blocks = each(value).filter_map(|block| block["text"].as_str());
    value.as_str().into_iter().chain(blocks).collect::<Vec<_>>().join("\n")
}
