//! A whole transcript as plain data, for those who read one small file.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::order::{self, Linked};
use super::{Body, Json, Reader, ReplyRow, Row, texts};
use crate::agents::claude::attachment::Attachment;
use crate::domain::Usage;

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

impl Transcript {
    pub fn read(path: &Path) -> std::io::Result<Self> {
        let file = File::open(path)?;
        let length = file.metadata()?.len();
        let mut rows = Vec::new();
        let corrupt_lines = Reader::default().rows(&file, 0..length, length, |row, _| {
            let request = if let Body::Reply(block) = &row.body { block.request.owned() } else { String::new() };
            rows.push(Linked { id: row.uuid.owned(), parent: row.parent.owned(), content: (entries_of(row), request) });
        })?;
        let (mut entries, mut replies) = (Vec::new(), HashMap::new());
        for (of_row, request) in order::after_parents(rows) {
            for entry in of_row {
                let Entry::Reply(block) = entry else {
                    entries.push(entry);
                    continue;
                };
                let first = *replies.entry((block.id.clone(), request.clone())).or_insert(entries.len());
                match entries.get_mut(first) {
                    Some(Entry::Reply(reply)) => reply.add(block),
                    _ => entries.push(Entry::Reply(block)),
                }
            }
        }
        Ok(Self { path: path.into(), entries, corrupt_lines })
    }
}

/// A reply's row gives a reply of that one block.
fn entries_of(row: &Row) -> Vec<Entry> {
    match &row.body {
        Body::Reply(block) => vec![Entry::Reply(Reply::of(block, row.sidechain))],
        Body::User { content, meta, .. } => {
            let results = blocks(*content, "tool_result").map(|result| {
                let [id, failed, content] = result.pick(["tool_use_id", "is_error", "content"]);
                Entry::ToolResult { id: id.owned(), failed: failed.is_true(), text: joined(content) }
            });
            let text = Some(joined(*content)).filter(|text| !text.is_empty());
            results.chain(text.map(|text| Entry::Prompt { text, meta: *meta })).collect()
        }
        Body::Attachment { attachment, rendered, as_user } => {
            vec![Entry::Attachment(Attachment::read(*attachment, *rendered, *as_user))]
        }
        Body::Compaction => vec![Entry::Compaction],
        Body::Relayed(_) | Body::WithoutUsage | Body::Exit | Body::Other | Body::Foreign => Vec::new(),
    }
}

impl Reply {
    fn of(block: &ReplyRow, sidechain: bool) -> Self {
        let calls = blocks(block.content, "tool_use").map(|call| {
            let [id, name, input] = call.pick(["id", "name", "input"]);
            let input = serde_json::from_slice(input.raw()).unwrap_or_default();
            ToolCall { id: id.owned(), name: name.owned(), input }
        });
        let (id, model) = (block.id.owned(), block.bill.first.model.owned());
        Self { id, model, usage: block.bill.stated, sidechain, text: joined(block.content), calls: calls.collect() }
    }

    fn add(&mut self, block: Self) {
        self.usage = block.usage;
        self.text += &block.text;
        self.calls.extend(block.calls);
    }
}

fn blocks<'a>(content: Json<'a>, kind: &str) -> impl Iterator<Item = Json<'a>> {
    content.each().filter(move |block| block.get("type").word() == kind.as_bytes())
}

fn joined(content: Json) -> String {
    texts(content).filter_map(Json::string).collect::<Vec<_>>().join("\n")
}
