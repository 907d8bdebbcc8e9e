//! What tools keep in the home folder: their private folders, their settings, and what those name.

use crate::support::{Ran, Scratch};

const TOKEN: &str = "Zq8k2VbT0xLw9RfAm4Hs7";

fn prints(ran: Ran, expected: &str) {
    assert_eq!((&*ran.stdout, ran.status), (expected, 0), "{ran:?}");
    assert!(!ran.stderr.contains("may not"), "{ran:?}");
}

fn asks(ran: Ran) {
    assert!(ran.stderr.contains("may not") && ran.stderr.contains("belay approve"), "{ran:?}");
    assert!(!ran.stdout.contains(TOKEN), "{ran:?}");
}

/// Runs commands as the user would, outside belay.
fn set_up(scratch: &Scratch, script: &str) {
    assert_eq!(scratch.bash(&format!("set -e; {script}")).stderr, "");
}

#[test]
fn an_unknown_tool_keeps_its_files_in_the_workspaces_private_folders() {
    let scratch = Scratch::new();
    let each = "for top in $XDG_CACHE_HOME $XDG_STATE_HOME $XDG_DATA_HOME $XDG_CONFIG_HOME; do";
    let write = format!("/bin/sh -ec '{each} mkdir -p $top/new/a; echo 1 > $top/new/a/b; done'");
    prints(scratch.script(&write), "");
    prints(scratch.script(&format!("{each} cat $top/new/a/b; done")), "1\n1\n1\n1\n");
    prints(scratch.bash("find ~ -name new -not -path '*/.cache/belay/*'"), "");

    let private = scratch.script("echo -n $XDG_CACHE_HOME").stdout.replace("@TOP@", "..");
    scratch.folder("../other");
    let in_other = |script: &str| scratch.belay(&["--workspace", "../other", "-c", script]);
    prints(in_other("[[ -e $XDG_CACHE_HOME/new ]] || echo none"), "none\n");
    asks(in_other(&format!("echo planted > {private}/new/a/b")));
}

#[test]
fn a_login_shell_does_without_its_profile() {
    let scratch = Scratch::new();
    scratch.file("../home/dotfiles/profile", format!("export SEEN={TOKEN}\n"));
    set_up(&scratch, "ln -s dotfiles/profile ~/.profile; cp ~/.profile ~/.bash_profile");
    for shell in ["/bin/bash -lc", "/bin/bash --login -c", "/bin/sh -l -c"] {
        prints(scratch.script(&format!("{shell} 'echo ${{SEEN-unset}}'")), "unset\n");
    }
    let failed = scratch.script("/bin/bash -lc '[[ $SEEN ]]'");
    assert!(failed.stderr.contains("belay approve"), "{failed:?}");
    for on_purpose in ["/bin/bash -c '. ~/.profile'", "/bin/cat ~/.profile", "cat ~/.bash_profile"]
    {
        asks(scratch.script(on_purpose));
    }
}

#[test]
fn an_unknown_tools_own_cache_state_and_data_stay_out_of_reach() {
    let scratch = Scratch::new();
    for (variable, usual) in
        [("CACHE", ".cache"), ("STATE", ".local/state"), ("DATA", ".local/share")]
    {
        let file = format!("../home/{usual}/tool/run");
        scratch.file(&file, TOKEN);
        let own = format!("$XDG_{variable}_HOME/tool");
        prints(
            scratch.script(&format!("mkdir {own}; echo new >> {own}/run; cat {own}/run")),
            "new\n",
        );
        asks(scratch.script(&format!("cat {file}")));
        asks(scratch.script(&format!("ln -s ~/{usual}/tool {own}/link; echo >> {own}/link/run")));
        assert_eq!(scratch.read(&file), TOKEN);
    }
}

#[test]
fn a_known_tool_keeps_the_users_cache_wherever_that_is() {
    let scratch = Scratch::new();
    let script =
        "/bin/mkdir -p $XDG_CACHE_HOME/{go-build,ccache/0}; cat $XDG_CACHE_HOME/go-build/warm
                  echo new > $XDG_CACHE_HOME/ccache/0/a";
    for cache in ["../home/.cache", "../elsewhere"] {
        scratch.file(&format!("{cache}/go-build/warm"), "warm\n");
        let mut belay = scratch.command(scratch.binary());
        belay.env("XDG_CACHE_HOME", scratch.path(cache));
        prints(scratch.run(belay.args(["-c", script])), "warm\n");
        assert_eq!(scratch.read(&format!("{cache}/ccache/0/a")), "new\n");
    }
}

#[test]
fn a_rule_shares_a_folder_for_as_long_as_it_holds() {
    let scratch = Scratch::new();
    scratch.file("../home/.local/share/tool/themes/a", "a\n");
    scratch.file("../home/.local/share/tool/login", TOKEN);
    scratch.file("../policy", "[read]\nallow = ['~/.local/share/tool/themes']");
    let script = "cd $XDG_DATA_HOME/tool; /bin/ls; /bin/cat themes/a";
    prints(scratch.belay(&["--policy", "../policy", "-c", script]), "themes\na\n");
    assert_eq!(scratch.script("/bin/cat $XDG_DATA_HOME/tool/themes/a").status, 1);
}

#[test]
fn downloaded_programs_can_be_run_but_not_changed() {
    let scratch = Scratch::new();
    scratch.file("../home/.cache/ms-playwright/browser", "#!/bin/sh\necho browser");
    set_up(&scratch, "chmod +x ~/.cache/ms-playwright/browser");
    prints(scratch.script("$XDG_CACHE_HOME/ms-playwright/browser"), "browser\n");
    asks(scratch.script("echo planted >> $XDG_CACHE_HOME/ms-playwright/browser"));
}

#[test]
fn a_link_in_the_place_of_a_private_folder_is_not_followed() {
    let scratch = Scratch::new();
    scratch.file("../home/.config/tool/a", "").folder("../victim");
    prints(scratch.script("rm -r $XDG_CONFIG_HOME; ln -s $PWD/../victim $XDG_CONFIG_HOME"), "");
    asks(scratch.script("/bin/touch $XDG_CONFIG_HOME/planted"));
    prints(scratch.bash("ls -A ../victim"), "");
}

#[test]
fn common_settings_are_masked_and_cannot_be_written_and_others_ask() {
    let scratch = Scratch::new();
    let settings = [
        (".vimrc", "set number\nlet g:chat_api_key = 'TOKEN'\n"),
        (".zshenv", "export DEPLOY_TOKEN=TOKEN\n"),
        (".config/nvim/lua/a.lua", "setup({ password = \"TOKEN\", key = next(t) })\n"),
        (".config/fish/config.fish", "set -gx DEPLOY_TOKEN TOKEN\n"),
        (".config/pypoetry/config.toml", "[pypi-token]\ntoken = 'TOKEN'\n"),
        (".bundle/config", "BUNDLE_GEMS__EXAMPLE__COM: \"me:TOKEN\"\n"),
        (".bundle/config", "BUNDLE_HTTPS://GEMS__EXAMPLE__COM/: TOKEN\n"),
        (".hgrc", "[auth]\nwork.password = two TOKEN\n"),
        (".my.cnf", "[client]\npassword=TOKEN\n"),
        (".gemrc", ":sources:\n- https://me:TOKEN@gems.example.com\n"),
        (
            ".nuget/NuGet/NuGet.Config",
            "<configuration><a><add key=\"ClearTextPassword\" value=\"TOKEN\"/></a></configuration>",
        ),
    ];
    for (name, text) in settings {
        let text = text.replace("_TOKEN", "_@").replace("TOKEN", TOKEN).replace("_@", "_TOKEN");
        scratch.file(&format!("../home/{name}"), &text);
        let path = format!("~/{name}").replace("~/.config", "$XDG_CONFIG_HOME");
        let ran = scratch.script(&format!("/bin/cat {path}"));
        assert!(ran.stdout.len() == text.len() && !ran.stdout.contains(TOKEN), "{name}: {ran:?}");
        assert_eq!(ran.stdout[..8], text[..8]);
        asks(scratch.script(&format!("echo >> {path}")));
    }
    scratch.file("../home/.config/nvim/.env", format!("ANY={TOKEN}"));
    assert!(!scratch.script("cat ~/.config/nvim/.env").stdout.contains(TOKEN));
    scratch.file("../home/.config/unknown/settings.toml", TOKEN);
    asks(scratch.script("/bin/cat $XDG_CONFIG_HOME/unknown/settings.toml"));
}

#[test]
fn settings_that_are_links_into_dotfiles_are_masked_under_either_name() {
    let scratch = Scratch::new();
    scratch.file("../home/dotfiles/nvim/init.lua", format!("token = '{TOKEN}'"));
    scratch.file("../home/dotfiles/git", format!("[github]\ntoken = {TOKEN}"));
    set_up(
        &scratch,
        "cd; mkdir .config; ln -s ../dotfiles/nvim .config; ln -s dotfiles/git .gitconfig",
    );
    for file in ["$XDG_CONFIG_HOME/nvim/init.lua", "~/dotfiles/nvim/init.lua", "~/dotfiles/git"] {
        let ran = scratch.script(&format!("/bin/cat {file}"));
        assert!(ran.stdout.contains("token = ") && !ran.stdout.contains(TOKEN), "{ran:?}");
    }
}

#[test]
fn the_files_that_the_users_git_settings_name_can_be_read() {
    let scratch = Scratch::new();
    scratch
        .file(
            "../home/.gitconfig",
            "[include]\npath = git/first\n[core]\nexcludesFile = ~/git/ignored",
        )
        .file("../home/git/first", "[includeIf \"gitdir:work/\"]\npath = second")
        .file("../home/git/second", format!("[user]\nname = Work\n[github]\ntoken = {TOKEN}"))
        .file("../home/git/ignored", "*.log")
        .file("../home/git/unnamed", TOKEN)
        .file("a.log", "");
    prints(scratch.script("git init -q; git status --short; git config user.name"), "Work\n");
    let ran = scratch.script("git config github.token");
    assert!(ran.stdout.len() == TOKEN.len() + 1 && !ran.stdout.contains(TOKEN), "{ran:?}");
    asks(scratch.script("cat ~/git/unnamed"));
    asks(scratch.script("echo >> ~/git/second"));
}

#[test]
fn a_pointer_that_a_script_could_have_written_opens_nothing() {
    let scratch = Scratch::new();
    let included = [scratch.path("shared"), scratch.path("link")];
    let includes = included.map(|file| format!("[include]\npath = {}\n", file.display()));
    scratch.file("../home/.gitconfig", includes.concat()).file("../home/private", TOKEN);
    scratch.file("shared", "[core]\nexcludesFile = ~/private");
    set_up(&scratch, "git init -q; git config core.attributesFile '~/private'; chmod +x ~/private");
    set_up(&scratch, "ln -s ~/private link; mkdir bin; ln -s ~/private bin/tool");
    let mut belay = scratch.command(scratch.binary());
    belay.env("PATH", format!("{}:/usr/bin", scratch.path("bin").display()));
    asks(scratch.run(belay.args(["-c", "cat ~/private"])));
}

#[test]
fn a_link_on_path_opens_its_program_and_the_libraries_beside_it() {
    let scratch = Scratch::new();
    let program = |library: &str| format!("#!/bin/sh\ncat $(dirname $(realpath $0))/{library}");
    scratch
        .file("../home/apps/a/bin/a", program("../lib/text"))
        .file("../home/apps/a/lib/text", "a\n")
        .file("../home/apps/node_modules/b/cli.js", program("../helper/text"))
        .file("../home/apps/node_modules/helper/text", "b\n")
        .file("../home/documents/c", "#!/bin/sh\necho c")
        .file("../home/documents/letter", TOKEN);
    set_up(
        &scratch,
        "cd; mkdir -p .local/bin; ln -s ~/apps/a/bin/a ~/documents/{c,letter} .local/bin
         ln -s ~/apps/node_modules/b/cli.js .local/bin/b; chmod +x .local/bin/?",
    );
    let run = |script| {
        let mut belay = scratch.command(scratch.binary());
        belay.env("PATH", format!("{}:/usr/bin", scratch.path("../home/.local/bin").display()));
        scratch.run(belay.args(["-c", script]))
    };
    prints(run("a; b; c"), "a\nb\nc\n");
    asks(run("cat ~/documents/letter"));
    asks(run("echo >> ~/apps/a/lib/text"));
}

#[test]
fn a_program_does_without_its_history() {
    let scratch = Scratch::new();
    scratch.file("../home/.tool_history", TOKEN);
    let script = "/bin/sh -c 'cat ~/.tool_history || echo a >> ~/.tool_history && echo noted'";
    prints(scratch.script(script), "noted\n");
    assert_eq!(scratch.read("../home/.tool_history"), TOKEN);
    asks(scratch.script("cat ~/.tool_history"));
}

#[test]
fn a_call_that_could_not_succeed_or_changes_nothing_raises_no_ask() {
    let scratch = Scratch::new();
    scratch.file("../closed/unreadable", "").file("../home/.tool/a", "");
    set_up(&scratch, "chmod 0 ../closed/unreadable; chmod 555 ../closed; chmod 700 ~/.tool");
    for script in [
        "/bin/touch ../closed/new",
        "/bin/mkdir ../closed/new",
        "/bin/cat ../closed/unreadable",
        "/bin/rmdir ~/.tool",
        "/bin/chmod 700 ~/.tool",
    ] {
        assert_eq!(scratch.script(script), scratch.bash(script));
    }
    asks(scratch.script("/bin/chmod 755 ~/.tool"));
    asks(scratch.script("/bin/chmod 755 ../closed"));
}

#[test]
fn a_look_above_the_workspace_asks_only_if_it_is_meant() {
    let scratch = Scratch::new();
    // Perl stands for a bundler, under a name of its own.
    set_up(&scratch, "cp /usr/bin/perl bundler");
    let list = r#"-e 'print opendir(D, "..") ? "listed" : "closed"'"#;
    prints(scratch.script(&format!("./bundler {list}")), "closed");
    asks(scratch.script(&format!("./bundler {list} ..")));
    asks(scratch.script(&format!("perl {list}")));
    let failed = scratch.script(r#"./bundler -e 'opendir(D, "..") or die'"#);
    assert!(failed.stderr.contains("belay approve"), "{failed:?}");
}

#[test]
fn what_the_user_sets_up_later_takes_the_place_of_a_private_folder() {
    let scratch = Scratch::new();
    let config = "$XDG_CONFIG_HOME/bat/config";
    prints(scratch.script(&format!("mkdir $(dirname {config}); echo private > {config}")), "");
    scratch.file("../home/.config/bat/config", "--plain\n").file("../home/.config/black", "");
    prints(scratch.script(&format!("cat {config}")), "--plain\n");
    asks(scratch.script("echo new > new; /bin/mv new $XDG_CONFIG_HOME/black"));
}

#[test]
fn a_program_that_fails_without_the_users_data_gets_a_line() {
    let scratch = Scratch::new();
    scratch.file("../home/.local/share/tool/db", "");
    let told = "a private folder in place of @TOP@/home/.local/share/tool.";
    assert!(scratch.script("/bin/cat $XDG_DATA_HOME/tool/db").stderr.contains(told));
    assert_eq!(scratch.script("/bin/mkdir $XDG_DATA_HOME/tool").stderr, "");
}

#[test]
fn the_runtime_folder_is_private_and_a_cache_may_have_its_parents_made() {
    let scratch = Scratch::new();
    scratch.file("../run/tool/state", TOKEN);
    let mut belay = scratch.command(scratch.binary());
    belay.env("XDG_RUNTIME_DIR", scratch.path("../run"));
    let script = "/bin/mkdir -p $XDG_RUNTIME_DIR/tool ~/.cargo/registry; ls $XDG_RUNTIME_DIR/tool";
    prints(scratch.run(belay.args(["-c", script])), "");
    asks(scratch.script("/bin/touch ~/.cargo/config.toml"));
}

#[test]
fn an_ask_about_a_tools_own_folder_waits_for_the_command_to_fail() {
    let scratch = Scratch::new();
    let tool = r#"#!/usr/bin/perl
        mkdir "$ENV{HOME}/.new" or print "no folder\n";
        open(F, "$ENV{HOME}/.old/$ARGV[0]") or print "no file\n";
        exit $ARGV[1];"#;
    scratch
        .file("bin/tool", tool)
        .file("../home/.old/logs/a", "")
        .file("../home/.old/settings", "");
    set_up(&scratch, "chmod +x bin/tool");
    prints(scratch.script("bin/tool logs/a 0"), "no folder\nno file\n");
    prints(scratch.belay(&["approve"]), "No ask is waiting.\n");
    asks(scratch.script("bin/tool logs/a 1"));
    asks(scratch.script("bin/tool settings 0"));
    asks(scratch.script("bin/tool logs/a 0 ~/.new"));
}
