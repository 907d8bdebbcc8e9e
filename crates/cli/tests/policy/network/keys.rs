//! Signing and logging in through the user's ssh-agent and gpg-agent, which the tests start outside belay.

use std::process::{Child, Stdio};

use super::{World, assert_explains, assert_prints};
use crate::support::kernel::{Kernel, each_kernel};
use crate::support::tools::{PATH, lacks};
use crate::support::{Ran, eventually};

const NSS_WRAPPER: &str = "/usr/lib/*/libnss_wrapper.so";
const REPOSITORY: &str =
    "git init -q -b main; git config user.name A; git config user.email a@example.com";

/// A process outside belay, which ends with the test.
struct Service(Child);

impl Service {
    fn start(world: &World, script: &str, ready: &str) -> Self {
        let mut command = world.scratch.command("bash");
        let child =
            command.args(["-c", script]).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let service = Self(child.unwrap());
        eventually(|| world.scratch.path(ready).exists());
        service
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

fn prepare(world: &World, script: &str) {
    let prepared =
        world.scratch.bash(&format!("set -e; export SSH_AUTH_SOCK=../site/agent\n{script}"));
    assert_eq!(prepared.status, 0, "{prepared:?}");
}

fn ssh_agent(world: &World) -> Service {
    let agent = Service::start(world, "exec ssh-agent -D -a ../site/agent", "../site/agent");
    prepare(
        world,
        "mkdir -m 700 ~/.ssh; ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_ed25519; ssh-add -q ~/.ssh/id_ed25519",
    );
    agent
}

fn gpg_agent(world: &World) -> Service {
    // With a command, the agent lasts only as long as that does.
    let start =
        "mkdir -m 700 ~/.gnupg; exec gpg-agent --daemon sh -c ': > ../site/up; exec sleep 600'";
    let agent = Service::start(world, start, "../site/up");
    prepare(
        world,
        "gpg --batch --passphrase '' --quick-generate-key 'A <a@example.com>' ed25519; gpg -k",
    );
    agent
}

fn run(world: &World, script: &str) -> Ran {
    world.run_in(world.belay().env("SSH_AUTH_SOCK", world.scratch.path("../site/agent")), script)
}

/// The script asks for the agent and for nothing else, and works after that one approval.
fn works_after_one_ask(world: &World, script: &str, agent: &str) {
    let refused = run(world, script);
    assert_explains(&refused, &[agent, "sign and log in"]);
    let ids: Vec<_> = refused.stderr.split("belay approve ").skip(1).collect();
    assert!(![0, 124].contains(&refused.status) && ids.len() == 1, "{refused:?}");
    let id = ids[0].split_whitespace().next().unwrap();
    assert_eq!(world.scratch.belay(&["approve", id]).status, 0);
    let ran = run(world, script);
    assert!(ran.status == 0 && !ran.stderr.contains("belay:"), "{ran:?}");
}

#[test]
fn a_commit_is_signed_through_ssh_agent_after_one_ask() {
    if lacks(&["ssh-agent", "git"]) {
        return;
    }
    each_kernel(|kernel| {
        let world = World::on(kernel, "");
        let _agent = ssh_agent(&world);
        prepare(
            &world,
            &format!(
                "{REPOSITORY}; git config gpg.format ssh; git config user.signingKey ~/.ssh/id_ed25519"
            ),
        );
        works_after_one_ask(&world, "git commit -qS --allow-empty -m a", "@ssh-agent");
        prepare(
            &world,
            "echo \"* $(<~/.ssh/id_ed25519.pub)\" > signers; git -c gpg.ssh.allowedSignersFile=signers verify-commit HEAD",
        );
    });
}

#[test]
fn a_commit_is_signed_through_gpg_agent_after_one_ask() {
    if lacks(&["gpg", "gpg-agent", "git"]) {
        return;
    }
    let world = World::new("");
    let _agent = gpg_agent(&world);
    prepare(&world, REPOSITORY);
    works_after_one_ask(
        &world,
        "git commit -qS --allow-empty -m a && git verify-commit HEAD",
        "@gpg-agent",
    );
}

#[test]
fn git_pushes_and_fetches_over_ssh_by_name_after_one_ask() {
    if lacks(&["ssh-agent", "git", "sshd", NSS_WRAPPER]) {
        return;
    }
    let world = World::new("");
    let _agent = ssh_agent(&world);
    // sshd lets nobody in who has no shell, so the server gets a list of users of its own.
    let wrapper = world.scratch.bash(&format!("ls {NSS_WRAPPER}")).stdout;
    prepare(&world, &format!(
        "{REPOSITORY}; git commit -q --allow-empty -m a; cd ../site; git init -q --bare -b main repo
         ssh-keygen -q -t ed25519 -N '' -f host; cp ~/.ssh/id_ed25519.pub keys
         echo \"git:x:$(id -u):$(id -g)::$PWD:/bin/sh\" > users; echo \"git:x:$(id -g):\" > groups
         printf '%s\\n' \"HostKey $PWD/host\" \"AuthorizedKeysFile $PWD/keys\" 'StrictModes no' > config
         echo \"good.test $(<host.pub)\" > ~/.ssh/known_hosts
         printf '%s\\n' 'HostKeyAlias good.test' \"UserKnownHostsFile $HOME/.ssh/known_hosts\" \\
           \"IdentityFile $HOME/.ssh/id_ed25519\" 'BatchMode yes' > ~/.ssh/config"
    ));
    let serve = format!(
        "cd ../site; export NSS_WRAPPER_PASSWD=$PWD/users NSS_WRAPPER_GROUP=$PWD/groups
         exec python3 -c \"import os, socket, subprocess
server = socket.create_server(('127.0.0.1', 0))
print(server.getsockname()[1], file=open('new', 'w'), flush=True); os.rename('new', 'port')
while True:
    client = server.accept()[0]
    subprocess.run(['env', 'LD_PRELOAD={}', '$(PATH={PATH} type -P sshd)', '-i', '-f', 'config'], stdin=client, stdout=client); client.close()\"",
        wrapper.trim()
    );
    let _server = Service::start(&world, &serve, "../site/port");
    let port = world.scratch.read("../site/port").trim().to_owned();
    world.set_rules(&format!("allow = ['good.test:{port}', '127.0.0.1:{port}']"));
    // ssh finds its home in the system's list of users, and not in `HOME`.
    let script = format!(
        "export GIT_SSH_COMMAND=\"ssh -F $HOME/.ssh/config\"; remote=ssh://git@good.test:{port}/~/repo
         git push -q $remote main && git fetch -q $remote main"
    );
    works_after_one_ask(&world, &script, "@ssh-agent");
    prepare(&world, "test $(git -C ../site/repo rev-parse main) = $(git rev-parse FETCH_HEAD)");
}

#[test]
fn ssh_agent_only_lists_and_signs() {
    if lacks(&["ssh-agent"]) {
        return;
    }
    let world = World::on(Kernel::AsItIs, "allow = ['@ssh-agent']");
    let _agent = ssh_agent(&world);
    let removed = run(&world, "ssh-add -D");
    assert!(
        removed.status != 0 && removed.stderr.contains("may only list keys and sign"),
        "{removed:?}"
    );
    assert_prints(&run(&world, "ssh-add -L | cmp - ~/.ssh/id_ed25519.pub"), "");
    assert_explains(&run(&world, "/bin/cat ~/.ssh/id_ed25519"), &["id_ed25519", "belay approve"]);
    for (rules, rule) in
        [("default = 'allow'", "network.ask"), ("deny = ['@ssh-agent']", "network.deny")]
    {
        world.set_rules(rules);
        assert_explains(&run(&world, "ssh-add -L"), &["@ssh-agent", rule]);
    }
}

#[test]
fn only_the_users_own_link_makes_a_socket_the_ssh_agent() {
    if lacks(&["ssh-agent"]) {
        return;
    }
    let world = World::new("allow = ['@ssh-agent']");
    let _agent = ssh_agent(&world);
    let run_with = |link: &str, script: &str| {
        world.run_in(world.belay().env("SSH_AUTH_SOCK", world.scratch.path(link)), script)
    };
    prepare(&world, "ln -s agent ../site/link");
    assert_prints(&run_with("../site/link", "ssh-add -L | cmp - ~/.ssh/id_ed25519.pub"), "");

    // A script could point this link at any socket, so it is judged as that socket.
    let planted = run_with("link", "ln -s ../site/agent link && ssh-add -L");
    assert_explains(&planted, &["unix:", "site/agent", "belay approve"]);
    assert!(planted.status != 0 && !planted.stdout.contains("ssh-ed25519"), "{planted:?}");
}

#[test]
fn keyboxd_gets_the_pipe_on_which_it_sends_public_keys() {
    if lacks(&["python3"]) {
        return;
    }
    let world = World::new("allow = ['@gpg-agent']");
    let serve = r#"exec python3 -c "import os, socket, time
server = socket.socket(socket.AF_UNIX); server.bind('../site/S.keyboxd'); server.listen(); open('../site/up', 'w')
client = server.accept()[0]; client.send(b'OK\n'); _, [pipe], *_ = socket.recv_fds(client, 99, 1)
os.write(pipe, client.recv(99)); client.send(b'OK\n'); time.sleep(600)""#;
    let _server = Service::start(&world, serve, "../site/up");
    let ran = world.python(
        r"client = socket.socket(socket.AF_UNIX); client.connect('../site/S.keyboxd'); client.recv(9)
ours, theirs = os.pipe(); socket.send_fds(client, [b'# descriptor\n'], [theirs]); client.send(b'OUTPUT FD\n')
print(client.recv(9), os.read(ours, 99))",
    );
    assert_prints(&ran, "b'OK\\n' b'OUTPUT FD\\n'\n");
}

#[test]
fn gpg_agent_gives_out_no_key_and_deletes_none() {
    if lacks(&["gpg", "gpg-agent", "gpg-connect-agent"]) {
        return;
    }
    let world = World::new("allow = ['@gpg-agent']");
    let _agent = gpg_agent(&world);
    let exported = run(&world, "gpg --batch --export-secret-keys");
    assert!(
        exported.stdout.is_empty() && exported.stderr.contains("may only list keys and sign"),
        "{exported:?}"
    );
    let grip = world.scratch.bash("basename ~/.gnupg/private-keys-v1.d/* .key").stdout;
    let as_a_lock = format!(
        "key=~/.gnupg/private-keys-v1.d/{}.key lock=~/.gnupg/pubring.kbx.lock
         for way in ln mv 'ln -s'; do /bin/$way $key $lock; /bin/cat $lock; done; /bin/rm $lock",
        grip.trim()
    );
    assert_eq!(run(&world, &as_a_lock).stdout, "");
    let orders = format!(
        "gpg-connect-agent 'DELETE_KEY --force {0}' 'delete_key --force {0}' 'GETINFO getenv HOME' 'HAVEKEY {0}' /bye",
        grip.trim()
    );
    assert_eq!(
        run(&world, &orders).stdout,
        "ERR 67109115 Forbidden <GPG Agent>\n".repeat(3) + "OK\n"
    );
}
