//! Generated models, and the checks on models that come from elsewhere.

use aogrid_model::testing::{brute_force, random_problem};
use aogrid_model::{Factor, Model, generate};

#[test]
fn every_generator_gives_a_valid_model_that_its_seed_fixes() {
    let generators: [fn(usize, u64) -> Model; 6] = [
        |size, seed| generate::grid(size, 2.0, seed),
        |size, seed| generate::chain(size, 3, seed),
        |size, seed| generate::potts(size, 4, 30, seed),
        |size, seed| generate::cnf(size, 20, 3, seed),
        |size, seed| generate::noisy_or(size, 8, 4, seed),
        |size, seed| generate::pedigree(size, 3, 3, 0.7, seed),
    ];
    for generator in generators {
        (1..40).for_each(|size| generator(size, size as u64).validate().unwrap());
        assert_eq!(generator(9, 1), generator(9, 1));
        assert_ne!(generator(9, 1), generator(9, 2));
    }
}

#[test]
fn a_pedigree_can_always_explain_its_marker_data() {
    for seed in 0..20 {
        assert!(brute_force(&generate::pedigree(3, 2, 2, 1.0, seed), &Vec::new()).is_finite());
    }
}

#[test]
fn random_problems_are_valid_and_some_but_not_most_are_infeasible() {
    let infeasible = (0..300).map(random_problem).filter(|(model, evidence)| {
        model.validate().unwrap();
        brute_force(model, evidence).is_infinite()
    });
    assert!((10..100).contains(&infeasible.count()));
}

#[test]
fn brute_force_respects_the_evidence() {
    let factor = Factor { scope: vec![1, 0], costs: vec![5.0, 4.0, 3.0, 6.0, 7.0, 1.0] };
    let model = Model { domains: vec![2, 3], factors: vec![factor] };
    assert_eq!(brute_force(&model, &Vec::new()), 1.0);
    assert_eq!(brute_force(&model, &vec![(0, 0)]), 3.0);
}

#[test]
fn validation_refuses_each_broken_invariant() {
    for (domains, scope, costs) in [
        (vec![0], vec![], vec![0.0]),
        (vec![2], vec![1], vec![0.0; 2]),
        (vec![2], vec![0, 0], vec![0.0; 4]),
        (vec![2], vec![0], vec![0.0; 3]),
        (vec![2], vec![0], vec![0.0, f64::NAN]),
        (vec![2], vec![0], vec![0.0, f64::NEG_INFINITY]),
    ] {
        assert!(Model { domains, factors: vec![Factor { scope, costs }] }.validate().is_err());
    }
}
