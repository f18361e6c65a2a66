//! The combiner's file tests. Each case runs with only its own rule, and again with all of them.
//!
//! | Kind | The rule must | Checked by the interpreter on |
//! |---|---|---|
//! | `fires` | apply to every function of the case | sampled inputs |
//! | `spares` | apply to none | sampled inputs |
//! | `exhausts` | apply to some | all 4-bit inputs |
//! | `analyses` | (none: known bits and sign bits are checked) | all 4-bit inputs |

mod case;
mod check;
mod generated;
mod scale;

use std::fs;

use case::Case;
use check::{analyses_hold, combine, refines, sampled_inputs, small_inputs};
use libtest_mimic::{Arguments, Trial};
use mirdiff_passes::{Pass, Settings};

fn main() {
    let mut trials = scale::trials();
    trials.extend(generated::trials());
    let mut all_cases = Vec::new();
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/combiner/cases")).unwrap()
    {
        let path = entry.unwrap().path();
        for case in case::read(&fs::read_to_string(&path).unwrap()) {
            let name = format!(
                "{}:{} {} {}",
                path.file_name().unwrap().display(),
                case.line,
                case.kind,
                case.rule
            );
            all_cases.push(case.clone());
            trials.push(trial(name, move || run(&case)));
        }
    }
    trials.push(trial("every rule has both kinds of case", move || check_coverage(&all_cases)));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn trial(name: impl Into<String>, test: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, move || {
        test();
        Ok(())
    })
}

fn run(case: &Case) {
    if case.kind == "analyses" {
        let claims = case.functions().map(|function| analyses_hold(&function, small_inputs));
        return assert_ne!(claims.sum::<usize>(), 0, "nothing was known");
    }
    let others = Pass::Combiner.rules().iter().filter(|&&name| name != case.rule);
    let disabled = others.filter_map(|name| Pass::Combiner.find_rule(name)).collect();
    let only_this = Settings { disabled, fault: None };
    assert!(Pass::Combiner.find_rule(&case.rule).is_some(), "no such rule");

    let mut compared = 0;
    for function in case.functions() {
        let (output, steps) = combine(&function, &only_this);
        if case.kind == "exhausts" {
            compared +=
                if steps.is_empty() { 0 } else { refines(&function, &output, small_inputs) };
            continue;
        }
        let text = output.to_string();
        assert_eq!(steps.is_empty(), case.kind == "spares", "\n{function}\nbecame\n{text}");
        assert!(
            case.expected.iter().all(|wanted| text.contains(wanted)),
            "expected {:?} in\n{text}",
            case.expected
        );
        assert!(
            !case.absent.iter().any(|unwanted| text.contains(unwanted)),
            "unexpected {:?} in\n{text}",
            case.absent
        );
        compared += refines(&function, &output, sampled_inputs);
        refines(&function, &combine(&function, &Settings::default()).0, sampled_inputs);
    }
    assert!(compared != 0 || case.kind == "spares", "no run was compared");
}

fn check_coverage(cases: &[Case]) {
    for rule in Pass::Combiner.rules() {
        for kind in ["fires", "spares"] {
            assert!(
                cases.iter().any(|case| case.rule == *rule && case.kind == kind),
                "nothing {kind} {rule}"
            );
        }
    }
    for fault in Pass::Combiner.faults() {
        assert!(Pass::Combiner.find_rule(fault.rule).is_some(), "{} names no rule", fault.name);
    }
}
