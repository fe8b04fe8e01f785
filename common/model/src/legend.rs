//! How a model relates to what its user wrote: the names, the units, and what reading has added.

use serde::{Deserialize, Serialize};

use crate::{Cost, Model, Names, State, cost_to_log10};

/// Up to this total, rounding stays far below one unit even when costs are averaged.
const LARGEST_AVERAGED_TOTAL: u64 = 1 << 39;
/// Up to this total, whole numbers add up exactly.
const LARGEST_TOTAL: u64 = 1 << 53;
/// The solver's tolerances suit totals up to about two to this power,
const LOG2_USUAL_TOTAL: u32 = 12;
/// and differences down to one over two to this one.
const LOG2_FINEST: u32 = 20;

/// What turns the states and costs of a model back into the terms of its user.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Legend {
    pub names: Names,
    /// This many of the last variables stand for parts of long clauses and sparse tables. The
    /// others determine them, and answers leave them out.
    pub auxiliary: usize,
    /// Set if the model has whole-number costs in place of probabilities.
    pub units: Option<CostUnits>,
}

/// How the whole-number costs of a file were scaled.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CostUnits {
    /// What a cost of one in the file is in the model. A power of two, so that nothing is rounded.
    pub unit: Cost,
    /// An assignment that costs this much is forbidden.
    pub ceiling: Option<u64>,
    /// Whether the totals are so large that costs may only be added and compared.
    pub is_vast: bool,
}

/// A whole-number cost from a file, as the model holds it. From `top` on, it is forbidden.
pub(crate) fn checked_cost(cost: u128, top: Option<u128>) -> Result<Cost, String> {
    if top.is_some_and(|top| cost >= top) {
        return Ok(Cost::INFINITY);
    } else if cost > LARGEST_TOTAL.into() {
        return Err(format!("the cost {cost} is above 2^53, beyond which sums are not exact"));
    }
    Ok(cost as Cost)
}

impl CostUnits {
    /// Scales a model whose costs are whole numbers, none negative.
    pub(crate) fn fit(model: &mut Model, ceiling: Option<u128>) -> Result<Self, String> {
        let dearest = |costs: &[Cost]| {
            costs.iter().copied().filter(|cost| cost.is_finite()).fold(0.0, Cost::max) as u128
        };
        let total: u128 = model.factors.iter().map(|factor| dearest(&factor.costs)).sum();
        let total = u64::try_from(total)
            .ok()
            .filter(|&total| total <= LARGEST_TOTAL)
            .ok_or("the costs can add up to more than 2^53, beyond which sums are not exact")?;
        let is_vast = total > LARGEST_AVERAGED_TOTAL;
        let halvings = total.max(1).ilog2().saturating_sub(LOG2_USUAL_TOTAL).min(LOG2_FINEST);
        let unit = if is_vast { 1.0 } else { 1.0 / f64::from(1 << halvings) };
        model
            .factors
            .iter_mut()
            .flat_map(|factor| &mut factor.costs)
            .for_each(|cost| *cost *= unit);
        let ceiling = ceiling.filter(|&ceiling| ceiling <= total.into()).map(|top| top as u64);
        Ok(Self { unit, ceiling, is_vast })
    }

    /// The next better assignment is a whole unit cheaper. The rest allows for rounding.
    pub fn tolerance(self) -> Cost {
        self.unit * if self.is_vast { 0.25 } else { 0.75 }
    }
}

impl Legend {
    /// How many of the model's variables are the user's.
    pub fn variables(&self, model: &Model) -> usize {
        model.domains.len() - self.auxiliary
    }

    /// The least cost that is forbidden.
    pub fn ceiling(&self) -> Cost {
        let ceiling = |units: CostUnits| Some(units.ceiling? as Cost * units.unit);
        self.units.and_then(ceiling).unwrap_or(Cost::INFINITY)
    }

    /// A cost as a probability model reports it.
    pub fn log10(&self, cost: Cost) -> Option<f64> {
        (cost.is_finite() && self.units.is_none()).then(|| cost_to_log10(cost))
    }

    /// A cost, or a lower bound on one, as a cost model reports it.
    pub fn whole_cost(&self, cost: Cost) -> Option<u64> {
        let units = self.units.filter(|_| cost.is_finite())?;
        Some((cost / units.unit - 0.125).ceil() as u64)
    }

    /// Checks that it can belong to this model.
    pub fn validate(&self, model: &Model) -> Result<(), String> {
        let is_sound = |units: CostUnits| units.unit > 0.0 && units.unit <= 1.0;
        if self.auxiliary > model.domains.len() || !self.units.is_none_or(is_sound) {
            return Err("the legend does not fit the model".into());
        }
        self.names.validate(&model.domains[..self.variables(model)])
    }
}

impl Model {
    /// Adds the states of the auxiliary variables to those of all the others.
    pub fn completed(&self, mut states: Vec<State>) -> Vec<State> {
        let first = states.len();
        let mut links = vec![Vec::new(); self.domains.len().saturating_sub(first)];
        for factor in &self.factors {
            if let Some((&last, earlier)) = factor.scope.split_last()
                && last >= first
                && earlier.iter().all(|&var| var < last)
            {
                links[last - first].push((earlier, &factor.costs));
            }
        }
        for (links, &domain) in links.iter().zip(self.domains.iter().skip(first)) {
            let place = |index, &var: &usize| index * self.domains[var] + states[var] as usize;
            let rows = links
                .iter()
                .map(|(earlier, costs)| &costs[earlier.iter().fold(0, place) * domain..][..domain]);
            let rows: Vec<_> = rows.collect();
            let state = (0..domain).find(|&state| rows.iter().all(|row| row[state].is_finite()));
            states.push(state.unwrap_or(0) as State);
        }
        states
    }
}
