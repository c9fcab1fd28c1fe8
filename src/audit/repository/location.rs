//! Where the repository is, how much of the machine around it counts, and where all that stands in the copy.

use std::path::{Component, Path, PathBuf};

use crate::agents::claude::plugin;
use crate::domain::Owner;
use crate::scenario::Names;
use crate::support::error::{Blame, Error, Result};

/// All paths are real, absolute and free of links.
#[derive(Debug, Clone)]
pub struct Site {
    /// What reported paths are relative to.
    pub repo: PathBuf,
    /// The root of the git repository that holds `repo`, or else `repo`.
    pub top: PathBuf,
    /// The root of the outermost git repository around `top`, such as a submodule's parent, or else `top`.
    pub outer: PathBuf,
    /// The place that `outer` mirrors, if these are a revision's files. What they say of paths is meant of that place.
    pub stands_for: Option<PathBuf>,
    pub in_git: bool,
    /// Where the session starts.
    pub cwd: PathBuf,
    pub home: Option<PathBuf>,
    /// The user's Claude Code folder, if the user counts.
    pub config: Option<PathBuf>,
    /// The folders of the plugins that were asked for by name.
    pub plugins: Vec<PathBuf>,
    /// Whether only what a baseline of format 1 holds counts: no plugin, and no setting but those that load memory.
    pub memory_only: bool,
}

impl Site {
    /// Without `repo`, it is the repository around the current folder.
    pub fn find(repo: Option<&Path>, cwd: Option<&Path>, with_user: bool) -> Result<Self> {
        let start = folder(repo.unwrap_or(Path::new(".")))?;
        let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
        // A repository of dotfiles does not make the user's own memory part of each project under it.
        let holds_home = |above: &Path| home.as_ref().is_some_and(|home| home.starts_with(above));
        let upwards = start.ancestors().take_while(|above| *above == start || !holds_home(above));
        let roots: Vec<PathBuf> = upwards.filter(|above| is_git_root(above)).map(Path::to_owned).collect();
        let top = roots.first().unwrap_or(&start).clone();
        let outer = roots.last().unwrap_or(&start).clone();
        let repo = if repo.is_some() { start } else { top.clone() };
        let cwd = cwd.map_or(Ok(repo.clone()), |cwd| folder(&repo.join(cwd)))?;
        if !cwd.starts_with(&repo) {
            return Err(Error::Usage(format!("--cwd {} is outside {}", cwd.display(), repo.display())));
        }
        let config = match (with_user, &home) {
            (false, _) => None,
            (true, None) => return Err(Error::Usage("--with-user needs HOME to name a folder".into())),
            (true, Some(home)) => {
                let named = std::env::var_os("CLAUDE_CONFIG_DIR").filter(|folder| !folder.is_empty());
                Some(named.map_or(Ok(home.join(".claude")), |named| folder(Path::new(&named)))?)
            }
        };
        let in_git = !roots.is_empty();
        let mut site = Self {
            repo,
            top,
            outer,
            stands_for: None,
            in_git,
            cwd,
            home,
            config,
            plugins: Vec::new(),
            memory_only: false,
        };
        // The CLI keeps a main checkout's memory from a worktree inside it.
        if site.outer == site.main_checkout() {
            site.outer = site.top.clone();
        }
        match site.inside(&site.cwd) {
            Some(_) => Ok(site),
            None => Err(Error::Usage(format!("{} has a name that cannot be copied", site.cwd.display()))),
        }
    }

    /// Counts the plugin or the marketplace in a folder too.
    pub fn add_plugin(&mut self, path: &Path) -> Result<()> {
        let real = folder(path)?;
        if !plugin::is_laid_out_in(&real) {
            return Err(Error::Usage(format!("--plugin {} has no {} and no skills", path.display(), plugin::MANIFEST)));
        }
        self.plugins.push(real);
        Ok(())
    }

    /// Whether a plugin's file may be read from there.
    pub fn admits(&self, real: &Path) -> bool {
        self.reaches(real) || self.plugins.iter().any(|folder| real.starts_with(folder))
    }

    /// The same place, counted as a baseline of format 1 counted it.
    pub fn narrowed(&self) -> Self {
        Self { outer: self.top.clone(), memory_only: true, ..self.clone() }
    }

    /// The same place in a mirror of `outer`.
    pub fn mirrored_at(&self, mirror: &Path) -> Self {
        let [repo, top, cwd] = [&self.repo, &self.top, &self.cwd].map(|path| rebased(path, &self.outer, mirror));
        let plugins = self.plugins.iter().map(|folder| rebased(folder, &self.outer, mirror)).collect();
        Self { repo, top, cwd, plugins, outer: mirror.to_owned(), stands_for: Some(self.outer.clone()), ..self.clone() }
    }

    /// The path that one in a mirror stands for.
    pub fn original(&self, path: &Path) -> PathBuf {
        self.stands_for.as_ref().map_or(path.to_owned(), |original| rebased(path, &self.outer, original))
    }

    /// The reverse of [`Self::original`].
    pub fn mirrored(&self, path: &Path) -> PathBuf {
        self.stands_for.as_ref().map_or(path.to_owned(), |original| rebased(path, original, &self.outer))
    }

    /// The roots of the git repositories inside `top` that hold the cwd, the innermost first.
    pub fn inner_roots(&self) -> impl Iterator<Item = &Path> {
        self.cwd.ancestors().take_while(|folder| *folder != self.top).filter(|folder| is_git_root(folder))
    }

    /// Whether a file is the user's own, and would count in any repository.
    pub fn is_users(&self, real: &Path) -> bool {
        self.config.is_some() && !real.starts_with(&self.outer)
    }

    pub fn owner(&self, real: &Path) -> Owner {
        if real.starts_with(&self.outer) { Owner::Repository } else { Owner::User }
    }

    /// The real folder past which nothing is read, and its name in the copy.
    fn bounds(&self) -> (&Path, &'static str) {
        if self.config.is_some() { (Path::new("/"), "fs") } else { (&self.outer, "repo") }
    }

    pub fn reaches(&self, real: &Path) -> bool {
        real.starts_with(self.bounds().0)
    }

    /// The path of `real` from the sandbox's root. `None` if it is out of bounds, or if a plan cannot name it.
    pub fn inside(&self, real: &Path) -> Option<String> {
        let (outermost, name) = self.bounds();
        let path = format!("{name}/{}", real.strip_prefix(outermost).ok()?.to_str()?);
        let breaks_a_line = |c: char| "\n\r\u{2028}\u{2029}".contains(c);
        (is_literal(&path) && !path.contains(breaks_a_line)).then(|| path.trim_end_matches('/').to_owned())
    }

    /// The absolute path of `real` in the copy, as a template.
    pub fn rooted(&self, real: &Path) -> Option<String> {
        Some(format!("{{root}}/{}", self.inside(real)?))
    }

    /// The real path of one that the evidence names.
    pub fn real(&self, counted: &str) -> Option<PathBuf> {
        let (outermost, name) = self.bounds();
        Some(outermost.join(Path::new(counted).strip_prefix(Path::new(Names::COUNTED_ROOT).join(name)).ok()?))
    }

    /// Relative to the repository, or to `~` for the user's own files.
    pub fn shown(&self, real: &Path) -> String {
        let outside = !real.starts_with(&self.top);
        let own = self.config.as_ref().is_some_and(|config| outside && real.starts_with(config));
        let path = match self.home.as_ref().and_then(|home| real.strip_prefix(home).ok()) {
            Some(under_home) if own => Path::new("~").join(under_home),
            _ => pathdiff::diff_paths(self.original(real), self.original(&self.repo)).unwrap_or(real.to_owned()),
        };
        if path.as_os_str().is_empty() { ".".to_owned() } else { path.to_string_lossy().into_owned() }
    }

    /// What `written` names when it stands in a file in the folder `base`.
    pub fn resolve(&self, base: &Path, written: &str) -> PathBuf {
        let named = match (written.strip_prefix("~/"), &self.home) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => self.original(base).join(written),
        };
        self.mirrored(&normal(&named))
    }

    /// The folders above the repository that count.
    pub fn above(&self) -> impl Iterator<Item = &Path> {
        self.repo.ancestors().skip(1).take_while(|folder| self.reaches(folder))
    }

    /// The main checkout, which a worktree shares its auto memory with.
    pub fn main_checkout(&self) -> PathBuf {
        let root = self.inner_roots().next().unwrap_or(&self.top);
        let pointer = Some(root.join(".git")).filter(|path| path.is_file());
        let pointer = pointer.and_then(|path| std::fs::read_to_string(path).ok()).unwrap_or_default();
        let shared = pointer.trim().strip_prefix("gitdir: ").and_then(|path| path.rsplit_once("/.git/worktrees/"));
        shared.map_or(root.to_owned(), |(main, _)| normal(&root.join(main)))
    }
}

/// Whether a plan would leave `text` as it is.
pub fn is_literal(text: &str) -> bool {
    !text.contains('{') || Names::counted(0).expand(text) == text
}

/// `path` with its start `from` replaced by `to`. Any other path stays.
fn rebased(path: &Path, from: &Path, to: &Path) -> PathBuf {
    path.strip_prefix(from).map_or(path.to_owned(), |rest| to.iter().chain(rest).collect())
}

fn is_git_root(folder: &Path) -> bool {
    folder.join(".git").exists()
}

fn folder(path: &Path) -> Result<PathBuf> {
    let real = path.canonicalize().or_usage(format_args!("cannot audit {}", path.display()))?;
    if real.is_file() {
        let hint = "name the repository's folder; --why PATH asks about one file";
        return Err(Error::Usage(format!("cannot audit {}: it is a file, so {hint}", path.display())));
    }
    std::fs::read_dir(&real).or_usage(format_args!("cannot audit {}", path.display()))?;
    Ok(real)
}

/// Without `.` and `..`, by the letter, as the CLI resolves an import.
pub fn normal(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(normal.pop()),
            other => normal.push(other),
        }
    }
    normal
}

/// The folder that holds `path`.
pub fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

pub fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}
