//! `solve --checkpoint`.

use crate::sandbox::{Sandbox, assert_close};

fn with_grid(side: usize) -> Sandbox {
    let (sandbox, mut text) = (Sandbox::new(), Vec::new());
    aogrid_model::uai::write_model(&mut text, &aogrid_model::generate::grid(side, 2.0, 1)).unwrap();
    sandbox.write("grid.uai", text);
    sandbox
}

#[test]
fn runs_that_stop_at_their_limits_add_up_to_the_answer() {
    let sandbox = with_grid(14);
    let solve = "solve grid.uai --task pr --algorithm elimination --frontier count:500 --threads 1";
    let whole = sandbox.json(solve);
    let mut slices = (1..)
        .map(|n| sandbox.json(&format!("{solve} --checkpoint saved --time-limit {}ms", 20 * n)));
    let last = slices.find(|answer| answer["status"] == "solved").unwrap();
    assert_close(&last["log10"], whole["log10"].as_f64().unwrap());

    let again = sandbox.json(&format!("{solve} --checkpoint saved"));
    assert_eq!(again["log10"], last["log10"]);
    assert_eq!(again["stats"]["workers"], last["stats"]["workers"]);
    assert!(again["seconds"].as_f64() > last["seconds"].as_f64());
}

#[test]
fn a_killed_run_leaves_its_incumbent_and_a_live_one_keeps_others_out() {
    let sandbox = with_grid(60);
    let solve = "solve grid.uai --threads 1 --checkpoint saved";
    let mut run = sandbox.command(&format!("{solve} --time-limit 2m")).spawn().unwrap();
    let holds = |word: &[u8]| {
        let log = std::fs::read(sandbox.path("saved/checkpoint.sqlite-wal")).unwrap_or_default();
        log.windows(word.len()).filter(|&bytes| bytes == word).count()
    };
    // A second snapshot begins only once the first is whole.
    while holds(b"last_lease") < 2 {
        assert!(run.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
    let second = sandbox.command(&format!("{solve} --time-limit 1m")).output().unwrap();
    run.kill().unwrap();
    run.wait().unwrap();
    assert!(String::from_utf8_lossy(&second.stderr).contains("another process is using"));

    let answer = sandbox.json(&format!("{solve} --time-limit 1s"));
    assert_eq!(answer["stats"]["workers"].as_array().unwrap()[0]["name"], "local");
    assert!(answer["log10"].is_number() && answer["seconds"].as_f64() >= Some(2.0));
}

#[test]
fn a_checkpoint_of_another_question_is_refused() {
    let sandbox = with_grid(3);
    sandbox.json("solve pair.uai --over 0 --checkpoint saved");
    for (arguments, difference) in [
        ("grid.uai --over 0", "another model"),
        ("pair.uai --over 0 --observe 1=0", "other evidence"),
        ("pair.uai", "another task"),
        ("pair.uai --over 1", "another query"),
        ("pair.uai --over 0 --best 2", "other options"),
    ] {
        sandbox.assert_refused(&format!("solve {arguments} --checkpoint saved"), difference);
    }
}
