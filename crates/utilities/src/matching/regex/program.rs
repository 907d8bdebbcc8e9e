//! Turns a tree into the instructions that the backtracker runs.

use std::sync::Arc;

use bstr::ByteSlice;

use super::tree::{Assertion, Node};
use super::{Dialect, RegexError, RegexOptions};
use crate::matching::character::Character;
use crate::matching::character_set::CharacterSet;

/// How far counted repetitions may multiply a pattern.
const MAX_EXPANSION: usize = 200_000;

#[derive(Debug)]
pub(super) enum Instruction {
    Text(Box<[u8]>),
    /// Between `min` and `max` characters of a set, the most first.
    Run {
        set: Arc<CharacterSet>,
        min: usize,
        max: usize,
    },
    Assert(Assertion),
    /// Stores the current offset in a slot.
    Save(usize),
    /// Fails unless the offset has moved since it was stored in the slot.
    Progress(usize),
    /// Passes over the next instruction unless the offset has moved since it was stored.
    LeaveIfStill(usize),
    /// Matches the text between this slot and the next, in either case if so marked.
    Again(usize, bool),
    /// Stores how many choices are open in a slot.
    Mark(usize),
    /// Closes the choices that have been opened since the slot was marked.
    Commit(usize),
    /// Returns to the offset in a slot.
    Rewind(usize),
    /// Moves back by so many characters.
    Back(usize),
    Fail,
    /// Goes on, and on failure goes to the target instead.
    Fork(usize),
    Jump(usize),
    Accept,
}

#[derive(Debug)]
pub(super) struct Program {
    pub instructions: Vec<Instruction>,
    /// Two slots for each group come first, then the one for [`Node::Restart`], then the rest.
    pub slots: usize,
    pub group_slots: usize,
    pub options: RegexOptions,
    /// Whether it has a stray byte, which can match a part of a character.
    pub splits_characters: bool,
    has_back_references: bool,
    room: usize,
}

impl Program {
    pub fn new(
        root: &Node,
        groups: usize,
        options: RegexOptions,
        pattern_length: usize,
    ) -> Result<Self, RegexError> {
        let mut program = Self {
            instructions: Vec::new(),
            slots: groups * 2 + 1,
            group_slots: groups * 2,
            options,
            splits_characters: options.utf8
                && root.any(&|node| matches!(node, Node::Text(text) if !text.is_utf8())),
            has_back_references: root.any(&|node| matches!(node, Node::BackReference(..))),
            room: MAX_EXPANSION + pattern_length * 2,
        };
        program.compile(root)?;
        program.add(Instruction::Accept);
        Ok(program)
    }

    /// Roughly how many bytes it takes.
    pub fn size(&self) -> usize {
        let extra = |instruction: &Instruction| match instruction {
            Instruction::Text(text) => text.len(),
            Instruction::Run { .. } => size_of::<CharacterSet>(),
            _ => 0,
        };
        self.instructions
            .iter()
            .map(|instruction| size_of::<Instruction>() + extra(instruction))
            .sum()
    }

    fn add(&mut self, instruction: Instruction) -> usize {
        self.instructions.push(instruction);
        self.instructions.len() - 1
    }

    fn with_new_slot(&mut self, instruction: fn(usize) -> Instruction) -> usize {
        self.add(instruction(self.slots));
        self.slots += 1;
        self.slots - 1
    }

    /// Points earlier forks and jumps at the next instruction to be added.
    fn land(&mut self, sources: impl IntoIterator<Item = usize>) {
        let here = self.instructions.len();
        for source in sources {
            if let Instruction::Fork(target) | Instruction::Jump(target) =
                &mut self.instructions[source]
            {
                *target = here;
            }
        }
    }

    fn compile(&mut self, node: &Node) -> Result<(), RegexError> {
        let size = if let Node::Text(text) = node { text.len().max(1) } else { 1 };
        self.room = self.room.checked_sub(size).ok_or(RegexError::TooBig)?;
        match node {
            Node::Text(text) => _ = self.add(Instruction::Text(text.as_slice().into())),
            Node::Set(set) => {
                _ = self.add(Instruction::Run { set: Arc::clone(set), min: 1, max: 1 })
            }
            Node::Assert(assertion) => _ = self.add(Instruction::Assert(*assertion)),
            &Node::BackReference(group, ignore_case) => {
                _ = self.add(Instruction::Again(group * 2 - 2, ignore_case))
            }
            Node::Group(group, inside) => {
                self.add(Instruction::Save(group * 2 - 2));
                self.compile(inside)?;
                self.add(Instruction::Save(group * 2 - 1));
            }
            Node::Sequence(nodes) => nodes.iter().try_for_each(|node| self.compile(node))?,
            Node::Choice(nodes) => self.choice(nodes)?,
            Node::Repeat { node, min, max, is_lazy } => self.repeat(node, *min, *max, *is_lazy)?,
            Node::Atomic(node) => {
                let mark = self.with_new_slot(Instruction::Mark);
                self.compile(node)?;
                self.add(Instruction::Commit(mark));
            }
            Node::Around { node, back, is_negated } => self.around(node, *back, *is_negated)?,
            Node::Restart => _ = self.add(Instruction::Save(self.group_slots)),
        }
        Ok(())
    }

    fn choice(&mut self, nodes: &[Node]) -> Result<(), RegexError> {
        let Some((last, others)) = nodes.split_last() else { return Ok(()) };
        let mut exits = Vec::new();
        for node in others {
            let fork = self.add(Instruction::Fork(0));
            self.compile(node)?;
            exits.push(self.add(Instruction::Jump(0)));
            self.land([fork]);
        }
        self.compile(last)?;
        self.land(exits);
        Ok(())
    }

    fn around(&mut self, node: &Node, back: usize, is_negated: bool) -> Result<(), RegexError> {
        let start = self.with_new_slot(Instruction::Save);
        let mark = self.with_new_slot(Instruction::Mark);
        let exit = is_negated.then(|| self.add(Instruction::Fork(0)));
        self.add(Instruction::Back(back));
        self.compile(node)?;
        self.add(Instruction::Commit(mark));
        self.add(if is_negated { Instruction::Fail } else { Instruction::Rewind(start) });
        self.land(exit);
        Ok(())
    }

    fn repeat(
        &mut self,
        node: &Node,
        min: u32,
        max: Option<u32>,
        is_lazy: bool,
    ) -> Result<(), RegexError> {
        if let Some(set) = single_character(node).filter(|_| !is_lazy) {
            let (min, max) = (min as usize, max.map_or(usize::MAX, |max| max as usize));
            self.add(Instruction::Run { set, min, max });
            return Ok(());
        }
        (0..min).try_for_each(|_| self.compile(node))?;
        // In Perl an empty round ends the loop. Otherwise the loop refuses one, yet a
        // back-reference may need one to set its group.
        let (is_perl, can_be_empty) = (self.options.dialect == Dialect::Perl, node.can_be_empty());
        let spare_round = !is_perl && min == 0 && self.has_back_references && can_be_empty;
        let mut exits = Vec::new();
        for _ in 0..max.map_or(spare_round.into(), |max| max - min) {
            exits.push(self.exit(is_lazy));
            self.compile(node)?;
        }
        if max.is_none() {
            let top = self.instructions.len();
            exits.push(self.exit(is_lazy));
            let start = can_be_empty.then(|| self.with_new_slot(Instruction::Save));
            self.compile(node)?;
            let guard = if is_perl { Instruction::LeaveIfStill } else { Instruction::Progress };
            self.instructions.extend(start.map(guard));
            self.add(Instruction::Jump(top));
        }
        self.land(exits);
        Ok(())
    }

    /// Adds the choice between another round and leaving, and gives the way out to land.
    fn exit(&mut self, is_lazy: bool) -> usize {
        if !is_lazy {
            return self.add(Instruction::Fork(0));
        }
        self.add(Instruction::Fork(self.instructions.len() + 2));
        self.add(Instruction::Jump(0))
    }
}

/// The set that `node` takes exactly one character from, if it is that simple.
pub(super) fn single_character(node: &Node) -> Option<Arc<CharacterSet>> {
    match node {
        Node::Set(set) => Some(Arc::clone(set)),
        Node::Text(text) if text.len() == 1 && text.is_ascii() => {
            let mut set = CharacterSet::default();
            set.add_range(Character::from_byte(text[0]), Character::from_byte(text[0]));
            Some(Arc::new(set))
        }
        _ => None,
    }
}
