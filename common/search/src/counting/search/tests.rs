//! Random formulas almost never taint the cache, so this plants the learnt clause that does.

use super::*;

#[test]
fn a_count_made_beside_a_component_without_a_model_is_not_kept() {
    for (order, steps) in [[0, 1, 2, 3, 4], [4, 3, 2, 1, 0]]
        .into_iter()
        .flat_map(|order| (0..12).map(move |steps| (order, steps)))
    {
        let [a, b, switch, x, y] = order.map(|var| Lit::new(var, true));
        let mut clauses = vec![vec![a, b]];
        clauses.extend([[x, y], [x, !y], [!x, y], [!x, !y]].map(|[x, y]| vec![!switch, x, y]));
        let cnf = Cnf { clauses, costs: vec![0.0; 10], constant: 0.0 };
        let mut search = Search::new(&cnf, vec![0.0; 5], 1 << 16, false);
        // It follows from the formula only because the switch cannot be on.
        search.propagator.attach(&[!a, !b, !switch], Some(0));

        search.begin(&[switch]);
        for _ in 0..steps {
            search.run(&mut Meter::of(1));
        }
        search.begin(&[!switch]);
        let count = (-search.run(&mut Meter::of(u64::MAX)).unwrap()).exp();
        assert!((count - 12.0).abs() < 1e-9, "{count} after {steps} steps");
    }
}
