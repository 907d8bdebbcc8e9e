//! All that belay's code knows about particular programs. What it knows as data is in `presets/`.
//!
//! A process chooses its own name and arguments. So nothing here may open a file or a host that the
//! rules close: it only sharpens a guard rail, or spares a needless ask.

use bstr::ByteSlice;

use crate::commands::Style::{Clustered, Getopt, Words};
use crate::commands::{Program, program};
use crate::paths::names::{last_name, parent};

const OWNERSHIP: &str =
    "R|recursive f|silent|quiet v|verbose c|changes h|no-dereference reference= from=";
const CONTAINERS: &str = "H|host= c|context= config= l|log-level= D|debug";
const GRADLE: &str = "m|dry-run x|exclude-task= p|project-dir= P|project-prop= D|system-prop=";

#[rustfmt::skip]
pub(crate) const PROGRAMS: &[Program] = &[
    program("rm", Getopt, "r|R|recursive f|force d|dir v|verbose"),
    program("rmdir", Getopt, "p|parents v|verbose"),
    program("mkdir", Getopt, "p|parents v|verbose m|mode="),
    program("cp", Getopt, "r|R|recursive f|force a|archive l|link s|symbolic-link u|update n|no-clobber t|target-directory= S|suffix="),
    program("mv", Getopt, "f|force u|update n|no-clobber t|target-directory= S|suffix="),
    program("ln", Getopt, "s|symbolic f|force n|no-dereference r|relative t|target-directory= S|suffix="),
    program("ls", Getopt, "a|all A|almost-all R|recursive r|reverse d|directory I|ignore= w|width= T|tabsize="),
    program("chmod", Getopt, OWNERSHIP),
    program("chown", Getopt, OWNERSHIP),
    program("chgrp", Getopt, OWNERSHIP),
    program("sed", Getopt, "i|in-place n|quiet|silent E|r|regexp-extended z|null-data e|expression= f|file= l|line-length="),
    program("grep", Getopt, "r|recursive R|dereference-recursive i|ignore-case v|invert-match e|regexp= f|file= m|max-count= A|after-context= B|before-context= C|context= d|directories= D|devices= include= exclude= exclude-dir="),
    program("tee", Getopt, "a|append"),
    program("truncate", Getopt, "s|size= r|reference= c|no-create"),
    program("shred", Getopt, "u|remove f|force z|zero n|iterations= s|size="),
    program("tar", Getopt, "x|extract|get c|create t|list z|gzip P|absolute-names f|file= C|directory= T|files-from= X|exclude-from="),
    program("rsync", Clustered, "r|recursive a|archive n|dry-run e|rsh="),
    program("curl", Clustered, "X|request= d|data= F|form= T|upload-file= o|output= H|header= u|user= O|remote-name k|insecure L|location s|silent"),
    program("wget", Clustered, "O|output-document= r|recursive q|quiet"),
    program("git", Getopt, "C= c= git-dir= work-tree= namespace= config-env= attr-source= super-prefix= p|paginate P|no-pager"),
    program("git push", Getopt, "f|force force-with-lease d|delete mirror prune u|set-upstream n|dry-run no-dry-run o|push-option= repo= receive-pack|exec="),
    program("git send-pack", Getopt, "f|force force-with-lease mirror n|dry-run no-dry-run"),
    program("git clean", Getopt, "f|force n|dry-run e|exclude="),
    program("git commit", Getopt, "a|all n|no-verify m|message= F|file="),
    program("git add", Getopt, "A|all f|force u|update p|patch"),
    program("git rm", Getopt, "f|force n|dry-run"),
    program("git branch", Getopt, "d|delete f|force m|move"),
    program("git tag", Getopt, "d|delete f|force a|annotate m|message="),
    program("git checkout", Getopt, "f|force"),
    program("git switch", Getopt, "f|force|discard-changes c|create= C|force-create="),
    program("git restore", Getopt, "S|staged W|worktree s|source="),
    program("git rebase", Getopt, "i|interactive x|exec="),
    program("npm", Clustered, "g|global f|force y|yes D|save-dev s|silent q|quiet verbose if-present workspaces C|prefix= w|workspace= registry="),
    program("pnpm", Clustered, "g|global r|recursive D|save-dev s|silent w|workspace-root if-present parallel C|dir= F|filter="),
    program("yarn", Clustered, "D|dev s|silent verbose cwd="),
    program("pip", Clustered, "U|upgrade y|yes r|requirement= e|editable= i|index-url="),
    program("cargo", Clustered, "C= Z= config= color= p|package= r|release v|verbose q|quiet n|dry-run locked offline frozen"),
    program("python", Clustered, "m= c= W= X="),
    program("poetry", Clustered, "C|directory= P|project= n|no-interaction q|quiet v|verbose"),
    program("uv", Clustered, "directory= project= q|quiet v|verbose n|no-cache offline"),
    program("mvn", Clustered, "f|file= s|settings= P|activate-profiles= D|define= projects="),
    program("gradle", Clustered, GRADLE),
    program("gradlew", Clustered, GRADLE),
    program("make", Clustered, "C|directory= f|file|makefile= B|always-make n|dry-run|just-print"),
    program("node", Clustered, "e|eval= p|print r|require="),
    program("docker", Clustered, CONTAINERS),
    program("docker rm", Clustered, "f|force v|volumes"),
    program("docker rmi", Clustered, "f|force"),
    program("docker run", Clustered, "v|volume= e|env= u|user= p|publish= d|detach"),
    program("docker system", Clustered, "a|all f|force"),
    program("podman", Clustered, CONTAINERS),
    program("kubectl", Clustered, "n|namespace= context= kubeconfig= s|server= f|filename= A|all-namespaces"),
    program("gh", Clustered, "R|repo= X|method="),
    program("find", Words, ""),
    program("go", Words, "C="),
    program("java", Words, "cp|classpath|class-path="),
    program("terraform", Words, ""),
    program("tofu", Words, ""),
    program("terragrunt", Words, ""),
];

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
pub(crate) fn without_version(name: &[u8]) -> &[u8] {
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

/// Whether it skips a file whose descriptor has another inode than its name, as GNU's copiers do.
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

/// Whether pnpm made a file of this name, to see where it can be linked to.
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
pub fn stages_file(words: &[Vec<u8>], path: &[u8]) -> bool {
    let takes_it = |word: &Vec<u8>| match &word[..] {
        b"--all" | b"." | b":/" => true,
        [b'-', b'-', ..] => false,
        // After one of these letters, the rest is the option's value.
        [b'-', letters @ ..] => {
            letters.iter().take_while(|it| !b"mFCctSu".contains(it)).any(|&it| it == b'a')
        }
        name => {
            let name = name.strip_prefix(b"./").unwrap_or(name);
            let name = name.strip_suffix(b"/").unwrap_or(name);
            let whole = [b"/", name.strip_prefix(b"/").unwrap_or(name), b"/"].concat();
            [path, b"/"].concat().contains_str(whole)
        }
    };
    match subcommand_of_git(words) {
        Some((b"add" | b"stage", _)) => true,
        Some((b"commit", rest)) => {
            let is_message = |at: usize| {
                at > 0 && rest[at - 1].starts_with(b"-") && rest[at - 1].ends_with(b"m")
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

/// Whether this is gpg with no order to change its keys. It then does without its seed, and
/// without tidying them.
pub fn only_uses_keyring(words: &[Vec<u8>]) -> bool {
    const CHANGES: &str = "import fast-import gen full quick edit delete recv refresh fetch locate \
                           search sign-key lsign update check-trustdb change passwd card";
    let changes = |word: &Vec<u8>| {
        let option = word.strip_prefix(b"--").unwrap_or_default();
        CHANGES.split(' ').any(|start| option.starts_with_str(start))
    };
    words.first().is_some_and(|name| is_among("gpg", name)) && !words.iter().any(changes)
}

/// Whether it is named like the lock on gpg's public keys, or like the file that such a lock is made from.
/// The name with which gpg tries out hard links is left out: once it relies on those, it never gives
/// up on a lock that it may not take.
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
