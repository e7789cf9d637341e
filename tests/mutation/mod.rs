//! Seeded mutations of valid input, for the tests of each crate that has a parser.
//!
//! `ALLOT_FUZZ_SECONDS` keeps each parser at it for so long, and `ALLOT_FUZZ_SEED` picks other inputs.

use fastrand::Rng;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

/// What parsers stumble over: the edges of numbers, of syntax and of encodings.
const SPLINTERS: &str = "0 -0 -1 1 0.0001 1e308 65535 65536 4294967295 4294967296 9007199254740993 \
    18446744073709551615 18446744073709551616 79228162514264337593543950335 . , : - % @ * &a *a <<: \
    [ ] { } ' \" # ! ? | > ~ --- null none &# &amp; <![CDATA[ ]]> <!-- </ ${ \\ \t \r \n \0 é İ \
    \u{feff} \u{202e} \u{1f600} Pi w d ms root {user}";

fn setting(name: &str) -> u64 {
    std::env::var(name).map_or(0, |value| value.parse().expect(name))
}

fn mutate(bytes: &mut Vec<u8>, samples: &[impl AsRef<[u8]>], rng: &mut Rng) {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.%".contains(byte);
    let word = |bytes: &[u8], at: usize| {
        let start = bytes[..at].iter().rposition(|it| !is_word(it)).map_or(0, |before| before + 1);
        start..at + bytes[at..].iter().take_while(|it| is_word(it)).count()
    };
    let splinters: Vec<_> = SPLINTERS.split(' ').collect();
    let splinter = splinters[rng.usize(..splinters.len())].as_bytes();
    let other = samples[rng.usize(..samples.len())].as_ref();
    let (at, from) = (rng.usize(..=bytes.len()), rng.usize(..=other.len()));
    let stretch = |at: usize, end: usize, rng: &mut Rng| at..end.min(at + rng.usize(1..40));
    let (old, new) = match rng.u8(..8) {
        0 => (at..bytes.len().min(at + 1), vec![rng.u8(..)]),
        1 => (stretch(at, bytes.len(), rng), vec![]),
        2 => (at..at, other[stretch(from, other.len(), rng)].to_vec()),
        3 => (at..at, splinter.repeat(if rng.u8(..8) == 0 { rng.usize(2..300) } else { 1 })),
        4 | 5 => (word(bytes, at), splinter.to_vec()),
        _ => (word(bytes, at), other[word(other, from)].to_vec()),
    };
    bytes.splice(old, new);
}

/// Gives `check` at least `cases` inputs. It says whether it took each, and must take some and not all.
pub fn fuzz(name: &str, cases: u64, samples: &[impl AsRef<[u8]>], check: impl Fn(&[u8]) -> bool) {
    let until = Instant::now() + Duration::from_secs(setting("ALLOT_FUZZ_SECONDS"));
    let (mut rng, mut tried, mut taken) = (Rng::with_seed(setting("ALLOT_FUZZ_SEED")), 0, 0);
    while tried < cases || Instant::now() < until {
        let mut input = samples[rng.usize(..samples.len())].as_ref().to_vec();
        (0..rng.u8(1..4)).for_each(|_| mutate(&mut input, samples, &mut rng));
        let outcome = catch_unwind(AssertUnwindSafe(|| check(&input)));
        taken += u64::from(outcome.unwrap_or_else(|_| panic!("{name}: {}", input.escape_ascii())));
        tried += 1;
    }
    println!("{name}: {tried} inputs, {taken} taken");
    assert!((1..tried).contains(&taken), "{name} took {taken} of {tried}");
}
