//! The reducer of IR, with judges that need no `llc`.

use std::collections::HashSet;
use std::convert::Infallible;

use mirdiff_ir::Module;
use mirdiff_reducer::ir::{instruction_count, isolate, reduce};

const OPAQUE: &str = include_str!("programs/opaque.ll");
const TYPED: &str = include_str!("programs/typed.ll");
const TRIPLE: &str = "target triple = \"x86_64-unknown-linux-gnu\"\n\n";

/// Reduces `@work` for as long as it has all the markers, and checks what the judge is promised.
fn reduced(module: &str, markers: &[&str]) -> String {
    let (mut text, mut asked, mut last) = (module.to_owned(), HashSet::new(), module.to_owned());
    let size = |text: &str| (instruction_count(text, "work"), text.len());
    let Ok(()) = reduce::<Infallible>(&mut text, "work", &mut |candidate| {
        assert!(asked.insert(candidate.to_owned()), "asked twice:\n{candidate}");
        assert!(size(candidate) < size(&last), "not smaller:\n{candidate}");
        assert!(!candidate.contains("undef,") && !candidate.contains("poison"), "{candidate}");
        let module = Module::parse(candidate, None).unwrap();
        assert!(module.find("work").is_some(), "{candidate}");
        let fails = markers.iter().all(|marker| candidate.contains(marker));
        if fails {
            last = candidate.to_owned();
        }
        Ok(fails)
    });
    assert_eq!(text, last);
    let module = Module::parse(&text, None).unwrap();
    if let Err(error) = module.translate(module.find("work").unwrap()) {
        panic!("{error:?} in\n{text}");
    }
    text
}

#[test]
fn isolation_keeps_only_what_the_function_needs() {
    let text = isolate(OPAQUE, "work").unwrap();
    for kept in [
        "declare dso_local fastcc noundef i32 @helper(i32 noundef) #1\n",
        "attributes #1 = { cold }",
        "declare void @other()\n",
        "declare hidden i32 @second_name(i32)\n",
        "@0 = private constant [3 x i32] [i32 3, i32 5, i32 7]",
        "[ptr @other, ptr null]",
        "%struct.pair = type",
        "$work = comdat any",
        "#dbg_value(i32 %quotient",
        "!llvm.dbg.cu",
        "Debug Info Version",
    ] {
        assert!(text.contains(kept), "no `{kept}` in\n{text}");
    }
    for dropped in ["@deep", "$other", "struct.unused", "a;b", "nounwind", "compiler", "unneeded"] {
        assert!(!text.contains(dropped), "`{dropped}` in\n{text}");
    }
    assert_eq!(Module::parse(&text, None).unwrap().definitions().len(), 1);
    assert_eq!(instruction_count(&text, "work"), instruction_count(OPAQUE, "work"));
}

#[test]
fn functions_go_by_their_names_in_mir() {
    let text = "define void @\"a\\20b\"() {\n  ret void\n}\ndefine i32 @main() {\n  ret i32 0\n}";
    assert!(isolate(text, "a b").unwrap().contains("ret void"));
    assert!(isolate(text, "__original_main").unwrap().contains("ret i32 0"));
    assert_eq!(isolate(text, "missing"), None);
    assert_eq!(isolate(OPAQUE, "deep"), None);
}

#[test]
fn an_instruction_counts_once_however_many_lines_it_has() {
    assert_eq!(instruction_count(OPAQUE, "work"), 26);
    assert_eq!(instruction_count(OPAQUE, "helper"), 2);
    assert_eq!(instruction_count(OPAQUE, "missing"), 0);
}

#[test]
fn one_instruction_of_a_loop_is_left_with_plain_names() {
    let expected = "define i32 @work(i32 %a) {\n  %sdiv = sdiv i32 %a, %a\n  ret i32 %sdiv\n}\n";
    for module in [OPAQUE, TYPED] {
        assert_eq!(reduced(module, &["sdiv", "ret i32 %", ", %"]), format!("{TRIPLE}{expected}"));
    }
}

#[test]
fn what_the_failure_needs_stays() {
    let cases: [(&[&str], usize); 7] = [
        (&["sdiv exact", "!range"], 3),
        (&["landingpad"], 4),
        (&["switch", "i32 3, label"], 3),
        (&["phi", "add nuw"], 5),
        (&["\"target-cpu\""], 1),
        (&["#dbg_value"], 1),
        (&["getelementptr inbounds %0, ptr %"], 2),
    ];
    for (markers, most) in cases {
        let text = reduced(OPAQUE, markers);
        assert!(instruction_count(&text, "work") <= most, "{text}");
        assert!(!text.contains("noinline") && !text.contains("source_filename"), "{text}");
    }
}

#[test]
fn a_variable_loses_its_initializer_and_its_long_name() {
    let text = reduced(OPAQUE, &["store volatile", "ptr @", "global"]);
    assert!(text.contains("@g = global i32 0\n"), "{text}");
}

#[test]
fn a_callee_loses_its_long_name_and_its_parameters() {
    let module = format!(
        "{TRIPLE}define void @work(ptr %x) {{\n  call void @a_very_long_name(ptr %x, i8 1)\n  \
         call void @free(ptr %x)\n  ret void\n}}\ndeclare void @a_very_long_name(ptr, i8)\n\
         declare void @free(ptr)\n"
    );
    let text = reduced(&module, &["{\n  call", ")\n  call"]);
    assert!(text.contains("call void @f()\n  call void @free(ptr %p)"), "{text}");
}

#[test]
fn a_type_that_is_only_pointed_to_loses_its_body() {
    let text = reduced(TYPED, &["icmp eq %"]);
    assert!(text.contains("%T = type opaque"), "{text}");
}

#[test]
fn an_unknown_line_stays_as_it_is() {
    let body = "%a = add i32 %x, 1\n  frobnicate  oddly i32 %a, 7\n  ret i32 %a";
    let mut text = format!("define i32 @work(i32 %x) {{\n  {body}\n}}\n");
    let Ok(()) =
        reduce::<Infallible>(&mut text, "work", &mut |text| Ok(text.contains("oddly i32 %")));
    assert_eq!(text, "define void @work(i32 %a) {\n  frobnicate  oddly i32 %a, 7\n  ret void\n}\n");
}

#[test]
fn an_error_leaves_the_smallest_text_so_far() {
    let (mut text, mut accepted) = (OPAQUE.to_owned(), Vec::new());
    let result = reduce(&mut text, "work", &mut |candidate| {
        if accepted.len() == 3 {
            return Err("stopped");
        }
        accepted.push(candidate.to_owned());
        Ok(true)
    });
    assert_eq!(result, Err("stopped"));
    assert_eq!(text, accepted[2]);
}

#[test]
fn damaged_text_never_grows() {
    const INSERTED: [&str; 8] = ["", "é", "%", ",", " %bb.9 ", "\n", "<", " label %done "];
    for module in [OPAQUE, TYPED] {
        for (round, at) in (0..module.len() - 8).step_by(29).enumerate() {
            let rest = &module[at + round % 7..];
            let damaged = [&module[..at], INSERTED[round % INSERTED.len()], rest].concat();
            let mut text = damaged.clone();
            let Ok(()) =
                reduce::<Infallible>(&mut text, "work", &mut |text| Ok(text.len() % 3 == 0));
            assert!(instruction_count(&text, "work") <= instruction_count(&damaged, "work"));
        }
    }
}
