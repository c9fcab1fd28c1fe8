//! A fault in a scenario, and the line that it is on.

use toml::Spanned;
use toml::de::{DeTable, DeValue};

/// The keys and indices that lead to a value.
#[derive(Clone, Default)]
pub struct At(Vec<String>);

pub struct Problem {
    at: At,
    cause: String,
}

pub type Checked<T> = Result<T, Problem>;

impl At {
    pub fn key(&self, key: impl ToString) -> Self {
        Self(self.0.iter().cloned().chain([key.to_string()]).collect())
    }

    pub fn refuse<T>(&self, cause: impl Into<String>) -> Checked<T> {
        Err(Problem { at: self.clone(), cause: cause.into() })
    }

    pub fn require(&self, holds: bool, cause: impl FnOnce() -> String) -> Checked<()> {
        if holds { Ok(()) } else { self.refuse(cause()) }
    }

    /// Refuses a name that is not among `known`, and lists those that are.
    pub fn known<'a>(&self, what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Checked<()> {
        let known: Vec<&str> = known.into_iter().collect();
        self.require(known.contains(&name), || match known.len() {
            0 => format!("unknown {what} `{name}`; the scenario has none"),
            count => format!("unknown {what} `{name}`; there are: {}", known[..count.min(20)].join(", ")),
        })
    }
}

impl Problem {
    pub fn describe(&self, origin: &str, source: &str) -> String {
        let mut offset = 0;
        if let Ok(table) = DeTable::parse(source) {
            let document = Spanned::new(0..0, DeValue::Table(table.into_inner()));
            let mut value = &document;
            for key in &self.at.0 {
                let inner = match value.get_ref() {
                    DeValue::Array(items) => key.parse().ok().and_then(|index: usize| items.get(index)),
                    other => other.get(key.as_str()),
                };
                let Some(inner) = inner else { break };
                (value, offset) = (inner, inner.span().start);
            }
        }
        locate(origin, source, offset, &self.cause)
    }
}

/// `file:line: cause`, with the line quoted under it.
pub fn locate(origin: &str, source: &str, offset: usize, cause: &str) -> String {
    let index = source.bytes().take(offset).filter(|&byte| byte == b'\n').count();
    let line: String = source.lines().nth(index).unwrap_or_default().chars().take(160).collect();
    format!("{origin}:{}: {cause}\n    {line}", index + 1)
}
