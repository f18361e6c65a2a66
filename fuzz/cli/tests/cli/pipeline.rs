//! Following IR through the whole pipeline of `llc`.

use crate::sandbox::Sandbox;

crate::tests!(
    ["llc-22", "llvm-as-22"];
    right_code_passes, liberties_are_allowed, a_large_module, faults_in_frames_are_found, the_first_wrong_pass_is_named, bitcode_and_folders,
    a_real_bug, unread_functions_are_checked_later, bad_input, a_pass_gets_only_its_own_stage, passes_are_listed,
);

const FRAMES: &str = "fuzz/cli/tests/cases/programs/frames.ll";

const SHIFT: &str = "\
define i32 @other(i32 %x) {
  ret i32 %x
}
define i32 @f(i32 %x, i32 %y, ptr %p) {
  %sum = add i32 %x, %y
  store i32 %sum, ptr %p
  %shifted = ashr i32 %x, 3
  %mixed = xor i32 %shifted, %y
  ret i32 %mixed
}
";

/// An `llc` in which `pass` spoils the code, as the `sed` script says.
fn faulty_llc(sandbox: &Sandbox, pass: &str, script: &str) {
    let body = format!(
        "d=$(mktemp -d); llc-22 \"$@\" > $d/out 2> $d/err; status=$?; cat $d/err >&2\n\
         if grep -q ' -{pass} ' $d/err; then sed -E '{script}' $d/out; else cat $d/out; fi\n\
         rm -r $d; exit $status"
    );
    sandbox.script("llc", &body);
}

fn right_code_passes(sandbox: &Sandbox) {
    sandbox.fetch(FRAMES);
    let fallback = "--llc-arg=-global-isel --llc-arg=-global-isel-abort=0";
    for (target, options) in [
        ("x86-64", "--llc-arg=-O0"),
        ("x86-64", "--llc-arg=-O2 --llc-arg=-relocation-model=pic"),
        ("x86-64", fallback),
        ("wasm32", "--llc-arg=-O0"),
        ("wasm32", "--llc-arg=-O3"),
    ] {
        let check =
            format!("mirdiff check frames.ll --llc llc-22 --target {target} {options} --json");
        let json = sandbox.run(0, &format!("{check} --min-conclusive 0")).json();
        // The address of a local is the back end's to choose, so one function shows nothing.
        assert_eq!(
            (json["functions"].as_u64(), json["conclusive"].as_u64()),
            (Some(11), Some(10)),
            "{check}"
        );
    }
}

fn liberties_are_allowed(sandbox: &Sandbox) {
    sandbox.fetch("fuzz/cli/tests/cases/programs/liberties.ll");
    for level in ["-O0", "-O2"] {
        let check = "mirdiff check liberties.ll --llc llc-22 --target x86-64 --min-conclusive 85";
        sandbox.run(0, &format!("{check} --llc-arg={level}")).says("a read of the frame pointer");
        sandbox.run(0, &format!("mirdiff check liberties.ll --llc llc-22 --target wasm32 --llc-arg={level} --min-conclusive 50"));
    }
}

/// It goes to `llc` in parts.
fn a_large_module(sandbox: &Sandbox) {
    let function = |number: usize| {
        let shift = if number == 290 { "ashr" } else { "lshr" };
        format!(
            "define internal i32 @f{number}(i32 %x) {{\n  %y = call i32 @f{}(i32 %x)\n  %z = {shift} i32 %y, 3\n  ret i32 %z\n}}\n",
            (number + 150) % 300
        )
    };
    let module: String = (0..300).map(function).collect();
    sandbox.write("p.ll", &module);
    faulty_llc(sandbox, "machine-cse", "s/SAR32/SHR32/");
    let ran = sandbox.run(1, "mirdiff check p.ll --llc ./llc --target x86-64 --no-reduce --json");
    assert_eq!(
        (ran.findings("function"), ran.json()["conclusive"].as_u64()),
        (vec!["f290".into()], Some(300))
    );
    sandbox.write("p.ll", module.replace("ashr i32", "ashr i64"));
    sandbox.run(2, "mirdiff check p.ll --llc llc-22 --target x86-64").says("p.ll:1453: ");
}

fn faults_in_frames_are_found(sandbox: &Sandbox) {
    sandbox.fetch(FRAMES);
    for (function, script) in [
        // A saved register comes back in another, and the stack pointer is off.
        ("caught", r"s/\$rbx = frame-destroy POP64r/$rcx = frame-destroy POP64r/"),
        ("merged", r"s/(frame-destroy ADD64ri32 \$rsp, )40/\148/"),
        ("stack_arguments", "s/PUSH64i32 1234/PUSH64i32 1235/"),
        // The callee gets a pointer beside the local that was written.
        ("merged", r"s/(MOV32mr \$rsp, 1, \$noreg, )4,/\18,/"),
        ("routines", "s/&floor/\\&ceil/"),
        ("wide", "s/__udivti3/__umodti3/"),
        ("caught", "s/4321/4320/"),
    ] {
        faulty_llc(sandbox, "prologepilog", script);
        let ran = sandbox
            .run(1, "mirdiff check frames.ll --llc ./llc --target x86-64 --no-reduce --json");
        let found = ran.findings("function").into_iter().zip(ran.findings("llc_pass"));
        assert!(
            found.collect::<Vec<_>>().contains(&(function.into(), "prologepilog".into())),
            "{script}"
        );
    }
}

fn the_first_wrong_pass_is_named(sandbox: &Sandbox) {
    sandbox.write("p.ll", SHIFT);
    for (pass, script) in
        [("machine-cse", "s/SAR32/SHR32/"), ("codegenprepare", "s/SAR32/SHR32/; s/= ashr/= lshr/")]
    {
        faulty_llc(sandbox, pass, script);
        let ran = sandbox.run(
            1,
            &format!("mirdiff check p.ll --llc ./llc --target x86-64 --corpus {pass} --json"),
        );
        assert_eq!([ran.findings("llc_pass"), ran.findings("reach")], [[pass], ["ir"]]);
        assert_eq!(ran.findings("instructions"), ["2"]);
        ran.says("before:").says("after:").says("expected:");
        let saved = &ran.findings("file")[0];
        assert!(!sandbox.read(saved).contains("@other"));
        sandbox.run(0, &format!("llc-22 -mtriple=x86_64 {saved} -o /dev/null"));
        sandbox.run(1, &format!("mirdiff repro {pass} --llc ./llc"));
        sandbox.run(0, &format!("mirdiff repro {saved}"));
    }
}

/// LLVM passes a 32-bit length to `memcpy` without extending it.
fn a_real_bug(sandbox: &Sandbox) {
    let module = "define void @f(ptr %to, ptr %from, i32 %bytes) {\n  \
                  call void @llvm.memcpy.p0.p0.i32(ptr %to, ptr %from, i32 %bytes, i1 false)\n  ret void\n}\n";
    sandbox.write("p.ll", module);
    let ran =
        sandbox.run(1, "mirdiff check p.ll --llc llc-22 --target x86-64 --corpus found --json");
    assert_eq!(ran.findings("llc_pass"), ["x86-isel"]);
    sandbox.run(0, "mirdiff check p.ll --llc llc-22 --target wasm32");
    sandbox.run(0, "mirdiff corpus merge found -o merged && cmp found/*.ll merged/*.ll");
    sandbox.run(1, "mirdiff repro merged");
}

fn bitcode_and_folders(sandbox: &Sandbox) {
    let module = format!("target triple = \"x86_64-linux-gnu\"\n{SHIFT}");
    sandbox.write(
        "in/text.ll",
        format!("\u{feff}{}", module.replace('\n', "\r\n").replace("  ", "\t")),
    );
    sandbox.write("in/data.ll", "target triple = \"wasm32\"\n@g = global i32 0\n");
    sandbox.write("plain.ll", module);
    sandbox.run(0, "mkdir in/below && llvm-as-22 plain.ll -o in/below/code.bc");
    assert_eq!(sandbox.run(0, "mirdiff check in --llc llc-22 --json").json()["conclusive"], 4);
    assert_eq!(
        sandbox.run(0, "mirdiff check - --llc llc-22 --json < plain.ll").json()["conclusive"],
        2
    );
}

fn unread_functions_are_checked_later(sandbox: &Sandbox) {
    let function = "define i32 @f(i32 %x) {\n  %wide = sext i32 %x to i256\n  %shifted = ashr i256 %wide, 3\n  \
                    %r = trunc i256 %shifted to i32\n  ret i32 %r\n}\n";
    sandbox.write("p.ll", function);
    sandbox
        .run(0, "mirdiff check p.ll --llc llc-22 --target x86-64")
        .says("checked only after instruction selection");
    faulty_llc(sandbox, "greedy", "s/(SAR|SHR)(32|64)ri (.*), 3,/\\1\\2ri \\3, 4,/");
    let ran = sandbox.run(1, "mirdiff check p.ll --llc ./llc --target x86-64 --json");
    assert_eq!(ran.findings("llc_pass"), ["greedy"]);
}

fn bad_input(sandbox: &Sandbox) {
    sandbox.write("p.ll", SHIFT);
    sandbox.write("typo.ll", SHIFT.replace("xor i32", "xor i64"));
    sandbox.write("order.ll", SHIFT.replace("add i32 %x", "add i32 %mixed"));
    sandbox.write("other.ll", format!("target triple = \"sparc\"\n{SHIFT}"));
    sandbox.write("wasm.ll", format!("target triple = \"wasm32\"\n{SHIFT}"));
    sandbox.write("cr.ll", SHIFT.replace('\n', "\r"));
    sandbox.write("cut.bc", b"BC\xc0\xde\x35\x14");
    sandbox.write("f.mir", crate::sandbox::FUNCTION);
    for (arguments, message) in [
        ("typo.ll --llc llc-22 --target x86-64", "typo.ll:8: "),
        ("order.ll --llc llc-22 --target x86-64", "dominate"),
        ("other.ll --llc llc-22", "other.ll:1: the target `sparc` has no model"),
        ("other.ll --llc llc-22 --target x86-64", "other.ll:1: the target `sparc` has no model"),
        ("wasm.ll --llc llc-22 --target x86-64", "wasm.ll:1: this is IR for wasm32"),
        ("cr.ll --llc llc-22 --target x86-64", "bare CR"),
        ("cut.bc --llc llc-22", "cut.bc:1: "),
        ("p.ll --llc llc-22", "no triple"),
        ("p.ll --target x86-64", "--llc"),
        ("p.ll --llc llc-22 --target x86-64 --llc-arg=-no-such-option", "no-such-option"),
        ("p.ll --llc llc-22 --pass combiner", "whole pipeline"),
        ("f.mir --llc llc-22", "which pass"),
        ("f.mir --llc llc-22 --llc-pass no-such-pass", "no-such-pass"),
    ] {
        sandbox.run(2, &format!("mirdiff check {arguments}")).says(message);
    }
}

fn a_pass_gets_only_its_own_stage(sandbox: &Sandbox) {
    sandbox.write("p.ll", SHIFT);
    for (name, stop) in
        [("ssa", "finalize-isel"), ("tied", "twoaddressinstruction"), ("late", "prologepilog")]
    {
        sandbox.run(0, &format!("llc-22 -mtriple=x86_64 -stop-after={stop} p.ll -o {name}.mir"));
    }
    let check = |status, file: &str, pass: &str| {
        sandbox.run(status, &format!("mirdiff check {file}.mir --llc llc-22 --llc-pass {pass}"))
    };
    check(0, "ssa", "machine-cse");
    check(2, "tied", "machine-cse").says("takes only ssa code");
    check(2, "ssa", "branch-folder").says("takes only framed code");
    // That is its name up to LLVM 19.
    check(0, "late", "x86-fixup-LEAs");
}

fn passes_are_listed(sandbox: &Sandbox) {
    let json = sandbox.run(0, "mirdiff list passes --llc llc-22 --target x86-64 --json").json();
    let stage = |name: &str| {
        json.as_array()
            .unwrap()
            .iter()
            .find(|row| row["name"] == name)
            .map(|row| row["stage"].clone())
    };
    for (name, expected) in [
        ("legalizer", "generic"),
        ("machine-cse", "ssa"),
        ("greedy", "non-ssa"),
        ("branch-folder", "framed"),
    ] {
        assert_eq!(stage(name), Some(expected.into()), "{name}");
    }
    assert_eq!(
        [stage("codegenprepare"), stage("machinedomtree"), stage("x86-isel")],
        [None, None, None]
    );
    sandbox.run(2, "mirdiff list passes");
}
