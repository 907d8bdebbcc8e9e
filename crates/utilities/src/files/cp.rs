//! `cp`

use std::collections::HashSet;

use belay_gate::{Errno, Metadata, path};

use super::backup::Backup;
use super::copy::overwrite::{Clobber, Overwrite};
use super::copy::{Copier, Method, Preserve, Target};
use super::destination::Destination;
use super::names::{leading_folders, trim_slashes};
use super::outcome::{Explain, each_operand, if_present};
use crate::support::options::{Parsed, choice};
use crate::support::quote;
use crate::support::walk::Follow;
use crate::{Context, Failure, Result, Utility, options};

pub(super) const CP: Utility = Utility {
    name: "cp",
    summary: "copy files and folders",
    usage: "[OPTION]... SOURCE... NAME | FOLDER",
    options: Flag::ROWS,
    failure_status: 1,
    main,
};

options! { enum Flag {
    Archive = "-a --archive", "the same as -dR, keeping mode, owner and times";
    Recursive = "-r -R --recursive", "copy folders with all that is in them";
    KeepUsual = "-p", "keep mode, owner and times";
    Keep = "--preserve[=LIST]", "keep any of mode, ownership, timestamps, links, all";
    Drop = "--no-preserve=LIST", "do not keep these";
    KeepLinks = "-d", "the same as -P --preserve=links";
    Physical = "-P --no-dereference", "copy symbolic links as links";
    Logical = "-L --dereference", "copy what symbolic links lead to";
    FollowOperands = "-H", "do that only for operands";
    Force = "-f --force", "remove a destination that cannot be opened";
    RemoveFirst = "--remove-destination", "remove each destination first";
    Interactive = "-i --interactive", "prompt before replacing";
    NoClobber = "-n --no-clobber", "replace nothing";
    Update = "-u --update", "replace only what is older";
    HardLink = "-l --link", "make hard links instead";
    SymbolicLink = "-s --symbolic-link", "make symbolic links instead";
    Parents = "--parents", "put the whole name of each source beneath FOLDER";
    Into = "-t --target-directory=FOLDER", "copy into FOLDER";
    AsName = "-T --no-target-directory", "treat the last operand as a NAME";
    StripSlashes = "--strip-trailing-slashes", "drop slashes from the end of each source";
    OneFileSystem = "-x --one-file-system", "keep out of other file systems";
    Reflink = "--reflink[=WHEN]", "with auto, share data where the file system can";
    Verbose = "-v --verbose", "report each copy";
    Backup = "-b", "keep what is replaced";
    BackupAs = "--backup[=CONTROL]", "keep it, named as none, simple, existing or numbered";
    Suffix = "-S --suffix=SUFFIX", "end the name of a simple backup with SUFFIX";
}}

fn main(context: &Context) -> Result {
    let parsed = context.parse::<Flag>()?;
    let mut copier = configure(context, &parsed)?;
    let caller = &context.caller;
    let (sources, destination) =
        Destination::of(caller, &parsed, [Flag::Into, Flag::AsName], true)?;
    let mut seen = HashSet::new();
    each_operand(context, sources, |source| {
        let source = if parsed.has(Flag::StripSlashes) { trim_slashes(source) } else { source };
        if !seen.insert(source.to_vec())
            && copier.overwrite.backup.is_none()
            && let Ok(metadata) = caller.metadata(source)
            && (copier.is_recursive || !metadata.is_folder())
        {
            let kind = if metadata.is_folder() { "directory" } else { "file" };
            let name = quote::always(source);
            return context.warn(format!("warning: source {kind} {name} specified more than once"));
        }
        let name = match (&destination, &copier.overwrite) {
            (Destination::Folder(folder), _) if parsed.has(Flag::Parents) => {
                return copy_with_parents(context, &mut copier, source, folder);
            }
            _ if parsed.has(Flag::Parents) => {
                return Err(Failure::usage("with --parents, the destination must be a directory"));
            }
            // `cp -fb a a` is the way to ask for a backup and nothing else.
            (Destination::Name(name), Overwrite { backup: Some(backup), forces: true, .. })
                if *name == source =>
            {
                backup.name_for(caller, source)
            }
            _ => destination.name_for(source),
        };
        copier.copy(source, &Target::new(&name, &name)).map(drop)
    })
}

fn configure<'a>(context: &'a Context, parsed: &Parsed<Flag>) -> Result<Copier<'a>> {
    if parsed.has(Flag::Reflink) && parsed.value(Flag::Reflink) != Some(b"auto") {
        return Err(Failure::declined("--reflink, other than auto,"));
    }
    let mut copier = Copier::new(context);
    copier.is_recursive = parsed.has(Flag::Recursive) || parsed.has(Flag::Archive);
    copier.is_verbose = parsed.has(Flag::Verbose);
    copier.stays_on_device = parsed.has(Flag::OneFileSystem);
    copier.preserve = preserved(parsed)?;
    copier.method = match (parsed.has(Flag::HardLink), parsed.has(Flag::SymbolicLink)) {
        (true, true) => return Err(Failure::usage("cannot make both hard and symbolic links")),
        (true, false) => Method::HardLink,
        (false, true) => Method::SymbolicLink,
        (false, false) => Method::Copy,
    };
    let link_flags =
        [Flag::Archive, Flag::KeepLinks, Flag::Physical, Flag::Logical, Flag::FollowOperands];
    copier.follow = match parsed.last_of(&link_flags) {
        Some(Flag::Logical) => Follow::Always,
        Some(Flag::FollowOperands) => Follow::Start,
        None if !copier.is_recursive || copier.method == Method::HardLink => Follow::Always,
        _ => Follow::Never,
    };
    copier.overwrite = Overwrite {
        clobber: match parsed.last_of(&[Flag::Interactive, Flag::NoClobber]) {
            Some(Flag::Interactive) => Clobber::Ask,
            Some(_) => Clobber::Never,
            None => Clobber::Always,
        },
        only_if_newer: parsed.has(Flag::Update),
        backup: Backup::from_options(
            context,
            parsed,
            [Flag::Backup, Flag::BackupAs, Flag::Suffix],
        )?,
        forces: parsed.has(Flag::Force),
        removes_first: parsed.has(Flag::RemoveFirst),
        ..Overwrite::default()
    };
    copier.overwrite.require_consistent()?;
    Ok(copier)
}

#[derive(Clone, Copy, PartialEq)]
enum Attribute {
    Mode,
    Times,
    Owner,
    Links,
    Extended,
    All,
}

const ATTRIBUTES: &[(&str, Attribute)] = &[
    ("mode", Attribute::Mode),
    ("timestamps", Attribute::Times),
    ("ownership", Attribute::Owner),
    ("links", Attribute::Links),
    ("context", Attribute::Extended),
    ("xattr", Attribute::Extended),
    ("all", Attribute::All),
];

fn preserved(parsed: &Parsed<Flag>) -> Result<Preserve> {
    let mut preserve = Preserve::default();
    for &(flag, value) in &parsed.options {
        let list: &[u8] = match flag {
            Flag::Archive => b"all",
            Flag::KeepLinks => b"links",
            Flag::KeepUsual | Flag::Keep | Flag::Drop => {
                value.unwrap_or(b"mode,ownership,timestamps")
            }
            _ => continue,
        };
        let keeps = flag != Flag::Drop;
        for name in list.split(|&byte| byte == b',') {
            let named =
                choice(if keeps { "--preserve" } else { "--no-preserve" }, name, ATTRIBUTES)?;
            if named == Attribute::Extended && keeps {
                return Err(Failure::declined("keeping extended attributes"));
            }
            let covers = |attribute| named == attribute || named == Attribute::All;
            if covers(Attribute::Mode) {
                (preserve.mode, preserve.resets_mode) = (keeps, !keeps);
            }
            for (attribute, setting) in [
                (Attribute::Times, &mut preserve.times),
                (Attribute::Owner, &mut preserve.owner),
                (Attribute::Links, &mut preserve.links),
            ] {
                *setting = if covers(attribute) { keeps } else { *setting };
            }
        }
    }
    Ok(preserve)
}

fn copy_with_parents(
    context: &Context,
    copier: &mut Copier,
    source: &[u8],
    folder: &[u8],
) -> Result {
    let caller = &context.caller;
    let beneath = |name: &[u8]| {
        path::join(folder, &name[name.iter().take_while(|&&byte| byte == b'/').count()..])
    };
    let mut parents: Vec<(Metadata, Target)> = Vec::new();
    for parent in leading_folders(source) {
        let name = beneath(parent);
        let model = caller.metadata(parent).and_then(|model| match model.is_folder() {
            true => Ok(model),
            false => Err(Errno::NOTDIR.into()),
        });
        let model = model.about("failed to get attributes of", parent)?;
        match if_present(caller.metadata(&name)).about("cannot stat", &name)? {
            Some(existing) if existing.is_folder() => {}
            Some(_) => {
                let name = quote::always(&name);
                return Err(Failure::fatal(format_args!("{name} exists but is not a directory")));
            }
            None => {
                let mode = copier.preserve.creation_mode(&model) | 0o700;
                caller.make_folder(&name, mode).about("cannot make directory", &name)?;
                if copier.is_verbose {
                    context.out.line(&[parent, b" -> ", &name].concat(), b'\n')?;
                }
            }
        }
        parents.push((model, Target::new(&name, &name)));
    }
    let name = beneath(trim_slashes(source));
    copier.copy(source, &Target::new(&name, &name))?;
    parents
        .iter()
        .rev()
        .try_for_each(|(model, target)| copier.preserve.apply(caller, model, target))
}
