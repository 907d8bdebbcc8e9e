//! Generated sed scripts.

use super::{Errors, Random, compare};

fn address(random: &mut Random) -> String {
    let (first, last) =
        (random.pick("1¦2¦3¦5¦$¦/a/¦/^b/¦/B/I¦2~2¦0~3"), random.pick("2¦4¦7¦$¦/b/¦+1¦+2¦~2¦~3"));
    let selection = match random.below(9) {
        0..4 => return String::new(),
        4..6 => first.to_owned(),
        6..8 => format!("{first},{last}"),
        _ => "0,/a/".to_owned(),
    };
    selection + random.pick("¦¦¦!")
}

fn command(random: &mut Random, depth: usize) -> String {
    let action = match random.below(8) {
        0 if depth > 0 => format!("{{\n{}\n}}", random.some(1, 3, "\n", |random| command(random, depth - 1))),
        1 | 2 => format!(
            "s/{}/{}/{}",
            random.pick(r"\(a\)¦\(b*\)¦\(^\)¦\(.\)$¦\(\w\+\) *¦\(\n\)¦\([ac]\)\1*¦\(x\)*"),
            random.pick(r"¦X¦[&]¦\1\1¦\n¦\U&x\Ey¦\u\1¦\L\u&Z¦\&\/\t¦\x26"),
            random.pick("¦g¦2¦2g¦p¦gp¦I¦Mg"),
        ),
        3 => random.pick("a one¦i\\\n  two\\\nthree¦c four\\tx¦a\\  five¦r short¦R short¦r missing¦w /dev/stdout").into(),
        _ => random.pick("p¦p¦d¦D¦P¦n¦N¦N¦g¦G¦h¦H¦x¦=¦l¦l 5¦z¦F¦q¦Q3¦b¦t¦T¦b end¦t end¦y/abé/Éx\\n/").to_owned(),
    };
    address(random) + &action
}

/// `D` starts again without reading, which never ends if something keeps adding a newline.
fn may_not_end(script: &str) -> bool {
    script.contains('D') && ["G", "H", "x", "g", "\\n"].iter().any(|adder| script.contains(adder))
}

#[test]
fn scripts_run_as_in_gnu_sed() {
    compare(Errors::SameText, |random| {
        let mut scripts =
            std::iter::repeat_with(|| random.some(1, 4, "\n", |random| command(random, 2)));
        let script =
            scripts.find(|script| !may_not_end(script)).expect("there is no end of scripts");
        let files = random.some(1, 2, " ", |random| {
            random.pick("words¦words¦short¦short¦empty¦missing¦odd").into()
        });
        // After an empty match GNU sed steps by a byte, and so cuts characters in two. We do not.
        let locale = if script.contains('*') { "LC_ALL=C" } else { "" };
        let script = if locale.is_empty() { script } else { script.replace(['é', 'É'], "e") };
        format!("{locale} sed {} '{script}\n:end' {files}", random.flags(1, "-n¦-n¦-s"))
    });
}

#[test]
fn faults_in_scripts_are_reported_as_in_gnu_sed() {
    compare(Errors::SameText, |random| {
        let pieces =
            r"1¦0¦,¦$¦/a/¦/¦!¦{¦}¦;¦ ¦p¦q¦s/a/b/¦s/a¦y/a/¦b/¦g¦2¦\¦#¦+1¦1~¦k¦a¦=¦:¦I¦s/a/\1/";
        let expression = |random: &mut Random| {
            format!("-e '{}'", random.some(1, 4, "", |random| random.pick(pieces).into()))
        };
        format!("sed -n {} short", random.some(1, 2, " ", expression))
    });
}
