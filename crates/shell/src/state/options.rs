//! The options of `set` and `shopt`.

/// The options that change what the interpreter does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flag {
    AllExport,
    BraceExpand,
    ErrExit,
    ErrTrace,
    FuncTrace,
    HashAll,
    NoClobber,
    NoExec,
    NoGlob,
    NoUnset,
    Physical,
    PipeFail,
    Posix,
    Verbose,
    XTrace,
    CdableVars,
    CheckHash,
    DotGlob,
    ExecFail,
    ExpandAliases,
    ExtGlob,
    FailGlob,
    GlobSkipDots,
    GlobStar,
    InheritErrExit,
    LastPipe,
    LocalVarInherit,
    LocalVarUnset,
    LoginShell,
    NoCaseGlob,
    NoCaseMatch,
    NullGlob,
    PatSubReplacement,
    ShiftVerbose,
    SourcePath,
    VarRedirClose,
    XpgEcho,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Family {
    Set,
    Shopt,
}

#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Acts(Flag),
    /// It is remembered, but concerns only what an interactive bash does.
    Inert,
    /// Only its default is implemented.
    Fixed,
}

#[derive(Clone, Copy)]
pub(crate) struct OptionEntry {
    pub name: &'static str,
    pub letter: Option<u8>,
    effect: Effect,
    default: bool,
}

const fn entry(name: &'static str, effect: Effect) -> OptionEntry {
    OptionEntry { name, letter: None, effect, default: false }
}

const fn acts(name: &'static str, flag: Flag) -> OptionEntry {
    entry(name, Effect::Acts(flag))
}

const fn inert(name: &'static str) -> OptionEntry {
    entry(name, Effect::Inert)
}

const fn fixed(name: &'static str) -> OptionEntry {
    entry(name, Effect::Fixed)
}

impl OptionEntry {
    const fn letter(self, letter: u8) -> Self {
        Self { letter: Some(letter), ..self }
    }

    const fn on(self) -> Self {
        Self { default: true, ..self }
    }
}

const SET: &[OptionEntry] = &[
    acts("allexport", Flag::AllExport).letter(b'a'),
    acts("braceexpand", Flag::BraceExpand).letter(b'B').on(),
    inert("emacs"),
    acts("errexit", Flag::ErrExit).letter(b'e'),
    acts("errtrace", Flag::ErrTrace).letter(b'E'),
    acts("functrace", Flag::FuncTrace).letter(b'T'),
    acts("hashall", Flag::HashAll).letter(b'h').on(),
    inert("histexpand").letter(b'H'),
    inert("history"),
    inert("ignoreeof"),
    inert("interactive-comments").on(),
    fixed("keyword").letter(b'k'),
    inert("monitor").letter(b'm'),
    acts("noclobber", Flag::NoClobber).letter(b'C'),
    acts("noexec", Flag::NoExec).letter(b'n'),
    acts("noglob", Flag::NoGlob).letter(b'f'),
    inert("nolog"),
    inert("notify").letter(b'b'),
    acts("nounset", Flag::NoUnset).letter(b'u'),
    fixed("onecmd").letter(b't'),
    acts("physical", Flag::Physical).letter(b'P'),
    acts("pipefail", Flag::PipeFail),
    acts("posix", Flag::Posix),
    inert("privileged").letter(b'p'),
    acts("verbose", Flag::Verbose).letter(b'v'),
    inert("vi"),
    acts("xtrace", Flag::XTrace).letter(b'x'),
];

const SHOPT: &[OptionEntry] = &[
    inert("autocd"),
    fixed("assoc_expand_once"),
    acts("cdable_vars", Flag::CdableVars),
    inert("cdspell"),
    acts("checkhash", Flag::CheckHash),
    inert("checkjobs"),
    inert("checkwinsize").on(),
    inert("cmdhist").on(),
    fixed("compat31"),
    fixed("compat32"),
    fixed("compat40"),
    fixed("compat41"),
    fixed("compat42"),
    fixed("compat43"),
    fixed("compat44"),
    inert("complete_fullquote").on(),
    inert("direxpand"),
    inert("dirspell"),
    acts("dotglob", Flag::DotGlob),
    acts("execfail", Flag::ExecFail),
    acts("expand_aliases", Flag::ExpandAliases),
    fixed("extdebug"),
    acts("extglob", Flag::ExtGlob),
    fixed("extquote").on(),
    acts("failglob", Flag::FailGlob),
    inert("force_fignore").on(),
    inert("globasciiranges").on(),
    acts("globskipdots", Flag::GlobSkipDots).on(),
    acts("globstar", Flag::GlobStar),
    inert("gnu_errfmt"),
    inert("histappend"),
    inert("histreedit"),
    inert("histverify"),
    inert("hostcomplete").on(),
    inert("huponexit"),
    acts("inherit_errexit", Flag::InheritErrExit),
    inert("interactive_comments").on(),
    acts("lastpipe", Flag::LastPipe),
    inert("lithist"),
    acts("localvar_inherit", Flag::LocalVarInherit),
    acts("localvar_unset", Flag::LocalVarUnset),
    acts("login_shell", Flag::LoginShell),
    inert("mailwarn"),
    inert("no_empty_cmd_completion"),
    acts("nocaseglob", Flag::NoCaseGlob),
    acts("nocasematch", Flag::NoCaseMatch),
    inert("noexpand_translation"),
    acts("nullglob", Flag::NullGlob),
    acts("patsub_replacement", Flag::PatSubReplacement).on(),
    inert("progcomp").on(),
    inert("progcomp_alias"),
    inert("promptvars").on(),
    fixed("restricted_shell"),
    acts("shift_verbose", Flag::ShiftVerbose),
    acts("sourcepath", Flag::SourcePath).on(),
    acts("varredir_close", Flag::VarRedirClose),
    acts("xpg_echo", Flag::XpgEcho),
];

impl Family {
    /// The variable that lists the options that are on.
    pub fn variable(self) -> &'static [u8] {
        if self == Family::Set { b"SHELLOPTS" } else { b"BASHOPTS" }
    }

    pub fn entries(self) -> &'static [OptionEntry] {
        if self == Family::Set { SET } else { SHOPT }
    }

    pub fn find(self, name: &[u8]) -> Option<&'static OptionEntry> {
        self.entries().iter().find(|entry| entry.name.as_bytes() == name)
    }
}

/// One bit for each [`Flag`], and one for each inert option that is not at its default.
#[derive(Clone, Copy)]
pub(crate) struct Options {
    flags: u64,
    changed: u128,
}

impl Default for Options {
    fn default() -> Self {
        let mut options = Options { flags: 0, changed: 0 };
        for entry in SET.iter().chain(SHOPT) {
            if let Effect::Acts(flag) = entry.effect {
                options.set(flag, entry.default);
            }
        }
        options
    }
}

impl Options {
    pub fn has(&self, flag: Flag) -> bool {
        self.flags & (1 << flag as u32) != 0
    }

    pub fn set(&mut self, flag: Flag, on: bool) {
        self.flags = self.flags & !(1 << flag as u32) | (u64::from(on) << flag as u32);
    }

    fn bit_of(entry: &OptionEntry) -> u128 {
        let position = SET.iter().chain(SHOPT).position(|other| other.name == entry.name);
        position.map_or(0, |position| 1 << position)
    }

    pub fn is_on(&self, entry: &OptionEntry) -> bool {
        match entry.effect {
            Effect::Acts(flag) => self.has(flag),
            _ => entry.default != (self.changed & Self::bit_of(entry) != 0),
        }
    }

    /// Says whether the setting is supported.
    pub fn switch(&mut self, entry: &OptionEntry, on: bool) -> bool {
        match entry.effect {
            // It only tells how the shell was started.
            Effect::Acts(Flag::LoginShell) => {}
            Effect::Acts(flag) => self.set(flag, on),
            Effect::Inert if on == entry.default => self.changed &= !Self::bit_of(entry),
            Effect::Inert => self.changed |= Self::bit_of(entry),
            Effect::Fixed => return on == entry.default,
        }
        if entry.effect == Effect::Acts(Flag::Posix) {
            self.set(Flag::ExpandAliases, on);
            self.set(Flag::InheritErrExit, on || self.has(Flag::InheritErrExit));
        }
        true
    }

    fn enabled(&self, family: Family) -> impl Iterator<Item = &OptionEntry> {
        family.entries().iter().filter(|entry| self.is_on(entry))
    }

    /// The letters in `$-`.
    pub fn letters(&self) -> Vec<u8> {
        let mut letters: Vec<u8> =
            self.enabled(Family::Set).filter_map(|each| each.letter).collect();
        letters.sort_by_key(|letter| (letter.is_ascii_uppercase(), *letter));
        letters
    }

    /// `SHELLOPTS` or `BASHOPTS`.
    pub fn names(&self, family: Family) -> Vec<u8> {
        self.enabled(family).map(|entry| entry.name).collect::<Vec<_>>().join(":").into()
    }
}
