//! The messages themselves: malformed ones, and the schemas of results.

use std::io::{BufRead, BufReader, Write};

use super::*;

/// Checks the part of JSON Schema that belay uses. A field that the schema lacks does not fit.
pub fn fits(value: &Value, schema: &Value) -> bool {
    let listed = |keyword: &str| schema[keyword].as_array().into_iter().flatten();
    let has_type = match schema["type"].as_str() {
        None => true,
        Some("object") => value.as_object().is_some_and(|fields| {
            let field = |name| schema["properties"].get(name);
            fields.iter().all(|(name, value)| field(name).is_some_and(|it| fits(value, it)))
        }),
        Some("array") => {
            value.as_array().is_some_and(|items| items.iter().all(|it| fits(it, &schema["items"])))
        }
        Some("string") => value.is_string(),
        Some("integer") => value.is_u64(),
        Some("boolean") => value.is_boolean(),
        Some("null") => value.is_null(),
        Some(other) => panic!("no type is called {other}"),
    };
    schema.is_object()
        && has_type
        && listed("required").all(|name| value.get(name.as_str().expect("a name")).is_some())
        && (schema["anyOf"].is_null() || listed("anyOf").any(|choice| fits(value, choice)))
}

#[test]
fn a_malformed_line_gets_its_error_and_the_server_goes_on() {
    let scratch = Scratch::new();
    let mut command = scratch.command(scratch.binary());
    command.arg("mcp").stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut server = command.spawn().expect("it starts");
    let mut input = server.stdin.take().expect("piped");
    let mut output = BufReader::new(server.stdout.take().expect("piped")).lines();
    let mut reply_to = |line: &[u8]| -> Value {
        input.write_all(&[line, b"\n"].concat()).expect("it reads");
        serde_json::from_str(&output.next().expect("a reply").expect("text")).expect("JSON")
    };
    let client = json!({ "name": "test", "version": "1" });
    let start =
        json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client });
    let start = json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": start });

    assert_eq!(reply_to(b"before the start")["error"]["code"], -32700);
    assert!(reply_to(start.to_string().as_bytes())["result"].is_object());
    for (line, code, id) in [
        (&b"not JSON"[..], -32700, json!(null)),
        (b"\xff\xfe", -32700, json!(null)),
        (br#"{"jsonrpc": "2.0", "id": 2, "method":"#, -32700, json!(null)),
        (
            br#"{"jsonrpc": "2.0", "id": 3, "method": "ping", "params": {"a": "\ud800"}}"#,
            -32700,
            json!(3),
        ),
        (b"[]", -32600, json!(null)),
        (b"7", -32600, json!(null)),
        (br#"{"id": "four", "method": "ping"}"#, -32600, json!("four")),
    ] {
        let reply = reply_to(line);
        assert_eq!(
            (&reply["error"]["code"], reply.get("id")),
            (&json!(code), Some(&id)),
            "{reply}"
        );
    }
    let unanswered = "\r\n{\"method\": \"note\"}\n{\"id\": 9, \"error\": 1}\n";
    let ping = json!({ "jsonrpc": "2.0", "id": 5, "method": "ping" });
    assert_eq!(reply_to(format!("{unanswered}{ping}\r").as_bytes())["id"], 5);
    drop(input);
    assert!(server.wait().expect("it ends").success());
}
