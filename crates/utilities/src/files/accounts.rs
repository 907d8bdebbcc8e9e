//! The names of users and groups, looked up once each.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use belay_gate::system;

type Names = RefCell<HashMap<u32, Option<Rc<[u8]>>>>;

#[derive(Default)]
pub(crate) struct Accounts {
    users: Names,
    groups: Names,
}

impl Accounts {
    pub(crate) fn user(&self, id: u32) -> Option<Rc<[u8]>> {
        let look_up = || system::user_by_id(id).map(|user| user.name.into());
        self.users.borrow_mut().entry(id).or_insert_with(look_up).clone()
    }

    pub(crate) fn group(&self, id: u32) -> Option<Rc<[u8]>> {
        let look_up = || system::group_name(id).map(Rc::from);
        self.groups.borrow_mut().entry(id).or_insert_with(look_up).clone()
    }

    pub(crate) fn user_or_number(&self, id: u32) -> Vec<u8> {
        self.user(id).map_or_else(|| id.to_string().into_bytes(), |name| name.to_vec())
    }

    pub(crate) fn group_or_number(&self, id: u32) -> Vec<u8> {
        self.group(id).map_or_else(|| id.to_string().into_bytes(), |name| name.to_vec())
    }
}
