//! Counts the primes below a limit, with one closure for each stretch of numbers.
//!
//! `cargo run --release --example closures`

use shoal::core::Result;
use shoal::{Task, delayed};

fn primes_below(limit: u64) -> Task<usize> {
    const STRETCH: u64 = 10_000;
    let is_prime =
        |number: &u64| *number > 1 && (2..=number.isqrt()).all(|factor| !number.is_multiple_of(factor));
    let stretch = |start: u64| {
        let primes =
            delayed("find", move || Ok(Vec::from_iter((start..limit.min(start + STRETCH)).filter(is_prime))));
        primes.then("count", |primes| Ok(primes.len()))
    };
    let counts = Vec::from_iter((0..limit).step_by(STRETCH as usize).map(stretch));
    Task::combine(&counts, "add", |counts| Ok(counts.iter().copied().sum()))
}

fn main() -> Result<()> {
    println!("{}", primes_below(5_000_000).compute()?);
    Ok(())
}

#[test]
fn it_counts_the_primes() {
    assert_eq!(primes_below(100_000).compute().unwrap(), 9592);
}

#[test]
fn a_shared_task_runs_once_and_an_error_ends_the_run() {
    let calls = std::sync::atomic::AtomicU32::new(0);
    let next = delayed("next", move || Ok(calls.fetch_add(1, std::sync::atomic::Ordering::Relaxed)));
    assert_eq!(next.with(&next, "pair", |&first, &second| Ok((first, second))).compute().unwrap(), (0, 0));
    let refused = next.then::<()>("refuse", |_| Err(shoal::core::Error::InvalidArgument("no".into())));
    assert_eq!(refused.compute().unwrap_err().to_string(), "no");
}
