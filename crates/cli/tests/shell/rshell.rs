//! rshell's write mode and services, and which of the utilities that came with them give way to
//! real programs.

use crate::support::Scratch;
use crate::support::tools::lacks;

#[test]
fn a_write_needs_both_the_mode_and_the_suffix_and_can_be_undone() {
    let scratch = Scratch::new();
    scratch.file("logs/a", "one\n").file("logs/b", "two\n").file("logs/c", "three\n");
    let content = || ["logs/a", "logs/b", "logs/c"].map(|name| scratch.read(name)).concat();
    let run = |root, mode| {
        let script = "echo new > logs/a; truncate -s 1 logs/b; logrotate -f logs/c";
        scratch.belay(&["-p", root, "--mode", mode, "--allow-all-commands", "-c", script])
    };
    for (root, mode) in
        [("logs:rw", "read-only"), ("logs:ro", "remediation"), ("logs", "remediation")]
    {
        assert_eq!(run(root, mode).status, 1, "{root} {mode}");
        assert_eq!(content(), "one\ntwo\nthree\n", "{root} {mode}");
    }
    assert_eq!(run("logs:rw", "remediation").status, 0);
    assert_eq!(content(), "new\nt");
    assert_eq!(scratch.belay(&["undo"]).status, 0);
    assert_eq!(content(), "one\ntwo\nthree\n");

    // The way to release the space, which the message gives, leaves belay working.
    let note = run("logs:rw", "remediation").stderr;
    let folder = note.split_once("can delete ").and_then(|(_, rest)| rest.split_once(" while"));
    let folder = folder.and_then(|(folder, _)| folder.strip_prefix("@TOP@/")).expect("it is named");
    std::fs::remove_dir_all(scratch.path(&format!("../{folder}"))).unwrap();
    assert_eq!(scratch.belay(&["undo"]).status, 1);
    assert_eq!(scratch.script("echo again > logs/c").status, 0);
    assert_eq!(scratch.belay(&["undo"]).status, 0);
    assert_eq!(content(), "new\nt");
}

#[test]
fn an_installed_program_is_preferred_unless_another_procfs_is_named() {
    if lacks(&["jq", "free"]) {
        return;
    }
    let scratch = Scratch::new();
    let script = "jq --help; free --help; jq -nc '[1] | tostream'";
    assert_eq!(scratch.script(script).stdout, scratch.bash(script).stdout);
    scratch.file("proc/meminfo", "MemTotal: 77 kB\n");
    let ran = scratch.belay(&["--proc-path", "proc", "-c", "free | awk 'NR == 2 { print $2 }'"]);
    assert_eq!(ran.stdout, "77\n");
}

#[test]
fn lsof_and_pmap_match_the_real_ones_where_procfs_is_readable() {
    if lacks(&["lsof", "pmap"]) {
        return;
    }
    let scratch = Scratch::new();
    let belay = scratch.binary().display().to_string();
    let ran = scratch.bash(&format!(
        r#"mkfifo ready; echo text > log
        cat 3>> log 4< log < ready > /dev/null 2>&1 & exec 5> ready; rm log
        until [ "$(cut -d ' ' -f 2,3 /proc/$!/stat)" = '(cat) S' ]; do sleep 0.05; done
        for call in "pmap $!" "lsof -w -p $!" "lsof -w -a +L1 -p $!"; do
            diff <($call) <('{belay}' -p /proc,/usr --allow-all-commands -c "$call") && echo same
        done"#
    ));
    assert_eq!((&*ran.stdout, &*ran.stderr), ("same\nsame\nsame\n", ""));
}

const JOURNAL_WRITER: &str = "/lib/systemd/systemd-journal-remote";
const BOOTS: [&str; 2] = ["11111111111111111111111111111111", "22222222222222222222222222222222"];

/// A host under `host/`, whose journal systemd's own tool has written.
fn host_with_journal() -> Option<Scratch> {
    if lacks(&[JOURNAL_WRITER, "journalctl"]) {
        return None;
    }
    let web = "_SYSTEMD_UNIT=web.service\nSYSLOG_IDENTIFIER=web\n_PID=40";
    let mut entries: Vec<_> =
        (0..1200).map(|number| format!("{web}\nMESSAGE=request {number}")).collect();
    entries.extend([
        // Long enough to be compressed.
        format!("{web}\nMESSAGE={}", "long ".repeat(400).trim_end()),
        "_SYSTEMD_UNIT=db.service\n_COMM=db\n_PID=41\nMESSAGE=private".into(),
        "_SYSTEMD_UNIT=db.service\nUNIT=web.service\n_PID=41\nMESSAGE=forged".into(),
        "UNIT=web.service\nSYSLOG_IDENTIFIER=systemd\n_PID=1\nMESSAGE=Stopped web.".into(),
        "_TRANSPORT=kernel\nSYSLOG_IDENTIFIER=kernel\nMESSAGE=Out of memory".into(),
        format!("{web}\nMESSAGE\n\x08\0\0\0\0\0\0\0one\ntwo."),
    ]);
    let export = entries.iter().enumerate().map(|(number, fields)| {
        let (time, boot) = (1_700_000_000 + number, BOOTS[usize::from(number >= 1198)]);
        format!(
            "__REALTIME_TIMESTAMP={time}000000\n__MONOTONIC_TIMESTAMP={}\n_BOOT_ID={boot}\n_HOSTNAME=box\n{fields}\n\n",
            number + 1
        )
    });
    let scratch = Scratch::new();
    scratch
        .file("export", export.collect::<String>())
        .file("proc/sys/kernel/random/boot_id", "22222222-2222-2222-2222-222222222222\n")
        .folder("host/var/log/journal");
    let written =
        scratch.bash(&format!("{JOURNAL_WRITER} -o host/var/log/journal/system.journal export"));
    assert_eq!(written.status, 0, "{written:?}");
    Some(scratch)
}

fn journalctl(scratch: &Scratch, arguments: &str) -> crate::support::Ran {
    let script = format!("TZ=UTC journalctl {arguments}");
    let host = ["--host-prefix", "host", "--proc-path", "proc", "--allow-all-commands"];
    let grants = ["--allowed-services", "web:read,idle.service:read,systemd-journald.service:read"];
    scratch.belay(&[&host[..], &grants, &["-c", &script]].concat())
}

#[test]
fn journalctl_prints_what_the_real_one_does() {
    let Some(scratch) = host_with_journal() else { return };
    let real = |arguments: &str| {
        scratch.bash(&format!("TZ=UTC journalctl -D host/var/log/journal {arguments}")).stdout
    };
    for arguments in [
        "-u web -n 9",
        "-u web.service -u idle -n 900 -o cat",
        "-u idle",
        "-u web --since '2023-11-14 22:33:19'",
        "--disk-usage",
    ] {
        let ran = journalctl(&scratch, arguments);
        assert_eq!((ran.stdout, &*ran.stderr), (real(arguments), ""), "{arguments}");
    }
    for arguments in ["-u web", "-k"] {
        let expected = real(&format!("{arguments} -b {}", BOOTS[1]));
        assert!(expected.contains(" box "), "{expected}");
        assert_eq!(journalctl(&scratch, &format!("{arguments} -b")).stdout, expected);
    }
}

#[test]
fn journalctl_is_bounded_and_keeps_to_its_grants() {
    let Some(scratch) = host_with_journal() else { return };
    for (arguments, count) in [("-qu web", 100), ("-u web", 100), ("-u web -n all", 1000)] {
        let ran = journalctl(&scratch, arguments);
        assert_eq!(ran.stdout.matches(" box ").count(), count);
        assert_eq!(ran.stderr.contains("only the latest"), !arguments.starts_with("-q"));
    }
    for since in ["today", "-5min", "'2 hours ago'"] {
        assert_eq!(
            journalctl(&scratch, &format!("-u web --since {since}")).stdout,
            "-- No entries --\n"
        );
    }
    let refused = journalctl(&scratch, "-u web -u db");
    assert_eq!((refused.status, &*refused.stdout), (1, ""));
    assert!(refused.stderr.contains("--allowed-services db.service:read"), "{refused:?}");
}
