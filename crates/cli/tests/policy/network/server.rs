//! A small HTTP server, which can also play the user's own proxy.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

#[derive(Default)]
pub struct Seen {
    pub connections: AtomicUsize,
    pub closed: AtomicUsize,
    heads: Mutex<Vec<String>>,
}

pub struct Server {
    pub port: u16,
    pub seen: Arc<Seen>,
}

impl Server {
    pub fn start(site: PathBuf) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (port, seen) = (listener.local_addr().unwrap().port(), Arc::<Seen>::default());
        let shared = Arc::clone(&seen);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (site, seen) = (site.clone(), Arc::clone(&shared));
                seen.connections.fetch_add(1, SeqCst);
                std::thread::spawn(move || {
                    let _ = serve(&stream, &site, &seen);
                    seen.closed.fetch_add(1, SeqCst);
                });
            }
        });
        Self { port, seen }
    }

    /// The head of each request so far, with plain line ends.
    pub fn heads(&self) -> Vec<String> {
        let plain = |head: &String| head.replace(&format!(":{}", self.port), ":PORT");
        self.seen.heads.lock().unwrap().iter().map(plain).collect()
    }

    pub fn connections(&self) -> usize {
        self.seen.connections.load(SeqCst)
    }
}

fn serve(mut stream: &TcpStream, site: &Path, seen: &Seen) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    loop {
        let mut head = String::new();
        while !head.ends_with("\n\n") {
            head += &(line(&mut reader)? + "\n");
        }
        seen.heads.lock().unwrap().push(head.clone());
        let header = |name: &str| {
            let lower = head.to_ascii_lowercase();
            lower
                .lines()
                .find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(": ")?.to_owned()))
        };
        let words: Vec<_> = head.split(' ').collect();
        let after_host =
            words[1].strip_prefix("http://").and_then(|rest| Some(&rest[rest.find('/')?..]));
        let path = after_host.unwrap_or(words[1]).split('?').next().unwrap();
        let mut write = |text: &str| stream.write_all(text.replace('\n', "\r\n").as_bytes());
        let (status, body) = match (words[0], path) {
            _ if words[1].contains("locked.test") => ("407 Who are you?", head.clone().into()),
            // What follows is served as if it had gone to the host.
            ("CONNECT", _) => {
                write("HTTP/1.1 200 OK\nX-Upstream: private\n\n")?;
                continue;
            }
            (_, "/upgrade") => {
                write("HTTP/1.1 101 Switching\nUpgrade: echo\nConnection: upgrade\n\n")?;
                return io::copy(&mut reader, &mut stream).map(drop);
            }
            (_, "/chunked") => {
                write(
                    "HTTP/1.1 200 OK\nTransfer-Encoding: chunked\n\n2;a=b\nse\n4\nrved\n0\nA: b\n\n",
                )?;
                continue;
            }
            (_, "/hops") => {
                write(
                    "HTTP/1.1 204 OK\nConnection: X-Hop\nX-Hop: a\nKeep-Alive: max=1\nUpgrade: h2c\n\
                     Proxy-Authenticate: Basic\nX-End: b\n\n",
                )?;
                continue;
            }
            // The reply has a trailer, and its body is the request's, as it came.
            (_, "/trailers") => {
                let mut got = String::new();
                while !got.ends_with("||") {
                    got += &(line(&mut reader)? + "|");
                }
                let head = "HTTP/1.1 200 OK\nConnection: X-Back\nTransfer-Encoding: chunked";
                write(&format!("{head}\n\n{:x}\n{got}\n0\nx-back: a\nX-End: b\n\n", got.len()))?;
                continue;
            }
            (_, "/locked") => ("407 Who are you?", "the origin's".into()),
            (_, "/passed-on") => ("407 Who are you?\nVia: 1.1 upstream", "the origin's".into()),
            (_, "/unchanged") => {
                write("HTTP/1.1 304 Not Modified\nContent-Length: 9\n\n")?;
                continue;
            }
            (_, "/until-close") => return write("HTTP/1.0 200 OK\n\nserved"),
            (_, "/cut-short") => return write("HTTP/1.1 200 OK\nContent-Length: 9\n\nser"),
            (_, "/not-http") => return write("hello\n"),
            (_, "/silence") => continue,
            (_, "/too-large") => ("413 Too Large", Vec::new()),
            (_, "/echo") => {
                header("expect").map_or(Ok(()), |_| write("HTTP/1.1 100 Continue\n\n"))?;
                ("200 OK", body(&mut reader, header("content-length"))?)
            }
            _ => std::fs::read(site.join(path.trim_matches('/')))
                .map_or(("404 Not Found", Vec::new()), |content| ("200 OK", content)),
        };
        let kind = if body.starts_with(b"<") { "text/html" } else { "text/plain" };
        write(&format!(
            "HTTP/1.1 {status}\nContent-Type: {kind}\nContent-Length: {}\n\n",
            body.len()
        ))?;
        stream.write_all(if words[0] == "HEAD" { &[] } else { &body })?;
        if header("connection").is_some_and(|value| value == "close") || path == "/too-large" {
            return Ok(());
        }
    }
}

fn line(reader: &mut impl BufRead) -> io::Result<String> {
    reader.lines().next().unwrap_or(Err(io::ErrorKind::UnexpectedEof.into()))
}

/// Without a length it comes in chunks.
fn body(reader: &mut impl BufRead, length: Option<String>) -> io::Result<Vec<u8>> {
    let mut body = Vec::new();
    if let Some(length) = length {
        reader.take(length.parse().unwrap()).read_to_end(&mut body)?;
        return Ok(body);
    }
    loop {
        let size = u64::from_str_radix(&line(reader)?, 16).unwrap();
        reader.take(size).read_to_end(&mut body)?;
        if line(reader)?.is_empty() && size == 0 {
            return Ok(body);
        }
    }
}
