//! Whatever the bytes, a generated function verifies, survives printing, and can be run.

use arbitrary::Unstructured;
use mirdiff_generator::{Case, Dialect, InputChooser, Profile};
use mirdiff_interp::{Input, Machine, Program};
use mirdiff_mir::{text, verify};
use mirdiff_passes::Pass;

/// Each pass on each of its targets, for the last release that is tested and for a later one.
fn profiles() -> impl Iterator<Item = Profile> {
    let mut profiles = Vec::new();
    for &pass in Pass::ALL {
        for &target in pass.targets() {
            profiles.extend([22, 23].map(|release| Profile {
                pass,
                target,
                dialect: Dialect::of(release),
            }));
        }
    }
    profiles.into_iter()
}

fn cases(count: u64) -> impl Iterator<Item = Case> {
    profiles().flat_map(move |profile| (0..count).map(move |index| profile.case(1, index)))
}

fn assert_verifies(Case { function, .. }: &Case) {
    if let Err(error) = verify(function) {
        panic!("{error}\n{function}");
    }
}

#[test]
fn random_bytes_give_valid_functions() {
    cases(5000).for_each(|case| assert_verifies(&case));
}

#[test]
fn short_and_uniform_bytes_give_valid_functions() {
    for profile in profiles() {
        for (byte, length) in
            (0..=255).flat_map(|byte| [0, 7, 60, 4000].map(|length| (byte, length)))
        {
            assert_verifies(&profile.generate(Unstructured::new(&vec![byte; length])));
        }
    }
}

#[test]
fn printing_and_parsing_change_nothing() {
    for Case { function, .. } in cases(1000) {
        let printed = text::print([&function.compacted()]);
        let module =
            text::parse(&printed, None).unwrap_or_else(|error| panic!("{error}\n{printed}"));
        let again = module.functions[0].as_ref().unwrap();
        assert_eq!(text::print_named(&[(&again.name, again)], function.context.syntax), printed);
    }
}

/// The original errs towards undefined, so it must allow every concrete run of the same code.
#[test]
fn every_function_refines_itself() {
    let (mut old, mut new, mut input) = (Machine::default(), Machine::default(), Input::default());
    let (mut runs, mut conclusive) = (0, 0);
    for Case { function, input_seed, .. } in cases(5000) {
        let original = Program::original(&function).unwrap_or_else(|error| panic!("{error}"));
        let same = Program::transformed(&function, &original).unwrap();
        let mut chooser = InputChooser::new(input_seed, &[&function]);
        for _ in 0..4 {
            chooser.next(original.params(), &mut input);
            let expected = old.run(&original, &input, 100_000);
            runs += 1;
            if expected.is_conclusive() {
                conclusive += 1;
                let difference = expected.difference(new.run(&same, &input, 100_000));
                assert_eq!(difference, None, "{input:x?}\n{function}");
            }
        }
    }
    assert!(conclusive * 10 > runs * 7, "only {conclusive} of {runs} runs were conclusive");
}
