//! The file tools. What they do to a file is tested with the library.

use super::*;

#[tokio::test]
async fn the_file_tools_work_in_the_sessions_folder_and_make_steps() {
    for version in VERSIONS {
        let client = Client::start(version).await;
        client.run("cd sub").await;
        let written =
            client.call("write_file", json!({ "path": "d/f", "content": "1\n2\n3\n" })).await;
        assert_eq!((&written["step"], &written["changes"]["created"]), (&json!(1), &json!(2)));
        let edit = json!({ "path": "d/f", "old": "2", "new": "two" });
        assert_eq!(client.call("edit_file", edit.clone()).await["step"], 2);
        let again = client.call("edit_file", edit).await;
        assert!(again["is_error"] == true && again["kind"] == "no_match", "{again}");

        let read =
            client.call("read_file", json!({ "path": "d/f", "offset": 2, "limit": 1 })).await;
        assert_eq!((&read["content"], &read["next_offset"]), (&json!("two\n"), &json!(3)));
        assert!(says(&client.call("diff", json!({})).await["files"][0]["diff"], "-2\n+two\n"));
        client.call("undo", json!({})).await;
        assert_eq!(client.scratch.read("sub/d/f"), "1\n2\n3\n");
    }
}

#[tokio::test]
async fn a_file_tool_asks_through_the_client() {
    for version in VERSIONS {
        let client = Client::start(version).await;
        let write = json!({ "path": "../notes/n", "content": "x" });
        for is_told_to_stop in [false, false, true] {
            client.seen().answers.push_back(accept("reject"));
            let refused = client.call("write_file", write.clone()).await;
            assert!(refused["is_error"] == true && refused["refusals"][0]["action"] == "write");
            assert_eq!(says(&refused["error"], "stop trying"), is_told_to_stop, "{refused}");
        }
        assert!(!client.has("../notes/n"));
        client.seen().answers.push_back(accept("once"));
        assert_eq!(client.call("write_file", write).await["is_error"], false);
        assert_eq!(client.scratch.read("../notes/n"), "x");
        assert!(client.seen().questions[3].contains("command:  write_file ../notes/n\n"));
    }
}

#[tokio::test]
async fn the_file_tools_keep_secrets_and_belay_itself_safe() {
    let client = Client::start(ProtocolVersion::V_2026_07_28).await;
    client.scratch.file(".env", "PORT=1\nKEY=Zq7real0123456789\n");
    let read = client.call("read_file", json!({ "path": ".env" })).await;
    assert!(says(&read["content"], "PORT=1\nKEY=") && !read.to_string().contains("Zq7real"));
    client.call("edit_file", json!({ "path": ".env", "old": "PORT=1", "new": "PORT=2" })).await;
    assert_eq!(client.scratch.read(".env"), "PORT=2\nKEY=Zq7real0123456789\n");

    let refused =
        client.call("write_file", json!({ "path": "../policy.toml", "content": "" })).await;
    assert!(refused["kind"] == "refused" && client.seen().questions.is_empty(), "{refused}");
}
