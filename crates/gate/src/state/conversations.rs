//! What the hooks of an agent outside belay share with its shell calls, each a process of its own.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Result, State, key_of, load, lock, store};

/// How long an idle conversation's record is kept. Losing it is harmless: one that is resumed
/// starts with a prompt, which makes a new record.
const LIFETIME: Duration = Duration::from_secs(7 * 24 * 60 * 60);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    /// The key of the turn that is under way. It is empty before the first prompt.
    pub turn: String,
    pub prompt: String,
    /// Refusals of shell calls that the user has not been shown yet. They are safe to print.
    pub refusals: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Announcement {
    session: String,
}

impl State {
    /// The record of a session. If it cannot be read it is empty, which only means that steps are
    /// not grouped into their turn.
    pub fn conversation(&self, workspace: &[u8], session: &str) -> Conversation {
        let file = self.conversation_file(workspace, "session", session);
        file.and_then(|file| load(&file)).ok().flatten().unwrap_or_default()
    }

    pub fn change_conversation<T>(
        &self,
        workspace: &[u8],
        session: &str,
        change: impl FnOnce(&mut Conversation) -> T,
    ) -> Result<T> {
        let file = self.conversation_file(workspace, "session", session)?;
        let _lock = lock(&file.with_file_name("all"))?;
        let mut conversation = self.conversation(workspace, session);
        let result = change(&mut conversation);
        store(&file, conversation).map(|()| result)
    }

    /// Records which session is about to run a script, for agents whose shell calls do not carry
    /// that.
    pub fn announce_script(&self, workspace: &[u8], script: &str, session: &str) -> Result<()> {
        let announcement = Announcement { session: session.into() };
        store(&self.conversation_file(workspace, "script", script)?, announcement)
    }

    /// The session that announced a script. An announcement serves once.
    pub fn take_announcement(&self, workspace: &[u8], script: &str) -> Option<String> {
        let file = self.conversation_file(workspace, "script", script).ok()?;
        let announcement = load::<Announcement>(&file).ok()??;
        let _ = fs::remove_file(file);
        Some(announcement.session)
    }

    pub fn forget_old_conversations(&self, workspace: &[u8]) {
        let entries = self.conversations_folder(workspace).into_iter().flat_map(fs::read_dir);
        for entry in entries.flatten().flatten() {
            let age = entry.metadata().ok().and_then(|data| data.modified().ok()?.elapsed().ok());
            if age.is_some_and(|age| age > LIFETIME) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    fn conversation_file(&self, workspace: &[u8], kind: &str, name: &str) -> Result<PathBuf> {
        let name = format!("{kind}-{}.json", key_of(name.as_bytes()));
        Ok(self.conversations_folder(workspace)?.join(name))
    }

    fn conversations_folder(&self, workspace: &[u8]) -> Result<PathBuf> {
        Ok(self.workspace_folder(workspace)?.join("conversations"))
    }
}
