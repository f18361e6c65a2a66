//! Holds the combiner and the analyses to what the interpreter says.

use mirdiff_interp::{Input, Machine, Param, Program};
use mirdiff_mir::{Function, verify};
use mirdiff_passes::analysis::known_bits::{is_power_of_two, known_bits, sign_bits};
use mirdiff_passes::{Options, Pass, RuleId, Run, Settings};

const FUEL: u64 = 10_000;

/// The output, which must pass the verifier, and the steps that led to it.
pub fn combine(function: &Function, settings: &Settings) -> (Function, Vec<RuleId>) {
    let (mut output, options) = (function.clone(), Options::default());
    let mut run = Run::new(Pass::Combiner, settings, &options);
    Pass::Combiner.run(&mut output, &mut run).unwrap();
    verify(&output).unwrap_or_else(|error| panic!("{error}\n{function}\nbecame\n{output}"));
    (output, run.steps().to_vec())
}

/// Every combination of arguments that fit in four bits.
pub fn small_inputs(params: &[Param]) -> Vec<Input> {
    let args =
        |index: u64| (0..params.len()).map(|at| u128::from(index >> (4 * at) & 15)).collect();
    (0..1 << (4 * params.len()))
        .map(|index| Input { args: args(index), seed: index, reads: Vec::new() })
        .collect()
}

pub fn sampled_inputs(params: &[Param]) -> Vec<Input> {
    sample(params, 48)
}

pub fn few_inputs(params: &[Param]) -> Vec<Input> {
    sample(params, 6)
}

/// A mixture of boundary values and noise, with pointers that are aligned and apart.
fn sample(params: &[Param], count: u64) -> Vec<Input> {
    let input = |seed: u64| {
        let mut noise = u128::from(seed);
        let arg = |(index, param): (usize, &Param)| {
            noise = noise
                .wrapping_add(1)
                .wrapping_mul(0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645)
                .rotate_left(61);
            let all = u128::MAX >> (128 - param.bits);
            match noise >> 100 & 7 {
                _ if param.ty.is_some_and(|ty| ty.is_pointer()) => (index as u128 + 1) << 16,
                0 => noise & 1,
                1 => noise & 31,
                2 => all,
                3 => all / 2 + (noise & 1),
                _ => noise & all,
            }
        };
        Input { args: params.iter().enumerate().map(arg).collect(), seed, reads: Vec::new() }
    };
    (0..count).map(input).collect()
}

/// Panics unless `after` refines `before`. Returns the number of runs that could be compared.
pub fn refines(before: &Function, after: &Function, inputs: fn(&[Param]) -> Vec<Input>) -> usize {
    let original = Program::original(before).unwrap();
    let transformed = Program::transformed(after, &original).unwrap();
    let (mut old, mut new) = (Machine::default(), Machine::default());
    let mut compared = 0;
    for input in inputs(original.params()) {
        let expected = old.run(&original, &input, FUEL);
        if expected.is_conclusive() {
            let difference = expected.difference(new.run(&transformed, &input, 100 * FUEL));
            assert_eq!(difference, None, "on {input:x?},\n{before}\nbecame\n{after}");
            compared += 1;
        }
    }
    compared
}

/// Panics if a run contradicts an analysis. Returns the number of lanes of which something was
/// claimed.
pub fn analyses_hold(function: &Function, inputs: fn(&[Param]) -> Vec<Input>) -> usize {
    let original = Program::original(function).unwrap();
    // With junk in place of undefined bits, every lane that is not poison is a plain number.
    let program = Program::transformed(function, &original).unwrap();
    let facts =
        |reg| (known_bits(function, reg), sign_bits(function, reg), is_power_of_two(function, reg));
    let facts: Vec<_> =
        function.vregs().map(|reg| function.vreg(reg).ty.map(|_| facts(reg))).collect();
    let (mut machine, mut claims) = (Machine::default(), 0);
    for input in inputs(original.params()) {
        if !machine.run(&original, &input, FUEL).is_conclusive() {
            continue;
        }
        machine.trace(&program, &input, FUEL, |machine, inst| {
            let results = function.operands(inst).iter().filter(|operand| operand.is_def());
            for reg in results.filter_map(|operand| operand.as_vreg()) {
                let Some((known, signs, single)) = facts[reg.as_u32() as usize] else { continue };
                let lanes = machine.lanes(&program, function, reg);
                for value in lanes.iter().filter_map(|lane| lane.defined()) {
                    let top = value << (128 - known.width);
                    let holds = value & known.zero == 0
                        && value & known.one == known.one
                        && top.leading_zeros().max(top.leading_ones()) >= signs
                        && (!single || value.is_power_of_two());
                    assert!(holds, "{reg} = {value:#x}, not {known:x?}, {signs}, {single} on {input:x?}\n{function}");
                    claims += usize::from(known.zero | known.one != 0 || signs > 1);
                }
            }
        });
    }
    claims
}
