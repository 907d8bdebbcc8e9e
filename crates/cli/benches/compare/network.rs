//! Connections and downloads from a server on loopback, where a proxy's cost shows most.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};

use crate::measure::{Bench, Contender, Row};

const CONNECTIONS: u32 = 500;
const GIGABYTE: usize = 1 << 30;

pub fn connections(bench: &Bench) {
    if !bench.wants("network") {
        return;
    }
    let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
    let server = listener.local_addr().expect("it is bound");
    // One client at a time is all that comes. The thread ends with the benchmark.
    std::thread::spawn(move || listener.incoming().flatten().for_each(|client| _ = reply(&client)));
    let rules = format!("network.allow = ['site.localhost', '{server}']");
    std::fs::write(bench.path("../network.toml"), rules).expect("room");

    let compare = |name: &str, options: &str, size: usize, count: u32| {
        let url = format!("site.localhost:{}/{size}?[1-{count}]", server.port());
        // Under bash there is no proxy for these options to apply to.
        let script = format!("curl -4fsS {options} '{url}' > /dev/null");
        let belay = Contender::belay(&["--policy", "../network.toml", "-c", &script]);
        let row = Row { belay, ..Row::script(name, &script) };
        bench.compare(&if count > 1 { row.per(count, "a connection") } else { row });
    };
    let (proxied, tunnelled) = ("--noproxy ''", "--noproxy '' --proxytunnel");
    compare("500 connections by address", "", 1, CONNECTIONS);
    compare("500 connections through the proxy", proxied, 1, CONNECTIONS);
    compare("500 tunnels through the proxy", tunnelled, 1, CONNECTIONS);
    compare("A 1 GB download through the proxy", proxied, GIGABYTE, 1);
    compare("A 1 GB download through a tunnel", tunnelled, GIGABYTE, 1);
}

/// Answers `GET /SIZE` with that many bytes.
fn reply(mut client: &TcpStream) -> io::Result<()> {
    static BLOCK: [u8; 1 << 20] = [0; _];
    let lines = BufReader::new(client).lines().map_while(Result::ok);
    let head: String = lines.take_while(|line| !line.is_empty()).collect();
    let size = head.split(['/', '?']).nth(1).and_then(|size| size.parse().ok());
    let size: usize = size.ok_or(io::ErrorKind::InvalidData)?;
    client.set_nodelay(true)?;
    let head = format!("HTTP/1.1 200 OK\r\nContent-Length: {size}\r\nConnection: close\r\n\r\n");
    client.write_all(head.as_bytes())?;
    let mut starts = (0..size).step_by(BLOCK.len());
    starts.try_for_each(|start| client.write_all(&BLOCK[..BLOCK.len().min(size - start)]))
}
