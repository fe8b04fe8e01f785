//! Damaged files give an error or a valid model, and never a panic.
//! `AOGRID_FUZZ_RUNS` sets how many are tried for each parser.

use aogrid_model::cases::read_cases;
use aogrid_model::uai;
use fastrand::Rng;

use crate::cases::{CASES, finder};
use crate::samples::{ALL, BIF};
use crate::{file, read_as};

const HOSTILE: [&str; 24] = [
    "0",
    "-1",
    "1",
    "4",
    "99999",
    "16777216",
    "4294967296",
    "18446744073709551615",
    "-9223372036854775808",
    "1e999",
    "nan",
    "\"",
    "/*",
    "(",
    ")",
    "{",
    "}",
    ";",
    "|",
    ",",
    "\n",
    "é",
    "<",
    "&",
];

fn damaged(text: &str, rng: &mut Rng) -> Vec<u8> {
    let is_end = |c: char| !c.is_alphanumeric();
    let mut parts: Vec<_> = text
        .split_inclusive(is_end)
        .flat_map(|part| <[&str; 2]>::from(part.split_at(part.len() - 1)))
        .collect();
    for _ in 0..rng.usize(1..4) {
        let (at, other) = (rng.usize(..parts.len()), rng.usize(..parts.len()));
        match rng.u8(..8) {
            0 => parts.swap(at, other),
            1 => parts.insert(at, parts[other]),
            2 => parts[at] = "",
            3 => parts.truncate(at + 1),
            4 => {
                parts = [&parts[..at], &parts[other..parts.len().min(other + 20)], &parts[at..]]
                    .concat()
            }
            _ => parts[at] = HOSTILE[rng.usize(..HOSTILE.len())],
        }
    }
    let mut bytes = parts.concat().into_bytes();
    if !bytes.is_empty() && rng.u8(..8) == 0 {
        let at = rng.usize(..bytes.len());
        bytes[at] = rng.u8(..);
    }
    bytes
}

fn runs() -> impl Iterator<Item = Rng> {
    (0..std::env::var("AOGRID_FUZZ_RUNS").map_or(3000, |runs| runs.parse().unwrap()))
        .map(Rng::with_seed)
}

#[test]
fn a_damaged_model_is_refused_or_valid() {
    for (extension, text) in ALL {
        let mut accepted = 0;
        for bytes in runs().map(|mut rng| damaged(text, &mut rng)) {
            if let Ok(file) = read_as(extension, &bytes) {
                let checked =
                    file.model.validate().and_then(|()| file.legend.validate(&file.model));
                assert_eq!(checked, Ok(()), "{}", bytes.escape_ascii());
                accepted += 1;
            }
        }
        assert!(accepted > 10, "{extension}");
    }
}

#[test]
fn damaged_lists_name_only_states_that_exist() {
    let finder = finder("bif", BIF);
    let check = |&(var, state): &(usize, u32)| assert!((state as usize) < finder.domains()[var]);
    for mut rng in runs() {
        let mut file = |text| file(damaged(text, &mut rng));
        let mut cases = read_cases(file(CASES).path(), &finder, None, None).unwrap_or_default();
        match uai::read_evidence(file("/* two */ 2\n1 0 1\n2 1 2 2 0\n").path(), &finder, None) {
            Ok(uai::Observed::One(evidence)) => evidence.iter().for_each(check),
            Ok(uai::Observed::Many(more)) => cases.extend(more),
            Err(_) => {}
        }
        cases.iter().flat_map(|case| &case.evidence).flatten().for_each(check);
        uai::read_query(file("2 0 2\n").path(), 3)
            .iter()
            .flatten()
            .for_each(|&var| check(&(var, 0)));
        let states = uai::read_assignment(file("MMAP\n2 0 1 1 2\n").path(), finder.domains());
        states
            .iter()
            .flatten()
            .enumerate()
            .for_each(|(var, state)| check(&(var, state.unwrap_or(0))));
    }
}
