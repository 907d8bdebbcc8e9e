//! Calls that wait at an ask for the client to repeat them, from protocol 2026-07-28.

use super::*;

fn asking() -> CallToolRequestParams {
    request("run", json!({ "script": "echo ran >> log; touch b; echo on >> log" }))
}

impl Client {
    async fn park(&self) -> String {
        match self.service.call_tool_once(asking()).await {
            Ok(CallToolResponse::InputRequired(asked)) => asked.request_state.expect("a handle"),
            other => panic!("{other:?}"),
        }
    }

    async fn is_resumed(&self, handle: &str) -> bool {
        let answers = [("ask".into(), accept("once"))].into();
        let call = asking().with_request_state(handle).with_input_responses(answers);
        self.service.call_tool(call).await.expect("a result").is_error == Some(false)
    }
}

#[tokio::test]
async fn a_parked_script_takes_one_answer() {
    let client = Client::start(ProtocolVersion::V_2026_07_28).await;
    let handle = client.park().await;
    assert!(!client.is_resumed("made-up").await && !client.has("b"));
    assert!(client.is_resumed(&handle).await && !client.is_resumed(&handle).await);
    assert_eq!(client.scratch.read("log"), "ran\non\n");
}

#[tokio::test]
async fn parallel_calls_wait_for_a_script_that_is_at_an_ask() {
    for version in VERSIONS {
        let client = Client::start(version).await;
        client.seen().answers.extend([accept("once"), accept("once")]);
        let (first, second, read) = tokio::join!(
            client.run("touch b; echo first"),
            client.run("touch c; echo second"),
            client.call("read_file", json!({ "path": "a" })),
        );
        let texts = [&first["stdout"], &second["stdout"], &read["content"]];
        assert_eq!(texts, ["first\n", "second\n", "one\n"]);
        assert!(client.has("b") && client.has("c"));
    }
}

#[tokio::test]
async fn a_question_that_stays_open_fails_later_calls_but_can_still_be_answered() {
    let client = Client::start(ProtocolVersion::V_2026_07_28).await;
    let handle = client.park().await;
    for (tool, arguments) in [("run", json!({ "script": "rm a" })), ("undo", json!({}))] {
        let result = client.call(tool, arguments).await;
        assert!(says(&result["error"], "waiting for the user"), "{result}");
    }
    assert_eq!(client.call("run", json!({ "script": ":", "session": "b" })).await["status"], 0);
    assert!(client.is_resumed(&handle).await && client.has("a"));
    assert_eq!(client.scratch.read("log"), "ran\non\n");
}

#[tokio::test]
async fn a_call_that_was_given_up_can_be_ended() {
    let client = Client::start(ProtocolVersion::V_2026_07_28).await;
    let handle = client.park().await;
    assert_eq!(client.call("jobs", json!({ "kill": true })).await["is_error"], false);
    assert_eq!(client.run("cat log").await["stdout"], "ran\n");
    assert!(!client.is_resumed(&handle).await && !client.has("b"));
}
