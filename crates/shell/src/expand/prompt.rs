//! Prompt strings, for `PS4` and `${name@P}`.

use belay_gate::{Limit, path, system};
use belay_syntax::{decode_ansi_c, parse_template};
use belay_utilities::format::{TimeDialect, strftime, zoned};
use belay_utilities::time_zone;
use bstr::ByteSlice;

use super::text::decimal;
use crate::interpreter::{Flow, Shell};

impl Shell {
    pub(crate) fn expand_prompt(&mut self, prompt: &[u8]) -> Flow<Vec<u8>> {
        let mut template = Vec::new();
        let mut rest = prompt;
        while let Some(&byte) = rest.split_off_first() {
            if byte != b'\\' {
                template.push(byte);
                continue;
            }
            self.caller.task().check()?;
            self.within(Limit::ValueSize, template.len())?;
            // What an escape yields, such as a folder's name, must not be expanded in turn.
            for byte in self.prompt_escape(&mut rest)? {
                template.extend(b"$`\\".contains(&byte).then_some(b'\\').into_iter().chain([byte]));
            }
        }
        match self.parse(&template, parse_template)? {
            (Ok(word), _tree) => self.descend(|shell| shell.expand_text(&word)),
            (Err(error), _) => self.fail(error.message),
        }
    }

    /// Decodes what follows a backslash.
    fn prompt_escape(&self, rest: &mut &[u8]) -> Flow<Vec<u8>> {
        if let [b'0'..=b'7', b'0'..=b'7', b'0'..=b'7', ..] = rest {
            return Ok(decode_ansi_c(&[b"\\", rest.split_off(..3).unwrap_or_default()].concat()));
        }
        let Some(&letter) = rest.split_off_first() else { return Ok(b"\\".into()) };
        let folder = self.abbreviate_home(&self.folder);
        Ok(match letter {
            b'a' | b'e' | b'n' | b'r' | b'\\' => decode_ansi_c(&[b'\\', letter]),
            b'[' | b']' => Vec::new(),
            b'$' => if system::user_id() == 0 { "#" } else { "$" }.into(),
            b'h' => system::uname().node.into_iter().take_while(|byte| *byte != b'.').collect(),
            b'H' => system::uname().node,
            b'j' => decimal(self.jobs.iter().filter(|job| job.number > 0).count()),
            b's' => path::file_name(&self.name).to_vec(),
            b'u' => system::user_by_id(system::user_id()).map(|user| user.name).unwrap_or_default(),
            b'v' => b"5.2".into(),
            b'V' => b"5.2.15".into(),
            b'W' if folder != b"/" => path::file_name(&folder).to_vec(),
            b'w' | b'W' => folder,
            b'd' => self.current_time(b"%a %b %d"),
            b't' => self.current_time(b"%H:%M:%S"),
            b'T' => self.current_time(b"%I:%M:%S"),
            b'@' => self.current_time(b"%I:%M %p"),
            b'A' => self.current_time(b"%H:%M"),
            b'D' if let Some(braced) = rest.strip_prefix(b"{") => {
                let layout;
                (layout, *rest) = braced.split_once_str("}").unwrap_or((braced, b""));
                self.current_time(if layout.is_empty() { b"%X" } else { layout })
            }
            // There is no history, so the next entry is always its first.
            b'!' => b"1".into(),
            b'l' if self.caller.descriptor(0).is_none_or(|input| !input.is_terminal()) => {
                b"tty".into()
            }
            b'l' | b'#' => {
                return self
                    .fail(format_args!("\\{}: prompt escape not supported", char::from(letter)));
            }
            _ => vec![b'\\', letter],
        })
    }

    fn current_time(&self, layout: &[u8]) -> Vec<u8> {
        let mut text = Vec::new();
        let now = zoned(system::now(), &time_zone(self.variable(b"TZ").as_deref()));
        let fits =
            now.is_some_and(|now| strftime(layout, &now, TimeDialect::Library, &mut text).is_ok());
        if fits { text } else { Vec::new() }
    }

    /// `folder` with `~` for the home folder.
    pub(crate) fn abbreviate_home(&self, folder: &[u8]) -> Vec<u8> {
        let home = self.variables.text(b"HOME").filter(|home| home.len() > 1);
        match home.and_then(|home| folder.strip_prefix(home)) {
            Some(rest @ ([] | [b'/', ..])) => [b"~", rest].concat(),
            _ => folder.to_vec(),
        }
    }
}
