//! The cost of a call to `belay mcp`, from the request's first byte to the response's last.

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::json;

use crate::library::each;
use crate::measure::{Bench, Contender, medians};

pub fn latency(bench: &Bench) {
    if !bench.wants("mcp") {
        return;
    }
    let mut command = bench.command(&Contender::belay(&["mcp"]).words);
    let mut server =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("it starts");
    let mut output = BufReader::new(server.stdout.take().expect("it is piped"));
    let mut input = server.stdin.take().expect("it is piped");
    let parameters = json!({
        "name": "run",
        "arguments": { "script": "echo hi" },
        "_meta": {
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientInfo": { "name": "compare", "version": "1" },
            "io.modelcontextprotocol/clientCapabilities": {},
        },
    });
    let mut id = 0;
    let call = RefCell::new(move || {
        id += 1;
        let request =
            json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": parameters });
        input.write_all(format!("{request}\n").as_bytes()).expect("the server reads");
        let mut response = String::new();
        output.read_line(&mut response).expect("the server answers");
        assert!(response.contains(r#""stdout":"hi\n""#), "{response}");
    });
    let [time] = medians([&|| each(&mut *call.borrow_mut())]);
    println!("| `echo hi` through `belay mcp` | {time:.1?} |");
    // This closes the server's input.
    drop(call);
    server.wait().expect("it ends");
}
