//! The presets' guards: what undo cannot take back, planted code, and cached packages.

use belay_policy::planted::{Format, GitFile};

use super::*;

#[test]
fn a_push_that_overwrites_or_deletes_asks_in_every_spelling() {
    expect(&policy(""), "
        ask run git push -f, git push -uf origin main, git push origin main --force, git push -vfu
        ask run git push --force-with-lease, git push --force-with-lease=main:abc o, git push --force-w
        ask run git push origin +main, git push -u origin a +b:c, git push origin :old, git push -- o +a
        ask run git push -d o b, git push o --delete b, git push --del o b, git push --mirror, git push --mi
        ask run git push --prune o, git push --pru o, git -C x push -f, /usr/bin/git -c a=b --no-pager push -f
        ask run git -c remote.o.push=+HEAD push, git -c remote.o.mirror=true push, git send-pack --force o
        ask run git push -f -n --no-dry-run, git push -f -o --dry-run, git push -f -o -n
        allow run git push, git push -u origin main, git push o a:b, git push o :, git push git@host:repo main
        allow run git push --tags, git push --follow-tags, git push --force-if-includes, git push -o +x -o :y
        allow run git push -nf, git push -f --dry-run, git -C x push --dry o +main, git push -f --help
        allow run git fetch -f --prune o +a:b, git stash push -f, git branch -d push, git commit -m push -f");
}

#[test]
fn publishing_and_destroying_ask() {
    expect(&policy(""), "
        ask run npm publish, npm pub, npm --registry r publish --tag x, npm unpublish a@1, npm --loglevel x unp a
        ask run npm publish --dry-run=false, npm publish --dry-run false, npm publish --dry-run --no-dry-run
        ask run pnpm -r publish, pnpm --filter a publish, yarn publish --dry-run, yarn npm publish, bun publish
        ask run node /x/npm-cli.js publish, cargo publish, cargo +nightly publish -p a, cargo yank --version 1
        ask run twine upload dist/a, python3 -m twine upload a, python3.12 -Im twine upload a, uv publish
        ask run poetry publish --build, python -m poetry publish, python setup.py sdist upload, gem push a.gem
        ask run mvn -q clean deploy, ./mvnw deploy:deploy-file, ./gradlew :lib:publish, gradle build publish
        ask run dotnet nuget push a, docker push a, docker buildx build --push ., helm push a b, gem yank a
        ask run gh repo delete a --yes, gh -R a/b release delete v1, gh api repos/a/b --method DELETE
        ask run terraform destroy, terraform -chdir=x destroy -auto-approve, terraform apply --destroy
        ask run tofu destroy, pulumi destroy, kubectl -n a delete ns b, aws --profile p s3 rb s3://a
        ask run terraform apply, tofu -chdir=x apply plan, terragrunt run-all apply, pulumi up --yes, cdk deploy
        ask run kubectl apply -f a --prune -l b, kubectl replace --force -f a
        allow run terraform plan, terraform apply -help, pulumi preview, cdk diff, kubectl apply -f a
        ask run aws ec2 terminate-instances, gcloud sql instances delete a, az group delete -n a
        allow run npm publish --dry-run, npm --dry-run publish, npm pack, npm run publish, npm -s run publish
        allow run npm un a, npm install pub, npm view publish, npm help publish, pnpm -r run publish, yarn add publish
        allow run cargo publish --dry-run, cargo publish -n, cargo publish --help, cargo --locked test publish
        allow run twine check a, uv publish --dry-run, poetry publish --dry-run, python -m pytest -k publish
        allow run python -m pytest publish, mvn install, gradle publishToMavenLocal, gradle build -x publish
        allow run docker build ., docker run a git push, gh repo view, gh release list, gh api repos/a/b
        allow run terraform plan -destroy, terraform destroy -help, kubectl delete a --dry-run=client
        allow run aws s3 rm s3://a --dryrun, aws s3 ls, kubectl get pods");
}

#[test]
fn a_guard_on_commands_reaches_children_and_only_tightens() {
    let child = |rules: &str, words: &[&str]| {
        policy(rules).decide_command(words, CommandKind::Descendant).effect
    };
    assert_eq!(child("", &["/usr/lib/git-core/git", "push", "-f"]), Effect::Ask);
    assert_eq!(child("commands.default = 'deny'", &["/bin/git", "push", "-f"]), Effect::Ask);
    let lifted = "commands.ask = ['!cargo publish *']";
    assert_eq!(child(lifted, &["/rustup/bin/cargo", "publish"]), Effect::Allow);
    let listed = policy("commands = { default = 'deny', allow = ['git *'] }");
    expect(&listed, "ask run git push -f\nallow run git push -nf\ndeny run npm publish");
    assert!(listed.may_ever_run("git") && !listed.may_ever_run("npm"));
    expect(&policy("commands.ask = ['git push *']"), "ask run git push -f --dry-run");
    expect(&policy("preset = 'read-only'"), "ask run git push -f");
}

#[test]
fn an_approved_command_covers_its_relaunch_by_path() {
    let grant = Grant::command(&["cargo", "publish"]);
    assert!(grant.covers_relaunch(&["/rustup/bin/cargo", "publish"]));
    assert!(!grant.covers_relaunch(&["cargo", "publish", "-p", "a"]));
    assert!(!grant.covers_relaunch(&["npm", "publish"]));
}

#[test]
fn files_that_run_by_themselves_ask_and_prompts_do_not() {
    expect(&policy(""), "
        ask write .vscode/tasks.json, .cursor/hooks.json, .cursor/mcp.json, .claude/settings.local.json
        ask write .claude/hooks/a.sh, .codex/config.toml, .gemini/settings.json, .opencode/plugin/a.ts
        ask write .git/worktrees/a/hooks/pre-commit, remote.git/hooks/update
        ask link .vscode, .claude, .cursor, .opencode, .github
        allow write .claude/skills/a/SKILL.md, .claude/commands/a.md, .claude/CLAUDE.md, .cursor/rules/a.mdc
        allow write .codex/prompts/a.md, .opencode/agent/a.md, .vscode/extensions.json, .github/workflows/a.yml
        allow write node_modules/a/.vscode/tasks.json, .claude/worktrees/a/.claude/settings.json
        allow link .claude/skills, src");
}

fn planted(format: Format, old: &str, new: &str) -> Option<String> {
    let found = format.planted(old.as_bytes(), new.as_bytes()).expect(new);
    found.into_iter().next().map(|setting| String::from_utf8(setting.name).expect("text"))
}

#[test]
fn only_new_git_settings_that_run_code_are_reported() {
    let check = |text: &str| planted(Format::GitConfig, "[core]\npager = less", text);
    for text in [
        "[core]\nfsmonitor = x",
        "[CORE] FSMonitor=x",
        "[core]\npager = more",
        "[core]\nhooksPath = true",
        "\u{feff}[core]\r\neditor = \"vi\"\r\n",
        "[alias]\na = \"\"!x",
        "[alias]\na = \\\n!x",
        "[alias]\na = -c core.pager=x log",
        "[alias]\na = rebase -x make",
        "[include]\npath = a",
        "[includeIf \"gitdir:a=b\"]\npath = a",
        "[filter.a]\nclean = x",
        "[credential]\nhelper = x",
        "[remote \"a\"]\nurl = ext::sh",
        "[submodule \"a\"]\nupdate = !x",
        "[remote \"a\"]\nmirror",
    ] {
        assert!(check(text).is_some(), "{text}");
    }
    for text in [
        "",
        "[core]\npager = less\nautocrlf = true",
        "[core]\nfsmonitor = true",
        "[pager]\nlog = false",
        "[user]\nname = !x # [core] editor = x",
        "[alias]\nst = status -s",
        "[submodule \"a\"]\nupdate = none",
        "[remote \"a\"]\nurl = https://a\nfetch = +refs/*:refs/*",
        "[branch \"pager.editor\"]\nremote = a",
        "[core]\nbare = true\n[remote \"a\"]\nmirror = true",
        "[credential]\nhelper =",
    ] {
        assert_eq!(check(text), None, "{text}");
    }
    let unreadable = Format::GitConfig.planted(b"", b"[a]\nb = \"c\n");
    assert_eq!(unreadable.unwrap_err(), "line 2 is not valid in git's config");
}

#[test]
fn only_editor_settings_that_name_a_program_are_reported() {
    let check = |text| planted(Format::EditorJson, r#"{"go.toolsGopath": "a"}"#, text);
    assert_eq!(check(r#"{"editor.tabSize": 2, /* a */ "go.toolsGopath": "a",}"#), None);
    assert_eq!(check(r#"{"files.exclude": {"**/.env": true, "path": true}}"#), None);
    assert_eq!(check(r#"{"postCreateCommand": "npm ci"}"#), None);
    for text in [
        r#"{"php.validate.executablePath": "./a"}"#,
        r#"{"rust-analyzer": {"check": {"overrideCommand": ["./a"]}}}"#,
        r#"{"terminal.integrated.env.linux": {"BASH_ENV": "a"}}"#,
        r#"{"task.allowAutomaticTasks": "on"}"#,
        r#"{"initializeCommand": "./a"}"#,
    ] {
        assert!(check(text).is_some(), "{text}");
    }
}

#[test]
fn a_prompt_is_reported_only_for_hooks_in_its_header() {
    let check = |text| planted(Format::PromptHeader, "", text);
    assert_eq!(check("---\ndescription: React hooks: a guide\n---\nhooks: a\n"), None);
    for text in [
        "---\nhooks:\n  a: b\n---",
        "\u{feff}---\r\n'hooks' : a\r\n---",
        "---\n{a: b, hooks: c}\n---",
    ] {
        assert_eq!(check(text).as_deref(), Some("hooks"), "{text}");
    }
}

#[test]
fn gits_files_are_known_by_their_place() {
    let at = |path| GitFile::at(&absolute(path), Some(b"/srv/common"));
    for path in [
        ".git/config",
        "a/.git/modules/b/c/config",
        ".git/worktrees/a/config.worktree",
        "/srv/common/config",
    ] {
        assert_eq!(at(path), Some(GitFile::Config), "{path}");
    }
    assert_eq!(["a/.git", ".git/commondir"].map(at), [Some(GitFile::Pointer); 2]);
    assert_eq!(
        ["config", ".git/refs/heads/config", ".git/modules/a/logs/refs/heads/config"].map(at),
        [None; 3]
    );
}

#[test]
fn the_guard_on_content_is_lifted_as_other_guards_are() {
    let guards = |rules, path| policy(rules).guards_content(&absolute(path));
    assert!(guards("write.allow = ['.git/config']", ".git/config"));
    assert!(!guards("write.ask = ['!.git/config']", ".git/config"));
    assert!(!guards("preset = 'locked'", ".git/config"));
    assert!(!guards("", "~/.local/state/belay/tmp/a/.git/config"));
}

#[test]
fn a_cache_knows_its_packages_and_their_managers() {
    let rules = policy("");
    for (path, package, executable, line) in [
        (
            "~/.cargo/registry/src/r/a-1.0/src/lib.rs",
            "~/.cargo/registry/src/r/a-1.0",
            "/t/cargo",
            "cargo b",
        ),
        ("~/go/pkg/mod/a.io/b@v1/c/d.go", "~/go/pkg/mod/a.io/b@v1", "/t/go", "go get"),
        (
            "~/.m2/repository/com/a/1.0/a.jar",
            "~/.m2/repository/com/a/1.0",
            "/t/java",
            "java -cp x org.codehaus.plexus.classworlds.launcher.Launcher",
        ),
        (
            "~/.npm/_npx/1/node_modules/a/b.js",
            "~/.npm/_npx/1/node_modules/a",
            "/t/node",
            "node /t/npm-cli.js",
        ),
        (
            "~/.cache/pip/wheels/a/b.whl",
            "~/.cache/pip/wheels/a/b.whl",
            "/t/python3.12",
            "python -m pip",
        ),
        ("~/.cache/uv/archive-v0/a/b/c.py", "~/.cache/uv/archive-v0/a", "/t/uv", "uv sync"),
    ] {
        let real = absolute(path);
        let found = rules.package_cache(&real).expect(path);
        assert_eq!(found.package(), absolute(package), "{path}");
        let words: Vec<Vec<u8>> = line.split(' ').map(Vec::from).collect();
        assert!(found.cache.is_managed_by(executable.as_bytes(), &words), "{line}");
        assert!(!found.cache.is_managed_by(b"/bin/cp", &words), "{line}");
    }
    assert!(rules.package_cache(&absolute("~/.cache/go-build/a")).is_none());
}
