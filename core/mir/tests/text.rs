//! Reading, printing and verifying MIR text.

use mirdiff_mir::{FrameInfo, JumpTableKind, Target, text, verify};

/// `printed.mir` uses all the syntax that is kept, in the form in which it is printed.
#[test]
fn printing_gives_back_what_was_read() {
    let source = include_str!("printed.mir");
    let module = text::parse(source, None).unwrap();
    module.functions.iter().for_each(|function| verify(function.as_ref().unwrap()).unwrap());
    assert_eq!(text::print(module.functions.iter().flatten()), source);
}

/// In `errors.txt`, each body is followed by the line in it that is wrong, and the message.
#[test]
fn mistakes_are_named() {
    for case in include_str!("errors.txt").split("\n\n") {
        let (body, expected) = case.trim_end().rsplit_once("\n! ").unwrap();
        let file = format!("name: f\nbody: |\n  bb.0:\n  {}\n", body.replace('\n', "\n  "));
        let (line, message) = match text::parse(&file, Some(Target::AArch64))
            .map(|mut module| module.functions.remove(0))
        {
            Err(error) => (error.line, error.message),
            Ok(Err(broken)) if broken.obstacle == text::Obstacle::Syntax => {
                (broken.line.unwrap(), broken.cause)
            }
            Ok(Err(unsupported)) => {
                (unsupported.line.unwrap(), format!("unsupported: {}", unsupported.cause))
            }
            Ok(Ok(function)) => verify(&function)
                .map_err(|error| (error.line.unwrap(), error.rule.into()))
                .expect_err(case),
        };
        assert_eq!(format!("{}: {message}", line - 3), expected, "{case}");
    }
}

#[test]
fn one_type_serves_for_results_that_share_it() {
    let file = "name: f\nbody: |\n  bb.0:\n    %a:_(s64) = COPY $x0\n    %9999999:_(s32), %b:_ = G_UNMERGE_VALUES %a(s64)\n";
    let function = text::parse(file, None).unwrap().functions.remove(0).unwrap();
    assert!(
        function.to_string().contains("%1:_(s32), %2:_(s32) = G_UNMERGE_VALUES %0"),
        "{function}"
    );
}

/// In `syntax.txt`, each body is followed by its last line as LLVM 22 spells it, and as 23 does.
#[test]
fn each_release_gets_its_own_syntax() {
    for case in include_str!("syntax.txt").split("\n\n") {
        let (body, spellings) = case.trim_end().split_once("\n22: ").unwrap();
        let (old, new) = spellings.split_once("\n23: ").unwrap();
        let file = format!("name: f\nbody: |\n  bb.0:\n  {}\n", body.replace('\n', "\n  "));
        let function =
            text::parse(&file, Some(Target::X86_64)).unwrap().functions.remove(0).unwrap();
        for (release, expected) in [(22, old), (23, new)] {
            let printed = text::print_named(&[("f", &function)], text::Syntax::of_release(release));
            assert_eq!(printed.lines().nth_back(1).unwrap().trim(), expected, "{case}");
        }
    }
}

#[test]
fn frame_data_is_typed() {
    let mut function =
        text::parse(include_str!("printed.mir"), None).unwrap().functions.remove(0).unwrap();
    assert_eq!(function.frame.jump_table_kind, JumpTableKind::LabelDifference32);
    assert_eq!(function.frame_info(), FrameInfo { adjusts_stack: true, has_calls: false });
    for info in [FrameInfo::CALLS, FrameInfo::default()] {
        function.set_frame_info(info);
        let read = text::parse(&text::print([&function]), None).unwrap().functions.remove(0);
        assert_eq!(read.unwrap().frame_info(), info);
    }
}

/// Each body is printed as it is written here.
#[test]
fn forms_of_later_stages_survive_printing() {
    let bodies = [
        "%0:gpr(s32) = COPY $edi\n  %1:vecr(s32) = COPY %0",
        "BUNDLE implicit-def $eax {\n  $eax = MOV32ri 1, debug-location !1\n  $eax = NOT32r internal $eax\n  }\n  NOOP",
        "$rax = MOV64ri blockaddress(@f, %ir-block.3) + 4",
        "$rax = MOV64rm $noreg, 1, $noreg, 40, $fs :: (volatile load (s64), addrspace 257)",
    ];
    for body in bodies {
        let indented = body.replace('\n', "\n  ");
        let file =
            format!("--- |\n  declare void @f()\n...\nname: f\nbody: |\n  bb.0:\n    {indented}\n");
        let function =
            text::parse(&file, Some(Target::X86_64)).unwrap().functions.remove(0).unwrap();
        assert_eq!(function.to_string(), format!("bb.0:\n  successors:\n  {body}\n"));
    }
}

#[test]
fn what_has_only_a_name_is_unsupported() {
    let cases = [
        ("$fp0 = COPY $fp1", "the register `$fp0` has no model"),
        (
            "%0:_(p0) = G_INTRINSIC intrinsic(@llvm.sponentry)",
            "`G_INTRINSIC intrinsic(@llvm.sponentry)` has no model",
        ),
    ];
    for (body, cause) in cases {
        let file = format!("name: f\nbody: |\n  bb.0:\n    {body}\n");
        let error =
            text::parse(&file, Some(Target::X86_64)).unwrap().functions.remove(0).unwrap_err();
        assert_eq!((error.obstacle, &*error.cause), (text::Obstacle::NoModel, cause));
    }
}

#[test]
fn pool_constants_have_bytes() {
    let mut function =
        text::parse(include_str!("printed.mir"), None).unwrap().functions.remove(0).unwrap();
    let cases: [(_, Option<&[u8]>); _] = [
        ("float -2.000000e+00", Some(&[0, 0, 0, 0xc0])),
        ("<2 x i16> <i16 -2, i16 poison>", Some(&[0xfe, 0xff, 0, 0])),
        ("<3 x i8> splat (i8 7)", Some(&[7, 7, 7])),
        ("[2 x half] [half 0xH3C00, half 0xH0001]", Some(&[0, 0x3c, 1, 0])),
        ("<2 x i8> zeroinitializer", Some(&[0, 0])),
        ("<2 x ptr> <ptr @ext, ptr null>", None),
    ];
    for (constant, bytes) in cases {
        let entry = function.frame.pool.push((constant.into(), 1));
        assert_eq!(function.pool_bytes(entry).as_deref(), bytes, "{constant}");
    }
}

#[test]
fn only_selection_may_leave_code_after_a_trap() {
    let trap = "    UNREACHABLE implicit-def $arguments\n";
    for is_ssa in [true, false] {
        let file = format!("name: f\nisSSA: {is_ssa}\nbody: |\n  bb.0:\n{trap}{trap}");
        let function = text::parse(&file, None).unwrap().functions.remove(0).unwrap();
        assert_eq!(verify(&function).is_ok(), is_ssa);
    }
}
