//! Splits a scenario into the plans that a cost table compares.

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::scenario::{Action, Content, File, Mark, Names, Plan, Scenario, Step};

/// One set-up, which is run several times.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Arm {
    pub variant: Option<String>,
    pub planted: Planted,
}

/// Which probe files an arm has.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Planted {
    Baseline,
    Alone(String),
    Together,
}

/// A row of the table: a probe, and the file that is planted alone to measure it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Subject {
    pub probe: String,
    pub variant: Option<String>,
    pub path: String,
    /// The file's size, where the probe stands for the whole file.
    pub bytes: Option<u64>,
}

impl Subject {
    pub fn arm(&self) -> Arm {
        Arm { variant: self.variant.clone(), planted: Planted::Alone(self.path.clone()) }
    }

    pub fn label(&self) -> String {
        match &self.variant {
            Some(variant) if *variant != self.probe => format!("{} ({variant})", self.probe),
            _ => self.probe.clone(),
        }
    }
}

impl Arm {
    pub fn baseline(&self) -> Self {
        Self { variant: self.variant.clone(), planted: Planted::Baseline }
    }

    pub fn label(&self) -> String {
        let planted = match &self.planted {
            Planted::Baseline => "baseline",
            Planted::Alone(path) => path,
            Planted::Together => "together",
        };
        self.variant.as_ref().map_or(planted.to_owned(), |variant| format!("{planted} ({variant})"))
    }
}

pub fn split(scenario: &Scenario) -> (Vec<Subject>, Vec<(Arm, Arc<Plan>)>) {
    let every_probe: Vec<String> = scenario.plan.probes.iter().map(|probe| probe.name.clone()).collect();
    let variants = scenario.variants.iter().map(|variant| (Some(&variant.name), &variant.plan, &variant.probes));
    let (mut subjects, mut arms) = (Vec::new(), Vec::<(Arm, Arc<Plan>)>::new());
    for (variant, plan, probes) in [(None, &*scenario.plan, &every_probe)].into_iter().chain(variants) {
        let own: Vec<Subject> = probes.iter().filter_map(|probe| subject(plan, probe, variant)).collect();
        let mut wanted: Vec<Arm> = own.iter().flat_map(|subject| [subject.arm().baseline(), subject.arm()]).collect();
        // With one probe file, all together is that file alone.
        if variant.is_none() && own.iter().any(|subject| subject.path != own[0].path) {
            wanted.push(Arm { variant: None, planted: Planted::Together });
        }
        for arm in wanted {
            if arms.iter().all(|(known, _)| *known != arm) {
                let narrowed = Arc::new(narrow(plan, &arm.planted));
                arms.push((arm, narrowed));
            }
        }
        subjects.extend(own);
    }
    (subjects, arms)
}

fn subject(plan: &Plan, probe: &str, variant: Option<&String>) -> Option<Subject> {
    let file = plan.file_of(probe)?;
    let whole = match &file.content {
        Content::Generated { probe: body, .. } => body == probe,
        _ => file.probes().iter().all(|other| *other == probe),
    };
    let bytes = Names::counted(0).text(&file.content).filter(|_| whole).map(|text| text.len() as u64);
    Some(Subject { probe: probe.to_owned(), variant: variant.cloned(), path: file.path.clone(), bytes })
}

fn narrow(plan: &Plan, planted: &Planted) -> Plan {
    let stays = |file: &File| match planted {
        Planted::Together => true,
        Planted::Alone(path) if *path == file.path => true,
        _ => file.probes().is_empty(),
    };
    let absent: Vec<&str> = plan.all_files().filter(|file| !stays(file)).map(|file| file.path.as_str()).collect();
    let files = plan.files.iter().filter(|file| stays(file)).cloned().collect();
    let mut narrowed = Plan { files, steps: narrow_steps(&plan.steps, &stays, &absent), ..plan.clone() };
    let present: Vec<String> = narrowed.all_files().flat_map(File::probes).map(str::to_owned).collect();
    narrowed.probes.retain(|probe| !matches!(probe.mark, Mark::Phrase(_)) && present.contains(&probe.name));
    narrowed.limits.clear();
    narrowed
}

fn narrow_steps(steps: &[Step], stays: &impl Fn(&File) -> bool, absent: &[&str]) -> Vec<Step> {
    let narrow = |Step { id, action }: &Step| {
        let action = match action {
            Action::Write(files) => Action::Write(files.iter().filter(|file| stays(file)).cloned().collect()),
            Action::Subagent { kind, steps } => {
                Action::Subagent { kind: kind.clone(), steps: narrow_steps(steps, stays, absent) }
            }
            other => other.clone(),
        };
        Step { id: id.clone(), action }
    };
    steps.iter().filter(|step| !absent.iter().any(|path| needs(&step.action, path))).map(narrow).collect()
}

/// Whether a step opens or invokes the file at `path`, and so would fail without it.
fn needs(action: &Action, path: &str) -> bool {
    let file = Path::new(path);
    let defines = |name: &str| match file.file_stem() {
        Some(stem) if stem == "SKILL" => file.parent().is_some_and(|folder| folder.ends_with(name)),
        stem => stem.is_some_and(|stem| stem == name) && (path.contains("/agents/") || path.contains("/commands/")),
    };
    let opens = |text: &str| text.split_whitespace().any(|word| file.ends_with(word.trim_start_matches("{root}/")));
    match action {
        Action::Tools { calls, .. } => calls.iter().any(|call| {
            let field = |key: &str| call.input[key].as_str();
            let names_it =
                field("file_path").is_some_and(|given| given == format!("{{root}}/{path}") || file.ends_with(given));
            field("skill").is_some_and(defines)
                || (names_it && call.tool != "Write")
                || field("command").is_some_and(opens)
        }),
        Action::Prompt(text) => {
            text.strip_prefix('/').and_then(|rest| rest.split_whitespace().next()).is_some_and(defines)
        }
        Action::Subagent { kind, .. } => defines(kind),
        _ => false,
    }
}
