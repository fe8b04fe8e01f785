use std::fmt::Write;

use aogrid_model::formats::{BifWriter, ModelFile};
use aogrid_model::testing::brute_force;
use aogrid_model::{Cost, State, uai};
use fastrand::Rng;

use crate::samples::*;
use crate::{assert_refused, compressed, read_as, utf16};

fn cost(file: &ModelFile, states: &[State]) -> Cost {
    file.model.cost(&file.model.completed(states.to_vec()))
}

fn whole_cost(file: &ModelFile, states: &[State]) -> Option<u64> {
    file.legend.whole_cost(cost(file, states))
}

#[test]
fn every_format_of_a_network_gives_the_same_model_and_names() {
    let (plain, named) = (read_as("uai", UAI).unwrap(), read_as("bif", BIF).unwrap());
    assert_eq!(named.model, plain.model);
    assert_eq!(named.legend.names.observation((1, 2)), "Heat=a, b");
    assert_eq!(read_as("xml", XMLBIF).unwrap(), named);
    assert_eq!(read_as("net", NET).unwrap(), named);
    let ergo = read_as("erg", ERGO).unwrap();
    assert_eq!(
        (ergo.model, ergo.legend.names.observation((1, 2))),
        (plain.model, "Heat=hot".into())
    );
}

#[test]
fn a_whole_bif_table_has_the_child_changing_slowest() {
    let with = |table| {
        format!(
            "{} probability (Leak Shift Heat) {{ table {table}; }}",
            &BIF[..BIF.find("probability ( Leak").unwrap()]
        )
    };
    let file = read_as("bif", with("0.1 0.2 0.3 0.45 1 0.6 0.9 0.8 0.7 0.55 0 0.4"));
    assert_eq!(file.unwrap(), read_as("bif", BIF).unwrap());
    assert_refused(
        read_as("bif", with("0.1 0.9 0.2 0.8 0.3 0.7 0.45 0.55 1 0 0.6 0.4")),
        "child changes fastest",
    );
}

#[test]
fn logarithms_and_costs_keep_their_values() {
    assert_eq!(
        read_as("LG", LG).unwrap().model.factors[0].costs,
        [1.5, 0.0, -800.0, Cost::INFINITY]
    );
    let wcsp = read_as("wcsp", WCSP).unwrap();
    assert_eq!(
        [[0, 0, 0], [1, 1, 1], [1, 2, 0]].map(|it| whole_cost(&wcsp, &it)),
        [Some(18), Some(5), None]
    );
    assert_eq!(wcsp.legend.whole_cost(wcsp.legend.ceiling()), Some(20));
    for text in [
        WCNF.into(),
        WCNF.replace("c no header\nh", "p wcnf 3 4 18446744073709551615\n18446744073709551615"),
    ] {
        let wcnf = read_as("wcnf", text).unwrap();
        assert_eq!(
            [[0, 0, 0], [0, 1, 0], [1, 1, 1]].map(|it| whole_cost(&wcnf, &it)),
            [None, Some(4), Some(39)]
        );
    }
    let all_soft = read_as("wcnf", "p wcnf 1 2\n900 1 0\n800 -1 0\n").unwrap();
    assert_eq!(all_soft.legend.whole_cost(brute_force(&all_soft.model, &vec![])), Some(800));
    let cnf = read_as("cnf", CNF).unwrap();
    assert_eq!([[0, 0, 1], [0, 1, 1]].map(|it| cost(&cnf, &it)), [0.0, Cost::INFINITY]);
    assert_eq!(read_as("cnf", "1 -2 0\n% more\n2 3 0\n%\n0\n").unwrap(), cnf);
}

#[test]
fn a_file_saved_another_way_is_the_same_model() {
    for (extension, text) in ALL {
        let clean = read_as(extension, text).unwrap();
        for bytes in [
            text.replace('\n', "\r\n").into_bytes(),
            text.replace('\n', "\r").into_bytes(),
            format!("\u{feff}\n{}", text.replace('\n', " \t\n\n")).into_bytes(),
            text.trim_end().into(),
            utf16(text),
            compressed(text, niffler::Format::Zstd),
        ] {
            assert_eq!(read_as(&extension.to_uppercase(), bytes).unwrap(), clean, "{extension}");
        }
        if extension != "LG" {
            assert_eq!(read_as("txt", text).unwrap(), clean, "{extension} by its text");
        }
    }
    assert_eq!(
        read_as("bif", XMLBIF).unwrap(),
        read_as("bif", BIF.replace("variable", "VARIABLE")).unwrap()
    );
    assert_eq!(
        read_as("bif", [b"// \xe9\n", BIF.as_bytes()].concat()).unwrap(),
        read_as("bif", BIF).unwrap()
    );
    assert_refused(
        read_as("bif", b"variable caf\xe9 { type discrete [1] {a}; }"),
        "save the file as UTF-8",
    );
}

#[test]
fn a_fault_or_a_missing_feature_is_refused_by_name() {
    for (extension, text, good, bad, expected) in [
        ("bif", BIF, "(0, <20)", "(0, <21)", ":13: variable Heat has no state \"<21\""),
        ("bif", BIF, "| Shift", "| Shfit", "the nearest name is \"Shift\""),
        ("bif", BIF, "  default 0.3, 0.7;\n", "", ":8: the table of Leak has 5 of its 6 rows"),
        ("bif", BIF, "(0, <20)", "(2, <20)", "the same states twice"),
        ("bif", BIF, "0.6, 0.4", "0.6", "a row of 1 entries"),
        ("bif", BIF, "( Heat ) {", "( Heat | Leak ) {", "cycle"),
        ("bif", BIF, "discrete[3]", "continuous", "only type"),
        ("xml", XMLBIF, "nature", "decision", "\"decision\" variables are not supported"),
        ("xml", XMLBIF, "</BIF>", "", "ends inside"),
        ("net", NET, "discrete node", "continuous node", ":4: continuous nodes are not"),
        ("net", NET, "data = (0.4 0.6)", "model_data = (Binomial(1, 0.6))", "model_data"),
        ("erg", ERGO, "Heat Leak", "Heat", "the section ends"),
        (
            "wcsp",
            WCSP,
            "1 2 0 1\n0 17",
            "3 0 1 2 -1 salldiff var 1",
            ":8: factor 3 is the global cost function \"salldiff\"",
        ),
        ("wcsp", WCSP, "2 3 3\n", "2 -3 3\n", "interval variables"),
        ("wcsp", WCSP, "0 17", "0 1.5", "a whole number"),
        ("cnf", CNF, "c three models", "c p  weight 1 0.3 0", ":1: literal weights"),
        ("cnf", CNF, "-1 1 0\n", "x1 2 0\n", "XOR"),
        ("cnf", CNF, "-1 1 0\n", "", "says 3 clauses, but the file has 2"),
        ("cnf", CNF, "-1 1", "-1 4", "beyond the header's 3"),
        ("txt", CNF, "p cnf 3 3", "", "--format cnf or --format wcnf"),
        ("txt", LG, "", "", "--format lg"),
        ("wcnf", WCNF, "30", "9007199254740992", "2^53"),
        ("cnf", CNF, "cnf 3", "cnf 4000000000", "the limit of 16777216"),
        ("erg", "3 9999 9999 9999 0 0 2 0 1", "", "", "needs a table of more than"),
    ] {
        assert_refused(read_as(extension, text.replacen(good, bad, 1)), expected);
    }
    let blanks = compressed(&" ".repeat(65 << 20), niffler::Format::Zstd);
    assert_refused(read_as("uai", blanks), "64 MiB of blanks");
}

#[test]
fn what_is_written_reads_back_with_its_order_and_names() {
    let file = read_as("bif", BIF.replace("Shift", "\"a \\\"b\\\" (c)\"")).unwrap();
    let (mut bif, mut logarithms) = (Vec::new(), Vec::new());
    BifWriter::new(&file).unwrap().write(&mut bif).unwrap();
    assert_eq!(read_as("bif", bif).unwrap(), file);
    uai::write_logarithms(&mut logarithms, &file.model).unwrap();
    assert_eq!(read_as("lg", logarithms).unwrap().model, file.model);
    assert_refused(BifWriter::new(&read_as("LG", LG).unwrap()).map(drop), "no table of its own");
}

#[test]
fn long_clauses_and_sparse_tables_stay_small() {
    let literals: String = (1..=5000).map(|var| format!("-{var} ")).collect();
    let clause = read_as("wcnf", format!("7 {literals}0")).unwrap();
    assert!(clause.model.entries() < 50_000);
    assert_eq!([0, 1].map(|state| whole_cost(&clause, &[state; 5000])), [Some(0), Some(7)]);

    let declare = |var| format!("variable v{var} {{ type discrete [2] {{ n, y }}; }}\n");
    let prior = |var| format!("probability (v{var}) {{ table 1 1; }}\n");
    let parents: Vec<_> = (0..40).map(|var| format!("v{var}")).collect();
    let text: String = (0..=40).map(declare).chain((0..40).map(prior)).collect();
    let table = format!(
        "probability (v40 | {}) {{ default 0 1; ({}) 1 0; }}",
        parents.join(","),
        ["n"; 40].join(",")
    );
    let or = read_as("bif", text + &table).unwrap();
    assert_eq!([0, 1].map(|state| cost(&or, &[state; 41])), [0.0; 2]);
    assert_eq!(cost(&or, &[[1; 40].as_slice(), &[0]].concat()), Cost::INFINITY);
}

#[test]
fn auxiliary_variables_keep_every_cost_and_have_one_possible_state() {
    let mut sparse = 0;
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let (arity, domain, default) =
            (rng.usize(3..12), rng.u32(2..9), [0, 3, 99][rng.usize(..3)]);
        let random = |rng: &mut Rng| {
            (0..arity).map(|_| rng.u32(..domain).min(rng.u32(..domain))).collect::<Vec<_>>()
        };
        let tuples: std::collections::BTreeMap<_, _> =
            (0..rng.usize(..40) >> rng.usize(..5)).map(|_| (random(rng), rng.u64(..120))).collect();
        let words =
            |states: &[u32]| states.iter().map(|state| format!("{state} ")).collect::<String>();
        let scope: Vec<_> = (0..arity as u32).collect();
        let mut text = format!(
            "t {arity} {domain} 1 99 {} {arity} {}{default} {}",
            words(&vec![domain; arity]),
            words(&scope),
            tuples.len()
        );
        tuples.iter().for_each(|(states, cost)| write!(text, " {}{cost}", words(states)).unwrap());
        let file = read_as("wcsp", text).unwrap();
        sparse += usize::from(file.legend.auxiliary > 0);
        let mut tried: Vec<_> = tuples.keys().cloned().chain([random(rng)]).collect();
        for mut states in tried.clone() {
            states[rng.usize(..arity)] = rng.u32(..domain);
            tried.push(states);
        }
        for states in tried {
            let expected = Some(*tuples.get(&states).unwrap_or(&default)).filter(|&cost| cost < 99);
            assert_eq!(whole_cost(&file, &states), expected, "seed {seed}");
            let whole = file.model.completed(states);
            for var in (arity..whole.len()).filter(|_| expected.is_some()) {
                let mut other = whole.clone();
                other[var] = rng.u32(..file.model.domains[var] as u32);
                assert!(other == whole || file.model.cost(&other).is_infinite(), "seed {seed}");
            }
        }
    }
    assert!(sparse > 150, "{sparse}");
}
