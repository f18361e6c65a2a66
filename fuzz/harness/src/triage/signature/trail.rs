//! One run of a machine function, with its moves seen through.
//!
//! Copies, spills and locals only carry bytes about. What is left is a list of *steps*, each
//! with the bytes that it read, and each byte knows where it was made. A pass that only moves values
//! must leave that list as it was, so two trails show where one went wrong.

use mirdiff_interp::{Input, Label, Machine, Program, Value, Went};
use mirdiff_mir::{
    Block, Function, Inst, Opcode, Operand, PhysReg, Reg, RegFlags, RegOperand, StackKind,
    StackSlot, Traits, VReg,
};
use rustc_hash::FxHashMap;

use crate::targets::hooks;

/// The widest register.
const BYTES: usize = 16;
/// A run is followed no further, as comparing two takes quadratic time.
const MOST_STEPS: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    /// The argument with this index.
    Argument(usize),
    /// A step, and which of its results.
    Step {
        step: usize,
        result: usize,
    },
    Undefined(Loss),
}

/// Why a byte is undefined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Loss {
    Unwritten,
    MarkedUndef,
    /// It went through a register that is too narrow for it.
    Narrowed,
    Clobbered,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Byte {
    pub source: Source,
    /// Its position in the value that it came from.
    pub position: usize,
    /// Its bits, and which of them are defined. `None` if the trace does not show them.
    bits: Option<(u8, u8)>,
    /// The last instruction that wrote another part of a register that it was in.
    pub outlived: Option<Inst>,
}

impl Byte {
    fn undefined(loss: Loss) -> Self {
        let source = Source::Undefined(loss);
        Self { source, position: 0, bits: Some((0, 0)), outlived: None }
    }

    fn all_of(source: Source, value: Option<Value>) -> Vec<Self> {
        let byte = |position: usize| {
            let cut = |bits: u128| (bits >> (8 * position)) as u8;
            let bits = value.map(|value| (cut(value.bits), !cut(value.undef | value.poison)));
            Self { source, position, bits, outlived: None }
        };
        (0..BYTES).map(byte).collect()
    }

    /// Whether `actual` will do where this byte is expected.
    pub fn allows(self, actual: Self) -> bool {
        let Some(((want, needed), (got, defined))) = self.bits.zip(actual.bits) else {
            return true;
        };
        needed & (!defined | (want ^ got)) == 0
    }
}

pub(super) struct Step {
    pub inst: Inst,
    pub inputs: Vec<Vec<Byte>>,
}

/// The steps that `function` takes on `input`.
pub(super) fn follow(function: &Function, program: &Program, input: &Input) -> Vec<Step> {
    let mut follower =
        Follower { function, program, homes: FxHashMap::default(), steps: Vec::new(), block: None };
    for (index, (param, &value)) in program.params().iter().zip(&input.args).enumerate() {
        let span = match param.label {
            Label::Reg(reg) => follower.span(RegOperand::new(reg, RegFlags::DEF)),
            Label::Index(local) => Some(Span::whole(Home::Local(local.into()))),
            Label::Stack(_) => None,
        };
        let bytes = Byte::all_of(Source::Argument(index), Some(Value::new(value)));
        follower.write(span, &bytes);
    }
    Machine::default().trace_all(program, input, 8 * MOST_STEPS as u64, |machine, inst, went| {
        if follower.steps.len() < MOST_STEPS {
            follower.take(machine, inst, went);
        }
    });
    follower.steps
}

/// The bytes of a spill slot that `inst` reads or writes.
fn spill_slot(function: &Function, inst: Inst) -> Option<Span> {
    let operands = function.operands(inst);
    let index = operands.iter().position(|operand| matches!(operand, Operand::Stack(_)))?;
    let Operand::Stack(slot) = operands[index] else { return None };
    if function.frame.stack[slot].kind != StackKind::Spill {
        return None;
    }
    let start = hooks(function.target()).stack_offset(function, inst, index) as usize % BYTES;
    let bytes = match function.mem_operands(inst).first().and_then(|mem| mem.ty) {
        Some(accessed) => accessed.bits() as usize / 8,
        None => function.frame.stack[slot].bytes as usize,
    };
    Some(Span { home: Home::Slot(slot), start, end: BYTES.min(start + bytes) })
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Home {
    Virtual(VReg),
    /// A root register.
    Physical(PhysReg),
    Slot(StackSlot),
    Local(i64),
}

#[derive(Clone, Copy)]
struct Span {
    home: Home,
    start: usize,
    end: usize,
}

impl Span {
    fn whole(home: Home) -> Self {
        Self { home, start: 0, end: BYTES }
    }
}

struct Follower<'a> {
    function: &'a Function,
    program: &'a Program,
    homes: FxHashMap<Home, [Byte; BYTES]>,
    steps: Vec<Step>,
    /// That of the last instruction other than a PHI.
    block: Option<Block>,
}

impl Follower<'_> {
    /// `None` for a register that holds no value of the program's.
    fn span(&self, operand: RegOperand) -> Option<Span> {
        let registers = self.function.registers();
        let (home, offset, bits) = match operand.reg {
            Reg::None => return None,
            Reg::Physical(reg) => {
                let desc = &registers.regs[reg];
                if desc.reserved || desc.bits == 0 {
                    return None;
                }
                (Home::Physical(desc.root), desc.offset, desc.bits)
            }
            Reg::Virtual(reg) => match operand.sub.map(|sub| &registers.sub_regs[sub]) {
                Some(sub) => (Home::Virtual(reg), sub.offset, sub.bits),
                None => {
                    (Home::Virtual(reg), 0, registers.classes[self.function.vreg(reg).class?].bits)
                }
            },
        };
        let start = offset as usize / 8;
        Some(Span { home, start, end: BYTES.min(start + bits.div_ceil(8) as usize) })
    }

    fn bytes(&self, span: Span) -> Vec<Byte> {
        let unwritten = [Byte::undefined(Loss::Unwritten); BYTES];
        self.homes.get(&span.home).unwrap_or(&unwritten)[span.start..span.end].to_vec()
    }

    fn read(&self, operand: RegOperand) -> Option<Vec<Byte>> {
        let mut bytes = self.bytes(self.span(operand)?);
        if operand.is_undef() {
            bytes.fill(Byte::undefined(Loss::MarkedUndef));
        }
        Some(bytes)
    }

    fn write(&mut self, span: Option<Span>, bytes: &[Byte]) {
        let Some(Span { home, start, end }) = span else { return };
        let held = self.homes.entry(home).or_insert([Byte::undefined(Loss::Unwritten); BYTES]);
        for (position, byte) in held[start..end].iter_mut().enumerate() {
            *byte = bytes.get(position).copied().unwrap_or(Byte::undefined(Loss::Narrowed));
        }
    }

    fn define(&mut self, inst: Inst, def: RegOperand, bytes: &[Byte]) {
        let span = self.span(def);
        if def.sub.is_some()
            && let Some(held) = span.and_then(|span| self.homes.get_mut(&span.home))
        {
            if def.is_undef() {
                held.fill(Byte::undefined(Loss::MarkedUndef));
            }
            held.iter_mut().for_each(|byte| byte.outlived = Some(inst));
        }
        self.write(span, bytes);
    }

    fn take(&mut self, machine: &Machine, inst: Inst, went: Went) {
        let function = self.function;
        let opcode = function.opcode(inst);
        if function.is_move(inst) {
            self.carry(inst);
        } else if !opcode.is(Traits::DEBUG) {
            self.compute(machine, inst, went);
        }
        if !opcode.is(Traits::PHI) {
            self.block = Some(function.block_of(inst));
        }
    }

    fn carry(&mut self, inst: Inst) {
        let function = self.function;
        let opcode = function.opcode(inst);
        let store = match hooks(function.target()).local(function, inst) {
            Some(local) => Some(Span::whole(Home::Local(local))),
            None => spill_slot(function, inst),
        };
        let explicit = || {
            let operands = function.reg_operands(inst).map(|(_, operand)| operand);
            operands.filter(|operand| !operand.is_implicit())
        };
        let from_register = if opcode.is(Traits::PHI) {
            let mut inputs = function.phi_inputs(inst);
            inputs
                .find(|&(_, from)| Some(from) == self.block)
                .and_then(|(input, _)| self.read(input))
        } else {
            explicit().filter(|operand| !operand.is_def()).find_map(|input| self.read(input))
        };
        let bytes = match (from_register, store) {
            (Some(bytes), _) => {
                self.write(store, &bytes);
                bytes
            }
            (None, Some(store)) => self.bytes(store),
            (None, None) => vec![Byte::undefined(Loss::Unwritten); BYTES],
        };
        for def in explicit().filter(|operand| operand.is_def()) {
            self.define(inst, def, &bytes);
        }
    }

    fn compute(&mut self, machine: &Machine, inst: Inst, went: Went) {
        let (function, step) = (self.function, self.steps.len());
        let operands = || function.reg_operands(inst).map(|(_, operand)| operand);
        let uses = operands().filter(|operand| !operand.is_def());
        let mut inputs: Vec<_> = uses.filter_map(|operand| self.read(operand)).collect();
        if let Some(slot) = spill_slot(function, inst) {
            if function.opcode(inst).is(Traits::LOADS) {
                inputs.push(self.bytes(slot));
            }
            if function.opcode(inst).is(Traits::STORES) {
                self.write(Some(slot), &Byte::all_of(Source::Step { step, result: 0 }, None));
            }
        }
        self.steps.push(Step { inst, inputs });

        for operand in function.operands(inst) {
            let Operand::RegMask(mask) = *operand else { continue };
            for (home, held) in &mut self.homes {
                if matches!(*home, Home::Physical(root) if !function.registers().preserves(mask, root))
                {
                    held.fill(Byte::undefined(Loss::Clobbered));
                }
            }
        }
        for (result, def) in operands().filter(|operand| operand.is_def()).enumerate() {
            let Some(span) = self.span(def) else { continue };
            // Only an `asm goto` both jumps and has results.
            let is_set = went == Went::On || function.opcode(inst) == Opcode::InlineAsmBr;
            let whole = match span.home {
                _ if !is_set => None,
                Home::Virtual(reg) => machine.lanes(self.program, function, reg).first().copied(),
                Home::Physical(root) => machine.register(self.program, root),
                Home::Slot(_) | Home::Local(_) => None,
            };
            let mut bytes = Byte::all_of(Source::Step { step, result }, whole);
            bytes.drain(..span.start);
            bytes.iter_mut().for_each(|byte| byte.position -= span.start);
            self.define(inst, def, &bytes);
        }
    }
}
