//! Which of systemd's services a session may look at. No other rule, flag or approval widens that.

use crate::{Gate, printable};

/// The actions of rshell's that change a service. They are accepted so that its command lines work,
/// but belay performs none of them.
const CHANGES: [&str; 7] = ["clean", "disable", "enable", "reload", "restart", "start", "stop"];

#[rustfmt::skip]
const UNIT_KINDS: [&str; 11] = [
    "automount", "device", "mount", "path", "scope", "service", "slice", "socket", "swap", "target",
    "timer",
];

pub(crate) struct Services {
    has_grants: bool,
    readable: Vec<String>,
}

impl Services {
    /// Each grant is `SERVICE:ACTION[+ACTION...]`. A malformed one is skipped whole.
    pub(crate) fn new(grants: &[String], notices: &mut Vec<String>) -> Self {
        let mut readable = Vec::new();
        for grant in grants {
            match readable_unit(grant) {
                Ok(unit) => readable.extend(unit.filter(|unit| !readable.contains(unit))),
                Err(why) => notices.push(format!(
                    "skipping the allowed service {}: {why}",
                    printable(grant.as_bytes())
                )),
            }
        }
        Self { has_grants: !grants.is_empty(), readable }
    }
}

fn readable_unit(grant: &str) -> Result<Option<String>, &'static str> {
    let (service, actions) = grant.split_once(':').ok_or("it must be SERVICE:ACTION")?;
    let unit = unit_name(service).ok_or("it must name one service exactly")?;
    if !actions.split('+').all(|action| action == "read" || CHANGES.contains(&action)) {
        return Err("it has an unknown action; the one that shows logs is 'read'");
    }
    Ok(actions.split('+').any(|action| action == "read").then_some(unit))
}

/// The full name of a unit, as systemd completes it. `None` for a pattern, or what is no name.
pub fn unit_name(name: &str) -> Option<String> {
    let is_valid = |byte: u8| byte.is_ascii_alphanumeric() || br"-_.@\".contains(&byte);
    let has_kind = name.rsplit_once('.').is_some_and(|(_, kind)| UNIT_KINDS.contains(&kind));
    (!name.is_empty() && name.bytes().all(is_valid))
        .then(|| if has_kind { name.to_owned() } else { format!("{name}.service") })
}

impl Gate {
    pub fn has_service_grants(&self) -> bool {
        self.services.has_grants
    }

    /// By their full names.
    pub fn readable_services(&self) -> &[String] {
        &self.services.readable
    }
}
