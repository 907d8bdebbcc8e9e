//! Looks up users and groups through the C library, so that LDAP and its like work too.

#![allow(unsafe_code, reason = "only the C library knows every source of accounts")]

use std::ffi::{CStr, CString, c_char, c_int};
use std::mem::MaybeUninit;

#[derive(Clone, Debug)]
pub struct User {
    pub id: u32,
    pub name: Vec<u8>,
    pub home: Vec<u8>,
}

pub fn user_by_id(id: u32) -> Option<User> {
    // SAFETY: `look_up` passes a record, a buffer of that length and a result, all writable.
    look_up(
        |record, text, length, found| unsafe { libc::getpwuid_r(id, record, text, length, found) },
        user,
    )
}

pub fn user_by_name(name: &[u8]) -> Option<User> {
    let name = CString::new(name).ok()?;
    // SAFETY: as in `user_by_id`, and the name is a C string that outlives the call.
    look_up(
        |record, text, length, found| unsafe {
            libc::getpwnam_r(name.as_ptr(), record, text, length, found)
        },
        user,
    )
}

pub fn group_name(id: u32) -> Option<Vec<u8>> {
    // SAFETY: as in `user_by_id`.
    look_up(
        |record, text, length, found| unsafe { libc::getgrgid_r(id, record, text, length, found) },
        |group: &libc::group| field(group.gr_name),
    )
}

pub fn group_by_name(name: &[u8]) -> Option<u32> {
    let name = CString::new(name).ok()?;
    // SAFETY: as in `user_by_name`.
    look_up(
        |record, text, length, found| unsafe {
            libc::getgrnam_r(name.as_ptr(), record, text, length, found)
        },
        |group: &libc::group| group.gr_gid,
    )
}

fn user(record: &libc::passwd) -> User {
    User { id: record.pw_uid, name: field(record.pw_name), home: field(record.pw_dir) }
}

fn field(text: *const c_char) -> Vec<u8> {
    if text.is_null() {
        return Vec::new();
    }
    // SAFETY: a field of a record points at a C string in `look_up`'s buffer, which is alive.
    unsafe { CStr::from_ptr(text) }.to_bytes().to_vec()
}

/// Calls one of the `get…_r` functions, with a larger buffer for as long as it asks for one, and
/// reads the record while that buffer is alive.
fn look_up<Record, T>(
    call: impl Fn(*mut Record, *mut c_char, usize, *mut *mut Record) -> c_int,
    read: impl FnOnce(&Record) -> T,
) -> Option<T> {
    let mut text = vec![0; 1024];
    let mut record = MaybeUninit::uninit();
    let mut found = std::ptr::null_mut();
    while call(record.as_mut_ptr(), text.as_mut_ptr(), text.len(), &mut found) == libc::ERANGE {
        text.resize(text.len() * 2, 0);
    }
    // SAFETY: the result is null, or points at `record`, which the call has filled in.
    unsafe { found.as_ref() }.map(read)
}
