//! All that belay's code knows about particular programs. What it knows as data is in `presets/`.
//!
//! A process chooses its own name and arguments. So nothing here may open a file or a host that the
//! rules close: it only sharpens a guard rail, or spares a needless ask.

mod options;

use bstr::ByteSlice;

use crate::glob::{self, Mode};
use crate::names::{self, last_name, parent};
pub(crate) use options::{Program, Style};

/// The programs that change nothing under `--dry-run`. Others, such as Yarn 1, ignore the option.
const WITH_DRY_RUN: &str = "git npm pnpm bun deno jsr node python cargo poetry uv gradle gradlew \
                            mix dart flutter kubectl helm lerna semantic-release";

/// The programs whose first argument is a subcommand, and so no secret.
const WITH_SUBCOMMANDS: &str =
    "apt apt-get bun cargo conda docker gh git go kubectl mvn npm pip pnpm poetry uv yarn";

/// Each program with a subcommand that it lets users shorten, and the shortest spelling.
const SHORTENED: &[(&str, &str, &str)] = &[
    ("npm", "publish", "pu"),
    ("npm", "unpublish", "unp"),
    ("npm", "deprecate", "dep"),
    ("gem", "push", "pu"),
    ("gem", "yank", "y"),
];

fn is_among(names: &str, program: &[u8]) -> bool {
    let name = without_version(last_name(program));
    names.split(' ').any(|known| known.as_bytes() == name)
}

/// `pip3` and `pip3.12` count as `pip`.
fn without_version(name: &[u8]) -> &[u8] {
    name.trim_end_with(|character| character.is_ascii_digit() || character == '.')
}

/// The subcommand that `word` stands for.
pub(crate) fn subcommand_in_full<'a>(program: &[u8], word: &'a [u8]) -> &'a [u8] {
    let found = SHORTENED.iter().find(|(name, full, shortest)| {
        name.as_bytes() == program
            && word.starts_with_str(shortest)
            && full.as_bytes().starts_with(word)
    });
    found.map_or(word, |(_, full, _)| full.as_bytes())
}

/// Whether a word before the subcommand only picks a version of the program: `cargo +nightly`.
pub(crate) fn picks_toolchain(program: &[u8], word: &[u8]) -> bool {
    program == b"cargo" && word.starts_with(b"+")
}

/// The option under which the program only says what it would do.
pub(crate) fn dry_run_option(program: &[u8]) -> Option<&'static [u8]> {
    match last_name(program) {
        b"aws" => Some(b"dryrun"),
        _ => is_among(WITH_DRY_RUN, program).then_some(b"dry-run"),
    }
}

/// Whether the program's first argument is a subcommand, which the audit log may show.
pub fn has_subcommands(program: &[u8]) -> bool {
    is_among(WITH_SUBCOMMANDS, program)
}

/// Whether this is the dynamic loader, which runs the program that it is given.
pub fn is_loader(program: &[u8]) -> bool {
    last_name(program).starts_with(b"ld-")
}

/// Whether this is `rm`, which opens a folder only to empty it.
pub fn is_remover(program: &[u8]) -> bool {
    last_name(program) == b"rm"
}

/// Whether a shell reads the file `name` in the home folder of its own accord, because it was
/// started as a login shell or an interactive one.
pub fn reads_at_login(words: &[Vec<u8>], name: &[u8]) -> bool {
    const FILES: &str = ".profile .bash_profile .bash_login .bash_logout .bashrc .kshrc \
                         .zprofile .zshrc .zlogin .zlogout";
    let Some((first, rest)) = words.split_first() else { return false };
    let logs_in = |option: &Vec<u8>| match option.strip_prefix(b"--") {
        Some(long) => long == b"login",
        None => option.iter().any(|letter| b"li".contains(letter)),
    };
    let mut options = rest.iter().take_while(|word| word.starts_with(b"-"));
    is_among("sh bash dash ksh zsh", first.strip_prefix(b"-").unwrap_or(first))
        && FILES.split(' ').any(|file| file.as_bytes() == name)
        && (first.starts_with(b"-") || options.any(logs_in))
}

/// Whether a process uses a file because its user wants that very file, as a utility or an
/// interpreter does. A tool, such as a bundler or an installed script, also looks around by itself.
pub fn does_as_told(words: &[Vec<u8>]) -> bool {
    const GENERAL: &str = "ls dir vdir tree eza lsd find fd fdfind du ncdu grep rg ag ack tar zip \
        rsync cp mv ln rm mkdir touch tee cat sed awk gawk chmod chown git \
        sh dash bash zsh fish python perl ruby php node";
    let is_installed = |script: &Vec<u8>| {
        let folder = last_name(parent(script));
        !script.contains(&b' ') && matches!(folder, b"bin" | b".bin")
    };
    words.first().is_some_and(|name| is_among(GENERAL, name))
        && !words.get(1).is_some_and(is_installed)
}

/// Whether tools keep what they can make again, or do without, in a folder of this name.
pub fn is_folder_of_state(name: &[u8]) -> bool {
    matches!(
        name,
        b".cache" | b"cache" | b"caches" | b"tmp" | b"temp" | b"log" | b"logs" | b"telemetry"
    )
}

/// Whether the program compares the inode of a file that it opened with that of its name, and skips
/// the file if they differ. A masked view would fail that check.
pub fn checks_what_it_opened(program: &[u8]) -> bool {
    matches!(last_name(program), b"cp" | b"mv" | b"install")
}

pub fn is_git(program: &[u8]) -> bool {
    last_name(program) == b"git" || last_name(program).starts_with(b"git-")
}

/// Python caches bytecode beside every module that it imports, and does without if it cannot.
pub fn is_bytecode_cache(path: &[u8]) -> bool {
    path.split_str("/").any(|name| name == b"__pycache__")
}

/// Whether this is the name of a file that pnpm makes only to test where hard links work.
pub fn is_trial_of_linking(name: &[u8]) -> bool {
    name.starts_with(b"_tmp_")
}

/// Whether uv, pnpm or Bun may have installed this file, which they do by a hard link to their cache.
pub fn is_in_installed_package(path: &[u8]) -> bool {
    path.split_str("/").any(|name| matches!(name, b"site-packages" | b"node_modules"))
}

/// Whether git locks its index only to refresh the file times in it, which it can do without.
pub fn is_optional_lock(path: &[u8], arguments: impl FnOnce() -> Vec<Vec<u8>>) -> bool {
    if last_name(path) != b"index.lock" {
        return false;
    }
    matches!(subcommand_of_git(&arguments()), Some((b"status" | b"diff" | b"describe", _)))
}

/// If `words` run git: its subcommand, and the words after that.
fn subcommand_of_git(words: &[Vec<u8>]) -> Option<(&[u8], &[Vec<u8>])> {
    let mut words = words.split_first().filter(|(name, _)| is_git(name))?.1.iter();
    loop {
        match &words.next()?[..] {
            b"-C" | b"-c" | b"--git-dir" | b"--work-tree" => _ = words.next(),
            [b'-', ..] => {}
            subcommand => return Some((subcommand, words.as_slice())),
        }
    }
}

/// Whether git, started with these words, reads the file at `path` for a commit. A commit that does
/// not take the file reads it too, but only to see whether it has changed.
///
/// `top` is that of the work tree. git has moved there by now, so the folder that a relative name
/// starts from is not known, and any is taken to fit.
pub fn stages_file(words: &[Vec<u8>], top: &[u8], path: &[u8]) -> bool {
    let in_tree = [path.strip_prefix(top).unwrap_or(path), b"/"].concat();
    let takes_it = |word: &Vec<u8>| match &word[..] {
        b"--all" | b"--patch" | b"--interactive" | [b':', ..] => true,
        [b'-', b'-', long @ ..] => long.starts_with(b"pathspec-from-file"),
        // After one of these letters, the rest is the option's value.
        [b'-', letters @ ..] => {
            letters.iter().take_while(|it| !b"mFCctSu".contains(it)).any(|it| b"ap".contains(it))
        }
        pattern if pattern.find_byteset("*?[").is_some() => {
            let name = last_name(pattern);
            glob::matches(name, last_name(path), Mode::Text) || name.contains_str("**")
        }
        name @ [b'/', ..] => names::is_within(path, &names::join(b"/", name)),
        name => match names::join(b"/", name) {
            tidy if tidy == b"/" => true,
            tidy => in_tree.contains_str([&tidy[..], b"/"].concat()),
        },
    };
    match subcommand_of_git(words) {
        Some((b"add" | b"stage", _)) => true,
        Some((b"commit" | b"update-index", rest)) => {
            let is_message = |at: usize| {
                let option = rest[..at].last().filter(|word| word.starts_with(b"-"));
                option.is_some_and(|option| option.ends_with(b"m") || option == b"--message")
            };
            rest.iter().enumerate().any(|(at, word)| !is_message(at) && takes_it(word))
        }
        _ => false,
    }
}

/// Whether the program, started with these words, sets the values that it reads in a live system, or
/// saves them in a plan for that.
pub fn deploys_its_input(words: &[Vec<u8>]) -> bool {
    let Some((name, rest)) = words.split_first() else { return false };
    let has = |wanted: &str| {
        let mut names = rest.iter().filter_map(|word| word.split_str("=").next());
        names.any(|name| wanted.split(' ').any(|it| it.as_bytes() == name))
    };
    match last_name(name) {
        b"terraform" | b"tofu" => has("apply push -out -migrate-state -force-copy"),
        b"kubectl" | b"oc" => has("apply create replace patch") && !has("--dry-run"),
        b"helm" => has("install upgrade") && !has("--dry-run"),
        b"gh" => has("secret variable") && has("set"),
        _ => false,
    }
}

/// Whether it follows the links in other processes' folders in procfs.
pub fn inspects_processes(program: &[u8]) -> bool {
    matches!(last_name(program), b"lsof" | b"fuser" | b"ss" | b"netstat" | b"pwdx" | b"kill-port")
}

/// The file from which this program takes the commands that it runs, if that has a fixed name.
pub fn file_of_tasks(program: &[u8]) -> Option<&'static str> {
    match last_name(program) {
        b"make" => Some("Makefile"),
        b"just" => Some("justfile"),
        _ => is_among("npm pnpm yarn bun", program).then_some("package.json"),
    }
}

/// Whether a call of a built-in utility goes on for long enough that a script may look for its process.
pub fn lingers(words: &[Vec<u8>]) -> bool {
    match words {
        [name, time, ..] if name == b"sleep" => matches!(time[..], [b'1'..=b'9' | b'i', ..]),
        [name, rest @ ..] if name == b"tail" => rest.iter().any(|word| match &word[..] {
            [b'-', b'-', long @ ..] => long.starts_with(b"follow"),
            [b'-', short @ ..] => short.find_byteset("fF").is_some(),
            _ => false,
        }),
        _ => false,
    }
}

/// Whether ssh, started with these words, opens a private key only to look for the public one in it,
/// and signs through its agent.
pub fn signs_through_agent(words: &[Vec<u8>]) -> bool {
    match words.first().map(|name| last_name(name)) {
        Some(b"ssh") => true,
        Some(b"ssh-keygen") => words.iter().any(|word| word.starts_with(b"-Y")),
        _ => false,
    }
}

/// Whether this is gpg, with no option that changes its keys. It then works even if it cannot
/// update its random seed or tidy its keyring.
pub fn only_uses_keyring(words: &[Vec<u8>]) -> bool {
    const CHANGES: &str = "import fast-import gen full quick edit delete recv refresh fetch locate \
                           search sign-key lsign update check-trustdb change passwd card";
    let changes = |word: &Vec<u8>| {
        let option = word.strip_prefix(b"--").unwrap_or_default();
        CHANGES.split(' ').any(|start| option.starts_with_str(start))
    };
    words.first().is_some_and(|name| is_among("gpg", name)) && !words.iter().any(changes)
}

/// Whether `path` is named like a lock on gpg's public keys, or like the file that gpg makes such a
/// lock from.
///
/// The name with which gpg tests hard links is left out on purpose. If that test passes, gpg locks
/// by hard links, and then retries for ever on a lock that it is refused.
pub fn is_lock_of_keyring(path: &[u8]) -> bool {
    let name = last_name(path);
    name.starts_with(b".#lk0x") && name.last().is_some_and(u8::is_ascii_digit)
        || matches!(name, b"pubring.kbx.lock" | b"pubring.gpg.lock" | b"trustdb.gpg.lock")
}

/// The process whose arguments a file holds: a Java machine keeps them in `hsperfdata_USER/ID`.
pub fn process_described_by(path: &[u8]) -> Option<u32> {
    let (folder, name) = path.rsplit_once_str("/")?;
    last_name(folder).starts_with(b"hsperfdata_").then(|| name.to_str().ok()?.parse().ok())?
}

/// The names by which a running process may be known as a package manager: that of its
/// `executable` or, for an interpreter, those of the script, module or class that it runs.
pub(crate) fn names_of_process<'a>(executable: &'a [u8], words: &'a [Vec<u8>]) -> Vec<&'a [u8]> {
    let name = without_version(last_name(executable));
    let arguments = words.iter().skip(1).map(Vec::as_slice);
    let mut rest = arguments.clone();
    let script = loop {
        match rest.next() {
            Some(b"-W" | b"-X" | b"-r" | b"--require") => _ = rest.next(),
            Some([b'-', b'm', module @ ..]) if !module.is_empty() => break Some(module),
            Some([b'-', ..]) => {}
            script => break script,
        }
    };
    let script = script.map(|script| without_version(last_name(script)));
    match name {
        b"python" | b"pypy" => script.into_iter().collect(),
        // npm writes a title such as "npm install" over its arguments.
        b"node" | b"nodejs" => {
            let title = words.first().and_then(|title| title.fields_with(|it| it == ' ').next());
            title.into_iter().chain(script).collect()
        }
        b"java" => arguments.map(last_name).collect(),
        _ => vec![name],
    }
}
