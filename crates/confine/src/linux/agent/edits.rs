//! Edits a program that the keeper holds before its first instruction: takes the agent's key out of
//! its variables, or makes it exit at once.

use std::fs::File;
use std::os::unix::fs::FileExt;

use belay_gate::Errno;
use belay_host::errno_of;
use bstr::ByteSlice;

use super::super::processes;
use super::super::target::Target;

/// `xor edi, edi; mov eax, SYS_exit_group; syscall`
#[cfg(target_arch = "x86_64")]
const EXIT_WITH_SUCCESS: &[u8] = b"\x31\xff\xb8\xe7\x00\x00\x00\x0f\x05";
/// `mov x0, 0; mov x8, SYS_exit_group; svc 0`
#[cfg(target_arch = "aarch64")]
const EXIT_WITH_SUCCESS: &[u8] = b"\x00\x00\x80\xd2\xc8\x0b\x80\xd2\x01\x00\x00\xd4";

fn memory_of(target: Target) -> Result<File, Errno> {
    File::options().read(true).write(true).open(target.own("mem")).map_err(|error| errno_of(&error))
}

/// Makes it end at once with status 0. The write goes to a private copy of the page, not to its file.
pub fn replace_with_success(target: Target) -> Result<(), Errno> {
    // The last field is the address of the next instruction.
    let registers = processes::read(&target.own("syscall"))?.unwrap_or_default();
    let next = registers.trim_end().rsplit("0x").next().unwrap_or_default();
    let next = u64::from_str_radix(next, 16).map_err(|_| Errno::FAULT)?;
    memory_of(target)?.write_all_at(EXIT_WITH_SUCCESS, next).map_err(|error| errno_of(&error))
}

/// Removes the variables that `withholds` picks from the new program's stack. The array that was
/// passed to `execve` cannot be edited instead, since after a `vfork` that memory is the agent's.
///
/// A new stack holds the count of arguments, pointers to them and a null, pointers to the variables
/// and a null, and the auxiliary vector. The strings lie above all those.
pub fn remove_variables(
    target: Target,
    withholds: impl Fn(&[u8], &[u8]) -> bool,
) -> Result<(), Errno> {
    let stat = processes::read(&target.own("stat"))?.ok_or(Errno::SRCH)?;
    // Fields are numbered as in proc(5). The name, which is the second, may hold anything.
    let fields: Vec<_> = stat.rsplit(')').next().unwrap_or_default().split_whitespace().collect();
    let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok().filter(|&it| it > 0);
    let (Some(bottom), Some(strings), Some(end)) = (field(28), field(50), field(51)) else {
        return Err(Errno::ACCESS);
    };
    let (memory, os) = (memory_of(target)?, |error| errno_of(&error));
    let mut stack = vec![0; end.checked_sub(bottom).ok_or(Errno::FAULT)? as usize];
    memory.read_exact_at(&mut stack, bottom).map_err(os)?;
    let (table, text) =
        stack.split_at_mut_checked((strings - bottom) as usize).ok_or(Errno::FAULT)?;
    let mut removed = Vec::new();
    let mut address = strings;
    for variable in text.split_mut(|&byte| byte == 0) {
        if variable.split_once_str("=").is_some_and(|(name, value)| withholds(name, value)) {
            variable.fill(0);
            removed.push(address);
        }
        address += variable.len() as u64 + 1;
    }
    remove_pointers(table.as_chunks_mut().0, &removed).ok_or(Errno::FAULT)?;
    memory.write_all_at(&stack, bottom).map_err(os)
}

/// The C library finds the auxiliary vector right after the variables, so it moves down with them.
fn remove_pointers(table: &mut [[u8; 8]], removed: &[u64]) -> Option<()> {
    const NULL: [u8; 8] = [0; 8];
    let count = u64::from_ne_bytes(*table.first()?) as usize;
    let variables = table.get_mut(count.checked_add(2)?..)?;
    let vector = variables.iter().position(|word| *word == NULL)? + 1;
    let entries = variables[vector..].chunks_exact(2).position(|entry| entry[0] == NULL)? + 1;
    let used = &mut variables[..vector + 2 * entries];
    let is_kept = |&(at, word): &(usize, [u8; 8])| {
        at >= vector || !removed.contains(&u64::from_ne_bytes(word))
    };
    let mut kept: Vec<_> =
        used.iter().copied().enumerate().filter(is_kept).map(|it| it.1).collect();
    kept.resize(used.len(), NULL);
    used.copy_from_slice(&kept);
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_auxiliary_vector_follows_the_variables_that_are_left() {
        let mut table = [1, 900, 0, 910, 920, 930, 0, 6, 4096, 0, 0, 77].map(u64::to_ne_bytes);
        remove_pointers(&mut table, &[920]).unwrap();
        assert_eq!(table.map(u64::from_ne_bytes), [1, 900, 0, 910, 930, 0, 6, 4096, 0, 0, 0, 77]);
    }
}
