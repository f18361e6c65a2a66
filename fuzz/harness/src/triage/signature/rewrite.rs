//! Says how a pass rewrote the instructions of a function, from the text before and after.

use mirdiff_mir::{Function, Inst, InstFlags, Opcode, Operand};

use super::{Phrases, is_scaffolding};
use crate::check::live::LiveInsts;

/// What can be told of an instruction without following its registers.
#[derive(PartialEq)]
struct Outline {
    opcode: Opcode,
    flags: InstFlags,
    predicate: Option<&'static str>,
    numbers: Vec<i128>,
    symbols: Vec<String>,
    /// Of the results, and of the memory that is accessed.
    sizes: Vec<u32>,
    is_ordered: bool,
}

impl Outline {
    fn of(function: &Function, inst: Inst) -> Self {
        let accesses = function.mem_operands(inst);
        let mut outline = Self {
            opcode: function.opcode(inst),
            flags: function.flags(inst),
            predicate: None,
            numbers: Vec::new(),
            symbols: Vec::new(),
            sizes: accesses.iter().filter_map(|mem| Some(mem.ty?.bits())).collect(),
            is_ordered: accesses.iter().any(|mem| mem.is_ordered()),
        };
        for operand in function.operands(inst) {
            match *operand {
                Operand::Imm(number) => outline.numbers.push(number.into()),
                Operand::Int(number) | Operand::Float(number) => {
                    outline.numbers.push(number.signed())
                }
                Operand::ShuffleMask(mask) => {
                    outline
                        .numbers
                        .extend(function.mask(mask).iter().map(|&lane| i128::from(lane)));
                }
                Operand::IntPredicate(predicate) => outline.predicate = Some(predicate.name()),
                Operand::FloatPredicate(predicate) => outline.predicate = Some(predicate.name()),
                Operand::Symbol(symbol) => {
                    outline.symbols.push(function.context.symbol(symbol.symbol).name.clone());
                    outline.numbers.push(symbol.offset.into());
                }
                Operand::Reg(reg) if reg.is_def() => {
                    let ty = reg.vreg().and_then(|reg| function.vreg(reg).ty);
                    outline.sizes.extend(ty.map(|ty| ty.bits()));
                }
                _ => {}
            }
        }
        outline
    }

    /// How an instruction of the same family differs from this one.
    fn edit(&self, new: &Self) -> Option<String> {
        let name = self.opcode.family();
        let gained = new.flags - self.flags;
        if self.predicate != new.predicate {
            Some(format!("{name} {} to {}", self.predicate?, new.predicate?))
        } else if !gained.is_empty() {
            let keywords = InstFlags::KEYWORDS.iter().filter(|(flag, _)| gained.contains(*flag));
            let keywords: Vec<_> = keywords.map(|&(_, keyword)| keyword).collect();
            Some(format!("{name} gains {}", keywords.join(" ")))
        } else if self.is_ordered != new.is_ordered {
            Some(format!("ordering of {name}"))
        } else if self.opcode != new.opcode {
            Some(format!("form of {name}"))
        } else if self.symbols != new.symbols {
            Some(format!("symbol of {name}"))
        } else if self.sizes != new.sizes {
            Some(format!("size of {name}"))
        } else {
            let (old, new) = self.numbers.iter().zip(&new.numbers).find(|(old, new)| old != new)?;
            Some(format!(
                "{} {}",
                if is_scaffolding(self.opcode) { "constant" } else { name },
                change(*old, *new)
            ))
        }
    }
}

/// How a number changed, in words that hold for other numbers.
fn change(old: i128, new: i128) -> &'static str {
    match new.wrapping_sub(old) {
        1 => "one more",
        -1 => "one less",
        _ => "changed",
    }
}

fn outlines(function: &Function) -> Vec<Outline> {
    let insts = LiveInsts::new(function).filter(|&inst| !function.is_move(inst));
    insts.map(|inst| Outline::of(function, inst)).collect()
}

/// Empty if the same operations are there, whatever they read.
pub(super) fn describe(before: &Function, after: &Function) -> Phrases {
    let (mut added, mut removed) = (outlines(after), Vec::new());
    for old in outlines(before) {
        match added.iter().position(|new| *new == old) {
            Some(same) => drop(added.remove(same)),
            None => removed.push(old),
        }
    }
    let (mut phrases, mut constants) = (Phrases::new(), Phrases::new());
    for old in removed {
        let kin = added.iter().position(|new| new.opcode.family() == old.opcode.family());
        match (kin.map(|kin| added.remove(kin)), is_scaffolding(old.opcode)) {
            (Some(new), false) => phrases.extend(old.edit(&new)),
            (Some(new), true) => constants.extend(old.edit(&new)),
            (None, false) => drop(phrases.insert(old.opcode.family().to_owned())),
            (None, true) => {}
        }
    }
    let added = added.iter().filter(|new| !is_scaffolding(new.opcode));
    phrases.extend(added.map(|new| format!("to {}", new.opcode.family())));
    // Any rewrite may bring constants of its own.
    if phrases.is_empty() { constants } else { phrases }
}
