//! What scripts see of the environment.

use super::*;

const VARIABLES: [(&str, &str); 6] = [
    ("DATABASE_URL", "postgres://app:Zq7real@db.test/app"),
    ("PIP_INDEX_URL", "https://me:Zq7real@index.test/simple"),
    ("SSHPASS", "Zq7real"),
    ("ANYTHING", "ghp_Zq7real0123456789abcdef"),
    ("SECRET_KEY", "Zq7real-django"),
    ("AWS_REGION", "eu-west-1"),
];

fn with_variables(scratch: &Scratch, arguments: &[&str]) -> Ran {
    scratch.run(scratch.command(scratch.binary()).envs(VARIABLES).args(arguments))
}

#[test]
fn secret_variables_are_set_and_masked() {
    let scratch = project();
    for script in ["env", "/usr/bin/env"] {
        let ran = shows_nothing(with_variables(&scratch, &["-c", script]));
        for (name, value) in VARIABLES {
            let shown = ran.stdout.lines().find_map(|line| line.strip_prefix(&format!("{name}=")));
            assert_eq!(shown.map(str::len), Some(value.len()), "{name}: {ran:?}");
        }
        assert!(ran.stdout.contains("@db.test/app\n") && ran.stdout.contains("=eu-west-1\n"));
        assert_eq!(ran.stderr.contains("belay: masked in the environment"), script == "env");
    }
    assert_eq!(scratch.bash("grep -rl Zq7real ~").stdout, "");
}

#[test]
fn a_placeholder_is_stable_and_not_masked_again_in_an_agents_shell_call() {
    let scratch = project();
    let script = "echo $SECRET_KEY $DATABASE_URL";
    let direct = shows_nothing(with_variables(&scratch, &["-c", script]));
    let agent = format!("import subprocess; subprocess.run(['bash', '-c', '{script}'])");
    assert_eq!(
        with_variables(&scratch, &["run", "--", "python3", "-c", &agent]).stdout,
        direct.stdout
    );
    assert_ne!(with_variables(&project(), &["-c", script]).stdout, direct.stdout);
}

#[test]
fn the_users_own_rules_for_variables_hold() {
    let scratch = project();
    for (rules, expected) in [
        ("deny = ['SECRET_KEY', '!SSHPASS']", "Zq7real\n"),
        ("default = 'deny'\nallow = ['SSHPASS']", "Zq7real\n"),
        ("default = 'deny'", "\n"),
    ] {
        scratch.file("../policy.toml", format!("preset = 'workspace'\n[env]\n{rules}"));
        let ran = with_variables(
            &scratch,
            &["--policy", "../policy.toml", "-c", "echo $SECRET_KEY $SSHPASS"],
        );
        assert_eq!(ran.stdout, expected, "{rules}");
    }
}

#[test]
fn policy_lists_names_and_no_values() {
    let scratch = project();
    scratch.file("../policy.toml", "preset = 'workspace'\n[secrets.hosts]\nAPI_KEY = ['api.test']");
    let ran = shows_nothing(with_variables(&scratch, &["policy", "--policy", "../policy.toml"]));
    assert!(
        ran.stdout.contains("API_KEY goes to api.test")
            && ran.stdout.contains("SSHPASS goes nowhere"),
        "{ran:?}"
    );
    shows_nothing(with_variables(&scratch, &["policy", "--json"]));
}

#[test]
fn the_login_of_a_proxy_that_belay_does_not_use_is_masked() {
    let scratch = Scratch::new();
    for (flags, name) in [(&[][..], "SCRAPER_PROXY"), (&["--no-programs"], "https_proxy")] {
        let mut belay = scratch.command(scratch.binary());
        belay.env(name, "http://me:Zq7real@proxy.test:3128").args(flags).args(["-c", "env"]);
        assert!(
            shows_nothing(scratch.run(&mut belay)).stdout.contains("@proxy.test:3128"),
            "{name}"
        );
    }
}
