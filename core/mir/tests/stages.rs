//! In `stages.txt`, each function is followed by the stage that the parser gives it, the last stage
//! at which it verifies, and the rule that it breaks at the next.

use mirdiff_mir::{Function, Stage, text, verify};

fn cases() -> impl Iterator<Item = (Function, &'static str)> {
    include_str!("stages.txt").split("\n\n").map(|case| {
        let (source, expected) = case.trim_end().rsplit_once("\n! ").unwrap();
        (text::parse(source, None).unwrap().functions.remove(0).unwrap(), expected)
    })
}

fn broken_rule(function: &Function, stage: Stage) -> Option<&'static str> {
    let mut function = function.clone();
    function.stage = stage;
    verify(&function).err().map(|error| error.rule)
}

#[test]
fn stages_are_inferred_and_verified() {
    for (function, expected) in cases() {
        let last = Stage::ALL.iter().rfind(|&&stage| broken_rule(&function, stage).is_none());
        let mut found = format!("{}, up to {}", function.stage, last.unwrap());
        if let Some(rule) = Stage::ALL.iter().find_map(|&stage| broken_rule(&function, stage)) {
            found += &format!(": {rule}");
        }
        assert_eq!(found, expected, "{}", function.name);
    }
}

#[test]
fn a_function_advances_as_far_as_it_verifies() {
    for (function, _) in cases() {
        for &stage in Stage::ALL {
            let mut advanced = function.clone();
            let fits = broken_rule(&function, stage).is_none();
            assert_eq!(advanced.advance_to(stage).is_ok(), fits, "{} at {stage}", function.name);
            let expected = if fits { stage.max(function.stage) } else { function.stage };
            assert_eq!(advanced.stage, expected, "{}", function.name);
        }
    }
}

#[test]
fn a_stage_stays_true_when_code_is_removed() {
    for (mut function, _) in cases() {
        for last in function.all_insts().rev().collect::<Vec<_>>() {
            function.remove(last);
            assert_eq!(verify(&function.compacted()), Ok(()), "{}", function.name);
        }
    }
}
