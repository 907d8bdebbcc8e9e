//! An agent finds and ends its own processes with the usual programs, and no others.

use std::path::Path;

use crate::support::kernel::{Kernel, each_kernel};
use crate::support::tools::lacks;
use crate::support::{Ran, Scratch, eventually};

const SERVER: &str = "import os, socket, time
server = socket.create_server(('127.0.0.1', 0))
print(server.getsockname()[1], file=open('new', 'w'), flush=True); os.rename('new', 'port'); time.sleep(600)";

#[track_caller]
fn assert_prints(ran: &Ran, stdout: &str) {
    assert_eq!((&*ran.stdout, &*ran.stderr), (stdout, ""));
}

fn lives(id: &str) -> bool {
    Path::new("/proc").join(id.trim()).exists()
}

/// A server that an earlier call has left running. Its command line holds the scratch folder's name.
struct Kept {
    scratch: Scratch,
    kernel: Kernel,
    id: String,
}

impl Kept {
    fn start(kernel: Kernel) -> Self {
        let scratch = Scratch::new();
        scratch.file("serve.py", SERVER);
        let script = "python3 $PWD/serve.py & echo $!; until test -e port; do sleep 0.01; done";
        let id = scratch.run(kernel.belay(&scratch).args(["--keep-jobs", "-c", script])).stdout;
        Self { scratch, kernel, id }
    }

    fn call(&self, script: &str) -> Ran {
        self.scratch.run(self.kernel.belay(&self.scratch).args(["-c", script]))
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        self.scratch.belay(&["kill", self.id.trim()]);
    }
}

#[test]
fn a_job_that_is_one_program_goes_by_its_real_id() {
    let scratch = Scratch::new();
    let program = "/bin/sh -c 'echo $$' > id";
    for wrapper in ["", "A=$(echo 1)", "nohup", "exec", "command", "env A=1", "timeout 600"] {
        let script = format!(
            "{wrapper} {program} & id=$!; jobs -p > listed; wait $id; echo $? $((id - $(<id))) $((id - $(<listed)))"
        );
        assert_prints(&scratch.script(&script), "0 0 0\n");
    }
}

#[test]
fn a_script_with_no_interpreter_line_has_a_live_id() {
    let scratch = Scratch::new();
    scratch.file("plain", ": > started; while :; do sleep 0.1; done\n");
    for wrapper in ["", "nohup", "env A=1"] {
        let script = format!(
            "chmod +x plain; rm -f started; {wrapper} ./plain & until test -e started; do sleep 0.01; done
             ps -p $! > /dev/null && /bin/kill $! && wait $!; echo $?"
        );
        assert_prints(&scratch.script(&script), "143\n");
    }
}

#[test]
fn a_real_kill_ends_any_job() {
    each_kernel(|kernel| {
        let scratch = Scratch::new();
        for job in ["sleep 600", "/bin/sleep 600", "while :; do sleep 0.1; done", "/bin/cat < fifo"]
        {
            let script = format!(
                "rm -f fifo; mkfifo fifo; {job} & /bin/sh -c \"kill $!\"; wait $!; echo $?"
            );
            assert_prints(&scratch.run(kernel.belay(&scratch).args(["-c", &script])), "143\n");
        }
    });
}

#[test]
fn a_lasting_utility_is_a_process_that_can_be_found() {
    if lacks(&["pgrep"]) {
        return;
    }
    let script = "tail -f $PWD/log & until pgrep -f \"^tail -f $PWD\" > id; do sleep 0.01; done
                  echo $(($! - $(<id))); /bin/kill $!; wait $!; echo $?";
    assert_prints(&Scratch::new().file("log", "").script(script), "0\n143\n");
}

#[test]
fn the_usual_programs_find_a_kept_server() {
    if lacks(&["pgrep", "lsof", "fuser", "ss", "make", "top"]) {
        return;
    }
    each_kernel(|kernel| {
        let kept = Kept::start(kernel);
        kept.scratch.file("Makefile", "find:\n\t@lsof -ti :$$(cat port)\n");
        for script in [
            "pgrep -f $PWD/serve.py",
            "/bin/ps -eww -o pid=,args= | awk -v me=$PWD/serve.py '$3 == me { print $1 }'",
            "lsof -ti :$(<port)",
            "echo $(fuser $(<port)/tcp 2> said); ! grep belay said",
            "ss -Hltnp \"sport = :$(<port)\" | sed 's/.*pid=//; s/,.*//'",
            "make find",
        ] {
            let ran = kept.call(script);
            assert_eq!((&*ran.stdout, &*ran.stderr), (&*kept.id, ""), "{script}");
        }
        assert_prints(&kept.call("top -bn1 > /dev/null"), "");
    });
}

#[test]
fn the_usual_programs_end_a_kept_server() {
    if lacks(&["pkill", "fuser"]) {
        return;
    }
    let by_descriptor = "python3 -c \"import os, signal
try: signal.pidfd_send_signal(os.pidfd_open($id), 15)
except OSError as error: assert error.errno == 38; os.kill($id, 15)\"";
    each_kernel(|kernel| {
        for script in ["pkill -f $PWD/serve.py", "fuser -sk $(<port)/tcp", by_descriptor] {
            let kept = Kept::start(kernel);
            assert_prints(&kept.call(&format!("id={}{script}", kept.id)), "");
            eventually(|| !lives(&kept.id));
        }
    });
}

#[test]
fn an_outside_server_is_neither_inspected_nor_signalled() {
    if lacks(&["pgrep", "lsof", "fuser"]) {
        return;
    }
    each_kernel(|kernel| {
        let scratch = Scratch::new();
        scratch.file("serve.py", SERVER);
        let mut outsider =
            scratch.command("python3").arg(scratch.path("serve.py")).spawn().unwrap();
        eventually(|| scratch.path("port").exists());
        let id = outsider.id();
        let script = format!(
            "pgrep -f $PWD/serve.py; lsof -ti :$(<port); fuser $(<port)/tcp; pwdx {id}; /bin/kill {id}
             python3 -c 'import os, signal; signal.pidfd_send_signal(os.open(\"/proc/{id}\", 0), 15)'"
        );
        let ran = scratch.run(kernel.belay(&scratch).args(["-c", &script]));
        let was_alive = outsider.try_wait().unwrap().is_none();
        outsider.kill().and_then(|()| outsider.wait()).unwrap();
        assert!(was_alive && ran.stdout.is_empty() && !ran.stderr.contains("belay:"), "{ran:?}");
    });
}

#[test]
fn a_kill_ends_what_a_job_left_after_its_first_process_has_gone() {
    let job = "/bin/sh -c 'until test -e go; do sleep 0.01; done; sleep 600 & echo $! > new; mv new left'";
    for ends_within_the_call in [true, false] {
        let scratch = Scratch::new();
        let ending = if ends_within_the_call { ": > go; wait" } else { "" };
        let id =
            scratch.belay(&["--keep-jobs", "-c", &format!("{job} & echo $!; {ending}")]).stdout;
        scratch.file("go", "");
        eventually(|| scratch.path("left").exists() && !lives(&id));
        assert_prints(&scratch.belay(&["kill", id.trim()]), "");
        assert!(!lives(&scratch.read("left")));
    }
}

#[test]
fn tmux_gets_a_server_of_its_own_and_the_users_stays_out_of_reach() {
    if lacks(&["tmux"]) {
        return;
    }
    let scratch = Scratch::new();
    let users = scratch.path("../home");
    let tmux = |words: &[&str]| {
        scratch.run(
            scratch.command("tmux").env("TMUX_TMPDIR", &users).env("SHELL", "/bin/sh").args(words),
        )
    };
    assert_eq!(tmux(&["new", "-d", "-s", "users", "sleep 600"]).status, 0);
    let inside = tmux(&["display", "-p", "#{socket_path}"])
        .stdout
        .trim()
        .replace("@TOP@/home", &users.to_string_lossy());
    let script = format!(
        "tmux -L x new -d -s one 'sleep 600' && tmux new -d -s two 'sleep 600'
         tmux -L x ls -F '#S'; tmux ls -F '#S'; echo refused >&2; tmux -S {inside} ls"
    );
    let mut belay = scratch.command(scratch.binary());
    belay.env("TMUX_TMPDIR", &users).env("TMUX", format!("{inside},1,0")).env("SHELL", "/bin/sh");
    let ran = scratch.run(belay.args(["-c", &script]));
    tmux(&["kill-server"]);
    assert!(
        ran.stdout == "one\ntwo\n" && ran.stderr.starts_with("refused\nbelay: may not connect"),
        "{ran:?}"
    );
}
