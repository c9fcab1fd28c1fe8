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
        let wanted = wanted(&tracks, &samples, &usize::eq);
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
fn a_revert_seen_in_one_scenario_is_looked_for_in_those_that_changed_with_it() {
    let world = |last: usize| [0, 0, 0, 0, 1, 0, 0, last, last].map(Some).to_vec();
    let (found, _) = search(&[world(1), world(2)], Some(4));
    assert_eq!(found, [[(3, 4), (4, 5), (6, 7)]; 2]);
}

#[test]
fn a_release_that_answers_two_ways_is_unknown() {
    let track = Track { attempts: vec![vec![Some(0); 2], vec![Some(0), Some(1)], vec![Some(1); 2]] };
    assert_eq!(track.boundaries(&usize::eq), [Boundary { before: 0, after: 2, confirmed: true }]);
}

#[test]
fn a_change_between_two_answers_that_several_releases_both_give_is_not_confirmed() {
    let both = || vec![Some(0), Some(1)];
    let track = Track { attempts: vec![both(), both(), vec![Some(0); 2], vec![Some(1); 2], vec![Some(2); 2]] };
    let confirmed: Vec<bool> = track.boundaries(&usize::eq).iter().map(|boundary| boundary.confirmed).collect();
    assert_eq!(confirmed, [false, true]);
}

#[test]
fn a_scenario_that_never_runs_is_given_up() {
    assert_eq!(search(&[vec![None; 300]], None).1.len(), MOST_BLIND);
}
