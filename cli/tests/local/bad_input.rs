use crate::sandbox::Sandbox;

#[test]
fn a_bad_file_is_refused_with_its_name_the_line_and_the_cause() {
    let sandbox = Sandbox::new();
    sandbox.write("bad.uai", sandbox.read("pair.uai").replace("\n6\n", "\n5\n"));
    sandbox.write("bad.list", "2\n0 0\n7 0\n");
    for command in ["solve bad.uai", "info bad.uai", "score bad.uai bad.list"] {
        sandbox.assert_refused(command, "error: bad.uai:9: factor 1 lists 5 entries");
    }
    sandbox.assert_refused("solve pair.uai --evidence bad.list", "bad.list:3: variable 7");
    sandbox.assert_refused("solve pair.uai --ordering bad.list", "bad.list:2: variable 0");
    sandbox.assert_refused("solve pair.uai --warm-start bad.list", "bad.list:1: expected MPE");
    sandbox.assert_refused("solve pair.uai --evidence absent", "error: absent: ");
    sandbox.assert_refused("solve .", "error: .: ");
}

#[test]
fn a_bad_option_is_refused_with_what_was_expected() {
    let sandbox = Sandbox::new();
    for (options, expected) in [
        ("--task mmap", "needs a query"),
        ("--algorithm magic", "aobb"),
        ("--frontier count:0", "depth:D"),
        ("--time-limit soon", "500ms"),
        ("--time-limit NaN", "500ms"),
        ("--memory lots", "512MiB"),
        ("--threads 0", "--threads"),
        ("--i-bound 0", "at least 1"),
        ("--observe rain=yes", "the model has no names"),
        ("--observe 1=3", "variable 1 has states 0 to 2"),
        ("--observe 1=0 --observe 1=2", "already observed"),
        ("--evidence x --no-evidence", "cannot be used with"),
    ] {
        sandbox.assert_refused(&format!("solve pair.uai {options}"), expected);
    }
}

#[test]
fn a_file_with_two_readings_is_solved_once_the_reading_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("columns.uai", "BAYES 2 2 2 2 1 0 2 0 1  2 0.5 0.5  4 0.1 0.4 0.9 0.6");
    sandbox.assert_refused("solve columns.uai", "--table-order");
    let result = sandbox.json("solve columns.uai --table-order first-fastest");
    assert_eq!(result["assignment"].to_string(), "[0,1]");

    sandbox.write("pair.uai.evid", "2 0 1 1 2");
    sandbox.assert_refused("solve pair.uai", "--evidence-dialect");
    let result = sandbox.json("solve pair.uai --evidence-dialect pairs");
    assert_eq!(result["assignment"].to_string(), "[1,2]");
}
