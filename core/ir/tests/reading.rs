//! What is refused and how, and what makes no difference.

use std::fmt::Write;

use mirdiff_interp::{Input, Machine, Program, Value};
use mirdiff_ir::{MAX_NESTING, Module, Obstacle, Unsupported};
use mirdiff_mir::{Function, Target, text};

const PROGRAMS: [&str; 4] = [
    include_str!("meaning.ll"),
    include_str!("programs/calls.ll"),
    include_str!("programs/computation.ll"),
    include_str!("programs/typed_pointers.ll"),
];

fn translate_all(text: &str, target: Target) -> Vec<Result<Function, Unsupported>> {
    let module = Module::parse(text, Some(target)).unwrap();
    module.definitions().iter().map(|definition| module.translate(definition)).collect()
}

fn translate(text: &str) -> Result<Function, Unsupported> {
    translate_all(text, Target::X86_64).remove(0)
}

fn bodies(text: &str) -> Vec<String> {
    translate_all(text, Target::X86_64).into_iter().map(|own| own.unwrap().to_string()).collect()
}

#[test]
fn refusals_have_their_line_and_cause() {
    let text = include_str!("refused.ll");
    let comments = (1..)
        .zip(text.lines())
        .filter_map(|(number, line)| Some(format!("{number}: {}", line.split_once(" ; ")?.1)));
    let refusals = translate_all(text, Target::X86_64).into_iter().map(|result| {
        let Unsupported { line, obstacle, cause, .. } = result.unwrap_err();
        format!("{}: {obstacle:?}: {cause}", line.unwrap())
    });
    assert_eq!(refusals.collect::<Vec<_>>(), comments.collect::<Vec<_>>());
}

#[test]
fn broken_modules_are_errors() {
    for (text, expected) in [
        ("\nint main() {}", "2: expected a definition or a declaration at `int`"),
        ("define void @f() {\n  ret void\n", "1: `{` is not closed"),
        ("define void @f() {\n  ret void)\n}", "2: `)` closes nothing"),
        ("define void @f()\n", "1: the function has no body"),
        ("\n\n@s = constant [1 x i8] c\"a", "3: a string is not closed"),
        ("declare void @f()\ndeclare void @\"f\"()", "2: function `f` is declared twice"),
        (
            "target triple = \"x86_64-pc-windows-msvc\"",
            "1: the target `x86_64-pc-windows-msvc` has no model",
        ),
    ] {
        let error = Module::parse(text, Some(Target::X86_64)).err().unwrap();
        assert_eq!(error.to_string(), expected);
    }
}

#[test]
fn the_triple_chooses_the_target() {
    let target = |text| Module::parse(text, None).map(|module| module.context().target);
    assert_eq!(target("target triple = \"wasm32-unknown-wasi\""), Ok(Target::Wasm32));
    assert_eq!(
        target("target triple = \"riscv64\"").unwrap_err().message,
        "the target `riscv64` has no model"
    );
    assert_eq!(target("").unwrap_err().message, "cannot tell the target: there is no triple");
}

#[test]
fn blanks_comments_and_debug_records_make_no_difference() {
    for text in PROGRAMS {
        let expected = bodies(text);
        for (old, new) in [
            ("\n", "\r\n"),
            ("\n", " ; } \" define {\n"),
            ("\n  ", "\n\t"),
            (" = ", "\t=  "),
            (", ", " /* ) */ ,\t"),
            ("\n  ret ", "\n  #dbg_value(i32 0, !1, !DIExpression(DW_OP_deref), !2)\n  ret "),
        ] {
            assert_eq!(bodies(&text.replace(old, new)), expected, "{new:?}");
        }
    }
}

#[test]
fn definitions_know_their_text() {
    let text = "; é\ndeclare void @g()\ndefine { i8 } @\"a b\"() {\n  ret { i8 } undef\n} ; end\n";
    let module = Module::parse(text, Some(Target::AArch64)).unwrap();
    let [definition] = module.definitions() else { panic!("one function has a body") };
    assert_eq!((definition.name.as_str(), definition.line), ("a b", 3));
    assert_eq!(
        &text[definition.range.clone()],
        "define { i8 } @\"a b\"() {\n  ret { i8 } undef\n}"
    );
    let function = std::thread::scope(|scope| scope.spawn(|| module.translate(definition)).join());
    let function = function.unwrap().unwrap();
    assert_eq!(function.line(function.all_insts().last().unwrap()), Some(4));
}

#[test]
fn stack_objects_have_the_names_of_their_allocas() {
    let function =
        translate("define void @f() {\n %a.b = alloca i64\n %1 = alloca {}\n ret void\n}").unwrap();
    let objects = function.frame.stack.values();
    let objects: Vec<_> =
        objects.map(|own| (own.name.map(|name| function.context.text(name)), own.bytes)).collect();
    assert_eq!(objects, [(Some("a.b"), 8), (None, 1)]);
}

#[test]
fn functions_print_as_mir_that_reads_back() {
    for (text, &target) in
        PROGRAMS.iter().flat_map(|text| Target::ALL.iter().map(move |own| (text, own)))
    {
        for function in translate_all(text, target) {
            let function = function.unwrap();
            let printed = text::print([&function]);
            let again = text::parse(&printed, Some(target)).unwrap().functions.remove(0).unwrap();
            assert_eq!(again.inst_count(), function.inst_count(), "{printed}");
            mirdiff_mir::verify(&again).unwrap();
        }
    }
}

#[test]
fn a_variadic_function_finds_its_arguments() {
    // Follows the list to the second register that is still free, as `va_arg` would.
    let function = translate(
        "declare void @llvm.va_start.p0(ptr)
        define i64 @f(i64 %named, double %float, ...) {
          %list = alloca { i32, i32, ptr, ptr }
          call void @llvm.va_start.p0(ptr %list)
          %fields = load { i32, i32, ptr, ptr }, ptr %list
          %offset = extractvalue { i32, i32, ptr, ptr } %fields, 0
          %area = extractvalue { i32, i32, ptr, ptr } %fields, 3
          %first = getelementptr i8, ptr %area, i32 %offset
          %second = getelementptr i64, ptr %first, i32 1
          %r = load i64, ptr %second
          ret i64 %r
        }",
    );
    let (program, mut machine) =
        (Program::original(&function.unwrap()).unwrap(), Machine::default());
    let outcome =
        machine.run(&program, &Input { args: vec![10, 11, 12, 13], ..Input::default() }, 1000);
    assert_eq!(outcome.results()[0].1, Value::new(12));
}

#[test]
fn deep_nesting_is_refused() {
    let with_type = |depth: usize| {
        let ty = format!("{}i8{}", "[1 x ".repeat(depth), "]".repeat(depth));
        translate(&format!("define void @f() {{ %x = alloca {ty} ret void }}"))
    };
    let with_constant = |depth: usize| {
        let constant = format!("{}1{}", "add (i8 1, i8 ".repeat(depth), ")".repeat(depth));
        translate(&format!("define i8 @f() {{ ret i8 {constant} }}"))
    };
    let limit = MAX_NESTING as usize;
    assert!(with_type(limit).is_ok() && with_constant(limit - 1).is_ok());
    for refused in
        [with_type(limit + 1), with_type(100_000), with_constant(limit), with_constant(100_000)]
    {
        let Unsupported { obstacle, cause, .. } = refused.unwrap_err();
        assert_eq!(obstacle, Obstacle::NoModel);
        assert!(cause.ends_with("nests deeper than the limit of 64"), "{cause}");
    }
}

/// Quadratic time would make this take minutes.
#[test]
fn a_large_switch_is_read() {
    const CASES: usize = 50_000;
    let (mut cases, mut inputs) = (String::new(), String::new());
    for case in 0..CASES {
        write!(cases, " i32 {case}, label %b").unwrap();
        inputs.push_str(", [ 1, %a ]");
    }
    let text = format!(
        "define i32 @f(i32 %x) {{ a: switch i32 %x, label %b [{cases}] b: %y = phi i32 [ 1, %a ]{inputs} ret i32 %y }}"
    );
    assert_eq!(translate(&text).unwrap().blocks().len(), CASES + 3);
}

/// Drops each token in turn, or puts another in its place. What is still read must be fit to run.
#[test]
fn damaged_text_never_panics() {
    const TOKENS: [&str; 12] =
        ["", "void", "i1", "i128", "ptr", "{}", "<2 x ptr>", "float", "-1", "undef", "%0", "é"];
    let (mut read, mut refused) = (0, 0);
    for text in PROGRAMS {
        let module = Module::parse(text, Some(Target::X86_64)).unwrap();
        let mut rest = text.to_owned();
        for definition in module.definitions().iter().rev() {
            rest.replace_range(definition.range.clone(), "");
        }
        for definition in module.definitions() {
            let words: Vec<_> =
                text[definition.range.clone()].split_inclusive([' ', '\n', '(', ',']).collect();
            for (index, turn) in
                (0..words.len()).flat_map(|index| (0..3).map(move |turn| (index, turn)))
            {
                let token = TOKENS[(index + 4 * turn) % TOKENS.len()];
                let end = &words[index][words[index].len() - 1..];
                let damaged =
                    [&rest, &words[..index].concat(), token, end, &words[index + 1..].concat()]
                        .concat();
                let Ok(module) = Module::parse(&damaged, Some(Target::ALL[turn])) else { continue };
                for definition in module.definitions() {
                    match module.translate(definition) {
                        Ok(function) => read += usize::from(Program::original(&function).is_ok()),
                        Err(error) => refused += usize::from(error.line.is_some()),
                    }
                }
            }
        }
    }
    assert!(read > 300 && refused > 1000, "{read} read, {refused} refused");
}
