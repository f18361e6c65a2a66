//! Whatever the bytes, a generated function verifies, survives printing, and can be run.

use mirdiff_generator::{Dialect, Emphasis, InputChooser, Recipe, Source, seeded_bytes};
use mirdiff_interp::{Input, Machine, Program};
use mirdiff_mir::{Function, Stage, Target, text, verify};

/// Each kind of code that each target has, for the last release that is tested and for a later one.
fn recipes() -> impl Iterator<Item = Recipe> {
    let mut kinds = Vec::new();
    for &target in Target::ALL {
        for stage in Recipe::stages(target) {
            kinds.push((stage, Emphasis::Copies, target));
            if stage != Stage::Generic {
                kinds.extend(
                    [Emphasis::Pressure, Emphasis::Order].map(|other| (stage, other, target)),
                );
            }
        }
    }
    kinds.into_iter().flat_map(|(stage, emphasis, target)| {
        [22, 23].map(|release| Recipe { stage, emphasis, target, dialect: Dialect::of(release) })
    })
}

fn cases(count: u64) -> impl Iterator<Item = Function> {
    recipes().flat_map(move |recipe| {
        (0..count).map(move |index| recipe.generate(Source::new(&seeded_bytes(1, index))))
    })
}

fn assert_verifies(function: &Function) {
    if let Err(error) = verify(function) {
        panic!("{error}\n{function}");
    }
}

#[test]
fn a_target_has_the_stages_that_it_has_generators_for() {
    let stages = |target| Recipe::stages(target).collect::<Vec<_>>();
    assert_eq!(stages(Target::X86_64), [Stage::Generic, Stage::NonSsa]);
    assert_eq!(stages(Target::Wasm32), [Stage::Generic, Stage::NonSsa]);
    assert_eq!(stages(Target::AArch64), [Stage::Generic]);
}

#[test]
fn a_function_has_the_stage_of_its_recipe() {
    for recipe in recipes() {
        assert_eq!(recipe.generate(Source::new(&seeded_bytes(1, 0))).stage, recipe.stage);
    }
    let (stage, target) = (Stage::NonSsa, Target::X86_64);
    let recipe = Recipe { stage, emphasis: Emphasis::Copies, target, dialect: Dialect::LATEST };
    assert_eq!(recipe.native_function(Source::new(&seeded_bytes(1, 0))).stage, stage);
}

#[test]
fn random_bytes_give_valid_functions() {
    cases(5000).for_each(|case| assert_verifies(&case));
}

#[test]
fn each_kind_of_code_has_each_kind_of_control_flow() {
    for recipe in recipes() {
        let (mut loops, mut switches, mut early_exits) = (0, 0, 0);
        for index in 0..1000 {
            let function = recipe.generate(Source::new(&seeded_bytes(1, index)));
            let (_, inner) = function.blocks().split_last().unwrap();
            for &block in inner {
                match function.successors(block).collect::<Vec<_>>()[..] {
                    [] => early_exits += 1,
                    [_, _, _, ..] => switches += 1,
                    [a, b] if a.min(b) <= block => loops += 1,
                    _ => {}
                }
            }
        }
        let counts = [loops, switches, early_exits];
        assert!(counts.iter().all(|&count| count >= 5), "{counts:?} for {recipe:?}");
    }
}

#[test]
fn short_and_uniform_bytes_give_valid_functions() {
    for recipe in recipes() {
        for (byte, length) in
            (0..=255).flat_map(|byte| [0, 7, 60, 4000].map(|length| (byte, length)))
        {
            assert_verifies(&recipe.generate(Source::new(&vec![byte; length])));
        }
    }
}

#[test]
fn printing_and_parsing_change_nothing() {
    for function in cases(1000) {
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
    for (input_seed, function) in (0..).zip(cases(5000)) {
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
