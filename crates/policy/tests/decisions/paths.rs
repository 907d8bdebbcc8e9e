//! Path patterns, links, and the presets' file rules.

use super::*;

#[test]
fn patterns_are_anchored_as_documented() {
    let rules = r#"preset = "locked"
        read.allow = ["../sibling-project-*", "src/*.rs", "*.md", "./build", "~/notes/", "doc/**/x{1,2}", '/a/\*']"#;
    expect(&policy(rules), "
        allow read ../sibling-project-bar/src/x, src/a.rs, src/.a.rs, a/b/c.md, build, build/x, ~/notes/a
        allow read doc/x1, doc/a/b/x2, /a/*
        deny read ../other, src/b/a.rs, ../c.md, sub/build, builder, ~/notes2, doc/ax1, /a/b");
}

#[test]
fn a_bare_name_is_refused_anywhere() {
    let rules =
        "[read]\ndefault = 'allow'\ndeny = ['*.key', '!public.key', 'secret?', '~/private/*']";
    expect(
        &policy(rules),
        "
        deny read a.key, a/b/c.key, /srv/x.key, secrets/a, secreté, ~/private/a
        allow read a.keys, /srv/public.key, secret, ~/private",
    );
}

#[test]
fn a_write_allow_adds_a_read_allow_that_refusals_beat() {
    let rules = "write.allow = ['../out', '!../out/kept']\nread.deny = ['../out/hidden']\nread.allow = ['../in', '!../out/b']";
    expect(
        &policy(rules),
        "
        allow read ../out/a, ../in/a
        allow write ../out/a, ../out/hidden
        deny read ../out/hidden
        ask read ../out/kept/a, ../out/b
        ask write ../in/a, ../out/kept/a",
    );
}

#[test]
fn the_workspace_preset() {
    expect(&policy(""), "
        allow read a, .env.example, .env/bin/python, /usr/lib/x, /etc/hosts, /proc/12/stat, ~/.gitconfig, ~/.cargo/bin/cargo
        ask read .env, sub/.env.local, ~/.ssh/id, ~/.cargo/credentials.toml, /etc/shadow, ../other, ~/.config/git/credentials
        deny read /proc/1/environ, /proc/1/task/2/mem, ~/.local/state/belay/journal
        allow write a, .git/config, .git/hooks, .git/hooks/pre-push.sample, ~/.cargo/registry/x, /dev/null, ~/.local/state/belay/tmp/x
        ask write belay.toml, .git/hooks/pre-push, .git/modules/a/b/hooks/x, ~/.cargo/bin/x, ~/.cargo/config.toml, /usr/x, /tmp/x
        deny write ~/.config/belay/policy.toml, ~/.local/state/belay/trust
        ask remove ., .git, ..
        allow remove src, .git/index.lock, sub/.git, ~/.local/state/belay/tmp/x
        deny remove ~/.config, ~/.local/state");
    expect(&policy("read.ask = ['!.env.test']"), "allow read .env.test\nask read .env");
    expect(&policy("write.ask = ['*']"), "ask write f\nallow write /dev/null");
}

#[test]
fn read_only_denies_writes_even_to_guarded_files() {
    expect(
        &policy("preset = 'read-only'"),
        "
        deny write a, belay.toml, ../x
        allow write ~/.cache/pip/x
        ask read .env, ../x",
    );
}

#[test]
fn reserved_paths_beat_every_rule() {
    let linked = &[("/home/me/.config", "/home/me/dotfiles")];
    expect(
        &policy_on("write.allow = ['/']", &anchors(), linked),
        "
        deny write ~/dotfiles/belay/policy.toml, ~/.config, ~/.local/state/belay
        deny remove ~/dotfiles, ~
        allow write ~/dotfiles/other",
    );
}

#[test]
fn an_unnamed_home_is_not_writable() {
    let home = Anchors {
        workspace: "/home/me".into(),
        workspace_as_spelled: "/home/me".into(),
        workspace_read_only: true,
        ..anchors()
    };
    let rules = policy_on("", &home, &[]);
    expect(&rules, "allow read ~/a\nask write ~/a\nask read ~/.ssh/id");
    assert!(rules.roots(Access::Write).is_empty());
    assert!(rules.is_scratch(&absolute("~/.npm/x")));
}

#[test]
fn a_worktrees_common_folder_is_writable_but_for_its_hooks() {
    let worktree = Anchors { extra_writable: vec!["/srv/bare.git".into()], ..anchors() };
    expect(
        &policy_on("", &worktree, &[]),
        "allow write /srv/bare.git/refs/x\nask write /srv/bare.git/hooks/x",
    );
    expect(
        &policy_on("preset = 'read-only'", &worktree, &[]),
        "deny write /srv/bare.git/x\nallow read /srv/bare.git/x",
    );
}

#[test]
fn path_opens_toolchains_and_nothing_wider() {
    let folders = [
        "/",
        "",
        ".",
        "bin",
        "/home",
        "/home/me/",
        "/home/me/bin",
        "/home/me/.local/bin",
        "/srv/jdk/bin",
        "/srv/up",
    ];
    let anchors = Anchors { path_folders: folders.map(Vec::from).into(), ..anchors() };
    expect(
        &policy_on("", &anchors, &[("/srv/up", "/home")]),
        "
        allow read ~/bin/x, ~/.local/bin/x, /srv/jdk/bin/java, /srv/jdk/lib/modules
        ask read ~/diary, ~/lib/x, ~/.local/share/x, /srv/jdk/private, /home/other
        ask write /srv/jdk/bin/java",
    );
}

#[test]
fn rules_follow_only_links_that_no_script_could_have_planted() {
    const LINKS: &[(&str, &str)] = &[
        ("/home/me/data", "/mnt/data"),
        ("/mnt/data/planted", "/srv/a"),
        ("/home/me/code/app/vendor", "/srv/b"),
        ("/tmp/x", "/srv/c"),
        ("/home/me/.npm/planted", "/srv/d"),
        ("/home/me/.gitconfig", "/home/me/dotfiles/git"),
        ("/home/me/.ssh", "/home/me/code/app/keys"),
        ("/home/me/code/app/hidden", "/usr/hidden"),
    ];
    let rules = "write.allow = ['~/data']
        read.allow = ['~/data/planted', './vendor', '/tmp/x', '~/.npm/planted']
        read.deny = ['./hidden']";
    expect(
        &policy_on(rules, &anchors(), LINKS),
        "
        allow write /mnt/data/a
        allow read ~/dotfiles/git
        ask read /srv/a, /srv/b, /srv/c, /srv/d, keys/id
        deny read /usr/hidden/x",
    );
}

#[test]
fn a_link_cannot_take_the_place_of_a_root_or_of_the_hooks() {
    expect(
        &policy("write.allow = ['../out']"),
        "
        allow link a, ../out/a, .git/other, ~/.cache/pip/a
        ask link ../out, ~/.cache/pip, .git/hooks",
    );
}

#[test]
fn refusals_also_judge_the_name_as_typed() {
    let spelled = Anchors { workspace_as_spelled: "/alias".into(), ..anchors() };
    let rules = policy_on("read.deny = ['./hidden']", &spelled, &[]);
    let effect = |real, typed| {
        rules.decide_path(Access::Read, &absolute(real), Some(&absolute(typed))).effect
    };
    assert_eq!(effect("plain", ".env"), Effect::Ask);
    assert_eq!(effect(".env", ".env.example"), Effect::Ask);
    assert_eq!(effect("plain", "/alias/hidden"), Effect::Deny);
    assert_eq!(effect("/srv/x", "link"), Effect::Ask);
}

#[test]
fn probes_read_as_absent_until_allowed() {
    let absent = |rules, path| policy(rules).reads_as_absent(&absolute(path));
    for path in ["../package.json", "/Cargo.toml", "~/.npmrc", "~/.netrc", "/run/nscd/socket"] {
        assert!(absent("", path), "{path}");
    }
    assert!(!absent("", "package.json") && !absent("", "../other/package.json"));
    assert!(
        !absent("read.allow = ['~/.npmrc']", "~/.npmrc")
            && !absent("read.ask = ['~/.npmrc']", "~/.npmrc")
    );
}

#[test]
fn scratch_is_never_the_project() {
    let rules = policy("write.allow = ['~']\nwrite.scratch = ['./target']");
    let scratch = ["~/.npm/x", "target/x", "~/.local/state/belay/tmp/x", "src", "~/x"]
        .map(|path| rules.is_scratch(&absolute(path)));
    assert_eq!(scratch, [true, true, true, false, false]);

    let in_tmp = policy_on("", &Anchors { workspace: "/tmp/app".into(), ..anchors() }, &[]);
    assert_eq!(in_tmp.shared_scratch(b"/tmp/x/y"), Some(&b"/tmp"[..]));
    assert_eq!([b"/tmp/app/x", &b"/tmp"[..]].map(|path| in_tmp.shared_scratch(path)), [None; 2]);
    assert_eq!(policy("preset = 'locked'").shared_scratch(b"/tmp/x"), None);
}

#[test]
fn locked_shows_only_roots_and_their_ancestors() {
    let rules = policy("preset = 'locked'\nread.allow = ['/srv/a/b', '/var/x*/log']");
    for path in ["/", "/srv/a", "/srv/a/b/c", "/var/x1", "/dev/null"] {
        assert!(rules.may_see(path.as_bytes()), "{path}");
    }
    for path in ["/srv/c", "/var/y", "/var/x1/other", "/home", WORKSPACE] {
        assert!(!rules.may_see(path.as_bytes()), "{path}");
    }
}

#[test]
fn a_folder_differs_below_only_if_a_rule_can_split_it() {
    let rules = policy("preset = 'locked'\nwrite.allow = ['/srv']\nread.deny = ['/srv/a/*/key']");
    let differs = ["/srv", "/srv/a/x", "/srv/a/x/y", "/srv/b", "/home/me"]
        .map(|path| rules.may_differ_below(path.as_bytes()));
    assert_eq!(differs, [true, true, false, false, true]);
    assert!(policy("").may_differ_below(&absolute("src")));
}

#[test]
fn roots_are_the_workspace_then_the_users_grants() {
    let mut flags = Layer::new("--allowed-paths");
    flags.allow_folder(Access::Read, b"/tmp//[x]\xff/");
    let file = layer("read.allow = ['../s-*', '!x', '.']\nwrite.allow = ['~/out']");
    let rules = Policy::new(
        vec![Layer::preset(Preset::Workspace), file, flags],
        None,
        &anchors(),
        Arc::new(NoLinks),
    );
    let list = |_: &[u8]| ["s-b", "other", "s-a"].map(Vec::from).into();
    let expanded =
        |access| rules.roots(access).iter().flat_map(|root| root.expand(list)).collect::<Vec<_>>();
    let mut readable = [".", "../s-a", "../s-b", "~/out"].map(absolute).to_vec();
    readable.push(b"/tmp/[x]\xff".into());
    assert_eq!(expanded(Access::Read), readable);
    assert_eq!(expanded(Access::Write), [".", "~/out"].map(absolute));
    assert_eq!(rules.decide_path(Access::Read, b"/tmp/[x]\xff/a", None).effect, Effect::Allow);

    let writable = rules.writable_prefixes();
    assert!(["/tmp", ".", "~/out", "~/.npm"].iter().all(|path| writable.contains(&absolute(path))));
    assert!(
        !writable.contains(&absolute("/usr"))
            && rules.readable_prefixes().contains(&absolute("/usr"))
    );
}

#[test]
fn an_untrusted_file_only_tightens() {
    let untrusted = layer(
        r#"timeout = 0
        commands.deny = ["!sudo", "curl"]
        env.deny = ["!*"]
        read = { default = "allow", ask = ["!.env"], deny = ["notes"] }
        write = { allow = ["/"], ask = ["!belay.toml"], scratch = ["."], default = "deny" }"#,
    );
    let rules = Policy::new(
        vec![Layer::preset(Preset::Workspace)],
        Some(untrusted),
        &anchors(),
        Arc::new(NoLinks),
    );
    expect(
        &rules,
        "deny run sudo x, curl\ndeny env MY_TOKEN\nask read .env, /srv/x\ndeny read notes\nask write belay.toml, /srv/x",
    );
    assert!(
        !rules.is_scratch(&absolute("a"))
            && rules.timeout().is_some()
            && rules.roots(Access::Write).len() == 1
    );

    // Trading a guard for a default would let shared scratch allow the write.
    let trade = layer("write = { ask = ['!belay.toml'], default = 'deny' }");
    let rules = Policy::new(
        vec![Layer::preset(Preset::Workspace)],
        Some(trade),
        &anchors(),
        Arc::new(NoLinks),
    );
    assert!(!decide(&rules, "write /tmp/belay.toml").rule.is_default());
}
