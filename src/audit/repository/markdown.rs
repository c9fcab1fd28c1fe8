//! A generous reading of front matter and imports. It chooses what to try and words a diagnosis; the CLI judges.

use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use regex::Regex;
use saphyr::{LoadableYamlNode, Yaml};

pub fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the patterns are constants")
}

static FRONT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?ms)(?:\A\u{feff}|^)---[ \t\r]*\n(.*?)^---[ \t\r]*$\n?"));
static KEY: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?m)^["']?([A-Za-z][\w-]*)["']?[ \t]*:"#));
static ITEM: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:\{(?:\{[^}]*\}|[^}])*\}|[^,])+"));
static MENTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"@((?:[^\s\\]|\\ )+)"));
static FILE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)^(\.{1,2}|~)/[\w.]|^[\w.][^*{<$]*\.(md|mdc|mdx|txt|ya?ml|toml)\W*$"));

/// The first block between two `---` lines, wherever it stands.
pub struct Front<'a> {
    pub span: Range<usize>,
    /// Whether only a byte order mark comes before it, as the CLI requires.
    pub leads: bool,
    pub fields: Vec<Field<'a>>,
}

pub struct Field<'a> {
    pub key: &'a str,
    /// As written, with its further lines.
    pub value: &'a str,
    pub span: Range<usize>,
}

impl<'a> Front<'a> {
    pub fn of(text: &'a str) -> Option<Self> {
        let found = FRONT.captures(text)?;
        let (whole, inner) = (found.get(0)?, found.get(1)?);
        let keys: Vec<_> = KEY.captures_iter(inner.as_str()).filter_map(|key| key.get(0).zip(key.get(1))).collect();
        let ends = keys.iter().skip(1).map(|(next, _)| next.start()).chain([inner.len()]);
        let fields = keys.iter().zip(ends).map(|((opening, key), end)| Field {
            key: key.as_str(),
            value: inner.as_str()[opening.end()..end].trim(),
            span: inner.start() + opening.start()..inner.start() + end,
        });
        Some(Self { span: whole.range(), leads: whole.start() == 0, fields: fields.collect() })
    }

    pub fn field(&self, key: &str) -> Option<&Field<'a>> {
        self.fields.iter().find(|field| field.key == key)
    }

    /// The line of `text` at which its fields stop being YAML, and why.
    pub fn fault(&self, text: &str) -> Option<(usize, String)> {
        let fields = self.fields.first()?.span.start..self.fields.last()?.span.end;
        let (line, reason) = yaml_fault(&text[fields.clone()])?;
        let last_line = line_at(text, fields.end) - 1;
        Some(((line_at(text, fields.start) + line - 1).min(last_line), reason))
    }
}

impl Field<'_> {
    /// Without its quotes, and without a comment after it.
    pub fn word(&self) -> &str {
        let closing = self.value.chars().next().filter(|first| ['"', '\''].contains(first));
        let quoted = closing.and_then(|quote| self.value[1..].rfind(quote)).map_or(0, |end| end + 1);
        let comment = [" #", "\t#", "\n#"].iter().filter_map(|sign| self.value[quoted..].find(sign)).min();
        unquoted(&self.value[..comment.map_or(self.value.len(), |at| quoted + at)])
    }

    /// The items of a YAML list in either style, or of a string with commas.
    pub fn items(&self) -> Vec<String> {
        let lines = self.value.lines().map(|line| line.split(" #").next().unwrap_or_default().trim());
        let lines = lines.filter(|line| !line.starts_with('#')).map(|line| line.strip_prefix("- ").unwrap_or(line));
        let joined = lines.collect::<Vec<_>>().join(",");
        let bare = joined.strip_prefix('[').map_or(&*joined, |list| list.strip_suffix(']').unwrap_or(list));
        let items = ITEM.find_iter(bare).map(|item| unquoted(item.as_str()).replace(r"\\", r"\"));
        items.filter(|item| !["", "|", ">", "|-", ">-"].contains(&item.as_str())).collect()
    }
}

/// The line, from 1, at which `source` stops being YAML, and why.
pub fn yaml_fault(source: &str) -> Option<(usize, String)> {
    let error = Yaml::load_from_str(source).err()?;
    Some((error.marker().line().max(1), error.info().to_owned()))
}

fn unquoted(value: &str) -> &str {
    value.trim().trim_matches(['"', '\''])
}

/// Whether the front matter of `text` gives a key this value.
pub fn says(text: &str, (key, word): (&str, &str)) -> bool {
    Front::of(text).is_some_and(|front| front.field(key).is_some_and(|field| field.word() == word))
}

/// What follows the front matter.
pub fn body(text: &str) -> &str {
    text[body_start(text)..].trim()
}

pub fn body_start(text: &str) -> usize {
    let after_mark = text.len() - text.trim_start_matches('\u{feff}').len();
    let front = text[after_mark..].starts_with("---").then(|| Front::of(text)).flatten();
    front.filter(|front| front.leads).map_or(after_mark, |front| front.span.end)
}

/// The body as CommonMark, each event with its place in `text`.
pub fn events(text: &str) -> impl Iterator<Item = (Event<'_>, Range<usize>)> {
    let start = body_start(text);
    let parsed = Parser::new(&text[start..]).into_offset_iter();
    parsed.map(move |(event, span)| (event, start + span.start..start + span.end))
}

/// An `@` and what follows it.
pub struct Mention {
    /// Of the path, without the `@`. [`Self::readings`] may narrow it.
    pub span: Range<usize>,
    pub path: String,
    /// Whether it seems meant as an import: it is in prose, or only an `accident` keeps it out.
    pub plain: bool,
    pub accident: Option<Accident>,
}

/// What keeps the CLI from seeing an import, against its author's will. Each holds the offset at which it begins.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Accident {
    OpenFence(usize),
    Indented(usize),
    Html(usize),
    /// No space stands before the `@`.
    Glued(usize),
}

enum Region {
    Prose,
    Hiding(Accident),
}

/// The runs of prose and the blocks that may hide an import by accident, in order.
fn regions(text: &str) -> Vec<(Range<usize>, Region)> {
    let mut regions: Vec<(Range<usize>, Region)> = Vec::new();
    let mut in_code = false;
    for (event, span) in events(text) {
        let mut hides = |accident| regions.push((span.clone(), Region::Hiding(accident)));
        match event {
            Event::Start(Tag::CodeBlock(kind)) => {
                in_code = true;
                match kind {
                    CodeBlockKind::Indented => hides(Accident::Indented(span.start)),
                    CodeBlockKind::Fenced(_) if is_left_open(&text[span.clone()]) => {
                        hides(Accident::OpenFence(span.start));
                    }
                    CodeBlockKind::Fenced(_) => {}
                }
            }
            Event::End(TagEnd::CodeBlock) => in_code = false,
            Event::Start(Tag::HtmlBlock) if !text[span.clone()].trim_start().starts_with("<!--") => {
                hides(Accident::Html(span.start));
            }
            // The parser cuts a run at each sign that could have been markup.
            Event::Text(_) if !in_code => match regions.last_mut() {
                Some((run, Region::Prose)) if run.end == span.start => run.end = span.end,
                _ => regions.push((span, Region::Prose)),
            },
            _ => {}
        }
    }
    regions
}

/// The backticks or tildes with which a fenced block opens.
pub fn fence_of(block: &str) -> &str {
    let block = block.trim_start();
    &block[..block.len() - block.trim_start_matches(['`', '~']).len()]
}

/// Whether a fenced block runs to the end of the file, or on through the opening of the next one.
fn is_left_open(block: &str) -> bool {
    let fence = fence_of(block);
    let mut lines = block.lines().skip(1).map(|line| line.trim_start_matches([' ', '\t', '>']));
    lines.clone().last().is_none_or(|last| !last.starts_with(fence))
        || lines.any(|line| line.strip_prefix(fence).is_some_and(|rest| rest.starts_with(char::is_alphabetic)))
}

pub fn mentions(text: &str) -> Vec<Mention> {
    let regions = if text.contains('@') { regions(text) } else { Vec::new() };
    let mention = |found: regex::Match| {
        let at = found.start();
        let next = regions.get(regions.partition_point(|(span, _)| span.end <= at));
        let region = next.filter(|(span, _)| span.contains(&at));
        let end = region.map_or(found.end(), |(span, _)| span.end.min(found.end()));
        let written = text[at + 1..end].split('#').next().unwrap_or_default();
        let before = text[..at].chars().next_back().unwrap_or(' ');
        let path = written.replace("\\ ", " ");
        let (plain, accident) = match region {
            Some((run, Region::Prose)) if before.is_whitespace() || (run.start == at && before != '\\') => (true, None),
            _ if !FILE.is_match(&path) => (false, None),
            Some((_, Region::Prose)) if "(:".contains(before) => (true, Some(Accident::Glued(at))),
            Some((_, Region::Hiding(accident))) if before.is_whitespace() => (true, Some(*accident)),
            _ => (false, None),
        };
        Mention { span: at + 1..at + 1 + written.len(), path, plain, accident }
    };
    MENTION.find_iter(text).map(mention).filter(|mention| (1..1024).contains(&mention.path.len())).collect()
}

impl Mention {
    /// The path as written, then without what may be markup or punctuation around it.
    pub fn readings(&self) -> impl Iterator<Item = &str> {
        let cuts = self.path.rmatch_indices(|c| "*_~`)]>|<.,;:!?\"'".contains(c)).map(|(at, _)| &self.path[..at]);
        [self.path.as_str()].into_iter().chain(cuts.take(8)).filter(|reading| !reading.is_empty())
    }

    /// Tells a file's name from a handle, a package or a decorator.
    pub fn names_a_file(&self) -> bool {
        self.plain && self.accident.is_none() && FILE.is_match(&self.path)
    }
}

pub fn line_at(text: &str, offset: usize) -> usize {
    text[..offset].matches('\n').count() + 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_list_gives_the_same_globs() {
        for value in [
            " a/*.{x,y}, b/**",
            " \"a/*.{x,y}, b/**\"",
            " [\"a/*.{x,y}\", 'b/**'] # two",
            "\r\n  - a/*.{x,y}\r\n  # none\r\n  - \"b/**\"\r",
            " [\n  \"a/*.{x,y}\",\n  \"b/**\",\n]",
        ] {
            let text = format!("\u{feff}---\npaths:{value}\nother: 1\n---\nBody");
            let front = Front::of(&text).unwrap();
            assert_eq!(front.field("paths").unwrap().items(), ["a/*.{x,y}", "b/**"], "{value}");
            assert_eq!((front.leads, body(&text)), (true, "Body"));
        }
    }

    #[test]
    fn only_mentions_in_prose_are_plain() {
        let text = "@a.md#top `@b.md` me@c.md\n```\n@d.md\n```\n<!-- @e.md -->\n\n- @h_i_j.md **@k.md** @f\\ g.md";
        let plain: Vec<String> = mentions(text).into_iter().filter(|one| one.plain).map(|one| one.path).collect();
        assert_eq!(plain, ["a.md", "h_i_j.md", "k.md", "f g.md"]);
    }

    #[test]
    fn what_hides_an_import_by_accident_is_known() {
        for (text, accident) in [
            ("A\n\n```sh\nmake\n\n@a.md\n", Accident::OpenFence(3)),
            ("```sh\nmake\n\n@a.md\n\n```js\nb\n```\n", Accident::OpenFence(0)),
            ("A\n\n    @a.md\n", Accident::Indented(7)),
            ("<rules>\n@a.md\n</rules>\n", Accident::Html(0)),
            ("See (@a.md)", Accident::Glued(5)),
        ] {
            assert_eq!(mentions(text)[0].accident, Some(accident), "{text}");
        }
    }

    #[test]
    fn broken_yaml_has_its_line() {
        let text = "---\nname: a\ndescription: One.\n\n  Keywords: b\n---\n";
        assert_eq!(Front::of(text).unwrap().fault(text).unwrap().0, 5);
    }
}
