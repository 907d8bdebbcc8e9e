//! Connections that programs make by themselves, and their own servers.

use std::io::ErrorKind;
use std::net::UdpSocket;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{SocketAddr, UnixListener};

use super::{World, assert_explains, assert_prints};
use crate::support::kernel::each_kernel;
use crate::support::tools::lacks;

pub fn on_each_kernel(rules: &str, test: impl Fn(World)) {
    if !lacks(&["python3"]) {
        each_kernel(|kernel| test(World::on(kernel, rules)));
    }
}

#[test]
fn a_session_reaches_its_own_server_with_no_rule() {
    if lacks(&["curl"]) {
        return;
    }
    on_each_kernel("", |world| {
        let serve = "import http.server as h, os
s = h.HTTPServer(('', 0), h.SimpleHTTPRequestHandler)
print(s.server_port, file=open('new', 'w'), flush=True); os.rename('new', 'port'); s.serve_forever()";
        world.scratch.file("serve.py", serve).file("page", "mine\n");
        let ran = world.run(
            "python3 serve.py 2>/dev/null & until test -e port; do sleep 0.01; done
             for host in localhost 127.0.0.1 0.0.0.0 127.0.0.9; do curl -fsS $host:$(<port)/page; done
             curl -fsS --noproxy '' localhost:$(<port)/page
             kill $!; wait; curl -s localhost:$(<port); echo $?",
        );
        assert_prints(&ran, &("mine\n".repeat(5) + "7\n"));
    });
}

#[test]
fn a_server_outside_is_refused_until_a_rule_names_it() {
    on_each_kernel("", |world| {
        let program =
            "print(*(dial(host, port) for host in ['127.0.0.1', '0.0.0.0']), get('localhost')[0])";
        let refused = world.python(program);
        assert_eq!((&*refused.stdout, world.server.connections()), ("EACCES EACCES 403\n", 0));
        assert_explains(&refused, &["127.0.0.1:PORT", "network.default = ask", "belay approve"]);
        for rule in ["127.0.0.1:PORT", "localhost:PORT", "127.0.0.0/8"] {
            world.set_rules(&format!("allow = ['{rule}']"));
            assert_prints(&world.python(program), "ok ok 200\n");
        }
    });
}

#[test]
fn a_redirection_to_dev_tcp_waits_for_the_sessions_own_server() {
    on_each_kernel("", |world| {
        let serve = "import socket, os, time
s = socket.socket(); s.bind(('', 0))
print(s.getsockname()[1], file=open('new', 'w'), flush=True); os.rename('new', 'port')
while not os.path.exists('go'): time.sleep(0.01)
s.listen()
while True:
    with s.accept()[0] as c: c.sendall(c.recv(9).upper())";
        world.scratch.file("serve.py", serve);
        let ran = world.run(
            "python3 serve.py & until test -e port; do sleep 0.01; done; at=/dev/tcp/localhost/$(<port)
             until (: > $at) 2> /dev/null; do : > go; sleep 0.01; done
             exec 3<> $at; echo one >&3; read -r line <&3; echo $line
             exec 3<> /dev/tcp/127.0.0.1/$(<port); /bin/echo two >&3; /bin/cat <&3; kill $!",
        );
        assert_prints(&ran, "ONE\nTWO\n");
    });
}

#[test]
fn a_redirection_to_dev_tcp_meets_the_rules() {
    let world = World::new("allow = ['good.test']");
    let fetch = |host: &str| {
        let at = format!("/dev/tcp/{host}/{}", world.server.port);
        world.run(&format!(r"{{ printf 'GET /page HTTP/1.1\r\n\r\n' >&0; head -c 12; }} <> {at}"))
    };
    for host in ["localhost", "127.0.0.1", "0.0.0.0", "good.test", "bad.test"] {
        assert_explains(&fetch(host), &[":PORT", "belay approve"]);
    }
    assert_eq!(world.server.connections(), 0);
    world.set_rules(super::BY_NAME);
    assert_prints(&fetch("good.test"), "HTTP/1.1 200");
    assert_explains(&fetch("bad.test"), &["bad.test:PORT"]);
    let ran = world.run(": > /dev/tcp/localhost/0");
    assert_eq!(
        (&*ran.stderr, ran.status),
        ("belay: /dev/tcp/localhost/0: not a host and a port number\n", 1)
    );
}

#[test]
fn having_the_same_port_number_does_not_open_a_server_outside() {
    on_each_kernel("", |world| {
        let ran = world.python(
            "own = [socket.create_server(('127.0.0.2', port))]
outcome(lambda: own.append(socket.create_server(('::', port), family=socket.AF_INET6)))
print(dial('127.0.0.2', port), dial('127.0.0.1', port))",
        );
        assert_eq!((&*ran.stdout, world.server.connections()), ("ok EACCES\n", 0), "{ran:?}");
    });
}

#[test]
fn the_unspecified_address_leads_where_it_was_judged_to() {
    on_each_kernel("", |world| {
        let ran = world.python(
            "first = socket.create_server(('127.0.0.1', 0))
second = socket.create_server(('127.0.0.2', first.getsockname()[1]))
client = socket.socket(); client.bind(('127.0.0.2', 0)); client.connect(('0.0.0.0', first.getsockname()[1]))
print(client.getpeername()[0])",
        );
        assert_prints(&ran, "127.0.0.1\n");
    });
}

#[test]
fn a_server_for_all_interfaces_hears_only_loopback() {
    let program = "bound, unbound = socket.socket(), socket.socket()
bound.bind(('', 0))
for server in bound, unbound:
    server.listen(); server.listen(5)
    device = server.getsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, 16).strip(b'\\0')
    print(device, dial('127.0.0.1', server.getsockname()[1]))";
    on_each_kernel("", |world| assert_prints(&world.python(program), &"b'lo' ok\n".repeat(2)));
}

#[test]
fn sockets_keep_their_options_and_their_state() {
    let program = "import select
first = socket.create_server(('127.0.0.1', 0), reuse_port=True)
socket.create_server(first.getsockname(), reuse_port=True).close()
client = socket.socket(); client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1); client.setblocking(False)
client.connect_ex(first.getsockname()); select.select([], [client], [])
print(client.connect_ex(first.getsockname()) in (0, errno.EISCONN), first.accept()[1] == client.getsockname())
print(client.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY))
probe = socket.socket(); probe.bind(('127.0.0.1', 0)); free = probe.getsockname(); probe.close()
print(outcome(socket.socket().bind, free), outcome(socket.socket, socket.AF_INET, socket.SOCK_STREAM, 262))";
    on_each_kernel("", |world| {
        assert_prints(&world.python(program), "True True\n1\nok EPROTONOSUPPORT\n");
    });
}

#[test]
fn unix_sockets_outside_the_workspace_need_a_rule() {
    on_each_kernel("", |world| {
        let path = world.scratch.path("../site/socket");
        let name = format!("belay-test-{}", world.server.port);
        let _file = UnixListener::bind(&path).unwrap();
        let _abstract =
            UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
        std::fs::set_permissions(&path, PermissionsExt::from_mode(0o777)).unwrap();
        let program = "def serve(name, kind=socket.SOCK_STREAM):
    server = socket.socket(socket.AF_UNIX, kind); server.bind(name); server.listen(); return server
outside = f'\\0belay-test-{port}'
own = [serve(f'own{os.getpid()}'), serve(outside + '-own'), serve('')]
same_name = serve(outside, socket.SOCK_SEQPACKET); socket.socketpair()
names = [each.getsockname() for each in own] + ['../site/socket', outside]
print(*(outcome(socket.socket(socket.AF_UNIX).connect, name) for name in names))";
        let refused = world.python(program);
        assert_eq!(refused.stdout, "ok ok ok EACCES EACCES\n", "{refused:?}");
        assert_explains(&refused, &["unix:@TOP@/site/socket"]);
        assert_explains(&refused, &[&format!("unix:@{name}")]);
        world.set_rules("allow = ['unix:../site/socket', 'unix:@belay-test-*']");
        assert_prints(&world.python(program), "ok ok ok ok ok\n");
    });
}

#[test]
fn a_program_that_dials_a_bare_address_is_told_so() {
    on_each_kernel("allow = ['good.test']", |world| {
        let dialled = world.python("print(dial('127.0.0.1', port))");
        assert_explains(&dialled, &["127.0.0.1:PORT", "an address and no name"]);
    });
}

#[test]
fn raw_sockets_are_closed() {
    on_each_kernel("allow = ['127.0.0.1']", |world| {
        assert_explains(&world.python("socket.socket(type=socket.SOCK_RAW, proto=1)"), &["raw"]);
        let failed_later =
            world.python("socket.create_connection(('localhost', port)); sys.exit(1)");
        assert_eq!(failed_later.stderr, "");
    });
}

#[test]
fn an_open_network_keeps_its_deny_rules() {
    let [allowed, denied] = [(); 2].map(|()| UdpSocket::bind("127.0.0.1:0").unwrap());
    let [open, closed] = [&allowed, &denied].map(|socket| socket.local_addr().unwrap().port());
    let program = format!(
        "for to in ('127.0.0.1', {open}), ('127.0.0.1', {closed}):
    udp = socket.socket(type=socket.SOCK_DGRAM)
    print(outcome(udp.sendto, b'a', to), outcome(udp.sendmsg, [b'b'], [], 0, to), outcome(udp.connect, to))
same_number = socket.socket(type=socket.SOCK_DGRAM); outcome(same_number.bind, ('127.0.0.1', port))
print(dial('127.0.0.1', port), get('good.test')[0])"
    );
    on_each_kernel(
        &format!("default = 'allow'\ndeny = ['127.0.0.1:PORT', '127.0.0.1:{closed}']"),
        |world| {
            let ran = world.python(&program);
            assert_eq!(ran.stdout, "ok ok ok\nEACCES EACCES EACCES\nEACCES 403\n", "{ran:?}");
            assert_explains(&ran, &["denied by network.deny \"127.0.0.1:PORT\""]);
            assert_eq!((allowed.recv(&mut [0; 2]).unwrap(), world.server.connections()), (1, 0));
            denied.set_nonblocking(true).unwrap();
            assert_eq!(denied.recv(&mut [0]).unwrap_err().kind(), ErrorKind::WouldBlock);
        },
    );
}

#[test]
fn an_open_network_denies_a_name_at_its_address_too() {
    on_each_kernel("default = 'allow'\ndeny = ['bad.test']", |world| {
        let ran = world.python(
            "print(get('good.test')[0], get('bad.test')[0], get('127.0.0.1')[0], dial('127.0.0.1', port))",
        );
        assert_eq!(ran.stdout, "200 403 403 EACCES\n", "{ran:?}");
        assert_explains(
            &ran,
            &["bad.test:PORT", "network.deny \"bad.test\"", "its address, 127.0.0.1"],
        );
    });
}

#[test]
fn locked_has_no_proxy_until_a_rule_names_a_host() {
    let world = World::new("");
    for (hosts, stdout) in [("", "\n"), ("'good.test'", "http://127.0.0.1:1023\n")] {
        let policy = format!(
            "preset = 'locked'\nprograms = true\ncommands.allow = ['echo']\nnetwork.allow = [{hosts}]"
        );
        world.scratch.file("../policy", policy);
        assert_prints(&world.run("echo $https_proxy"), stdout);
    }
}

#[test]
fn a_wholly_open_network_has_no_proxy() {
    if lacks(&["python3"]) {
        return;
    }
    let program = "print(dial('127.0.0.1', port), 'http_proxy' in os.environ)";
    assert_prints(&World::new("default = 'allow'").python(program), "ok False\n");
}
