//! The words with which the CLI opens each kind of text. A release that rewords one needs an edit here only.

use std::sync::LazyLock;

use regex::Regex;

use crate::domain::PartKind::{
    self, AgentListing, AttachedFile, DeferredTool, HookContext, McpInstructions, Preamble, Prompt, Reminder,
    SkillBody, SkillListing,
};

pub const OPENING_TAG: &str = "<system-reminder>";
pub const CLOSING_TAG: &str = "</system-reminder>";
pub const FILE_HEADING: &str = "Contents of ";
pub const SKILL_HEADING: &str = "Base directory for this skill: ";
pub const AGENTS_HEADING: &str = "Available agent types";
const CUT_WARNING: &str = "> WARNING: MEMORY.md";

/// The names of the preambles.
pub const MEMORY: &str = "launch files";
pub const SKILLS: &str = "skill listing";
pub const AGENTS: &str = "agent listing";
pub const DEFERRED_TOOLS: &str = "deferred tools";
pub const MCP_SERVERS: &str = "MCP instructions";
pub const RESTORED_SKILLS: &str = "restored skills";
pub const LATE_FILE: &str = "late file";

/// How far a text runs from the line that opens it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// To the next blank line.
    Paragraph,
    /// To the next opening.
    Section,
    /// Over the numbered lines that follow.
    NumberedLines,
    /// Its own paragraph, and then entries of this kind.
    List(PartKind),
}

use Extent::{List, NumberedLines, Paragraph, Section};

/// How a line starts, and the kind, name and extent of what it opens. A reminder has the name of its attachment.
const OPENINGS: &[(&str, PartKind, &str, Extent)] = &[
    ("# claudeMd", Preamble, MEMORY, Paragraph),
    ("Codebase and user instructions are shown below", Preamble, MEMORY, Paragraph),
    ("Auto-memory is shown below", Preamble, MEMORY, Paragraph),
    ("Instruction files were re-read", Preamble, MEMORY, Paragraph),
    ("New skills discovered in", Preamble, SKILLS, Paragraph),
    ("The following skills are available for use", Preamble, SKILLS, List(SkillListing)),
    ("The following skills were invoked", Preamble, RESTORED_SKILLS, Section),
    (AGENTS_HEADING, Preamble, AGENTS, List(AgentListing)),
    ("New agent types are now available", Preamble, AGENTS, List(AgentListing)),
    ("When you launch multiple agents", Preamble, AGENTS, Paragraph),
    ("Launch multiple agents concurrently", Preamble, AGENTS, Paragraph),
    ("The following deferred tools are now available", Preamble, DEFERRED_TOOLS, List(DeferredTool)),
    ("<available-deferred-tools>", Preamble, DEFERRED_TOOLS, List(DeferredTool)),
    ("</available-deferred-tools>", Preamble, DEFERRED_TOOLS, Paragraph),
    ("The following deferred tools are no longer", Preamble, DEFERRED_TOOLS, Paragraph),
    ("# MCP Server Instructions", Preamble, MCP_SERVERS, Paragraph),
    ("The following MCP servers have provided instructions", Preamble, MCP_SERVERS, List(McpInstructions)),
    ("The following MCP servers", Reminder, "mcp_status", Paragraph),
    ("If the user's request might be served by one of these servers", Reminder, "mcp_status", Paragraph),
    ("As you answer the user's questions", Reminder, "session_context", Section),
    ("IMPORTANT: this context may or may not be relevant", Reminder, "session_context", Paragraph),
    ("# gitStatus", Reminder, "session_context", Section),
    ("# userEmail", Reminder, "session_context", Paragraph),
    ("# currentDate", Reminder, "date", Paragraph),
    ("Today's date is", Reminder, "date", Paragraph),
    ("# Environment", Reminder, "environment", Paragraph),
    ("You are powered by the model", Reminder, "model", Paragraph),
    ("Attribution for git commits", Reminder, "remote_session_change", Section),
    ("<total_tokens>", Reminder, "total_tokens_reminder", Paragraph),
    ("Whenever you read a file, you should consider", Reminder, "malware", Paragraph),
    ("This is a reminder that your todo list", Reminder, "todo_reminder", Section),
    ("The TodoWrite tool hasn't been used", Reminder, "todo_reminder", Section),
    ("The task tools haven't been used", Reminder, "task_reminder", Section),
    ("CRITICAL: This is a READ-ONLY task", Reminder, "critical_system_reminder", Paragraph),
    ("The user hasn't heard from you", Reminder, "silent_turn_reminder", Paragraph),
    ("Plan mode is active", Reminder, "plan_mode", Section),
    ("Note: ", Reminder, "file_note", NumberedLines),
    ("Called the Read tool with the following input", AttachedFile, "", Paragraph),
    ("Result of calling the Read tool", AttachedFile, "", NumberedLines),
    ("This session is being continued from a previous conversation", Prompt, "prompt", Section),
    ("<command-", Prompt, "prompt", Section),
    ("<local-command-", Reminder, "local_command", Section),
    ("Caveat: The messages below were generated", Reminder, "local_command", Paragraph),
];

/// What a line opens.
pub struct Opening<'a> {
    pub kind: PartKind,
    /// Empty if it goes on with the text before it.
    pub name: &'a str,
    pub extent: Extent,
    /// Where in the line the words of a hook start.
    pub text_starts: Option<usize>,
}

pub fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the patterns are constants")
}

static HOOK: LazyLock<Regex> = LazyLock::new(|| pattern(r"^([A-Za-z][\w:.-]*) hook (?:success|additional context): "));

pub fn opening(line: &str) -> Option<Opening<'_>> {
    let named = |kind, name, extent| Some(Opening { kind, name, extent, text_starts: None });
    if let Some(name) = skill_folder(line).or_else(|| line.strip_prefix("### Skill: ")) {
        return named(SkillBody, name, Section);
    }
    if let Some((name, text_starts)) = hook(line) {
        return Some(Opening { kind: HookContext, name, extent: Section, text_starts: Some(text_starts) });
    }
    if line.contains(" output style is active.") {
        return named(Reminder, "output_style", Paragraph);
    }
    let &(_, kind, name, extent) = OPENINGS.iter().find(|(words, ..)| line.trim_start().starts_with(words))?;
    let read_path = line.split_once("{\"file_path\":\"").and_then(|(_, rest)| rest.split('"').next());
    named(kind, read_path.filter(|_| kind == AttachedFile).unwrap_or(name), extent)
}

/// The hook that a line is from, and where its words start.
fn hook(line: &str) -> Option<(&str, usize)> {
    let found = line.contains(" hook ").then(|| HOOK.captures(line))??;
    Some((found.get(1)?.as_str(), found.get(0)?.end()))
}

/// The heading of a memory file.
#[derive(Clone, Copy)]
pub struct FileHeading<'a> {
    /// Not 0 where a hook of the CLI's own delivers the file.
    pub starts: usize,
    pub path: &'a str,
    /// Only a launch file's heading says what the file is for.
    pub at_launch: bool,
}

/// The ways to read a line as a file's heading: a path may itself end in brackets.
pub fn file_headings(line: &str) -> Vec<FileHeading<'_>> {
    let starts = hook(line).map_or(0, |(_, text_starts)| text_starts);
    let named = line[starts..].strip_prefix(FILE_HEADING).and_then(|rest| rest.strip_suffix(':'));
    let Some(named) = named else { return Vec::new() };
    let described = named.strip_suffix(')').and_then(|rest| rest.rsplit_once(" ("));
    let at_launch = described.map(|(path, _)| FileHeading { starts, path, at_launch: true });
    at_launch.into_iter().chain([FileHeading { starts, path: named, at_launch: false }]).collect()
}

/// A late file as the CLI sends it.
pub fn headed_file(path: &str, content: &str) -> String {
    format!("{FILE_HEADING}{path}:\n\n{content}\n")
}

/// The name of the folder that a skill's body opens with.
pub fn skill_folder(body: &str) -> Option<&str> {
    skill_path(body)?.rsplit(['/', '\\']).next()
}

pub fn skill_path(body: &str) -> Option<&str> {
    body.strip_prefix(SKILL_HEADING)?.lines().next()
}

/// The name that a line opens an entry of a list with.
pub fn entry_name(kind: PartKind, line: &str) -> Option<&str> {
    let is_word = |name: &&str| !name.is_empty() && !name.contains(char::is_whitespace);
    match kind {
        McpInstructions => line.strip_prefix("## "),
        DeferredTool => Some(line.trim()).filter(is_word),
        _ => {
            let entry = line.strip_prefix("- ")?.trim_end();
            let end = [": ", " ("].iter().filter_map(|end| entry.find(end)).min();
            Some(&entry[..end.unwrap_or(entry.len())]).filter(is_word)
        }
    }
}

/// A line of a file as the Read tool shows it.
pub fn is_numbered(line: &str) -> bool {
    let line = line.trim_start_matches(' ');
    let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let has_number = rest.len() < line.len() && (rest.is_empty() || rest.starts_with(['\t', '→']));
    // The dots stand between two changed stretches of a file.
    has_number || line == "..."
}

pub fn is_cut_warning(line: &str) -> bool {
    line.starts_with(CUT_WARNING) || line.strip_prefix("> ").is_some_and(|quoted| quoted.starts_with(CUT_WARNING))
}

/// The warning about a cut MEMORY.md quotes the first line that was left out, which must not count as delivered.
pub fn without_cut_warning(text: &str) -> &str {
    match text.trim_end().rsplit_once('\n') {
        Some((kept, last)) if is_cut_warning(last) => kept,
        _ => text,
    }
}

/// What the CLI sends as a system message lacks the tags that the transcript keeps.
pub fn without_tags(block: &str) -> &str {
    let inner = block.trim().strip_prefix(OPENING_TAG).and_then(|rest| rest.strip_suffix(CLOSING_TAG));
    inner.map_or(block, |inner| inner.trim_matches('\n'))
}

/// The name in a turn that the user began with the `/name` of a skill. The CLI's own commands start otherwise.
pub fn invoked_by(prompt: &str) -> Option<&str> {
    let (_, rest) = prompt.strip_prefix("<command-message>")?.split_once("<command-name>")?;
    Some(rest.split_once("</command-name>")?.0.trim_start_matches('/'))
}

/// The skill whose body is the next block, which an agent's `skills` put into its first request.
pub fn preloaded_skill(block: &str) -> Option<&str> {
    invoked_by(block).filter(|_| block.ends_with("<skill-format>true</skill-format>"))
}

/// The server whose tool this is.
pub fn mcp_server(tool: &str) -> Option<&str> {
    tool.strip_prefix("mcp__")?.split("__").next()
}

/// Whether the CLI refused to send a request that its window cannot hold.
pub fn is_too_long(error: &str) -> bool {
    error.contains("Prompt is too long") || error.contains("Context limit reached")
}

pub fn is_unknown_skill(error: &str) -> bool {
    error.contains("Unknown skill")
}

pub fn is_unknown_agent(error: &str) -> bool {
    error.contains("Agent type '") && error.contains("' not found")
}

/// The first sentence or line of a tool's error.
pub fn gist(error: &str) -> String {
    let line = error.trim_start_matches("<tool_use_error>").lines().next().unwrap_or_default();
    line.split(". ").next().unwrap_or_default().trim_end_matches("</tool_use_error>").chars().take(160).collect()
}

/// Older releases list agents and skills inside a tool's definition, where a line break is the two characters `\n`.
/// Each pattern, after its heading, finds an entry and its name.
pub static LISTINGS_IN_TOOLS: LazyLock<[(&str, PartKind, Regex); 4]> = LazyLock::new(|| {
    let line = r#"\\n- /?([^\s:\\]+(?::[^\s:\\]+)*)(?:[^\\"]|\\[^n])*"#;
    [
        (AGENTS_HEADING, AgentListing, pattern(r#"\\n- ([^\\]+?): .*?\(Tools: (?:[^\\"]|\\[^n])*"#)),
        ("<available_skills>\\n", SkillListing, pattern(r"\\n<skill>\\n<name>\\n(.*?)\\n</name>.*?</skill>")),
        ("Available skills:\\n", SkillListing, pattern(line)),
        ("Available Commands:\\n", SkillListing, pattern(line)),
    ]
});
