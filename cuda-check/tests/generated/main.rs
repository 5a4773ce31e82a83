//! Generates kernels, checks them, and launches them on the simulator with hostile arguments.
//!
//! `judge.rs` states the properties. `SEEDS=5..6` runs other seeds than the usual ones.

mod choices;
mod judge;
mod kernels;
mod launch;

use std::collections::BTreeMap;
use std::ops::Range;

use choices::Choices;
use judge::Verdict;

const SEEDS: Range<u64> = 0..3000;

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("SEEDS") else { return SEEDS };
    let ends = text.split_once("..").and_then(|(a, b)| Some(a.parse().ok()?..b.parse().ok()?));
    ends.expect("SEEDS is a range, such as 5..6")
}

#[test]
fn nothing_escapes_and_nothing_fails_falsely() {
    let mut counts = BTreeMap::new();
    for seed in seeds() {
        let trial = std::panic::catch_unwind(|| judge::trial(&mut Choices::new(&[], seed)));
        let Ok(verdicts) = trial else { panic!("repeat this with SEEDS={seed}..{}", seed + 1) };
        verdicts.into_iter().for_each(|it| *counts.entry(it).or_insert(0) += 1);
    }
    println!("{counts:?}");
    if seeds() == SEEDS {
        let all: usize = counts.values().sum();
        let percent = |verdict| 100 * counts.get(&verdict).unwrap_or(&0) / all;
        assert!(percent(Verdict::SameResult) >= 20, "{counts:?}");
        assert!(percent(Verdict::Caught) >= 20, "{counts:?}");
        assert!(percent(Verdict::CaughtByOneByte) >= 5, "{counts:?}");
        assert!(percent(Verdict::Undecided) <= 10, "{counts:?}");
    }
}
