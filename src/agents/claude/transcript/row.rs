//! What one line of a transcript, or of a log of `--output-format stream-json`, means. All of it borrows from the line.

use super::bill::Bill;
use super::json::Json;

pub struct Row<'a> {
    pub body: Body<'a>,
    pub uuid: Json<'a>,
    pub parent: Json<'a>,
    pub session: Json<'a>,
    /// The session that wrote the row, of which `session` may be a fork.
    pub first_session: Json<'a>,
    pub timestamp: Json<'a>,
    pub version: Json<'a>,
    pub cwd: Json<'a>,
    pub sidechain: bool,
    /// From a stream-json log, which shows no attachments.
    pub streamed: bool,
}

pub enum Body<'a> {
    /// One content block of a reply. Each repeats the usage so far.
    Reply(ReplyRow<'a>),
    /// A subagent's reply, quoted in a `progress` row or a stream. Some releases record it nowhere else.
    Relayed(ReplyRow<'a>),
    /// A reply that does not say what was billed.
    WithoutUsage,
    /// `cause` is the tool call that produced the row, or else the row before it.
    User {
        content: Json<'a>,
        meta: bool,
        cause: Json<'a>,
    },
    /// `rendered` is the text that was sent, where the release records it. The newest also record whether it
    /// went in a user message.
    Attachment {
        attachment: Json<'a>,
        rendered: Json<'a>,
        as_user: bool,
    },
    Compaction,
    /// The CLI ended here. Only the newest releases record that.
    Exit,
    Other,
    /// A JSON object that has no `type`, so no row at all.
    Foreign,
}

pub struct ReplyRow<'a> {
    pub id: Json<'a>,
    /// The API's id of the request. A gateway may give none, and may reuse `id`.
    pub request: Json<'a>,
    pub bill: Bill<'a>,
    /// Written before the reply ended, so its output count is an early one.
    pub unfinished: bool,
    pub cache_miss: Option<CacheMiss>,
    pub content: Json<'a>,
}

/// Why the API says that it could not read from the cache.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CacheMiss {
    ToolsChanged,
    SystemPromptChanged,
}

impl<'a> Row<'a> {
    /// `None` if the row is corrupt.
    pub(super) fn of(row: Json<'a>) -> Option<Self> {
        #[rustfmt::skip]
        let [
            kind, uuid, session, timestamp, version, cwd, sidechain, message, request, parent,
            attachment, rendered, role, subtype, meta, call, data, fork, streamed_session,
        ] = row.try_pick([
            "type", "uuid", "sessionId", "timestamp", "version", "cwd", "isSidechain", "message", "requestId", "parentUuid",
            "attachment", "rendered", "renderedRole", "subtype", "isMeta", "sourceToolUseID", "data", "forkedFrom", "session_id",
        ])?;
        let streamed = session.is_missing() && !streamed_session.is_missing();
        let body = match kind.word() {
            b"assistant" if streamed => {
                let [request, parent_call] = row.pick(["request_id", "parent_tool_use_id"]);
                reply(message, request, uuid, if parent_call.is_missing() { Body::Reply } else { Body::Relayed })?
            }
            b"assistant" => reply(message, request, uuid, Body::Reply)?,
            b"user" => Body::User { content: message.get("content"), meta: meta.is_true(), cause: call.or(parent) },
            b"attachment" => Body::Attachment { attachment, rendered, as_user: role.word() == b"user" },
            b"system" if subtype.word() == b"compact_boundary" => Body::Compaction,
            b"cost-state" => Body::Exit,
            b"progress" => match data.get("message").pick(["type", "message", "requestId", "uuid"]) {
                [kind, message, request, uuid] if kind.word() == b"assistant" => {
                    reply(message, request, uuid, Body::Relayed)?
                }
                _ => Body::Other,
            },
            // Passing over a bill in a row of an unknown kind would make the totals look complete.
            _ if !message.get("usage").is_missing() => return None,
            b"" => Body::Foreign,
            _ => Body::Other,
        };
        let session = session.or(streamed_session);
        let first_session = fork.get("sessionId").or(session);
        let sidechain = sidechain.is_true();
        Some(Self { body, uuid, parent, session, first_session, timestamp, version, cwd, sidechain, streamed })
    }

    /// Whether any request after this row is from a new process.
    pub fn marks_a_resume(&self) -> bool {
        match self.body {
            Body::Attachment { attachment, .. } if attachment.get("type").word().starts_with(b"hook_") => {
                attachment.get("hookName").word() == b"SessionStart:resume"
            }
            Body::Exit => true,
            _ => false,
        }
    }

    /// Whether the user spoke, so that no reply goes on past this row. The results of tools may stand inside a reply.
    pub fn is_prompt(&self) -> bool {
        let Body::User { content, meta: false, .. } = self.body else { return false };
        content.each().next().is_none_or(|block| block.get("type").word() != b"tool_result")
    }
}

fn reply<'a>(
    message: Json<'a>,
    request: Json<'a>,
    uuid: Json<'a>,
    body: fn(ReplyRow<'a>) -> Body<'a>,
) -> Option<Body<'a>> {
    let [id, model, usage, content, stop_reason, diagnostics] =
        message.try_pick(["id", "model", "usage", "content", "stop_reason", "diagnostics"])?;
    // The CLI writes its own notices, such as an API error, as replies that no request produced.
    if model.word() == b"<synthetic>" {
        return Some(Body::Other);
    }
    if usage.is_missing() {
        return Some(Body::WithoutUsage);
    }
    let cache_miss = match diagnostics.get("cache_miss_reason").get("type").word() {
        b"tools_changed" => Some(CacheMiss::ToolsChanged),
        b"system_changed" => Some(CacheMiss::SystemPromptChanged),
        _ => None,
    };
    let unfinished = stop_reason.raw() == b"null";
    Some(body(ReplyRow { id: id.or(uuid), request, bill: Bill::read(model, usage)?, unfinished, cache_miss, content }))
}

/// The strings of a `content` value, which is one string or a list of blocks.
pub fn texts(content: Json<'_>) -> impl Iterator<Item = Json<'_>> {
    let blocks = content.each().map(|block| block.get("text").or(block));
    std::iter::once(content).chain(blocks).filter(|text| text.raw().starts_with(b"\""))
}
