//! Generated regular expressions, well formed and not.

use super::{Errors, Random, compare};

fn extended(random: &mut Random, depth: usize) -> String {
    let piece = |random: &mut Random| {
        let atom = match random.below(6) {
            0 if depth > 0 => format!("({})", extended(random, depth - 1)),
            1 | 2 => random
                .pick(r".¦[ab]¦[^a ]¦[a-c]¦[[:upper:]]¦[^[:alpha:]]¦\w¦\W¦\s¦\S¦\.¦[]*-]")
                .into(),
            _ => random.pick("a¦b¦c¦a¦b¦é¦ ¦_").to_owned(),
        };
        atom + random.pick("¦¦¦¦¦¦*¦+¦?¦{2}¦{1,2}¦{,2}¦{1,}")
    };
    random.some(1, 2, "|", |random| random.some(1, 3, "", piece))
}

/// A flag for the syntax, and a pattern in that syntax.
fn pattern(random: &mut Random) -> (&'static str, String) {
    let (start, end) = (random.pick(r"¦¦¦^¦\<¦\b"), random.pick(r"¦¦¦$¦\>¦\b"));
    let pattern = format!("{start}{}{end}", extended(random, 2));
    if random.below(2) == 0 {
        return ("-E", pattern);
    }
    let escaped = |character: char| {
        if "(){}|+?".contains(character) { format!("\\{character}") } else { character.into() }
    };
    ("", pattern.chars().map(escaped).collect())
}

#[test]
fn patterns_match_the_same_text() {
    compare(Errors::SameText, |random| {
        let (syntax, pattern) = pattern(random);
        match random.below(4) {
            0 => format!("grep {syntax} -ob -e '{pattern}' words"),
            1 => format!("grep {syntax} {} -e '{pattern}' words", random.pick("-i¦-x¦-c¦-v")),
            2 => format!("grep {syntax} -c -e '{pattern}' long"),
            _ => format!("sed {syntax} 's/{pattern}/<&>/' words"),
        }
    });
}

#[test]
fn odd_patterns_are_read_the_same_way() {
    compare(Errors::SameText, |random| {
        let pieces = r"a¦b¦a¦b¦.¦*¦+¦?¦^¦$¦|¦\|¦(a)¦\(b\)¦(¦\(¦)¦\)¦{1}¦\{1\}¦{1¦\{1¦{2,1}¦}¦[b-a]¦[a¦\1¦\+¦\-";
        let pattern = random.pick("a¦b¦.").to_owned()
            + &random.some(1, 3, "", |random| random.pick(pieces).into());
        let syntax = random.pick("¦-E");
        match random.below(2) {
            0 => format!("grep {syntax} -n -e '{pattern}' words"),
            _ => format!("sed {syntax} -n '/{pattern}/=' words"),
        }
    });
}

fn perl(random: &mut Random, depth: usize) -> String {
    let piece = |random: &mut Random| {
        let atom = match random.below(9) {
            0 | 1 if depth > 0 => {
                format!("({}{}_?)", random.pick("¦?:¦?>¦?i:"), perl(random, depth - 1))
            }
            2 if depth > 0 => {
                return format!("(?{}{})", random.pick("=¦!"), perl(random, depth - 1));
            }
            3 => {
                return random
                    .pick(r"(?<=a)¦(?<!b)¦(?<=ab| )¦(?<![ab]{2}|^)¦^¦$¦\b¦\B¦(?m)^")
                    .into();
            }
            4 | 5 => random.pick(r".¦[ab]¦[^a ]¦[[:upper:]]¦\w¦\W¦\s¦\d¦\x61¦[]*-]").into(),
            _ => random.pick("a¦b¦c¦a¦b¦ ¦_").to_owned(),
        };
        match random.pick("¦¦¦¦*¦+¦?¦{2}¦{1,2}¦{1,}") {
            "" => atom,
            count => atom + count + random.pick("¦¦?¦+"),
        }
    };
    random.some(1, 2, "|", |random| random.some(1, 3, "", piece))
}

#[test]
fn perl_patterns_match_the_same_text() {
    compare(Errors::SameText, |random| {
        let (first, second) = (perl(random, 2), perl(random, 1));
        let pattern = match random.below(6) {
            0 => format!(r"(?:{first})\K(?:{second})"),
            1 => format!(r"({second})(?:{first})\1"),
            _ => first,
        };
        // In UTF-8 our `\w` knows more letters than this GNU grep's.
        let file = if pattern.contains(r"\K") {
            "short"
        } else {
            random.pick("words¦words¦words¦long")
        };
        let flags =
            random.pick(if file == "long" { "-c" } else { "-ob¦-ob¦-obi¦-n¦-x¦-w¦-v" });
        format!("LC_ALL=C grep -P {flags} -e '{pattern}' {file}")
    });
}
