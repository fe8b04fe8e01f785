use aogrid_model::uai::{self, EvidenceDialect, Observed};
use aogrid_model::{Evidence, Finder, Legend, ReadError};

use crate::{assert_refused, file, four_variables};

fn read(text: &str, dialect: Option<EvidenceDialect>) -> Result<Evidence, ReadError> {
    read_all(text, dialect).map(|observed| match observed {
        Observed::One(evidence) => evidence,
        many => panic!("{many:?}"),
    })
}

fn read_all(text: &str, dialect: Option<EvidenceDialect>) -> Result<Observed, ReadError> {
    let finder = Finder::new(&four_variables(), &Legend::default());
    uai::read_evidence(file(text).path(), &finder, dialect)
}

#[test]
fn both_dialects_give_the_same_observations() {
    for text in ["1 1 2", "1\n1 1 2\n", "2 1 2 1 2", "/* Evidence */\n1\n 1 2"] {
        assert_eq!(read(text, None).unwrap(), [(1, 2)]);
    }
    for text in ["", "0", "1\n0\n"] {
        assert_eq!(read(text, None).unwrap(), []);
    }
}

#[test]
fn a_file_that_fits_both_dialects_asks_which() {
    let text = "2 0 1 3 1";
    assert_refused(read(text, None), "--evidence-dialect");
    assert_eq!(read(text, Some(EvidenceDialect::Pairs)).unwrap(), [(0, 1), (3, 1)]);
    let Ok(Observed::Many(cases)) = read_all(text, Some(EvidenceDialect::Samples)) else {
        panic!()
    };
    assert_eq!([&cases[0].evidence, &cases[1].evidence], [&Ok(vec![]), &Ok(vec![(3, 1)])]);
}

#[test]
fn bad_evidence_is_refused_with_the_line_and_the_cause() {
    for (text, expected) in [
        ("3\n1 1\n2 0", ":1: 3 observations need 6 numbers after the count, but 4 follow"),
        ("2\n2 0\n4 0", ":3: variable 4 does not exist"),
        ("1\n1 3", ":2: variable 1 has states 0 to 2, not 3"),
        ("2\n2 0\n2 1", ":3: variable 2 is both 0 and 1"),
        ("1\n0 -1", ":2: expected a count or an index"),
    ] {
        assert_refused(read(text, None), expected);
    }
}

#[test]
fn evidence_is_found_beside_a_compressed_model() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    std::fs::write(path("x.uai.evid"), "0").unwrap();
    assert_eq!(uai::evidence_beside(&path("x.uai")), Some(path("x.uai.evid")));
    assert_eq!(uai::evidence_beside(&path("x.uai.gz")), Some(path("x.uai.evid")));
    assert_eq!(uai::evidence_beside(&path("y.uai")), None);
}
