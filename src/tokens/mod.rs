//! Token counts, their split by the prompt cache, and their price. See `docs/tokens.md`.

mod cache;
mod count_api;
mod count_body;
mod markup;
mod model_id;
mod models;
mod price;
mod tokenizer;
mod vocabulary;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use cache::PromptCache;
pub use count_api::CountApi;
pub use models::Models;
pub use price::{Price, Surcharge};
pub use tokenizer::Tokenizer;

/// Where a token figure comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    /// By the local [`Tokenizer`].
    Estimated,
    /// By the API's `count_tokens`.
    Counted,
    /// By the API, for a request that it answered.
    Billed,
}

impl fmt::Display for Basis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Estimated => "estimated",
            Self::Counted => "counted",
            Self::Billed => "billed",
        })
    }
}

/// The CLI opens the system prompt with a block that names its version and a hash of the conversation.
/// The API removes it before the model or the cache sees the request.
fn is_attribution(system_block: &str) -> bool {
    system_block.starts_with("x-anthropic-billing-header:") && !system_block.trim_end().contains('\n')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_basis_has_one_spelling_in_text_and_in_json() {
        for (basis, word) in [(Basis::Estimated, "estimated"), (Basis::Counted, "counted"), (Basis::Billed, "billed")] {
            assert_eq!(basis.to_string(), word);
            assert_eq!(serde_json::to_value(basis).unwrap(), word);
        }
    }
}
