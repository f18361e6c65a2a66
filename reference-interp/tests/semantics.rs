//! Runs each line of `semantics.txt`, and each pair of functions in `refinement.txt`.

use mirdiff_interp::{Halt, Input, Machine, Program};
use mirdiff_mir::{Function, Target, text, verify};

const IR: &str = "--- |
  @g = external global [8 x i8]
  declare void @ext()
  declare void @reads() readonly nounwind
  declare void @pure() readnone nounwind
...";

fn function(body: &str) -> Function {
    let body = body.replace('\n', "\n    ");
    let file = format!("{IR}\n---\nname: f\nbody: |\n  bb.0:\n    {body}\n");
    let module =
        text::parse(&file, Some(Target::AArch64)).unwrap_or_else(|error| panic!("{error}\n{file}"));
    let function = module.functions[0].clone().unwrap();
    verify(&function).unwrap_or_else(|error| panic!("{error}\n{file}"));
    function
}

/// Appends the instructions that make `value`, and returns its register.
fn define(lines: &mut Vec<String>, ty: &str, value: &str) -> String {
    let made =
        match (ty.strip_prefix('<').and_then(|ty| ty.strip_suffix('>')?.split_once('x')), value) {
            (Some((_, lane)), _) => {
                let lanes: Vec<_> =
                    value.split('/').map(|value| define(lines, lane, value)).collect();
                format!("G_BUILD_VECTOR {}", lanes.join(", "))
            }
            (_, "undef") => "G_IMPLICIT_DEF".into(),
            (_, "poison") => format!("G_SHL {0}, {0}", define(lines, ty, "-1")),
            _ if value.contains('.') => format!("G_FCONSTANT float {value}"),
            _ => {
                let number = value
                    .strip_prefix("0x")
                    .map_or(value.into(), |hex| u128::from_str_radix(hex, 16).unwrap().to_string());
                format!("G_CONSTANT i{} {number}", ty.strip_prefix('s').unwrap_or("64"))
            }
        };
    lines.push(format!("%v{}:_({ty}) = {made}", lines.len()));
    format!("%v{}", lines.len() - 1)
}

/// The results of the one instruction, as `semantics.txt` spells them.
fn evaluate(instruction: &str, types: &[&str]) -> Vec<String> {
    let (flags, rest) = instruction.split_at(instruction.find("G_").unwrap());
    let (mut words, mut lines) = (rest.split_whitespace(), Vec::new());
    let opcode = words.next().unwrap();
    let inputs: Vec<_> = words
        .map(|word| {
            word.split_once(':').map_or(word.into(), |(ty, value)| define(&mut lines, ty, value))
        })
        .collect();
    let results: Vec<_> =
        types.iter().enumerate().map(|(index, ty)| format!("%r{index}:_({ty})")).collect();
    let function = function(&format!(
        "{}\n{} = {flags}{opcode} {}\nRET_ReallyLR",
        lines.join("\n"),
        results.join(", "),
        inputs.join(", ")
    ));

    let (program, tested) =
        (Program::original(&function).unwrap(), function.all_insts().rev().nth(1).unwrap());
    let (mut machine, mut seen) = (Machine::default(), Vec::new());
    let outcome = machine.trace(&program, &Input::default(), 1000, |machine, inst| {
        for result in function.operands(tested)[..types.len()].iter().filter(|_| inst == tested) {
            let lanes = machine.lanes(&program, &function, result.as_vreg().unwrap());
            seen.push(lanes.iter().map(ToString::to_string).collect::<Vec<_>>().join("/"));
        }
    });
    if matches!(outcome.halt, Halt::Undefined(_)) { vec!["ub".into()] } else { seen }
}

#[test]
fn instructions() {
    for line in include_str!("semantics.txt")
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        let (instruction, results) = line.split_once(" -> ").unwrap();
        let (types, expected): (Vec<_>, Vec<_>) =
            results.split(", ").map(|result| result.split_once(' ').unwrap()).unzip();
        assert_eq!(evaluate(instruction, &types), expected, "{line}");
    }
}

#[test]
fn refinement() {
    const START: &str =
        "%p:_(p0) = G_GLOBAL_VALUE @g\n%x:_(s32) = COPY $w0\n%u:_(s32) = G_IMPLICIT_DEF\n";
    for case in include_str!("refinement.txt").split("\n\n").skip(1) {
        let (title, code) = case.split_once('\n').unwrap();
        let (before, after) = code.split_once("=>").unwrap();
        let [before, after] = [before, after]
            .map(|code| function(&format!("{START}{}\nRET_ReallyLR implicit $w0", code.trim())));
        let original = Program::original(&before).unwrap();
        let transformed = Program::transformed(&after, &original).unwrap();
        let (mut old, mut new) = (Machine::default(), Machine::default());
        let mut differences = (0..16).filter_map(|seed| {
            let input = Input { args: vec![0x1234_5678], seed, reads: Vec::new() };
            let expected = old.run(&original, &input, 1000);
            assert!(expected.is_conclusive(), "{title}");
            expected.difference(new.run(&transformed, &input, 1000))
        });
        let first = differences.next();
        assert_eq!(first.is_none(), title.starts_with("# right"), "{title}: {first:?}");
    }
}
