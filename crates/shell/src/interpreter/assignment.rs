//! Assignment statements, array literals, and the assignments before a command.

use std::sync::Arc;

use belay_gate::{Lease, Limit, Stop, Task};
use belay_syntax::tree::{AssignedValue, Assignment, Element};
use bstr::ByteSlice;

use super::{Flow, Location, Shell, Unwind, recover};
use crate::expand::text::decimal;
use crate::state::{Attributes, Flag, Key, ScopeKind, Value, Variable};

/// An element of an array literal, expanded.
#[derive(Clone)]
pub(crate) struct Item {
    pub subscript: Option<Vec<u8>>,
    pub append: bool,
    pub value: Vec<u8>,
}

impl Item {
    fn size(&self) -> usize {
        size_of::<Self>() + self.subscript.as_ref().map_or(0, Vec::len) + self.value.len()
    }

    pub fn size_of_all(items: &[Self]) -> usize {
        items.iter().map(Self::size).sum()
    }
}

impl From<Vec<u8>> for Item {
    fn from(value: Vec<u8>) -> Self {
        Item { subscript: None, append: false, value }
    }
}

/// The items that are still to be stored. Each counts until the array does so in its place.
struct Pending {
    rest: std::vec::IntoIter<Item>,
    size: usize,
    lease: Lease,
}

impl Pending {
    fn new(items: Vec<Item>, task: &Task) -> Result<Self, Stop> {
        let size = Item::size_of_all(&items);
        Ok(Pending { lease: task.hold(size)?, rest: items.into_iter(), size })
    }

    fn next(&mut self, task: &Task) -> Result<Option<Item>, Stop> {
        task.check()?;
        let item = self.rest.next();
        self.size -= item.as_ref().map_or(0, Item::size);
        self.lease.cover(self.size, task).map(|()| item)
    }
}

impl Shell {
    pub(super) fn run_assignment(&mut self, assignment: &Assignment) -> Flow<()> {
        let Assignment { name, index, append, value, text } = assignment;
        match value {
            AssignedValue::Scalar(word) => {
                let value = self.expand_text(word)?;
                self.trace_assignment(&text[..text.len() - word.text.len()], &value)?;
                let waiting = self.hold(value.len())?;
                let location = self.locate(name, index.as_deref())?;
                drop(waiting);
                self.store(&location, value, *append)
            }
            AssignedValue::Array(_) if index.is_some() => {
                self.fail(format_args!("{}: cannot assign list to array member", name.as_bstr()))
            }
            AssignedValue::Array(elements) => {
                self.trace(|| text.clone())?;
                let is_associative =
                    self.follow(name).is_some_and(|name| self.is_associative(&name));
                let items = self.expand_elements(elements, !is_associative)?;
                self.assign_array(name, items, *append)
            }
        }
    }

    /// Binds a variable in the innermost scope, and exports it, for the length of one command.
    pub(super) fn bind_temporary(&mut self, assignment: &Assignment) -> Flow<()> {
        let Assignment { name, index, append, value, text } = assignment;
        let (target, value) = match value {
            AssignedValue::Scalar(word) => {
                (&text[..text.len() - word.text.len()], self.expand_text(word)?)
            }
            AssignedValue::Array(_) => {
                let (target, literal) = text.split_at(text.find_byte(b'(').unwrap_or(0));
                (target, literal.to_vec())
            }
        };
        self.trace_assignment(target, &value)?;
        let _value = self.hold(value.len())?;
        let name = &*self.follow(name).unwrap_or(name.into());
        // The command runs even if the assignment is refused.
        let refusal = match index {
            Some(_) => self.refuse_name(&target[..target.len() - 1]),
            None => self.require_writable(name),
        };
        if recover(refusal.map(|()| 0))? != 0 {
            return if self.options.has(Flag::Posix) { Err(Unwind::Abort(1)) } else { Ok(()) };
        }
        let is_integer = |old: &Variable| old.attributes.has(Attributes::INTEGER);
        let value = match *append {
            false => value,
            true if self.variables.get(name).is_some_and(is_integer) => decimal(
                self.number_at(&Location::whole(name))?.wrapping_add(self.evaluate_text(&value)?),
            ),
            true => [self.variable(name).unwrap_or_default(), value].concat(),
        };
        let variable = Variable::new(Value::Text(value), Attributes::EXPORT);
        let scope = self.variables.innermost_scope();
        self.variables.lift(name, scope - 1);
        self.variables.bind(name, scope, variable);
        self.after_change_of(name);
        self.account_for(name)
    }

    /// Runs `inner` with variables that are exported, and that last only as long as it does.
    pub(crate) fn with_bindings(
        &mut self,
        bindings: Vec<(Arc<[u8]>, Value)>,
        inner: impl FnOnce(&mut Self) -> Flow,
    ) -> Flow {
        self.variables.push_scope(ScopeKind::Temporary);
        let scope = self.variables.innermost_scope();
        let bound = bindings.into_iter().try_for_each(|(name, value)| {
            self.variables.bind(&name, scope, Variable::new(value, Attributes::EXPORT));
            self.account_for(&name)
        });
        let flow = bound.and_then(|()| inner(self));
        self.variables.pop_scope();
        flow
    }

    /// `splits` is off for an associative array, whose keys and values are one word each.
    pub(crate) fn expand_elements(
        &mut self,
        elements: &[Element],
        splits: bool,
    ) -> Flow<Vec<Item>> {
        let mut items = Vec::with_capacity(elements.len());
        let (mut size, mut lease) = (0, Lease::default());
        for Element { index, append, value } in elements {
            let first = items.len();
            if let Some(index) = index {
                let subscript = self.expand_text(&index.word)?;
                lease.cover(size + subscript.len(), self.caller.task())?;
                let value = self.expand_text(value)?;
                items.push(Item { subscript: Some(subscript), append: *append, value });
            } else if !splits {
                items.push(self.expand_text(value)?.into());
            } else {
                items.extend(
                    self.expand_words(std::slice::from_ref(value))?.into_iter().map(Item::from),
                );
            }
            self.within(Limit::Words, items.len())?;
            size += Item::size_of_all(&items[first..]);
            lease.cover(size, self.caller.task())?;
        }
        Ok(items)
    }

    pub(crate) fn assign_array(&mut self, name: &[u8], items: Vec<Item>, append: bool) -> Flow<()> {
        let mut items = Pending::new(items, self.caller.task())?;
        let needs_old = !append && items.rest.as_slice().iter().any(|item| item.append);
        let old =
            self.follow(name).filter(|_| needs_old).and_then(|name| self.variables.get(&name));
        let _old = self.hold(old.map_or(0, Variable::size))?;
        let old = needs_old.then(|| old.map(|it| it.value.clone()).unwrap_or_default());
        let name = self.prepare_array(name, append)?;
        if self.is_associative(&name) {
            return self.fill_associative(&name, items, old);
        }
        // Past the highest possible index it turns negative, which is refused.
        let mut next = self.variables.get(&name).map_or(0, |it| it.value.end()).cast_signed();
        while let Some(Item { subscript, append, value }) = items.next(self.caller.task())? {
            if let Some(subscript) = subscript {
                let index =
                    self.hold(value.len()).map(|_value| self.evaluate_text(&subscript))??;
                let Key::Index(index @ 0..) = self.index_key(&name, index) else {
                    self.warn(format_args!("[{}]: bad array subscript", subscript.as_bstr()));
                    continue;
                };
                next = index;
            }
            self.store_element(&name, Key::Index(next), value, append)?;
            next = next.wrapping_add(1);
        }
        Ok(())
    }

    /// Takes `[key]=value` items, or else keys and values in turn. If they replace an `old` value,
    /// `[key]+=value` adds to what that had, as in bash.
    fn fill_associative(
        &mut self,
        name: &[u8],
        mut items: Pending,
        old: Option<Value>,
    ) -> Flow<()> {
        let alternates =
            items.rest.as_slice().first().is_some_and(|first| first.subscript.is_none());
        while let Some(Item { subscript, append, value }) = items.next(self.caller.task())? {
            match subscript {
                Some(key) if key.is_empty() => self.warn("[]: bad array subscript"),
                Some(key) => {
                    let key = Key::Text(key);
                    if let Some(old) = old.as_ref().filter(|_| append) {
                        let start = old.get(Some(&key)).cloned().unwrap_or_default();
                        self.store_element(name, key.clone(), start, false)?;
                    }
                    self.store_element(name, key, value, append)?;
                }
                None if alternates => {
                    let partner = items.next(self.caller.task())?.map(|item| item.value);
                    self.store_element(name, Key::Text(value), partner.unwrap_or_default(), false)?;
                }
                None => self.warn(format_args!(
                    "{}: {}: must use subscript when assigning associative array",
                    name.as_bstr(),
                    value.as_bstr()
                )),
            }
        }
        Ok(())
    }

    pub(crate) fn store_element(
        &mut self,
        name: &[u8],
        key: Key,
        value: Vec<u8>,
        append: bool,
    ) -> Flow<()> {
        self.store(&Location { name: name.into(), key: Some(key) }, value, append)
    }
}
