//! How each well-known program reads its options. With this table, a rule that refuses
//! `git push -f` also recognises `git push --force`.

use super::without_version;
use Style::{Clustered, Getopt, Words};

const OWNERSHIP: &str =
    "R|recursive f|silent|quiet v|verbose c|changes h|no-dereference reference= from=";
const CONTAINERS: &str = "H|host= c|context= config= l|log-level= D|debug";
const GRADLE: &str = "m|dry-run x|exclude-task= p|project-dir= P|project-prop= D|system-prop=";

#[rustfmt::skip]
const PROGRAMS: &[Program] = &[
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

/// How a program reads its options.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Style {
    /// `-abc` is three options and long ones may be shortened. Every option that takes a value
    /// (before the subcommand, if there is one) is listed.
    Getopt,
    /// `-abc` is three options. An unlisted option may take the next word as its value.
    Clustered,
    /// `-abc` is one option, the same as `--abc`.
    Words,
}

/// The options of one program, or of one of its subcommands.
pub(crate) struct Program {
    /// A program's name, or its name and a subcommand.
    name: &'static str,
    pub style: Style,
    /// The options, separated by spaces, as in `r|R|recursive m|mode=`. A `|` separates the
    /// spellings of one option, and a final `=` means that it takes a value.
    options: &'static str,
}

const fn program(name: &'static str, style: Style, options: &'static str) -> Program {
    Program { name, style, options }
}

/// For a program that is not in the table.
const UNKNOWN: &Program = &program("", Clustered, "");

/// One option of a program: its spellings, and whether it takes a value.
#[derive(Clone, Copy)]
pub(crate) struct KnownOption(&'static str);

impl KnownOption {
    fn spellings(self) -> impl Iterator<Item = &'static [u8]> {
        self.0.trim_end_matches('=').split('|').map(str::as_bytes)
    }

    /// The one name that stands for every spelling.
    pub fn name(self) -> &'static [u8] {
        self.spellings().last().unwrap_or_default()
    }

    pub fn takes_value(self) -> bool {
        self.0.ends_with('=')
    }
}

impl Program {
    pub fn named(name: &[u8]) -> &'static Program {
        let name = without_version(name);
        PROGRAMS.iter().find(|program| program.name.as_bytes() == name).unwrap_or(UNKNOWN)
    }

    pub fn has_subcommands(&self) -> bool {
        self.subcommands().next().is_some()
    }

    fn subcommands(&self) -> impl Iterator<Item = (&'static str, &'static Program)> {
        PROGRAMS.iter().filter_map(|other| {
            Some((other.name.strip_prefix(self.name)?.strip_prefix(' ')?, other))
        })
    }

    /// How the words after `subcommand` are read.
    pub fn after(&'static self, subcommand: &[u8]) -> &'static Program {
        const UNKNOWN_GETOPT: &Program = &program("", Getopt, "");
        match self.subcommands().find(|(name, _)| name.as_bytes() == subcommand) {
            Some((_, program)) => program,
            None if !self.has_subcommands() => self,
            None if self.style == Getopt => UNKNOWN_GETOPT,
            None => UNKNOWN,
        }
    }

    pub(crate) fn option(&self, name: &[u8], may_be_shortened: bool) -> Option<KnownOption> {
        let options = || self.options.split_whitespace().map(KnownOption);
        options().find(|option| option.spellings().any(|spelling| spelling == name)).or_else(|| {
            let mut longer = options().filter(|_| may_be_shortened);
            longer.find(|option| option.spellings().any(|spelling| spelling.starts_with(name)))
        })
    }
}
