//! `--keep-jobs`, `belay jobs` and `belay kill`. Each call's output is read to its end, so a job that
//! held it open would hang the test.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::terminal::Terminal;
use crate::support::{Ran, Scratch, eventually};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

const UNTIL_GO: &str = "until test -e go; do sleep 0.01; done";

/// Ends the jobs that a test leaves, even if it fails.
struct Workspace(Scratch);

impl Workspace {
    fn new() -> Self {
        Self(Scratch::new())
    }

    fn call(&self, script: &str) -> Ran {
        self.0.belay(&["--keep-jobs", "-c", script])
    }

    fn jobs(&self) -> Vec<Value> {
        let listed = self.0.run(self.0.command(self.0.binary()).args(["jobs", "--json"]));
        let top = self.0.path("../");
        let text = listed.stdout.replace("@TOP@/", &top.to_string_lossy());
        serde_json::from_str::<Value>(&text).unwrap()["jobs"].as_array().unwrap().clone()
    }

    fn only_job(&self) -> Value {
        let [job] = &self.jobs()[..] else { panic!("{:?}", self.jobs()) };
        job.clone()
    }

    fn kill(&self, job: &Value) -> Ran {
        self.0.belay(&["kill", &job["id"].to_string()])
    }

    fn lives(&self, id_file: &str) -> bool {
        Path::new("/proc").join(self.0.read(id_file).trim()).exists()
    }

    fn store(&self) -> PathBuf {
        let workspaces = fs::read_dir(self.0.path("../home/.local/state/belay/workspaces"));
        workspaces.unwrap().next().unwrap().unwrap().path().join("jobs")
    }

    /// The process that hosts the only job.
    fn host(&self) -> Pid {
        let record =
            fs::read(self.store().join(format!("{}.json", self.only_job()["id"]))).unwrap();
        let record: Value = serde_json::from_slice(&record).unwrap();
        let (id, _) = record["host"].as_str().unwrap().split_once('-').unwrap();
        Pid::from_raw(id.parse().unwrap()).unwrap()
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        self.jobs().iter().for_each(|job| drop(self.kill(job)));
    }
}

fn log_of(job: &Value) -> String {
    fs::read_to_string(job["output"].as_str().unwrap()).unwrap()
}

#[test]
fn a_call_that_leaves_no_job_is_like_any_other() {
    let workspace = Workspace::new();
    for script in [
        "echo a; /bin/echo b >&2; (sleep 0.05; /bin/echo c) & wait; exit 7",
        "/bin/true; echo $PPID",
        // A pipe that was open before the process split must still reach its end.
        "rm -f p; mkfifo p; exec 3<>p 4<p; echo x >&3; /bin/true; exec 3>&-; cat <&4",
        "echo in | tee >(cat) > /dev/null",
        "trap 'echo bye' EXIT; kill $$",
    ] {
        assert_eq!(workspace.call(script), workspace.0.script(script));
    }
    let piped = "../belay --keep-jobs -c '/bin/sh -c \"echo 1; echo 2 >&2; echo 3\"; /bin/cat; /usr/bin/yes' <<< 4 2>&1 | head -n 5";
    assert_eq!(workspace.0.bash(piped).stdout, "1\n2\n3\n4\ny\n");
    assert_eq!(workspace.jobs(), [] as [Value; 0]);
}

#[test]
fn a_job_goes_on_and_its_later_output_and_status_are_kept() {
    for body in [
        format!("({UNTIL_GO}; echo late; exit 3)"),
        format!("/bin/sh -c '{UNTIL_GO}; echo late >&2; exit 3'"),
    ] {
        let workspace = Workspace::new();
        let ran = workspace.call(&format!("{body} & echo $!; exit 5"));
        let job = workspace.only_job();
        assert_eq!(
            (ran.status, ran.stdout.trim(), &job["state"]),
            (5, &*job["id"].to_string(), &"running".into())
        );
        assert!(
            workspace.0.belay(&["jobs"]).stdout.starts_with(&format!("{}  running", job["id"]))
        );
        workspace.0.file("go", "");
        eventually(|| workspace.only_job()["status"] == 3);
        let (_, log) = ran.stderr.trim().trim_end_matches(')').rsplit_once("@TOP@").unwrap();
        assert_eq!(workspace.call(&format!("cat ..{log}")).stdout, "late\n");
        assert!(workspace.kill(&job).stderr.contains("already ended"));
    }
}

#[test]
fn the_next_call_can_see_and_signal_a_job() {
    let workspace = Workspace::new();
    let traps = "bash -c 'trap \"exit 9\" TERM; : > up; while :; do sleep 0.01; done'";
    for (job, status) in [("sleep 600", 143), ("nohup /bin/sleep 600 > log 2>&1", 143), (traps, 9)]
    {
        let id = workspace.call(&format!("{job} & echo $!")).stdout.trim().to_owned();
        eventually(|| job != traps || workspace.0.path("up").exists());
        let script = format!(
            "kill -0 {id} && ps -p {id} > /dev/null && kill {id} && while kill -0 {id}; do sleep 0.01; done"
        );
        assert_eq!(workspace.call(&script).status, 0, "{job}");
        let listed =
            workspace.jobs().into_iter().find(|job| job["id"] == id.parse::<u32>().unwrap());
        assert_eq!(listed.unwrap()["status"], status, "{job}");
    }
}

#[test]
fn a_daemon_is_kept_and_only_its_own_workspace_can_signal_it() {
    let workspace = Workspace::new();
    let start = "rm -f id; setsid -f /bin/sh -c 'echo $$ > id; exec sleep 600'; until test -s id; do sleep 0.01; done";
    workspace.call(start);
    workspace.0.folder("../other");
    let id = workspace.0.read("id");
    assert_eq!(
        workspace.0.belay(&["--workspace", "../other", "-c", &format!("kill {id}")]).status,
        1
    );
    assert!(workspace.lives("id"));
    assert_eq!(workspace.kill(&workspace.only_job()).status, 0);
    assert!(!workspace.lives("id"));
    for kill in ["kill $(cat id)", "/bin/sh -c 'kill $(cat id)'"] {
        workspace.call(start);
        assert_eq!(workspace.call(kill).status, 0, "{kill}");
        eventually(|| !workspace.lives("id"));
    }
}

#[test]
fn a_kept_server_is_reached_with_no_ask_from_its_own_workspace_alone() {
    let workspace = Workspace::new();
    let server = "import socket, os
server = socket.create_server(('127.0.0.1', 0))
with open('draft', 'w') as file: file.write(str(server.getsockname()[1]))
os.rename('draft', 'port')
while True: server.accept()[0].sendall(b'served')";
    workspace.0.file("server.py", server).folder("../other");
    workspace.call("python3 server.py &");
    eventually(|| workspace.0.path("port").exists());
    let port = workspace.0.read("port");
    let client = format!(
        "python3 -c \"import socket; print(socket.create_connection(('127.0.0.1', {port})).recv(9))\""
    );
    let ran = workspace.0.script(&client);
    assert_eq!((&*ran.stdout, &*ran.stderr), ("b'served'\n", ""));
    let ran = workspace.0.belay(&["--workspace", "../other", "-c", &client]);
    assert!(ran.stdout.is_empty() && ran.stderr.contains("may not connect"), "{ran:?}");
}

#[test]
fn a_kill_ends_all_that_the_job_started() {
    let workspace = Workspace::new();
    workspace.call(
        "(sleep 600 & echo $! > part; /bin/sh -c 'trap \"\" TERM; sleep 600 & echo $! > id'; : > up; wait) &
         until test -e up; do sleep 0.01; done",
    );
    assert_eq!(workspace.call("kill -0 $(cat part)").status, 0);
    assert_eq!(workspace.kill(&workspace.only_job()).status, 0);
    assert!(!workspace.lives("id"));
    assert_eq!(
        (workspace.call("kill -0 $(cat part)").status, &workspace.only_job()["status"]),
        (1, &130.into())
    );
}

#[test]
fn a_kept_job_is_under_the_policy_and_the_journal() {
    let workspace = Workspace::new();
    workspace.0.file(".env", "secret").file("a", "precious");
    workspace.call(&format!("/bin/sh -c '{UNTIL_GO}; cat .env; rm a; exec sleep 600' &"));
    workspace.0.file("go", "");
    eventually(|| !workspace.0.path("a").exists());
    let job = workspace.only_job();
    eventually(|| log_of(&job).contains("may not read"));
    workspace.kill(&job);
    assert!(!log_of(&job).contains("secret"));
    assert_eq!((workspace.0.belay(&["undo"]).status, &*workspace.0.read("a")), (0, "precious"));
}

#[test]
fn the_log_is_bounded_and_keeps_the_latest() {
    let workspace = Workspace::new();
    workspace.call(&format!("({UNTIL_GO}; seq 900000) &"));
    workspace.0.file("go", "");
    eventually(|| workspace.only_job()["status"] == 0);
    let log = log_of(&workspace.only_job());
    assert!(
        log.len() <= 1 << 20 && log.starts_with("[belay: earlier") && log.ends_with("\n900000\n")
    );
}

#[test]
fn a_job_ends_with_its_host_and_its_stale_record_kills_nobody() {
    let start = "/bin/sh -c 'echo $$ > id; exec sleep 600' & until test -s id; do sleep 0.01; done";
    let workspace = Workspace::new();
    workspace.call(start);
    kill_process(workspace.host(), Signal::TERM).unwrap();
    eventually(|| workspace.only_job()["status"] == 130 && !workspace.lives("id"));

    let workspace = Workspace::new();
    workspace.call(start);
    let (job, host) = (workspace.only_job(), workspace.host());
    kill_process(host, Signal::KILL).unwrap();
    eventually(|| workspace.only_job()["state"] == "lost" && !workspace.lives("id"));

    // As if the host's id had gone to another process of the user's, with a grandchild.
    let nested = "sh -c 'cat <&3 & echo $! > other; wait'; true";
    let mut other = workspace.0.command("sh");
    let mut other = other
        .args(["-c", &format!("exec 3<&0; {nested}")])
        .stdin(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    eventually(|| fs::read(workspace.0.path("other")).is_ok_and(|id| !id.is_empty()));
    let [old, new] =
        [host.as_raw_nonzero().to_string(), other.id().to_string()].map(|id| format!("{id}-"));
    for file in fs::read_dir(workspace.store()).unwrap().map(|entry| entry.unwrap().path()) {
        let name = file.file_name().unwrap().to_str().unwrap();
        match name.ends_with(".json") {
            true => {
                fs::write(&file, fs::read_to_string(&file).unwrap().replace(&old, &new)).unwrap()
            }
            false => fs::rename(&file, file.with_file_name(name.replace(&old, &new))).unwrap(),
        }
    }
    assert_eq!(workspace.kill(&job).status, 1);
    assert_eq!(workspace.call(&format!("kill {} || kill $(cat other)", job["id"])).status, 1);
    assert!(workspace.lives("other") && other.wait().unwrap().success());
}

#[test]
fn a_call_that_times_out_keeps_nothing() {
    let workspace = Workspace::new();
    let ran = workspace.0.belay(&[
        "--keep-jobs",
        "--timeout",
        "200ms",
        "-c",
        "/bin/sleep 600 & sleep 600",
    ]);
    assert_eq!((ran.status, workspace.jobs().len()), (124, 0));
}

#[test]
fn the_policy_can_keep_jobs_and_no_descriptor_of_the_call_stays_open() {
    let workspace = Workspace::new();
    workspace.0.file("../keep.toml", "keep_jobs = true");
    let ran = workspace
        .0
        .bash("../belay --policy ../keep.toml --json -c 'exec 4>&1; /bin/sleep 600 &' 3>&1 | cat");
    let result: Value = serde_json::from_str(&ran.stdout).unwrap();
    assert!(result["stderr"].as_str().unwrap().contains("goes on: /bin/sleep 600"));
    assert_eq!(workspace.only_job()["state"], "running");
}

#[test]
fn a_job_outlives_the_terminal_of_its_call() {
    let workspace = Workspace::new();
    let script = format!("test -t 1 || exit; ({UNTIL_GO}; /bin/echo late) &");
    assert!(Terminal::start(&workspace.0, &["--keep-jobs", "-c", &script]).wait().success());
    workspace.0.file("go", "");
    eventually(|| workspace.only_job()["status"] == 0);
    assert_eq!(log_of(&workspace.only_job()), "late\n");
}

#[test]
fn jobs_that_cannot_be_recorded_are_ended_and_bad_ids_are_named() {
    let workspace = Workspace::new();
    let mut homeless = workspace.0.command(workspace.0.binary());
    let ran = workspace.0.run(homeless.env("XDG_STATE_HOME", "/proc/none").args([
        "--keep-jobs",
        "-c",
        "/bin/sleep 600 &",
    ]));
    assert!(ran.status == 0 && ran.stderr.contains("cannot be kept"), "{ran:?}");
    for (arguments, status) in [(&["kill"][..], 2), (&["kill", "%1"], 2), (&["kill", "1"], 1)] {
        let ran = workspace.0.belay(arguments);
        assert!(ran.status == status && ran.stderr.contains("belay jobs"), "{ran:?}");
    }
}
