//! How `belay watch` and the runs of its workspace meet: through files in the state, which nothing
//! inside belay can open. So no script can read a question, answer one, or pose as the watcher.
//!
//! Each side holds a lock for as long as it is there: the watcher on `lock`, and an asker on its
//! question. So neither waits for one that has died.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use belay_host::system;
use serde::{Deserialize, Serialize};

use super::{Result, State, load, make_parent, store};
use crate::{Answer, SetupError, Task};

const PATIENCE: Duration = Duration::from_millis(20);
const ANSWERS: [Answer; 4] = [Answer::Once, Answer::Session, Answer::Always, Answer::Reject];

/// An ask that waits for the watcher. Its texts are safe to print.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    /// Ids sort by the time of asking.
    pub id: String,
    pub text: String,
    /// The rule that an answer would be remembered as.
    pub always: String,
    /// The agent's session, if the run belongs to one.
    pub session: String,
}

#[derive(Serialize, Deserialize)]
struct Answered {
    /// An index into [`ANSWERS`].
    answer: usize,
}

/// While this lives, the workspace's unanswered asks wait for it.
pub struct Watch {
    folder: PathBuf,
    _lock: File,
}

impl State {
    /// `None` if another process is watching already.
    pub fn watch(&self, workspace: &[u8]) -> Result<Option<Watch>> {
        let folder = self.watch_folder(workspace)?;
        let path = folder.join("lock");
        let lock = make_parent(&path).and_then(|()| File::create(&path));
        let lock = lock.map_err(|error| SetupError::at(&path, error))?;
        // An asker takes the lock for an instant to see whether anyone is watching, so try a few
        // times.
        let is_ours =
            (0..10).any(|_| lock.try_lock().inspect_err(|_| std::thread::sleep(PATIENCE)).is_ok());
        Ok(is_ours.then_some(Watch { folder, _lock: lock }))
    }

    /// Waits for the watcher's answer. `None` if there is no watcher, or it leaves.
    pub(crate) fn ask_watcher(
        &self,
        workspace: &[u8],
        question: impl FnOnce(String) -> Question,
        task: &Task,
    ) -> crate::Result<Option<Answer>> {
        let folder = self.watch_folder(workspace).ok();
        let Some(folder) = folder.filter(|folder| is_held(&folder.join("lock"))) else {
            return Ok(None);
        };
        let question = question(format!("{:020}-{}", system::ticks(), std::process::id()));
        let files = Files::of(&folder, &question.id);
        let lock = File::create(&files.held).and_then(|file| file.lock().map(|()| file));
        let mut answer = Ok(None);
        if lock.is_ok() && store(&files.question, &question).is_ok() {
            answer = task.off_the_clock(|| wait_for_answer(&folder, &files, task));
        }
        files.remove();
        answer
    }

    pub(crate) fn is_watched(&self, workspace: &[u8]) -> bool {
        self.watch_folder(workspace).is_ok_and(|folder| is_held(&folder.join("lock")))
    }

    fn watch_folder(&self, workspace: &[u8]) -> Result<PathBuf> {
        Ok(self.workspace_folder(workspace)?.join("watch"))
    }
}

fn wait_for_answer(folder: &Path, files: &Files, task: &Task) -> crate::Result<Option<Answer>> {
    loop {
        // Check the lock before the answer. The other way round, a watcher could answer and leave
        // in between, and the answer would be missed.
        let is_watched = is_held(&folder.join("lock"));
        match load::<Answered>(&files.answer) {
            Ok(None) if is_watched => task.sleep(PATIENCE)?,
            read => return Ok(read.ok().flatten().and_then(|it| ANSWERS.get(it.answer).copied())),
        }
    }
}

impl Watch {
    /// The one that has waited longest.
    pub fn next_question(&self) -> Option<Question> {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let files = entries.map(|entry| entry.path());
        let files = files.filter(|file| file.extension().is_some_and(|ending| ending == "ask"));
        let questions = files.filter_map(|file| load::<Question>(&file).ok()?);
        questions.filter(|question| self.is_open(question)).min_by(|a, b| a.id.cmp(&b.id))
    }

    /// Whether its asker still waits for an answer.
    pub fn is_open(&self, question: &Question) -> bool {
        let files = Files::of(&self.folder, &question.id);
        let is_waiting = is_held(&files.held);
        if !is_waiting {
            files.remove();
        }
        // The asker removes the question and then the answer. Looking in the opposite order means
        // that an answered question is never seen as open.
        is_waiting && !files.answer.exists() && files.question.exists()
    }

    pub fn answer(&self, question: &Question, answer: Answer) -> Result<()> {
        let answer = ANSWERS.iter().position(|&it| it == answer).unwrap_or(ANSWERS.len());
        store(&Files::of(&self.folder, &question.id).answer, Answered { answer })
    }
}

struct Files {
    question: PathBuf,
    answer: PathBuf,
    held: PathBuf,
}

impl Files {
    fn of(folder: &Path, id: &str) -> Self {
        let [question, answer, held] =
            ["ask", "answer", "held"].map(|it| folder.join(format!("{id}.{it}")));
        Self { question, answer, held }
    }

    fn remove(&self) {
        [&self.question, &self.answer, &self.held]
            .into_iter()
            .for_each(|it| drop(fs::remove_file(it)));
    }
}

fn is_held(lock: &Path) -> bool {
    File::open(lock)
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}
