use aogrid_model::formats::{ReadOptions, read_model};
use aogrid_model::testing::random_problem;
use aogrid_model::uai::{self, TableOrder};
use aogrid_model::{Model, ReadError, cost_to_log10, generate};
use niffler::Format;

use crate::{assert_refused, compressed, file, read_as};

const PAIR: &str = "MARKOV\n2\n2 3\n2\n1 0\n2 0 1\n\n2\n0.25 4\n\n6\n1 2 3\n4 0 6\n";

fn read(contents: impl AsRef<[u8]>) -> Result<Model, ReadError> {
    read_as("uai", contents).map(|file| file.model)
}

fn read_in_order(contents: &str, order: TableOrder) -> Model {
    let options = ReadOptions { table_order: Some(order), ..ReadOptions::default() };
    read_model(file(contents).path(), options).unwrap().model
}

fn written(model: &Model) -> String {
    let mut text = Vec::new();
    uai::write_model(&mut text, model).unwrap();
    String::from_utf8(text).unwrap()
}

#[track_caller]
fn assert_weight(model: &Model, assignment: &[u32], expected: f64) {
    let weight = (-model.cost(assignment)).exp();
    assert!((weight - expected).abs() < 1e-12, "{weight} is not {expected}");
}

#[track_caller]
fn assert_survives_a_file(model: &Model) {
    let copy = read(written(model)).unwrap();
    assert_eq!((&copy.domains, copy.factors.len()), (&model.domains, model.factors.len()));
    for (copied, factor) in copy.factors.iter().zip(&model.factors) {
        assert_eq!(copied.scope, factor.scope);
        assert!(
            copied.costs.iter().zip(&factor.costs).all(|(a, b)| a == b || (a - b).abs() < 1e-10)
        );
    }
}

#[test]
fn the_last_variable_of_a_scope_changes_fastest() {
    let model = read(PAIR).unwrap();
    assert_weight(&model, &[0, 2], 0.75);
    assert_weight(&model, &[1, 0], 16.0);
    assert_eq!(model.cost(&[1, 1]), f64::INFINITY);
}

#[test]
fn bayesian_rows_are_never_normalised() {
    let model = read("BAYES 2 2 2 2 1 0 2 0 1  2 0.6 0.4  4 0 0 0.1 0.2").unwrap();
    assert_weight(&model, &[0, 0], 0.0);
    assert_weight(&model, &[1, 1], 0.08);
}

#[test]
fn every_compression_and_encoding_gives_the_same_model() {
    let utf16 = format!("\u{feff}{PAIR}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let mut files: Vec<Vec<u8>> = vec![
        utf16,
        format!("\u{feff}{PAIR}").into(),
        PAIR.replace('\n', "\r\n").into(),
        PAIR.replace(' ', "\t").to_lowercase().trim().into(),
        format!("# {}\n{PAIR}# fin", "é ".repeat(50_000)).into(),
    ];
    files.extend(
        [Format::Gzip, Format::Bzip, Format::Lzma, Format::Zstd]
            .map(|format| compressed(PAIR, format)),
    );
    for bytes in files {
        assert_eq!(read(bytes).unwrap(), read(PAIR).unwrap());
    }
}

#[test]
fn a_truncated_archive_is_refused() {
    let bytes = compressed(PAIR, Format::Gzip);
    assert_refused(read(&bytes[..bytes.len() - 6]), "cannot read on");
}

#[test]
fn weights_beyond_the_range_of_a_double_keep_their_value() {
    let tiny = format!("0.{}1", "0".repeat(499));
    let model = read(format!("MARKOV 1 7 1 1 0 7 1e-400 10E+399 0.01e-320 {tiny} +.1 0e999 -0.0"));
    let model = model.unwrap();
    let costs = &model.factors[0].costs;
    for (&cost, expected) in costs.iter().zip([-400.0, 400.0, -322.0, -500.0, -1.0]) {
        assert!((cost_to_log10(cost) - expected).abs() < 1e-10, "{cost} for 1e{expected}");
    }
    assert_eq!(costs[5..], [f64::INFINITY; 2]);
    assert_survives_a_file(&model);
}

#[test]
fn an_entry_that_is_not_a_weight_is_refused_with_its_line() {
    for entry in ["-1", "-1e-400", "nan", "inf", "0,5", "1e", ".", "1e99999999999"] {
        assert_refused(
            read(PAIR.replace("4 0 6", &format!("4 {entry} 6"))),
            ":13: expected an entry of factor 1",
        );
    }
}

#[test]
fn a_malformed_model_is_refused_with_the_line_and_the_cause() {
    for (good, bad, expected) in [
        ("MARKOV", "WCSP", ":1: expected MARKOV or BAYES, found \"WCSP\""),
        ("2 3\n2", "2 0\n2", ":3: variable 1 has 0 states"),
        ("2 3\n2", "2 3.0\n2", ":3: expected the domain size of variable 1"),
        ("2 0 1", "2 0 2", ":6: factor 1 has a bad scope: variable 2 does not exist"),
        ("2 0 1", "2 1 1", ":6: factor 1 names variable 1 twice"),
        ("\n6\n", "\n5\n", ":11: factor 1 lists 5 entries, but its scope (0, 1) has 2 × 3 = 6"),
        ("0 6", "0", ":13: the file ends after 5 of the 6 entries of factor 1"),
        ("0 6", "0 6\n7", ":14: expected the end of the file after the 2 tables"),
        ("0.25", "0.2\x005", "expected text, found the byte 0x00"),
    ] {
        assert_refused(read(PAIR.replace(good, bad)), expected);
    }
}

#[test]
fn no_prefix_of_a_model_is_a_model() {
    for length in 0..PAIR.trim_end().len() {
        assert!(read(&PAIR[..length]).is_err());
    }
}

#[test]
fn lines_are_counted_through_a_long_file() {
    let text = written(&generate::chain(5_000, 2, 1));
    let line = text.lines().count() + 1;
    assert_refused(read(text + "oops"), &format!(":{line}: "));
}

#[test]
fn huge_promises_are_refused_without_allocating() {
    assert_refused(read("MARKOV 99999999999999999 2"), "more than the limit");
    assert_refused(read("MARKOV 1 2 99999999999999999 1 0"), "the file ends");
    assert_refused(read("MARKOV 1 2 1 99999999999999999 0"), "the model has only 1");
    assert_refused(read("MARKOV 3 9999 9999 9999 1 3 0 1 2"), "needs a table of more than");
    let options = ReadOptions { max_bytes: Some(1 << 20), ..ReadOptions::default() };
    let large = file("MARKOV 2 999 999 1 2 0 1");
    assert_refused(read_model(large.path(), options), "does not fit in memory");
}

#[test]
fn rows_that_sum_to_one_only_in_another_order_need_that_order_named() {
    let text = "BAYES 2 2 2 2 1 0 2 0 1  2 0.5 0.5  4 0.1 0.4 0.9 0.6";
    assert_refused(read(text), "--table-order first-fastest");
    assert_weight(&read_in_order(text, TableOrder::FirstFastest), &[1, 0], 0.2);
    assert_weight(&read_in_order(text, TableOrder::LastFastest), &[1, 0], 0.45);
}

#[test]
fn a_comment_after_every_scope_needs_the_order_named() {
    let text = "BAYES 3 2 2 2 3\n1 0 # x\n1 1 # y\n3 0 1 2 # z\n\
                2 0.5 0.5  2 0.5 0.5  8 0 1 0.2 0.8 0.4 0.6 1 0";
    assert_refused(read(text), "--table-order first-parent-fastest");
    assert_weight(&read_in_order(text, TableOrder::FirstParentFastest), &[1, 0, 0], 0.05);
    assert_weight(&read(text.replace("# y", "")).unwrap(), &[1, 0, 0], 0.1);
}

#[test]
fn a_written_model_reads_back_the_same() {
    (0..200).for_each(|seed| assert_survives_a_file(&random_problem(seed).0));
    assert_survives_a_file(&generate::potts(30, 20, 100, 1));
    assert!(written(&read(PAIR).unwrap()).ends_with("0.25 4\n\n6\n1 2 3\n4 0 6\n"));
}
