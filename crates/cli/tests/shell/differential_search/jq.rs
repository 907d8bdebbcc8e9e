//! Filters made of jq's operators and functions, on inputs of every kind.

use crate::support::Scratch;
use crate::support::generated::{Errors, Random, compare_in};
use crate::support::tools::lacks;

const INPUTS: &str = r#"null¦3¦-2.5¦"a,b é"¦[3,1,2,1]¦["b","a","ab"]¦[[1,2],[3],[]]¦{"a":1,"b":[1,2]}¦{"b":{"a":"x"},"a":null}¦[{"a":2,"b":"x"},{"a":1,"b":"y"},{"a":2}]¦[{"key":"k","value":false}]¦[1e17,0.00001,1e15,0.1,12345678901234567890,"\u0000\u007f\"<"]"#;
const PATHS: &str = ".¦.a¦.b¦.b.a¦.[0]¦.[-1]¦.[]¦.[]?¦.a?¦.[1:]¦.[:2]¦.b[0]¦.[].a¦(.a, .b)";
const LITERALS: &str = r#"1¦2¦0.5¦"a"¦","¦null¦true¦[1]¦{"a":2}¦(1, 2)¦[]¦empty"#;
const FUNCTIONS: &str = r#"length¦keys¦keys_unsorted¦add¦type¦not¦sort¦unique¦min¦max¦reverse¦flatten¦flatten(1)¦to_entries¦from_entries¦tostring¦tojson¦(tojson | fromjson)¦floor¦sqrt¦first¦last¦any¦all¦values¦scalars¦[paths]¦[leaf_paths]¦[..]¦transpose¦explode¦ascii_upcase¦@csv¦@tsv¦@sh¦@html¦@uri¦@base64¦join("-")¦split(",")¦ltrimstr("a")¦startswith("a")¦test("A"; "i")¦gsub("[ab]"; "x")¦[splits(", *")]¦has("a")¦has(0)¦index(1)¦indices(",")¦getpath(["b", "a"])¦setpath(["a"]; 1)¦[range(3)]¦with_entries(.value |= [.])¦walk(if type == "number" then . + 1 else . end)"#;

fn filter(random: &mut Random, depth: usize) -> String {
    if depth == 0 {
        let choices = [PATHS, PATHS, LITERALS, FUNCTIONS, FUNCTIONS][random.below(5)];
        return random.pick(choices).into();
    }
    let [one, two, three] = [depth - 1, depth - 1, 0].map(|depth| filter(random, depth));
    match random.below(12) {
        0 | 1 => format!("({one} | {two})"),
        2 | 3 => format!("({one} {} {two})", random.pick("+¦+¦-¦*¦==¦<¦>=¦and¦or¦,¦//")),
        4 => format!(
            "{}({one})",
            random.pick("map¦select¦sort_by¦group_by¦unique_by¦min_by¦max_by¦contains¦first")
        ),
        5 => format!("[{one}]"),
        6 => format!("{{x: {one}, b, y: {two}}}"),
        7 => format!("(if {one} then {two} else {three} end)"),
        8 => format!("({} {} [{one}])", random.pick(PATHS), random.pick("=¦|=¦+=¦//=")),
        9 => format!("{}({})", random.pick("del¦path"), random.pick(PATHS)),
        10 => format!("(reduce ({one}) as $x ([]; . + [$x, {three}]))"),
        _ => format!(r#""<\({one})\({two})>""#),
    }
}

#[test]
fn filters_give_what_jq_gives() {
    let scratch = Scratch::new();
    // Later versions print numbers and word statuses otherwise.
    if lacks(&["jq"]) || scratch.bash("jq --version").stdout != "jq-1.6\n" {
        return eprintln!("skipped: it needs jq 1.6");
    }
    compare_in(&scratch, Errors::SamePresence, |random| {
        let depth = random.below(3);
        let filter = filter(random, depth);
        let inputs = random.some(4, 6, " ", |random| random.pick(INPUTS).into());
        format!("echo '{inputs}' | jq {} '{filter}'", random.pick("-c¦-c¦-cS¦-cr¦¦-ca"))
    });
}
