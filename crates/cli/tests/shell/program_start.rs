//! What `exec` and `ulimit` pass on to real programs, beside what bash does.

use crate::support::Scratch;

fn assert_as_in_bash(script: &str, first_line: &str) {
    let scratch = Scratch::new();
    let ran = scratch.script(script);
    assert_eq!(ran.stdout.lines().next(), Some(first_line));
    assert_eq!(ran, scratch.bash(script));
}

#[test]
fn exec_names_a_program_or_a_shell_and_not_what_that_starts() {
    let script = r"
        (exec -a other /bin/cat /proc/self/cmdline) | tr '\0' ' '; echo
        (exec -l /bin/cat /proc/self/cmdline) | tr '\0' ' '; echo
        (exec -a other bash -c 'echo $0; /bin/cat /proc/self/cmdline; echo' | tr '\0' ' ')
        (exec -l -a other bash --noprofile -c 'echo $0; shopt -q login_shell'); echo $?
        (exec -a other env /bin/cat /proc/self/cmdline) | tr '\0' ' '";
    assert_as_in_bash(script, "other /proc/self/cmdline ");
}

#[test]
fn a_rule_sees_the_name_that_exec_gives_a_program() {
    let scratch = Scratch::new();
    scratch.file("belay.toml", "commands.deny = ['shred']");
    assert_eq!(scratch.script("exec -a shred /bin/true").status, 127);
    assert_eq!(scratch.script("exec -a other /bin/true").status, 0);
}

#[test]
fn ulimit_reaches_programs_and_inner_shells_and_stays_in_its_subshell() {
    let script = r"
        ulimit -n 100; ulimit -Sn 50; ulimit -S -c 0 -t 77
        /bin/sh -c 'ulimit -n; ulimit -Hn; ulimit -t'; bash -c 'ulimit -n'
        (ulimit -n 8; /bin/sh -c 'ulimit -n'); ulimit -n -t -p; ulimit -Sn hard; ulimit -n
        ulimit 4; ulimit; ulimit -a; ulimit -Ha; set -o posix; ulimit -f";
    assert_as_in_bash(script, "50");
}

#[test]
fn ulimit_stops_a_program_and_not_the_shell_that_hosts_it() {
    let script = r"
        (ulimit -c 0 -f 1; exec /usr/bin/head -c 5000 /dev/zero >big) 2>/dev/null &
        wait $! 2>/dev/null; echo $?; wc -c <big; seq 5000 >big; wc -c <big";
    assert_as_in_bash(script, "153");
}

#[test]
fn time_and_times_count_what_a_program_used() {
    let script = r"
        TIMEFORMAT=%U; { time perl -e '1 while (times)[0] < 0.3'; } 2> used; times > all
        awk '{ print ($1 >= 0.3) }' used; awk -F '[ms]' 'NR == 2 { print ($2 >= 0.3) }' all";
    assert_as_in_bash(script, "1");
}
