//! Simplifies the witness, once the function is as small as it gets.

use mirdiff_generator::{InputChooser, NamedInput};
use mirdiff_interp::{Input, Machine, Program};

use crate::{Case, Effort, Oracle, Suspect};

/// Whether the function ends without undefined behaviour on some input.
pub(super) fn runs_to_an_end(case: &Case) -> bool {
    let Ok(program) = Program::original(&case.function) else { return false };
    let (mut chooser, mut input) =
        (InputChooser::new(case.input_seed, &[&case.function]), Input::default());
    let mut machine = Machine::default();
    (0..Effort::CLOSE.tried).any(|_| {
        chooser.next(program.params(), &mut input);
        machine.run(&program, &input, Effort::CLOSE.fuel).is_conclusive()
    })
}

/// The subject's output is known by now, so this costs only runs of the interpreter.
pub(super) fn simplify(suspect: &mut Suspect, oracle: &mut Oracle) {
    let (Some(after), Some(first)) =
        (suspect.mismatch.after.clone(), suspect.case.first_input.clone())
    else {
        return;
    };
    let effort =
        std::mem::replace(&mut oracle.effort, Effort { compared: 1, tried: 1, ..Effort::THOROUGH });
    let mut best = first;
    let mut keeps_failing = |best: &mut NamedInput, change: &dyn Fn(&mut NamedInput)| {
        let mut input = best.clone();
        change(&mut input);
        let case = Case { first_input: Some(input.clone()), ..suspect.case.clone() };
        let found = oracle
            .judge(&case, &after)
            .into_mismatch()
            .filter(|mismatch| mismatch.kind == suspect.mismatch.kind);
        found
            .map(|mismatch| (suspect.case, suspect.mismatch, *best) = (case, mismatch, input))
            .is_some()
    };

    (0..best.seed.min(16)).any(|seed| keeps_failing(&mut best, &|input| input.seed = seed));
    for index in 0..best.args.len() {
        // A null pointer would look like the cause.
        let is_address = |value: u128| value >> 16 != 0 && value.is_multiple_of(16);
        let simplest = if is_address(best.args[index].1) { [0x1000, 0] } else { [0, 1] };
        if !simplest
            .into_iter()
            .any(|value| keeps_failing(&mut best, &|input| input.args[index].1 = value))
        {
            for bit in (0..128).rev() {
                if best.args[index].1 >> bit & 1 == 1 {
                    keeps_failing(&mut best, &|input| input.args[index].1 ^= 1 << bit);
                }
            }
        }
    }
    oracle.effort = effort;
}
