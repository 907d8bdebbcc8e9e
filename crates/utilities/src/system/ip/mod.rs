//! `ip`

mod links;
mod routes;

use belay_gate::diagnostics::Family;
use bstr::ByteSlice;

use super::procfs::refuse_change;
use crate::support::quote;
use crate::{Context, Failure, Result, Utility, options};

pub(super) const IP: Utility = Utility {
    name: "ip",
    summary: "show the host's addresses, links and routes, without lifetimes, queues or origins",
    usage: "[OPTION]... address | link | route [show [dev NAME]] | route get ADDRESS",
    options: Flag::ROWS,
    failure_status: 1,
    main,
};

options! { enum Flag {
    V4 = "-4", "only IPv4";
    V6 = "-6", "only IPv6";
    OneLine = "-o -oneline", "one line for each address or link";
    Brief = "-br -brief", "a short table";
}}

const CHANGES: [&str; 10] =
    ["add", "append", "change", "delete", "exec", "flush", "prepend", "replace", "restore", "set"];

#[derive(Default)]
struct Style {
    family: Option<Family>,
    is_one_line: bool,
    is_brief: bool,
}

fn main(context: &Context) -> Result {
    let words: Vec<_> = context.arguments.iter().map(|word| word.to_str_lossy()).collect();
    let words: Vec<&str> = words.iter().map(AsRef::as_ref).collect();
    let (options, words) =
        words.split_at(words.iter().take_while(|word| word.starts_with('-')).count());
    let (object, verb, rest) = match words {
        [] => ("", "show", words),
        [object] => (*object, "show", &[][..]),
        [object, verb, rest @ ..] => (*object, *verb, rest),
    };
    let is_listing = ["show", "list", "lst"].iter().any(|name| abbreviates(verb, name));
    // For links `s` is short for `set`.
    let sets_link = abbreviates(object, "link") && verb == "s" && rest.len() > 1;
    if sets_link || (!is_listing && CHANGES.iter().any(|name| abbreviates(verb, name))) {
        return Err(refuse_change(quote::always(format!("{object} {verb}").as_bytes())));
    }
    let style = style(context, options)?;
    match ["address", "route", "link"].into_iter().find(|name| abbreviates(object, name)) {
        _ if words.is_empty() => Err(Failure::usage("missing object: address, link or route")),
        Some("route") if abbreviates(verb, "get") => routes::get(context, rest),
        Some("route") if is_listing => routes::show(context, &style, rest),
        Some(object) if is_listing => links::show(context, &style, rest, object == "address"),
        _ => Err(unsupported(words)),
    }
}

fn style(context: &Context, options: &[&str]) -> Result<Style> {
    let mut style = Style::default();
    for option in options {
        match option.trim_start_matches('-') {
            "4" => style.family = Some(Family::V4),
            "6" => style.family = Some(Family::V6),
            "o" | "oneline" => style.is_one_line = true,
            "br" | "brief" => style.is_brief = true,
            "help" => return Err(context.show_help()),
            "b" | "batch" | "force" => return Err(refuse_change("a batch of commands")),
            _ => return Err(unsupported(&[option])),
        }
    }
    Ok(style)
}

fn abbreviates(word: &str, name: &str) -> bool {
    !word.is_empty() && name.starts_with(word)
}

fn unsupported(words: &[&str]) -> Failure {
    Failure::declined(quote::always(words.join(" ").as_bytes()))
}
