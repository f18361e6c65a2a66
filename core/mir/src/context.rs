//! What the functions of one file share: the target, the symbols and the embedded IR module.

use std::sync::{Arc, OnceLock};

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;

use crate::ir_facts::IrFacts;
use crate::text::{Initializer, Syntax};
use crate::{MemOperand, Opcode, Target, targets::hook};

/// A global variable, a function or an external symbol.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Symbol(u32);
entity_impl!(Symbol, "symbol");

/// A piece of MIR that has no bearing on execution, kept so that it prints as it was read.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Text(u32);
entity_impl!(Text, "text");

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SymbolData {
    /// As spelled in MIR, with its sigil and any quotes: `@table`, `&memcpy`.
    pub name: String,
    pub kind: SymbolKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    /// `bytes` is unknown for arrays declared without a length, and for all but numbers and arrays
    /// of them if the definition that counts may be in another module.
    Variable {
        bytes: Option<u64>,
        constant: bool,
        address_space: u8,
    },
    Function(Callee),
    /// Named by the back end and unknown to the IR module.
    External,
}

/// What a function's attributes promise its callers. The default promises nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Callee {
    pub memory: CalleeMemory,
    pub no_unwind: bool,
    pub no_return: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CalleeMemory {
    None,
    /// Never writes, and reads only some memory, such as that behind its arguments.
    ReadsSome,
    Reads,
    /// May write, but reads or writes only some memory.
    WritesSome,
    #[default]
    Any,
}

bitflags::bitflags! {
    /// What a callee is sure to be allowed, on the memory behind every pointer argument and on all other.
    /// Saved findings hold these bits.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Rights: u8 {
        const READS_ARGUMENTS = 1;
        const WRITES_ARGUMENTS = 2;
        const READS_OTHER = 4;
        const WRITES_OTHER = 8;
        const ARGUMENTS = Self::READS_ARGUMENTS.bits() | Self::WRITES_ARGUMENTS.bits();
        const OTHER = Self::READS_OTHER.bits() | Self::WRITES_OTHER.bits();
        const READS = Self::READS_ARGUMENTS.bits() | Self::READS_OTHER.bits();
        const WRITES = Self::WRITES_ARGUMENTS.bits() | Self::WRITES_OTHER.bits();
    }
}

#[derive(Clone, Debug)]
pub struct Context {
    pub target: Target,
    pub big_endian: bool,
    /// The newer forms that the file uses, and that it is printed in.
    pub syntax: Syntax,
    /// The embedded IR module. Without one, the printer declares the symbols that are in use.
    pub ir: Option<String>,
    symbols: PrimaryMap<Symbol, SymbolData>,
    symbols_by_name: FxHashMap<String, Symbol>,
    initializers: FxHashMap<Symbol, Arc<Initializer>>,
    /// Of the functions that the IR module declares.
    rights: FxHashMap<Symbol, Rights>,
    pub(crate) ir_facts: OnceLock<IrFacts>,
    texts: PrimaryMap<Text, String>,
    /// Each `!range` that has several intervals, by the metadata of its memory operand.
    ranges: FxHashMap<Text, Vec<(i64, i64)>>,
    /// The opcodes that the file's release of LLVM spells otherwise than their descriptions do.
    spellings: Vec<(Opcode, String)>,
}

impl Context {
    pub fn new(target: Target) -> Self {
        Self {
            target,
            big_endian: false,
            syntax: Syntax::empty(),
            ir: None,
            symbols: PrimaryMap::new(),
            symbols_by_name: FxHashMap::default(),
            initializers: FxHashMap::default(),
            rights: FxHashMap::default(),
            ir_facts: OnceLock::new(),
            texts: PrimaryMap::new(),
            ranges: FxHashMap::default(),
            spellings: Vec::new(),
        }
    }

    /// The triple to give `llc` for functions without an IR module.
    pub fn triple(&self) -> &'static str {
        match self.target.big_endian_triple() {
            Some(triple) if self.big_endian => triple,
            _ => self.target.triple(),
        }
    }

    /// Adds a symbol, or returns the one that already has this name.
    pub fn declare(&mut self, name: &str, kind: SymbolKind) -> Symbol {
        self.find_symbol(name).unwrap_or_else(|| {
            let symbol = self.symbols.push(SymbolData { name: name.to_owned(), kind });
            self.symbols_by_name.insert(name.to_owned(), symbol);
            symbol
        })
    }

    pub fn find_symbol(&self, name: &str) -> Option<Symbol> {
        self.symbols_by_name.get(name).copied()
    }

    pub fn symbol(&self, symbol: Symbol) -> &SymbolData {
        &self.symbols[symbol]
    }

    pub fn symbols(&self) -> impl Iterator<Item = (Symbol, &SymbolData)> {
        self.symbols.iter()
    }

    /// What may be assumed of a call to `symbol`.
    pub fn callee(&self, symbol: Symbol) -> Callee {
        match self.symbols[symbol].kind {
            SymbolKind::Function(callee) => callee,
            SymbolKind::Variable { .. } | SymbolKind::External => Callee::default(),
        }
    }

    pub fn rights(&self, symbol: Symbol) -> Rights {
        self.rights.get(&symbol).copied().unwrap_or(match self.callee(symbol).memory {
            CalleeMemory::None => Rights::empty(),
            CalleeMemory::ReadsSome => Rights::READS_ARGUMENTS,
            CalleeMemory::Reads => Rights::READS,
            CalleeMemory::WritesSome => Rights::ARGUMENTS,
            CalleeMemory::Any => Rights::all(),
        })
    }

    pub(crate) fn limit_rights(&mut self, symbol: Symbol, rights: Rights) {
        self.rights.insert(symbol, rights);
    }

    /// The bytes of a constant variable, in the file's byte order. The slice is never empty; if it
    /// is shorter than the variable, the rest is zero. So are padding, `undef` and `poison`.
    ///
    /// `None` if the linker or the loader may give the variable another value, or if a part of it
    /// has no known bytes, as the address of a symbol has none.
    pub fn initializer(&self, symbol: Symbol) -> Option<&[u8]> {
        self.initializers.get(&symbol)?.bytes()
    }

    pub(crate) fn set_initializer(&mut self, symbol: Symbol, initializer: Initializer) {
        self.initializers.insert(symbol, Arc::new(initializer));
    }

    /// The half-open, wrapping intervals of the `!range` of `mem`; none if it has no `!range`.
    pub fn ranges<'a>(&'a self, mem: &'a MemOperand) -> &'a [(i64, i64)] {
        match mem.metadata.and_then(|metadata| self.ranges.get(&metadata)) {
            Some(intervals) if mem.range.is_some() => intervals,
            _ => mem.range.as_slice(),
        }
    }

    pub(crate) fn set_ranges(&mut self, metadata: Text, intervals: Vec<(i64, i64)>) {
        if intervals.len() > 1 {
            self.ranges.insert(metadata, intervals);
        }
    }

    /// Finds an opcode whose name depends on LLVM's build, and remembers to print it so.
    pub(crate) fn respell(&mut self, name: &str) -> Option<Opcode> {
        let opcode = hook!(self.target, TextHooks::respelled_opcode(name))?;
        self.spellings.retain(|&(other, _)| other != opcode);
        self.spellings.push((opcode, name.to_owned()));
        Some(opcode)
    }

    pub(crate) fn spelling(&self, opcode: Opcode) -> &str {
        let respelled = self.spellings.iter().find(|&&(other, _)| other == opcode);
        respelled.map_or(opcode.name(), |(_, name)| name)
    }

    pub fn add_text(&mut self, text: &str) -> Text {
        self.texts.push(text.to_owned())
    }

    pub fn text(&self, text: Text) -> &str {
        &self.texts[text]
    }
}
