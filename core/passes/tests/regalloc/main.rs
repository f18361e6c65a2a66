//! File tests of the coalescer and the splitter, and their properties on generated code.
//!
//! In `cases/`, a case starts with `# fires: RULE...` or `# spares: RULE...`, and ends at a blank
//! line. Its output must refine it in any event. Further comments may follow:
//!
//! | Comment | Meaning |
//! |---|---|
//! | `# options: WORDS` | the pass's options |
//! | `# expect: TEXT`, `# absent: TEXT` | the printed output holds this text, or does not |
//!
//! Unless the code starts with a label, it is the first block, and the argument registers are live.
//! A splitter case is run with many values of `choices`, which move the interference: every one
//! must be right, and one must do what the comments say.

mod shapes;

use libtest_mimic::{Arguments, Trial};
use mirdiff_harness::{Case, Effort, Oracle, Profile, Verdict};
use mirdiff_mir::{Function, Opcode, Position, Target};
use mirdiff_passes::analysis::Slots;
use mirdiff_passes::{Options, Pass, PassError, Run, Settings};

const FILES: [(Pass, &str); 2] = [
    (Pass::Coalescer, include_str!("cases/coalescer.txt")),
    (Pass::Splitter, include_str!("cases/splitter.txt")),
];

fn main() {
    let mut trials = vec![
        trial("unsuitable code is refused".into(), unsuitable_code_is_refused),
        trial("slots stay in order as instructions are inserted".into(), slots_stay_in_order),
    ];
    for (pass, file) in FILES {
        for (number, case) in file.split("\n\n").enumerate() {
            let name = format!("{pass} {number}: {}", &case.lines().next().unwrap()[2..]);
            trials.push(trial(name, move || check_case(pass, case)));
        }
        trials.push(trial(format!("{pass}: every rule has a case"), move || {
            let named: Vec<_> = comments(file, "fires").flat_map(str::split_whitespace).collect();
            let missing: Vec<_> =
                pass.rules().iter().filter(|rule| !named.contains(rule)).collect();
            assert!(missing.is_empty(), "{missing:?}");
        }));
        for &target in pass.targets() {
            let name = format!("{pass}: generated code on {target}");
            trials.push(trial(name, move || check_generated(pass, target)));
        }
        for shape in shapes::SHAPES {
            trials.push(trial(format!("{pass}: {}", shape.name), move || check_large(pass, shape)));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn trial(name: String, test: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        test();
        Ok(())
    })
}

fn comments<'a>(text: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    text.lines()
        .filter_map(move |line| line.strip_prefix("# ")?.strip_prefix(key)?.strip_prefix(": "))
}

struct Outcome {
    output: Function,
    fired: Vec<u32>,
    steps: usize,
    /// The number of inputs on which the output was seen to refine the case.
    compared: u32,
}

/// Runs at most `step_limit` steps, and panics unless the output refines the case.
fn transform(pass: Pass, case: &Case, step_limit: usize) -> Outcome {
    let (mut output, settings) = (case.function.clone(), Settings::default());
    let mut run = Run::new(pass, &settings, &case.options).with_step_limit(step_limit);
    let story = |output: &Function| {
        format!("with `{}`,\n{}\nbecame\n{output}", case.options, case.function)
    };
    if let Err(error) = pass.run(&mut output, &mut run) {
        panic!("{error} {}", story(&output));
    }
    match Oracle::new(Effort::FUZZ).judge(case, &output) {
        Verdict::Agrees { compared } => {
            Outcome { output, fired: run.fired().to_vec(), steps: run.steps().len(), compared }
        }
        verdict => panic!("{verdict:?} {}", story(&output)),
    }
}

fn parse(text: &str) -> Function {
    let code = text.lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>().join("\n");
    let (target, live_ins) = match code.contains("$arguments") {
        true => (Target::Wasm32, "$arguments"),
        false => (Target::X86_64, "$rdi, $rsi, $rdx"),
    };
    let label = if code.starts_with("bb.") {
        String::new()
    } else {
        format!("bb.0:\nliveins: {live_ins}\n")
    };
    shapes::parse(&(label + &code), target)
}

fn check_case(pass: Pass, text: &str) {
    let mut case = Case::new(parse(text));
    let options: Options = comments(text, "options").next().unwrap_or("").parse().unwrap();
    let mut complaints = Vec::new();
    for choices in 0..if pass == Pass::Splitter { 200 } else { 1 } {
        case.options = Options { choices, ..options.clone() };
        let outcome = transform(pass, &case, usize::MAX);
        assert_ne!(outcome.compared, 0, "no run was conclusive");
        let printed = outcome.output.compacted().to_string();
        let fires =
            |rule: &&str| outcome.fired[pass.find_rule(rule).expect("no such rule").index()] != 0;
        let rules = |key| comments(text, key).flat_map(str::split_whitespace);
        let unmet: Vec<_> = (rules("fires").filter(|rule| !fires(rule)))
            .chain(rules("spares").filter(fires))
            .chain(comments(text, "expect").filter(|text| !printed.contains(text)))
            .chain(comments(text, "absent").filter(|text| printed.contains(text)))
            .collect();
        complaints.push((unmet.len(), format!("{unmet:?} in\n{printed}")));
    }
    let (count, complaint) = complaints.into_iter().min().unwrap();
    assert!(count == 0, "not as stated: {complaint}");
}

/// Blame rests on the function being right after every step, so each case is also cut short.
fn check_generated(pass: Pass, target: Target) {
    let mut compared = 0;
    for index in 0..1500 {
        let case = Profile::new(pass, target).case(1, index);
        assert_eq!(case.options.to_string().parse(), Ok(case.options.clone()));
        let whole = transform(pass, &case, usize::MAX);
        compared +=
            whole.compared + transform(pass, &case, index as usize % (whole.steps + 1)).compared;
    }
    assert!(compared > 10_000, "only {compared} runs were compared");
}

/// Large registers take other paths through the code than small ones.
fn check_large(pass: Pass, shape: &shapes::Shape) {
    let case = Case::new(shape.function(3000));
    let Outcome { output, compared, .. } = transform(pass, &case, usize::MAX);
    assert_ne!(compared, 0, "no run was conclusive");
    let copies =
        |f: &Function| f.all_insts().filter(|&inst| f.opcode(inst) == Opcode::Copy).count();
    let (before, after) = (copies(&case.function), copies(&output));
    let is_effective = if pass == Pass::Coalescer { after <= before / 2 } else { after > before };
    assert!(is_effective, "{before} copies became {after}");
}

fn slots_stay_in_order() {
    let mut f = parse("NOOP\nNOOP\nRET 0");
    let (mut slots, first) = (Slots::new(&f), f.first_inst(f.entry()).unwrap());
    let second = f.next_inst(first).unwrap();
    let mut insert = |f: &mut Function, at| {
        let had_room = slots.has_room_for(1);
        let inst = f.duplicate(first, at);
        let is_placed = slots.place(f, inst).is_some();
        assert!(is_placed || !had_room);
        let (before, after) = (f.prev_inst(inst).unwrap(), f.next_inst(inst).unwrap());
        assert!(
            !is_placed
                || [before, inst, after]
                    .map(|inst| slots.of(inst))
                    .is_sorted_by(|a, b| a.dead() < *b)
        );
        is_placed.then_some(inst)
    };
    // Runs in either direction never run out of room, but always splitting the newest gap does.
    for at in [Position::After(first), Position::Before(second)] {
        assert!((0..20_000).all(|_| insert(&mut f, at).is_some()));
    }
    let mut newest = f.prev_inst(second);
    let mut halve = |_| {
        newest = insert(&mut f, Position::Before(newest?));
        newest
    };
    assert!((0..64).map_while(&mut halve).count() < 64);
}

fn unsuitable_code_is_refused() {
    for (code, complaint) in [
        ("%0:_(s32) = COPY $edi\nRET 0", "generic"),
        ("%0:gr32 = COPY $edi\n%1:gr32 = NOT32r %0\nRET 0", "two-address"),
        ("%0:gr32 = COPY $edi\nbb.1:\n%1:gr32 = PHI %0, %bb.0\nRET 0", "PHI"),
        (
            "%0:gr32 = COPY $edi\nINLINEASM_BR &nop, 1, 13, %bb.1\n%0 = COPY $esi\nbb.1 (inlineasm-br-indirect-target):\n$eax = COPY %0\nRET 0",
            "INLINEASM_BR",
        ),
    ] {
        for (pass, _) in FILES {
            let (settings, options) = Default::default();
            let result = pass.run(&mut parse(code), &mut Run::new(pass, &settings, &options));
            let is_refused =
                matches!(result, Err(PassError::Unsuitable(why)) if why.contains(complaint));
            assert!(is_refused, "{result:?} for\n{code}");
        }
    }
}
