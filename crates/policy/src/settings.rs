//! What a policy sets besides its rules.

use std::time::Duration;

use crate::{Limit, Limits};

/// How real programs are confined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Confine {
    /// Landlock and the supervisor: every rule holds.
    #[default]
    Full,
    /// Landlock holds programs to the roots, but not to the rules within them.
    Landlock,
    None,
}

impl Confine {
    pub(crate) const ALL: [Confine; 3] = [Confine::Full, Confine::Landlock, Confine::None];

    pub fn name(self) -> &'static str {
        match self {
            Confine::Full => "full",
            Confine::Landlock => "landlock",
            Confine::None => "none",
        }
    }
}

/// The checks of `belay exec`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ExecSettings {
    /// The most arguments after the program's name.
    pub max_args: usize,
    /// Refuse NUL, shell metacharacters and `..` steps.
    pub strict_args: bool,
    /// Run the command directly, not through the interpreter.
    pub no_shell: bool,
    pub timeout: Option<Duration>,
}

/// The journal's budget.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct UndoSettings {
    pub max_size: u64,
    pub max_age: Duration,
}

/// One setting made by a layer. A timeout of zero means none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Setting {
    Timeout(Duration),
    Programs(bool),
    Confine(Confine),
    KeepJobs(bool),
    ExecMaxArgs(usize),
    ExecStrictArgs(bool),
    ExecNoShell(bool),
    ExecTimeout(Duration),
    UndoMaxSize(u64),
    UndoMaxAge(Duration),
    Limit(Limit, usize),
}

/// The settings in force.
#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub timeout: Option<Duration>,
    pub programs: bool,
    pub confine: Confine,
    pub keep_jobs: Option<bool>,
    pub exec: ExecSettings,
    pub undo: UndoSettings,
    pub limits: Limits,
}

impl Default for Settings {
    fn default() -> Self {
        let timeout = Some(Duration::from_secs(30));
        Settings {
            timeout,
            programs: false,
            confine: Confine::Full,
            keep_jobs: None,
            exec: ExecSettings { max_args: 10, strict_args: true, no_shell: true, timeout },
            undo: UndoSettings { max_size: 2 << 30, max_age: Duration::from_hours(30 * 24) },
            limits: Limits::default(),
        }
    }
}

impl Settings {
    pub fn apply(&mut self, setting: Setting) {
        let unless_zero = |duration: Duration| (!duration.is_zero()).then_some(duration);
        match setting {
            Setting::Timeout(duration) => self.timeout = unless_zero(duration),
            Setting::Programs(enabled) => self.programs = enabled,
            Setting::Confine(mode) => self.confine = mode,
            Setting::KeepJobs(enabled) => self.keep_jobs = Some(enabled),
            Setting::ExecMaxArgs(count) => self.exec.max_args = count,
            Setting::ExecStrictArgs(enabled) => self.exec.strict_args = enabled,
            Setting::ExecNoShell(enabled) => self.exec.no_shell = enabled,
            Setting::ExecTimeout(duration) => self.exec.timeout = unless_zero(duration),
            Setting::UndoMaxSize(bytes) => self.undo.max_size = bytes,
            Setting::UndoMaxAge(duration) => self.undo.max_age = duration,
            Setting::Limit(limit, amount) => self.limits.0[limit as usize] = amount,
        }
    }

    /// Applies what an untrusted file may set, which is a stricter limit.
    pub fn tighten(&mut self, setting: Setting) {
        if matches!(setting, Setting::Limit(limit, amount) if (amount > self.limits[limit]) == limit.is_floor())
        {
            self.apply(setting);
        }
    }
}
