//! What the store costs, what it drops, and what it does when it is damaged.

use std::fs;
use std::os::unix::fs::FileExt;

use super::world::{World, noise, parse};
use crate::reach::Reach;
use crate::{Change, Error, Journal, Label, LogOptions, Terms, TurnLabel, UndoOptions};

const MB: usize = 1 << 20;

/// Opens a file as a database does, and perhaps changes a few bytes. Gives the step and the warnings.
fn visit(world: &World, name: &str, write_at: Option<u64>) -> (Option<u64>, Vec<String>) {
    let (mut recorder, path) = (world.recorder(), world.workspace.join(name));
    recorder.begin_run(&b"visit"[..]);
    let present = Reach::default().look(path.as_os_str().as_encoded_bytes()).unwrap().unwrap();
    let open = || Ok(fs::File::options().write(true).open(&path).unwrap());
    let file = recorder.apply(Change::Write((&present).into()), Terms::STRICT, open).unwrap();
    write_at.into_iter().for_each(|at| file.as_ref().unwrap().write_all_at(b"row", at).unwrap());
    drop(file);
    let ended = recorder.end_run(true);
    (ended.step, ended.warnings)
}

fn size_of(world: &World) -> u64 {
    world.stored().iter().filter(|(path, _)| !path.ends_with("reserve")).map(|it| it.1).sum()
}

#[test]
fn a_small_change_to_a_large_file_costs_little() {
    let world = World::new("fill db 12000000");
    visit(&world, "db", Some(0));
    let first = size_of(&world);
    (1..=8).for_each(|row| _ = visit(&world, "db", Some(row * MB as u64)));
    assert!(size_of(&world) - first < 8 * 520_000);
    assert!(world.log().size.abs_diff(size_of(&world)) < MB as u64);
    world.journal.undo(&UndoOptions::new().to(0)).unwrap();
    assert!(world.read("db").unwrap() == noise("db", 12_000_000));
}

#[test]
fn equal_content_is_stored_once_and_compressed() {
    let world = World::new("");
    for name in ["a", "b", "c"] {
        fs::write(world.workspace.join(name), noise("same", 2 * MB)).unwrap();
    }
    fs::write(world.workspace.join("d"), "yes\n".repeat(MB / 4)).unwrap();
    world.step("remove a; remove d");
    world.step("remove b; write c new");
    assert!(size_of(&world) < 2 * MB as u64 + 100_000);
}

#[test]
fn a_stored_version_is_not_read_again_unless_the_file_has_changed() {
    let world = World::new("fill db 3000000");
    assert_eq!(visit(&world, "db", None).0, None);
    let look = || Reach::default().look(world.workspace.join("db").as_os_str().as_encoded_bytes());
    let is_known = || world.journal.stored_version(&look().unwrap().unwrap().metadata).is_some();
    let is_in_memory = look().unwrap().unwrap().read().unwrap().is_in_memory();
    assert_eq!(is_known(), !is_in_memory);
    // At once, with the same size, and with the time set back.
    let file = fs::File::options().write(true).open(world.workspace.join("db")).unwrap();
    let time = file.metadata().unwrap().modified().unwrap();
    file.write_all_at(b"mine", 1_500_000).and_then(|()| file.set_modified(time)).unwrap();
    drop(file);
    assert!(!is_known());
    world.step("remove db");
    world.undo();
    assert_eq!(&world.read("db").unwrap()[1_500_000..][..4], "mine");
}

#[test]
fn a_file_that_proves_unchanged_pushes_nothing_out() {
    let world = World::with_budget("fill old 3000000; fill db 7000000", 8 * MB as u64);
    world.step("remove old");
    assert_eq!(visit(&world, "db", None), (None, Vec::new()));
    assert!(size_of(&world) < 4 * MB as u64);
    assert_eq!(world.undo().skipped, []);
}

#[test]
fn the_largest_file_goes_first_and_the_call_says_so() {
    let setup = "write notes 1; fill a 2000000; fill b 4000000; fill c 3000000";
    let world = World::with_budget(setup, 8 * MB as u64);
    for script in ["remove notes", "remove a", "remove b"] {
        world.step(script);
    }
    let notice = "to keep within undo.max_size, dropped the saved content of b from step 3";
    assert_eq!(visit(&world, "c", Some(0)).1, [notice]);
    let dropped: Vec<_> = world.log().steps.iter().map(|step| step.dropped).collect();
    assert_eq!(dropped, [0, 1, 0, 0]);
    let undone = world.journal.undo(&UndoOptions::new().to(0)).unwrap();
    assert_eq!(
        undone.skipped[0].to_string(),
        "b: its saved copy was dropped to keep within the budget"
    );
    assert_eq!(
        (world.read("notes").unwrap(), world.read("a").unwrap().len()),
        ("1".into(), 2_000_000)
    );
}

#[test]
fn small_files_never_make_way_for_a_large_one() {
    let world = World::with_budget("fill a 900000; fill b 900000; fill big 2000000", 3_000_000);
    world.step("remove a; remove b");
    assert!(matches!(world.run(&parse("remove big")), Err(Error::Crowded)));
    assert_eq!(world.undo().skipped, []);
}

#[test]
fn what_an_undo_had_to_save_costs_no_earlier_step() {
    let world = World::with_budget("write notes 1", 8 * MB as u64);
    world.step("remove notes");
    world.step("fill huge 9000000");
    world.undo();
    world.step("write x 1");
    assert!(world.log().size < MB as u64);
    world.journal.undo(&UndoOptions::new().step(1)).unwrap();
    assert_eq!(world.read("notes").unwrap(), "1");
}

#[test]
fn work_in_a_tagged_folder_outlives_a_build_that_does_not_fit() {
    for target in ["target", "app/target"] {
        let tagged = |name: &str| format!("folder {name}; write {name}/CACHEDIR.TAG x");
        let setup = format!(
            "{}; write app/main.py code; {}; fill {target}/big 3000000",
            tagged("app"),
            tagged(target)
        );
        let world = World::with_budget(&setup, 2_000_000);
        world.step(&format!("remove app/main.py; remove {target}"));
        let undone = world.undo();
        assert_eq!(world.read("app/main.py").unwrap(), "code");
        assert_eq!(
            undone.skipped.iter().map(|it| it.path.to_str().unwrap()).collect::<Vec<_>>(),
            [target]
        );
        assert!(!world.workspace.join(target).exists());
    }
}

#[test]
fn a_saved_version_cannot_be_changed_through_an_open_descriptor() {
    for (name, size) in
        [("data", 10), ("data", 200_000), ("data", 9 * MB), ("node_modules/data", 200_000)]
    {
        let world = World::new(&format!("folder node_modules; fill {name} {size}"));
        let holder = fs::File::options().write(true).open(world.workspace.join(name)).unwrap();
        world.step(&format!("remove {name}"));
        holder.write_all_at(b"later", 0).and_then(|()| holder.set_len(7)).unwrap();
        assert_eq!(world.undo().skipped, []);
        assert!(world.read(name).unwrap() == noise(name, size), "{name} {size}");
    }
}

#[test]
fn every_kind_of_copy_is_checked() {
    for size in [5_000, 200_000, 2 * MB, 9 * MB] {
        let world = World::new(&format!("fill a {size}"));
        world.step("remove a");
        let copies = world.stored().into_iter().filter(|(path, _)| !path.ends_with("reserve"));
        let (largest, length) = copies.max_by_key(|it| it.1).unwrap();
        fs::set_permissions(&largest, std::os::unix::fs::PermissionsExt::from_mode(0o600)).unwrap();
        let copy = fs::File::options().write(true).open(largest).unwrap();
        copy.write_all_at(&[0; 8], length / 2).unwrap();
        assert_eq!(world.undo().skipped[0].to_string(), "a: its saved copy is damaged", "{size}");
        assert_eq!(world.read("a"), None);
    }
}

#[test]
fn a_step_whose_records_are_cut_anywhere_is_never_passed_over() {
    for cut in (0..).step_by(97) {
        let world = World::new("write a old; write b old; write c old");
        world.step("write c new");
        world.step("write a new; remove b; write d new");
        let records = world.journal.entry(2).path.join("records");
        let text = fs::read(&records).unwrap();
        let Some(left) = text.get(..cut).filter(|_| cut < text.len()) else { break };
        fs::write(&records, left).unwrap();
        assert!(world.log().steps[0].damaged);
        let undone = world.undo();
        assert_eq!(
            (&undone.steps[..], world.read("c").unwrap()),
            (&[2][..], "new".into()),
            "{cut}"
        );
        assert!(undone.skipped[0].reason.contains("damaged"));
        if String::from_utf8_lossy(left).contains("\"after\"") {
            let expected = [Some("old".into()), Some("old".into()), None];
            assert_eq!(["a", "b", "d"].map(|name| world.read(name)), expected, "{cut}");
        }
    }
}

#[test]
fn the_index_is_worked_out_again() {
    let world = World::new("");
    (0..3).for_each(|it| _ = world.step(&format!("write {it} x")));
    world.undo();
    let log = world.log();
    for damage in [&[][..], &[0; 70], &[0x55; 200]] {
        fs::write(world.journal.folder.join("index"), damage).unwrap();
        assert_eq!(world.log(), log);
    }
}

#[test]
fn the_history_follows_a_workspace_that_is_moved() {
    let mut world = World::new("write a old");
    let top = world.workspace.parent().unwrap().to_owned();
    world.journal = world.journal.clone().with_signposts(top.join("signposts"));
    world.step("write a new; write b new; write c new");
    world.journal.undo(&UndoOptions::new().path("b")).unwrap();
    fs::create_dir_all(top.join("at/another/depth")).unwrap();
    for name in ["second", "at/another/depth/third"] {
        fs::rename(&world.workspace, top.join(name)).unwrap();
        world.workspace = top.join(name);
        let (store, real) =
            (top.join(format!("store-{name}")), world.workspace.as_os_str().as_encoded_bytes());
        world.journal = Journal::new(store, real.into(), world.journal.budget)
            .with_signposts(top.join("signposts"));
        world.step(&format!("write {} x", name.len()));
    }
    assert_eq!(world.journal.undo(&UndoOptions::new().to(0)).unwrap().steps, [3, 2, 1]);
    assert_eq!(["a", "c", "6"].map(|name| world.read(name)), [Some("old".into()), None, None]);
}

#[test]
fn steps_with_one_session_and_key_are_one_turn() {
    let world = World::new("");
    let steps = [
        ("s", "k", ""),
        ("t", "k", "other"),
        ("s", "k", "first"),
        ("s", "l", "second"),
        ("s", "k", ""),
    ];
    for (name, (session, key, prompt)) in steps.into_iter().enumerate() {
        let turn = Some(TurnLabel { key: key.into(), prompt: prompt.into() });
        let mut recorder = world.recorder();
        recorder.begin_run(Label { command: b"x".into(), session: session.into(), turn });
        world.perform(&mut Some(&mut recorder), &parse(&format!("write {name} x"))[0]).unwrap();
        recorder.end_run(true);
    }
    let turns: Vec<_> =
        world.log().steps.into_iter().rev().map(|it| (it.turn, it.prompt.unwrap())).collect();
    let expected = [(1, "first"), (2, "other"), (1, "first"), (3, "second"), (1, "first")];
    assert_eq!(turns, expected.map(|(turn, prompt)| (turn, prompt.to_owned())));
    let undo = |options: UndoOptions| world.journal.undo(&options).unwrap().steps;
    assert_eq!(undo(UndoOptions::new().for_session("t")), [2]);
    assert_eq!(undo(UndoOptions::new().turn(None)), [5, 3, 1]);
    assert_eq!(world.journal.redo(&UndoOptions::new().turn(Some(1))).unwrap().steps, [1, 3, 5]);
    let found = world.journal.log(&LogOptions::new().path("2").path("0").limit(1)).unwrap();
    assert_eq!(found.steps.iter().map(|it| it.number).collect::<Vec<_>>(), [3]);
}

#[test]
fn one_file_of_an_undone_step_can_be_redone() {
    let world = World::new("write a old; write b old");
    world.step("write a new; write b new; folder d; write d/c new; write d/e new");
    world.undo();
    world.journal.redo(&UndoOptions::new().step(1).path("d/c").path("a")).unwrap();
    let read = || ["a", "b", "d/c", "d/e"].map(|name| world.read(name).unwrap_or_default());
    assert_eq!(read(), ["new", "old", "new", ""]);
    world.redo();
    assert_eq!(read(), ["new"; 4]);
}

#[test]
fn an_empty_entry_whose_number_is_damaged_does_not_spoil_the_next() {
    let world = World::new("");
    world.step("write a first");
    let records = world.journal.folder.join("entries/1/records");
    let text = fs::read_to_string(&records).unwrap().replace(r#""step":1"#, r#""step":0"#);
    fs::write(records, text.split_inclusive('\n').next().unwrap()).unwrap();
    for name in ["ledger", "index"] {
        fs::write(world.journal.folder.join(name), "damaged").unwrap();
    }
    assert!(world.log().steps.is_empty());
    assert_eq!(world.step("write b second"), 1);
}
