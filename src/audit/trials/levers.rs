//! What each setting, server and plugin adds to the first request.

use futures_util::future::try_join_all;
use tokio::try_join;

use super::entries::Entries;
use super::launch::{Launch, size};
use crate::agents::claude::mcp::{TOOL_SEARCH, tool_prefix};
use crate::analysis::evidence::Exchange;
use crate::audit::Survey;
use crate::audit::repository::billed::Setting;
use crate::audit::repository::replica::Replica;
use crate::audit::result::{PluginCost, ServerCost, SettingCost};
use crate::audit::servers::replay::Replay;
use crate::domain::{Owner, Part, PartKind};
use crate::support::error::{Error, Result};

/// A setting, and the tokens and bytes of the first request without it.
pub type Without = (Setting, Option<[i64; 2]>);

pub async fn without_each_setting(survey: &Survey<'_>) -> Result<Vec<Without>> {
    let lab = &survey.lab;
    let without = async |setting: Setting| {
        let replica = survey.under(&survey.settings.without(lab.site, [&setting]), survey.inventory.replica.clone());
        let name = setting.name();
        let tried = lab.attempt(&format!("the launch without {name}"), lab.plan(&replica, Vec::new())).await?;
        if let Err(reason) = &tried {
            lab.fail(format!("{name} has no figure: {reason}"));
        }
        Ok((setting, tried.ok().map(|evidence| tokens_and_bytes(&evidence.exchanges[0]))))
    };
    try_join_all(survey.settings.billed(lab.site).into_iter().map(without)).await
}

/// Each is the first request, less the same without that one setting. Together they need not add up.
pub fn settings(survey: &Survey, launch: &Launch, without_each: Vec<Without>) -> Vec<SettingCost> {
    let [all_tokens, all_bytes] = tokens_and_bytes(launch.exchange());
    let cost = |(setting, without): Without| SettingCost {
        path: survey.lab.site.shown(&setting.path),
        tokens: without.map(|[tokens, _]| all_tokens - tokens),
        bytes: without.map(|[_, bytes]| all_bytes - bytes),
        chooses_model: setting.chooses_model(),
        name: setting.name(),
    };
    let mut costs: Vec<SettingCost> = without_each.into_iter().map(cost).collect();
    costs.sort_by_key(|cost| std::cmp::Reverse(cost.tokens.map(i64::abs)));
    costs
}

fn tokens_and_bytes(exchange: &Exchange) -> [i64; 2] {
    [exchange.usage.size(), exchange.request.as_ref().map_or(0, |(request, _)| request.bytes())].map(|size| size as i64)
}

/// `parts` are those of the first request.
pub async fn servers(survey: &Survey<'_>, launch: &Launch, parts: &[Part]) -> Result<Vec<ServerCost>> {
    let cost = async |replay: &Replay| {
        let Replay { server, recording } = replay;
        let prefix = tool_prefix(&server.name);
        let is_its = |part: &&Part| match part.kind {
            PartKind::McpInstructions => part.name == server.name,
            _ => part.owner == Owner::Mcp && part.name.starts_with(&prefix),
        };
        let is_sent = |exchange: &Exchange| exchange.sent().any(|sent| sent.text.contains(&prefix));
        let arrived = [launch.whole(), launch.exchange(), launch.base()].into_iter().all(is_sent);
        if !arrived && !recording.tools.is_empty() && !survey.settings.may_withhold_tools() {
            survey.lab.fail(format!("the CLI sent its first request without the tools of the server {}", server.name));
        }
        let (with_tool_search, without_tool_search) =
            try_join!(alone(survey, replay, true), alone(survey, replay, false))?;
        Ok::<_, Error>(ServerCost {
            name: server.name.clone(),
            path: survey.lab.site.shown(&server.path),
            tools: recording.tools.len(),
            tokens: parts.iter().filter(is_its).map(|part| part.tokens).sum(),
            with_tool_search,
            without_tool_search,
        })
    };
    try_join_all(survey.inventory.replica.1.servers.iter().map(cost)).await
}

/// What a server adds to a session that has nothing else.
async fn alone(survey: &Survey<'_>, replay: &Replay, tool_search: bool) -> Result<i64> {
    let lab = &survey.lab;
    let mut settings = survey.settings.of_empty_repository(lab.site);
    settings.files.retain(|file| !lab.site.is_users(&file.path));
    let mut replica = survey.under(&settings, Replica::default());
    replica.1.variables.insert(TOOL_SEARCH.into(), tool_search.to_string());
    let without = lab.headless(&replica, Vec::new());
    replica.1.servers.push(replay.clone());
    let with = lab.headless(&replica, Vec::new());
    let (without, with) = try_join!(lab.shared("no server", without), lab.require("one server", with))?;
    Ok(size(&with) - size(&without))
}

pub fn plugins(survey: &Survey, entries: &Entries) -> Vec<PluginCost> {
    let inventory = &survey.inventory;
    let cost = |(index, found): (usize, &crate::audit::repository::plugins::Plugin)| {
        let is_its = |candidate: usize| inventory.candidates[candidate].plugin == Some(index);
        let rows: Vec<_> = entries.rows.iter().filter(|row| row.candidate.is_some_and(is_its)).collect();
        PluginCost {
            name: found.name.clone(),
            path: survey.lab.site.shown(&found.root),
            route: found.route,
            files: rows.len(),
            tokens: rows.iter().map(|row| row.entry.at_launch()).sum(),
        }
    };
    let mut costs: Vec<PluginCost> = inventory.plugins.found.iter().enumerate().map(cost).collect();
    costs.sort_by_key(|cost| std::cmp::Reverse(cost.tokens));
    costs
}
