//! Orderings and results.

use aogrid_model::uai;

use crate::{assert_refused, file, four_variables};

#[test]
fn an_ordering_names_every_variable_once() {
    let read = |text| uai::read_ordering(file(text).path(), &four_variables());
    assert_eq!(read("# by min-fill\n4\n2 0 3 1\n").unwrap(), [2, 0, 3, 1]);
    assert_refused(read("3 0 1 2"), "has 3 variables, but the model has 4");
    assert_refused(read("4\n0 1 2\n1"), ":3: variable 1 is listed twice");
    assert_refused(read("4 0 1 2 4"), "variable 4 does not exist");
    assert_refused(read("4 0 1 2"), "the file ends");
}

#[test]
fn an_assignment_is_read_from_either_kind_of_result() {
    let mut written = Vec::new();
    let assignment = Some([1, 2, 0, 1].map(Some).to_vec());
    uai::write_result(&mut written, &aogrid_model::Answer { assignment, ..Default::default() })
        .unwrap();
    assert_eq!(written, b"MPE\n4 1 2 0 1\n");
    let json = br#" {"status": "solved", "assignment": [1, 2, 0, 1]}"#;
    for bytes in [&written[..], json, b"MAP\n4 0 0 0 0\n-BEGIN-\n4 1 2 0 1"] {
        assert_eq!(
            uai::read_assignment(file(bytes).path(), &four_variables().domains).unwrap(),
            [1, 2, 0, 1].map(Some)
        );
    }
}

#[test]
fn a_result_that_does_not_fit_the_model_is_refused() {
    for (text, expected) in [
        ("PR\n-1.5", ":1: expected MPE"),
        ("MMAP\n2 1 0 1 0", ":2: variable 1 is listed twice"),
        ("MMAP\n1 9 0", "variable 9 does not exist"),
        ("MPE\n", "expected an assignment"),
        ("MPE\n3 0 0 0", ":2: the result has 3 variables, but the model has 4"),
        ("MPE\n4 0 0 2 0", ":2: variable 2 has states 0 to 1, not 2"),
        (r#"{"assignment": null}"#, "holds no assignment"),
        (r#"{"assignment": [0, 3, 0, 0]}"#, "variable 1 has states 0 to 2, not 3"),
        (r#"{"assignment": [0,"#, "line 1"),
    ] {
        assert_refused(
            uai::read_assignment(file(text).path(), &four_variables().domains),
            expected,
        );
    }
}
