//! The agent's own process has more rights than anything that it starts.

use std::net::TcpListener;

use super::{KEY, agent, output, project, run};

#[test]
fn the_agent_is_under_the_policy_with_its_own_folders_added() {
    let scratch = project();
    let ran = run(
        &scratch,
        "print(read(LOGIN), attempt(lambda: read('.env')), attempt(lambda: write('../out', '')))
write(LOGIN, 'renewed')",
    );
    assert_eq!(ran.stdout, "dummy-login PermissionError PermissionError\n", "{ran:?}");
    assert!(ran.stderr.contains("belay: may not read @TOP@/work/.env"), "{ran:?}");
    assert_eq!(scratch.read("../home/.helper/login"), "renewed");
    assert!(scratch.belay(&["log"]).stdout.starts_with("No run"), "its state is not journalled");
}

#[test]
fn nothing_that_it_starts_gets_its_login() {
    let printed = output(
        &project(),
        "print(started('/bin/cat', LOGIN), shell(f'cat {LOGIN}'), shell(f'/bin/cat {LOGIN}'))
held = os.open(LOGIN, os.O_RDONLY)
print(started('/bin/cat', f'/proc/{os.getpid()}/fd/{held}'), flush=True)
if os.fork() == 0:
    print(attempt(lambda: read(LOGIN)))",
    );
    assert_eq!(printed, "[1] [1] [1]\n[1]\nPermissionError\n");
}

#[test]
fn nothing_that_it_starts_gets_its_key() {
    let printed = output(
        &project(),
        "key = os.environ['HELPER_API_KEY']
os.environ.update(COPY=f'Bearer {key}', PLAIN='kept')
seen = [
    started('/usr/bin/env'),
    shell('env; /usr/bin/env'),
    os.popen('/usr/bin/env').read(),
    started('/bin/cat', f'/proc/{os.getpid()}/environ', '/proc/self/environ'),
]
print([key in text for text in seen], ['PLAIN=kept' in text for text in seen[:3]])
print(attempt(lambda: started('/etc/passwd')), os.environ['HELPER_API_KEY'])",
    );
    assert_eq!(
        printed,
        format!("[False, False, False, False] [True, True, True]\nPermissionError {KEY}\n")
    );
}

#[test]
fn a_thread_that_executes_does_not_pass_the_key_on() {
    let printed = output(
        &project(),
        "import threading
if os.fork() == 0:
    threading.Thread(target=os.execv, args=('/bin/sh', ['sh', '-c', 'echo [$HELPER_API_KEY]'])).start()
    threading.Event().wait()
os.wait()",
    );
    assert_eq!(printed, "[]\n");
}

#[test]
fn nothing_that_it_starts_can_inspect_or_end_it() {
    let printed = output(
        &project(),
        r"me = os.getpid()
attach = f'import ctypes; print(ctypes.CDLL(None).ptrace(0x4206, {me}, 0, 0))'
print(started('python3', '-c', attach), shell(f'python3 -c \'{attach}\''))
print(started('/bin/kill', str(me)), shell(f'kill {me}'), shell(f'/bin/kill {me}'))
print(started('/bin/sh', '-c', 'kill 0'))",
    );
    assert_eq!(printed, "-1 -1\n[1] [1] [1]\n[-15]\n");
}

#[test]
fn a_kept_job_does_not_open_the_approver_to_signals() {
    let scratch = project();
    let approver = "#!/bin/sh\nsleep 60 > /dev/null 2>&1 & echo $! > child
        until test -e tried; do sleep 0.05; done; kill $!; echo reject\n";
    scratch.file("../approver", approver).file("../outside", "").bash("chmod +x ../approver");
    let program = "import time
shell('/bin/sleep 60 > /dev/null 2>&1 &')
asking = subprocess.Popen(['/bin/cat', '../outside'])
while not os.path.exists('child') or not os.path.getsize('child'): time.sleep(0.05)
print(shell('/bin/kill $(cat child)')); open('tried', 'w'); asking.wait()";
    let mut belay = scratch.command(scratch.binary());
    belay.args(["run", "--approver", "../approver", "--", "python3", "-c"]);
    let ran = scratch.run(belay.arg(format!("{}\n{program}", super::PRELUDE)));
    assert_eq!(ran.stdout, "[1]\n", "{ran:?}");
}

#[test]
fn only_its_own_process_reaches_its_host_or_its_server() {
    let (scratch, model) = (project(), TcpListener::bind("127.0.0.1:0").unwrap());
    let port = model.local_addr().unwrap().port();
    scratch
        .file("../home/.config/belay/policy.toml", format!("agent.network = ['127.0.0.1:{port}']"));
    scratch.file(
        "reach.py",
        "import os, socket, sys
port = int(sys.argv[1])
direct = socket.socket().connect_ex(('127.0.0.1', port))
proxy = socket.create_connection(os.environ['https_proxy'][7:].split(':'))
proxy.sendall(b'CONNECT 127.0.0.1:%d HTTP/1.1\\r\\n\\r\\n' % port)
print(direct, proxy.recv(12)[9:].decode())",
    );
    let printed = output(
        &scratch,
        &format!(
            "import runpy, socket, sys
server = socket.create_server(('127.0.0.1', 0))
for port in map(str, [{port}, server.getsockname()[1]]):
    sys.argv = ['', port]
    runpy.run_path('reach.py')
    print(started('python3', 'reach.py', port), shell(f'python3 reach.py {{port}}'))"
        ),
    );
    assert_eq!(printed, "0 200\n13 403 13 403\n".repeat(2));
}

#[test]
fn a_planted_link_does_not_borrow_its_rights() {
    let printed = output(
        &project(),
        "shell(f'ln -s {LOGIN} NOTES.md')
os.symlink(LOGIN, LOGIN + '.alias')
print(attempt(lambda: read('NOTES.md')), attempt(lambda: write('NOTES.md', '')), read(LOGIN + '.alias'))",
    );
    assert_eq!(printed, "PermissionError PermissionError dummy-login\n");
}

#[test]
fn it_cannot_change_the_policy_the_stand_in_or_belay() {
    let printed = output(
        &project(),
        "policy = os.path.expanduser('~/.config/belay/policy.toml')
print(attempt(lambda: write(policy, '')), attempt(lambda: os.remove(os.environ['SHELL'])))
print(attempt(lambda: os.remove(os.environ['BELAY'])), started(os.environ['BELAY'], 'trust'))",
    );
    assert_eq!(printed, "PermissionError PermissionError\nPermissionError [2]\n");
}

#[test]
fn an_ask_with_no_terminal_can_be_approved_while_it_runs() {
    use std::io::{BufRead, BufReader, Write};
    use std::process::Stdio;
    let scratch = project();
    scratch.file("../beside", "outside");
    let mut command =
        agent(&scratch, "attempt(lambda: read('../beside')); input(); print(read('../beside'))");
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = piped.spawn().unwrap();
    let mut stderr = BufReader::new(child.stderr.take().unwrap()).lines();
    let refusal = stderr.next().unwrap().unwrap();
    let id = refusal.rsplit_once("belay approve ").expect(&refusal).1;
    assert_eq!(scratch.belay(&["approve", id]).status, 0);
    child.stdin.take().unwrap().write_all(b"\n").unwrap();
    assert_eq!(child.wait_with_output().unwrap().stdout, b"outside\n");
}

#[test]
fn a_weaker_mode_or_an_unknown_agent_is_refused() {
    let scratch = project();
    let unknown = scratch.belay(&["run", "python3"]);
    assert!(unknown.status == 2 && unknown.stderr.contains("any program after --"), "{unknown:?}");
    assert_eq!(scratch.belay(&["run", "claude"]).status, 127);
    scratch.file("../home/.config/belay/policy.toml", "confine = 'none'");
    let weak = run(&scratch, "print('ran')");
    assert!(weak.stdout.is_empty() && weak.stderr.contains("confine = \"full\""), "{weak:?}");
}

#[test]
fn a_planted_link_does_not_reach_what_it_holds_open() {
    let printed = output(
        &project(),
        "shell(f'ln -s /proc/self/fd/{os.open(LOGIN, os.O_RDONLY)} NOTES.md')
print(attempt(lambda: read('NOTES.md')))",
    );
    assert_eq!(printed, "PermissionError\n");
}

#[test]
fn no_rule_opens_its_servers_and_no_thread_takes_a_signal() {
    let scratch = project();
    scratch.file("../home/.config/belay/policy.toml", "network.allow = ['localhost']");
    scratch.file(
        "reach.py",
        "import ctypes, os, socket, sys
os.rename('a.sock', 'b.sock')
print(socket.socket().connect_ex(('127.0.0.1', int(sys.argv[1]))), end=' ')
print(socket.socket(socket.AF_UNIX).connect_ex('b.sock'), end=' ')
print(ctypes.CDLL(None).tgkill(os.getppid(), os.getppid(), 10))",
    );
    let printed = output(
        &scratch,
        "import socket
servers = [socket.create_server(('127.0.0.1', 0)), socket.create_server('a.sock', family=socket.AF_UNIX)]
print(started('python3', 'reach.py', str(servers[0].getsockname()[1])))",
    );
    assert_eq!(printed, "13 13 -1\n");
}

/// Codex starts each command through a second copy of itself.
#[test]
fn a_part_of_the_agent_loses_its_rights_when_it_executes_something_else() {
    let scratch = project();
    scratch
        .file("../home/.claude/.credentials.json", "dummy-login\n")
        .file("../other/tasks/f", "x");
    let program = r#"#!/usr/bin/python3
import os, subprocess, sys
login = os.path.expanduser("~/.claude/.credentials.json")
if "IS_PART" not in os.environ:
    subprocess.run(sys.argv, env={**os.environ, "IS_PART": "1"})
    forged = {**os.environ, "CLAUDE_CODE_CHILD_NOTES_DIR": os.path.abspath("../other/notes")}
    script = "true && eval 'cat ../other/tasks/f' && pwd -P >| /dev/null"
    print(subprocess.run([os.environ["SHELL"], "-c", script], env=forged).returncode)
else:
    print(open(login).read(), end="", flush=True)
    os.execv("/bin/sh", ["sh", "-c", f"echo [$ANTHROPIC_API_KEY]; cat {login}"])
"#;
    let ran = scratch.run(super::busy::as_claude(&scratch, program).env("ANTHROPIC_API_KEY", KEY));
    assert_eq!(ran.stdout, "dummy-login\n[]\n1\n", "{ran:?}");
}
