//! Undo beside kept jobs and runs that are still going.

use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;

use serde_json::json;

use crate::support::{Scratch, eventually};
use crate::{as_json, prepared, run, succeed};

/// Ends its jobs, even if the test fails.
struct WithJobs(Scratch);

impl WithJobs {
    fn start(setup: &str, script: &str) -> Self {
        let scratch = prepared(setup);
        assert_eq!(scratch.belay(&["--keep-jobs", "-c", script]).status, 0);
        Self(scratch)
    }

    fn end(&self) {
        for job in as_json(&self.0, &["jobs"])["jobs"].as_array().into_iter().flatten() {
            self.0.belay(&["kill", &job["id"].to_string()]);
        }
    }
}

impl Drop for WithJobs {
    fn drop(&mut self) {
        self.end();
    }
}

#[test]
fn a_job_saves_the_users_version_of_a_file_that_it_made() {
    let job = "{ cat go; echo job > n; : > ready; cat go; rm n; : > ready; sleep 600; } &";
    let WithJobs(scratch) = &WithJobs::start("mkfifo go ready", job);
    // A file that is less than a millisecond old is taken to be as the job left it.
    scratch.bash(": > go; cat ready; sleep 0.01; echo mine > n; : > go; cat ready");
    // The job is still running.
    succeed(scratch, &["undo"]);
    assert_eq!(scratch.read("n"), "mine\n");
}

#[test]
fn what_a_job_changes_becomes_a_step_by_itself() {
    let WithJobs(scratch) =
        &WithJobs::start("mkfifo go; echo old > a", "{ cat go; rm a; sleep 600; } &");
    scratch.bash(": > go");
    eventually(|| as_json(scratch, &["log"])["steps"][0]["state"] == "done");
    assert!(succeed(scratch, &["diff"]).contains("-old"));
}

#[test]
fn a_database_that_a_job_has_open_is_not_rewritten() {
    let python = |code: &str| {
        format!(
            "python3 -c \"import sqlite3, time; db = sqlite3.connect('db', isolation_level=None); {code}\""
        )
    };
    let setup = python("db.execute('pragma journal_mode=wal'); db.execute('create table t(x)')");
    let server = python("db.execute('select * from t'); open('ready', 'w'); time.sleep(600)");
    let jobs = WithJobs::start(
        &format!("{setup}; mkfifo ready"),
        &format!("{server} & timeout 1 cat ready; true"),
    );
    let scratch = &jobs.0;
    eventually(|| scratch.path("db-shm").exists());
    let step = as_json(scratch, &["-c", &python("db.execute('insert into t values (1)')")])["step"]
        .to_string();
    let refused = scratch.belay(&["undo", "--force", &step]);
    let job = format!("of job {} (python3", as_json(scratch, &["jobs"])["jobs"][0]["id"]);
    assert!(refused.status == 1 && refused.stderr.contains(&job), "{refused:?}");
    let check =
        python("print(*db.execute('pragma integrity_check'), *db.execute('select * from t'))");
    assert_eq!(scratch.bash(&check).stdout, "('ok',) (1,)\n");
}

#[test]
fn a_long_run_can_be_undone_while_it_waits() {
    let scratch = prepared("echo old > a; mkfifo go");
    let mut command = scratch.command(scratch.binary());
    let mut child = command
        .args(["-c", "rm a; echo ready; cat go; touch b"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    let undone = as_json(&scratch, &["undo"]);
    scratch.bash(": > go");
    assert!(child.wait().unwrap().success());
    assert_eq!((&undone["steps"], &*scratch.read("a")), (&json!([1]), "old\n"));
    assert_eq!(as_json(&scratch, &["log"])["steps"][0]["turn"], 1);
}

#[test]
fn a_reader_keeps_the_content_that_it_opened() {
    let scratch = prepared("echo old > a");
    run(&scratch, "echo newer > a");
    let (mut reader, mut text) = (std::fs::File::open(scratch.path("a")).unwrap(), String::new());
    succeed(&scratch, &["undo"]);
    reader.read_to_string(&mut text).unwrap();
    assert_eq!((&*text, &*scratch.read("a")), ("newer\n", "old\n"));
}
