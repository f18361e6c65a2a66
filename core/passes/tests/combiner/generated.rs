//! The combiner and its analyses on generated functions.

use std::sync::Arc;

use libtest_mimic::Trial;
use mirdiff_mir::{Function, Properties, Target};
use mirdiff_passes::{Pass, Settings};

use crate::check::{analyses_hold, combine, few_inputs, refines};
use crate::trial;
use mirdiff_harness::Profile;

const CASES: u64 = 6000;

/// The rules that need an instruction that only AArch64 has.
const AARCH64_ONLY: [&str; 4] =
    ["sbfx-from-sext-inreg", "ubfx-from-and", "pre-index", "post-index"];

pub fn trials() -> Vec<Trial> {
    let mut trials = vec![
        trial("generated: analyses hold", || {
            let claims =
                functions(Target::AArch64).map(|function| analyses_hold(&function, few_inputs));
            assert_ne!(claims.sum::<usize>(), 0);
        }),
        trial("generated: big-endian", || {
            check(functions(Target::AArch64), |function| {
                Arc::make_mut(&mut function.context).big_endian = true
            });
        }),
    ];
    for &target in Target::ALL {
        trials.push(trial(format!("generated: every rule fires on {target}"), move || {
            let fired = check(functions(target), |_| {});
            let is_legal = |rule| target == Target::AArch64 || !AARCH64_ONLY.contains(rule);
            let rules = Pass::Combiner.rules().iter().zip(fired);
            let wrong: Vec<_> = rules.filter(|&(rule, fired)| fired != is_legal(rule)).collect();
            assert_eq!(wrong, []);
        }));
        trials.push(trial(format!("generated: after legalization on {target}"), move || {
            check(functions(target).take(2000), |function| {
                function.properties |= Properties::LEGALIZED
            });
        }));
    }
    trials
}

fn functions(target: Target) -> impl Iterator<Item = Function> {
    (0..CASES).map(move |index| Profile::new(Pass::Combiner, target).case(1, index).function)
}

/// Panics unless each output refines its input. Returns whether each rule fired.
fn check(functions: impl Iterator<Item = Function>, prepare: fn(&mut Function)) -> Vec<bool> {
    let mut fired = vec![false; Pass::Combiner.rules().len()];
    for mut function in functions {
        prepare(&mut function);
        let (output, steps) = combine(&function, &Settings::default());
        assert!(steps.len() <= 4 * function.inst_count(), "rules undo each other in\n{function}");
        steps.iter().for_each(|rule| fired[rule.index()] = true);
        refines(&function, &output, few_inputs);
    }
    fired
}
