//! The local estimate of a whole request: its text, and what the API puts around it.

use super::models::{self, ToolPrompt};
use super::vocabulary::Vocabulary;
use crate::evidence::request::{Kind, Piece, Place, Request};

#[derive(Debug, Clone, Copy)]
pub struct Tokenizer {
    vocabulary: Vocabulary,
    tool_prompt: ToolPrompt,
}

impl Tokenizer {
    pub fn for_model(model: &str) -> Self {
        let tool_prompt = models::tool_prompt(model).unwrap_or(ToolPrompt { auto: 286, forced: 406 });
        Self { vocabulary: Vocabulary::for_model(model), tool_prompt }
    }

    /// A short label for provenance.
    pub fn name(&self) -> String {
        self.vocabulary.name()
    }

    /// The tokens of `text` alone, with no message around it.
    pub fn text(&self, text: &str) -> u64 {
        self.vocabulary.count(text)
    }

    /// A piece with its own markup. A deferred tool is 0: [`Tokenizer::request`] counts it where it is referenced.
    pub fn piece(&self, piece: &Piece) -> u64 {
        match &piece.kind {
            _ if !is_in_prompt(piece) => 0,
            Kind::Text | Kind::Other(_) | Kind::Tool { .. } => self.text(&piece.text),
            Kind::ToolUse { .. } | Kind::ToolResult { .. } => 20 + self.text(&piece.text),
        }
    }

    pub fn request(&self, request: &Request) -> u64 {
        self.shares(request).iter().sum::<u64>() + self.reply_opening()
    }

    /// What each piece adds to the request, with the frames that it opens.
    pub(super) fn shares(&self, request: &Request) -> Vec<u64> {
        let mut shares: Vec<u64> = request.pieces.iter().map(|piece| self.piece(piece)).collect();
        if let Some(first) = shares.first_mut() {
            *first += self.vocabulary.frame() - self.reply_opening();
            if request.tool_names().next().is_some() {
                *first += if request.forces_tool { self.tool_prompt.forced } else { self.tool_prompt.auto };
            }
        }
        shares
    }

    /// The tokens after the last piece, which no breakpoint can cover.
    pub(super) fn reply_opening(&self) -> u64 {
        2
    }
}

/// Whether the model and the cache see the piece where it stands.
pub(super) fn is_in_prompt(piece: &Piece) -> bool {
    let deferred = matches!(piece.kind, Kind::Tool { deferred: true, .. });
    !(deferred || piece.place == Place::SystemPrompt && super::is_attribution(&piece.text))
}
