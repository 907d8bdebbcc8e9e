//! Turns a tree into the instructions that the backtracker runs.

use std::sync::Arc;

use super::tree::{Assertion, Node};
use super::{RegexError, RegexOptions};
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
    /// Matches the text between this slot and the next.
    Again(usize),
    /// Goes on, and on failure goes to the target instead.
    Fork(usize),
    Jump(usize),
    Accept,
}

#[derive(Debug)]
pub(super) struct Program {
    pub instructions: Vec<Instruction>,
    /// Two slots for each group come first, then one for each loop that could go round on no text.
    pub slots: usize,
    pub group_slots: usize,
    pub options: RegexOptions,
    has_back_references: bool,
    room: usize,
}

impl Program {
    pub fn new(
        root: &Node,
        groups: usize,
        has_back_references: bool,
        options: RegexOptions,
        pattern_length: usize,
    ) -> Result<Self, RegexError> {
        let mut program = Self {
            instructions: Vec::new(),
            slots: groups * 2,
            group_slots: groups * 2,
            options,
            has_back_references,
            room: MAX_EXPANSION + pattern_length * 2,
        };
        program.compile(root)?;
        program.add(Instruction::Accept);
        Ok(program)
    }

    fn add(&mut self, instruction: Instruction) -> usize {
        self.instructions.push(instruction);
        self.instructions.len() - 1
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
            Node::BackReference(group) => _ = self.add(Instruction::Again(group * 2 - 2)),
            Node::Group(group, inside) => {
                self.add(Instruction::Save(group * 2 - 2));
                self.compile(inside)?;
                self.add(Instruction::Save(group * 2 - 1));
            }
            Node::Sequence(nodes) => nodes.iter().try_for_each(|node| self.compile(node))?,
            Node::Choice(nodes) => self.choice(nodes)?,
            Node::Repeat { node, min, max } => self.repeat(node, *min, *max)?,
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

    fn repeat(&mut self, node: &Node, min: u32, max: Option<u32>) -> Result<(), RegexError> {
        if let Some(set) = single_character(node) {
            let (min, max) = (min as usize, max.map_or(usize::MAX, |max| max as usize));
            self.add(Instruction::Run { set, min, max });
            return Ok(());
        }
        (0..min).try_for_each(|_| self.compile(node))?;
        // The loop below refuses empty rounds, yet a back-reference may need one to set its group.
        let spare_round = min == 0 && self.has_back_references && node.can_be_empty();
        let mut exits = Vec::new();
        for _ in 0..max.map_or(spare_round.into(), |max| max - min) {
            exits.push(self.add(Instruction::Fork(0)));
            self.compile(node)?;
        }
        if max.is_none() {
            let top = self.add(Instruction::Fork(0));
            exits.push(top);
            if node.can_be_empty() {
                let slot = self.slots;
                self.slots += 1;
                self.add(Instruction::Save(slot));
                self.compile(node)?;
                self.add(Instruction::Progress(slot));
            } else {
                self.compile(node)?;
            }
            self.add(Instruction::Jump(top));
        }
        self.land(exits);
        Ok(())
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
