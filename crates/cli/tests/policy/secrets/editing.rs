//! Editing loses nothing and reveals nothing.

use super::*;

#[test]
fn every_way_of_editing_keeps_the_values() {
    let python = |code: &str| {
        format!(
            "python3 -c \"import os; t = open('.env', 'rb').read().replace(b'3000', b'4000'); {code}\""
        )
    };
    for script in [
        "sed -i s/3000/4000/ .env".into(),
        "/bin/sed -i s/3000/4000/ .env".into(),
        "sed -i.bak s/3000/4000/ .env".into(),
        "perl -pi.orig -e s/3000/4000/ .env".into(),
        "sed s/3000/4000/ .env > new; mv new .env".into(),
        "sed s/3000/4000/ .env > .env.tmp; /bin/mv .env.tmp .env".into(),
        "mv .env .env~; sed s/3000/4000/ .env~ > .env; rm .env~".into(),
        "cp .env $TMPDIR/copy; rm .env; sed -i s/3000/4000/ $TMPDIR/copy; /bin/cp $TMPDIR/copy .env".into(),
        python("open('.env', 'wb').write(t)"),
        python("f = open('.env', 'r+b'); f.read(); f.seek(0); f.write(t)"),
        python("f = open('.env.new', 'wb'); f.write(t); f.flush(); os.replace('.env.new', '.env')"),
    ] {
        let scratch = project();
        works(&scratch, &format!("{script}; grep -r . . || true"));
        assert_eq!(scratch.read(".env"), ENV.replace("3000", "4000"), "{script}");
    }
}

#[test]
fn appends_keep_the_values() {
    let scratch = project();
    works(
        &scratch,
        "exec 3>> .env; echo A=1 >> .env; echo B=2 | /usr/bin/tee -a .env; echo C=3 >&3",
    );
    assert_eq!(scratch.read(".env"), format!("{ENV}A=1\nB=2\nC=3\n"));
}

#[test]
fn a_copy_comes_back_in_a_later_run() {
    let scratch = project();
    works(&scratch, "cp .env saved; rm .env");
    assert!(!scratch.read("saved").contains(MARK));
    works(&scratch, "mv saved .env");
    assert_eq!(scratch.read(".env"), ENV);
    assert_eq!(scratch.belay(&["undo"]).status, 0);
    assert!(!scratch.read("saved").contains(MARK));
}

#[test]
fn a_copy_is_open_to_no_more_users_than_its_original() {
    let script = "umask 002; cat .env > a.env; /bin/cat .env > new; mv new b.env; echo A=1 > c.env";
    for (original, modes) in
        [("600", "600 600 664"), ("640", "660 660 664"), ("644", "664 664 664")]
    {
        let scratch = project();
        prepare(&scratch, &format!("chmod {original} .env"));
        works(&scratch, script);
        assert_eq!(works(&scratch, "echo $(stat -c %a [abc].env)").stdout.trim(), modes);
        assert_eq!([scratch.read("a.env"), scratch.read("b.env")], [ENV; 2]);
        let replaced = works(&scratch, "umask 002; cat .env > new; mv new .env; stat -c %a .env");
        assert_eq!(replaced.stdout.trim(), &modes[..3]);
    }
}

#[test]
fn git_keeps_a_token_when_it_rewrites_its_config() {
    let scratch = project();
    prepare(&scratch, "git remote add origin https://me:Zq7realtoken@git.test/r");
    works(&scratch, "git config user.name B; git remote rename origin up; git config -l");
    assert!(
        scratch
            .read(".git/config")
            .contains("[remote \"up\"]\n\turl = https://me:Zq7realtoken@git.test/r")
    );
}

#[test]
fn git_can_stash_a_tracked_file_that_has_a_local_secret() {
    let scratch = project();
    prepare(
        &scratch,
        "echo PORT=1 > dev.env; git add dev.env; git commit -qm a; echo KEY=Zq7realvalue >> dev.env",
    );
    let script = "set -e; git stash -q; git diff --quiet; git stash show -p; git stash pop -q";
    assert_eq!(shows_nothing(scratch.script(script)).status, 0);
    assert_eq!(scratch.read("dev.env"), "PORT=1\nKEY=Zq7realvalue\n");
}

#[test]
fn under_another_name_or_host_a_placeholder_stays_one() {
    for edit in ["s/API_KEY/VITE_KEY/", "s/db.test/other.test/"] {
        let scratch = project();
        let ran = works(&scratch, &format!("sed -i {edit} .env; cat .env"));
        assert!(ran.stderr.contains("now holds only the placeholder"), "{ran:?}");
        assert_eq!(scratch.read(".env").matches(MARK).count(), 2);
    }
}

#[test]
fn a_write_that_would_lose_a_value_is_refused() {
    let killed = "python3 -c \"import os; t = open('.env', 'rb').read(); f = open('.env', 'wb', 0); f.write(t[:66]); os.kill(os.getpid(), 9)\"";
    for script in ["echo 'not an assignment' >> .env", "sed -i 's|PHRASE=.|&./|' .env", killed] {
        let scratch = project();
        let ran = shows_nothing(scratch.script(&format!("{script} && cat .env")));
        assert!(
            ran.status != 0 && ran.stderr.contains("The file is as it was"),
            "{script}: {ran:?}"
        );
        assert_eq!(scratch.read(".env"), ENV);
    }
}

#[test]
fn killing_belay_half_way_loses_nothing() {
    let scratch = project();
    let script = "exec 3> .env; echo A=1 >&3; : > started; sleep 600";
    let mut belay =
        scratch.command(scratch.binary()).args(["-c", script]).spawn().expect("it starts");
    crate::support::eventually(|| scratch.path("started").exists());
    belay.kill().and_then(|()| belay.wait()).expect("it ends");
    assert_eq!(scratch.read(".env"), ENV);
}

#[test]
fn no_second_name_or_old_descriptor_gets_a_value() {
    let scratch = project();
    for script in ["ln .env open", "mv .env open", "/bin/ln .env open", "/bin/mv .env open"] {
        asks(&scratch, script);
    }
    works(
        &scratch,
        ": > a.env; ln a.env second; exec 3< a.env; cat .env > a.env; cat second - <&3",
    );
    assert_eq!(scratch.read("a.env"), ENV);
    works(&scratch, ": > plain; ln -s plain b.env; cat .env > b.env; cat plain");
    works(&scratch, ": > c.env; exec 3> c.env; mv c.env moved; cat .env >&3; exec 3>&-; cat moved");
    scratch.file("raw.env", "Zq7real");
    asks(&scratch, "echo =1 >> raw.env && cat raw.env");
}

#[test]
fn diff_is_masked_and_undo_brings_the_real_values_back() {
    let scratch = project();
    works(&scratch, "sed -i /API_KEY/d .env; : ghp_Zq7real0123456789");
    let diff = shows_nothing(scratch.belay(&["diff"]));
    assert!(diff.stdout.contains("-export API_KEY=\"sk_live_"), "{diff:?}");
    shows_nothing(scratch.belay(&["diff", "--json"]));
    shows_nothing(scratch.belay(&["log"]));
    assert_eq!(scratch.belay(&["undo"]).status, 0);
    assert_eq!(scratch.read(".env"), ENV);
}

#[test]
fn undoing_a_move_carries_no_value_back() {
    let scratch = project();
    works(&scratch, "echo A=1 > open");
    works(&scratch, "mv open a.env");
    works(&scratch, "cat .env > a.env");
    scratch.belay(&["undo", "2"]);
    works(&scratch, "cat open || true");
}
