//! Simplifying a formula before it is counted. Every pass keeps the weighted count.
//!
//! The passes take turns until a round gains little. Each works in small steps under an allowance
//! of its own, so the result does not depend on how the work is cut into slices.

mod backbone;
mod definitions;
mod formula;
mod probing;
mod vivification;

use aogrid_inference::{Meter, Ticks};

pub use formula::{Fate, Formula};

use backbone::Backbone;
use definitions::Definitions;
use probing::Probing;
use vivification::Vivification;

const MOST_ROUNDS: usize = 6;
/// A round that leaves more than this share of the literals is the last.
const STALLED_SHARE: f64 = 0.97;
/// What a pass may spend for each literal of the formula.
const TICKS_PER_LITERAL: Ticks = 3_000;
const MOST_PASS_TICKS: Ticks = 500_000_000;

#[derive(Clone)]
enum Pass {
    Definitions(Definitions),
    Probing(Probing),
    Backbone(Backbone),
    Vivification(Vivification),
}

#[derive(Clone)]
pub struct Simplifier {
    pub formula: Formula,
    pass: Pass,
    /// What the pass may still spend.
    allowance: Ticks,
    round: usize,
    size_before_round: usize,
}

impl Simplifier {
    pub fn new(formula: Formula, meter: &mut Meter) -> Self {
        let size = formula.cnf.size();
        meter.spend(15 * size as Ticks);
        let pass = Pass::Definitions(Definitions::new(&formula));
        Self { formula, pass, allowance: allowance_for(size), round: 1, size_before_round: size }
    }

    /// Does a little work. False once there is no more.
    pub fn step(&mut self, meter: &mut Meter) -> bool {
        let (formula, start) = (&mut self.formula, meter.spent());
        let has_more = match &mut self.pass {
            Pass::Definitions(pass) => pass.step(formula, meter),
            Pass::Probing(pass) => pass.step(formula, meter),
            Pass::Backbone(pass) => pass.step(formula, meter),
            Pass::Vivification(pass) => pass.step(formula, meter),
        };
        self.allowance = self.allowance.saturating_sub(meter.spent() - start);
        has_more && self.allowance > 0 || self.begin_next_pass(meter)
    }

    fn begin_next_pass(&mut self, meter: &mut Meter) -> bool {
        let formula = &mut self.formula;
        formula.tidy(meter);
        let size = formula.cnf.size();
        self.allowance = allowance_for(size);
        self.pass = match self.pass {
            _ if size == 0 => return false,
            Pass::Definitions(_) => Pass::Probing(Probing::new(formula)),
            Pass::Probing(_) if self.round == 1 => Pass::Backbone(Backbone::new(formula)),
            Pass::Probing(_) | Pass::Backbone(_) => Pass::Vivification(Vivification::new(formula)),
            Pass::Vivification(_) => {
                let before = std::mem::replace(&mut self.size_before_round, size);
                if self.round == MOST_ROUNDS || size as f64 > STALLED_SHARE * before as f64 {
                    return false;
                }
                self.round += 1;
                Pass::Definitions(Definitions::new(formula))
            }
        };
        true
    }
}

fn allowance_for(size: usize) -> Ticks {
    (TICKS_PER_LITERAL * size as Ticks).min(MOST_PASS_TICKS)
}
