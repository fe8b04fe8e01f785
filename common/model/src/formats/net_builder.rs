//! What the formats of Bayesian networks share: named variables, and one table for each.

use std::collections::HashMap;

use super::ModelFile;
use crate::bayesian::check_acyclic;
use crate::names::unknown_name;
use crate::room::Room;
use crate::validate::{first_repeat, table_size};
use crate::{Cost, Factor, Legend, Model, Names, VarId, Variable};

/// Every variable is declared before the first table.
pub(super) struct NetBuilder {
    pub model: Model,
    pub room: Room,
    pub variables: Vec<Variable>,
    ids: HashMap<String, VarId>,
    /// Set once the variable has a table.
    parents: Vec<Option<Vec<VarId>>>,
}

impl NetBuilder {
    pub fn new(room: Room) -> Self {
        let (model, variables, ids, parents) = Default::default();
        Self { model, room, variables, ids, parents }
    }

    pub fn declare(&mut self, name: &str, states: Vec<String>) -> Result<(), String> {
        let variable = Variable { name: name.into(), states: states.into() };
        variable.validate()?;
        if variable.states.is_empty() {
            return Err(format!("variable {name} has no states"));
        }
        let var = self.room.add_variable(&mut self.model, variable.states.len())?;
        if self.ids.insert(name.into(), var).is_some() {
            return Err(format!("two variables are named {name:?}"));
        }
        self.variables.push(variable);
        self.parents.push(None);
        Ok(())
    }

    pub fn has(&self, name: &str) -> bool {
        self.ids.contains_key(name)
    }

    /// The scope of a variable's table: the parents, and then the child.
    pub fn family(
        &mut self,
        child: &str,
        parents: &[impl AsRef<str>],
    ) -> Result<Vec<VarId>, String> {
        let find =
            |name| self.ids.get(name).copied().ok_or_else(|| unknown_name(name, &self.variables));
        let names = parents.iter().map(AsRef::as_ref).chain([child]);
        let scope: Vec<_> = names.map(find).collect::<Result<_, _>>()?;
        if let Some(var) = first_repeat(&scope) {
            return Err(format!("the table of {child} names {} twice", self.variables[var].name));
        }
        let (&var, parents) = scope.split_last().expect("it has the child");
        if self.parents[var].replace(parents.to_vec()).is_some() {
            return Err(format!("variable {child} has two tables"));
        }
        Ok(scope)
    }

    /// Completes a sentence about the table of a family.
    pub fn about(&self, scope: &[VarId], rest: &str) -> String {
        format!("the table of {} {rest}", self.variables[scope[scope.len() - 1]].name)
    }

    /// The entries of a family's dense table, for which room is made.
    pub fn claim(&mut self, scope: &[VarId]) -> Result<usize, String> {
        let size =
            table_size(scope, &self.model.domains).map_err(|rest| self.about(scope, &rest))?;
        self.room.claim_table(scope.len(), size).map(|()| size)
    }

    /// `costs` has the child changing fastest, and then the last parent.
    pub fn add(&mut self, scope: Vec<VarId>, costs: Vec<Cost>) -> Result<(), String> {
        let size = self.claim(&scope)?;
        if costs.len() != size {
            let sizes: Vec<_> =
                scope.iter().map(|&var| self.model.domains[var].to_string()).collect();
            let rest = format!("has {} entries, but needs {}", costs.len(), sizes.join(" × "));
            return Err(self.about(&scope, &rest));
        }
        self.model.factors.push(Factor { scope, costs });
        Ok(())
    }

    pub fn finish(self) -> Result<ModelFile, String> {
        let names = Names(self.variables.into());
        if names.is_empty() {
            return Err("the file declares no variable".into());
        } else if let Some(var) = self.parents.iter().position(Option::is_none) {
            return Err(format!("variable {} has no table", names.variable(var)));
        }
        let parents: Vec<_> = self.parents.iter().flatten().map(Vec::as_slice).collect();
        check_acyclic(&parents, &names)?;
        let auxiliary = self.model.domains.len() - parents.len();
        Ok(ModelFile { model: self.model, legend: Legend { names, auxiliary, units: None } })
    }
}
