//! Mends a run that broke new ground but can't be compared: it had undefined behaviour, or did not end.

use rustc_hash::FxHashMap;

use super::dice::Dice;
use super::record::Recorder;
use super::trace::{Demand, Trace, Wish};
use super::watch::Seen;
use crate::primitives::{Op, Word};
use crate::{Halt, Machine, Program, Ub};

/// A wish that may take the run further.
pub(super) fn remedy(
    machine: &Machine,
    program: &Program,
    recorder: &Recorder,
    seen: &Seen,
    dice: &mut Dice,
) -> Option<Wish> {
    let (trace, op) = (&recorder.trace, &program.code.ops[seen.op]);
    if !seen.is_cut_short
        && !dice.one_in(8)
        && let Some(demand) = at_fault(machine, program, recorder, op, dice)
    {
        return Some(Wish { demand, fixed: None, guards: trace.guards.len() });
    }
    if machine.outcome().halt == Halt::OutOfFuel
        && let Some(exit) = loop_exit(trace, seen.guards_before_new, dice)
    {
        return Some(exit);
    }
    // Any other way on from the new block may do.
    let later = seen.guards_before_new..trace.guards.len();
    let branches: Vec<_> = later.filter(|&index| trace.guards[index].branch.is_some()).collect();
    (!branches.is_empty()).then(|| trace.reversal(branches[dice.below(branches.len())]))
}

/// What would have let the last operation succeed.
fn at_fault(
    machine: &Machine,
    program: &Program,
    recorder: &Recorder,
    op: &Op,
    dice: &mut Dice,
) -> Option<Demand> {
    let (halt, bits) = (machine.outcome().halt, program.pointer_bits);
    let all = Word::mask(bits);
    match *op {
        Op::UbIf { condition, .. } => Demand::of(recorder.traced(machine, condition, 1), 0, 1),
        Op::Load { at, access, .. } | Op::Store { at, access, .. } => {
            let base = recorder.traced(machine, at.base, bits);
            let address = base.value.wrapping_add(at.offset);
            let wanted = match program.layout.start_before(address) {
                Some(start) if halt != Ub::WriteToConstant.into() && !dice.one_in(4) => {
                    start + (dice.below(2) as u64) * u64::from(access.bytes)
                }
                _ if halt == Ub::Misaligned.into() && dice.one_in(2) => {
                    address.checked_next_multiple_of(1 << access.align_log2)?
                }
                _ => dice.pointer().wrapping_add(at.offset) & !((1 << access.align_log2) - 1),
            };
            Demand::of(base, wanted.wrapping_sub(at.offset), all)
        }
        Op::Bulk(index) => {
            let bulk = &program.bulks[index as usize];
            let length = recorder.traced(machine, bulk.length.slot, bulk.length.bits().min(bits));
            if length.value > 64 && length.node.is_some() {
                return Demand::of(length, 1 + dice.below(40) as u64, all);
            }
            let pointer = if dice.one_in(2) { bulk.to } else { bulk.source };
            Demand::of(recorder.traced(machine, pointer.slot, bits), dice.pointer(), all)
        }
        _ => None,
    }
}

/// That a branch which always went one way, many times, go the other way early. Guards from `first` on count.
fn loop_exit(trace: &Trace, first: usize, dice: &mut Dice) -> Option<Wish> {
    const MANY: usize = 8;
    let mut turns = FxHashMap::<_, Vec<usize>>::default();
    for (index, guard) in trace.guards.iter().enumerate().skip(first) {
        if let Some(branch) = guard.branch {
            turns.entry((branch, guard.demand.value)).or_default().push(index);
        }
    }
    let mut loops: Vec<_> = turns
        .iter()
        .filter(|&(&(branch, way), turns)| {
            turns.len() >= MANY && !turns_other_way(branch, way, trace, turns)
        })
        .map(|(_, turns)| turns)
        .collect();
    // The loop that the run was left in comes first.
    loops.sort_by_key(|turns| std::cmp::Reverse(turns.last()));
    loops.truncate(4);
    let turns = loops.get(dice.below(loops.len().max(1)))?;
    Some(trace.reversal(turns[dice.below(3)]))
}

/// Whether the branch goes the other way after the last of `turns`.
fn turns_other_way(branch: u32, way: u64, trace: &Trace, turns: &[usize]) -> bool {
    let after = &trace.guards[turns[turns.len() - 1]..];
    after.iter().any(|guard| guard.branch == Some(branch) && guard.demand.value != way)
}
