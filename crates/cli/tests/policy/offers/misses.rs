//! What belay hides is silent until a command misses it.

use crate::support::{Ran, Scratch};

fn lines(ran: &Ran) -> Vec<&str> {
    ran.stderr.lines().filter(|line| line.starts_with("belay: ")).collect()
}

#[test]
fn a_hidden_file_is_named_when_a_command_fails_without_it() {
    let scratch = Scratch::new();
    scratch.file("../package.json", "{}\n");
    assert_eq!(scratch.script("/bin/sh -c 'cat ../package.json 2>&-; true'").stderr, "");
    for script in ["cat ../package.json", "/bin/cat ../package.json", "wc < ../package.json"] {
        let ran = scratch.script(script);
        let told: Vec<_> = lines(&ran).into_iter().filter(|it| it.contains("absent")).collect();
        assert_eq!(told.len(), 1, "{ran:?}");
        scratch.belay(&["approve", told[0].rsplit(' ').next().unwrap()]);
        assert_eq!(scratch.script(script).status, 0, "{script}");
    }
}

#[test]
fn a_removed_or_masked_variable_is_named_when_a_command_misses_it() {
    let scratch = Scratch::new();
    scratch.file("../policy", "env.deny = ['REGION']");
    scratch.file("app.py", "import os\nos.environ['REGION']\n");
    let run = |script| {
        let mut belay = scratch.command(scratch.binary());
        belay.env("REGION", "north").env("API_TOKEN", "a-value-to-be-masked");
        scratch.run(belay.args(["--policy", "../policy", "-c", script]))
    };
    for script in ["echo $REGION $REGION", "printenv REGION", "python3 app.py"] {
        let ran = run(script);
        assert!(matches!(lines(&ran)[..], [line] if line.contains("REGION is set")), "{ran:?}");
    }
    for script in ["echo $API_TOKEN", "/bin/sh -c 'test $API_TOKEN = right'"] {
        let ran = run(script);
        assert!(matches!(lines(&ran)[..], [line] if line.contains("API_TOKEN")), "{ran:?}");
    }
    for script in ["echo ${REGION:-south} $NEVER_SET", "/bin/false", "REGION=x /bin/false REGION"] {
        assert_eq!(run(script).stderr, "", "{script}");
    }
}

#[test]
fn a_folder_above_that_was_listed_in_passing_is_offered_only_for_listing() {
    let scratch = Scratch::new();
    scratch.file("../private", "text\n").file("list.py", "import os\nos.listdir('..')\n");
    let ran = scratch.script("python3 list.py");
    scratch.belay(&["approve", "--always", lines(&ran)[0].rsplit(' ').next().unwrap()]);
    assert_eq!(scratch.script("python3 list.py").status, 0);
    assert_eq!(scratch.script("cat ../private").stdout, "");
}
