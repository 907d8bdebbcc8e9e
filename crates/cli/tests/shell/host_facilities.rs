//! Utilities that need something of the host: an ICMP socket, or a second file system.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use crate::support::Scratch;

#[test]
fn ping_counts_the_replies_from_loopback() {
    let scratch = Scratch::new();
    // As whoever runs the tests, since only root may have a socket on some hosts.
    let mut command = std::process::Command::new(scratch.binary());
    command.current_dir(scratch.path(".")).env_clear();
    let ran = scratch.run(command.args([
        "--allowed-commands",
        "ping",
        "-c",
        "ping -c 2 -i 200ms -W 30 127.0.0.1",
    ]));
    if ran.stderr.contains("cannot open an ICMP socket") {
        return eprintln!("skipped: {}", ran.stderr);
    }
    assert_eq!((ran.status, &ran.stderr[..]), (0, ""));
    assert!(ran.stdout.contains("64 bytes from 127.0.0.1: icmp_seq=2 ttl="), "{ran:?}");
    assert!(ran.stdout.contains("2 packets transmitted, 2 received, 0% packet loss"), "{ran:?}");
}

/// What `script` prints when `$FAR` is a writable folder on another file system.
fn with_another_file_system(script: &str) -> Option<String> {
    let (scratch, far) = (Scratch::new(), tempfile::tempdir_in("/dev/shm").ok()?);
    let device = |path| fs::metadata(path).expect("it exists").dev();
    if device(far.path().to_owned()) == device(scratch.path(".")) {
        return None;
    }
    fs::set_permissions(far.path(), fs::Permissions::from_mode(0o777)).expect("it is ours");
    let far = far.path().display();
    scratch.file("../policy.toml", format!("[write]\nallow = [\"{far}\"]\n"));
    let script = format!("FAR={far}; {script}");
    Some(scratch.belay(&["--no-programs", "--policy", "../policy.toml", "-c", &script]).stdout)
}

#[test]
fn a_move_to_another_file_system_keeps_modes_times_and_links() {
    let script = "mkdir d; echo x > d/f; ln d/f d/h; ln -s f d/l; chmod 750 d; touch -d @99 d/f d
        mv d $FAR; ls; cd $FAR; stat -c '%a %Y' d d/f; stat -c %h d/h; cat d/l";
    if let Some(output) = with_another_file_system(script) {
        assert_eq!(output, "750 99\n644 99\n2\nx\n");
    }
}

#[test]
fn a_move_that_fails_midway_loses_neither_side() {
    let script =
        "echo old > $FAR/f; echo new > f; chmod 0 f; mv f $FAR; echo $?; cat $FAR/f; ls -A $FAR
        mkdir d; mv f d; touch d/g; mv d $FAR; echo $?; ls d
        chmod 600 d/f; mv d/f $FAR; cat $FAR/f; ls d";
    if let Some(output) = with_another_file_system(script) {
        assert_eq!(output, "1\nold\nf\n1\nf\ng\nnew\ng\n");
    }
}
