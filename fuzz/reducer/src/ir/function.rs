//! A function as blocks of lines. In that text, every value is spelled `%v.N` and every block
//! `%bb.N`, and no type is, so one token tells which of the three it is.

use std::rc::Rc;

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
pub use mirdiff_mir::Block;
use rustc_hash::FxHashMap;

use super::entities::Entity;
use super::header::{Header, Parameter};
use super::instruction::Inst;
use super::tokens::rewrite;

/// A parameter, or the result of an instruction.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value(u32);
entity_impl!(Value, "%v.");

fn numbered<E: EntityRef>(token: &str, prefix: &str) -> Option<E> {
    let number: u32 = token.strip_prefix(prefix)?.parse().ok()?;
    (number != u32::MAX).then(|| E::new(number as usize))
}

impl Value {
    pub fn named(token: &str) -> Option<Self> {
        numbered(token, "%v.")
    }
}

pub fn block_named(token: &str) -> Option<Block> {
    numbered(token, "%bb.")
}

pub fn block_name(block: Block) -> String {
    format!("%bb.{}", block.index())
}

#[derive(Clone, Debug)]
pub struct BasicBlock {
    pub label: Block,
    /// Without the terminator.
    pub insts: Vec<Inst>,
    pub terminator: Inst,
}

impl BasicBlock {
    pub fn lines(&self) -> impl Iterator<Item = &Inst> {
        self.insts.iter().chain([&self.terminator])
    }

    pub fn lines_mut(&mut self) -> impl Iterator<Item = &mut Inst> {
        self.insts.iter_mut().chain([&mut self.terminator])
    }

    pub fn phis_mut(&mut self) -> impl Iterator<Item = &mut Inst> {
        self.insts.iter_mut().take_while(|inst| inst.is_phi())
    }

    pub fn has_phis(&self) -> bool {
        self.insts.first().is_some_and(Inst::is_phi)
    }
}

/// For each value, the text that takes its place.
pub type Replacements = FxHashMap<Value, String>;

/// The function that is being reduced, with the module around it.
#[derive(Clone, Debug)]
pub struct Function {
    pub header: Header,
    /// Never empty. The first is the entry.
    pub blocks: Vec<BasicBlock>,
    /// Known for every value that had a use.
    pub types: PrimaryMap<Value, Option<Rc<str>>>,
    /// All the other entities.
    pub surroundings: Vec<Entity>,
}

impl Function {
    pub fn lines(&self) -> impl Iterator<Item = &Inst> {
        self.blocks.iter().flat_map(BasicBlock::lines)
    }

    pub fn lines_mut(&mut self) -> impl Iterator<Item = &mut Inst> {
        self.blocks.iter_mut().flat_map(BasicBlock::lines_mut)
    }

    /// Debug records do not count.
    pub fn instruction_count(&self) -> usize {
        self.lines().filter(|inst| !inst.is_record()).count()
    }

    pub fn type_of(&self, value: Value) -> Option<Rc<str>> {
        self.types.get(value)?.clone()
    }

    /// The index of each block in [`Self::blocks`].
    pub fn positions(&self) -> FxHashMap<Block, usize> {
        self.blocks.iter().enumerate().map(|(position, block)| (block.label, position)).collect()
    }

    /// Gives the name of the new parameter.
    pub fn add_parameter(&mut self, ty: &str) -> String {
        let name = self.types.push(Some(ty.into())).to_string();
        let (ty, attributes) = (ty.to_owned(), String::new());
        let parameter = Parameter { ty, attributes, name: name.clone(), is_added: true };
        self.header.parameters.push(parameter);
        name
    }

    /// Follows chains of replacements. Those in a cycle leave uses that have no definition.
    pub fn replace_uses(&mut self, replacements: &Replacements) {
        const LONGEST_CHAIN: usize = 64;
        if replacements.is_empty() {
            return;
        }
        let next = |token: &str| Some(replacements.get(&Value::named(token)?)?.as_str());
        for inst in self.lines_mut() {
            inst.text = rewrite(&inst.text, |token| {
                std::iter::successors(next(token), |&own| next(own)).take(LONGEST_CHAIN).last()
            });
        }
    }
}
