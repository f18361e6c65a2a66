//! The stackifier's file tests, and its properties on generated code.
//!
//! A case in `cases.txt` starts with `# RULE: why`, and that rule must apply. Its code leaves out
//! implicit operands and the class `i32`, and may use the arguments `%x` and `%y` and the constant
//! `%zero`. After `=>` comes the first word of each opcode of the output, with a `*` for each value
//! that it pushes. `# prints:` gives text that the output must hold. `# catches:` names planted
//! faults, with each of which the case must go wrong.

use std::fmt::Write;

use libtest_mimic::{Arguments, Trial};
use mirdiff_generator::InputChooser;
use mirdiff_harness::Profile;
use mirdiff_interp::{Input, Machine, Program};
use mirdiff_mir::{Function, Target, text, verify};
use mirdiff_passes::{Options, Pass, Run, Settings};

const PASS: Pass = Pass::Stackifier;
const CASES: &str = include_str!("cases.txt");
const PRELUDE: &str = "--- |
  @table = external constant [4 x i32]
  declare void @ext()
  declare void @reads() readonly nounwind
  declare void @pure() readnone nounwind
  declare void @throws() readnone
...
---
name: f
body: |
  bb.0:
    %x:i32 = ARGUMENT_i32 0, implicit $arguments
    %y:i32 = ARGUMENT_i32 1, implicit $arguments
";

fn main() {
    let properties: [(_, fn()); _] = [
        ("every rule and fault has a case", every_rule_and_fault_has_a_case),
        ("generated code is refined after every step", generated_code_is_refined),
        ("the stackified set survives printing", the_stackified_set_survives_printing),
        ("a deep tree needs no recursion", a_deep_tree_needs_no_recursion),
    ];
    let cases =
        CASES.split("\n\n").map(|case| trial(&case.lines().next().unwrap()[2..], || check(case)));
    let trials = cases.chain(properties.map(|(name, test)| trial(name, test)));
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}

fn trial(name: &str, test: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        test();
        Ok(())
    })
}

fn parse(code: &str) -> Function {
    let zero = code.contains("%zero").then_some("%zero = CONST_I32 0");
    let mut mir = PRELUDE.to_owned();
    for line in zero.into_iter().chain(code.lines()).filter(|line| !line.starts_with(['#', '='])) {
        let (results, rest) = line.split_once(" = ").unwrap_or(("", line));
        let (operation, access) = rest.split_at(rest.find(" ::").unwrap_or(rest.len()));
        let Some(opcode) = Target::Wasm32.find_opcode(operation.split(' ').next().unwrap()) else {
            writeln!(mir, "  {line}").unwrap();
            continue;
        };
        let class = |result: &str| if result.contains(':') { "" } else { ":i32" };
        let results: Vec<_> =
            results.split_terminator(", ").map(|reg| format!("{reg}{}", class(reg))).collect();
        write!(
            mir,
            "    {}{}{operation}",
            results.join(", "),
            if results.is_empty() { "" } else { " = " }
        )
        .unwrap();
        let (desc, registers) = (opcode.desc(), Target::Wasm32.registers());
        for (role, regs) in
            [("implicit-def dead", desc.implicit_defs), ("implicit", desc.implicit_uses)]
        {
            regs.iter()
                .for_each(|&reg| write!(mir, ", {role} ${}", registers.regs[reg].name).unwrap());
        }
        writeln!(mir, "{access}").unwrap();
    }
    let module =
        text::parse(&mir, Some(Target::Wasm32)).unwrap_or_else(|error| panic!("{error}\n{mir}"));
    let function = module.functions.into_iter().next().unwrap().unwrap();
    verify(&function).unwrap();
    function
}

/// The output and how often each rule applied, or else what is wrong with the output.
fn stackify(
    function: &Function,
    fault: Option<&str>,
    steps: usize,
) -> Result<(Function, Vec<u32>), String> {
    let fault = fault.map(|name| PASS.find_fault(name).expect("no such fault"));
    let (settings, options) = (Settings { fault, ..Settings::default() }, Options::default());
    let (mut output, mut run) =
        (function.clone(), Run::new(PASS, &settings, &options).with_step_limit(steps));
    PASS.run(&mut output, &mut run).map_err(|error| error.to_string())?;
    verify(&output).map_err(|error| format!("{error}\n{output}"))?;

    let before = Program::original(function).unwrap();
    let after = Program::transformed(&output, &before).unwrap();
    let (mut old, mut new, mut input) = (Machine::default(), Machine::default(), Input::default());
    let mut chooser = InputChooser::new(0, &[function]);
    for _ in 0..8 {
        chooser.next(before.params(), &mut input);
        let expected = old.run(&before, &input, 1 << 20);
        let difference = expected.difference(new.run(&after, &input, 1 << 22));
        if let Some(difference) = difference.filter(|_| expected.is_conclusive()) {
            return Err(format!("{difference:?}\n{function}\nbecame\n{output}"));
        }
    }
    Ok((output, run.fired().to_vec()))
}

fn outline(function: &Function) -> String {
    let word = |inst| {
        let results = function.operands(inst)[..function.def_count(inst)].iter();
        let pushed = results.filter(|result| function.vreg(result.as_vreg().unwrap()).stackified);
        function.opcode(inst).name().split('_').next().unwrap().to_owned()
            + &"*".repeat(pushed.count())
    };
    function.all_insts().skip(2).map(word).collect::<Vec<_>>().join(" ")
}

fn marked<'a>(text: &'a str, mark: &'a str) -> impl Iterator<Item = &'a str> {
    text.lines().filter_map(move |line| line.strip_prefix(mark))
}

fn check(case: &str) {
    let function = parse(case);
    let (output, fired) =
        stackify(&function, None, usize::MAX).unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(Some(&*outline(&output)), marked(case, "=> ").next(), "\n{output}");
    let (rule, _) = case[2..].split_once(':').unwrap();
    assert_ne!(
        fired[PASS.find_rule(rule).expect("no such rule").index()],
        0,
        "{rule} did not apply"
    );
    for wanted in marked(case, "# prints: ") {
        assert!(output.to_string().contains(wanted), "no `{wanted}` in\n{output}");
    }
    for fault in marked(case, "# catches: ").flat_map(str::split_whitespace) {
        assert!(stackify(&function, Some(fault), usize::MAX).is_err(), "{fault} did no harm");
    }
}

fn every_rule_and_fault_has_a_case() {
    for rule in PASS.rules() {
        assert!(CASES.contains(&format!("# {rule}:")), "{rule}");
    }
    let caught: Vec<_> = marked(CASES, "# catches: ").flat_map(str::split_whitespace).collect();
    for fault in PASS.faults() {
        assert!(
            caught.contains(&fault.name) && PASS.find_rule(fault.rule).is_some(),
            "{}",
            fault.name
        );
    }
}

fn generated(count: u64) -> impl Iterator<Item = Function> {
    (0..count).map(|index| Profile::new(PASS, Target::Wasm32).case(3, index).function)
}

fn generated_code_is_refined() {
    for (index, function) in generated(4000).enumerate() {
        let steps = if index % 2 == 0 { usize::MAX } else { index % 32 };
        stackify(&function, None, steps).unwrap_or_else(|error| panic!("{error}"));
    }
}

fn the_stackified_set_survives_printing() {
    for function in generated(300) {
        let (output, _) = stackify(&function, None, usize::MAX).unwrap();
        let module = text::parse(&text::print([&output]), None).unwrap();
        assert_eq!(outline(module.functions[0].as_ref().unwrap()), outline(&output));
    }
}

fn a_deep_tree_needs_no_recursion() {
    const DEPTH: usize = 20_000;
    let links = (0..DEPTH).map(|index| format!("%t{} = ADD_I32 %t{index}, %y\n", index + 1));
    let code = format!("%t0 = CLZ_I32 %x\n{}RETURN %t{DEPTH}", String::from_iter(links));
    let (output, _) = stackify(&parse(&code), None, usize::MAX).unwrap();
    assert_eq!(outline(&output).matches('*').count(), DEPTH + 1);
}
