//! All that is known of Claude Code.

pub mod advice;
pub mod attachment;
pub mod conversation;
pub mod home;
pub mod inert;
pub mod launch;
pub mod mcp;
pub mod package;
pub mod plugin;
pub mod reader;
pub mod record;
pub mod reply;
pub mod settings;
pub mod skill;
pub mod stream;
pub mod terminal;
pub mod transcript;
pub mod wire;
pub mod wording;

use semver::Version;

pub const POLICY_FOLDER: &str =
    if cfg!(target_os = "macos") { "/Library/Application Support/ClaudeCode" } else { "/etc/claude-code" };

/// On macOS, device management sets a policy by a file of this name: in this folder, or in a user's folder within it.
pub const POLICY_PROFILE: (&str, &str) = ("/Library/Managed Preferences", "com.anthropic.claudecode.plist");

/// Transcripts of earlier releases do not show launch memory.
pub const RECORDS_LAUNCH_MEMORY: Version = Version::new(2, 1, 268);
