//! The file calls: `read_file`, `write_file` and `edit_file`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::sync::mpsc;

use belay_shell::{
    Answer, Builder, CancelToken, FileErrorKind as Kind, Preset, RunOptions, Session, UndoOptions,
};
use tempfile::TempDir;

const KEY: &str = "sk_live_Zq7real0123456789abcdef";

/// A workspace, `work`, beside `outside`.
struct Project {
    top: TempDir,
    session: Session,
}

impl Project {
    fn new() -> Self {
        Self::with(|builder| builder)
    }

    fn with(change: impl FnOnce(Builder) -> Builder) -> Self {
        let top = tempfile::tempdir_in("/var/tmp").unwrap();
        for folder in ["work", "outside"] {
            fs::create_dir(top.path().join(folder)).unwrap();
        }
        let builder = Session::builder().preset(Preset::Workspace);
        let builder =
            builder.workspace(top.path().join("work")).state_dir(top.path().join("state"));
        Self { session: change(builder).build().unwrap(), top }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.top.path().join("work").join(name)
    }

    fn put(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    fn on_disk(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn read(&mut self, name: &str) -> String {
        String::from_utf8(self.session.read_file(name, None, None).unwrap().content).unwrap()
    }
}

#[test]
fn offset_and_limit_count_lines() {
    let mut project = Project::new();
    project.put("f", "one\r\ntwo\n\nfour");
    for (offset, limit, content, next) in [
        (None, None, "one\r\ntwo\n\nfour", None),
        (Some(0), Some(1), "one\r\n", Some(2)),
        (Some(2), Some(2), "two\n\n", Some(4)),
        (Some(4), Some(1), "four", None),
        (Some(2), Some(0), "", Some(2)),
        (Some(usize::MAX), Some(usize::MAX), "", None),
    ] {
        let text = project.session.read_file("f", offset, limit).unwrap();
        assert_eq!((&text.content[..], text.next_offset), (content.as_bytes(), next));
        assert!(!text.truncated);
    }
    let past = project.session.read_file("f", Some(9), None).unwrap();
    assert_eq!(past.notices, ["the offset is past the end: the last line is 4"]);
}

#[test]
fn a_long_file_comes_in_whole_lines_and_nothing_is_skipped() {
    let mut project = Project::new();
    let whole: String = (0..30_000).map(|number| format!("é line {number}\n")).collect();
    project.put("f", &whole);
    let (mut offset, mut joined) = (Some(1), Vec::new());
    while offset.is_some() {
        let text = project.session.read_file("f", offset, None).unwrap();
        assert!(String::from_utf8_lossy(&text.content).chars().count() <= 30_000);
        assert_eq!(text.truncated, text.next_offset.is_some());
        joined.extend(text.content);
        offset = text.next_offset;
    }
    assert!(joined == whole.as_bytes());

    project.put("wide", "日".repeat(100_000) + "\nend\n");
    let options = RunOptions::new().output_limit(3);
    let text = project.session.read_file_with("wide", None, None, &options).unwrap();
    assert_eq!((&text.content[..], text.next_offset), ("日日日".as_bytes(), Some(2)));
    assert!(text.truncated && text.notices[0].starts_with("line 1 is cut"));
}

#[test]
fn only_regular_files_are_touched_and_only_text_is_read() {
    let mut project = Project::new();
    assert_eq!(project.session.run("mkfifo fifo; mkdir folder; exec 3> held").status, 0);
    let session = &mut project.session;
    for path in ["fifo", "folder", "/dev/zero", "/dev/null", "/dev/stdout"] {
        assert_eq!(session.read_file(path, None, None).unwrap_err().kind, Kind::NotAFile, "{path}");
        assert_eq!(session.write_file(path, "x").unwrap_err().kind, Kind::NotAFile, "{path}");
        assert_eq!(session.edit_file(path, "x", "y").unwrap_err().kind, Kind::NotAFile, "{path}");
    }
    for path in ["missing", "no/such", "", "/dev/fd/3"] {
        assert_eq!(session.read_file(path, None, None).unwrap_err().kind, Kind::NotFound, "{path}");
        assert_eq!(session.edit_file(path, "x", "y").unwrap_err().kind, Kind::NotFound, "{path}");
    }
    for path in ["a\0b", "new/folder/", "held/below", "/dev/fd/3"] {
        assert_eq!(session.write_file(path, "x").unwrap_err().step, None, "{path}");
    }
    assert_eq!(session.run("ls; cat held").stdout, b"fifo\nfolder\nheld\n");

    fs::File::create(project.path("sparse")).unwrap().set_len(1 << 40).unwrap();
    assert_eq!(project.session.read_file("sparse", Some(2), None).unwrap_err().kind, Kind::Binary);
    project.put("latin", b"caf\xe9 = 1\n");
    assert!(project.session.read_file("latin", None, None).unwrap().notices[0].contains("UTF-8"));
    project.session.edit_file("latin", "1", "2").unwrap();
    assert_eq!(fs::read(project.path("latin")).unwrap(), b"caf\xe9 = 2\n");
}

#[test]
fn each_change_is_a_step_that_undo_takes_back() {
    let mut project = Project::new();
    project.session.run("mkdir sub; cd sub");
    let written = project.session.write_file("a/b/my file", "one two\n").unwrap();
    assert_eq!((written.step, written.changes.created), (Some(2), 3));
    let edited = project.session.edit_file("a/b/my file", "one ", "").unwrap();
    assert_eq!((edited.step, project.on_disk("sub/a/b/my file")), (Some(3), "two\n".into()));
    assert_eq!(project.session.edit_file("a/b/my file", "two", "two").unwrap().step, None);

    let log = project.session.log().unwrap();
    let label = |number| &log.steps.iter().find(|step| step.number == number).unwrap().command;
    assert_eq!(label(2), b"write_file 'a/b/my file'");
    assert_eq!(label(3), b"edit_file 'a/b/my file'");
    project.session.undo(&UndoOptions::new()).unwrap();
    assert_eq!(project.on_disk("sub/a/b/my file"), "one two\n");
    project.session.undo(&UndoOptions::new()).unwrap();
    assert!(!project.path("sub/a").exists());
}

#[test]
fn an_edit_needs_exactly_one_occurrence() {
    let mut project = Project::with(|it| it.policy_text("limits.value_size = '1MiB'"));
    project.put("f", "aaa\nb\nb\n");
    for (old, kind, words) in [
        ("c", Kind::NoMatch, "does not occur"),
        ("b", Kind::ManyMatches, "2 times (line 2, 3)"),
        ("aa", Kind::ManyMatches, "2 times (line 1)"),
        ("", Kind::ManyMatches, "is empty"),
    ] {
        let error = project.session.edit_file("f", old, "x").unwrap_err();
        assert!(error.kind == kind && error.message.contains(words), "{error:?}");
        assert_eq!((error.step, project.on_disk("f")), (None, "aaa\nb\nb\n".into()));
    }
    project.put("large", "x".repeat(2 << 20));
    assert_eq!(project.session.edit_file("large", "y", "z").unwrap_err().kind, Kind::TooLarge);
}

#[test]
fn an_edit_keeps_the_line_endings() {
    let mut project = Project::new();
    for (before, old, new, after) in [
        ("a\r\nb\r\n", "a\nb", "c\nd", "c\r\nd\r\n"),
        ("a\r\nb\r\n", "a", "a\nc", "a\r\nc\r\nb\r\n"),
        ("a\r\nb\r\n", "a\r\n", "a\n", "a\nb\r\n"),
        ("a\r\nb\n", "b\n", "c\n", "a\r\nc\n"),
        ("a", "a", "$0 \\1\n", "$0 \\1\n"),
    ] {
        project.put("f", before);
        project.session.edit_file("f", old, new).unwrap();
        assert_eq!(project.on_disk("f"), after);
    }
}

#[test]
fn a_file_keeps_its_mode_and_its_links() {
    let mut project = Project::new();
    project.put("real", "one");
    fs::set_permissions(project.path("real"), fs::Permissions::from_mode(0o750)).unwrap();
    symlink("real", project.path("soft")).unwrap();
    fs::hard_link(project.path("real"), project.path("hard")).unwrap();
    project.session.write_file("soft", "two").unwrap();
    project.session.edit_file("soft", "two", "three").unwrap();
    assert_eq!(project.on_disk("hard"), "three");
    assert!(project.path("soft").is_symlink());
    assert_eq!(fs::metadata(project.path("real")).unwrap().permissions().mode() & 0o777, 0o750);

    project.session.run("HOME=$PWD/home");
    project.session.write_file("~/note", "four").unwrap();
    assert_eq!(project.on_disk("home/note"), "four");
}

#[test]
fn the_policy_holds_and_a_refused_call_leaves_nothing() {
    let mut project = Project::with(|it| it.policy_text("write.deny = ['**/*.lock']"));
    project.put("../outside/f", "private");
    symlink("../outside/f", project.path("link")).unwrap();
    let session = &mut project.session;
    let task = r#"{"tasks": [{"command": "x", "runOptions": {"runOn": "folderOpen"}}]}"#;
    for error in [
        session.read_file("link", None, None).unwrap_err(),
        session.edit_file("link", "absent", "x").unwrap_err(),
        session.write_file("link", "x").unwrap_err(),
        session.write_file("../outside/new/f", "x").unwrap_err(),
        session.write_file("new/folder/a.lock", "x").unwrap_err(),
        session.write_file(".vscode/tasks.json", task).unwrap_err(),
    ] {
        assert_eq!((error.kind, error.step), (Kind::Refused, None), "{error:?}");
        assert_eq!((&error.message, &error.notices[..]), (&error.refusals[0].to_string(), &[][..]));
    }
    assert_eq!(session.run("ls -A").stdout, b"link\n");
    assert_eq!(project.on_disk("../outside/f"), "private");
}

#[test]
fn an_ask_names_the_call_and_what_the_user_does_meanwhile_is_kept() {
    let (sender, asks) = mpsc::channel();
    let mut project = Project::with(|builder| {
        builder.policy_text("write.ask = ['f']").approver(move |ask| {
            fs::write(ask.workspace().join("f"), "the user's\none\n").unwrap();
            sender.send(ask.command().to_vec()).unwrap();
            Some(Answer::Once)
        })
    });
    project.put("f", "one\n");
    assert_eq!(project.session.edit_file("f", "absent", "x").unwrap_err().kind, Kind::NoMatch);
    project.session.edit_file("f", "one", "two").unwrap();
    assert_eq!(asks.try_iter().collect::<Vec<_>>(), [b"edit_file f"]);
    assert_eq!(project.on_disk("f"), "the user's\ntwo\n");

    project.session.write_file("../outside/a/b/g", "x").unwrap();
    assert_eq!(asks.try_iter().count(), 1);
}

#[test]
fn secrets_are_masked_and_an_edit_keeps_them() {
    for policy in ["", "secrets.reveal = ['API_KEY']"] {
        let mut project = Project::with(|it| it.policy_text(policy));
        let real = format!("PORT=3000\nAPI_KEY={KEY}\n");
        project.put(".env", &real);
        let text = project.session.read_file(".env", None, None).unwrap();
        assert!(text.notices[0].starts_with("masked in "), "{text:?}");
        let masked = String::from_utf8(text.content).unwrap();
        assert!(masked.len() == real.len() && !masked.contains("Zq7real"), "{masked}");

        // A guess at the real value must tell nothing.
        assert_eq!(project.session.edit_file(".env", KEY, "x").unwrap_err().kind, Kind::NoMatch);
        project.session.edit_file(".env", &masked, masked.replace("3000", "80")).unwrap();
        assert_eq!(project.on_disk(".env"), real.replace("3000", "80"));
        project.session.write_file(".env", format!("A=1\n{masked}")).unwrap();
        assert_eq!(project.on_disk(".env"), format!("A=1\n{real}"));

        project.session.run("cat .env > app.log");
        assert!(!project.read("app.log").contains("Zq7real"));
    }
}

#[test]
fn a_cancelled_call_does_nothing() {
    let mut project = Project::new();
    let token = CancelToken::new();
    token.cancel();
    let options = RunOptions::new().cancel_token(&token);
    let error = project.session.write_file_with("f", "x", &options).unwrap_err();
    assert!(error.kind == Kind::Cancelled && !project.path("f").exists());
}
