//! Runs the cases in `x86.txt`: what the processor can't check, because MIR alone defines it.

use mirdiff_interp::{Halt, Input, Machine, Program};
use mirdiff_mir::{Target, text, verify};

const HEAD: &str = "--- |
  @variable = external global i64
  @own = external thread_local global i64
  declare void @ext()
  define void @f() { ret void }
...
---
name: f
tracksRegLiveness: true
constants:
  - { id: 0, value: '<2 x float> <float 1.0, float -2.0>' }
stack:
  - { id: 0, size: 64, alignment: 16 }
body: |
  bb.0:
  liveins: $rdi";

fn outcome(body: &str) -> String {
    let body = body.replace('\n', "\n  ");
    let file = format!("{HEAD}\n  {body}\n  RET 0, implicit $rax\n");
    let function = text::parse(&file, Some(Target::X86_64)).unwrap().functions.remove(0).unwrap();
    if let Err(error) = verify(&function) {
        return error.rule.into();
    }
    let (program, mut machine) = (Program::original(&function).unwrap(), Machine::default());
    let outcome = machine.run(
        &program,
        &Input { args: vec![0x1122_3344_5566_7788], ..Input::default() },
        1000,
    );
    match outcome.halt {
        Halt::Undefined(ub) => ub.to_string(),
        Halt::Left => "a tail call".into(),
        _ => outcome.results()[0].1.to_string(),
    }
}

#[test]
fn each_case_has_its_outcome() {
    for case in include_str!("x86.txt").split("\n\n").skip(1) {
        let (body, expected) = case.trim_end().rsplit_once("\n=> ").unwrap();
        assert_eq!(outcome(body), expected, "{case}");
    }
}
