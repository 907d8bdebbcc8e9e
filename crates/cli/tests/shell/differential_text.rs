//! Generated calls of the text utilities must do in belay what they do in bash with GNU's tools.

use crate::support::Scratch;
use crate::support::generated::{Errors, Random, compare_in};

fn compare(errors: Errors, case: impl Fn(&mut Random) -> String) {
    compare_in(&Scratch::new(), errors, case);
}

fn number(random: &mut Random) -> String {
    let digits = |random: &mut Random, most| random.some(1, most, "", |r| r.below(10).to_string());
    let sign = random.pick("¦¦-¦+");
    match random.below(6) {
        0 => format!("{sign}{}", digits(random, 21)),
        1 => format!("{sign}{}.{}5", digits(random, 2), digits(random, 2)),
        2 => format!("{sign}{}.{}", digits(random, 12), digits(random, 30)),
        3 => format!("{sign}{}e{}{}", digits(random, 4), random.pick("¦-"), digits(random, 3)),
        4 => format!("{sign}0x{}{}", digits(random, 18), random.pick("¦.8¦p-3¦.fp9")),
        _ => random.pick("0¦-0¦¦inf¦-nan¦'a¦'é¦ 7¦1x¦9.9999995¦.5¦1e4932¦1e-4940¦010").into(),
    }
}

fn escapes(random: &mut Random) -> String {
    random.some(0, 5, "", |random| {
        random.pick(r#"a¦é¦ ¦\¦\\¦\0¦\1¦7¦\x¦\u¦\U¦e9¦4¦\n¦\e¦\c¦\"¦\?¦~¦#¦=¦*"#).into()
    })
}

fn directive(random: &mut Random, conversions: &str) -> String {
    let flags = random.some(0, 2, "", |random| random.pick("-¦+¦ ¦#¦0").into());
    let (width, precision) = (random.pick("¦¦1¦9¦24"), random.pick("¦¦.¦.0¦.1¦.3¦.17¦.30"));
    format!("%{flags}{width}{precision}{}", random.pick(conversions))
}

#[test]
fn printf_converts_numbers() {
    compare(Errors::SamePresence, |random| {
        let format = random.some(1, 4, "|", |r| directive(r, "d¦i¦u¦o¦x¦X¦f¦f¦e¦E¦g¦g¦G¦a¦A¦ld"));
        format!("printf '{format}\\n' {}", random.some(0, 8, " ", |r| format!("\"{}\"", number(r))))
    });
}

#[test]
fn printf_and_echo_convert_text() {
    compare(Errors::SamePresence, |random| {
        let (before, directive) = (escapes(random), directive(random, "s¦b¦b¦c¦q"));
        let words = random.some(1, 3, " ", |random| format!("'{}'", escapes(random)));
        format!(
            "printf '{before}|{directive}|' {words}; echo -e {words}; printf %q \"$(echo -e {words} | tr -d '\\0')\""
        )
    });
}

#[test]
fn times_are_formatted() {
    compare(Errors::SameText, |random| {
        let letters =
            "a¦A¦b¦B¦c¦C¦d¦D¦e¦F¦g¦G¦H¦I¦j¦k¦l¦m¦M¦N¦p¦P¦q¦r¦R¦s¦S¦T¦u¦U¦V¦w¦W¦x¦X¦y¦Y¦z¦:z¦Z";
        let format = random.some(3, 3, "|", |random| {
            format!(
                "%{}{}{}",
                random.pick("¦¦¦-¦_¦0¦^¦#"),
                random.pick("¦¦¦1¦6¦12"),
                random.pick(letters)
            )
        });
        let (zone, seconds) = (random.pick("UTC¦EST5¦IST-5:30"), random.below(1 << 31));
        format!(
            "export TZ={zone}; date -d @{seconds}.025 '+{format}'; printf '%({format})T' {seconds}"
        )
    });
}

#[test]
fn seq_counts() {
    compare(Errors::SameText, |random| {
        let value = |random: &mut Random| {
            random.pick("0¦1¦-1¦2.50¦.1¦0.3¦-.7¦10¦007¦1e1¦15e-1¦+3¦2.").to_owned()
        };
        let options = random.pick("¦¦-w¦-w¦-f %.1f¦-f %g¦-f %.20e");
        format!("seq -s, {options} {}", random.some(1, 3, " ", value))
    });
}

fn sort_key(random: &mut Random) -> String {
    let position = |random: &mut Random| {
        let letters = random.pick("¦¦¦¦b¦n¦r¦nr¦g¦h¦V¦M¦f¦d¦i¦fr");
        format!("{}{}{letters}", 1 + random.below(3), random.pick("¦¦¦.1¦.2¦.4"))
    };
    format!("-k {}", random.some(1, 2, ",", position))
}

fn table(random: &mut Random, most_lines: usize) -> String {
    let pieces = "a¦B¦b¦é¦ ¦ ¦\\t¦:¦:¦1¦2¦10¦007¦0¦-¦.¦5K¦m¦~¦.gz¦Jan¦feb¦e2¦_¦\\001¦commonstart";
    random.some(0, most_lines, "\\n", |random| random.some(0, 7, "", |r| r.pick(pieces).into()))
}

#[test]
fn sort_orders() {
    compare(Errors::SameText, |random| {
        let flags = random.flags(3, "-r¦-u¦-s¦-b¦-f¦-t:¦-t:¦-t ' '");
        let kind = random.pick("¦¦¦-n¦-g¦-h¦-V¦-V¦-M¦-d¦-i¦-c¦-m");
        let keys = random.some(0, 2, " ", sort_key);
        format!("printf -- '{}' > f; sort {flags} {kind} {keys} f", table(random, 40))
    });
}

#[test]
fn filters_agree() {
    compare(Errors::SameText, |random| {
        let list = random.some(1, 3, ",", |random| random.pick("1¦2¦4¦2-¦-2¦2-3¦3-5").into());
        let set = |r: &mut Random| {
            r.some(1, 3, "", |r| {
                r.pick("a¦b¦0-9¦a-f¦[:upper:]¦[:lower:]¦[:space:]¦[x*]¦[y*2]¦:¦\\n").into()
            })
        };
        let command = match random.below(8) {
            0 => format!(
                "cut -d: -f {list} {}",
                random.flags(2, "-s¦--complement¦--output-delimiter=++")
            ),
            1 => format!("cut -c {list} {}", random.flags(2, "--complement¦--output-delimiter=+")),
            2 => format!("uniq {}", random.flags(4, "-c¦-d¦-u¦-D¦-i¦-f 1¦-s 2¦-w 1¦-w 1")),
            3 => format!(
                "tr {} '{}' '{}'",
                random.flags(2, "-c¦-s¦-t¦-ds"),
                set(random),
                set(random)
            ),
            4 => format!(
                "od {}",
                random.flags(3, "-c¦-a¦-t x1z¦-t d2¦-t u8¦-f¦-A n¦-A x¦-w8¦-j 3¦-N 9")
            ),
            5 => format!("wc {}", random.flags(3, "-l¦-w¦-m¦-c¦-L")),
            6 => format!("head {} {}", random.pick("-n¦-c"), random.pick("0¦1¦5¦-0¦-1¦-5")),
            _ => format!("tail {} {}", random.pick("-n¦-c"), random.pick("0¦1¦5¦+0¦+1¦+5")),
        };
        format!("printf -- '{}' > f; {command} < f", table(random, 12))
    });
}

/// Two texts that are alike, from so few different lines that many sets of changes are as short.
fn related_texts(random: &mut Random) -> [String; 2] {
    let (most, rarity) = ([8, 30, 400][random.below(3)], 2 + random.below(8));
    let line = |random: &mut Random| match random.below(rarity) {
        0 => random.pick("¦¦}").to_owned(),
        _ if rarity < 6 => random.pick("a¦b¦¦a ¦A¦a  b¦a b").to_owned(),
        _ => random.below(2000).to_string(),
    };
    let old: Vec<String> = (0..random.below(most)).map(|_| line(random)).collect();
    let mut new = old.clone();
    for _ in 0..=random.below(6) {
        let start = random.below(new.len() + 1);
        let end = new.len().min(start + random.below(most / 4));
        let added: Vec<String> = (0..random.below(most / 4)).map(|_| line(random)).collect();
        new.splice(start..end, added);
    }
    [old, new].map(|lines| lines.join("\\n") + random.pick("\\n¦\\n¦\\n¦"))
}

#[test]
fn diff_finds_the_same_changes() {
    compare(Errors::SameText, |random| {
        let [old, new] = related_texts(random);
        let style = random.pick("¦¦-u¦-u¦-U 0¦-U 1¦-c¦-C 1¦-pu¦-q¦-y -W 21");
        let flags =
            random.flags(2, if style.starts_with("-y") { "-i¦-b" } else { "¦¦¦-i¦-b¦-w¦-Z¦-B¦-d" });
        format!("printf '{old}' > f; printf '{new}' > g; diff {style} {flags} -L f -L g f g")
    });
}
