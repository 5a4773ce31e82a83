//! Times several implementations of one task (the contenders), and prints and checks the results.

use std::time::{Duration, Instant};

use crate::Outcome;

/// Contenders take turns, so that a change in the machine's speed affects them all alike.
const TURNS: usize = 5;
const TURN_TIME: Duration = Duration::from_millis(20);
const LEAST_CALLS: usize = 3;

pub type Contender<'a> = &'a mut dyn FnMut() -> Outcome;

/// The median time of each contender's call in µs, with `pause` of idleness before each call.
pub fn medians<const N: usize>(
    pause: Duration,
    mut contenders: [Contender<'_>; N],
) -> Outcome<[f64; N]> {
    let mut times = [const { Vec::new() }; N];
    // The machine's speed after a pause varies from one period to the next, so with pauses the
    // contenders alternate more often.
    let (turns, turn_time) =
        if pause.is_zero() { (TURNS, TURN_TIME) } else { (4 * TURNS, Duration::ZERO) };
    for _ in 0..turns {
        for (call, times) in contenders.iter_mut().zip(&mut times) {
            call()?;
            let (turn, enough) = (Instant::now(), times.len() + LEAST_CALLS);
            while times.len() < enough || turn.elapsed() < turn_time {
                if !pause.is_zero() {
                    std::thread::sleep(pause);
                }
                let start = Instant::now();
                call()?;
                times.push(start.elapsed());
            }
        }
    }
    Ok(times.map(median))
}

/// The median in µs.
pub fn median(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1e6
}

/// Starts a Markdown table.
pub fn table(columns: &[&str]) {
    println!("| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

/// `4 Mi` for 4,194,304.
pub fn count(n: usize) -> String {
    match n.trailing_zeros() {
        20.. => format!("{} Mi", n >> 20),
        10.. => format!("{} Ki", n >> 10),
        _ => n.to_string(),
    }
}

pub fn check(who: &str, got: &[f32], expected: &[f32]) -> Outcome {
    if got == expected {
        Ok(())
    } else {
        Err(format!("{who} gave a wrong result for {} elements", expected.len()).into())
    }
}
