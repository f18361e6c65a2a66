//! Runs the cases in `wasm.txt`: the forms of wasm32 code that are not generated.

use mirdiff_interp::{Halt, Input, Machine, Program};
use mirdiff_mir::{Function, Target, text, verify};

const HEAD: &str = "--- |
  @variable = external global i32
  @__stack_chk_guard = external global i32
  declare void @ext()
  define i32 @f(i32) { unreachable }
...
---
name: f
frameInfo: { stackProtector: '%stack.0' }
stack:
  - { id: 0, size: 4, alignment: 4 }
machineFunctionInfo: { params: [i32], results: [i32] }
body: |
  bb.0:";

fn read(file: &str) -> Function {
    text::parse(file, Some(Target::Wasm32)).unwrap().functions.remove(0).unwrap()
}

fn outcome(function: &Function) -> String {
    if let Err(error) = verify(function) {
        return error.rule.into();
    }
    let (program, mut machine) = (Program::original(function).unwrap(), Machine::default());
    let outcome = machine.run(&program, &Input { args: vec![3], ..Input::default() }, 1000);
    match outcome.halt {
        Halt::Undefined(ub) => ub.to_string(),
        _ => outcome.results()[0].1.to_string(),
    }
}

#[test]
fn each_case_has_its_outcome_before_and_after_printing() {
    for case in include_str!("wasm.txt").split("\n\n").skip(1) {
        let (body, expected) = case.trim_end().rsplit_once("\n=> ").unwrap();
        let body = body.replace(" ~", ", implicit-def $arguments").replace('\n', "\n  ");
        let function = read(&format!("{HEAD}\n  {body}\n"));
        assert_eq!(outcome(&function), expected, "{case}");
        assert_eq!(outcome(&read(&text::print([&function]))), expected, "{case}");
    }
}
