//! Reads one function and emits its generic code, instruction by instruction.
//!
//! IR gives the type of each operand where it is used. So a value that is used before its
//! definition gets its registers there and then, and one pass is enough. Only PHIs wait for the end,
//! when it is known which machine blocks each edge leaves from.

mod addresses;
mod aggregates;
mod arithmetic;
mod asm;
mod blocks;
mod boundary;
mod calls;
mod constants;
mod control;
mod intrinsic_table;
mod intrinsics;
mod memory;
mod metadata;
mod values;

use mirdiff_mir::text::{Obstacle, Unsupported};
use mirdiff_mir::{Function, InstFlags, VReg, verify};
use rustc_hash::FxHashMap;

use self::addresses::Position;
use self::blocks::Blocks;
use self::boundary::Exit;
use self::values::Values;
use crate::attributes::Settings;
use crate::builder::{Builder, Regs};
use crate::convention::Convention;
use crate::header::Signature;
use crate::module::{Definition, Module};
use crate::scanner::{Name, Scanner};
use crate::stop::{Read, Stop};
use crate::{source, targets};

struct Translator<'a> {
    module: &'a Module,
    convention: &'static dyn Convention,
    settings: Settings,
    text: Scanner<'a>,
    code: Builder,
    values: Values<'a>,
    blocks: Blocks<'a>,
    exit: Exit,
    /// The fields of a fresh `va_list`, if the function starts one.
    argument_list: Regs,
    /// For each address that is known to be in one object, where it is in there.
    positions: FxHashMap<VReg, Position>,
    /// The name of the result of the instruction that is being read.
    result_name: Option<Name<'a>>,
    /// The number of the next value or block that has no name.
    next_number: u64,
    /// How many constants enclose the one that is being read.
    depth: u32,
}

pub(crate) fn function(module: &Module, definition: &Definition) -> Result<Function, Unsupported> {
    let mut line = definition.line;
    read(module, definition, &mut line).map_err(|stop| Unsupported {
        function: definition.name.clone(),
        line: stop.line.or(Some(line)),
        obstacle: stop.obstacle,
        cause: stop.cause,
    })
}

/// Leaves in `line` the last line that it got to.
fn read(module: &Module, definition: &Definition, line: &mut usize) -> Read<Function> {
    let head = &module.text[definition.range.start..definition.body];
    let mut header = Scanner::new(head, definition.line, &module.layout);
    let (signature, names) = Signature::read(&mut header)?;
    let settings = module.settings(header.rest());
    if let Some(attribute) = settings.refused {
        return Err(Stop::no_model(format!("the attribute `{attribute}`")));
    }

    let body = &module.text[definition.body + 1..definition.range.end];
    let function = Function::new(&definition.name, module.context().clone());
    let mut translator = Translator {
        module,
        convention: targets::convention(function.target()),
        settings,
        text: Scanner::new(body, *line + source::newlines(head.as_bytes()), &module.layout),
        code: Builder::new(function, *line),
        values: Values::default(),
        blocks: Blocks::default(),
        exit: Exit::new(signature.result.clone()),
        argument_list: Regs::new(),
        positions: FxHashMap::default(),
        result_name: None,
        next_number: 0,
        depth: 0,
    };
    let outcome = translator.enter(signature, names).and_then(|()| translator.body());
    *line = translator.code.line;
    outcome?;

    let function = translator.code.function;
    match verify(&function) {
        Ok(()) => Ok(function),
        Err(error) => Err(Stop {
            obstacle: Obstacle::Invalid,
            line: error.line,
            cause: error.rule.to_owned(),
        }),
    }
}

impl<'a> Translator<'a> {
    fn body(&mut self) -> Read {
        loop {
            self.code.line = self.text.line;
            let label = self.text.label();
            let name = self.numbered(label);
            self.start_block(name)?;
            while !self.blocks.is_closed {
                self.instruction()?;
            }
            if self.text.starts_with("}") || self.text.eat_word("uselistorder") {
                break;
            }
        }
        self.values.require_all_defined()?;
        self.finish_blocks()
    }

    /// The given name, or else the next number.
    fn numbered(&mut self, name: Option<Name<'a>>) -> Name<'a> {
        let name = name.unwrap_or(Name::Numbered(self.next_number));
        if let Name::Numbered(number) = name {
            self.next_number = number.saturating_add(1);
        }
        name
    }

    fn instruction(&mut self) -> Read {
        self.code.line = self.text.line;
        if self.text.starts_with("%") {
            self.result_name = Some(self.text.local_name()?);
            self.text.expect("=")?;
        }
        let result = self.operation()?;
        self.metadata()?;
        match (result, self.result_name.take()) {
            (Some(value), name) => {
                let name = self.numbered(name);
                self.define(name, value)
            }
            (None, Some(name)) => Err(Stop::invalid(format!("`{name}` names no value"))),
            (None, None) => Ok(()),
        }
    }

    /// Reads an instruction from its opcode on, and gives its result if it has one.
    fn operation(&mut self) -> Read<Option<Regs>> {
        let start = self.text.clone();
        let value = match self.text.word() {
            "ret" => return self.ret().map(|()| None),
            "br" => return self.branch().map(|()| None),
            "switch" => return self.switch().map(|()| None),
            "indirectbr" => return self.indirect_branch().map(|()| None),
            "resume" => return self.resume().map(|()| None),
            "store" => return self.store().map(|()| None),
            "fence" => return self.fence().map(|()| None),
            "unreachable" => {
                self.unreachable();
                return Ok(None);
            }
            "tail" | "notail" | "musttail" => {
                self.text.expect_word("call")?;
                return self.call();
            }
            "call" => return self.call(),
            "invoke" => return self.invoke(),
            "phi" => self.phi()?,
            "landingpad" => self.landing_pad()?,
            "alloca" => self.alloca()?,
            "load" => self.load()?,
            "cmpxchg" => self.compare_exchange()?,
            "atomicrmw" => self.atomic_update()?,
            word @ ("va_arg" | "callbr" | "catchswitch" | "catchpad" | "catchret"
            | "cleanuppad" | "cleanupret") => {
                return Err(Stop::no_model(format!("the instruction `{word}`")));
            }
            word => self.computation(word)?.ok_or_else(|| start.expected("an instruction"))?,
        };
        Ok(Some(value))
    }

    /// Takes the flags ahead, such as `nsw` and `fast`.
    fn flags(&mut self) -> InstFlags {
        let flag = |word: &str| match word {
            "fast" => Some(InstFlags::FAST_MATH),
            "inbounds" => Some(InstFlags::INBOUNDS | InstFlags::NUSW),
            _ => {
                let &(flag, _) =
                    InstFlags::KEYWORDS.iter().find(|(_, keyword)| *keyword == word)?;
                (InstFlags::POISON | InstFlags::FAST_MATH).contains(flag).then_some(flag)
            }
        };
        let mut flags = InstFlags::empty();
        while let Some(next) = self.text.keyword(flag) {
            flags |= next;
        }
        flags
    }
}
