use aogrid_model::cases::{Case, read_cases};
use aogrid_model::{Evidence, Finder, ReadError};

use crate::samples::{BIF, UAI};
use crate::{assert_refused, file, read_as, utf16};

pub const CASES: &str = "Shift,Leak,Heat\n0,yes,\n,,\n2,,very hot\n";

pub fn finder(extension: &str, text: &str) -> Finder {
    let file = read_as(extension, text).unwrap();
    Finder::new(&file.model, &file.legend)
}

fn read(text: impl AsRef<[u8]>) -> Result<Vec<Case>, ReadError> {
    read_cases(file(text).path(), &finder("bif", BIF), None, None)
}

fn evidence(cases: Vec<Case>) -> Vec<Evidence> {
    cases.into_iter().map(|case| case.evidence.unwrap()).collect()
}

#[test]
fn a_name_counts_before_an_index_and_a_slip_gets_the_nearest() {
    let finder = finder("bif", BIF);
    assert_eq!(
        [finder.state(0, "0"), finder.state(2, "1"), finder.state(2, "YES")],
        [Ok(1), Ok(1), Ok(0)]
    );
    assert_refused(finder.state(0, "1"), "no state \"1\"");
    assert_refused(finder.state(1, "vrey hot"), "is \"very hot\"");
    assert_refused(finder.variable("Laek"), "the nearest name is \"Leak\"");
    assert_eq!(finder.split("heat=>=3"), Ok((1, ">=3")));
}

#[test]
fn a_table_saved_another_way_has_the_same_cases() {
    let expected = [vec![(0, 1), (2, 0)], vec![], vec![(0, 0), (1, 1)]];
    for bytes in [
        CASES.as_bytes(),
        CASES.replace('\n', "\r\n").as_bytes(),
        CASES.replace('\n', "\r").as_bytes(),
        CASES.replace('\n', "\n\n \n").as_bytes(),
        CASES.replace(',', " ; ").as_bytes(),
        CASES.replace("very hot", "very\u{a0}ｈot").as_bytes(),
        CASES.to_uppercase().trim_end().as_bytes(),
        &utf16(&CASES.replace(',', "\t")),
        format!("\u{feff}Valves, tested in May\n,,\n{CASES}").as_bytes(),
        format!("sep=;\n{}", CASES.replace(',', ";").replace('\n', ";\n")).as_bytes(),
        format!("Leak,,\n{}", CASES.replace(",yes", ", \"yes\"")).as_bytes(),
        b",Shift,Leak,Heat\n0,0.0,yes,\n1,,,\n2,2.0,,very hot\n",
        b"\"\",\"ID\",\"Shift\",\"Leak\",\"Heat\"\n\"1\",7,0,\"yes\",NA\n\"2\",8,NA,NA,NA\n\"3\",9,2,NA,\"very hot\"\n",
    ] {
        assert_eq!(evidence(read(bytes).unwrap()), expected, "{}", bytes.escape_ascii());
    }
}

#[test]
fn a_bad_row_has_its_line_and_loses_no_other() {
    let cases = read("Shift,Leak\n0,maybe\n\n2\n0,\"no\n2,no,no\n2,no\n").unwrap();
    let lines: Vec<_> = cases.iter().map(|case| (case.line, case.evidence.is_ok())).collect();
    assert_eq!(lines, [(2, false), (4, false), (5, false), (6, false), (7, true)]);
}

#[test]
fn a_stray_quote_or_a_blank_cell_costs_no_row() {
    for (text, expected) in [
        ("Leak,id\nno,\"a\nno,b\nno,c\n", &[false, true, true][..]),
        ("id,Leak\n\",no\nb,no\n\",no\nd,no", &[false, true, false, true]),
        ("id,Leak\n\"a\nb\",nope\n\"c\nd\",no\n", &[false, true]),
        ("Leak\r\nno\r\n\r\nyes\r\n\r\n", &[true; 3]),
    ] {
        let found: Vec<_> = read(text).unwrap().iter().map(|case| case.evidence.is_ok()).collect();
        assert_eq!(found, expected, "{text:?}");
    }
}

#[test]
fn a_header_that_is_in_doubt_is_refused() {
    assert_refused(read("Shift,Laek\n0,no\n"), ":1: column 2: there is no variable \"Laek\"");
    assert_refused(read("Shfit;Laek\n0;no\n"), "the nearest name is \"Shift\"");
    assert_refused(read("Leak,leak\nno,no\n"), "two columns");
    assert_refused(read("Leak\n"), "no case");
    assert_refused(
        read_cases(file("A,B\n0,1\n1,0\n").path(), &finder("uai", UAI), None, None),
        "no names",
    );
}
