//! The reports as `belay --json`, the MCP server and the Python package give them. Bytes that are not
//! UTF-8 become U+FFFD.

use std::path::Path;

use serde::{Serialize, Serializer};
use serde_json::json;

use crate::{Conflict, FileChange, Skipped, Step};

impl Serialize for FileChange {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        json!({
            "path": self.path.to_string_lossy(),
            "change": self.kind.name(),
            "from": self.from.as_deref().map(Path::to_string_lossy),
            "folder": self.is_folder,
        })
        .serialize(serializer)
    }
}

impl Serialize for Step {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        json!({
            "step": self.number,
            "time": jiff::Timestamp::try_from(self.time).unwrap_or_default().to_string(),
            "command": String::from_utf8_lossy(&self.command),
            "changes": self.changes,
            "state": self.state.name(),
            "interrupted": self.interrupted,
            "unsaved": self.unsaved,
            "build_output_dropped": self.build_output_dropped,
            "dropped": self.dropped,
            "damaged": self.damaged,
            "only_caches": self.only_caches,
            "turn": self.turn,
            "prompt": self.prompt,
            "session": self.session,
            "files": self.files.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>(),
        })
        .serialize(serializer)
    }
}

impl Serialize for Conflict {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        problem(&self.path, self.reason, serializer)
    }
}

impl Serialize for Skipped {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        problem(&self.path, self.reason, serializer)
    }
}

fn problem<S: Serializer>(path: &Path, reason: &str, serializer: S) -> Result<S::Ok, S::Error> {
    json!({ "path": path.to_string_lossy(), "reason": reason }).serialize(serializer)
}
