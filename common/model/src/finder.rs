//! From what a user typed to a variable or a state.
//!
//! A name counts first: as it is written, and then as a spreadsheet might have changed it. An index
//! counts only where no name is a number, since it could then be a slip for one.

use std::collections::HashMap;
use std::sync::OnceLock;

use unicode_normalization::UnicodeNormalization;

use crate::names::{check_encoding, unknown_name, unknown_state};
use crate::validate::unknown_variable;
use crate::{Cost, Evidence, Factor, Legend, Model, Names, State, VarId};

/// Looks up the variables and states of one model. Its errors are messages for the user.
pub struct Finder {
    /// Of the user's variables.
    domains: Vec<usize>,
    names: Names,
    by_name: HashMap<String, VarId>,
    folded: OnceLock<Folded>,
    is_costs: bool,
}

/// `2.0` is how a column of whole numbers with gaps is saved, and `0,5` is a half in many places.
fn number(text: &str) -> Option<f64> {
    text.replace(',', ".").parse().ok().filter(|number: &f64| number.is_finite())
}

fn index(text: &str) -> Option<usize> {
    let whole = || number(text).filter(|number| *number >= 0.0 && number.fract() == 0.0);
    text.parse().ok().or_else(|| whole().map(|number| number as usize))
}

/// What names have in common that differ only in letter case or Unicode form, or are the same number.
fn folded(text: &str) -> String {
    let text = text.nfkc().collect::<String>().trim().to_lowercase();
    number(&text).map_or(text, |number| number.to_string())
}

/// The variables by their folded names. One that two of them share stands for neither.
struct Folded {
    variables: HashMap<String, Option<VarId>>,
    has_numbers: bool,
}

impl Finder {
    pub fn new(model: &Model, legend: &Legend) -> Self {
        let names = legend.names.clone();
        let by_name = names.0.iter().map(|variable| variable.name.clone()).zip(0..).collect();
        let domains = model.domains[..legend.variables(model)].to_vec();
        Self { domains, names, by_name, folded: OnceLock::new(), is_costs: legend.units.is_some() }
    }

    pub fn names(&self) -> &Names {
        &self.names
    }

    pub fn domains(&self) -> &[usize] {
        &self.domains
    }

    /// The variable that has this name, or that index if the model has no names.
    pub(crate) fn named(&self, text: &str) -> Option<VarId> {
        if self.names.is_empty() {
            return index(text.trim()).filter(|&var| var < self.domains.len());
        }
        self.by_name.get(text).copied().or_else(|| *self.folded().variables.get(&folded(text))?)
    }

    fn folded(&self) -> &Folded {
        self.folded.get_or_init(|| {
            let mut variables = HashMap::new();
            for (var, named) in self.names.0.iter().enumerate() {
                variables
                    .entry(folded(&named.name))
                    .and_modify(|it| *it = None)
                    .or_insert(Some(var));
            }
            Folded { has_numbers: variables.keys().any(|name| number(name).is_some()), variables }
        })
    }

    /// Whether a row of states could be taken for a row of variables.
    pub(crate) fn has_numbers(&self) -> bool {
        self.names.is_empty() || self.folded().has_numbers
    }

    /// The variable that a name or an index stands for.
    pub fn variable(&self, text: &str) -> Result<VarId, String> {
        if let Some(var) = self.named(text) {
            return Ok(var);
        }
        check_encoding(text)?;
        match index(text.trim()).filter(|_| !self.folded().has_numbers) {
            // A formula counts its variables from one.
            Some(var)
                if self.by_name.contains_key(&format!("x{var}"))
                    && self.names.variable(var) != format!("x{var}") =>
            {
                Err(format!(
                    "{var} may be an index or a number in the file: write a name, such as x{var}"
                ))
            }
            Some(var) if var < self.domains.len() => Ok(var),
            Some(var) => Err(unknown_variable(var, self.domains.len())),
            None if self.names.is_empty() => {
                Err(format!("the model has no names, so {text:?} must be a variable's index"))
            }
            None => Err(unknown_name(text, &self.names.0)),
        }
    }

    /// The state that has this name.
    pub(crate) fn named_state(&self, var: VarId, text: &str) -> Option<State> {
        let states = &self.names.0.get(var)?.states;
        let exact = states.iter().position(|state| state == text);
        let alike = || {
            let text = folded(text);
            let mut places = (0..states.len()).filter(|&state| folded(&states[state]) == text);
            places.next().filter(|_| places.next().is_none())
        };
        exact.or_else(alike).map(|state| state as State)
    }

    /// The state of `var` that a name or an index stands for.
    pub fn state(&self, var: VarId, text: &str) -> Result<State, String> {
        if let Some(state) = self.named_state(var, text) {
            return Ok(state);
        }
        check_encoding(text)?;
        let state = index(text.trim()).filter(|&state| state < self.domains[var]);
        match self.names.0.get(var) {
            Some(named) => state
                .filter(|_| named.states.iter().all(|name| number(name).is_none()))
                .ok_or_else(|| unknown_state(text, named)),
            None => state.ok_or_else(|| {
                let last = self.domains[var] - 1;
                format!("variable {var} has states 0 to {last}, not {}", text.escape_debug())
            }),
        }
        .map(|state| state as State)
    }

    /// Splits `VARIABLE=REST`. Either side may have an `=` of its own.
    pub fn split<'a>(&self, text: &'a str) -> Result<(VarId, &'a str), String> {
        let mut splits = text.match_indices('=').map(|(at, _)| (&text[..at], &text[at + 1..]));
        let first = splits.clone().next().ok_or("expected a variable, then =")?;
        let named = splits.find_map(|(name, rest)| Some((self.named(name)?, rest)));
        named.map_or_else(|| Ok((self.variable(first.0)?, first.1)), Ok)
    }

    /// Adds an observation, unless it is there already.
    pub fn observe(&self, evidence: &mut Evidence, var: VarId, state: State) -> Result<(), String> {
        match evidence.iter().find(|&&(observed, _)| observed == var) {
            None => evidence.push((var, state)),
            Some(&(_, earlier)) if earlier == state => {}
            Some(&(_, earlier)) => return Err(self.already_observed(var, earlier)),
        }
        Ok(())
    }

    pub(crate) fn already_observed(&self, var: VarId, state: State) -> String {
        let (name, state) = (self.names.variable(var), self.names.state(var, state));
        format!("variable {name} is already observed as {state}")
    }

    /// Soft evidence, as a factor. It takes a weight for every state, by name or else in order.
    pub fn likelihood(
        &self,
        var: VarId,
        weights: &[(Option<&str>, f64)],
    ) -> Result<Factor, String> {
        let (name, states) = (self.names.variable(var), self.domains[var]);
        if self.is_costs {
            return Err("a cost model has no probabilities, so it takes no likelihoods".into());
        } else if weights.len() != states {
            let given = weights.len();
            return Err(format!(
                "variable {name} has {states} states, but {given} weights are given"
            ));
        }
        let mut costs = vec![Cost::NAN; states];
        for (place, &(state, weight)) in (0..).zip(weights) {
            let state = state.map_or(Ok(place), |state| self.state(var, state))?;
            if !(weight >= 0.0 && weight.is_finite()) {
                return Err(format!("the weight {weight} is negative, or not finite"));
            } else if !std::mem::replace(&mut costs[state as usize], 0.0 - weight.ln()).is_nan() {
                return Err(format!("{} has two weights", self.names.observation((var, state))));
            }
        }
        if costs.iter().all(|cost| cost.is_infinite()) {
            return Err(format!("every weight of variable {name} is zero"));
        }
        Ok(Factor { scope: vec![var], costs })
    }
}
