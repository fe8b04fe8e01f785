//! `info`, `score` and `generate`.

use crate::sandbox::{Sandbox, assert_close};

#[test]
fn info_reports_size_determinism_and_width() {
    let sandbox = Sandbox::new();
    let info = sandbox.json("info pair.uai");
    for (field, expected) in [("variables", 2), ("entries", 8), ("zero_entries", 1), ("width", 1)] {
        assert_eq!(info[field], expected, "{field}");
    }
    assert!(sandbox.stdout("info pair.uai").contains("12.5% of the entries are zero"));
}

#[test]
fn score_trusts_only_the_assignment() {
    let sandbox = Sandbox::new();
    sandbox.write("boast.json", r#"{"log10": 99, "assignment": [0, 1]}"#);
    sandbox.write("zero.MPE", "MPE\n2 1 1\n");
    assert_close(&sandbox.json("score pair.uai boast.json")["log10"], 2f64.log10());
    assert!(sandbox.json("score pair.uai zero.MPE")["log10"].is_null());
    sandbox.assert_refused("score pair.uai boast.json --observe 0=1", "the evidence says 1");
}

#[test]
fn every_kind_of_generated_model_depends_on_its_seed_and_can_be_read() {
    let sandbox = Sandbox::new();
    for kind in ["grid", "pedigree", "noisy-or", "cnf", "chain", "potts"] {
        sandbox.stdout(&format!("generate {kind} --seed 3 --output model.uai"));
        assert_eq!(sandbox.read("model.uai"), sandbox.stdout(&format!("generate {kind} --seed 3")));
        assert_ne!(sandbox.read("model.uai"), sandbox.stdout(&format!("generate {kind}")));
        sandbox.stdout("info model.uai");
    }
}

#[test]
fn absurd_sizes_are_refused_and_not_generated() {
    let sandbox = Sandbox::new();
    sandbox.assert_refused("generate cnf --variables 99 --literals 70", "table entries");
    sandbox.assert_refused("generate pedigree --typed 2", "from 0 to 1");
}

#[test]
fn simulate_gives_the_answer_of_solve_and_says_that_it_is_simulated() {
    let sandbox = Sandbox::new();
    sandbox.stdout("generate grid --output grid.uai");
    let command = "simulate grid.uai --workers 3 --threads 2 --faults 1";
    let simulated = sandbox.json(command);
    assert_close(&simulated["log10"], sandbox.json("solve grid.uai")["log10"].as_f64().unwrap());
    assert_eq!(simulated["simulated"]["cores"], 6);
    assert!(sandbox.stdout(command).contains("every time here is virtual"));
    sandbox.assert_refused("simulate grid.uai --workers 100 --threads 100", "at most 4096");
    sandbox.assert_refused("simulate grid.uai --workers 2 --memory 1MiB", "raise --memory");
    sandbox.assert_refused(&format!("{command} --algorithm sprbfaoo"), "--threads 1");
}

#[test]
fn info_says_in_words_how_hard_a_model_is() {
    let sandbox = Sandbox::new();
    assert!(sandbox.stdout("info pair.uai").contains("takes a second or less"));
    sandbox.stdout("generate potts --variables 60 --edges 900 --output dense.uai");
    assert_eq!(sandbox.json("info dense.uai")["difficulty"], "hard");
}

#[test]
fn a_log_is_plain_lines_or_else_only_json() {
    let sandbox = Sandbox::new();
    sandbox.stdout("generate potts --variables 60 --edges 900 --output dense.uai");
    sandbox.write("dense.uai.evid", "1 0 0");
    let log = |options: &str| {
        let output = sandbox
            .command(&format!("solve dense.uai {options}"))
            .env("AOGRID_LOG", "off")
            .output()
            .unwrap();
        String::from_utf8(output.stderr).unwrap()
    };
    assert!(!log("--time-limit 1.5").contains(['\r', '\x1b']));
    for (options, level) in [("--time-limit 1.5", "INFO"), ("--observe 0=1", "ERROR")] {
        let text = log(&format!("{options} --log-format json"));
        let lines: Vec<serde_json::Value> =
            text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        assert_eq!(lines.last().unwrap()["level"], level);
    }
}

#[test]
fn completions_know_the_options() {
    for shell in ["bash", "zsh", "fish"] {
        assert!(Sandbox::new().stdout(&format!("completions {shell}")).contains("likelihood"));
    }
}
