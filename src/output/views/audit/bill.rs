//! The first request by owner, and what the repository's settings, plugins and servers do to it.

use super::{FILES, GAPS, ITEMS, View, figure};
use crate::audit::{Audit, Kind, Loads, PluginCost, Replaced, Route, ServerCost, SettingCost};
use crate::domain::{Owner, PartKind, Session};
use crate::output::formats::svg::{Chart, Plot};
use crate::output::formats::{Document, Table, Tone};
use crate::support::text::{dollars, plural, signed, thousands, word};

impl View<'_> {
    pub(super) fn chart(&self, document: &mut Document) {
        if self.audit.files.iter().any(|entry| entry.at_launch() > 0 || entry.tokens > Some(0)) {
            document.chart(chart(self.audit));
        }
    }

    pub(super) fn bill(&self, document: &mut Document) {
        let audit = self.audit;
        document.paragraph(headline(audit));
        document.table(owners(audit));
        let is_memory = |kind: Kind| !kind.is_configuration() && kind != Kind::Folder;
        if audit.launch_tokens == 0 && !audit.files.iter().any(|entry| is_memory(entry.kind)) {
            document.paragraph("No memory found: no CLAUDE.md, AGENTS.md, rule, skill, agent or output style loads.");
        } else {
            let replaced = self.first(GAPS, audit.replaced.iter().map(replacement).collect());
            document.list(totals(audit).into_iter().chain(replaced));
        }
        let aside = match audit.session {
            Session::Subscriber => "The size of the Artifact tool seems to depend on the account, so yours may differ.",
            _ => "A Pro or Max login can send a much larger request; --session subscriber measures that.",
        };
        document.toned(Tone::Quiet, aside);
    }

    pub(super) fn levers(&self, document: &mut Document) {
        let audit = self.audit;
        let settings = audit.settings.iter().filter(|cost| self.full || cost.tokens != Some(0));
        document.section("Settings, each against leaving it out", self.first(FILES, settings.map(setting).collect()));
        document.section("Plugins", self.first(ITEMS, audit.plugins.iter().map(plugin).collect()));
        document.section("MCP servers", audit.servers.iter().map(server));
    }
}

fn headline(audit: &Audit) -> String {
    let whole = thousands(audit.request_tokens.count);
    let added = thousands(audit.added_tokens.abs());
    let share = match audit.added_tokens {
        0 => return format!("The first request is {whole} tokens, and this repository adds none."),
        1.. => format!("adds {added} of them ({})", percent(audit.added_percent)),
        _ => format!("makes it {added} smaller than an empty one does"),
    };
    let money = audit.dollars.as_ref().map(|money| {
        let [one, many] = [money.added_per_session, money.added_per_thousand].map(|usd| dollars(usd.abs()));
        format!(": {one} a session of {}, {many} per 1,000", plural(money.turns as usize, "turn"))
    });
    format!("The first request is {whole} tokens, and this repository {share}{}.", money.unwrap_or_default())
}

fn percent(share: f64) -> String {
    if share < 0.5 { "<1%".to_owned() } else { format!("{share:.0}%") }
}

fn owners(audit: &Audit) -> Table {
    let mut table = Table::new(["owner", "tokens", "share"]);
    for share in &audit.owners {
        let owner = match share.owner {
            Owner::Cli => "Claude Code",
            Owner::Repository => "this repository's files",
            Owner::User => "your own files",
            Owner::Plugin => "plugins",
            Owner::Mcp => "MCP servers",
            Owner::Prompt => "a short prompt",
        };
        table.row([owner.to_owned(), figure(Some(share.tokens)), percent(share.percent)]);
    }
    table
}

fn setting(SettingCost { path, name, tokens, chooses_model, .. }: &SettingCost) -> String {
    let effect = tokens.map_or("not measured".to_owned(), |tokens| format!("{} tokens", signed(tokens)));
    let aside = if *chooses_model { "; it chooses the model, so it is not counted as added" } else { "" };
    format!("`{name}` in {path}: {effect}{aside}.")
}

fn plugin(PluginCost { name, path, route, files, tokens }: &PluginCost) -> String {
    let route = match route {
        Route::Option => "given by --plugin".to_owned(),
        Route::Settings => "enabled in settings".to_owned(),
        Route::Skills => format!("in {path}"),
        Route::Itself => "published by this repository, and counted as if installed".to_owned(),
    };
    format!("{name}, {route}: {} tokens at launch for {}.", figure(Some(*tokens)), plural(*files, "file"))
}

fn server(cost: &ServerCost) -> String {
    let [here, with, without] = [cost.tokens as i64, cost.with_tool_search, cost.without_tool_search].map(thousands);
    let (name, tools) = (&cost.name, plural(cost.tools, "tool"));
    format!("{name}, {tools}: {here} tokens here. Alone it adds {with} with tool search, and {without} without.")
}

fn totals(audit: &Audit) -> Vec<String> {
    let launch = audit.launch;
    let in_files = format!("in {}", plural(audit.total(Loads::Launch).0, "file"));
    let parts = [
        (launch.files as i64, in_files.as_str()),
        (launch.preamble, "of preamble"),
        (launch.listings as i64, "to list skills and agents"),
        (launch.hooks, "from hooks"),
        (launch.replaced, "in the CLI's own parts"),
        (launch.other, "other"),
    ];
    let parts = parts.iter().filter(|(tokens, _)| *tokens != 0);
    let parts = parts.map(|(tokens, what)| format!("{} {what}", thousands(*tokens)));
    let later = [(Loads::OnDemand, "on demand"), (Loads::OnInvoke, "on invoke"), (Loads::Never, "never")];
    let later = later.into_iter().filter_map(|(loads, when)| match audit.total(loads) {
        (0, _) => None,
        (files, 0) => Some(format!("{} {when}", plural(files, "file"))),
        (files, tokens) => Some(format!("{} in {} {when}", figure(Some(tokens)), plural(files, "file"))),
    });
    let at_launch = format!("{} tokens at launch", thousands(audit.launch_tokens));
    let lists = [(at_launch.as_str(), parts.collect::<Vec<_>>()), ("Besides", later.collect())];
    let lines = lists.iter().filter(|(_, list)| !list.is_empty());
    let lines = lines.map(|(title, list)| format!("{title}: {}.", list.join(", ")));
    let by_other_means = audit.added_tokens - audit.launch_tokens;
    let bridge = (by_other_means != 0 && !audit.with_user).then(|| {
        let (change, added) = (signed(by_other_means), thousands(audit.added_tokens));
        format!("With what its settings and servers do to the launch ({change}), the repository adds {added}.")
    });
    let costliest = audit.costliest_read.as_ref().map(|read| {
        let (tokens, files) = (figure(read.tokens), plural(read.files.len(), "file"));
        match &read.note {
            Some(note) => format!("Costliest Read: not measured ({note})."),
            None => format!("Costliest Read: {} brings {tokens} in {files}.", read.subject),
        }
    });
    lines.chain(bridge).chain(costliest).collect()
}

fn replacement(Replaced { kind, name, tokens, by }: &Replaced) -> String {
    let own = match kind {
        PartKind::SkillListing => format!("the built-in skill `{name}`"),
        PartKind::AgentListing => format!("the built-in agent `{name}`"),
        PartKind::SystemPrompt => "the system prompt".to_owned(),
        _ => format!("the {} `{name}`", word(kind).replace('-', " ")),
    };
    let effect = format!("{} {} tokens", if *tokens < 0 { "saves" } else { "adds" }, thousands(tokens.abs()));
    match by {
        Some(file) if *kind == PartKind::SystemPrompt => {
            format!("{file} replaces {own} or a part of it, which {effect}.")
        }
        Some(file) => format!("{file} replaces {own}, which {effect}."),
        None => format!("The files change {own}, which {effect}."),
    }
}

fn chart(audit: &Audit) -> Chart {
    let files = audit.files.iter().filter_map(|entry| {
        let tokens = entry.tokens.filter(|_| entry.loads != Loads::Never)?;
        Some((entry.loads, tokens, format!("{}, {}", word(&entry.loads), entry.path)))
    });
    let shared =
        [(audit.launch.listings, "skill and agent listings"), (audit.launch.preamble.max(0) as u64, "preamble")];
    let shared = shared.map(|(tokens, what)| (Loads::Launch, tokens, format!("launch, {what}")));
    let mut parts: Vec<_> = files.chain(shared).filter(|(_, tokens, _)| *tokens > 0).collect();
    parts.sort_by_key(|(loads, tokens, _)| (*loads, std::cmp::Reverse(*tokens)));
    let largest = parts.chunk_by(|a, b| a.0 == b.0).flat_map(|alike| alike.iter().take(ITEMS));
    let plot = Plot::Bars(largest.map(|(_, tokens, label)| (label.clone(), Some(*tokens as f64))).collect());
    let notes =
        vec![format!("The largest at launch, on demand and on invoke. {}.", audit.provenance.caption(&audit.model))];
    Chart { title: "Where the tokens go".to_owned(), notes, plot }
}
