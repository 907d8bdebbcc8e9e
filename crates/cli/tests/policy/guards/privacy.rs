//! The user's other work: processes outside the session, and closed files in `/tmp`.

use super::*;
use crate::support::tools::lacks;

#[test]
fn an_outside_process_shows_only_its_name() {
    if lacks(&["ps"]) {
        return;
    }
    let scratch = Scratch::new();
    let mut perl = scratch.command("perl");
    let mut outsider = perl.args(["-e", "sleep 600", "--", "--key=hidden"]).spawn().unwrap();
    let id = outsider.id();
    crate::support::eventually(|| {
        std::fs::read(format!("/proc/{id}/cmdline")).is_ok_and(|line| line.starts_with(b"perl"))
    });
    let ran = scratch.script(&format!(
        "ps -o args= -p {id}; /bin/ps -o args= -p {id}
         for cat in cat /bin/cat; do $cat /proc/{id}/{{,task/{id}/}}cmdline | tr '\\0' '\\n'; done
         {{ ps aux; /bin/ps auxww; }} | grep -c 'key=[h]idden'"
    ));
    outsider.kill().and_then(|()| outsider.wait()).unwrap();
    assert_eq!((&*ran.stdout, &*ran.stderr), (&*("perl\n".repeat(6) + "0\n"), ""));
}

#[test]
fn the_sessions_own_processes_and_kept_jobs_show_in_full() {
    if lacks(&["ps"]) {
        return;
    }
    let scratch = Scratch::new();
    let start = "/bin/sh -c 'echo $$ > id; exec /bin/sleep 600' &
                 until [[ -s id && $(</proc/$(<id)/comm) = sleep ]] || ((++n > 3000)); do sleep 0.01; done";
    let show = "ps -o args= -p $(<id); /bin/ps -o args= -p $(<id)";
    let first = scratch.belay(&["--keep-jobs", "-c", &format!("{start}\n{show}")]);
    let later = scratch.script(&format!("{show}; kill $(<id)"));
    assert_eq!(
        [first.stdout, later.stdout],
        ["/bin/sleep 600\n".repeat(2), "/bin/sleep 600\n".repeat(2)]
    );
}

#[test]
fn files_in_shared_folders_that_are_closed_to_others_ask() {
    for shared in ["/tmp", "/dev/shm"] {
        let scratch = Scratch::new();
        let unique = scratch.path(".").parent().unwrap().file_name().unwrap().to_owned();
        let name = format!("{shared}/guards{}", unique.display());
        prepare(&scratch, &format!("echo open > {name}-open; umask 077; echo hidden > {name}-closed
                                    mkdir {name}-folder; cp {name}-open {name}-folder/a; chmod 644 {name}-folder/a"));
        let read =
            |file| ["cat", "/bin/cat"].map(|cat| scratch.script(&format!("{cat} {name}-{file}")));
        let refused = [read("closed"), read("folder/a")];
        scratch.script(&format!("umask 077; echo own > {name}-own"));
        let allowed = [read("open"), read("own")].map(|both| both.map(|ran| ran.stdout));
        prepare(&scratch, &format!("rm -r {name}-*"));
        for ran in refused.as_flattened() {
            assert!(ran.stdout.is_empty() && ran.stderr.contains("belay approve"), "{ran:?}");
        }
        assert_eq!(allowed, [["open\n"; 2], ["own\n"; 2]]);
    }
}
