//! `belay mcp` as a process of its own, driven by the client of the official Rust SDK.

mod files;
mod messages;
mod parking;

use std::collections::VecDeque;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::support::Scratch;
use rmcp::model::*;
use rmcp::service::{
    ClientLifecycleMode, NotificationContext, PeerRequestOptions, RequestContext, RunningService,
    serve_client_with_lifecycle,
};
use rmcp::{ClientHandler, ErrorData, RoleClient};
use serde_json::{Value, json};
use tokio::process::{Child, Command};

/// One that asks during a call, and one that has the call repeated.
const VERSIONS: [ProtocolVersion; 2] =
    [ProtocolVersion::V_2025_06_18, ProtocolVersion::V_2026_07_28];

#[derive(Default)]
struct Seen {
    /// With none left, the user never answers.
    answers: VecDeque<Value>,
    questions: Vec<String>,
    progress: Vec<String>,
}

struct User {
    version: ProtocolVersion,
    can_be_asked: bool,
    seen: Arc<Mutex<Seen>>,
}

impl ClientHandler for User {
    fn get_info(&self) -> ClientConfig {
        let mut config = ClientConfig::default();
        config.protocol_version = self.version.clone();
        config.capabilities.elicitation = self.can_be_asked.then(ElicitationCapability::new);
        config
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        context: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let answer = {
            let mut seen = self.seen.lock().expect("no panic");
            seen.questions.push(json!(request)["message"].as_str().expect("text").into());
            seen.answers.pop_front()
        };
        if answer.is_none() {
            context.ct.cancelled().await;
        }
        Ok(serde_json::from_value(answer.unwrap_or(json!({ "action": "cancel" })))
            .expect("a result"))
    }

    async fn on_progress(
        &self,
        progress: ProgressNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        self.seen.lock().expect("no panic").progress.extend(progress.message);
    }
}

struct Client {
    service: RunningService<RoleClient, User>,
    server: Child,
    seen: Arc<Mutex<Seen>>,
    scratch: Scratch,
    tools: Vec<Tool>,
}

fn request(tool: &'static str, arguments: Value) -> CallToolRequestParams {
    CallToolRequestParams::new(tool)
        .with_arguments(arguments.as_object().expect("an object").clone())
}

fn accept(answer: &str) -> Value {
    json!({ "action": "accept", "content": { "answer": answer } })
}

async fn until(condition: impl Fn() -> bool) {
    for _ in 0..6000 {
        if condition() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("it did not happen in a minute");
}

impl Client {
    async fn start(version: ProtocolVersion) -> Self {
        Self::start_with(version, true, "commands.ask = ['touch *']").await
    }

    async fn start_with(version: ProtocolVersion, can_be_asked: bool, policy: &str) -> Self {
        let scratch = Scratch::new();
        scratch.file("a", "one\n").folder("sub").folder("../notes").file("../policy.toml", policy);
        let mut command = Command::from(scratch.command(scratch.binary()));
        command.args(["mcp", "--policy", "../policy.toml"]).kill_on_drop(true);
        let mut server =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("it starts");
        let pipes = (server.stdout.take().expect("piped"), server.stdin.take().expect("piped"));
        let lifecycle = match version == ProtocolVersion::V_2026_07_28 {
            true => ClientLifecycleMode::Discover { preferred_versions: vec![version.clone()] },
            false => ClientLifecycleMode::Initialize,
        };
        let seen = Arc::<Mutex<Seen>>::default();
        let user = User { version, can_be_asked, seen: Arc::clone(&seen) };
        let service =
            serve_client_with_lifecycle(user, pipes, lifecycle).await.expect("it connects");
        let tools = service.list_all_tools().await.expect("a list");
        Self { service, server, seen, scratch, tools }
    }

    /// The result, which must fit the tool's schema, with `is_error` added.
    async fn call(&self, tool: &'static str, arguments: Value) -> Value {
        let result = self.service.call_tool(request(tool, arguments)).await.expect("a result");
        let mut value = result.structured_content.expect("structured content");
        assert_eq!(json!(result.content)[0]["text"], value.to_string());
        let listed = self.tools.iter().find(|it| it.name == tool).expect("it is listed");
        assert!(messages::fits(&value, &json!(listed.output_schema)), "{tool}: {value}");
        value["is_error"] = result.is_error.into();
        value
    }

    async fn run(&self, script: &str) -> Value {
        self.call("run", json!({ "script": script })).await
    }

    async fn run_answering(&self, script: &str, answers: &[Value]) -> Value {
        self.seen().answers.extend(answers.iter().cloned());
        self.run(script).await
    }

    /// Starts a script, and cancels its call once `is_due`.
    async fn cancel(&self, script: &str, is_due: impl Fn() -> bool) {
        let call = CallToolRequest::new(request("run", json!({ "script": script })));
        let options = PeerRequestOptions::no_options();
        let sent =
            self.service.send_cancellable_request(ClientRequest::CallToolRequest(call), options);
        let sent = sent.await.expect("it is sent");
        until(is_due).await;
        sent.cancel(None).await.expect("it is sent");
    }

    fn seen(&self) -> std::sync::MutexGuard<'_, Seen> {
        self.seen.lock().expect("no panic")
    }

    fn has(&self, file: &str) -> bool {
        self.scratch.path(file).exists()
    }
}

fn says(text: &Value, words: &str) -> bool {
    text.as_str().is_some_and(|text| text.contains(words))
}

#[tokio::test]
async fn state_lasts_between_calls_and_each_session_has_its_own() {
    for version in VERSIONS {
        let client = Client::start(version).await;
        client.run("cd sub; x=1").await;
        let expected = json!({
            "status": 3, "stdout": "1\u{fffd}", "stderr": "oh\n", "timed_out": false, "truncated": false,
            "refusals": [], "changes": client.run(":").await["changes"], "step": null,
            "cwd": client.scratch.path("sub"), "is_error": false,
        });
        assert_eq!(client.run(r"/bin/cat; printf $x'\xff'; echo oh >&2; exit 3").await, expected);
        let other = client.call("run", json!({ "script": "echo ${x-none}", "session": "b" })).await;
        assert_eq!(
            (&other["stdout"], &other["cwd"]),
            (&json!("none\n"), &json!(client.scratch.path(".")))
        );
    }
}

#[tokio::test]
async fn the_description_gives_the_roots_and_the_rules() {
    let policy = "read.allow = ['../notes']\ncommands.deny = ['dd *']\ntimeout = '9s'";
    let client = Client::start_with(ProtocolVersion::V_2026_07_28, true, policy).await;
    let tools = client.service.list_all_tools().await.expect("a list");
    assert_eq!(
        tools.iter().map(|tool| &*tool.name).collect::<Vec<_>>(),
        ["run", "jobs", "diff", "undo", "read_file", "write_file", "edit_file"]
    );
    let [work, notes] =
        [".", "../notes"].map(|name| client.scratch.path(name).display().to_string());
    let lines: Vec<_> = tools[0].description.as_deref().expect("text").lines().collect();
    for line in [
        &format!("Readable: {work}, {notes}"),
        &format!("Writable: {work}"),
        "commands.deny: dd *",
        "Deadline: 9s",
        "write.default: ask",
    ] {
        assert!(lines.contains(&line), "{line} is not in {lines:#?}");
    }
}

#[tokio::test]
async fn an_accepted_ask_goes_on_and_the_script_runs_only_once() {
    for version in VERSIONS {
        let client = Client::start(version).await;
        let answers = [accept("once"), accept("once")];
        let result =
            client.run_answering("echo ran >> log; touch b; touch c; cat log", &answers).await;
        assert_eq!((&result["stdout"], &result["refusals"]), (&json!("ran\n"), &json!([])));
        assert!(client.has("b") && client.has("c"));
        assert!(client.seen().questions[0].starts_with("belay: asks to run touch b\n"));
        client.run_answering("touch d", &[accept("session")]).await;
        assert_eq!(client.run("touch d").await["status"], 0);
        assert_eq!(client.seen().questions.len(), 3);
    }
}

#[tokio::test]
async fn a_declined_ask_is_refused_and_the_user_can_still_approve_it() {
    for version in VERSIONS {
        let client = Client::start(version).await;
        let rejected = client.run_answering("touch b", &[accept("reject")]).await;
        assert!(
            says(&rejected["stderr"], "The user said no") && rejected["is_error"] == true,
            "{rejected}"
        );
        assert_eq!(client.run_answering("touch b", &[accept("nonsense")]).await["status"], 127);
        let decline = json!({ "action": "decline", "content": { "answer": "always" } });
        let declined = client.run_answering("touch b", &[decline]).await;
        assert!(declined["status"] == 127 && !client.has("b"));
        let id = declined["refusals"][0]["approval_id"].as_str().expect("an id");
        client.scratch.belay(&["approve", id]);
        assert_eq!(client.run("touch b").await["status"], 0);
    }
}

#[tokio::test]
async fn a_client_that_cannot_ask_is_told_of_approve_and_the_third_time_to_stop() {
    for version in VERSIONS {
        let client = Client::start_with(version, false, "commands.ask = ['touch *']").await;
        for (script, is_told_to_stop) in
            [("touch b", false), ("touch b", false), ("touch c", false), ("touch b", true)]
        {
            let result = client.run(script).await;
            for text in [&result["stderr"], &result["refusals"][0]["message"]] {
                assert!(says(text, "belay approve "), "{text}");
                assert_eq!(says(text, "stop trying, and ask the user"), is_told_to_stop, "{text}");
            }
        }
        assert!(client.seen().questions.is_empty());
    }
}

#[tokio::test]
async fn a_cancel_ends_the_script_and_its_programs() {
    for version in VERSIONS {
        let client = Client::start(version).await;
        let script = "x=kept; /bin/sh -c 'echo $$ > new; mv new pid; exec sleep 600'; echo > after";
        client.cancel(script, || client.has("pid")).await;
        let result = client.run("echo $x; test -e /proc/$(cat pid) || echo gone").await;
        assert_eq!(result["stdout"], "kept\ngone\n");
        assert!(!client.has("after"));
    }
}

#[tokio::test]
async fn a_cancel_ends_a_script_that_waits_for_an_answer() {
    let client = Client::start(ProtocolVersion::V_2025_06_18).await;
    client.cancel("touch b; echo > after", || !client.seen().questions.is_empty()).await;
    assert_eq!(client.run("ls").await["stdout"], "a\nsub\n");
}

#[tokio::test]
async fn progress_shows_the_latest_line() {
    for version in VERSIONS {
        let client = Client::start(version).await;
        let release = async {
            until(|| client.seen().progress.iter().any(|line| line == "second")).await;
            client.scratch.file("go", "");
        };
        let (result, ()) = tokio::join!(
            client.run("echo first; echo second; until [ -e go ]; do sleep .01; done"),
            release
        );
        assert_eq!(result["stdout"], "first\nsecond\n");
    }
}

#[tokio::test]
async fn a_timeout_can_shorten_the_deadline_and_not_lengthen_it() {
    for (policy, timeout) in [
        ("", json!(0.05)),
        ("", json!("50ms")),
        ("timeout = '50ms'", json!(9000)),
        ("timeout = '50ms'", json!(0)),
    ] {
        let client = Client::start_with(ProtocolVersion::V_2026_07_28, true, policy).await;
        let result = client.call("run", json!({ "script": "sleep 500", "timeout": timeout })).await;
        assert!(result["status"] == 124 && says(&result["stderr"], "after 50ms"), "{result}");
    }
}

#[tokio::test]
async fn a_background_job_is_read_waited_for_undone_and_killed() {
    for version in VERSIONS {
        let client = Client::start(version).await;
        let start = async |script: &str| {
            client.call("run", json!({ "script": script, "background": true })).await["id"].clone()
        };
        let id = start("echo up; until [ -e go ]; do sleep .01; done; rm a; exit 4").await;
        let listed = client.call("jobs", json!({})).await;
        assert_eq!((&listed["jobs"][0]["id"], &listed["jobs"][0]["status"]), (&id, &Value::Null));
        client.scratch.file("go", "");
        let ended = client.call("jobs", json!({ "id": id, "wait": 60 })).await;
        assert_eq!((&ended["status"], &ended["stdout"]), (&json!(4), &json!("up\n")));
        assert_eq!(client.call("undo", json!({})).await["is_error"], false);
        assert!(client.has("a"));
        let id = start("/bin/sleep 600").await;
        assert_eq!(client.call("jobs", json!({ "id": id, "kill": true })).await["status"], 130);
    }
}

#[tokio::test]
async fn undo_reaches_only_the_sessions_own_steps_and_cannot_force() {
    for version in VERSIONS {
        let client = Client::start(version).await;
        assert_eq!(client.run("echo two > a").await["step"], 1);
        client.scratch.script("echo > users");
        client.call("run", json!({ "script": "echo > others", "session": "b" })).await;
        assert!(says(&client.call("diff", json!({})).await["files"][0]["diff"], "-one\n+two\n"));
        for step in [2, 3] {
            assert!(says(
                &client.call("undo", json!({ "step": step })).await["error"],
                "not this session's"
            ));
        }
        assert_eq!(client.call("undo", json!({})).await["steps"], json!([1]));
        assert!(client.scratch.read("a") == "one\n" && client.has("users") && client.has("others"));

        client.run("echo three > a").await;
        client.scratch.file("a", "the user's\n");
        assert!(says(&client.call("undo", json!({})).await["error"], "Only the user can force it"));
        assert_eq!(client.call("undo", json!({ "force": true })).await["is_error"], true);
        assert_eq!(client.scratch.read("a"), "the user's\n");
    }
}

#[tokio::test]
async fn a_diff_is_bounded_and_hides_what_may_not_be_read() {
    let client = Client::start(ProtocolVersion::V_2026_07_28).await;
    client.scratch.file(".env", "a secret\n");
    client.run("rm .env; seq 100000 > long").await;
    let diff = client.call("diff", json!({})).await;
    let text = diff.to_string();
    assert!(
        diff["truncated"] == true
            && text.len() < 40_000
            && text.contains(".env")
            && !text.contains("secret")
    );
}

#[tokio::test]
async fn bad_arguments_are_explained_and_the_server_goes_on() {
    let client = Client::start(ProtocolVersion::V_2025_06_18).await;
    for (tool, arguments, problem) in [
        ("run", json!({ "command": "ls" }), "`script`"),
        ("run", json!({ "script": "ls", "timeout": -1 }), "not a number of seconds"),
        ("jobs", json!({ "id": 1 }), "no job 1"),
        ("jobs", json!({ "kill": true }), "`id`"),
        ("undo", json!({}), "nothing to undo"),
        ("diff", json!({ "session": "b" }), "no session"),
    ] {
        let result = client.call(tool, arguments).await;
        assert!(result["is_error"] == true && says(&result["error"], problem), "{result}");
    }
    assert!(client.service.call_tool(request("other", json!({}))).await.is_err());
    assert_eq!(client.run("rm ../belay").await["status"], 1);
    assert!(client.seen().questions.is_empty());
}

#[tokio::test]
async fn closing_the_connection_ends_the_server_and_its_jobs() {
    let mut client = Client::start(ProtocolVersion::V_2026_07_28).await;
    client.run("/bin/sh -c 'echo $$ > new; mv new pid; exec sleep 600' &").await;
    until(|| client.has("pid")).await;
    client.service.cancel().await.expect("it closes");
    assert!(client.server.wait().await.expect("it ends").success());
    assert!(!std::path::Path::new("/proc").join(client.scratch.read("pid").trim()).exists());
}

#[tokio::test]
async fn a_signal_ends_the_server_and_its_jobs() {
    use std::os::unix::process::ExitStatusExt;

    use rustix::process::{Pid, Signal, kill_process};
    let mut client = Client::start(ProtocolVersion::V_2026_07_28).await;
    client.run("/bin/sh -c 'echo $$ > new; mv new pid; exec sleep 600' &").await;
    until(|| client.has("pid")).await;
    let server = client.server.id().and_then(|id| Pid::from_raw(id as i32)).expect("it runs");
    kill_process(server, Signal::TERM).expect("it is ours");
    // The limit is only there so that a failing test ends.
    let ended = tokio::time::timeout(Duration::from_secs(60), client.server.wait()).await;
    assert_eq!(ended.expect("it ends").expect("a status").signal(), Some(Signal::TERM.as_raw()));
    assert!(!std::path::Path::new("/proc").join(client.scratch.read("pid").trim()).exists());
}

#[tokio::test]
async fn an_accept_with_no_answer_allows_nothing() {
    for version in VERSIONS {
        let client = Client::start(version).await;
        let result = client.run_answering("touch b", &[json!({ "action": "accept" })]).await;
        assert!(result["refusals"][0]["approval_id"].is_string() && !client.has("b"), "{result}");

        client.scratch.file("../notes/private", "unseen");
        for content in [json!(null), json!({}), json!({ "answer": "" }), json!({ "answer": true })]
        {
            client.seen().answers.push_back(json!({ "action": "accept", "content": content }));
            let result = client.call("read_file", json!({ "path": "../notes/private" })).await;
            assert!(result["kind"] == "refused" && client.seen().answers.is_empty(), "{result}");
        }
    }
}
