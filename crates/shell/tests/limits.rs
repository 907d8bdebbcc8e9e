//! Each limit, and the ways round it that have been thought of, under a cap on memory and time.

#![cfg(test)]
#![allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "tests set up real files")]

mod support;

use std::time::Duration;

use belay_shell::{Output, RunOptions, UndoError, UndoOptions};
use support::{lines, session, text};

const STOPPED: u8 = 120;

/// Each line of `scripts` must stop at `setting`, after which `fitting` must still run.
#[track_caller]
fn expect_stops(setting: &str, before: &str, scripts: &str, fitting: &str) {
    let (_top, mut session) = session(setting);
    for script in lines(scripts) {
        session.reset();
        assert_eq!(session.run(before).status, 0);
        let Output { status, stdout, stderr, .. } = session.run(format!("{script}\necho went on"));
        let stderr = text(&stderr);
        assert_eq!(status, STOPPED, "{script}\n{stderr}");
        assert!(stderr.contains(&format!("`{setting}` under [limits]")), "{script}\n{stderr}");
        assert!(!stdout.ends_with(b"went on\n"), "{script}");
    }
    session.reset();
    let output = session.run(fitting);
    assert_eq!((output.status, text(&output.stderr)), (0, String::new()));
}

#[test]
fn memory_held_by_the_shell() {
    let scripts = r#"
        for ((i = 0; ; i++)); do declare v$i="$big"; done
        for ((i = 0; ; i++)); do declare v$i; done
        for ((i = 0; ; i++)); do a[i]=; done
        declare -A a; for ((i = 0; ; i++)); do a[$i$big]=; done
        mapfile a < <(yes)
        for ((i = 0; ; i++)); do eval "f$i() { : '$big'; }"; done
        for ((i = 0; ; i++)); do alias a$i="$big"; done
        for ((i = 0; ; i++)); do hash -p "/$big" a$i; done
        while :; do pushd -n "$big" >/dev/null; done
        f() { local v=$big; f; }; f
        f() { v=$big f; }; f
        f() { f "$big"; }; f
        f() { set -- "$big"; f; }; f
        f() { x=$big$(f); }; f
        f() { x=${big#$(f)}; }; f
        f() { x=$(echo "$big"; f); }; f
        f() { f <<< "$big"; }; f
        f() { for w in "$big"; do f; done; }; f
        f() { case $big in *) f; esac; }; f
        f() { (big+=x; f); }; f
        f() { f; }; f
        c='bash -c "$c"'; export big c; bash -c "$c"
        for i in {1..100}; do { big+=x; sleep 600; } & done; wait
        : "$big"{1..100}
        : {1..1000}{1..1000}
        : $(seq 100000)
        eval "$(yes ':;' | head -20000 | tr -d '\n')"
        [[ $big =~ ((((((((((((((((((((((((((((((((((((((((((((.*)))))))))))))))))))))))))))))))))))))))))))) ]]
    "#;
    let fitting = r#"printf -v big %100000s x; for i in {1..300}; do
        a=("$big" "$big"); q[i]=$big; unset 'q[i]'; x=$(cat <<< "$big"); f() { local v=$1; }; f "$x"
    done"#;
    expect_stops(r#"memory = "4MiB""#, "printf -v big %100000s x", scripts, fitting);
}

/// Each would end well, or at another limit, if what it holds were not counted.
#[test]
fn memory_held_on_the_way() {
    let scripts = r#"
        f() { a[$(f)]=$big; }; f
        f() { v=$big : > $(f); }; f
        f() { : "${map[$big]:-$(f)}"; }; f
        f() { : "${v/$big/$(f)}"; }; f
        f() { map=([$big]=$(f)); }; f
        f() { printf -v 'a[$(f)]' %100000s; }; f
        f() { (BASH_ARGV0=$big; f); }; f
        f() { declare a=("$big") b=$(f); }; f
        alias a=$big; f() { (unalias b 2>&-; f); }; f
        export c=': "$(printf %100000s)"; bash -c "$c"'; bash -c "$c"
        c=$(yes nohup | head -100); : "$big"; $c true
        p='${p@P}'$(printf %500s | sed 's/ /$v/g'); : "${p@P}"
        for i in {1..9}; do eval "{ sleep 600; $commands } &"; done
        for i in {1..9}; do eval ": <(sleep 600; $commands)"; done
        for i in {1..100}; do eval "f$i() { :; } <<E"$'\n'"$big"$'\n'E; done
        for i in {1..100}; do eval "f$i() { a=( #$big"$'\n); }'; done
        f() { for ((i = 0; i < 30000; i++)); do local v$i; unset v$i; done; }; f
        for ((i = 0; i < 30000; i++)); do declare "v$i[1/0]=1" 2>&-; done
        v=$(printf %020000d); for i in {1..400}; do eval "true $v &"; wait $!; done
        v=$(yes '~:' | head -50000 | tr -d '\n'); eval "v=$v"
        compgen -W "${big// /a }" b
        printf -v v %900000s; v=$(tr ' ' '\1' <<< "$v"); declare -p v
        printf -v v %300000s; : *${v// //}
    "#;
    let before =
        "declare -A map; printf -v big %100000s; commands=$(yes ':;' | head -1000 | tr -d '\n')";
    let fitting = r#"printf -v big %100000s; set -- "$big" "$big"; c='(shift 0; ((++n > 50)) || eval "$c")'; eval "$c"
        for i in {1..100}; do printf -v 'a[i]' 'x\0%s' "$big"; { :; } & wait; done"#;
    let (_top, mut session) = session("memory = '4MiB'\nnesting = 200");
    for script in lines(scripts) {
        session.reset();
        assert_eq!(session.run(before).status, 0);
        let stderr = text(&session.run(script).stderr);
        assert!(stderr.contains("`memory = "), "{script}\n{stderr}");
    }
    session.reset();
    assert_eq!(session.run(fitting).status, 0);
    let wrapped = format!("{}{}", "eval ".repeat(15), "a ".repeat(2000));
    assert!(session.check(wrapped).is_err_and(|error| error.to_string().contains("`memory = ")));
}

#[test]
fn memory_held_by_utilities() {
    let scripts = r#"
        yes | tac
        yes | tail -n 1000000000
        yes | head -n -1000000000
        yes | TMPDIR=/nonexistent sort
        yes "$line" | grep -B 1000000000 n
        yes | rg -U 'n\ny'
        yes "$line" | sed -n H
        yes | sed -n -e ':a;R /dev/stdin' -e ba
        diff <(yes) <(yes n)
        diff <(seq 100000) <(seq 2 100001)
        awk 'BEGIN { for (;;) a[i++] }'
        awk -v s="$line" 'BEGIN { for (;;) print s | "cat" }'
        awk -v s="$line$line$line$line$line" 'function f() { return s f() } BEGIN { f() }'
        awk 'BEGIN { split(sprintf("%100000s", ""), a, "") }'
        printf %500000s | grep -o .
        for i in {1..10}; do { printf %1000000s; sleep 600; } | tac & done; wait
    "#;
    let fitting = "seq 10000 | tac | tail -n 5000 | awk '{ a[$1] } END { exit length(a) != 5000 }'";
    expect_stops(r#"memory = "4MiB""#, "printf -v line %1000s", scripts, fitting);
}

#[test]
fn sort_spills_when_memory_is_short() {
    let (_top, mut session) = session(r#"memory = "4MiB""#);
    let output = session.run("seq -f %0100.0f 60000 | sort -r | sed -n '1p;$p' | cut -c96-");
    assert_eq!((text(&output.stdout), text(&output.stderr)), ("60000\n00001\n".into(), "".into()));
}

#[test]
fn a_session_that_ran_out_of_memory_can_go_on() {
    let (_top, mut session) = session(r#"memory = "4MiB""#);
    session.run("kept=yes; printf -v big %100000s");
    for _ in 0..3 {
        assert_eq!(session.run("while :; do a+=(\"$big\"); done").status, STOPPED);
        assert_eq!(session.run("unset a; b=$big$big; echo $kept").stdout, b"yes\n");
    }
}

#[test]
fn script_size() {
    let scripts = format!(
        r#"{}
        eval ": $long"
        bash -c ": $long"
        yes '#' | head -1000 > f; . ./f
        yes '#' | head -1000 > f; bash f
        (echo '{{'; yes :) | bash
        yes p | sed -f - /dev/null
        awk "BEGIN {{ $long }}""#,
        ":;".repeat(600)
    );
    expect_stops(
        r#"script_size = "1KiB""#,
        "printf -v long %2000s",
        &scripts,
        "yes : | head -1000 | bash",
    );
    assert!(session(r#"script_size = "1KiB""#).1.check(":;".repeat(600)).is_err());
}

#[test]
fn value_size() {
    let scripts = r#"
        v=x; while :; do v=$v$v; done
        while :; do v+=0123456789; done
        v=$(yes)
        printf -v v %2000000000s
        read v < <(yes | tr -d '\n')
        mapfile v < <(yes | tr -d '\n')
        printf -v v %9000s; : "${v// /$v}"
        a=({1..200}); printf -v v %9000s; : "${a[@]/#/$v}"
        printf -v v %9000s; : "$v" "$v"
        printf -v v %9000s; cat <<< "$v$v"
        awk 'BEGIN { "yes" | getline }'
    "#;
    expect_stops(r#"value_size = "10kB""#, "", scripts, "printf -v v %10000s; v=$v");
}

#[test]
fn line_length() {
    let commands = "cut -f2|sort|uniq|rev|nl|grep y|rg y|sed p|sed -u p|awk 1|awk -v RS=ab 1|strings -n 999999999";
    let mut scripts: String = commands.split('|').map(|it| format!("endless | {it}\n")).collect();
    scripts += r#"
        printf %1000s | cut -d " " -f1- --output-delimiter="$(printf %1000s)"
        echo x | sed ':a;s/.*/&&/;ba'
        echo x | sed ':a;h;G;ba'
        awk 'BEGIN { for (s = "x"; ; ) s = s s }'
        awk 'BEGIN { s = sprintf("%200000s", "") }'
        printf %1000000s > f; tac f"#;
    let endless = r"endless() { while :; do printf %10000s; done; }";
    expect_stops(
        r#"line_length = "100kB""#,
        endless,
        &scripts,
        "printf '%90000s\n' | sed p | grep -q ' '",
    );
}

#[test]
fn regex_size() {
    let scripts = r#"
        [[ a =~ $long ]]
        grep "$long" <<< a
        grep -P "$long" <<< a
        yes | grep -Ff - /dev/null
        rg "$long" <<< a
        sed "/$long/p" <<< a
        awk "/$long/" <<< a
        awk -v r="$long" '$0 ~ r' <<< a
        find . -regex "$long"
    "#;
    expect_stops(r#"regex_size = "100B""#, "printf -v long %0101d 0", scripts, "[[ a =~ a+ ]]");
}

#[test]
fn nesting() {
    let scripts = r#"
        f() { f; }; f
        f() { (f); }; f
        f() { f | cat; }; f
        f() { f & wait; }; f
        f() { cat <(f); }; f
        c='eval "$c"'; eval "$c"
        echo '. ./f' > f; . ./f
        export c='bash -c "$c"'; bash -c "$c"
        $(yes env | head -100) true
        $(yes command | head -100) true
        p='${p@P}'; : "${p@P}"
        x=x; : $((x))
        awk 'function f() { f() } BEGIN { f() }'
    "#;
    expect_stops("nesting = 30", "", scripts, "f() { (($1 == 0)) || f $(($1 - 1)); }; f 20");
}

#[test]
fn words() {
    let scripts = r#"
        : {1..9223372036854775807}
        : {a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}
        : $(seq 101)
        set -- {1..60}; : "$@" "$@"
        while :; do a+=(x); done
        read -a a <<< "$(seq -s ' ' 200)"
        mkdir -p {1..9}; : */../*/../*/../*/../*/../*/../*/../*/../*/../*/../*
    "#;
    expect_stops("words = 100", "", scripts, ": {1..99}");
}

#[test]
fn jobs() {
    let scripts = "while :; do sleep 600 & done\n while :; do : <(sleep 600); done";
    expect_stops("jobs = 5", "", scripts, "for i in {1..50}; do true & wait; done");
}

#[test]
fn threads() {
    let scripts = r#"
        eval "$(yes 'cat |' | head -20) cat"
        f() { f | f; }; f
        while :; do sleep 600 & done
        yes | xargs -P 20 -n 1 true
    "#;
    expect_stops("threads = 10", "", scripts, "for i in {1..50}; do echo | cat | cat; done");
}

#[test]
fn descriptors() {
    let scripts = r#"
        while :; do exec {fd}< f; done
        f() { f < f; }; f
        paste $(yes f | head -30)
        awk 'BEGIN { for (;;) print > ++i }'
    "#;
    expect_stops("descriptors = 20", "echo > f", scripts, "cat $(yes f | head -100)");
}

#[test]
fn slow_searches_end_at_the_deadline() {
    let (_top, mut session) = session("");
    let before = r"shopt -s extglob; seq 300000 | tr -d '\n' | tr 0-9 aaabbbabab > f
        printf %1000000s | tr ' ' a > as; a=$(<as); printf -v zeros %01000000d";
    assert_eq!(session.run(before).status, 0);
    let scripts = r#"
        grep -E 'a[ab]{20000}c' f
        grep -E '\B(a[ab]{20000}c|éc)' <(echo -n é; cat f)
        grep -E '^(a*)*(a*)*\1\2b' as as as as as as as as; while :; do :; done
        grep -oE 'a*b|a' as | wc -l
        rg 'a[ab]{20000}c' f
        sed -E 's/(a[ab]{20000})c/\1/' f
        awk '/a[ab]{20000}c/' f
        awk -F 'a*b|a' '{ print NF }' as
        [[ $(<f) =~ a[ab]{20000}c ]]
        [[ $a == *$(printf %30000s | tr ' ' '?')b* ]]
        : "${a/+(a)b}"
        : "${a%%+(a)b}"
        (IFS=$(<f); while :; do : $zeros; done)
        [[ ${a::20000} == *!(!(*b))c ]]
    "#;
    let options = RunOptions::new().timeout(Duration::from_millis(300));
    for script in lines(scripts) {
        let output = session.run_with(script, &options);
        assert!(output.timed_out, "{script}\n{}", text(&output.stderr));
    }
}

/// Each is one command that would go on past the cap on processor time.
#[test]
fn slow_commands_end_at_the_deadline() {
    let (_top, mut session) = session("");
    let before = r"printf -v big %010000000d 1; many() { yes -- $1 | head -$2 | tr -d '\n'; }
        lengths=$(many '${#big}' 100000); copies=$(many 'v=$big@' 100000 | tr @ ' ')
        folders=$(many a/ 1000000); tests=$(many '$big&&' 100000)";
    assert_eq!(session.run(before).status, 0);
    let scripts = r#"
        eval ": $lengths"
        eval "$copies"
        cd "$folders"
        eval "[[ $tests a ]]"
    "#;
    let options = RunOptions::new().timeout(Duration::from_millis(500));
    for script in lines(scripts) {
        let output = session.run_with(script, &options);
        assert!(output.timed_out, "{script}\n{}", text(&output.stderr));
    }
}

#[test]
fn a_search_that_might_have_been_slow_has_the_same_answer() {
    let (_top, mut session) = session("");
    let output = session.run(
        r"printf '%020000d-ab-é.\n' 0 > f; r='x{9999}|-(a|ab)-?(\w)\b'
        grep -cE $r f; grep -oE $r f; rg -or '$2$1' $r f; sed -E s/$r/\\2\\1/ f | tr -d 0; grep -oP '\w\.' f",
    );
    assert_eq!(text(&output.stdout), "1\n-ab-é\nba\néab.\né.\n");
}

#[test]
fn nothing_overflows_a_small_stack() {
    let nest = |open: &str, inside: &str, close: &str, depth| {
        [&open.repeat(depth), inside, &close.repeat(depth)].concat()
    };
    let mut scripts = vec![
        "f() { f; }; f".to_owned(),
        "x='-(-(-(-(x))))'; : $((x))".into(),
        "awk 'function f() { return 1 + f() } BEGIN { f() }'".into(),
        format!("f() {{ : {}; }}; f", nest("${a:-", "$(f)", "}", 90)),
        format!("x={}x; : $((x))", "~".repeat(190)),
    ];
    for depth in [48, 95, 190, 2000] {
        scripts.extend([
            format!("f() {}; declare -f f; f", nest("{ ", ":", "; }", depth)),
            nest("echo \"$(", ":", ")\"", depth),
            format!(": {}", nest("{a,", "b", "}", depth)),
            format!(": $(({}))", nest("(", "1", ")", depth)),
            format!(": $(({}))", nest("a[", "1", "]", depth)),
            format!("[[ {} ]]", nest("! ( ", "a", " )", depth)),
            format!("[[ a == {} ]]", nest("!(", "a", ")", depth)),
            format!("test {}", nest("\\( ", "a", " \\)", depth)),
            format!("find . {}", nest("! \\( ", "-true", " \\)", depth)),
            format!("printf %11000s | grep -E '{}'", nest("(a|", "b", ")+", depth)),
            format!("rg '{}' <<< a", nest("(a|", "b", ")+", depth)),
            format!("grep -P '{}' <<< a", nest("(?=a|", "b", ")", depth)),
            format!("sed '{}' <<< a", nest("{", "p", "}", depth)),
            format!("awk 'BEGIN {{ print {} }}'", nest("-(", "1", ")", depth)),
            format!("awk 'BEGIN {{ print 1{} }}'", "+1".repeat(depth)),
            format!("awk '{}' <<< a", nest("{ if (1) ", "x++", "}", depth)),
        ]);
    }
    let work = move || {
        let (_top, mut session) = session("nesting = 300");
        for script in scripts {
            let _ = (session.check(&script), session.is_incomplete(&script));
            let output = session.run(&script);
            assert!(matches!(output.status, 0..=2 | STOPPED), "{}", text(script.as_bytes()));
        }
    };
    std::thread::Builder::new().stack_size(64 << 10).spawn(work).unwrap().join().unwrap();
}

#[test]
fn a_panic_does_not_reach_the_caller() {
    let (top, mut session) = session("");
    session.run("echo old > f");
    session.run("echo new > f");
    let undone = session.undo(&UndoOptions::new().progress(|_, _| panic!("planted")));
    assert!(matches!(undone, Err(UndoError::Failed(_))));
    session.undo(&UndoOptions::new()).unwrap();
    assert_eq!(std::fs::read(top.path().join("work/f")).unwrap(), b"old\n");

    let options = RunOptions::new().on_output(|_, bytes| assert_ne!(bytes, b"planted\n"));
    for script in ["echo planted", "sleep 600 | echo planted", "yes | { sleep .01; echo planted; }"]
    {
        let output = session.run_with(script, &options);
        assert_eq!(output.status, 134, "{script}");
        assert!(text(&output.stderr).contains("internal error"), "{script}");
        assert_eq!(session.run("echo fine").stdout, b"fine\n");
    }
}
