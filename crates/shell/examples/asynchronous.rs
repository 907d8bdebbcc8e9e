//! Runs scripts from async code: `cargo run -p belay-shell --example asynchronous`
//!
//! A run blocks, so it goes to a thread for blocking work. Dropping the future cancels it.

#![allow(clippy::disallowed_macros, reason = "an example prints")]

use std::sync::Arc;
use std::time::Duration;

use belay_shell::{CancelToken, Output, RunOptions, Session};
use tokio::sync::{Mutex, mpsc};

struct CancelOnDrop(CancelToken);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

async fn run(session: &Arc<Mutex<Session>>, script: &str, options: RunOptions) -> Output {
    let mut session = Arc::clone(session).lock_owned().await;
    let guard = CancelOnDrop(CancelToken::new());
    let (script, options) = (script.to_owned(), options.cancel_token(&guard.0));
    let running = tokio::task::spawn_blocking(move || session.run_with(script, &options));
    running.await.expect("a run does not panic")
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), belay_shell::Error> {
    let builder = Session::builder().allow_all_commands().timeout(Duration::ZERO);
    let session = Arc::new(Mutex::new(builder.build()?));

    // Take output as it comes, and lose interest after the first piece.
    let (sender, mut pieces) = mpsc::channel(16);
    let streaming = RunOptions::new().on_output(move |_, bytes| {
        let _ = sender.blocking_send(bytes.to_vec());
    });
    tokio::select! {
        _ = run(&session, "state=kept; echo ready; sleep infinity", streaming) => {}
        Some(piece) = pieces.recv() => print!("{}", String::from_utf8_lossy(&piece)),
    }

    let output = run(&session, "echo $state", RunOptions::new()).await;
    print!("{}", String::from_utf8_lossy(&output.stdout));
    assert_eq!(output.stdout, b"kept\n");
    Ok(())
}

#[test]
fn it_runs() {
    main().unwrap();
}
