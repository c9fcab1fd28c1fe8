//! Resolves, fetches and caches CLI releases.

mod archive;
mod cache;
mod integrity;
mod npm;
mod program;

use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use cache::Scrutiny;
pub use cache::{Cache, Entry};
pub use npm::Published;
use semver::Version;

use crate::agents::package;
use crate::domain::Agent;
use crate::support::error::{Blame, Error, Result};
use crate::support::progress;
use crate::trial::sandbox::host;
use crate::trial::{Cli, Rig};

/// Asking npm takes longer than a session does, so its answer is reused for a while.
const LIST_LIFETIME: Duration = Duration::from_secs(600);

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Spec {
    Version(Version),
    Latest,
    /// Another of npm's tags, such as `stable`.
    Tag(String),
    Installed,
    Path(PathBuf),
}

impl FromStr for Spec {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match (text, text.trim_start_matches('v').parse()) {
            ("latest", _) => Ok(Self::Latest),
            ("installed", _) => Ok(Self::Installed),
            (_, Ok(version)) => Ok(Self::Version(version)),
            _ if text.contains('/') || std::path::Path::new(text).is_file() => Ok(Self::Path(text.into())),
            _ if is_tag(text) => Ok(Self::Tag(text.into())),
            _ => Err(
                "give a version such as 2.1.273, a tag such as `latest` or `stable`, `installed` or a program's path"
                    .into(),
            ),
        }
    }
}

/// A folder of that name is taken to be meant, as `diff` needs.
fn is_tag(text: &str) -> bool {
    let is_word = !text.is_empty() && text.chars().all(|c| c.is_ascii_lowercase() || c == '-');
    is_word && !std::path::Path::new(text).is_dir()
}

pub fn gigabytes(text: &str) -> Result<f64, String> {
    text.parse().ok().filter(|size: &f64| *size >= 0.0).ok_or_else(|| format!("`{text}` is not a number of gigabytes"))
}

/// The CLI for a rig's trials.
pub async fn for_rig(rig: &Rig, spec: &Spec) -> Result<Arc<Cli>> {
    resolve(rig.options.agent, spec, rig.options.timeout.min(Duration::from_secs(30))).await
}

/// `patience` is how long a program given by path may take to say its version.
pub async fn resolve(agent: Agent, spec: &Spec, patience: Duration) -> Result<Arc<Cli>> {
    match spec {
        Spec::Version(_) | Spec::Latest | Spec::Tag(_) => fetch(agent, &published_version(agent, spec).await?).await,
        Spec::Path(path) => program::at(agent, path, patience).await.map(Arc::new),
        Spec::Installed => {
            let missing = Error::Usage(format!("--cli installed: there is no `{}` on the PATH", agent.name()));
            program::at(agent, &host::which(agent.name()).ok_or(missing)?, patience).await.map(Arc::new)
        }
    }
}

/// The release on npm that a version or a tag names.
pub async fn published_version(agent: Agent, spec: &Spec) -> Result<Version> {
    match spec {
        Spec::Version(version) => Ok(version.clone()),
        Spec::Latest => latest(agent).await,
        Spec::Tag(tag) => {
            let tags = published(agent).await?.tags;
            let known = tags.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
            let unknown = format!("`{tag}` is no version, no program and none of npm's tags ({known})");
            tags.get(tag).cloned().ok_or(Error::Usage(unknown))
        }
        Spec::Installed | Spec::Path(_) => {
            Err(Error::Usage("give a published version, or a tag such as `latest`".into()))
        }
    }
}

/// The releases from `from` to `to`, which must both exist.
pub async fn between(agent: Agent, from: &Version, to: &Version) -> Result<Vec<Version>> {
    refuse_if_too_old(agent, from)?;
    let has_both = |published: &Published| [from, to].iter().all(|end| published.versions.contains(end));
    let published = published_unless(agent, |saved, _| has_both(saved)).await?;
    if let Some(missing) = [from, to].into_iter().find(|end| !published.versions.contains(end)) {
        let (older, newer) = published.versions.split_at(published.versions.partition_point(|other| other < missing));
        let nearest: Vec<String> = older.last().into_iter().chain(newer.first()).map(Version::to_string).collect();
        return Err(Error::Usage(format!("there is no release {missing}; the nearest: {}", nearest.join(", "))));
    }
    Ok(published.versions.into_iter().filter(|version| (from..=to).contains(&version)).collect())
}

pub async fn published(agent: Agent) -> Result<Published> {
    published_unless(agent, |_, age| age < LIST_LIFETIME).await
}

/// Asks npm, unless its last answer will do.
async fn published_unless(agent: Agent, will_do: impl Fn(&Published, Duration) -> bool) -> Result<Published> {
    let cache = Cache::from_env(agent)?;
    let saved = cache.folder.join(format!("{}published.json", agent.prefix('-')));
    let age = std::fs::metadata(&saved).ok().and_then(|file| file.modified().ok()?.elapsed().ok());
    let last: Option<Published> = std::fs::read(&saved).ok().and_then(|json| serde_json::from_slice(&json).ok());
    if let Some(published) = last.filter(|last| will_do(last, age.unwrap_or(Duration::MAX))) {
        return Ok(published);
    }
    let _spinner = progress::spinner("Asking npm for the releases");
    let scratch = tempfile::TempDir::with_prefix("ctxrig-npm-").or_rig("cannot make a temp folder")?;
    let published = npm::published(agent, scratch.path()).await?;
    // A read-only cache only costs the next run this wait.
    let _ =
        crate::support::files::write_whole(&saved, &serde_json::to_string(&published).or_rig("the list of releases")?);
    Ok(published)
}

pub async fn latest(agent: Agent) -> Result<Version> {
    match published(agent).await {
        Ok(published) => Ok(published.latest),
        Err(Error::Rig(cause)) => {
            let cached = Cache::from_env(agent)?.entries().into_iter().map(|entry| entry.version).max();
            let newest = cached.ok_or(Error::Rig(cause))?;
            progress::note(format_args!("npm cannot say which release is the latest; using {newest} from the cache"));
            Ok(newest)
        }
        Err(other) => Err(other),
    }
}

/// The release from the cache, downloaded first if need be.
pub async fn fetch(agent: Agent, version: &Version) -> Result<Arc<Cli>> {
    fetch_checked(agent, version, Scrutiny::IfTouched).await
}

/// As [`fetch`], but reads every byte of a cached release, and downloads one that is damaged again.
pub async fn fetch_or_repair(agent: Agent, version: &Version) -> Result<Arc<Cli>> {
    fetch_checked(agent, version, Scrutiny::EveryByte).await
}

async fn fetch_checked(agent: Agent, version: &Version, scrutiny: Scrutiny) -> Result<Arc<Cli>> {
    refuse_if_too_old(agent, version)?;
    let cache = Cache::from_env(agent)?;
    let held = match cache.hold(version, scrutiny) {
        Some(held) => held,
        None => download(&cache, version, scrutiny).await?,
    };
    program::cached(agent, version, held).map(Arc::new)
}

fn refuse_if_too_old(agent: Agent, version: &Version) -> Result<()> {
    let oldest = &package::of(agent).oldest;
    match version < oldest {
        true => Err(Error::Usage(format!("ctxrig runs {} from {oldest} on, and {version} is older", agent.title()))),
        false => Ok(()),
    }
}

async fn download(cache: &Cache, version: &Version, scrutiny: Scrutiny) -> Result<cache::Held> {
    let (agent, package) = (cache.agent, package::of(cache.agent));
    let _turn = cache.fetch_turn().await?;
    if let Some(held) = cache.hold(version, scrutiny) {
        return Ok(held);
    }
    progress::note(format_args!("Fetching {} {version}", agent.title()));
    let spinner = progress::spinner(format_args!("Fetching {version}"));
    // The archive and its content lie side by side for a moment, and releases grow.
    let largest = cache.entries().iter().map(|entry| entry.bytes).max().unwrap_or(0);
    cache.prune(cache.cap.saturating_sub(2 * largest))?;
    let staging = cache.staging()?;
    spinner.set_message("downloading");
    let tarball = npm::pack(agent, staging.path(), version).await?;
    spinner.set_message("unpacking");
    let unpacked = staging.path().join("unpacked");
    let (failed, into) = (format!("cannot unpack {version}"), unpacked.clone());
    let unpacking = tokio::task::spawn_blocking(move || archive::unpack(&tarball, &into, package.programs));
    let mut record = unpacking.await.or_rig(&failed)?.or_rig(&failed)?;
    program::let_unpack(agent, &unpacked, &record.program.0).await?;
    record.bytes = archive::bytes_in(&unpacked);
    cache.install(version, &unpacked, &record)?;
    let held = cache
        .hold(version, Scrutiny::IfTouched)
        .ok_or(Error::Rig(format!("{version} was pruned as it arrived; try again")))?;
    cache.prune(cache.cap)?;
    Ok(held)
}
