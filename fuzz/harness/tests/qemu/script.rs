//! What the interpreter says a run must show, in a form that a processor can replay.
//!
//! A run *stops* at its entry, at each call and at its return. At a stop, the processor hands over
//! its argument registers and every chunk of memory near an access of the run, and takes those that
//! the interpreter went on with. So callees and lazy memory need no second implementation.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use mirdiff_interp::{Halt, Input, Machine, Program, Value};
use mirdiff_mir::{
    Function, Inst, Int, Opcode, Operand, PhysReg, Position, Target, Traits, Ty, VReg,
};

/// The memory that the processor has: room for pointer arguments, then the interpreter's objects.
pub const MAPPED: Range<u64> = 0x59f0_0000..0x5b00_0000;
const FUEL: u64 = 20_000;
const JUNK: u128 = u128::MAX / 0xff * 0xa5;
const ANYTHING: Value = Value { bits: 0, undef: u128::MAX, poison: 0 };

/// One cell of 16 bytes for each of [`registers`], then one for each chunk.
pub struct Stop {
    pub expected: Vec<Value>,
    pub given: Vec<u128>,
}

pub struct Script {
    pub input: Input,
    /// The addresses of the chunks.
    pub chunks: Vec<u64>,
    pub stops: Vec<Stop>,
    /// The last results of each instruction that ran without jumping.
    pub results: BTreeMap<Inst, Vec<Value>>,
    pub opcodes: BTreeSet<Opcode>,
}

/// Bits of one cell at one stop that are defined, and that the processor has otherwise.
#[derive(Clone, Copy)]
pub struct Wrong {
    pub stop: usize,
    pub cell: usize,
    pub bits: u128,
}

pub fn registers() -> impl Iterator<Item = PhysReg> {
    Target::AArch64.registers().arguments.iter().flatten().copied()
}

pub fn typed_defs(function: &Function, inst: Inst) -> impl Iterator<Item = VReg> {
    let defs = function.operands(inst)[..function.def_count(inst)].iter();
    defs.filter_map(Operand::as_vreg).filter(|&reg| function.vreg(reg).ty.is_some())
}

/// A function with a dead instruction before each stop, after which a trace can look at the machine.
pub struct Watched {
    function: Function,
    pub program: Program,
}

impl Watched {
    pub fn new(function: &Function) -> Self {
        let mut watched = function.clone();
        let stops = function.all_insts().filter(|&inst| is_stop(function, inst));
        for at in stops.map(Position::Before).chain([Position::Start(function.entry())]) {
            let dead = watched.add_vreg(Ty::S1);
            watched.insert(at, Opcode::Undef, &[Operand::def(dead)]);
        }
        Self { program: Program::original(&watched).unwrap(), function: watched }
    }

    /// The script for `input`, or else for `input` with its pointers moved into mapped memory.
    pub fn script(&self, input: &Input) -> Option<Script> {
        self.script_as_given(input).or_else(|| {
            let mut moved = input.clone();
            for (param, arg) in self.program.params().iter().zip(&mut moved.args) {
                if param.ty.is_some_and(Ty::is_pointer) {
                    *arg = u128::from(MAPPED.start + 0x1_0000) | *arg & 0xffff;
                }
            }
            self.script_as_given(&moved)
        })
    }

    /// `None` unless the run returns, shows a defined bit, and makes no access that would fault.
    fn script_as_given(&self, input: &Input) -> Option<Script> {
        let Self { function, program } = self;
        let (mut chunks, mut results, mut faults) = (BTreeSet::new(), BTreeMap::new(), false);
        let mut machine = Machine::default();
        let outcome = machine.trace(program, input, FUEL, |machine, inst| {
            let lanes = |reg| machine.lanes(program, function, reg);
            results.insert(inst, typed_defs(function, inst).flat_map(lanes).collect());
            let Some(mem) = function.mem_operands(inst).first() else { return };
            let bytes = u64::from(mem.ty.map_or(1, Ty::bytes));
            for address in addresses(function, inst).map(|reg| lanes(reg)[0].bits as u64) {
                // Room for an index or a `memcpy`, and a margin that shows an access too wide.
                let near = address.saturating_sub(16) & !15..address.saturating_add(bytes + 48);
                faults |= !MAPPED.contains(&near.start) || !MAPPED.contains(&near.end);
                faults |= mem.ordering.is_some() && address % bytes != 0;
                chunks.extend(near.step_by(16));
            }
        });
        if faults || outcome.halt != Halt::Returned {
            return None;
        }
        let reached = function.blocks().iter().filter(|&&block| machine.reached(block));
        let opcodes = reached.flat_map(|&block| function.insts(block));
        let opcodes = opcodes.map(|inst| function.opcode(inst)).collect();
        let chunks = Vec::from_iter(chunks);
        let (stops, _) = self.stops(input, &chunks);
        let script = Script { input: input.clone(), chunks, stops, results, opcodes };
        script.shows_something().then_some(script)
    }

    /// The stops of a run, and whether it got as far as to return.
    pub fn stops(&self, input: &Input, chunks: &[u64]) -> (Vec<Stop>, bool) {
        let Self { function, program } = self;
        let (mut stops, mut machine) = (Vec::<Stop>::new(), Machine::default());
        let cells = registers().count() + chunks.len();
        let outcome = machine.trace(program, input, FUEL, |machine, inst| {
            let memory = chunks.iter().map(|&address| machine.bytes(program, address, 16));
            let memory = memory.map(|chunk| chunk.unwrap_or(Value::new(JUNK)));
            let is_entry = Some(inst) == function.first_inst(function.entry());
            if is_entry {
                stops.push(Stop { expected: vec![ANYTHING; cells], given: Vec::new() });
            }
            if is_entry || is_stop(function, inst) {
                let held = registers().map(|root| machine.register(program, root));
                let state = held.map(|value| value.unwrap_or(ANYTHING)).chain(memory);
                stops.last_mut().unwrap().given = state.map(with_junk).collect();
            } else if let Some(stop) = function.next_inst(inst).filter(|&at| is_stop(function, at))
            {
                let passed = registers().map(|root| self.passed(machine, stop, root));
                stops
                    .push(Stop { expected: passed.chain(memory).collect(), given: vec![0; cells] });
            }
        });
        let has_returned = outcome.halt == Halt::Returned;
        (stops, has_returned)
    }

    /// The part of `root` that a call or a return reads. The rest may be anything.
    fn passed(&self, machine: &Machine, stop: Inst, root: PhysReg) -> Value {
        let regs = &self.function.registers().regs;
        let reads = self.function.reg_operands(stop).filter(|(_, operand)| operand.reads());
        let part = reads.filter_map(|(_, operand)| operand.phys()).find(|&r| regs[r].root == root);
        part.zip(machine.register(&self.program, root)).map_or(ANYTHING, |(part, value)| Value {
            undef: value.undef | u128::MAX.unbounded_shl(regs[part].bits),
            ..value
        })
    }

    /// `function` with the interpreter's address in place of each variable and stack object, as code
    /// may compute with an address. It is this function, or what a pass made of it.
    pub fn pinned(&self, function: &Function, scripts: &[Script]) -> Function {
        let program = Program::transformed(function, &self.program).unwrap();
        let is_object = |&inst: &Inst| {
            matches!(function.opcode(inst), Opcode::GlobalValue | Opcode::FrameIndex)
        };
        // One that no script reaches needs no address.
        let objects = function.all_insts().filter(is_object);
        let mut addresses: BTreeMap<_, _> = objects.map(|inst| (inst, 0)).collect();
        for script in scripts {
            Machine::default().trace(&program, &script.input, 32 * FUEL, |machine, inst| {
                if let Some(address) = addresses.get_mut(&inst) {
                    let reg = typed_defs(function, inst).next().unwrap();
                    *address = machine.lanes(&program, function, reg)[0].bits;
                }
            });
        }
        let mut pinned = function.clone();
        for (inst, address) in addresses {
            pinned.set_operand(inst, 1, Operand::Int(Int::new(64, address)));
            pinned.set_opcode(inst, Opcode::Constant);
        }
        pinned
    }
}

fn is_stop(function: &Function, inst: Inst) -> bool {
    function.opcode(inst).is(Traits::CALL | Traits::RETURN)
}

fn with_junk(value: Value) -> u128 {
    value.bits & !value.unknown() | JUNK & value.unknown()
}

/// The pointers that an access goes through, without one that it only loads or stores.
fn addresses(function: &Function, inst: Inst) -> impl Iterator<Item = VReg> {
    let is_store = matches!(function.opcode(inst), Opcode::Store | Opcode::IndexedStore);
    let inputs = &function.operands(inst)[function.def_count(inst) + usize::from(is_store)..];
    inputs.iter().filter_map(Operand::as_vreg).filter(|&reg| function.ty(reg).is_pointer())
}

impl Script {
    /// Whether a defined bit is passed in a register, or changes in memory.
    fn shows_something(&self) -> bool {
        let first_chunk = registers().count();
        self.stops.windows(2).any(|pair| {
            pair[1].expected.iter().zip(&pair[0].given).enumerate().any(|(cell, (now, before))| {
                let shown = if cell < first_chunk { u128::MAX } else { now.bits ^ before };
                shown & !now.unknown() != 0
            })
        })
    }

    /// Both sides of a difference, with zeros for the bits that are not compared.
    pub fn describe(&self, Wrong { stop, cell, .. }: Wrong, seen: &[Vec<u128>]) -> String {
        let place = match registers().nth(cell) {
            Some(reg) => format!("${}", Target::AArch64.registers().regs[reg].name),
            None => format!("memory at {:#x}", self.chunks[cell - registers().count()]),
        };
        let when = match stop + 1 == self.stops.len() {
            true => "on return".into(),
            false => format!("at call {stop}"),
        };
        let expected = self.stops[stop].expected[cell];
        let [actual, expected] = [seen[stop][cell], expected.bits].map(|b| b & !expected.unknown());
        format!("{when}, {place} is {actual:#x}, not {expected:#x}")
    }
}

/// Compares every defined bit of `stops` with what the processor had there.
pub fn differences(stops: &[Stop], seen: &[Vec<u128>]) -> Vec<Wrong> {
    let cells =
        stops.iter().zip(seen).enumerate().flat_map(|(stop, (Stop { expected, .. }, seen))| {
            expected.iter().zip(seen).enumerate().map(move |(cell, (expected, seen))| Wrong {
                stop,
                cell,
                bits: expected.wrong_bits(*seen),
            })
        });
    cells.filter(|wrong| wrong.bits != 0).collect()
}
