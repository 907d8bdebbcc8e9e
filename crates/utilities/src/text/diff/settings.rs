//! The options of `diff`.

use super::changes::{Rules, Spacing};
use crate::matching::{Dialect, Regex, RegexOptions, Wildcard};
use crate::support::count::{BadCount, parse_count};
use crate::support::options::Parsed;
use crate::support::quote;
use crate::text::operands::diffutils_usage;
use crate::{Context, Failure, Result, options};

options! { pub(super) enum Flag {
    Normal = "--normal", "show the changes alone, which is the default";
    Brief = "-q --brief", "only say whether files differ";
    Identical = "-s --report-identical-files", "say so when files are the same";
    Context = "-c", "the same as -C 3";
    ContextLines = "-C=NUM", "show old and new lines apart, with NUM lines around them";
    ContextLong = "--context[=NUM]", "the same as -c or -C";
    Unified = "-u", "the same as -U 3";
    UnifiedLines = "-U=NUM", "show old and new lines together, with NUM lines around them";
    UnifiedLong = "--unified[=NUM]", "the same as -u or -U";
    Number = "-NUM", "with -c or -u, show NUM lines around each change";
    SideBySide = "-y --side-by-side", "show the files in two columns";
    Width = "-W --width=NUM", "the width of both columns together; the default is 130";
    HideCommon = "--suppress-common-lines", "leave common lines out of the columns";
    Function = "-p --show-c-function", "name the function that each change is in";
    Label = "-L --label=TEXT", "show TEXT in place of a name and time; give it twice for both";
    Recursive = "-r --recursive", "compare the folders within folders";
    NewFile = "-N --new-file", "treat a file that one side lacks as empty";
    Exclude = "-x --exclude=PATTERN", "pass over the names that match";
    IgnoreCase = "-i --ignore-case", "treat upper and lower case alike";
    IgnoreTrailing = "-Z --ignore-trailing-space", "ignore space at the end of a line";
    IgnoreAmount = "-b --ignore-space-change", "ignore how long a run of space is";
    IgnoreSpace = "-w --ignore-all-space", "ignore all space";
    IgnoreBlank = "-B --ignore-blank-lines", "ignore changes of empty lines alone";
    IgnoreMatching = "-I --ignore-matching-lines=REGEX", "ignore changes of matching lines alone";
    Text = "-a --text", "compare binary files by line too";
    StripReturn = "--strip-trailing-cr", "drop the carriage return before each newline";
    Minimal = "-d --minimal", "take as long as it needs to find the fewest changes";
    Color = "--color[=WHEN]", "accepted when it means no colour";
}}

/// Larger counts of lines or columns mean the same as this, and could overflow.
const LARGEST_COUNT: u64 = 1 << 30;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Style {
    Normal,
    Context,
    Unified,
    SideBySide,
}

pub(super) struct Settings<'a> {
    pub parsed: &'a Parsed<'a, Flag>,
    pub style: Style,
    pub rules: Rules,
    pub width: usize,
    pub labels: Vec<&'a [u8]>,
    pub excluded: Vec<Wildcard>,
}

impl<'a> Settings<'a> {
    pub fn new(context: &Context, parsed: &'a Parsed<'a, Flag>) -> Result<Self> {
        let (style, lines) = style(parsed)?;
        let utf8 = context.is_utf8();
        let regex = |text| {
            Regex::new(
                text,
                RegexOptions { utf8, ..RegexOptions::new(Dialect::Basic) },
                context.task(),
            )
        };
        context.reserve_for_parsing(parsed.values(Flag::IgnoreMatching).map(<[u8]>::len).sum())?;
        let rules = Rules {
            context: lines,
            spacing: match () {
                () if parsed.has(Flag::IgnoreSpace) => Spacing::IgnoreAll,
                () if parsed.has(Flag::IgnoreAmount) => Spacing::IgnoreAmount,
                () if parsed.has(Flag::IgnoreTrailing) => Spacing::IgnoreTrailing,
                () => Spacing::Exact,
            },
            ignores_case: parsed.has(Flag::IgnoreCase),
            ignores_blank_lines: parsed.has(Flag::IgnoreBlank),
            ignored_lines: parsed
                .values(Flag::IgnoreMatching)
                .map(regex)
                .collect::<std::result::Result<_, _>>()?,
            is_minimal: parsed.has(Flag::Minimal),
        };
        let width = parsed.value(Flag::Width).map_or(Ok(130), |text| count(text, "width", 1))?;
        let excluded = parsed.values(Flag::Exclude).map(|pattern| context.wildcard(pattern, false));
        let (labels, excluded) =
            (parsed.values(Flag::Label).collect(), excluded.collect::<Result<_>>()?);
        let settings = Self { parsed, style, rules, width, labels, excluded };
        settings.validate(context).map(|()| settings)
    }

    pub fn has(&self, flag: Flag) -> bool {
        self.parsed.has(flag)
    }

    /// Whether files that differ in any byte count as different.
    pub fn is_exact(&self) -> bool {
        self.rules.compares_bytes() && !self.rules.ignores_changes() && !self.has(Flag::StripReturn)
    }

    /// Whether even files that are the same are printed.
    pub fn shows_everything(&self) -> bool {
        self.style == Style::SideBySide && !self.has(Flag::HideCommon) && !self.has(Flag::Brief)
    }

    fn validate(&self, context: &Context) -> Result {
        let is_terminal = context.out.stream().is_some_and(belay_gate::Stream::is_terminal);
        let is_coloured = match self.parsed.value(Flag::Color) {
            Some(b"never") => false,
            Some(b"auto") | None => self.has(Flag::Color) && is_terminal,
            Some(_) => true,
        };
        if self.labels.len() > 2 {
            Err(Failure::fatal("too many file label options"))
        } else if is_coloured {
            Err(Failure::declined("colour"))
        } else if self.style == Style::SideBySide && self.rules.ignores_changes() {
            Err(Failure::declined("-y with -B or -I"))
        } else {
            Ok(())
        }
    }
}

/// The style, and how many lines to show around a change.
fn style(parsed: &Parsed<Flag>) -> Result<(Style, usize)> {
    let (mut chosen, mut lines, mut is_explicit) = (None, None, false);
    for &(flag, value) in &parsed.options {
        let style = match flag {
            Flag::Normal => Style::Normal,
            Flag::Context | Flag::ContextLines | Flag::ContextLong => Style::Context,
            Flag::Unified | Flag::UnifiedLines | Flag::UnifiedLong => Style::Unified,
            Flag::SideBySide => Style::SideBySide,
            _ => continue,
        };
        if chosen.replace(style).is_some_and(|earlier| earlier != style) {
            return Err(diffutils_usage("diff", "conflicting output style options"));
        }
        lines = lines.max(Some(value.map_or(Ok(3), |text| count(text, "context length", 0))?));
        is_explicit |= !matches!(flag, Flag::Context | Flag::Unified);
    }
    if let Some(text) = parsed.value(Flag::Number) {
        lines = lines.filter(|_| is_explicit).max(Some(count(text, "context length", 0)?));
    }
    Ok(match chosen.or(parsed.has(Flag::Function).then_some(Style::Context)) {
        Some(style @ (Style::Context | Style::Unified)) => (style, lines.unwrap_or(3)),
        style => (style.unwrap_or(Style::Normal), 0),
    })
}

fn count(text: &[u8], what: &str, least: u64) -> Result<usize> {
    match parse_count(text) {
        Ok(count) if count >= least => Ok(count.min(LARGEST_COUNT) as usize),
        Err(BadCount::TooLarge) => Ok(LARGEST_COUNT as usize),
        _ => Err(diffutils_usage("diff", format_args!("invalid {what} {}", quote::always(text)))),
    }
}
