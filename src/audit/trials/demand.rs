//! Reads files, to see what loads after the launch.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use futures_util::{StreamExt, stream};

use super::runner::{self, Delivered, Lab, ROOM};
use crate::agents::claude::wording;
use crate::analysis::evidence::{Evidence, Exchange};
use crate::audit::repository::inventory::Inventory;
use crate::audit::repository::triggers::Class;
use crate::audit::{Kind, Survey};
use crate::support::error::Result;

pub const NOT_TRIED: &str = "it has not changed, and was not tried";

const READS_A_TRIAL: usize = 200;
const READ: &str = "read";
/// The window that [`ROOM`] is meant for.
const SMALL_WINDOW: u64 = 200_000;
/// How many other files are read for a candidate that the first did not load.
const SECOND_TRIES: usize = 3;

/// The CLI goes through every rule at every Read. With more scoped rules than this, a trial gets only some.
const MOST_RULES: usize = 150;

/// Which of the scoped rules a trial gets, where there are many.
#[derive(Clone, Copy, PartialEq)]
enum Rules {
    /// Those that its Reads seem to load.
    Expected,
    /// Those that no Read has loaded.
    Waiting,
}

#[derive(Default)]
pub struct Demand {
    /// The memory of these trials' own first requests.
    pub at_launch: Vec<Delivered>,
    launched: HashSet<PathBuf>,
    /// The rules that some trial went without.
    left_out: HashSet<usize>,
    /// The copies of each file in the request that had the most.
    pub arrived: BTreeMap<PathBuf, Vec<Delivered>>,
    /// The candidates for which some Read went through.
    tested: HashSet<usize>,
    /// Why a Read for a candidate did not.
    obstacles: HashMap<usize, String>,
    /// Why a whole trial failed. Any of its Reads might have loaded a rule that is still missing.
    failure: Option<String>,
    read: HashSet<PathBuf>,
}

impl Demand {
    pub async fn measure(survey: &Survey<'_>) -> Result<Self> {
        let mut demand = Self::default();
        for tries in [1, SECOND_TRIES] {
            demand.read_all(survey, demand.choose(survey, tries), Rules::Expected).await?;
        }
        // A rule that a trial went without could have loaded on one of that trial's Reads.
        if demand.waiting(survey).any(|index| demand.left_out.contains(&index)) {
            let all = survey.triggers.classes.iter().chain(&survey.triggers.sample);
            demand
                .read_all(survey, all.filter(|class| demand.read.contains(&class.file)).collect(), Rules::Waiting)
                .await?;
        }
        if let Some(failure) = demand.failure.take() {
            let has_globs = |index: &usize| !survey.inventory.candidates[*index].globs().is_empty();
            for index in demand.waiting(survey).filter(has_globs).collect::<Vec<_>>() {
                demand.tested.remove(&index);
                demand.obstacles.entry(index).or_insert_with(|| format!("a trial of Reads failed: {failure}"));
            }
        }
        for index in (0..survey.inventory.candidates.len()).filter(|&index| !survey.tries(index)) {
            demand.tested.remove(&index);
            demand.obstacles.insert(index, NOT_TRIED.to_owned());
        }
        Ok(demand)
    }

    /// The memory files that are to be tried and have not come yet, by index.
    fn waiting(&self, survey: &Survey) -> impl Iterator<Item = usize> {
        let is_absent = |path: &PathBuf| !self.launched.contains(path) && !self.arrived.contains_key(path);
        let tried = survey.inventory.candidates.iter().enumerate().filter(|(index, _)| survey.tries(*index));
        let waiting =
            tried.filter(move |(_, one)| one.kind.is_memory() && is_absent(&one.path) && is_absent(&one.real));
        waiting.map(|(index, _)| index)
    }

    /// Up to `tries` files that are not yet read, for each file that is waiting.
    fn choose<'s>(&self, survey: &'s Survey, tries: usize) -> Vec<&'s Class> {
        let Survey { inventory, triggers, .. } = survey;
        let is_fresh = |class: &&Class| !self.read.contains(&class.file);
        let has_globs = |index: usize| !inventory.candidates[index].globs().is_empty();
        let (mut chosen, mut covered): (Vec<&Class>, BTreeSet<usize>) = Default::default();
        for index in self.waiting(survey) {
            // A folder's file loads on any Read in it, or on none.
            let is_settled = self.tested.contains(&index) && !has_globs(index);
            if !is_settled && !covered.contains(&index) {
                for class in triggers.of(index).filter(is_fresh).take(tries) {
                    covered.extend(class.candidates.iter().filter(|_| tries == 1));
                    chosen.push(class);
                }
            }
        }
        let seems_unmatched = |&index: &usize| triggers.of(index).next().is_none() && has_globs(index);
        if survey.focus.as_ref().is_none_or(|focus| focus.iter().any(seems_unmatched)) {
            chosen.extend(triggers.sample.iter().filter(is_fresh));
        }
        chosen.sort_by_key(|class| &class.file);
        chosen.dedup_by_key(|class| &class.file);
        chosen
    }

    /// Why nothing can be said of a candidate that did not arrive.
    pub fn obstacle(&self, candidate: usize) -> Option<&String> {
        self.obstacles.get(&candidate).filter(|_| !self.tested.contains(&candidate))
    }

    async fn read_all<'c>(&mut self, survey: &Survey<'_>, classes: Vec<&'c Class>, rules: Rules) -> Result<()> {
        let Survey { lab, inventory, .. } = survey;
        if classes.is_empty() {
            return Ok(());
        }
        let room = room(survey).await?;
        // The CLI does not attach a memory file that was just read, so Reads of memory files get their own trials.
        let (hiding, plain) = classes.into_iter().partition(|class| inventory.at(&class.file).is_some());
        let batches = [plain, hiding].map(|classes| batches(inventory, classes, room)).concat();
        let (optional, waiting): (_, HashSet<usize>) = (optional_rules(survey), self.waiting(survey).collect());
        let trial = async |batch: &Vec<&'c Class>| {
            let expected: HashSet<usize> = batch.iter().flat_map(|class| class.candidates.clone()).collect();
            let dropped = &optional - if rules == Rules::Expected { &expected } else { &waiting };
            let mut replica = survey.copy_with(|index, one| one.kind.is_memory() && !dropped.contains(&index));
            let reads = lab.reading(READ, &mut replica, batch.iter().map(|class| &class.file));
            lab.attempt("the Reads", lab.headless(&replica, vec![reads])).await.map(|tried| (dropped, tried))
        };
        // A few at a time, so that only their plans and requests are in memory.
        let mut trials =
            stream::iter(&batches).map(trial).buffered(2 * lab.rig.options.jobs).zip(stream::iter(&batches));
        while let Some((ended, batch)) = trials.next().await {
            let (dropped, tried) = ended?;
            self.left_out.extend(dropped);
            let seen = runner::exchange(&tried, READ);
            self.failure = self.failure.take().or(seen.as_ref().err().cloned());
            if let Ok((evidence, _)) = &seen {
                let new = by_path(lab.delivered(&evidence.exchanges[0])).into_iter();
                self.at_launch
                    .extend(new.filter(|(path, _)| self.launched.insert(path.clone())).flat_map(|(_, it)| it));
            }
            self.note(lab, batch, seen);
        }
        Ok(())
    }

    /// Takes in the request that followed the Reads of `batch`, or why there is none.
    pub fn note(&mut self, lab: &Lab, batch: &[&Class], seen: Result<(&Evidence, &Exchange), String>) {
        let errors = seen.as_ref().map(|(_, exchange)| exchange.tool_errors());
        for (call, class) in batch.iter().enumerate() {
            self.read.insert(class.file.clone());
            let error = match &errors {
                Ok(errors) => errors.get(call).copied().flatten().map(wording::gist),
                Err(reason) => Some(reason.to_string()),
            };
            let why = error.map(|error| format!("a Read of {} failed: {error}", lab.site.shown(&class.file)));
            match why {
                Some(why) => self.obstacles.extend(class.candidates.iter().map(|&one| (one, why.clone()))),
                None => self.tested.extend(&class.candidates),
            }
        }
        let added = seen.map(|(evidence, exchange)| lab.added(evidence, exchange));
        for (path, copies) in by_path(added.unwrap_or_default()) {
            let most = self.arrived.entry(path).or_default();
            if copies.len() > most.len() {
                *most = copies;
            }
        }
    }
}

/// The bytes of memory that the Reads of one trial may bring.
async fn room(survey: &Survey<'_>) -> Result<usize> {
    let memory = survey.inventory.candidates.iter().filter(|one| one.kind.is_memory());
    // A main agent may choose a model with another window.
    let needs_more = memory.map(|one| one.bytes.len()).sum::<usize>() > ROOM && !survey.has_main_agent();
    let window = if needs_more && survey.focus.is_none() { survey.window().await? } else { None };
    Ok(ROOM * window.map_or(1, |window| (window / SMALL_WINDOW).max(1) as usize))
}

/// Splits the Reads so that what each part seems to bring fits in `room`. A file that several bring is sent once.
fn batches<'c>(inventory: &Inventory, classes: Vec<&'c Class>, room: usize) -> Vec<Vec<&'c Class>> {
    let mut sizes: HashMap<usize, usize> = HashMap::new();
    let mut size = |index: &usize| {
        let one = &inventory.candidates[*index];
        let family = || inventory.with_imports(one).iter().map(|file| file.bytes.len()).sum();
        if one.kind.is_memory() { *sizes.entry(*index).or_insert_with(family) } else { 0 }
    };
    let (mut batches, mut brought, mut used): (Vec<Vec<&Class>>, HashSet<&usize>, usize) = Default::default();
    for class in classes {
        used += class.candidates.iter().filter(|index| brought.insert(index)).map(&mut size).sum::<usize>();
        match batches.last_mut().filter(|batch| batch.len() < READS_A_TRIAL && used <= room) {
            Some(batch) => batch.push(class),
            None => {
                (brought, used) = (class.candidates.iter().collect(), class.candidates.iter().map(&mut size).sum());
                batches.push(vec![class]);
            }
        }
    }
    batches
}

/// The scoped rules that a trial can go without: some Read seems to load each, and nothing imports it.
fn optional_rules(survey: &Survey) -> HashSet<usize> {
    let candidates = &survey.inventory.candidates;
    let imports = candidates.iter().flat_map(|one| &one.imports);
    let imported: HashSet<&PathBuf> = imports.filter_map(|import| import.target.as_ref()).collect();
    let is_optional = |&index: &usize| {
        let one = &candidates[index];
        let is_imported = imported.contains(&one.path) || imported.contains(&one.real);
        one.kind == Kind::Rule && !is_imported && survey.triggers.of(index).next().is_some()
    };
    let optional: HashSet<usize> = (0..candidates.len()).filter(is_optional).collect();
    if optional.len() > MOST_RULES { optional } else { HashSet::new() }
}

pub fn by_path(delivered: Vec<Delivered>) -> BTreeMap<PathBuf, Vec<Delivered>> {
    let mut grouped: BTreeMap<PathBuf, Vec<Delivered>> = BTreeMap::new();
    for one in delivered {
        grouped.entry(one.path.clone()).or_default().push(one);
    }
    grouped
}
