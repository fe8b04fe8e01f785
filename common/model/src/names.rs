//! What users call their variables and states.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::validate::repeated;
use crate::{State, VarId};

/// The names of a variable and of its states.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variable {
    pub name: String,
    pub states: Arc<[String]>,
}

/// One entry for each of the user's variables, or none at all, and then indices stand in.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Names(pub Arc<[Variable]>);

impl Names {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn variable(&self, var: VarId) -> Cow<'_, str> {
        self.0.get(var).map_or_else(|| var.to_string().into(), |named| named.name.as_str().into())
    }

    pub fn state(&self, var: VarId, state: State) -> Cow<'_, str> {
        let name = self.0.get(var).and_then(|named| named.states.get(state as usize));
        name.map_or_else(|| state.to_string().into(), |name| name.as_str().into())
    }

    /// `VARIABLE=STATE`.
    pub fn observation(&self, (var, state): (VarId, State)) -> String {
        format!("{}={}", self.variable(var), self.state(var, state))
    }

    /// Says that these observations are impossible together.
    pub fn conflict(&self, observations: &[(VarId, State)]) -> String {
        let named: Vec<_> = observations.iter().map(|&seen| self.observation(seen)).collect();
        match named.len() {
            0 => "the model allows no assignment, whatever is observed".into(),
            1 => format!("{} is impossible", named[0]),
            _ => format!("impossible together: {}", named.join(", ")),
        }
    }

    /// Checks that these are distinct names for variables with these domains.
    pub fn validate(&self, domains: &[usize]) -> Result<(), String> {
        let sizes = self.0.iter().map(|variable| variable.states.len());
        if !self.is_empty() && !sizes.eq(domains.iter().copied()) {
            return Err("the names do not fit the variables and their states".into());
        }
        self.0.iter().try_for_each(Variable::validate)?;
        match repeated(self.0.iter().map(|variable| &variable.name)) {
            Some(name) => Err(format!("two variables are named {name:?}")),
            None => Ok(()),
        }
    }
}

impl Variable {
    pub(crate) fn validate(&self) -> Result<(), String> {
        self.states.iter().chain([&self.name]).try_for_each(|name| check_name(name))?;
        match repeated(self.states.iter()) {
            Some(state) => Err(format!("variable {} has two states named {state:?}", self.name)),
            None => Ok(()),
        }
    }
}

/// Names reach terminals, which a control character could drive.
fn check_name(name: &str) -> Result<(), String> {
    check_encoding(name)?;
    if name.is_empty() || name.contains(char::is_control) {
        return Err(format!("the name {name:?} is empty, or has a control character"));
    }
    Ok(())
}

/// Refuses text in which decoding has replaced a byte.
pub(crate) fn check_encoding(text: &str) -> Result<(), String> {
    if text.contains(char::REPLACEMENT_CHARACTER) {
        return Err(format!("{text:?} is in an older encoding: save the file as UTF-8"));
    }
    Ok(())
}

/// The candidate that takes fewest edits to reach from `text`, whatever the letter case.
fn nearest<'a>(text: &str, all: impl Iterator<Item = &'a String>) -> Option<&'a String> {
    let folded = |text: &str| text.chars().take(64).collect::<String>().to_lowercase();
    let text = folded(text);
    all.min_by_key(|name| strsim::osa_distance(&text, &folded(name)))
}

/// Says that no variable has this name.
pub(crate) fn unknown_name(text: &str, variables: &[Variable]) -> String {
    match nearest(text, variables.iter().map(|variable| &variable.name)) {
        Some(name) => format!("there is no variable {text:?}; the nearest name is {name:?}"),
        None => format!("there is no variable {text:?}"),
    }
}

/// Says that the variable has no state of this name.
pub(crate) fn unknown_state(text: &str, Variable { name, states }: &Variable) -> String {
    const LISTED: usize = 8;
    let nearest = nearest(text, states.iter()).map_or("", String::as_str);
    let others = match states.len() {
        ..=LISTED => format!(" of {}", states.join(", ")),
        _ => String::new(),
    };
    format!("variable {name} has no state {text:?}; the nearest{others} is {nearest:?}")
}
