//! The memory that a model may take. A reader claims its part before it allocates it.

use crate::validate::{MAX_VARIABLES, check_domain};
use crate::{Cost, Factor, Model, VarId};

pub(crate) struct Room {
    bytes_left: u64,
}

/// Refuses a count of variables that is beyond the limit.
pub(crate) fn check_variables(count: usize) -> Result<usize, String> {
    let too_many = || format!("{count} variables are more than the limit of {MAX_VARIABLES}");
    Some(count).filter(|&count| count <= MAX_VARIABLES).ok_or_else(too_many)
}

impl Room {
    pub fn new(max_bytes: Option<u64>) -> Self {
        Self { bytes_left: max_bytes.unwrap_or(u64::MAX) }
    }

    pub fn claim(&mut self, bytes: usize) -> Result<(), String> {
        let left = self.bytes_left.checked_sub(bytes as u64);
        self.bytes_left = left.ok_or("the model does not fit in memory: raise --memory")?;
        Ok(())
    }

    pub fn claim_table(&mut self, arity: usize, entries: usize) -> Result<(), String> {
        self.claim(size_of::<Factor>() + arity * size_of::<VarId>())?;
        self.claim(entries.saturating_mul(size_of::<Cost>()))
    }

    /// The solver keeps a cost for each state, whether or not a table has the variable.
    pub fn add_variable(&mut self, model: &mut Model, states: usize) -> Result<VarId, String> {
        let var = model.domains.len();
        check_variables(var + 1)?;
        check_domain(var, states)?;
        self.claim(states * size_of::<Cost>())?;
        model.domains.push(states);
        Ok(var)
    }
}
