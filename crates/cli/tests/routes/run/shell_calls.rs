//! The agent's shell calls run in the outer belay, and behave as a shell of its own would.

use std::process::Stdio;

use super::{agent, output, project, run};
use crate::support::Scratch;
use crate::support::eventually;

#[test]
fn a_call_has_the_folder_variables_umask_and_streams_that_it_was_given() {
    let scratch = project();
    scratch.folder("sub");
    let printed = output(
        &scratch,
        "print(shell('basename $PWD; echo $A $0 | sed s,/.*/,,; umask; cat; /bin/echo real; exit 7',
    cwd='sub', env={**os.environ, 'A': 'given'}, umask=0o27, input='typed\\n'))
print(started('bash', '-c', 'type -t nl; echo ${WRITABLE_PATHS##*/}'))",
    );
    assert_eq!(printed, "sub\ngiven bash\n0027\ntyped\nreal[7]\nfile\nwork\n");
}

#[test]
fn a_call_has_the_command_rules_and_the_deadline_and_the_agent_has_none() {
    let scratch = project();
    scratch.file(
        "../home/.config/belay/policy.toml",
        "timeout = '300ms'\ncommands.deny = ['echo no']",
    );
    let ran = run(&scratch, "print(shell('echo no'), shell('sleep 600'), shell('sleep 600'))");
    assert_eq!(ran.stdout, "[127] [124] [124]\n", "{ran:?}");
    assert!(ran.stderr.contains("may not run echo no"), "{ran:?}");
}

#[test]
fn a_signal_to_the_client_or_its_death_ends_the_call() {
    let printed = output(
        &project(),
        "import signal
for number in signal.SIGTERM, signal.SIGKILL:
    script = 'trap \"echo bye\" EXIT; /bin/sh -c \"echo up; exec sleep 600\"'
    call = subprocess.Popen(['bash', '-c', script], stdout=subprocess.PIPE, text=True)
    call.stdout.readline()
    call.send_signal(number)
    print(call.stdout.read().split(), call.wait())",
    );
    assert_eq!(printed, "['bye'] -15\n[] -9\n");
}

#[test]
fn parallel_calls_share_servers_and_make_a_step_each() {
    let scratch = project();
    scratch.file(
        "serve.py",
        "import socket
server = socket.create_server(('127.0.0.1', 0))
print(server.getsockname()[1], flush=True)
server.accept()[0].sendall(b'served')",
    );
    let printed = output(
        &scratch,
        "first = subprocess.Popen(['bash', '-c', 'echo 1 > a; python3 serve.py'], stdout=subprocess.PIPE)
fetch = f'import socket; print(socket.create_connection((\"127.0.0.1\", {int(first.stdout.readline())})).recv(9))'
print(shell(f\"echo 2 > b; python3 -c '{fetch}'\"), first.wait())",
    );
    assert_eq!(printed, "b'served' 0\n");
    assert_eq!(scratch.belay(&["undo", "1"]).status, 0);
    assert!(!scratch.path("a").exists() && scratch.path("b").exists());
}

#[test]
fn a_job_outlives_its_call_and_ends_with_the_agent() {
    let scratch = project();
    let printed = output(
        &scratch,
        "import time
jobs = [shell('sleep 600 & echo $!') for _ in range(2)]
print(shell(f'kill -0 {jobs[0]} && kill {jobs[0]} && echo ended'), jobs[0] != jobs[1])
shell('/bin/sh -c \"echo \\\\$\\\\$ > pid; exec sleep 600\" &')
while not attempt(lambda: read('pid')).strip().isdigit(): time.sleep(0.01)",
    );
    assert_eq!(printed, "ended True\n");
    assert!(!std::path::Path::new(&format!("/proc/{}", scratch.read("pid").trim())).exists());
    assert!(!scratch.belay(&["jobs"]).stdout.contains("running"));
}

#[test]
fn the_agent_ends_as_it_did_and_gets_belays_signals() {
    let scratch = project();
    assert_eq!(run(&scratch, "exit(9)").status, 9);
    assert_eq!(run(&scratch, "os.kill(os.getpid(), 15)").status, 143);
    let mut command = agent(
        &scratch,
        "import signal, time
signal.signal(15, lambda *_: exit(3))
write('up', '')
time.sleep(600)",
    );
    let mut child = command.stderr(Stdio::null()).spawn().unwrap();
    eventually(|| scratch.path("up").exists());
    let belay = rustix::process::Pid::from_child(&child);
    rustix::process::kill_process(belay, rustix::process::Signal::TERM).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(3));
}

#[test]
fn a_step_ends_when_the_files_go_quiet_and_survives_a_kill_of_belay() {
    let scratch = project();
    scratch.file("notes", "mine");
    let program = "import time; write('notes', str(os.getpid())); time.sleep(600)";
    let mut child = agent(&scratch, program).spawn().unwrap();
    eventually(|| scratch.belay(&["log"]).stdout.contains("1 modified"));
    let process = format!("/proc/{}", scratch.read("notes"));
    child.kill().unwrap();
    child.wait().unwrap();
    eventually(|| !std::path::Path::new(&process).exists());
    assert_eq!(scratch.belay(&["undo"]).status, 0);
    assert_eq!(scratch.read("notes"), "mine");
}

#[test]
fn what_a_helper_writes_later_to_a_file_that_it_was_handed_is_in_a_step() {
    let scratch = project();
    output(
        &scratch,
        "with open('log', 'w') as log:
    helper = subprocess.Popen(['/bin/sh', '-c', 'sleep 2; echo late'], stdout=log)
helper.wait()",
    );
    let undone = scratch.belay(&["undo", "--to", "0"]);
    assert!(undone.status == 0 && !scratch.path("log").exists(), "{undone:?}");
}

#[test]
fn a_command_that_takes_every_process_does_not_end_the_agent() {
    let scratch = project();
    scratch.file("../home/.config/belay/policy.toml", "limits.processes = 6");
    let printed = output(
        &scratch,
        "script = '/bin/sh -c \"for n in 1 2 3; do sleep 600 & done; echo up; wait\"'
call = subprocess.Popen(['bash', '-c', script], stdout=subprocess.PIPE)
call.stdout.readline()
print(attempt(lambda: started('/bin/true')))",
    );
    assert_eq!(printed, "BlockingIOError\n");
}

#[test]
fn a_file_that_is_judged_by_its_content_keeps_what_is_flushed_last() {
    let scratch = project();
    scratch.folder(".vscode");
    for (number, opening) in [
        "file = open('draft', 'w'); file.write(text); os.replace('draft', path)",
        "file = open(path, 'w'); fcntl.flock(file, fcntl.LOCK_EX); file.write(text); fcntl.flock(file, fcntl.LOCK_UN)",
    ]
    .iter()
    .enumerate()
    {
        let text = format!("{{\"editor.tabSize\": {number}}}");
        let start = format!("import fcntl; path, text = '.vscode/settings.json', '{text}'");
        output(&scratch, &format!("{start}\n{opening}\nread('/etc/passwd'); file.close()"));
        assert_eq!(scratch.read(".vscode/settings.json"), text);
    }
}

#[test]
fn no_edit_falls_between_two_steps() {
    let scratch = Scratch::new();
    let script = "(i=0; until test -e done; do echo > file-$((i = (i + 1) % 50)); done) &
                  for call in $(seq 40); do bash -c :; done; touch done; wait";
    assert_eq!(scratch.belay(&["run", "--", "/bin/sh", "-c", script]).status, 0);
    let log = scratch.belay(&["log"]).stdout;
    assert!(log.lines().count() > 10 && !log.contains("background jobs"), "{log}");
}
