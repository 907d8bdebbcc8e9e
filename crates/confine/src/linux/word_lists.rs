//! Copying the arguments or the variables of an `execve` out of a program's memory.
//!
//! There are often hundreds, side by side. So they are copied a page at a time, and not one by one.

use belay_gate::Errno;

use super::target::{PAGE, Target};

/// The kernel's limits on one string and on all of them, and ours on how many are looked at.
const LONGEST: usize = 128 << 10;
const LONGEST_TOGETHER: usize = 6 << 20;
const MOST: u64 = 4096;

impl Target {
    /// The strings that an array of pointers leads to. The array ends in a null, or is itself null.
    pub fn strings(self, array: u64) -> Result<Vec<Vec<u8>>, Errno> {
        let (mut pointers, mut text) = (Window::new(self), Window::new(self));
        let (mut strings, mut room) = (Vec::new(), LONGEST_TOGETHER);
        for index in (0..MOST).take_while(|_| array != 0) {
            let string = match pointers.pointer(array.wrapping_add(8 * index))? {
                0 => break,
                address => text.string(address)?,
            };
            room = room.checked_sub(string.len()).ok_or(Errno::TOOBIG)?;
            strings.push(string);
        }
        Ok(strings)
    }
}

/// A copy of the page that was last looked at.
struct Window {
    target: Target,
    start: Option<u64>,
    page: Vec<u8>,
}

impl Window {
    fn new(target: Target) -> Self {
        Self { target, start: None, page: vec![0; PAGE as usize] }
    }

    fn rest_of_page(&mut self, address: u64) -> Result<&[u8], Errno> {
        let start = address - address % PAGE;
        if self.start.take() != Some(start) {
            self.target.read(start, &mut self.page)?;
        }
        self.start = Some(start);
        Ok(&self.page[(address - start) as usize..])
    }

    fn pointer(&mut self, address: u64) -> Result<u64, Errno> {
        match self.rest_of_page(address)?.first_chunk() {
            Some(bytes) => Ok(u64::from_ne_bytes(*bytes)),
            // It is not aligned, and lies across two pages.
            None => self.target.words(address).map(|[pointer]| pointer as u64),
        }
    }

    fn string(&mut self, address: u64) -> Result<Vec<u8>, Errno> {
        let mut string = Vec::new();
        while string.len() < LONGEST {
            let rest = self.rest_of_page(address.wrapping_add(string.len() as u64))?;
            let end = rest.iter().position(|&byte| byte == 0);
            string.extend_from_slice(&rest[..end.unwrap_or(rest.len())]);
            if end.is_some() {
                return Ok(string);
            }
        }
        Err(Errno::TOOBIG)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_and_pointers_may_lie_across_pages() {
        let own = Target { thread: std::process::id() as i32 };
        let strings: Vec<_> = (0..700).map(|length| vec![b'a'; length * 13]).collect();
        let ended: Vec<_> = strings.iter().map(|string| [string, &b"\0"[..]].concat()).collect();
        let addresses = ended.iter().map(|string| string.as_ptr() as u64).chain([0]);
        let array: Vec<_> = [0].into_iter().chain(addresses.flat_map(u64::to_ne_bytes)).collect();
        assert_eq!(own.strings(array.as_ptr() as u64 + 1), Ok(strings));
        assert_eq!(own.strings(0), Ok(Vec::new()));
        assert_eq!(own.strings(8), Err(Errno::FAULT));

        let endless = [vec![b'a'; 2 * LONGEST], vec![0]].concat();
        let array = [endless.as_ptr() as u64, 0];
        assert_eq!(own.strings(array.as_ptr() as u64), Err(Errno::TOOBIG));
    }
}
