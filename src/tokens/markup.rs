//! What the API puts around a request's text. The sizes come from recorded requests; `docs/tokens.md` names them.

use std::io;

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};
use serde_json::{Value, json};
use tokwc::claude::ClaudeVersion;

use super::vocabulary::Vocabulary;

/// The tags around a tool's definition.
pub const DEFINITION: u64 = 7;
/// The break between two blocks of text.
pub const SEPARATOR: u64 = 1;

/// Token counts that differ between generations of models.
#[derive(Debug, Clone, Copy)]
pub struct Markup {
    /// A change of speaker.
    pub turn: u64,
    /// The start of the reply: the part of the request's frame that follows its last piece.
    pub reply: u64,
    pub call: u64,
    pub argument: u64,
    pub result: u64,
    /// The paragraph that tells the model that some tools are deferred.
    pub deferral: u64,
}

impl Markup {
    pub fn of(vocabulary: Vocabulary) -> Self {
        match vocabulary.version() {
            None => Self { turn: 3, reply: 3, call: 30, argument: 13, result: 10, deferral: 0 },
            Some(ClaudeVersion::V4_7) => Self { turn: 5, reply: 6, call: 32, argument: 17, result: 12, deferral: 0 },
            Some(_) => Self { turn: 2, reply: 2, call: 20, argument: 17, result: 6, deferral: 92 + SEPARATOR },
        }
    }
}

/// A tool's definition as the model is shown it.
pub fn definition(tool: &Value) -> String {
    let Some(schema) = tool.get("input_schema") else { return spaced(tool) };
    let description = tool["description"].as_str().unwrap_or_default();
    let mut shown = json!({"description": description, "name": tool["name"], "parameters": schema});
    if let Some(examples) = tool.get("input_examples") {
        shown["examples"] = examples.clone();
    }
    spaced(&shown)
}

/// JSON with a space after each comma and colon, which changes its count.
pub fn spaced(value: &Value) -> String {
    let mut json = Vec::new();
    value.serialize(&mut Serializer::with_formatter(&mut json, Spaced)).expect("a Vec takes any bytes");
    String::from_utf8(json).expect("JSON is UTF-8")
}

struct Spaced;

impl Formatter for Spaced {
    fn begin_array_value<W: ?Sized + io::Write>(&mut self, writer: &mut W, first: bool) -> io::Result<()> {
        if first { Ok(()) } else { writer.write_all(b", ") }
    }

    fn begin_object_key<W: ?Sized + io::Write>(&mut self, writer: &mut W, first: bool) -> io::Result<()> {
        self.begin_array_value(writer, first)
    }

    fn begin_object_value<W: ?Sized + io::Write>(&mut self, writer: &mut W) -> io::Result<()> {
        writer.write_all(b": ")
    }
}
