//! What scripts see of secret files.

use super::*;

#[test]
fn a_view_differs_only_in_the_values() {
    let scratch = project();
    let view = works(&scratch, "cat .env");
    for script in
        ["/bin/cat .env", "/bin/cat < .env", "cat \"$PWD/.env\"", "ln -s .env link; cat link"]
    {
        assert_eq!(works(&scratch, script).stdout, view.stdout, "{script}");
    }
    for kept in
        ["# Settings", "PORT=3000", "export API_KEY=\"sk_live_", "\" # live", "@db.test:5432/app"]
    {
        assert!(view.stdout.contains(kept), "{view:?}");
    }
    assert_eq!(works(&scratch, "/bin/cat .env | wc -c").stdout.trim(), ENV.len().to_string());
}

#[test]
fn the_first_masked_read_of_a_run_says_so() {
    let ran = works(&project(), "cat .env; /bin/cat .env");
    assert_eq!(
        crate::support::without_ids(&ran.stderr),
        "belay: masked in @TOP@/work/.env: API_KEY, DATABASE_URL, PHRASE. Scripts get placeholders. An edit \
         keeps the real values. If a program needs the real values, the user can run: belay approve ID\n"
    );
}

#[test]
fn a_search_finds_no_secret_in_the_usual_files() {
    let scratch = project();
    scratch
        .file("prod.env", "TOKEN=Zq7real1\n")
        .file("prod.env.bak", "TOKEN=Zq7real2\n")
        .file(".envrc", "use nix\nexport TOKEN=Zq7real3\n")
        .file("web/.npmrc", "//r.test/:_authToken=Zq7real4\n")
        .file("credentials.json", r#"{"key": "Zq7real5"}"#)
        .file("k8s/secrets.yaml", "data:\n  key: Zq7real6\n")
        .file("prod.tfvars", "key = \"Zq7real7\"\n");
    for search in ["grep -rE", "/bin/grep -rE", "rg --hidden"] {
        assert_eq!(
            works(&scratch, &format!("{search} -il 'key|token' . | grep -vc .git/")).stdout,
            "8\n"
        );
        works(&scratch, &format!("{search} . ."));
    }
}

#[test]
fn local_settings_are_masked_where_they_look_secret() {
    let scratch = project();
    scratch
        .file(
            "local.settings.json",
            r#"{"Values": {"Storage": "AccountName=shop;AccountKey=Zq7real"}}"#,
        )
        .file("token.json", r#"{"refresh_token": "Zq7real", "account": "shop"}"#)
        .file("android/key.properties", "storePassword=Zq7real\nkeyAlias=shop\n");
    assert_eq!(works(&scratch, "cat *.json android/*").stdout.matches("shop").count(), 3);
}

#[test]
fn a_key_or_a_file_that_cannot_be_parsed_asks() {
    let scratch = project();
    scratch
        .file("id_rsa", "Zq7real")
        .file("tls.pem", "-----BEGIN PRIVATE KEY-----\nZq7real\n")
        .file("ca.pem", "-----BEGIN CERTIFICATE-----\n")
        .file("bad.env", "A=1\nZq7real\n");
    for file in ["id_rsa", "tls.pem", "bad.env"] {
        asks(&scratch, &format!("/bin/cat {file}"));
        asks(&scratch, &format!("mv {file} other"));
    }
    let ran = asks(&scratch, "cat bad.env");
    assert!(ran.stderr.contains("line 2 cannot be parsed"), "{ran:?}");
    approve(&scratch, &ran);
    assert!(scratch.script("cat bad.env").stdout.contains(MARK));
    works(&scratch, "cat ca.pem; echo made > test.key; /bin/cat test.key");
}

#[test]
fn a_script_can_mend_its_own_faulty_file_and_rename_a_key() {
    let scratch = project();
    scratch.file("old.key", MARK);
    works(&scratch, "echo '{\"a\": ' > credentials.json; cat credentials.json; mv old.key new.key");
    asks(&scratch, "cat new.key");
}

#[test]
fn a_project_can_be_copied() {
    let scratch = project();
    works(
        &scratch,
        "cp -r . $TMPDIR/a; /bin/cp -a . $TMPDIR/b; tar cf $TMPDIR/c.tar .; cat $TMPDIR/[ab]/.env $TMPDIR/c.tar",
    );
    prepare(&scratch, "chmod 640 .env");
    assert_eq!(
        works(&scratch, "/bin/cp .env a; cp .env b; cmp a .env; stat -c %a a b").stdout,
        "640\n640\n"
    );
}

#[test]
fn logins_in_settings_are_masked_and_the_settings_apply() {
    let scratch = project();
    prepare(&scratch, "git remote add origin https://me:Zq7realtoken@git.test/r");
    scratch.file("../home/dotfiles/npm", "ignore-scripts=true\n//r.test/:_authToken=Zq7real\n");
    prepare(&scratch, "ln -s dotfiles/npm ~/.npmrc");
    scratch.file("../home/.netrc", "machine a.test login me password Zq7real\n");
    let ran = works(&scratch, "git remote -v; /bin/cat ~/.npmrc ~/.netrc");
    assert!(ran.stdout.contains("@git.test/r (push)\nignore-scripts=true\n"), "{ran:?}");
}

#[test]
fn what_git_or_a_template_has_is_no_secret() {
    let scratch = Scratch::new();
    scratch.file(".env.example", "NAME=shop\nPORT=1\n").file(".env.test", "JWT_SECRET=fixture\n");
    prepare(&scratch, "git init -q; git add .env.test");
    let ran = works(
        &scratch,
        "cp .env.example .env; sed -i s/1/2/ .env; . ./.env; echo $NAME; cat .env.test",
    );
    assert_eq!((&*ran.stdout, &*ran.stderr), ("shop\nJWT_SECRET=fixture\n", ""));
    let staged = works(
        &scratch,
        "echo API_KEY=another >> .env.test; git add .env.test; git show :.env.test",
    );
    assert_eq!(staged.stdout, "JWT_SECRET=fixture\nAPI_KEY=another\n");
}

#[test]
fn staging_a_file_or_linking_a_template_to_it_shows_nothing() {
    works(&project(), "git add .env; git show :.env; cat .env; ln -s .env .env.example; cat .env");
}

#[test]
fn a_file_that_a_script_makes_is_masked_where_it_looks_secret() {
    let ran =
        works(&project(), "printf 'NAME=shop\\nTOKEN=Zq7%s\\n' real > new.env; /bin/cat new.env");
    assert!(ran.stdout.starts_with("NAME=shop\nTOKEN="), "{ran:?}");
}

#[test]
fn the_users_own_rules_hold() {
    let scratch = project();
    for (policy, script) in
        [("read.ask = ['.env']", "cat .env"), ("read.deny = ['.env']", "cat .env")]
    {
        let ran = under(&scratch, policy, script);
        assert!(ran.stdout.is_empty() && ran.stderr.contains("may not read"), "{ran:?}");
    }
    scratch
        .file("../home/.npmrc", "_authToken=Zq7real\n")
        .file("config/a.secret.json", r#"["Zq7real"]"#);
    assert!(under(&scratch, "read.ask = ['!.env']", "cat .env").stdout.contains(MARK));
    assert!(under(&scratch, "read.allow = ['~/.npmrc']", "cat ~/.npmrc").stdout.contains(MARK));
    shows_nothing(under(&scratch, "read.allow = ['~']", "cat ~/.npmrc"));
    let listed = under(
        &scratch,
        "secrets.files = ['config/*.secret.json']",
        "cat config/*; mv config open; cat open/*",
    );
    assert!(shows_nothing(listed).stdout.starts_with("[\""));
    scratch.file("../other/prod.env", "NAME=other\n");
    assert!(asks(&scratch, "cat ../other/prod.env").stdout.is_empty());
}

#[test]
fn an_agents_own_process_gets_views_too() {
    let script = "print(open('.env').read())";
    let ran = shows_nothing(project().belay(&["run", "--", "python3", "-c", script]));
    assert!(ran.stdout.contains("PORT=3000"), "{ran:?}");
}

#[test]
fn the_store_is_private_and_has_a_version() {
    let scratch = project();
    works(&scratch, "cat .env");
    let store = "~/.local/state/belay/workspaces/*/secrets.json";
    let outside =
        scratch.bash(&format!("stat -c %a {store}; grep version {store}; echo {store}")).stdout;
    assert!(outside.starts_with("600\n  \"version\": 1,\n"), "{outside}");
    let path = outside.lines().last().expect("a path").replace("@TOP@", "..");
    assert_ne!(shows_nothing(scratch.script(&format!("cat {path} || /bin/cat {path}"))).status, 0);
    scratch.file(&path, "{");
    assert!(asks(&scratch, "cat .env").stderr.contains("damaged"));
}
