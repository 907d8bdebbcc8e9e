//! Reading and writing variables, through namerefs and subscripts and according to attributes.

use std::borrow::Cow;

use belay_syntax::tree::{CaseChange, Index};
use belay_syntax::{MAX_NAME, is_name};
use bstr::ByteSlice;

use super::{Flow, Shell};
use crate::expand::text::decimal;
use crate::state::{Attributes, Flag, Hashed, Key, Value, Variable};

/// A longer chain of namerefs is taken to be a circle, as in bash.
const MAX_NAMEREFS: usize = 8;

/// A variable or an element, with namerefs followed and the subscript evaluated.
pub(crate) struct Location<'a> {
    pub name: Cow<'a, [u8]>,
    pub key: Option<Key>,
}

impl<'a> Location<'a> {
    pub fn whole(name: &'a [u8]) -> Self {
        Location { name: name.into(), key: None }
    }

    pub fn into_owned(self) -> Location<'static> {
        Location { name: self.name.into_owned().into(), key: self.key }
    }

    /// The memory that it takes, which has to count while anything more is expanded or evaluated.
    #[inline]
    pub fn size(&self) -> usize {
        self.name.len() + if let Some(Key::Text(key)) = &self.key { key.len() } else { 0 }
    }

    pub fn spelling(&self) -> Vec<u8> {
        match &self.key {
            None => self.name.to_vec(),
            Some(Key::Index(index)) => [&*self.name, b"[", &decimal(*index), b"]"].concat(),
            Some(Key::Text(key)) => [&*self.name, b"[", key, b"]"].concat(),
        }
    }
}

/// Splits `name` or `name[subscript]`. Anything else is `None`.
pub(crate) fn split_subscript(text: &[u8]) -> Option<(&[u8], Option<&[u8]>)> {
    let (name, subscript) = match text.split_once_str("[") {
        Some((name, rest)) => (name, Some(rest.strip_suffix(b"]")?)),
        None => (text, None),
    };
    is_name(name).then_some((name, subscript))
}

impl Shell {
    /// The variable itself, even if it is a nameref.
    pub(crate) fn lookup(&self, name: &[u8]) -> Option<Cow<'_, Variable>> {
        match self.variables.get(name) {
            Some(variable) => Some(Cow::Borrowed(variable)),
            None => self.dynamic_variable(name).map(Cow::Owned),
        }
    }

    /// The value of `$name`.
    pub(crate) fn variable(&self, name: &[u8]) -> Option<Vec<u8>> {
        self.fetch(&Location { name: self.follow(name)?, key: None }).map(Cow::into_owned)
    }

    /// Where a chain of namerefs ends, which may be an element. A circle has no end.
    pub(crate) fn follow<'a>(&self, name: &'a [u8]) -> Option<Cow<'a, [u8]>> {
        let referent = |name: &[u8]| self.variables.get(name).and_then(Variable::referent);
        let Some(mut target) = referent(name) else { return Some(name.into()) };
        for _ in 0..MAX_NAMEREFS {
            match referent(target) {
                Some(next) => target = next,
                None => return Some(target.to_vec().into()),
            }
        }
        None
    }

    pub(crate) fn locate<'a>(
        &mut self,
        name: &'a [u8],
        index: Option<&Index>,
    ) -> Flow<Location<'a>> {
        let Some(name) = self.follow(name) else {
            return self.fail(format_args!("{}: circular name reference", name.as_bstr()));
        };
        match (name.ends_with(b"]"), index) {
            (true, None) => self.locate_text(&name).map(Location::into_owned),
            (true, Some(_)) => self.refuse_name(&name),
            (false, None) => Ok(Location { name, key: None }),
            (false, Some(index)) => Ok(Location { key: Some(self.key(&name, index)?), name }),
        }
    }

    /// Locates a builtin's operand, such as `name` or `name[$i]`.
    pub(crate) fn locate_text<'a>(&mut self, text: &'a [u8]) -> Flow<Location<'a>> {
        let Some((name, subscript)) = split_subscript(text) else { return self.refuse_name(text) };
        let mut location = self.descend(|shell| shell.locate(name, None))?;
        if let Some(source) = subscript {
            location.key = Some(self.key_from_source(&location.name, source)?);
        }
        Ok(location)
    }

    pub(crate) fn is_associative(&self, name: &[u8]) -> bool {
        self.variables.get(name).map_or_else(
            || super::dynamic::is_table(name),
            |variable| variable.value.is_associative(),
        )
    }

    /// Evaluates a subscript of the array `name`.
    pub(crate) fn key(&mut self, name: &[u8], index: &Index) -> Flow<Key> {
        if self.is_associative(name) {
            return self.expand_text(&index.word).map(Key::Text);
        }
        if index.word.text.is_empty() {
            return self.fail(format_args!("{}[]: bad array subscript", name.as_bstr()));
        }
        let index = self.evaluate_arithmetic(index)?;
        Ok(self.index_key(name, index))
    }

    /// A negative index counts from the end. One that is out of range stays as it is.
    pub(crate) fn index_key(&self, name: &[u8], index: i64) -> Key {
        let end =
            || self.lookup(name).filter(|each| each.value.is_array()).map_or(0, |a| a.value.end());
        let from_end = if index < 0 { end().checked_add_signed(index) } else { None };
        Key::Index(from_end.map_or(index, u64::cast_signed))
    }

    pub(crate) fn fetch(&self, location: &Location) -> Option<Cow<'_, [u8]>> {
        let key = location.key.as_ref();
        if let Some(Key::Index(..0)) = key {
            self.warn(format_args!("{}: bad array subscript", location.name.as_bstr()));
        }
        match self.variables.get(&location.name) {
            Some(variable) => variable.value.get(key).map(|text| text.as_slice().into()),
            None => self.dynamic_variable(&location.name)?.value.get(key).cloned().map(Cow::Owned),
        }
    }

    /// Assigns to a builtin's operand.
    pub(crate) fn assign(&mut self, target: &[u8], value: impl Into<Vec<u8>>) -> Flow<()> {
        let value = value.into();
        let location = self.hold(value.len()).map(|_value| self.locate_text(target))??;
        self.store(&location, value, false)
    }

    pub(crate) fn store(&mut self, location: &Location, value: Vec<u8>, append: bool) -> Flow<()> {
        let (name, task) = (&*location.name, self.caller.task());
        if location.key.is_none()
            && !self.options.has(Flag::AllExport)
            && let Some(variable) = self.variables.unrestricted(name)
        {
            variable.write(None, value, append, task)?;
            variable.account(name, task)?;
        } else {
            self.store_by_attributes(location, value, append)?;
        }
        self.after_change_of(name);
        Ok(())
    }

    fn store_by_attributes(
        &mut self,
        location: &Location,
        mut value: Vec<u8>,
        mut append: bool,
    ) -> Flow<()> {
        let name = &*location.name;
        let mut attributes = match self.variables.get(name).map(|variable| variable.attributes) {
            Some(attributes) => attributes,
            None if self.assign_dynamic(location, &value, append)? => return Ok(()),
            None => Attributes::NONE,
        };
        self.check_assignable(location, attributes)?;
        if attributes.has(Attributes::NAMEREF) && !append && split_subscript(&value).is_none() {
            return self.refuse_name(&value);
        }
        if attributes.has(Attributes::INTEGER) {
            let _waiting = self.hold(location.size() + value.len())?;
            let adds = append && self.fetch(location).is_some();
            let old = if adds { self.number_at(location)? } else { 0 };
            (value, append) = (decimal(old.wrapping_add(self.evaluate_text(&value)?)), false);
        } else if attributes.has(Attributes::ANY_CASE) {
            let is_upper = attributes.has(Attributes::UPPER);
            let change = if is_upper { CaseChange::Upper } else { CaseChange::Lower };
            value = self.change_case(&value, change, true, None)?;
            if attributes.has(Attributes::CAPITAL)
                && (!append || self.fetch(location).is_none_or(|old| old.is_empty()))
            {
                value = self.change_case(&value, CaseChange::Upper, false, None)?;
            }
        }
        if self.options.has(Flag::AllExport) && location.key.is_none() {
            attributes = attributes | Attributes::EXPORT;
        }
        let variable = self.variables.edit(name, self.caller.task())?;
        variable.attributes = attributes.without(Attributes::UNASSIGNED);
        variable.write(location.key.as_ref(), value, append, self.caller.task())?;
        Ok(variable.account(name, self.caller.task())?)
    }

    /// Updates what the shell has worked out from a variable.
    #[inline]
    pub(crate) fn after_change_of(&mut self, name: &[u8]) {
        match name {
            b"OPTIND" => self.option_offset = 0,
            b"PATH" => self.hashed = Hashed::default(),
            // One that is local or temporary shows hidden files only while it lasts.
            b"GLOBIGNORE" => match self.variables.get(name) {
                None => self.options.set(Flag::DotGlob, false),
                Some(list)
                    if list.scope() == 0
                        && list.value.get(None).is_some_and(|it| !it.is_empty()) =>
                {
                    self.options.set(Flag::DotGlob, true)
                }
                Some(_) => {}
            },
            _ => {}
        }
    }

    fn check_assignable(&self, location: &Location, attributes: Attributes) -> Flow<()> {
        match &location.key {
            _ if attributes.has(Attributes::READONLY) => {
                return self.refuse_readonly(&location.name);
            }
            _ if !(1..=MAX_NAME).contains(&location.name.len()) => {
                return self.refuse_name(&location.name);
            }
            Some(Key::Index(..0)) => {}
            Some(Key::Text(key)) if key.is_empty() => {}
            _ => return Ok(()),
        }
        self.fail(format_args!("{}: bad array subscript", location.spelling().as_bstr()))
    }

    /// The array that `name` leads to, ready for new elements, and emptied unless `keep` is set.
    pub(crate) fn prepare_array(&mut self, name: &[u8], keep: bool) -> Flow<Vec<u8>> {
        let location = self.locate(name, None)?;
        if location.key.is_some() || !is_name(name) {
            return self.refuse_name(&location.spelling());
        }
        self.require_writable(&location.name)?;
        if self.keeps_changing(&location.name) {
            return Ok(location.name.into_owned());
        }
        let variable = self.variables.edit(&location.name, self.caller.task())?;
        let associative = variable.value.is_associative();
        if !keep {
            variable.replace(Value::Unset);
        }
        variable.value.make_array(associative);
        variable.attributes =
            variable.attributes.without(Attributes::UNASSIGNED | Attributes::NAMEREF);
        variable.account(&location.name, self.caller.task())?;
        Ok(location.name.into_owned())
    }

    pub(crate) fn is_readonly(&self, name: &[u8]) -> bool {
        self.lookup(name).is_some_and(|variable| variable.attributes.has(Attributes::READONLY))
    }

    pub(crate) fn require_writable(&self, name: &[u8]) -> Flow<()> {
        if self.is_readonly(name) { self.refuse_readonly(name) } else { Ok(()) }
    }

    pub(super) fn refuse_readonly<T>(&self, name: &[u8]) -> Flow<T> {
        self.fail(format_args!("{}: readonly variable", name.as_bstr()))
    }

    pub(crate) fn refuse_name<T>(&self, name: &[u8]) -> Flow<T> {
        self.fail(format_args!("`{}': not a valid identifier", name.as_bstr()))
    }
}
