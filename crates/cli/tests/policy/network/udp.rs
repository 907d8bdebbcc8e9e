//! UDP on a closed network: the session's own programs hear each other, and nothing else is reached.

use std::io::ErrorKind;
use std::net::UdpSocket;

use super::direct::on_each_kernel;
use super::{World, assert_explains, assert_prints};
use crate::support::tools::lacks;

const UDP: &str =
    "def udp(family=socket.AF_INET): return socket.socket(family, socket.SOCK_DGRAM)\n";

/// A server outside belay, and its port.
fn outsider() -> (UdpSocket, u16) {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.set_nonblocking(true).unwrap();
    let port = socket.local_addr().unwrap().port();
    (socket, port)
}

#[test]
fn every_way_of_sending_reaches_the_sessions_own_socket() {
    let program = "server, client = udp(), udp(); server.bind(('', 0))
to = ('127.0.0.1', server.getsockname()[1])
client.sendto(b'a', to); client.sendmsg([b'b', b'c'], [], 0, to); client.sendto(b'', to)
client.connect(to); client.send(b'd'); os.write(client.fileno(), b'e'); os.writev(client.fileno(), [b'f', b'g'])
heard = [server.recvfrom(9) for _ in range(6)]
print(*(text.decode() for text, _ in heard), {sender for _, sender in heard} == {client.getsockname()})
server.sendto(b'x' * 60000, heard[0][1]); print(len(client.recv(65536)))
print(outcome(udp().bind, to), outcome(udp().send, b'a'), outcome(client.send, b'x' * 70000))
server.close(); print(outcome(client.send, b'a'), outcome(udp().sendto, b'a', to))";
    on_each_kernel("", |world| {
        assert_prints(
            &world.python(&[UDP, program].concat()),
            "a bc  d e fg True\n60000\nEADDRINUSE EDESTADDRREQ EMSGSIZE\nECONNREFUSED ok\n",
        );
    });
}

#[test]
fn a_kept_job_answers_a_later_call() {
    on_each_kernel("", |world| {
        let serve = "import os, socket
server = socket.socket(type=socket.SOCK_DGRAM); server.bind(('127.0.0.1', 0)); server.settimeout(120)
print(server.getsockname()[1], file=open('new', 'w'), flush=True); os.rename('new', 'port')
text, sender = server.recvfrom(9); server.sendto(text.upper(), sender)";
        world.scratch.file("serve.py", serve);
        let start = "python3 serve.py & until test -e port; do sleep 0.01; done";
        world.run_in(world.belay().arg("--keep-jobs"), start);
        let ask = "client = udp(); client.settimeout(60); client.sendto(b'a', ('127.0.0.1', int(open('port').read()))); print(client.recv(9))";
        assert_prints(&world.python(&[UDP, ask].concat()), "b'A'\n");
    });
}

#[test]
fn no_datagram_reaches_a_socket_outside_until_a_rule_names_it() {
    on_each_kernel("", |world| {
        let (outside, port) = outsider();
        let program = format!(
            "{UDP}to = ('127.0.0.1', {port})
print(outcome(udp().sendto, b'a', to), outcome(udp().sendmsg, [b'a'], [], 0, to))
client = udp(); client.connect(to); copy = socket.socket(fileno=os.dup(client.fileno()))
print(outcome(client.send, b'a'), outcome(os.write, copy.fileno(), b'a'), outcome(copy.sendmsg, [b'a'], [], 0, to))"
        );
        let refused = world.python(&program);
        assert_eq!(refused.stdout, "EACCES EACCES\nEACCES EPIPE EPIPE\n", "{refused:?}");
        assert_explains(&refused, &[&format!("127.0.0.1:{port}"), "belay approve"]);
        assert_eq!(outside.recv(&mut [0]).unwrap_err().kind(), ErrorKind::WouldBlock);

        world.set_rules(&format!("allow = ['localhost:{port}']"));
        assert_prints(&world.python(&program), "ok ok\nok EPIPE EPIPE\n");
        assert_eq!(outside.recv(&mut [0; 2]).unwrap(), 1);
    });
}

#[test]
fn a_socket_stays_mute_and_takes_no_strangers_port() {
    on_each_kernel("", |world| {
        let (outside, port) = outsider();
        rustix::net::sockopt::set_socket_reuseaddr(&outside, true).unwrap();
        let ran = world.python(&format!(
            "{UDP}import ctypes
client = udp(); client.connect(('127.0.0.1', {port})); ctypes.CDLL(None).connect(client.fileno(), bytes(16), 16)
copy = socket.socket(fileno=os.dup(client.fileno()))
print(outcome(copy.sendmsg, [b'a'], [], 0, ('127.0.0.1', {port})))
DETACH_FILTER = 27; print(outcome(client.setsockopt, socket.SOL_SOCKET, DETACH_FILTER, 0))
on_loopback = socket.inet_aton('239.1.2.3') + socket.inet_aton('127.0.0.1')
print(outcome(client.setsockopt, socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, on_loopback))
thief = udp(); thief.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
print(outcome(thief.bind, ('127.0.0.1', {port})))
print(ctypes.CDLL(None).bind(thief.fileno(), bytes(2) + ({port}).to_bytes(2, 'big') + bytes(12), 16))"
        ));
        assert_prints(&ran, "EPIPE\nEPERM\nENODEV\nEADDRINUSE\n-1\n");
    });
}

#[test]
fn an_answer_to_a_query_reaches_no_socket_outside() {
    if UdpSocket::bind("[::1]:0").is_err() {
        return eprintln!("skipped: this machine has no IPv6");
    }
    let (world, (outside, port)) = (World::new(""), outsider());
    let ran = world.python(&format!(
        r"{UDP}asker = udp(socket.AF_INET6); asker.bind(('::1', {port}))
print(outcome(asker.sendto, b'AB\1\0\0\1' + bytes(6) + b'\4text\4test\0\0\1\0\1', ('::1', 53)))"
    ));
    assert_eq!(ran.stdout, "ok\n", "{ran:?}");
    assert_eq!(outside.recv(&mut [0]).unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn two_programs_that_send_to_each_other_are_never_refused() {
    let program = "pair = [udp(), udp()]; [each.bind(('127.0.0.1', 0)) for each in pair]
own, other = pair if (child := os.fork()) else pair[::-1]
outcomes = {outcome(own.sendto, b'a', other.getsockname()) for _ in range(1500)}
child and os.wait(); print(outcomes)";
    assert_prints(&World::new("").python(&[UDP, program].concat()), "{'ok'}\n{'ok'}\n");
}

#[test]
fn java_finds_its_interfaces_and_talks_to_itself() {
    if lacks(&["java"]) {
        return;
    }
    let world = World::new("");
    // What Gradle does before it takes a lock.
    let source = "import java.net.*;
class Try { public static void main(String[] words) throws Exception {
  NetworkInterface.getNetworkInterfaces();
  DatagramSocket server = new DatagramSocket(0, InetAddress.getByName(\"0.0.0.0\"));
  InetAddress here = InetAddress.getLoopbackAddress();
  new DatagramSocket().send(new DatagramPacket(new byte[3], 3, here, server.getLocalPort()));
  DatagramPacket heard = new DatagramPacket(new byte[9], 9);
  server.receive(heard);
  System.out.println(heard.getLength());
} }";
    world.scratch.file("Try.java", source);
    assert_prints(&world.run("java Try.java"), "3\n");
}
