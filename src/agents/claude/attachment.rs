//! What each kind of attachment in a transcript puts before the model.

use super::transcript::{Json, texts};
use super::wording;
use crate::domain::PartKind;

/// The name of a listing in which no entry was found.
pub const UNREAD_LISTING: &str = "unrecognised listing";

/// The hook through which the CLI delivers a nested AGENTS.md.
const BUILT_IN_HOOK: &str = "tool.call";

#[derive(Debug, Clone)]
pub struct Attachment {
    /// Its `type`.
    pub kind: String,
    pub items: Vec<Item>,
    /// The blocks of text that were sent, where the release records them.
    pub rendered: Vec<String>,
}

/// One file, entry or note.
#[derive(Debug, Clone)]
pub struct Item {
    pub kind: PartKind,
    pub name: String,
    pub text: String,
}

impl Attachment {
    /// `as_user` says that it went in a user message, which keeps its tags.
    pub fn read(attachment: Json, rendered: Json, as_user: bool) -> Self {
        let kind = attachment.get("type").owned();
        let keeps_tags = as_user || kind == "instructions";
        let blocks = rendered.each().flat_map(|message| strings(message.get("content")));
        let as_sent = |block: String| if keeps_tags { block } else { wording::without_tags(&block).to_owned() };
        let rendered: Vec<String> = blocks.map(as_sent).collect();
        let reminder = |block: &String| Item::new(PartKind::Reminder, &kind, wording::without_tags(block).to_owned());
        let items = items(&kind, attachment).unwrap_or_else(|| rendered.iter().map(reminder).collect());
        Self { kind, items, rendered }
    }
}

impl Item {
    fn new(kind: PartKind, name: &str, text: String) -> Self {
        Self { kind, name: name.to_owned(), text }
    }
}

/// `None` for the kinds that hold no file, entry or hook's text.
fn items(kind: &str, attachment: Json) -> Option<Vec<Item>> {
    let field = |key| attachment.get(key);
    let one = |kind, name: Json, text: Json| Item::new(kind, &name.owned(), text.owned());
    let each = |kind, list, name| field(list).each().map(|it| one(kind, it.get(name), it.get("content"))).collect();
    let paired = |kind, names, texts| {
        field(names).each().zip(field(texts).each()).map(|(name, text)| one(kind, name, text)).collect()
    };
    Some(match kind {
        "instructions" => each(PartKind::Memory, "files", "path"),
        "invoked_skills" => each(PartKind::SkillBody, "skills", "name"),
        "nested_memory" => vec![one(PartKind::NestedMemory, field("path"), field("content").get("content"))],
        "file" => vec![one(PartKind::AttachedFile, field("filename"), field("content").get("file").get("content"))],
        "skill_listing" => listed_skills(&field("content").owned(), &strings(field("names"))),
        "agent_listing_delta" => paired(PartKind::AgentListing, "addedTypes", "addedLines"),
        "deferred_tools_delta" => paired(PartKind::DeferredTool, "addedNames", "addedLines"),
        "mcp_instructions_delta" => paired(PartKind::McpInstructions, "addedNames", "addedBlocks"),
        "hook_success" if !is_heard(field("hookEvent")) => Vec::new(),
        "hook_success" | "hook_additional_context" => {
            let hook = field("hookName").owned();
            let said = strings(field("content")).into_iter().filter(|text| !text.is_empty());
            said.map(|text| hook_item(&hook, text)).collect()
        }
        _ => return None,
    })
}

/// What a hook prints reaches the model only at these events.
pub fn is_heard(event: Json) -> bool {
    matches!(event.word(), b"SessionStart" | b"UserPromptSubmit" | b"UserPromptExpansion")
}

fn hook_item(hook: &str, text: String) -> Item {
    let (first_line, content) = text.split_once("\n\n").unwrap_or_default();
    match wording::file_headings(first_line).pop().filter(|_| hook == BUILT_IN_HOOK) {
        Some(heading) => Item::new(PartKind::NestedMemory, heading.path, content.to_owned()),
        None => Item::new(PartKind::HookContext, hook, text),
    }
}

/// A description may hold a list of its own, so only `names` open an entry. Old releases do not record them.
fn listed_skills(listing: &str, names: &[String]) -> Vec<Item> {
    let mut entries: Vec<Item> = Vec::new();
    let mut due = names.iter().map(String::as_str).peekable();
    for line in listing.split_inclusive('\n') {
        let opens = |name: &&str| {
            let rest = line.strip_prefix("- ").and_then(|entry| entry.strip_prefix(*name));
            rest.is_some_and(|rest| rest.trim().is_empty() || rest.starts_with(": ") || rest.starts_with(" ("))
        };
        let guessed = wording::entry_name(PartKind::SkillListing, line);
        let opened = due.next_if(opens).or(guessed.filter(|name| names.is_empty() || names.iter().any(|n| n == name)));
        match (opened, entries.last_mut()) {
            (None, Some(entry)) => entry.text += line,
            (None, None) => entries.push(Item::new(PartKind::Unrecognised, UNREAD_LISTING, line.to_owned())),
            (Some(name), _) => entries.push(Item::new(PartKind::SkillListing, name, line.to_owned())),
        }
    }
    entries
}

fn strings(content: Json) -> Vec<String> {
    texts(content).map(Json::owned).collect()
}
