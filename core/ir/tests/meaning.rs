//! Runs the functions of `meaning.ll` on the inputs in its comments.

use mirdiff_interp::{Halt, Input, Machine, Program};
use mirdiff_ir::Module;
use mirdiff_mir::Target;

const TEXT: &str = include_str!("meaning.ll");

fn number(word: &str) -> u128 {
    word.strip_prefix("0x").map_or(word.parse(), |hex| u128::from_str_radix(hex, 16)).unwrap()
}

fn result(program: &Program, args: Vec<u128>) -> String {
    let mut machine = Machine::default();
    let outcome = machine.run(program, &Input { args, ..Input::default() }, 10_000);
    match (outcome.halt, outcome.results()) {
        (Halt::Undefined(_), _) => "ub".into(),
        (_, [(_, value)]) if value.poison != 0 => "poison".into(),
        (_, [(_, value)]) if value.undef != 0 => "undef".into(),
        (_, [(_, value)]) => value.bits.to_string(),
        other => panic!("{other:?}"),
    }
}

#[test]
fn functions_give_what_their_comments_say() {
    let module = Module::parse(TEXT, Some(Target::X86_64)).unwrap();
    for definition in module.definitions() {
        let program = Program::original(&module.translate(definition).unwrap()).unwrap();
        let above = TEXT[..definition.range.start].lines().rev();
        let runs: Vec<_> = above.map_while(|line| line.strip_prefix("; run:")).collect();
        assert!(!runs.is_empty(), "`{}` has no runs", definition.name);
        for run in runs {
            let (arguments, expected) = run.split_once("-> ").unwrap();
            let arguments = arguments.split_whitespace().map(number).collect();
            assert_eq!(result(&program, arguments), expected, "{}:{run}", definition.name);
        }
    }
}
