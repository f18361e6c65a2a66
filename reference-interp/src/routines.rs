//! The functions of the C library and of the compiler's runtime that stand for operations. A back end may
//! turn an operation into a call of one, or the reverse, so these are run and are no events.

use mirdiff_mir::PhysReg;
use smallvec::{SmallVec, smallvec};

use crate::access::Access;
use crate::bulk::{BulkKind, Transfer};
use crate::calls::Call;
use crate::primitives::float::{Float, Library, NanRule, Rounding};
use crate::primitives::integer::{Integer, Sign};
use crate::primitives::{Compute, FloatCompute, Slot, Wide};
use crate::value::mask;
use crate::{Halt, Label, Machine, Program, Ub, Value};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Routine {
    Bulk(BulkKind),
    Zero,
    /// `memcmp`, or `bcmp`.
    Compare,
    Float {
        operation: Float,
        inputs: usize,
        bits: u32,
    },
    /// A float and an `int`.
    Scale {
        operation: Float,
        bits: u32,
    },
    /// `fabs`, or with two inputs `copysign`.
    Sign {
        inputs: usize,
        bits: u32,
    },
    /// On 128 bits. The count of a shift is an `int`.
    Wide(Integer),
}

impl Routine {
    /// `name` has no sigil.
    pub fn named(name: &str) -> Option<Self> {
        use Sign::*;
        Some(match name {
            "memcpy" => Self::Bulk(BulkKind::Copy),
            "memmove" => Self::Bulk(BulkKind::Move),
            "memset" => Self::Bulk(BulkKind::Set),
            "bzero" => Self::Zero,
            "memcmp" | "bcmp" => Self::Compare,
            "__multi3" => Self::Wide(Integer::Mul),
            "__divti3" => Self::Wide(Integer::Div(Signed)),
            "__udivti3" => Self::Wide(Integer::Div(Unsigned)),
            "__modti3" => Self::Wide(Integer::Rem(Signed)),
            "__umodti3" => Self::Wide(Integer::Rem(Unsigned)),
            "__ashlti3" => Self::Wide(Integer::ShiftLeft),
            "__ashrti3" => Self::Wide(Integer::ShiftRight(Signed)),
            "__lshrti3" => Self::Wide(Integer::ShiftRight(Unsigned)),
            "__powisf2" => Self::Scale { operation: Float::PowerOfInteger, bits: 32 },
            "__powidf2" => Self::Scale { operation: Float::PowerOfInteger, bits: 64 },
            _ => Self::of_floats(name, 64)
                .or_else(|| Self::of_floats(name.strip_suffix('f')?, 32))?,
        })
    }

    fn of_floats(name: &str, bits: u32) -> Option<Self> {
        use Library::*;
        let (operation, inputs) = match name {
            "fabs" => return Some(Self::Sign { inputs: 1, bits }),
            "copysign" => return Some(Self::Sign { inputs: 2, bits }),
            "ldexp" => return Some(Self::Scale { operation: Float::ScaleByPowerOfTwo, bits }),
            "fma" => (Float::MulAdd, 3),
            "fmod" => (Float::Rem, 2),
            "fmin" => (Float::Least(NanRule::Vague), 2),
            "fmax" => (Float::Greatest(NanRule::Vague), 2),
            "pow" => (Float::Library(Pow), 2),
            "atan2" => (Float::Library(Atan2), 2),
            "sqrt" => (Float::Sqrt, 1),
            "ceil" => (Float::Round(Rounding::Up), 1),
            "floor" => (Float::Round(Rounding::Down), 1),
            "trunc" => (Float::Round(Rounding::TowardsZero), 1),
            "round" => (Float::Round(Rounding::TiesAway), 1),
            "rint" | "nearbyint" | "roundeven" => (Float::Round(Rounding::TiesToEven), 1),
            _ => {
                let names =
                    "exp exp2 exp10 log log2 log10 sin cos tan asin acos atan sinh cosh tanh";
                let functions = [
                    Exp, Exp2, Exp10, Log, Log2, Log10, Sin, Cos, Tan, Asin, Acos, Atan, Sinh,
                    Cosh, Tanh,
                ];
                let (_, function) =
                    names.split(' ').zip(functions).find(|&(own, _)| own == name)?;
                (Float::Library(function), 1)
            }
        };
        Some(Self::Float { operation, inputs, bits })
    }
}

/// Which registers carry a value. On a target without any, all values are numbered together.
#[derive(Clone, Copy)]
enum Class {
    Integer,
    Float,
}

/// The arguments of one call, from the first on.
struct Arguments<'a> {
    machine: &'a Machine,
    program: &'a Program,
    call: &'a Call,
    taken: [usize; 2],
}

impl Arguments<'_> {
    /// The low `bits` of the next argument. `None` if the call has no such argument.
    fn next(&mut self, class: Class, bits: u32) -> Option<Wide> {
        let registers = self.program.registers?;
        let roots = &registers.arguments[class as usize];
        let taken = &mut self.taken[if roots.is_empty() { 0 } else { class as usize }];
        let is_wanted = |label: Label| match label {
            Label::Reg(reg) => roots.get(*taken) == Some(&registers.regs[reg].root),
            _ => roots.is_empty() && label == Label::Index(*taken as u32),
        };
        let arguments = self.program.labelled(&self.call.arguments).iter();
        let wanted = arguments.filter(|&&(label, place)| is_wanted(label) && place.bits() >= bits);
        let place = wanted.map(|&(_, place)| place.field(0, bits)).next()?;
        *taken += 1;
        Some(self.machine.slots.read(place))
    }

    fn pointer(&mut self) -> Option<Wide> {
        self.next(Class::Integer, self.program.pointer_bits)
    }

    fn wide(&mut self) -> Option<Wide> {
        let (low, high) = (self.next(Class::Integer, 64)?, self.next(Class::Integer, 64)?);
        Some(Wide { bits: low.bits | high.bits << 64, unknown: low.unknown | high.unknown << 64 })
    }

    fn floats(&mut self, count: usize, bits: u32) -> Option<SmallVec<[Wide; 3]>> {
        (0..count).map(|_| self.next(Class::Float, bits)).collect()
    }

    /// Those that `routine` takes. Without registers, a wide result goes where the first one points.
    fn of(&mut self, routine: Routine) -> Option<SmallVec<[Wide; 3]>> {
        Some(match routine {
            Routine::Bulk(BulkKind::Set) => {
                smallvec![self.pointer()?, self.next(Class::Integer, 8)?, self.pointer()?]
            }
            Routine::Bulk(_) | Routine::Compare => {
                smallvec![self.pointer()?, self.pointer()?, self.pointer()?]
            }
            Routine::Zero => smallvec![self.pointer()?, Wide::new(0), self.pointer()?],
            Routine::Float { inputs, bits, .. } | Routine::Sign { inputs, bits } => {
                self.floats(inputs, bits)?
            }
            Routine::Scale { bits, .. } => {
                smallvec![self.next(Class::Float, bits)?, self.next(Class::Integer, 32)?]
            }
            Routine::Wide(operation) => {
                let has_registers = !self.program.registers?.arguments[0].is_empty();
                let result = if has_registers { Wide::new(0) } else { self.pointer()? };
                let first = self.wide()?;
                let second = match operation {
                    Integer::ShiftLeft | Integer::ShiftRight(_) => self.next(Class::Integer, 32)?,
                    _ => self.wide()?,
                };
                smallvec![first, second, result]
            }
        })
    }
}

/// Values, each with its width, in the order of the registers of their class.
type Results = (Class, SmallVec<[(Wide, u32); 2]>);

impl Machine {
    /// Runs a call of `routine`. `None` if its arguments show it to be some other function of that name.
    pub(crate) fn run_routine(
        &mut self,
        program: &Program,
        call: &Call,
        routine: Routine,
    ) -> Option<Result<(), Halt>> {
        let arguments = Arguments { machine: self, program, call, taken: [0; 2] }.of(routine)?;
        self.last_call = None;
        Some(
            self.compute(program, routine, &arguments)
                .and_then(|results| self.give(program, call, results)),
        )
    }

    fn compute(
        &mut self,
        program: &Program,
        routine: Routine,
        arguments: &[Wide],
    ) -> Result<Results, Halt> {
        let at = |index: usize| arguments.get(index).copied().unwrap_or_default();
        let float = |operation, bits: u32, input_bits| {
            let (to, inputs) = (Slot::default(), [Slot::default(); 3]);
            let compute =
                FloatCompute { operation, to, result_bits: bits as u8, inputs, input_bits };
            (
                Class::Float,
                smallvec![(compute.evaluate([0, 1, 2].map(at), program.code.is_original), bits)],
            )
        };
        let transfer =
            |kind| Transfer { kind, to: at(0), source: at(1), length: at(2), align_log2: [0; 2] };
        Ok(match routine {
            Routine::Bulk(kind) => {
                self.transfer(program, transfer(kind))?;
                (Class::Integer, smallvec![(at(0), program.pointer_bits)])
            }
            Routine::Zero => {
                self.transfer(program, transfer(BulkKind::Set))?;
                (Class::Integer, SmallVec::new())
            }
            Routine::Compare => {
                (Class::Integer, smallvec![(self.compare(program, [0, 1, 2].map(at))?, 32)])
            }
            Routine::Float { operation, inputs, bits } => float(
                operation,
                bits,
                [0, 1, 2].map(|index| if index < inputs { bits as u8 } else { 0 }),
            ),
            Routine::Scale { operation, bits } => {
                let (class, mut results): Results = float(operation, bits, [bits as u8, 32, 0]);
                if operation == Float::PowerOfInteger && self.tracking {
                    results[0].0 = Wide::UNDEFINED;
                }
                (class, results)
            }
            Routine::Sign { bits, .. } => {
                let join = |own: u128, other: u128| own & mask(bits - 1) | other & 1 << (bits - 1);
                let (value, unknown) =
                    (join(at(0).bits, at(1).bits), join(at(0).unknown, at(1).unknown));
                (Class::Float, smallvec![(Wide { bits: value, unknown }, bits)])
            }
            Routine::Wide(operation) => {
                if matches!(operation, Integer::Div(_) | Integer::Rem(_))
                    && at(1).defined().is_none_or(|by| by == 0)
                {
                    return Err(Ub::Division.into());
                }
                let (to, inputs) = (Slot::default(), [Slot::default(); 2]);
                let result = Compute { operation, bits: 128, result_bits: 128, to, inputs }
                    .evaluate(at(0), at(1));
                if program.registers.is_some_and(|registers| registers.arguments[0].is_empty()) {
                    let address = at(2).defined().ok_or(Ub::Address)? as u64;
                    self.store_at(program, address, Access::new(16, None), result.into())?;
                    return Ok((Class::Integer, SmallVec::new()));
                }
                let half = |shift: u32| {
                    (Wide { bits: result.bits >> shift, unknown: result.unknown >> shift }, 64)
                };
                (Class::Integer, smallvec![half(0), half(64)])
            }
        })
    }

    /// Only the sign of the result is specified. The two sides get different sizes, so that an original
    /// which shows the size differs from itself, and shows nothing.
    fn compare(&mut self, program: &Program, arguments: [Wide; 3]) -> Result<Wide, Halt> {
        let [Some(first), Some(second), Some(length)] =
            arguments.map(|value| value.defined().map(|bits| bits as u64))
        else {
            return Err(Ub::Address.into());
        };
        self.burn(length / 16)?;
        for address in [first, second].into_iter().filter(|_| length > 0) {
            self.require_range(&program.layout, address, length, 0)?;
            self.outcome.footprint.note_range(address, length, program.promises.acquires);
        }
        for offset in (0..length).step_by(16) {
            let bytes = (length - offset).min(16) as u32;
            let [a, b] = [first, second]
                .map(|start| self.memory.read(&program.layout, start + offset, bytes));
            let (a, b): (Value, Value) = (a?, b?);
            if self.tracking && a.unknown() | b.unknown() != 0 {
                return Ok(Wide::UNDEFINED);
            }
            if a.bits != b.bits {
                let size: i32 = if self.tracking { 1 } else { 0x55 };
                let is_less = a.bits.swap_bytes() < b.bits.swap_bytes();
                return Ok(Wide::new((if is_less { -size } else { size } as u32).into()));
            }
        }
        Ok(Wide::new(0))
    }

    /// Puts the results in their registers. After a tail call, they are the function's own.
    fn give(
        &mut self,
        program: &Program,
        call: &Call,
        (class, results): Results,
    ) -> Result<(), Halt> {
        let registers = program.registers.expect("it had arguments");
        let position = |label: Label| match label {
            Label::Reg(reg) => {
                let root: PhysReg = registers.regs[reg].root;
                registers.results[class as usize].iter().position(|&own| own == root)
            }
            Label::Index(index) => Some(index as usize),
            Label::Stack(_) => None,
        };
        let value_for = |machine: &mut Self, label| {
            let rest = machine.undefined();
            let Some(&(value, bits)) = position(label).and_then(|index| results.get(index)) else {
                return rest;
            };
            let blend = |own: u128, other: u128| own & mask(bits) | other & !mask(bits);
            Wide { bits: blend(value.bits, rest.bits), unknown: blend(value.unknown, rest.unknown) }
        };
        if call.is_tail {
            let named = registers
                .regs
                .iter()
                .filter(|(reg, desc)| desc.offset == 0 && position(Label::Reg(*reg)).is_some());
            // The original can't know how wide its own result is, so it shows only the routine's.
            for (reg, desc) in named {
                let value = value_for(self, Label::Reg(reg)).truncated(desc.bits.min(128));
                if !self.tracking || value.unknown == 0 && desc.bits == 8 {
                    self.outcome.values.push((Label::Reg(reg), value.into()));
                }
            }
            self.finish(program, &(0..0));
            return Err(Halt::Returned);
        }
        if let Some(mask) = call.mask {
            self.clobber(program, mask);
        }
        for &(label, place) in program.labelled(&call.results) {
            let value = if label == Label::THROWS { Wide::new(0) } else { value_for(self, label) };
            self.slots.write(place, value);
        }
        self.lose_stack_below(program)
    }
}
