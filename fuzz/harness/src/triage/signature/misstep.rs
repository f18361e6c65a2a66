//! Says what a pass that moves values did wrong, from the [trails](super::trail) of a run that shows it.
//!
//! Each step of the output is paired with the step of the original that it stands for. The first
//! that reads a wrong byte tells which value went astray, and what came in its place. What the pass
//! did rightly on the way, such as a spill, leaves no mark.

use mirdiff_generator::NamedInput;
use mirdiff_interp::Program;
use mirdiff_mir::{Function, Inst, Opcode, Operand, Traits};

use super::Phrases;
use super::trail::{self, Byte, Loss, Source, Step};

/// `None` if an instruction itself was rewritten, which the text shows better than a run does.
pub(super) fn describe(before: &Function, after: &Function, input: &NamedInput) -> Option<Phrases> {
    let original = Program::watched(before, None).ok()?;
    let transformed = Program::watched(after, Some(&original)).ok()?;
    let input = input.bind(before.target(), original.params());
    let mut commuted = before.clone();
    for inst in before.all_insts().filter(|&inst| before.commutable(inst).is_some()) {
        commuted.commute(inst);
    }
    let mut pairing = Pairing {
        before,
        commuted,
        after,
        old: trail::follow(before, &original, &input),
        new: trail::follow(after, &transformed, &input),
        partners: Vec::new(),
    };
    match pairing.pair_steps() {
        Some((expected, actual)) => pairing.wrong_byte(expected, actual),
        None => pairing.wrong_order(),
    }
}

struct Pairing<'a> {
    before: &'a Function,
    /// The original, with every instruction commuted that can be.
    commuted: Function,
    after: &'a Function,
    old: Vec<Step>,
    new: Vec<Step>,
    /// For each new step, the old one that it stands for.
    partners: Vec<Option<usize>>,
}

/// What an instruction does, apart from its registers.
#[derive(PartialEq)]
struct Operation<'a> {
    opcode: Opcode,
    numbers: Vec<i64>,
    symbols: Vec<&'a str>,
}

impl<'a> Operation<'a> {
    fn of(function: &'a Function, inst: Inst) -> Self {
        let (mut numbers, mut symbols) = (Vec::new(), Vec::new());
        for operand in function.operands(inst) {
            match operand {
                Operand::Imm(number) => numbers.push(*number),
                Operand::Symbol(symbol) => {
                    numbers.push(symbol.offset);
                    symbols.push(&*function.context.symbol(symbol.symbol).name);
                }
                _ => {}
            }
        }
        Self { opcode: function.opcode(inst), numbers, symbols }
    }
}

/// The first byte of `actual` that will not do, with the one that was expected.
fn first_wrong(expected: &[Byte], actual: &[Byte]) -> Option<(Byte, Byte)> {
    let mut pairs = expected.iter().copied().zip(actual.iter().copied());
    pairs.find(|&(expected, actual)| !expected.allows(actual))
}

impl Pairing<'_> {
    /// Returns the first wrong byte that a step reads.
    fn pair_steps(&mut self) -> Option<(Byte, Byte)> {
        let forms =
            |step: &Step| [self.before, &self.commuted].map(|own| Operation::of(own, step.inst));
        let old_forms: Vec<_> = self.old.iter().map(forms).collect();
        let mut is_taken = vec![false; self.old.len()];
        let (mut partners, mut first) = (Vec::new(), None);
        for new in &self.new {
            let operation = Operation::of(self.after, new.inst);
            let kin = operation.opcode.family();
            let related = (0..self.old.len())
                .filter(|&old| old_forms[old].iter().any(|form| form.opcode.family() == kin));
            let partner = related.min_by_key(|&old| {
                let wrong = self.wrong_inputs(&self.old[old], new).len();
                (!old_forms[old].contains(&operation), is_taken[old], wrong)
            });
            if let Some(old) = partner {
                is_taken[old] = true;
                first = first.or_else(|| self.wrong_inputs(&self.old[old], new).first().copied());
            }
            partners.push(partner);
        }
        self.partners = partners;
        first
    }

    /// Commuting and folding put inputs in another order, which is wrong only for an effect.
    fn wrong_inputs(&self, old: &Step, new: &Step) -> Vec<(Byte, Byte)> {
        let (mut expected, mut actual): (Vec<_>, Vec<_>) =
            (old.inputs.iter().collect(), new.inputs.iter().collect());
        if expected.len() != actual.len() || !self.before.has_effects(old.inst) {
            // An input with undefined bytes would take any other's match, so it goes last.
            expected.sort_by_key(|bytes| {
                bytes.iter().filter(|byte| matches!(byte.source, Source::Undefined(_))).count()
            });
            expected.retain(|expected| {
                let found =
                    actual.iter().position(|actual| first_wrong(expected, actual).is_none());
                found.map(|index| actual.remove(index)).is_none()
            });
        }
        expected
            .iter()
            .zip(actual)
            .filter_map(|(expected, actual)| first_wrong(expected, actual))
            .collect()
    }

    fn wrong_byte(&self, expected: Byte, actual: Byte) -> Option<Phrases> {
        // Where the byte that came would have been made in the original.
        let mut source = actual.source;
        if let Source::Step { step, result } = actual.source {
            let old = self.partners[step]?;
            source = Source::Step { step: old, result };
            if source == expected.source && actual.position == expected.position {
                return self.wrong_result(old, step);
            }
        }
        let mut phrases = Phrases::from([match source {
            Source::Undefined(Loss::Unwritten) => "value lost",
            Source::Undefined(Loss::MarkedUndef) => "value marked undef",
            Source::Undefined(Loss::Narrowed) => "value narrowed",
            Source::Undefined(Loss::Clobbered) => "value clobbered",
            _ if source == expected.source => "wrong part of a value",
            _ => "value replaced",
        }
        .to_owned()]);
        phrases.extend(self.history(expected, actual).map(String::from));
        Some(phrases)
    }

    /// What set the two bytes apart from ordinary results.
    fn history(&self, expected: Byte, actual: Byte) -> Option<&'static str> {
        let mut maker = None;
        if let Source::Step { step, result } = expected.source {
            maker = Some((self.old[step].inst, result));
        }
        let mut writers = maker.map(|(inst, _)| inst).into_iter().chain(expected.outlived);
        if writers.any(|inst| self.before.branch_targets(inst).next().is_some()) {
            return Some("from a branch");
        }
        if maker.is_some_and(|(inst, result)| (1..self.before.def_count(inst)).contains(&result)) {
            return Some("from a later result");
        }
        let is_lost = matches!(actual.source, Source::Undefined(_));
        match (expected.outlived.is_some(), actual.outlived.is_some()) {
            (true, false) if !is_lost => Some("by a partial def"),
            (true, _) => Some("past a partial def"),
            (false, true) if !is_lost => Some("where a partial def missed"),
            (false, _) => None,
        }
    }

    /// A step read the right bytes, and still made a wrong one.
    fn wrong_result(&self, old: usize, new: usize) -> Option<Phrases> {
        let inst = self.old[old].inst;
        if self.is_commuted(&self.old[old], &self.new[new]) {
            return Some([format!("commuted {}", self.before.opcode(inst).family())].into());
        }
        if self.before.opcode(inst).is(Traits::LOADS | Traits::CALL) {
            self.wrong_order()
        } else {
            None
        }
    }

    fn is_commuted(&self, old: &Step, new: &Step) -> bool {
        let operation = Operation::of(self.after, new.inst);
        if operation != Operation::of(self.before, old.inst)
            && operation == Operation::of(&self.commuted, old.inst)
        {
            return true;
        }
        let ([expected, ..], [first, second, ..]) = (&old.inputs[..], &new.inputs[..]) else {
            return false;
        };
        first_wrong(expected, first).is_some() && first_wrong(expected, second).is_none()
    }

    /// The first effect or load that an effect has overtaken.
    fn wrong_order(&self) -> Option<Phrases> {
        let mut accesses = Vec::new();
        for old in self.partners.iter().copied().flatten() {
            accesses
                .extend(Access::of(self.before, self.old[old].inst).map(|access| (old, access)));
        }
        for (index, &(late, moved)) in accesses.iter().enumerate() {
            for &(early, passed) in &accesses[..index] {
                let phrase = match (moved, passed) {
                    _ if early <= late => continue,
                    (Access::Load, Access::Load) => continue,
                    (Access::Load, _) | (_, Access::Load) => {
                        format!("{} moved past {}", moved.name(), passed.name())
                    }
                    _ => format!("{} moved past an effect", moved.name()),
                };
                return Some([phrase].into());
            }
        }
        None
    }
}

#[derive(Clone, Copy)]
enum Access {
    Load,
    Store,
    Call,
    Other,
}

impl Access {
    fn of(function: &Function, inst: Inst) -> Option<Self> {
        let opcode = function.opcode(inst);
        if opcode.is(Traits::TERMINATOR) {
            None
        } else if opcode.is(Traits::CALL) {
            Some(Self::Call)
        } else if opcode.is(Traits::STORES) {
            Some(Self::Store)
        } else if function.has_effects(inst) || opcode.is(Traits::TRAPS) {
            Some(Self::Other)
        } else {
            opcode.is(Traits::LOADS).then_some(Self::Load)
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Load => "load",
            Self::Store => "store",
            Self::Call => "call",
            Self::Other => "effect",
        }
    }
}
