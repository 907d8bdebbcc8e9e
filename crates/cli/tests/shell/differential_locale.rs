//! Order, characters and numbers in the user's locale, against bash and the real tools.

use crate::support::Scratch;
use crate::support::generated::{Errors, Random, compare_in};
use crate::support::tools::lacks;

const INSTALLED: [&str; 3] = ["en_US.UTF-8", "de_DE.UTF-8", "sv_SE.UTF-8"];
const LOCALES: &str = "en_US.UTF-8¦en_US.UTF-8¦de_DE.UTF-8¦sv_SE.UTF-8¦C.UTF-8¦C";
const PIECES: &str = "a¦A¦b¦B¦z¦Z¦ä¦Ä¦å¦é¦É¦ß¦ss¦_¦-¦.¦ ¦1¦2¦10¦,¦日¦я¦+¦K¦.c¦.H";

fn word(random: &mut Random) -> String {
    random.some(1, 4, "", |random| random.pick(PIECES).into())
}

/// A command that prints a few lines.
fn lines(random: &mut Random) -> String {
    format!("printf '%s\\n' {}", random.some(2, 9, " ", |random| format!("'{}'", word(random))))
}

/// Runs each case in a subshell whose locale is chosen in one of several ways.
fn compare(scratch: &Scratch, case: impl Fn(&mut Random) -> String) {
    if lacks(&INSTALLED) {
        return;
    }
    compare_in(scratch, Errors::SamePresence, |random| {
        let variable = random.pick("LC_ALL¦LC_ALL¦LANG¦LANG=C.UTF-8 LC_COLLATE¦LC_COLLATE=C LANG");
        let locale = random.pick(LOCALES);
        format!("(unset LC_ALL; export LC_MESSAGES=C {variable}={locale}; {})", case(random))
    });
}

fn with_files() -> Scratch {
    let scratch = Scratch::new();
    let names = "a B c.H c.c C.a _x .h é E z Z å ä 10 9 a-b a.b ab a_b aB README read.me";
    for (number, name) in names.split(' ').enumerate() {
        scratch.file(&format!("d/{name}"), "x".repeat(number % 3));
    }
    scratch.file("e/B", "other").file("e/b", "").file("e/é", "").file("E/a", "").file("d-e/a", "");
    scratch.bash("touch -d 2020-03-04 d/*; touch -d 2021-10-04 d/[a-c]*");
    scratch
}

#[test]
fn sort_and_comm() {
    compare(&Scratch::new(), |random| match random.below(5) {
        0 => {
            let flags = random.flags(2, "-1¦-2¦-3¦--check-order");
            let [first, second] = [(); 2].map(|()| lines(random) + random.pick("| sort¦| sort¦"));
            format!("{first} >1; {second} >2; comm {flags} 1 2")
        }
        1 => format!(
            "{} | sort >1; {} | sort >2; sort -m 1 2 | sort -c",
            lines(random),
            lines(random)
        ),
        _ => {
            let flags = random.flags(3, "-r¦-u¦-s¦-f¦-b¦-k2¦-k1,1¦-k1.2r¦-t.¦-k2,2n");
            let kind = random.pick("¦¦¦-n¦-h¦-d¦-V");
            format!("{} | sort {flags} {kind} | uniq -c", lines(random))
        }
    });
}

#[test]
fn names_of_files() {
    compare(&with_files(), |random| match random.below(3) {
        0 => format!("ls {} d", random.flags(3, "-a¦-r¦-S¦-t¦-X¦-v¦-m¦--group-directories-first")),
        _ => random.pick("echo d/*¦echo [dEe]*/*¦echo d/[a-c]*¦ls e E d-e¦ls -R e E").into(),
    });
}

#[test]
fn comparisons_and_ranges() {
    compare(&Scratch::new(), |random| {
        let (left, right) = (word(random), word(random));
        let range = random.pick("[a-z]¦[A-Z]¦[^a-zA-Z0-9]¦[a-f]¦[0-9]");
        match random.below(6) {
            0 => format!("[[ '{left}' {} '{right}' ]]", random.pick("<¦>")),
            1 => format!("[ '{left}' '<' '{right}' ]"),
            2 => format!("awk 'BEGIN {{ print (\"{left}\" < \"{right}\") }}'"),
            3 => format!("[[ '{left}' =~ ^{range}+ ]]; echo \"$BASH_REMATCH\""),
            4 => format!("{} | sed 's/{range}/#/g'", lines(random)),
            _ => format!("{} | grep '^{range}'", lines(random)),
        }
    });
}

#[test]
fn numbers_of_printf() {
    compare(&Scratch::new(), |random| {
        let format = random.pick("%'d¦%'12d|¦%'-12d|¦%'+d¦%'u¦%.2f¦%'.1f¦%'012.1f¦%g¦%e¦%8.3f");
        let number = random.pick("1¦999¦1000¦-1234567¦123456789012¦1.5¦1,5¦1234,5");
        format!("printf \"{format}\\n\" {number}")
    });
}

/// Runs `script` in both shells with just these variables for the locale.
#[track_caller]
fn agrees(scratch: &Scratch, variables: &[(&str, &str)], script: &str) {
    let [theirs, ours] = ["bash".into(), scratch.binary()].map(|shell| {
        let mut command = scratch.command(shell);
        scratch
            .run(command.env_remove("LC_ALL").envs(variables.iter().copied()).args(["-c", script]))
    });
    assert_eq!(
        (ours.stdout, ours.status),
        (theirs.stdout, theirs.status),
        "{variables:?}: {script}"
    );
}

#[test]
fn a_missing_or_unnamed_locale_is_c() {
    if lacks(&INSTALLED) {
        return;
    }
    let scratch = with_files();
    let script = "x=é; echo ${#x} d/*; ls d; echo é | wc -m; LC_ALL=yy_YY.UTF-8; echo ${#x} d/*";
    for variables in [
        &[][..],
        &[("LANG", "xx_XX.UTF-8")],
        &[("LANG", "en_US.UTF-8")],
        &[("LANG", "en_US.UTF-8"), ("LC_TIME", "xx_XX.UTF-8")],
    ] {
        agrees(&scratch, variables, script);
    }
}

#[test]
fn a_locale_is_never_read_from_a_path() {
    let script = "x=é; LC_ALL=/usr/lib/locale/C.utf8 bash -c 'echo ${#1}' - $x";
    assert_eq!(Scratch::new().script(script).stdout, "2\n");
}

#[test]
fn what_is_left_to_the_real_program_agrees_with_the_rest() {
    if lacks(&INSTALLED) {
        return;
    }
    let scratch = with_files();
    scratch.file("big", "x".repeat(1500));
    let script = "date -d @0; date -d @0 '+%x %-B'; ls -lh big d; du -bh big; seq 1 0.5 2
        echo 'café olé' | grep -oP '\\w+'
        printf '%s\\n' Mai Dez Mär May | sort -M; printf '%s\\n' 1,5 1.2 1,25 | sort -g
        ls d | sort | join - <(ls d) && comm -3 <(ls d) <(cd d; printf '%s\\n' *); diff -rq d e | sort | wc -l";
    for locale in INSTALLED {
        agrees(&scratch, &[("LANG", locale), ("LC_MESSAGES", "C")], script);
        agrees(&scratch, &[("LC_COLLATE", locale)], "diff -r d e");
    }
}

#[test]
fn a_long_input_with_nuls_and_near_ties() {
    if lacks(&INSTALLED) {
        return;
    }
    let pieces = format!("{PIECES}¦\0¦\n¦\n¦\n");
    let text = Random(1).some(100_000, 100_000, "", |random| random.pick(&pieces).into());
    let scratch = Scratch::new();
    scratch.file("text", text);
    for locale in INSTALLED {
        agrees(
            &scratch,
            &[("LANG", locale)],
            "sort -S 64K text | sha256sum; sort -ru text | sha256sum",
        );
    }
}
