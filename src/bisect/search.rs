//! The search over releases. Pure: it is told what has been tried, and says what to try next.
//!
//! Each scenario has a [`Track`]. All tracks halve the same ranges at the same places, which is what lets them
//! share downloads.

/// A range is given up as an interval once this many releases in it are unknown.
const MOST_UNKNOWN: usize = 16;
/// A scenario that runs on no release is given up after this many.
const MOST_BLIND: usize = 5;

/// The attempts at one scenario on each release, oldest release first. A failed attempt is `None`.
#[derive(Debug, Clone)]
pub struct Track<T> {
    pub attempts: Vec<Vec<Option<T>>>,
}

#[derive(Debug, PartialEq)]
pub enum Cell<'a, T> {
    Untried,
    /// It failed twice, or did not give the same answer twice.
    Unknown,
    Known(&'a T),
}

/// Two measured releases that differ, with none measured between them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Boundary {
    pub before: usize,
    pub after: usize,
    /// Whether both sides gave the same answer twice.
    pub confirmed: bool,
}

impl<T> Track<T> {
    pub fn new(releases: usize) -> Self {
        Self { attempts: std::iter::repeat_with(Vec::new).take(releases).collect() }
    }

    pub fn cells(&self, same: &impl Fn(&T, &T) -> bool) -> Vec<Cell<'_, T>> {
        let cell = |release: usize| {
            let mut answers = self.attempts[release].iter().flatten();
            match answers.next() {
                Some(first) if answers.all(|other| same(first, other)) => Cell::Known(first),
                None if self.attempts[release].len() < 2 => Cell::Untried,
                _ => Cell::Unknown,
            }
        };
        (0..self.attempts.len()).map(cell).collect()
    }

    pub fn boundaries(&self, same: &impl Fn(&T, &T) -> bool) -> Vec<Boundary> {
        let known = known(&self.cells(same));
        let boundary = |pair: &[(usize, &T)]| {
            let (before, after) = (pair[0].0, pair[1].0);
            Boundary { before, after, confirmed: self.repeated(before) && self.repeated(after) }
        };
        known.windows(2).filter(|pair| !same(pair[0].1, pair[1].1)).map(boundary).collect()
    }

    /// For each untried release between two measured ones that agree, their answer.
    pub fn inferred(&self, same: &impl Fn(&T, &T) -> bool) -> Vec<Option<&T>> {
        let cells = self.cells(same);
        let mut inferred = vec![None; cells.len()];
        for pair in known(&cells).windows(2).filter(|pair| same(pair[0].1, pair[1].1)) {
            let untried = (pair[0].0..pair[1].0).filter(|&release| matches!(cells[release], Cell::Untried));
            untried.for_each(|release| inferred[release] = Some(pair[0].1));
        }
        inferred
    }

    /// The releases to run next. None of them can be made needless by another's result.
    pub fn wanted(&self, samples: &[usize], same: &impl Fn(&T, &T) -> bool) -> Vec<usize> {
        let cells = self.cells(same);
        let untried = |release: &usize| matches!(cells[*release], Cell::Untried);
        let mut wanted: Vec<usize> = samples.iter().copied().filter(untried).collect();
        let samples_due = wanted.clone();
        // A sample that is still to come will split its range anyway.
        let settled = |low: usize, high: usize| !samples_due.iter().any(|sample| (low..=high).contains(sample));
        for Boundary { before, after, .. } in self.boundaries(same).into_iter().filter(|b| settled(b.before, b.after)) {
            match split(&cells, before, after, MOST_UNKNOWN) {
                Some(middle) => wanted.push(middle),
                None => wanted.extend([before, after].into_iter().filter(|&side| self.can_be_repeated(side))),
            }
        }
        // From an end that does not run, walk in to the nearest release that does.
        let is_known = |cell: &Cell<T>| matches!(cell, Cell::Known(_));
        let is_unknown = |cell: &Cell<T>| matches!(cell, Cell::Unknown);
        let edges = match cells.iter().position(is_known).zip(cells.iter().rposition(is_known)) {
            Some((first, last)) => {
                let below = cells[..first].iter().rposition(is_unknown).map(|unknown| (unknown, first));
                let above = cells[last..].iter().position(is_unknown).map(|unknown| (last, last + unknown));
                below.into_iter().chain(above).collect()
            }
            None => vec![(0, cells.len() - 1)],
        };
        let edges = edges.into_iter().filter(|&(low, high)| settled(low, high));
        wanted.extend(edges.filter_map(|(low, high)| split(&cells, low, high, MOST_BLIND)));
        wanted.sort_unstable();
        wanted.dedup();
        wanted
    }

    fn repeated(&self, release: usize) -> bool {
        self.attempts[release].iter().flatten().count() > 1
    }

    fn can_be_repeated(&self, release: usize) -> bool {
        !self.repeated(release) && self.attempts[release].len() < 4
    }
}

fn known<'a, T>(cells: &[Cell<'a, T>]) -> Vec<(usize, &'a T)> {
    let known = cells.iter().enumerate().filter_map(|(release, cell)| match cell {
        Cell::Known(value) => Some((release, *value)),
        _ => None,
    });
    known.collect()
}

/// The middle of an untried stretch between two releases: first of those at its ends, where the answer most likely is.
fn split<T>(cells: &[Cell<T>], low: usize, high: usize, most_unknown: usize) -> Option<usize> {
    let tried: Vec<usize> = (low..=high).filter(|&release| !matches!(cells[release], Cell::Untried)).collect();
    let unknown = tried.iter().filter(|&&release| matches!(cells[release], Cell::Unknown)).count();
    let by_a_known = |pair: &[usize]| pair.iter().any(|&release| matches!(cells[release], Cell::Known(_)));
    let stretches =
        tried.windows(2).filter(|pair| pair[1] - pair[0] > 1 && (by_a_known(pair) || unknown < most_unknown));
    stretches.max_by_key(|pair| (by_a_known(pair), pair[1] - pair[0])).map(|pair| pair[0].midpoint(pair[1]))
}

/// Both ends, and every `stride`th release.
pub fn samples(releases: usize, stride: Option<usize>) -> Vec<usize> {
    let mut samples: Vec<usize> = (0..releases).step_by(stride.unwrap_or(releases)).chain([releases - 1]).collect();
    samples.dedup();
    samples
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::collection::{btree_set, vec};
    use proptest::prelude::*;

    use super::*;

    type World = Vec<Option<usize>>;

    /// The boundaries found in each world, and the releases that were downloaded.
    fn search(worlds: &[World], stride: Option<usize>) -> (Vec<Vec<(usize, usize)>>, BTreeSet<usize>) {
        let samples = samples(worlds[0].len(), stride);
        let mut tracks = vec![Track::new(worlds[0].len()); worlds.len()];
        let (mut downloaded, mut promised) = (BTreeSet::new(), BTreeSet::new());
        loop {
            let wanted: Vec<Vec<usize>> = tracks.iter().map(|track| track.wanted(&samples, &usize::eq)).collect();
            promised.extend(wanted.iter().flatten().copied());
            let Some(&next) = wanted.iter().flatten().min() else { break };
            downloaded.insert(next);
            for (index, _) in wanted.iter().enumerate().filter(|(_, own)| own.contains(&next)) {
                tracks[index].attempts[next].push(worlds[index][next]);
            }
        }
        assert_eq!(promised, downloaded, "a release that could be fetched ahead was never run");
        let found = tracks.iter().map(|track| track.boundaries(&usize::eq));
        let sides = |boundary: Boundary| {
            assert!(boundary.confirmed);
            (boundary.before, boundary.after)
        };
        (found.map(|own| own.into_iter().map(sides).collect()).collect(), downloaded)
    }

    fn rising(length: usize, steps: &BTreeSet<usize>) -> World {
        (0..length).map(|release| Some(steps.range(..=release).count())).collect()
    }

    fn truth(world: &World) -> Vec<(usize, usize)> {
        let known: Vec<usize> = (0..world.len()).filter(|&release| world[release].is_some()).collect();
        known.windows(2).filter(|pair| world[pair[0]] != world[pair[1]]).map(|pair| (pair[0], pair[1])).collect()
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]
        #[test]
        fn one_boundary_takes_few_downloads((length, step) in (2..400usize).prop_flat_map(|n| (Just(n), 1..n))) {
            let (found, downloaded) = search(&[rising(length, &[step].into())], None);
            prop_assert_eq!(&found[0], &[(step - 1, step)]);
            prop_assert!(downloaded.len() as f64 <= (length as f64).log2() + 3.0);
        }

        #[test]
        fn unknown_releases_are_stepped_around(steps in btree_set(1..60usize, 0..5), holes in btree_set(1..59usize, 0..14)) {
            let mut world = rising(60, &steps);
            holes.iter().for_each(|&hole| world[hole] = None);
            prop_assert_eq!(&search(std::slice::from_ref(&world), None).0[0], &truth(&world));
        }

        #[test]
        fn ends_that_do_not_run_are_walked_in_from(steps in btree_set(1..60usize, 0..5), low in 0..25usize, high in 35..=60usize) {
            let mut world = rising(60, &steps);
            (0..low).chain(high..60).for_each(|hole| world[hole] = None);
            prop_assert_eq!(&search(std::slice::from_ref(&world), None).0[0], &truth(&world));
        }

        #[test]
        fn a_stride_finds_every_revert_that_lasts_as_long(stride in 1..12usize, extras in vec(0..9usize, 1..8)) {
            let runs = extras.iter().enumerate().flat_map(|(index, extra)| vec![Some(index % 2); stride + extra]);
            let world: World = runs.collect();
            prop_assert_eq!(&search(std::slice::from_ref(&world), Some(stride)).0[0], &truth(&world));
        }

        #[test]
        fn scenarios_share_downloads(steps in btree_set(1..256usize, 12)) {
            let worlds: Vec<World> = steps.iter().map(|&step| rising(256, &[step].into())).collect();
            let apart: usize = worlds.iter().map(|world| search(std::slice::from_ref(world), None).1.len()).sum();
            prop_assert!(5 * search(&worlds, None).1.len() <= 3 * apart);
        }
    }

    #[test]
    fn a_release_that_answers_two_ways_is_unknown() {
        let track = Track { attempts: vec![vec![Some(0); 2], vec![Some(0), Some(1)], vec![Some(1); 2]] };
        assert_eq!(track.boundaries(&usize::eq), [Boundary { before: 0, after: 2, confirmed: true }]);
    }

    #[test]
    fn a_scenario_that_never_runs_is_given_up() {
        assert_eq!(search(&[vec![None; 300]], None).1.len(), MOST_BLIND);
    }
}
