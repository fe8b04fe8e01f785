//! Which mini-buckets of a bucket are made to agree, and on which variables.
//!
//! One small mini-bucket leaves little that all of them share. Matching the large ones in pairs as
//! well closes much of the gap on grids and pedigrees.

use aogrid_model::VarId;

use super::MiniBucket;
use crate::table_size;

pub struct Matching {
    /// Places within the bucket.
    pub minis: Vec<usize>,
    pub scope: Vec<VarId>,
}

/// The variables that two sorted scopes have in common.
fn shared<'a>(a: &'a [VarId], b: &'a [VarId]) -> impl Iterator<Item = VarId> + 'a {
    let mut rest = b.iter().copied().peekable();
    a.iter().copied().filter(move |&var| {
        while rest.next_if(|&other| other < var).is_some() {}
        rest.peek() == Some(&var)
    })
}

/// All of a split bucket agree on what they all share. Each also agrees with the earlier one that
/// shares most with it, if that is more.
pub fn matchings(minis: &[MiniBucket], domains: &[usize]) -> Vec<Matching> {
    let [first, rest @ ..] = minis else { return Vec::new() };
    if rest.is_empty() {
        return Vec::new();
    }
    let common = rest
        .iter()
        .fold(first.scope.clone(), |common, mini| shared(&common, &mini.scope).collect());
    let common_size = table_size(&common, domains);
    let mut matchings = vec![Matching { minis: (0..minis.len()).collect(), scope: common }];
    for (place, mini) in minis.iter().enumerate().skip(1) {
        let with = |other: usize| shared(&mini.scope, &minis[other].scope);
        let sizes = (0..place)
            .rev()
            .map(|other| (with(other).map(|var| domains[var]).product::<usize>(), other));
        if let Some((_, other)) =
            sizes.max_by_key(|&(size, _)| size).filter(|&(size, _)| size > common_size)
        {
            matchings.push(Matching { minis: vec![other, place], scope: with(other).collect() });
        }
    }
    matchings
}
