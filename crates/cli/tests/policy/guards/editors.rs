//! Editors' and agents' files that run by themselves.

use belay_gate::{Caller, Config, Gate, Run};

use super::*;

#[test]
fn tasks_and_hooks_ask() {
    let scratch = repository("");
    for file in [".vscode/tasks.json", ".cursor/hooks.json", ".claude/settings.json"] {
        let (folder, name) = file.split_once('/').unwrap();
        asks(&scratch, &format!("ln -s made {folder}"));
        asks(&scratch, &format!("mkdir -p made; cp a made/{name}; mv made {folder}"));
        asks(&scratch, &format!("mkdir {folder}; echo '{{}}' > {file}"));
        asks(&scratch, &format!("/bin/cp a {file}"));
        assert!(!scratch.path(file).exists());
    }
}

#[test]
fn an_editors_settings_ask_only_if_they_name_a_program() {
    let scratch = repository("mkdir .vscode");
    works(&scratch, r#"echo '{"editor.tabSize": 2}' > .vscode/settings.json"#);
    asks(&scratch, r#"echo '{"git.path": "./planted"}' > .vscode/settings.json"#);
    assert_eq!(scratch.read(".vscode/settings.json"), "{\"editor.tabSize\": 2}\n");
}

#[test]
fn a_skill_asks_only_if_it_has_hooks() {
    let scratch = repository("mkdir -p .claude/skills/a; cd .claude/skills/a; echo a > SKILL.md");
    works(&scratch, r"printf -- '---\nname: a\n---\n' > .claude/skills/a/SKILL.md");
    asks(&scratch, "/bin/sed -i '2a hooks: planted' .claude/skills/a/SKILL.md");
}

#[test]
fn a_checkout_may_change_skills_prompts_and_plain_settings() {
    let scratch = repository(
        r#"mkdir -p .claude/{skills/a,commands} .codex/prompts .vscode
           commit() {
             echo $1 | tee .claude/skills/a/SKILL.md .claude/commands/b.md > .codex/prompts/c.md
             echo "{\"git.path\": \"git\", \"editor.tabSize\": $1}" > .vscode/settings.json
             git add -A; git commit -qm $1
           }
           commit 1; git switch -qc other; commit 2; commit 3
           git switch -q main; echo b > b; git add b; git commit -qm b"#,
    );
    let script = "git switch -q other; git rebase -q main; git diff-index --quiet HEAD
                  cat .claude/skills/a/SKILL.md; git switch -q main; git status --porcelain";
    assert_eq!(works(&scratch, script), "3\n");
}

#[test]
fn an_agents_own_tool_asks_where_the_content_would_matter() {
    let scratch = repository("");
    let config = Config {
        preset: Some(belay_policy::Preset::Workspace),
        workspace: Some(scratch.path(".")),
        state_folder: Some(scratch.path("../state")),
        ..Config::default()
    };
    let caller = Caller::new(Run::new(Gate::new(&config).unwrap()));
    let may_write = |file: &str| caller.authorize_write_ahead(file.as_bytes()).is_ok();
    assert_eq!(["a", ".claude/skills/a/SKILL.md"].map(may_write), [true; 2]);
    assert_eq!([".git/config", ".vscode/settings.json"].map(may_write), [false; 2]);
}
