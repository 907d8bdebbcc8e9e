//! `declare`, `local`, `export` and `readonly`.

use std::borrow::Cow;
use std::sync::Arc;

use belay_syntax::{is_name, parse_array};
use bstr::ByteSlice;

use super::call::{Parsed, for_each, try_print_lines};
use super::{ArrayOperand, Call};
use crate::expand::quote;
use crate::interpreter::{Flow, Location, Shell, split_subscript};
use crate::state::{Attributes, Flag, Value, Variable};

/// Which binding of a name is meant.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    /// The running function's, made if need be.
    Local,
    Global,
    /// Whichever is visible.
    Visible,
}

/// What a call does to each of its operands.
pub(super) struct Request {
    pub reach: Reach,
    pub add: Attributes,
    pub remove: Attributes,
    /// `a` or `A`.
    shape: Option<u8>,
    /// A new local starts as a copy of what it hides.
    inherits: bool,
}

/// `name`, `name=value`, `name[subscript]+=value` and so on.
struct Operand<'a> {
    name: &'a [u8],
    subscript: Option<&'a [u8]>,
    append: bool,
    value: Option<&'a [u8]>,
    /// The value's elements, if it was written as an array literal.
    items: Option<&'a ArrayOperand>,
}

impl<'a> Operand<'a> {
    fn parse(word: &'a [u8], items: Option<&'a ArrayOperand>) -> Option<Self> {
        // A subscript may hold `=` too.
        let mut depth = 0isize;
        let outside_brackets = word.iter().position(|byte| {
            depth += isize::from(*byte == b'[') - isize::from(*byte == b']');
            *byte == b'=' && depth <= 0
        });
        let equals = outside_brackets.or_else(|| Some(word.find("]=")? + 1)).unwrap_or(word.len());
        let value = word.get(equals + 1..);
        let appended = word[..equals].strip_suffix(b"+").filter(|_| value.is_some());
        let (name, subscript) = split_subscript(appended.unwrap_or(&word[..equals]))?;
        Some(Operand { name, subscript, append: appended.is_some(), value, items })
    }
}

pub(super) fn declare(shell: &mut Shell, call: &Call) -> Flow {
    let options = call.parse(shell, "+aAcfFgiIlnprtux")?;
    let is_array = |word: &Vec<u8>| {
        Operand::parse(word, None)
            .and_then(|it| shell.lookup(it.name))
            .is_some_and(|it| it.value.is_array())
    };
    if options.negated.iter().any(|letter| b"aA".contains(letter))
        && options.operands.iter().any(is_array)
    {
        return call.fail(shell, "cannot destroy array variables in this way");
    }
    // Attributes of case that contradict each other all go.
    let cases = b"clu".iter().filter(|letter| options.has(**letter)).count();
    let clash = if cases > 1 { Attributes::ANY_CASE } else { Attributes::NONE };
    let request = Request {
        inherits: options.has(b'I') || shell.options.has(Flag::LocalVarInherit),
        reach: if options.has(b'g') { Reach::Global } else { Reach::Local },
        add: Attributes::matching(|letter| options.has(letter)),
        remove: Attributes::matching(|letter| options.negated.contains(&letter)) | clash,
        shape: options.last_of(b"A").or(options.last_of(b"a")),
    };
    request.run(shell, call, &options)
}

pub(super) fn local(shell: &mut Shell, call: &Call) -> Flow {
    if shell.variables.function_scope() == 0 {
        return call.fail(shell, "can only be used in a function");
    }
    declare(shell, call)
}

pub(super) fn export(shell: &mut Shell, call: &Call) -> Flow {
    mark(shell, call, Attributes::EXPORT)
}

pub(super) fn readonly(shell: &mut Shell, call: &Call) -> Flow {
    mark(shell, call, Attributes::READONLY)
}

fn mark(shell: &mut Shell, call: &Call, attribute: Attributes) -> Flow {
    let options = call.parse(shell, "aAfnp")?;
    let (add, remove) = match options.has(b'n') {
        true => (Attributes::NONE, attribute.without(Attributes::READONLY)),
        false => (attribute, Attributes::NONE),
    };
    Request { reach: Reach::Visible, add, remove, shape: options.last_of(b"aA"), inherits: false }
        .run(shell, call, &options)
}

impl Request {
    fn run(&self, shell: &mut Shell, call: &Call, options: &Parsed) -> Flow {
        if options.last_of(b"fF").is_some() {
            return super::functions::declare(self, shell, call, options);
        }
        if options.operands.is_empty() {
            return self.list(shell, call);
        }
        let first = call.words.len() - options.operands.len();
        for_each(shell, (first..).zip(options.operands), |shell, (position, word)| {
            if options.has(b'p') && self.reach != Reach::Visible {
                let Some(variable) = shell.lookup(word) else {
                    return call.reject(shell, word, "not found");
                };
                return try_print_lines(shell, [shell.quoter().declaration(word, &variable)]);
            }
            if word == b"-" && call.name() == "local" {
                let (options, frame) = (shell.options, Arc::make_mut(&mut shell.frames).last_mut());
                frame.map(|frame| frame.saved_options.get_or_insert(options));
                return Ok(0);
            }
            let items = call.arrays.iter().find(|array| array.position == position);
            match Operand::parse(word, items) {
                Some(operand) if operand.subscript.is_none() || self.reach != Reach::Visible => {
                    if let (Reach::Visible, Some(value), None) =
                        (self.reach, operand.value, operand.items)
                    {
                        shell.trace_assignment(&word[..word.len() - value.len()], value)?;
                    }
                    self.declare_in_scope(shell, call, operand).map(|()| 0)
                }
                _ => call.fail(shell, format_args!("`{}': not a valid identifier", word.as_bstr())),
            }
        })
    }

    fn list(&self, shell: &Shell, call: &Call) -> Flow {
        let only_scope = (call.name() == "local").then(|| shell.variables.function_scope());
        if call.arguments().is_empty() && self.reach == Reach::Local && only_scope.is_none() {
            return super::options::list_variables(shell);
        }
        let selected = shell.all_variables().into_iter().filter(|(name, variable)| {
            is_name(name)
                && only_scope.is_none_or(|scope| variable.scope() == scope)
                && (self.add == Attributes::NONE || variable.attributes.has(self.add))
                && self
                    .shape
                    .is_none_or(|shape| quote::attribute_letters(variable).contains(&shape))
        });
        try_print_lines(shell, selected.map(|(name, each)| shell.quoter().declaration(name, &each)))
    }

    /// Uncovers the binding that is meant, making it if need be, and declares it.
    fn declare_in_scope(&self, shell: &mut Shell, call: &Call, operand: Operand) -> Flow<()> {
        let name = operand.name;
        let scope = if self.reach == Reach::Local { shell.variables.function_scope() } else { 0 };
        if self.reach == Reach::Visible {
            self.declare_variable(shell, call, operand)?;
            shell.variables.make_lasting(name);
            return Ok(());
        }
        if scope > 0 && self.add.has(Attributes::NAMEREF) && operand.value == Some(name) {
            // A local that names itself is meant to reach the outer variable, so it must not hide it.
            shell.warn(format_args!("warning: {}: circular name reference", name.as_bstr()));
            return Ok(());
        }
        let outer = shell.lookup(name).filter(|outer| outer.scope() < scope || scope == 0);
        if scope > 0 && outer.is_some_and(|outer| outer.scope() == 0) {
            shell.require_writable(name)?;
        }
        // `name=value declare -x name` keeps the value.
        if scope == 0 && self.add.has(Attributes::EXPORT | Attributes::READONLY) {
            shell.variables.make_lasting(name);
        }
        // Putting back bindings that a subshell shares means copying them.
        let _copies =
            shell.hold(shell.variables.get(name).map_or(0, |it| it.size_inside(scope)))?;
        let lifted = shell.variables.lift(name, scope);
        let is_new = scope > 0 && shell.variables.get(name).is_none_or(|it| it.scope() != scope);
        let bound = if is_new { bind_local(shell, name, scope, self.inherits) } else { Ok(()) };
        let flow = bound.and_then(|()| self.declare_variable(shell, call, operand));
        shell.variables.restore(name, lifted);
        flow
    }

    fn declare_variable(&self, shell: &mut Shell, call: &Call, operand: Operand) -> Flow<()> {
        let is_about_nameref = (self.add | self.remove).has(Attributes::NAMEREF);
        if self.add.has(Attributes::NAMEREF) {
            check_nameref(shell, call, &operand)?;
        }
        let mut location = match is_about_nameref {
            true => Location::whole(operand.name),
            false => shell.locate(operand.name, None)?,
        };
        let name = location.name.to_vec();
        let loses_protection = self.remove.has(Attributes::READONLY);
        if operand.value.is_some() || loses_protection {
            shell.require_writable(&name)?;
        }
        if shell.keeps_changing(&name) {
            if (self.add | self.remove).has(Attributes::EXPORT) {
                shell.export_dynamic(&name, self.add.has(Attributes::EXPORT));
            }
            return self.assign(shell, &location, &operand);
        }
        if let Some(Cow::Owned(constant)) = shell.lookup(&name) {
            *shell.variables.entry(&name) = constant;
        }
        self.apply_attributes(shell, call, &name, &operand)?;
        if let Some(source) = operand.subscript.filter(|_| operand.value.is_some()) {
            location.key = Some(shell.key_from_source(&name, source)?);
        }
        let assigned = self.assign(shell, &location, &operand);
        let variable = shell.variables.entry(&name);
        variable.attributes = (variable.attributes | self.add).without(self.remove);
        variable.account(&name, shell.caller.task())?;
        assigned
    }

    /// Sets the shape, and the attributes that bear on the assignment.
    fn apply_attributes(
        &self,
        shell: &mut Shell,
        call: &Call,
        name: &[u8],
        operand: &Operand,
    ) -> Flow<()> {
        let takes_shape = self.reach != Reach::Visible || operand.value.is_some();
        let variable = shell.variables.edit(name, shell.caller.task())?;
        match (self.shape.filter(|_| takes_shape), &variable.value) {
            (Some(b'A'), Value::Indexed(_)) => {
                return call.reject(shell, name, "cannot convert indexed to associative array");
            }
            (Some(b'a'), Value::Associative(_)) => {
                return call.reject(shell, name, "cannot convert associative to indexed array");
            }
            (None, _) if operand.subscript.is_none() => {}
            (shape, value) => {
                if matches!(value, Value::Unset) {
                    variable.attributes = variable.attributes | Attributes::UNASSIGNED;
                }
                variable.value.make_array(shape == Some(b'A'));
            }
        }
        if self.add.has(Attributes::ANY_CASE) {
            variable.attributes = variable.attributes.without(Attributes::ANY_CASE);
        }
        let early = self.add.without(Attributes::READONLY);
        variable.attributes = (variable.attributes | early).without(self.remove);
        Ok(variable.account(name, shell.caller.task())?)
    }

    fn assign(&self, shell: &mut Shell, location: &Location, operand: &Operand) -> Flow<()> {
        let Some(value) = operand.value else { return Ok(()) };
        let is_array =
            || shell.variables.get(&location.name).is_some_and(|each| each.value.is_array());
        let items = match operand.items {
            Some(items) => items.take(),
            // For an array, a quoted literal is parsed now.
            None if matches!(value, [b'(', .., b')'])
                && location.key.is_none()
                && (self.shape.is_some() || (self.reach != Reach::Visible && is_array())) =>
            {
                let (elements, _tree) = shell.parse(value, parse_array)?;
                let elements = elements.or_else(|error| shell.fail(error))?;
                let splits = !shell.is_associative(&location.name);
                shell.descend(|shell| shell.expand_elements(&elements, splits))?
            }
            None => return shell.store(location, value.to_vec(), operand.append),
        };
        shell.assign_array(&location.name, items, operand.append)
    }
}

/// A local is exported if what it hides is, and takes the value of `name=value function`.
fn bind_local(shell: &mut Shell, name: &[u8], scope: usize, inherits: bool) -> Flow<()> {
    let local = match shell.variables.get(name) {
        Some(outer) if inherits => {
            let _copy = shell.hold(outer.size())?;
            Variable::new(outer.value.clone(), outer.attributes.without(Attributes::NAMEREF))
        }
        Some(outer)
            if outer.scope() + 1 == scope && shell.variables.is_temporary(outer.scope()) =>
        {
            Variable::new(outer.value.clone(), Attributes::EXPORT)
        }
        Some(outer) if outer.attributes.has(Attributes::EXPORT) => {
            Variable::new(Value::Unset, Attributes::EXPORT)
        }
        _ => Variable::default(),
    };
    if name == b"OPTIND" {
        shell.after_change_of(name);
    }
    shell.variables.bind(name, scope, local);
    shell.account_for(name)
}

fn check_nameref(shell: &Shell, call: &Call, operand: &Operand) -> Flow<()> {
    let current = shell.variables.get(operand.name);
    if operand.subscript.is_some()
        || operand.items.is_some()
        || current.is_some_and(|v| v.value.is_array())
    {
        return call.reject(shell, operand.name, "reference variable cannot be an array");
    }
    match operand.value.or(shell.variables.text(operand.name)) {
        Some(target) if split_subscript(target).is_none() && !operand.append => call.fail(
            shell,
            format_args!("`{}': invalid variable name for name reference", target.as_bstr()),
        ),
        Some(target) if target == operand.name => {
            call.reject(shell, target, "nameref variable self references not allowed")
        }
        _ => Ok(()),
    }
}
