//! The absolute name of a file, without links.

use belay_gate::{Caller, Errno, Error, Result, path};

const MOST_LINKS: usize = 40;

/// Which components of a path must exist.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum MustExist {
    All,
    AllButLast,
    None,
}

pub(super) fn canonical(caller: &Caller, name: &[u8], must_exist: MustExist) -> Result<Vec<u8>> {
    if must_exist == MustExist::All {
        caller.metadata(name)?;
    }
    match caller.real_path(name) {
        Err(Error::Os(_)) if must_exist == MustExist::None && !name.is_empty() => {
            as_far_as_it_exists(caller, name)
        }
        resolved => resolved,
    }
}

fn as_far_as_it_exists(caller: &Caller, name: &[u8]) -> Result<Vec<u8>> {
    let mut real = if path::is_absolute(name) { b"/".to_vec() } else { caller.working_folder() };
    // The text of a link goes in front of what is left.
    let (mut left, mut start, mut links) = (name.to_vec(), 0, 0);
    while let Some(rest) = left.get(start..) {
        caller.task().check()?;
        let component = rest.split(|&byte| byte == b'/').next().unwrap_or_default();
        start += component.len() + 1;
        if component.is_empty() {
            continue;
        }
        let next = path::tidy(&real, component);
        real = match caller.real_path(&next) {
            Ok(resolved) => resolved,
            Err(Error::Os(Errno::LOOP)) => next,
            Err(Error::Os(_)) => match caller.read_link(&next) {
                Ok(target) if links < MOST_LINKS => {
                    links += 1;
                    (left, start) = ([&target, &left[start - 1..]].concat(), 0);
                    if path::is_absolute(&target) { b"/".to_vec() } else { real }
                }
                _ => next,
            },
            Err(error) => return Err(error),
        };
    }
    Ok(real)
}
