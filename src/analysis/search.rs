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
    /// Whether both sides gave the same answer twice, and that cannot be chance: where several releases give both
    /// answers, the CLI has a race.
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
            let gives_both = |tried: &&Vec<Option<T>>| {
                pair.iter().all(|(_, answer)| tried.iter().flatten().any(|own| same(own, answer)))
            };
            let is_a_race = self.attempts.iter().filter(gives_both).count() > 1;
            Boundary { before, after, confirmed: self.repeated(before) && self.repeated(after) && !is_a_race }
        };
        known.windows(2).filter(|pair| !same(pair[0].1, pair[1].1)).map(boundary).collect()
    }

    /// For each untried release between two measured ones that agree, their answer.
    pub fn inferred(&self, same: &impl Fn(&T, &T) -> bool) -> Vec<Option<&T>> {
        let cells = self.cells(same);
        let mut inferred = vec![None; cells.len()];
        for pair in known(&cells).windows(2).filter(|pair| same(pair[0].1, pair[1].1)) {
            let (between, is_unknown) =
                (pair[0].0..pair[1].0, |release: &usize| matches!(cells[*release], Cell::Unknown));
            // What lies among releases that do not run may well not run either.
            let doubtful = between.clone().find(is_unknown).zip(between.clone().rfind(is_unknown));
            for release in between.filter(|release| doubtful.is_none_or(|(low, high)| !(low..=high).contains(release)))
            {
                inferred[release] = matches!(cells[release], Cell::Untried).then_some(pair[0].1);
            }
        }
        inferred
    }

    fn wanted(&self, samples: &[usize], same: &impl Fn(&T, &T) -> bool) -> Vec<usize> {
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
        // Around a sample that does not run, close in on the nearest releases that do.
        let is_known = |release: &usize| matches!(cells[*release], Cell::Known(_));
        for &sample in samples.iter().filter(|&&sample| matches!(cells[sample], Cell::Unknown)) {
            let (below, above) = ((0..sample).rfind(is_known), (sample..cells.len()).find(is_known));
            let sides = match (below, above) {
                (None, None) => vec![(0, cells.len() - 1, MOST_BLIND)],
                _ => below.map(|low| (low, sample, 0)).into_iter().chain(above.map(|high| (sample, high, 0))).collect(),
            };
            let sides = sides.into_iter().filter(|&(low, high, _)| settled(low, high));
            wanted.extend(sides.filter_map(|(low, high, most_unknown)| split(&cells, low, high, most_unknown)));
        }
        wanted.sort_unstable();
        wanted.dedup();
        wanted
    }

    /// What a side of a boundary gave.
    pub fn answer(&self, release: usize) -> &T {
        self.attempts[release].iter().flatten().next().expect("a boundary's sides are known")
    }

    fn repeated(&self, release: usize) -> bool {
        self.attempts[release].iter().flatten().count() > 1
    }

    fn can_be_repeated(&self, release: usize) -> bool {
        !self.repeated(release) && self.attempts[release].len() < 4
    }
}

/// The releases to run next, for each track. None of them can be made needless by another's result.
///
/// A release that undoes one scenario's change tends to undo all that came with it, so each scenario that changed
/// at the same place takes that release as a sample too.
pub fn wanted<T>(tracks: &[Track<T>], samples: &[usize], same: &impl Fn(&T, &T) -> bool) -> Vec<Vec<usize>> {
    let is_exact = |boundary: &Boundary| boundary.confirmed && boundary.after == boundary.before + 1;
    let boundaries: Vec<Vec<Boundary>> = tracks.iter().map(|track| track.boundaries(same)).collect();
    let mut undone = Vec::new();
    for (track, own) in tracks.iter().zip(&boundaries) {
        let restores = |pair: &&[Boundary]| same(track.answer(pair[0].before), track.answer(pair[1].after));
        let reverts = own.windows(2).filter(|pair| pair.iter().all(is_exact)).filter(restores);
        undone.extend(reverts.map(|pair| (pair[0], pair[1].after)));
    }
    let want = |(track, own): (&Track<T>, &Vec<Boundary>)| {
        let suspects = undone.iter().filter(|(change, _)| own.contains(change)).map(|&(_, release)| release);
        track.wanted(&samples.iter().copied().chain(suspects).collect::<Vec<_>>(), same)
    };
    tracks.iter().zip(&boundaries).map(want).collect()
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
mod tests;
