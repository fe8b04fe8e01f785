//! Files with names, cases and costs.

use std::fs::File;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, assert_close, success};

const KETTLE: &str = "network kettle {}
variable Power { type discrete [2] { 230, 0 }; }
variable Lid { type discrete [2] { shut, =open }; }
variable Boils { type discrete [2] { yes, no }; }
probability (Power) { table 0.9, 0.1; }
probability (Lid) { table 0.75, 0.25; }
probability (Boils | Power, Lid) { (0, shut) 0, 1; (230, =open) 0.4, 0.6; (0, =open) 0, 1; (230, shut) 1, 0; }";

fn kettle() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("kettle.bif", KETTLE);
    sandbox
}

#[test]
fn questions_and_answers_go_by_name() {
    let sandbox = kettle();
    assert_close(&sandbox.json("solve kettle.bif --task pr --observe power=0")["log10"], -1.0);
    let answer = sandbox.json("solve kettle.bif --over Lid,Power --observe Boils=no");
    assert_eq!(
        answer["by_name"]["assignment"],
        json!({"Power": "230", "Lid": "=open", "Boils": "no"})
    );
    assert!(sandbox.stdout("solve kettle.bif").contains("Power=230 Lid=shut Boils=yes"));
    sandbox.assert_refused("solve kettle.bif --observe Boil=no", "the nearest name is \"Boils\"");
}

#[test]
fn a_likelihood_weighs_the_states() {
    for weights in ["1,3", "=open:3,shut:1"] {
        let answer =
            kettle().json(&format!("solve kettle.bif --task mar --likelihood Lid={weights}"));
        assert_close(&answer["by_name"]["marginals"]["Lid"]["shut"], 0.5);
    }
    kettle().assert_refused("solve kettle.bif --likelihood Lid=1", "2 states, but 1 weights");
}

#[test]
fn impossible_evidence_names_the_observations_that_conflict() {
    for task in ["map", "pr", "mar", "mmap --over Lid"] {
        let answer = kettle().json(&format!("solve kettle.bif --task {task} --observe Lid=shut --observe Power=0 --observe Boils=yes"));
        assert_eq!(answer["status"], "infeasible");
        assert_eq!(answer["by_name"]["conflict"], json!({"Power": "0", "Boils": "yes"}));
    }
}

#[test]
fn each_row_gets_its_answer_or_its_error() {
    let sandbox = kettle();
    sandbox.write("cases.csv", "id,Power,Boils\n=1+1,230,no\nb,120,no\nc,0,yes\n");
    let output = sandbox.command("solve kettle.bif --cases cases.csv").output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(
        String::from_utf8_lossy(&output.stderr)
            .contains("row 2 (line 3): variable Power has no state")
    );
    let text = String::from_utf8(output.stdout).unwrap();
    let lines: Vec<_> = text.lines().collect();
    assert_eq!(lines[0], "row,id,status,log10,lower_log10,upper_log10,Power,Lid,Boils,note");
    assert!(
        lines[1].starts_with("1,'=1+1,solved,") && lines[1].ends_with(",230,'=open,no,"),
        "{text}"
    );
    assert!(
        lines[2].starts_with("2,b,error,") && lines[3].contains("together: Power=0, Boils=yes"),
        "{text}"
    );

    sandbox.write("kettle.bif.evid", "3\n1 0 1\n0\n2 0 0 1 1\n");
    let text = sandbox.stdout("solve kettle.bif --task pr --json");
    assert_eq!(text.lines().count(), 3);
    for (line, expected) in text.lines().zip([0.1, 1.0, 0.225f64]) {
        assert_close(&serde_json::from_str::<Value>(line).unwrap()["log10"], expected.log10());
    }
}

#[test]
fn converting_keeps_the_distribution_and_spares_the_input() {
    let sandbox = kettle();
    let marginals = |model| {
        sandbox.json(&format!("solve {model} --task mar --observe 2=1"))["marginals"].take()
    };
    for step in ["kettle.bif a.uai.gz", "a.uai.gz b.LG", "b.LG c.bif", "kettle.bif d.bif"] {
        sandbox.stdout(&format!("convert {step}"));
    }
    assert_close(&marginals("c.bif")[0][0], marginals("kettle.bif")[0][0].as_f64().unwrap());
    let piped =
        sandbox.command("solve -").stdin(File::open(sandbox.path("d.bif")).unwrap()).output();
    assert!(success(piped.unwrap()).contains("Lid=shut"));
    sandbox.assert_refused("convert kettle.bif kettle.bif", "will not write over it");
    sandbox.assert_refused("convert kettle.bif e.net", "pass --to");
}

#[test]
fn a_cost_model_answers_in_its_own_units_and_hides_auxiliary_variables() {
    let sandbox = Sandbox::new();
    let all: String = (1..=30).map(|var| format!("{var} ")).collect();
    let each: String = (1..=30).map(|var| format!("{} -{var} 0\n", 1_000_000_040 - var)).collect();
    sandbox.write("long.wcnf", format!("h {all}0\n{each}"));
    let answer = sandbox.json("solve long.wcnf --best 2 --output long.MPE");
    assert_eq!(
        (&answer["cost"], &answer["lower_cost"], &answer["log10"]),
        (&json!(1_000_000_010), &json!(1_000_000_010), &json!(null))
    );
    assert_eq!(answer["solutions"][1]["cost"], 1_000_000_011);
    assert_eq!(answer["assignment"].as_array().unwrap().len(), 30);
    assert_eq!(sandbox.json("score long.wcnf long.MPE")["cost"], answer["cost"]);
    assert_eq!(
        sandbox.json("solve long.wcnf --warm-start long.MPE")["by_name"]["assignment"]["x30"],
        "true"
    );
    sandbox.assert_refused("solve long.wcnf --task pr", "no probabilities");

    sandbox.write("long.cnf", format!("{all}0\n"));
    let counted = sandbox.json("solve long.cnf --task mar --observe x1=false");
    assert_close(&counted["log10"], (2f64.powi(29) - 1.0).log10());
    assert_eq!(counted["marginals"].as_array().unwrap().len(), 30);
}
