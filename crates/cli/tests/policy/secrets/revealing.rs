//! Giving scripts a real value, and scrubbing it from their output.

use super::*;

const REVEAL: &str = "secrets.reveal = ['API_KEY']";
const LOAD: &str = "KEY=$(grep -o 'sk_live_[a-zA-Z0-9]*' .env)";

#[test]
fn a_revealed_value_reaches_programs_and_no_other_does() {
    let scratch = project();
    shows_nothing(under(&scratch, REVEAL, "/bin/cat .env > seen; cat seen"));
    assert_eq!(scratch.read("seen").matches(MARK).count(), 1);
    shows_nothing(under(&scratch, REVEAL, "cat seen"));
}

#[test]
fn output_is_scrubbed_across_writes_and_in_base64() {
    let scratch = project();
    let script = format!(
        "{LOAD}; printf %s ${{KEY:0:11}}; /usr/bin/printf '%s\\n' ${{KEY:11}}; echo $KEY >&2; printf sk_l"
    );
    let ran = shows_nothing(under(&scratch, REVEAL, &script));
    assert!(ran.stdout.starts_with("sk_live_masked") && ran.stdout.ends_with("\nsk_l"), "{ran:?}");
    let encoded = under(&scratch, REVEAL, &format!("{LOAD}; echo u:$KEY | base64 -w 20")).stdout;
    scratch.file("encoded", encoded);
    assert!(shows_nothing(scratch.bash("base64 -d encoded")).stdout.starts_with("u:sk_live_"));
}

#[test]
fn an_approval_reveals_for_one_retry() {
    let scratch = project();
    let script = "cat .env > seen; cat seen";
    approve(&scratch, &works(&scratch, script));
    works(&scratch, script);
    assert_eq!(scratch.read("seen"), ENV);
    works(&scratch, script);
    assert!(!scratch.read("seen").contains(MARK));
}

#[test]
fn asks_and_the_audit_log_hold_no_value() {
    let scratch = project();
    scratch
        .file("../policy.toml", format!("preset = 'workspace'\n{REVEAL}\ncommands.ask = ['echo']"));
    let script = format!("{LOAD}; echo $KEY");
    let ran = scratch.belay(&[
        "--policy",
        "../policy.toml",
        "--audit",
        "../audit",
        "--json",
        "-c",
        &script,
    ]);
    assert!(shows_nothing(ran).stdout.contains("may not run echo sk_live_"));
    assert!(shows_nothing(scratch.belay(&["approve"])).stdout.contains("echo sk_live_"));
    assert!(!scratch.read("../audit").contains(MARK));
}

#[test]
fn an_untrusted_policy_reveals_nothing() {
    let scratch = project();
    scratch
        .file("belay.toml", format!("{REVEAL}\nsecrets.files = ['!.env']\nread.ask = ['!.env']"));
    works(&scratch, "cat .env > seen");
    assert!(!scratch.read("seen").contains(MARK));
}
