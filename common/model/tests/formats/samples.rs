//! One network in each of its formats, and a small file in each of the others.

pub const UAI: &str = "BAYES\n3\n2 3 2\n3\n1 0\n1 1\n3 0 1 2\n2\n0.4 0.6\n3\n0.2 0.3 0.5\n12\n\
    0.1 0.9 0.2 0.8 0.3 0.7 0.45 0.55 1 0 0.6 0.4\n";
pub const BIF: &str = r#"// A valve
network "the valve" { property "a } in quotes" ; }
variable Shift { type discrete [ 2 ] { 2, 0 }; property position = (1, 2); }
variable Heat { type discrete[3] { <20, very hot, "a, b" }; }
variable Leak { type discrete [2] { yes no }; }
probability ( Shift ) { table 0.4, 0.6; }
probability ( Heat ) { default 0.2 0.3 0.5; }
probability ( Leak | Shift, Heat ) { /* out of order */
  (0, "a, b") 0.6, 0.4;
  (2, <20) 0.1, 0.9;
  (0, very hot) 1, 0;
  (2, very hot) 0.2, 0.8;
  (0, <20) 0.45, 0.55;
  default 0.3, 0.7;
}
"#;
pub const XMLBIF: &str = r#"<?xml version="1.0"?>
<!DOCTYPE BIF [ <!ELEMENT BIF ( NETWORK )*> ]>
<BIF VERSION="0.3"><NETWORK><NAME>valve</NAME>
<VARIABLE TYPE="nature"><NAME>Shift</NAME><OUTCOME>2</OUTCOME><OUTCOME>0</OUTCOME></VARIABLE>
<VARIABLE><NAME>Heat</NAME><PROPERTY/>
 <OUTCOME>&lt;20</OUTCOME><OUTCOME>very hot</OUTCOME><OUTCOME><![CDATA[a, b]]></OUTCOME></VARIABLE>
<variable><name>Leak</name><outcome>yes</outcome><outcome>no</outcome></variable>
<DEFINITION><FOR>Shift</FOR><TABLE>0.4 0.6</TABLE></DEFINITION>
<DEFINITION><FOR>Heat</FOR><TABLE>0.2 0.3 0.5</TABLE></DEFINITION>
<DEFINITION><FOR>Leak</FOR><GIVEN>Shift</GIVEN><GIVEN>Heat</GIVEN>
 <TABLE>0.1 0.9 0.2 0.8 0.3 0.7<!-- second shift -->0.45 0.55 1 0 0.6 0.4</TABLE></DEFINITION>
</NETWORK></BIF>
"#;
pub const NET: &str = r#"% A valve
net { node_size = (80 40); }
node Shift { states = ("" ""); subtype = number; state_values = (2 0); }
discrete node Heat { label = "Heat; \"C\""; states = ("<20" "very hot" "a, b"); }
node Leak { states = (yes no); }
potential (Shift) { data = (0.4 0.6); }
potential (Heat |) { data = (0.2 0.3 0.5); }
potential (Leak | Shift Heat) { data = (((0.1 0.9) (0.2 0.8) (0.3 0.7)) % Shift=2
  ((0.45 0.55) (1 0) (0.6 0.4))); }
"#;
pub const ERGO: &str = "3\n2 3 2\n0\n0\n2 0 1\n/* Probabilities */\n2\n0.4 0.6\n3\n0.2 0.3 0.5\n12\n\
    0.1 0.9 0.2 0.8 0.3 0.7 0.45 0.55 1 0 0.6 0.4\n/* Names */\nShift Heat Leak\n\
    /* Labels */\n2 0\ncold warm hot\nyes no\n";
pub const LG: &str = "MARKOV\n2\n2 2\n1\n2 0 1\n4\n-1.5 0 800 -inf\n";
pub const WCSP: &str =
    "pairs 3 3 4 20\n2 3 3\n0 1 0\n-2 0 1 2 2\n0 0 0\n1 2 20\n2 0 2 2 -1\n1 2 0 1\n0 17\n";
pub const CNF: &str = "c three models\np cnf 3 3\n1 -2 0 2\nc within a clause\n3 3 0\n-1 1 0\n";
pub const WCNF: &str = "c no header\nh 1 2 0\n30 -1 0\n4 -2\n 3 0\n9 -3 0\n";

pub const ALL: [(&str, &str); 9] = [
    ("uai", UAI),
    ("bif", BIF),
    ("xml", XMLBIF),
    ("net", NET),
    ("erg", ERGO),
    ("LG", LG),
    ("wcsp", WCSP),
    ("cnf", CNF),
    ("wcnf", WCNF),
];
