//! Table entries: decimal weights in the file, costs in memory.

use std::f64::consts::LN_10;

use crate::Cost;
use crate::text::Words;
use crate::validate::MAX_COST;

const SLOT_BITS: u32 = 9;
pub(crate) const EXPECTED: &str = "a number that is finite and not negative";

/// Parses entries, and remembers recent ones: most models repeat a few weights many times, and a
/// look-up is several times cheaper than a parse and a logarithm.
pub(crate) struct EntryParser {
    parse: fn(&[u8]) -> Option<Cost>,
    /// What a word must be.
    pub expected: &'static str,
    /// Packed words and their costs, by hash. No word packs to zero.
    recent: Box<[(u128, Cost); 1 << SLOT_BITS]>,
}

impl EntryParser {
    pub fn of_weights() -> Self {
        Self { parse, expected: EXPECTED, recent: Box::new([(0, 0.0); _]) }
    }

    pub fn of_logarithms() -> Self {
        let expected = "a natural logarithm: -inf, or a number within ±2^53";
        Self { parse: parse_logarithm, expected, ..Self::of_weights() }
    }

    /// The cost of the current word.
    #[inline(always)]
    pub fn cost(&mut self, words: &Words) -> Option<Cost> {
        let Some(key) = words.packed_word() else {
            return (self.parse)(words.word());
        };
        let folded = (key as u64).rotate_left(29) ^ (key >> 64) as u64;
        let hash = (folded ^ (folded >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let slot = &mut self.recent[(hash >> (64 - SLOT_BITS)) as usize];
        if slot.0 != key {
            *slot = (key, (self.parse)(words.word())?);
        }
        Some(slot.1)
    }
}

fn parse_logarithm(word: &[u8]) -> Option<Cost> {
    let cost = 0.0 - fast_float2::parse::<f64, _>(word).ok()?;
    (cost.abs() <= MAX_COST || cost == Cost::INFINITY).then_some(cost)
}

pub(crate) fn parse(word: &[u8]) -> Option<Cost> {
    let weight: f64 = fast_float2::parse(word).ok()?;
    if weight.is_normal() && weight > 0.0 {
        return Some(0.0 - weight.ln());
    }
    parse_extreme(str::from_utf8(word).ok()?)
}

/// Takes the logarithm of a number such as 1e-400 piece by piece, as an `f64` cannot hold it.
#[cold]
fn parse_extreme(number: &str) -> Option<Cost> {
    let (mantissa, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let unsigned = mantissa.trim_start_matches(['+', '-']);
    let significant = unsigned.trim_start_matches(['0', '.']);
    if significant.is_empty() {
        return Some(Cost::INFINITY);
    }
    if mantissa.starts_with('-') {
        return None;
    }
    let digits = significant.replace('.', "");
    let decimals = unsigned.split_once('.').map_or(0, |(_, decimals)| decimals.len());
    let fraction: f64 = format!("0.{digits}").parse().ok()?;
    let power = f64::from(exponent.parse::<i32>().ok()?) + digits.len() as f64 - decimals as f64;
    Some(-(fraction.ln() + power * LN_10))
}

/// The weight that `cost` stands for. Twelve digits hide the rounding error of the logarithm.
pub(crate) fn format(cost: Cost) -> String {
    if cost == Cost::INFINITY {
        return "0".into();
    }
    let power = (-cost / LN_10).floor();
    let (weight, decimals, suffix) = if (-5.0..=5.0).contains(&power) {
        ((-cost).exp(), (11.0 - power) as usize, String::new())
    } else {
        ((-cost - power * LN_10).exp(), 11, format!("e{power}"))
    };
    format!("{weight:.decimals$}").trim_end_matches('0').trim_end_matches('.').to_owned() + &suffix
}
