//! The proxy carries HTTP faithfully, answers bad requests at once, and leaves nothing behind.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use super::{BY_NAME, World, assert_prints};
use crate::support::kernel::each_kernel;
use crate::support::tools::lacks;

fn prints(program: &str, stdout: &str) {
    if !lacks(&["python3"]) {
        assert_prints(&World::new(BY_NAME).python(program), stdout);
    }
}

#[test]
fn every_kind_of_reply_ends_where_it_should() {
    let program = r"kept = proxy()
print(ask('HEAD http://good.test:PORT/page HTTP/1.1\n\n', kept))
for path in '/chunked', '/unchanged', '/page', '/until-close': print(get('good.test', path, kept))
try: get('good.test', '/cut-short')
except http.client.IncompleteRead: print('cut short')
print(get('good.test', '/not-http'))";
    let stdout = "(200, '')\n(200, 'served')\n(304, '')\n(200, 'served\\n')\n(200, 'served')\ncut short\n\
                  (502, 'belay: cannot reach good.test:PORT: the reply is not HTTP\\n')\n";
    prints(program, stdout);
}

#[test]
fn fields_for_one_hop_go_no_further() {
    if lacks(&["python3"]) {
        return;
    }
    let world = World::new(BY_NAME);
    let ran = world.python(
        r"kept = proxy()
send(kept, 'GET http://good.test:PORT/hops HTTP/1.1\nConnection: x-hop, close\nX-Hop: a\nTE: trailers\n'
           'Keep-Alive: 1\nProxy-Connection: close\nProxy-Authorization: a\nUpgrade: h2c\nX-End: b\n\n')
kept.shutdown(socket.SHUT_WR); print(rest(kept))",
    );
    assert_prints(&ran, "b'HTTP/1.1 204 OK\\r\\nX-End: b\\r\\n\\r\\n'\n");
    let head = "GET /hops HTTP/1.1\nHost: good.test:PORT\nX-End: b\nConnection: close\n\n";
    assert_eq!(world.server.heads(), [head]);
}

#[test]
fn nor_do_they_in_a_trailer() {
    let program = r"kept = proxy()
send(kept, 'POST http://good.test:PORT/trailers HTTP/1.1\nConnection: X-Hop\nTransfer-Encoding: chunked\n\n'
           '3\nTE:\n0\nx-hop: a\nKeep-Alive: 1\nX-End: b\n\n')
kept.shutdown(socket.SHUT_WR); print(rest(kept).split(b'\r\n')[4:-2])";
    prints(program, "[b'3|TE:|0|X-End: b||', b'0', b'X-End: b']\n");
}

#[test]
fn a_407_of_the_server_itself_is_passed_on() {
    prints("print(*get('good.test', '/locked'))", "407 the origin's\n");
}

#[test]
fn requests_sent_together_are_answered_in_order() {
    let program = r"kept = proxy()
send(kept, 'POST http://good.test:PORT/echo HTTP/1.1\nTransfer-Encoding: chunked\n\n3\none\n0\n\n'
           'POST http://also.test:PORT/echo HTTP/1.1\nContent-Length: 3\n\ntwo'
           'GET http://good.test:PORT/page HTTP/1.1\n\n')
kept.shutdown(socket.SHUT_WR)
print([part.split(b'\r\n\r\n')[1] for part in rest(kept).split(b'HTTP/1.1 200')[1:]])";
    prints(program, "[b'one', b'two', b'served\\n']\n");
}

#[test]
fn large_bodies_arrive_whole() {
    if lacks(&["curl"]) {
        return;
    }
    each_kernel(|kernel| {
        let ran = World::on(kernel, BY_NAME).run(
            "/usr/bin/seq 2000000 > data
             for how in -s -p -HTransfer-Encoding:chunked -HExpect: --http1.0 -pHExpect:; do
               curl -sS $how --data-binary @data good.test:PORT/echo | /usr/bin/cmp - data && echo same &
             done; wait",
        );
        assert_prints(&ran, &"same\n".repeat(6));
    });
}

#[test]
fn a_download_that_is_dropped_leaves_nothing_for_the_next() {
    let program = r"for _ in range(8):
    dropped = proxy(); send(dropped, 'GET http://good.test:PORT/large HTTP/1.1\n\n')
    dropped.recv(200000, socket.MSG_WAITALL); dropped.close()
    kept = tunnel('good.test')
    assert ask('GET /page HTTP/1.1\n\n', kept) == (200, 'served\n')
print('whole')";
    if !lacks(&["python3"]) {
        let world = World::new(BY_NAME);
        world.scratch.file("../site/large", vec![b'x'; 20 << 20]);
        assert_prints(&world.python(program), "whole\n");
    }
}

#[test]
fn a_server_can_answer_before_the_request_has_ended() {
    let program = r"kept = proxy()
send(kept, 'POST http://good.test:PORT/echo HTTP/1.1\nExpect: 100-continue\nContent-Length: 2\n\n')
print(kept.recv(25, socket.MSG_WAITALL), ask('hi', kept))
send(kept, 'POST http://good.test:PORT/too-large HTTP/1.1\nContent-Length: 999999\n\n')
print(reply(kept), rest(kept))";
    prints(program, "b'HTTP/1.1 100 Continue\\r\\n\\r\\n' (200, 'hi')\n(413, '') b''\n");
}

#[test]
fn tunnels_and_upgrades_carry_anything_and_close_by_halves() {
    let program = r"for connection, start in (tunnel('good.test'), ''), (proxy(), 'http://good.test:PORT'):
    send(connection, f'GET {start}/upgrade HTTP/1.1\nConnection: upgrade\nUpgrade: echo\n\n\0 not HTTP')
    connection.shutdown(socket.SHUT_WR)
    print(rest(connection).split(b'\r\n\r\n')[1])";
    prints(program, &"b'\\x00 not HTTP'\n".repeat(2));
}

#[test]
fn a_malformed_or_oversized_request_gets_an_error_and_goes_nowhere() {
    if lacks(&["python3"]) {
        return;
    }
    let world = World::new(BY_NAME);
    let ran = world.python(
        r"post = 'POST http://good.test:PORT/echo HTTP/1.1\n'
print({ask(text)[0] for text in [
    'nonsense\n', '\x16\x03\x01', 'GET /page HTTP/1.1\nHost: good.test\n\n', 'GET http://good.test/ HTTP/2\n\n',
    'GET https://good.test:PORT/ HTTP/1.1\n\n', 'GET http://good.test@bad.test:PORT/ HTTP/1.1\n\n',
    'GET http://bad.test\\.good.test/ HTTP/1.1\n\n', 'GET http://1.2.3.4.5/ HTTP/1.1\n\n',
    'CONNECT good.test HTTP/1.1\n\n', 'CONNECT good.test:0 HTTP/1.1\n\n', 'CONNECT good.test:65536 HTTP/1.1\n\n',
    post + 'Content-Length: 1\nContent-Length: 2\n\n', post + 'Content-Length: -1\n\n', post + 'A : b\n\n',
    post + 'Content-Length: 1\nTransfer-Encoding: chunked\n\n', post + 'Transfer-Encoding: gzip\n\n',
    post + 'Content-Length: 1\nConnection: content-length\n\n', post + 'A: b\n folded\n\n']})
print({ask(text)[0] for text in ['GET http://good.test/' + 'a' * 300000, post + 'A: b\n' * 999]})
cut = proxy(); send(cut, post); cut.shutdown(socket.SHUT_WR); print(reply(cut)[0])",
    );
    assert_prints(&ran, "{400}\n{431}\n400\n");
    assert_eq!(world.server.connections(), 0);
    let chunks = r"'POST http://good.test:PORT/echo HTTP/1.1\nTransfer-Encoding: chunked\n\n'";
    let program =
        format!(r"print({{ask({chunks} + body)[0] for body in ['z\n', '\n', '1\nab\n']}})");
    assert_prints(&world.python(&program), "{400}\n");
}

#[test]
fn a_stalled_request_holds_up_no_other_and_is_ended() {
    let program = "stalled = proxy(); send(stalled, 'GET http://')
print(get('good.test')[0], reply(stalled)[0])";
    prints(program, "200 408\n");
}

#[test]
fn too_many_connections_are_turned_away() {
    if lacks(&["python3"]) {
        return;
    }
    let world = World::new(BY_NAME);
    let mut limited = world.scratch.command("sh");
    limited.args(["-c", r#"ulimit -Sn 200; exec ../belay --policy ../policy "$@""#, "sh"]);
    let program = "held = [proxy() for _ in range(50)]
print(reply(proxy())[0], open('try.py').read(4), get('127.0.0.1', connection=held[0])[0])";
    assert_prints(&world.python_in(&mut limited, program), "503 port 200\n");
}

fn wait_until(what: &str, holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(120), "{what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn the_proxy_serves_only_its_programs_and_ends_with_them() {
    if lacks(&["python3"]) {
        return;
    }
    let world = World::new(BY_NAME);
    let program = r"held = [tunnel('good.test'), proxy(), proxy()]
send(held[1], 'GET http://good.test:PORT/silence HTTP/1.1\n\n')
print(held[0].getpeername()[1], flush=True); input()
print(get('good.test')[0], flush=True)";
    world.python("");
    world.scratch.file("try.py", world.scratch.read("try.py") + program);
    let mut belay = world.belay();
    belay.args(["-c", "python3 try.py; echo over; read end"]).stdin(Stdio::piped());
    let mut belay = belay.stdout(Stdio::piped()).spawn().unwrap();
    let mut input = belay.stdin.take().unwrap();
    let mut lines = BufReader::new(belay.stdout.take().unwrap()).lines().map(Result::unwrap);

    let mut stranger = TcpStream::connect(format!("127.0.0.1:{}", lines.next().unwrap())).unwrap();
    let request = world.with_port("GET http://good.test:PORT/stranger HTTP/1.1\r\n\r\n");
    stranger.write_all(request.as_bytes()).and_then(|()| input.write_all(b"\n")).unwrap();
    assert_eq!([lines.next().unwrap(), lines.next().unwrap()], ["200", "over"]);
    assert_eq!(stranger.read(&mut [0]).unwrap_or(0), 0);
    assert!(!world.server.heads().concat().contains("stranger"));

    let entries =
        |folder| std::fs::read_dir(format!("/proc/{}/{folder}", belay.id())).unwrap().flatten();
    let is_socket = |entry: std::fs::DirEntry| {
        std::fs::read_link(entry.path())
            .is_ok_and(|link| link.to_string_lossy().starts_with("socket:"))
    };
    let seen = &world.server.seen;
    wait_until("the server's connections close", || {
        seen.closed.load(SeqCst) == world.server.connections()
    });
    wait_until("belay's sockets close", || !entries("fd").any(is_socket));
    wait_until("belay's threads end", || entries("task").count() <= 2);
    drop(input);
    belay.wait().unwrap();
}
