//! Steps that last, with others editing the same files and holding them open.

use std::fs;
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use super::random::Dice;
use super::world::{World, parse};
use crate::reach::Reach;
use crate::write::JOB_NAMES;
use crate::{Change, Label, Recorder, Terms, UndoError, UndoOptions};

fn perform(world: &World, recorder: &mut Recorder, script: &str) {
    parse(script).iter().for_each(|it| world.perform(&mut Some(recorder), it).unwrap());
}

/// Lets the recorder see that its files are closed, and the clock move on.
fn rest(recorder: &mut Recorder) {
    std::thread::sleep(Duration::from_millis(11));
    recorder.tick();
}

#[test]
fn a_long_step_saves_what_the_user_wrote_in_between() {
    for last in ["remove n", "write n later", "write m later; move m n"] {
        let world = World::new("");
        let mut recorder = world.recorder();
        recorder.begin_run(&b"long"[..]);
        perform(&world, &mut recorder, "write n first");
        rest(&mut recorder);
        world.by_hand("write n mine");
        perform(&world, &mut recorder, last);
        assert_eq!(recorder.end_run(true).step, Some(2));
        world.undo();
        assert_eq!(world.read("n").unwrap(), "mine");
        assert_eq!(world.log().steps.iter().map(|it| it.turn).collect::<Vec<_>>(), [1, 1]);
        assert!(matches!(world.journal.undo(&UndoOptions::new()), Err(UndoError::Conflicts(_))));
    }
}

#[test]
fn a_long_step_is_not_split_by_its_own_writes() {
    let world = World::new("");
    let mut recorder = world.recorder();
    recorder.begin_run(&b"long"[..]);
    perform(&world, &mut recorder, "write n first; write keep 1");
    let mut slow = fs::File::options().append(true).open(world.workspace.join("n")).unwrap();
    rest(&mut recorder);
    slow.write_all(b"more").unwrap();
    drop(slow);
    for script in ["append n more", "touch n 5", "link n other", "write other x; remove n"] {
        rest(&mut recorder);
        perform(&world, &mut recorder, script);
    }
    assert_eq!(recorder.end_run(true).step, Some(1));
}

#[test]
fn a_job_saves_an_edit_that_came_before_it_could_look() {
    let world = World::new("");
    let mut recorder = world.recorder();
    perform(&world, &mut recorder, "write n job");
    world.by_hand("write n mine");
    rest(&mut recorder);
    perform(&world, &mut recorder, "remove n");
    recorder.end_run(true);
    world.undo();
    assert_eq!(world.read("n").unwrap(), "mine");
}

#[test]
fn many_names_end_a_step_of_jobs_but_not_a_run() {
    let world = World::new("");
    let mut recorder = world.recorder();
    let make_many = |recorder: &mut Recorder, prefix| {
        (0..JOB_NAMES).for_each(|it| perform(&world, recorder, &format!("write {prefix}{it} x")));
    };
    make_many(&mut recorder, "job");
    assert!(recorder.tick());
    recorder.begin_run(&b"run"[..]);
    make_many(&mut recorder, "run");
    assert!(!recorder.tick());
}

#[test]
fn a_running_step_ends_when_an_undo_asks() {
    let world = World::new("write a old");
    let mut recorder = world.recorder();
    perform(&world, &mut recorder, "remove a");
    std::thread::scope(|scope| {
        let undo = scope.spawn(|| world.journal.undo(&UndoOptions::new().step(1)));
        while !undo.is_finished() {
            if recorder.tick() {
                recorder.split();
            }
            std::thread::yield_now();
        }
        undo.join().unwrap().unwrap();
    });
    assert_eq!(world.read("a").unwrap(), "old");
}

#[test]
fn no_version_is_lost_among_outside_edits_and_open_holders() {
    const NAMES: [&str; 3] = ["a", "b", "c"];
    for seed in 0..40 {
        let (world, mut dice) = (World::new("write a 0; write b 0; write c 0"), Dice(seed));
        let (mut recorder, mut holders, mut destroyed) = (world.recorder(), Vec::new(), Vec::new());
        let mut is_users = [true; 3];
        recorder.begin_run(&b"long"[..]);
        for round in 1..25 {
            let (which, choice) = (dice.below(3), dice.below(7));
            let (name, path) = (NAMES[which], world.workspace.join(NAMES[which]));
            match choice {
                0 | 1 => {
                    // An edit to a file that the step still has open cannot be told from its own.
                    holders.retain(|(held, _)| *held != name);
                    rest(&mut recorder);
                    world.by_hand(&format!("write {name} user{round}"));
                    is_users[which] = true;
                }
                2..5 => {
                    destroyed
                        .extend(world.read(name).filter(|_| is_users[which]).map(|it| (name, it)));
                    let script = if choice == 2 {
                        format!("remove {name}")
                    } else {
                        format!("write {name} step{round}")
                    };
                    perform(&world, &mut recorder, &script);
                    is_users[which] = false;
                }
                5 if let Some(present) =
                    Reach::default().look(path.as_os_str().as_encoded_bytes()).unwrap() =>
                {
                    destroyed
                        .extend(world.read(name).filter(|_| is_users[which]).map(|it| (name, it)));
                    let open =
                        || Ok(Arc::new(fs::File::options().write(true).open(&path).unwrap()));
                    let file = recorder
                        .apply(Change::Write((&present).into()), Terms::STRICT, open)
                        .unwrap()
                        .unwrap();
                    recorder.hold(
                        Arc::<fs::File>::downgrade(&file),
                        present.path(),
                        present.metadata.id,
                        false,
                    );
                    holders.push((name, file));
                    is_users[which] = false;
                }
                _ => recorder.begin_run(&b"next"[..]),
            }
            holders.iter().for_each(|(_, file)| (&**file).write_all(b"held").unwrap());
        }
        drop(holders);
        recorder.end_run(true);
        loop {
            destroyed.retain(|(name, text)| world.read(name).as_ref() != Some(text));
            match world.journal.undo(&UndoOptions::new().force(true)) {
                Err(UndoError::NotFound(_)) => break,
                undone => drop(undone.unwrap()),
            }
        }
        assert_eq!(destroyed, [], "{seed}");
    }
}

#[test]
fn files_saved_ahead_become_a_step_whoever_ends_it() {
    for is_finished in [true, false] {
        let world = World::new("write a old; write same old");
        let paths = ["a", "same", "d/e/new", "never"]
            .map(|it| world.workspace.join(it).into_os_string().into_encoded_bytes());
        let label = Label { command: b"Edit".into(), session: "s".into(), turn: None };
        world.recorder().save_ahead(&label, "ticket", &paths, Terms::STRICT).unwrap();
        // Others come and go before the edit is made.
        assert_eq!((world.step("write other 1"), world.log().steps.len()), (2, 1));
        world.by_hand("write tmp new; move tmp a; folder d; folder d/e; write d/e/new 1");
        if is_finished {
            assert_eq!(world.recorder().finish_ahead("other", "ticket").unwrap().step, None);
            assert_eq!(world.recorder().finish_ahead("s", "ticket").unwrap().step, Some(1));
        }
        let step = &world.log().steps[1];
        assert_eq!(
            (step.changes.to_string(), step.interrupted),
            ("3 created, 1 modified".into(), false)
        );
        world.journal.undo(&UndoOptions::new().step(1)).unwrap();
        assert!(world.read("a").unwrap() == "old" && !world.workspace.join("d").exists());
    }
}
