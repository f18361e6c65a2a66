//! What is learnt from the embedded IR module, and what of it outlives the module.

use mirdiff_mir::{Function, Rights, Symbol, SymbolKind, text};

fn parse(file: &str) -> Result<Function, text::Unsupported> {
    text::parse(file, None).unwrap().functions.remove(0)
}

fn file(triple: &str, ir: &str, inst: &str) -> String {
    let ir = ir.replace('\n', "\n  ");
    format!(
        "--- |\n  target triple = \"{triple}\"\n  {ir}\n...\n---\nname: f\nbody: |\n  bb.0:\n    {inst}\n"
    )
}

/// Gives a fact about `@g`, having checked that it is the same once the IR module is dropped.
fn lasting<T: PartialEq + std::fmt::Debug>(
    triple: &str,
    ir: &str,
    fact: impl Fn(&Function, Symbol) -> T,
) -> T {
    let ask = |function: &Function| fact(function, function.context.find_symbol("@g").unwrap());
    let mut function = parse(&file(triple, ir, "%0:_(p0) = G_GLOBAL_VALUE @g")).unwrap();
    let original = ask(&function);
    function.detach_from_ir();
    let printed = text::print([&function]);
    assert_eq!(ask(&parse(&printed).unwrap()), original, "{ir}\n{printed}");
    original
}

/// The size and the initializer of `@g`.
fn variable(triple: &str, ir: &str) -> (Option<u64>, Option<Vec<u8>>) {
    lasting(triple, ir, |function, symbol| {
        let SymbolKind::Variable { bytes, .. } = function.context.symbol(symbol).kind else {
            panic!("not a variable: {ir}");
        };
        (bytes, function.context.initializer(symbol).map(<[u8]>::to_vec))
    })
}

fn constant(triple: &str, value: &str) -> Option<String> {
    let types =
        "%pair = type { i8, i32 }\n%\"a b\" = type <{ i8, %pair }>\n%node = type { %node* }";
    let (size, bytes) = variable(triple, &format!("{types}\n@g = constant {value}"));
    let bytes = bytes?;
    assert_eq!(size, Some(bytes.len() as u64), "{value}");
    Some(bytes.iter().map(|byte| format!("{byte:02x}")).collect())
}

#[test]
fn constants_are_laid_out() {
    for (value, expected) in [
        ("i1 true", "01"),
        ("i16 -2, align 2", "feff"),
        ("i24 -1 ; comment", "ffffff00"),
        ("i32 u0x1234", "34120000"),
        ("i128 -18446744073709551616", "0000000000000000 ffffffffffffffff"),
        ("half 0xH3C00", "003c"),
        ("half 1.0", "003c"),
        ("float -1.500000e+00", "0000c0bf"),
        ("float 0x3FF0000000000000", "0000803f"),
        ("float f0x3F800000", "0000803f"),
        ("[2 x float] [float +inf, float +nan(0x5)]", "0000807f 0500c07f"),
        ("double 0x400921FB54442D18", "182d4454fb210940"),
        (r#"[7 x i8] c" ;\22\\#,\00", section "a""#, "203b225c232c00"),
        ("[2 x [2 x i8]] [[2 x i8] zeroinitializer, [2 x i8] c\"ab\"]", "0000 6162"),
        ("[3 x i8] [i8 undef, i8 7, i8 poison]", "000700"),
        ("<3 x i16> <i16 1, i16 2, i16 3>", "0100 0200 0300 0000"),
        ("{ i8, <2 x i16> } { i8 1, <2 x i16> splat (i16 5) }", "01000000 0500 0500"),
        ("{ i32, i8 } { i32 1, i8 2 }", "01000000 02000000"),
        ("{ {}, ptr, i8 } { {} {}, ptr null, i8 1 }", "0000000000000000 0100000000000000"),
        ("%\"a b\" <{ i8 1, %pair { i8 2, i32 3 } }>", "01 02000000 03000000"),
        ("%node { %node* null }", "0000000000000000"),
    ] {
        assert_eq!(constant("aarch64", value), Some(expected.replace(' ', "")), "{value}");
    }
}

#[test]
fn layout_follows_the_target() {
    let value = "{ ptr, <2 x i16> } { ptr null, <2 x i16> <i16 1, i16 2> }";
    assert_eq!(constant("wasm32", value).unwrap(), "0000000001000200");
    assert_eq!(constant("aarch64_be", value).unwrap(), "00000000000000000001000200000000");
    let wide = "@g = global { i8, i128 } zeroinitializer";
    assert_eq!(variable("x86_64", wide).0, Some(32));
    assert_eq!(
        variable("x86_64", &format!("target datalayout = \"e-i64:64\"\n{wide}")).0,
        Some(24)
    );
}

#[test]
fn one_unreadable_part_spoils_a_constant() {
    for value in [
        "{ i8, ptr } { i8 1, ptr @g }",
        "i64 ptrtoint (ptr @g to i64)",
        "ptr addrspace(270) null",
        "x86_fp80 0xK3FFF8000000000000000",
        "<2 x i1> <i1 true, i1 false>",
        "i256 1",
        "[2 x i8] [i8 1]",
        "[1 x i8] [i8 1, i8 2]",
        "[1 x i8] [i16 1]",
        "[1 x i8] c\"ab\"",
        "[1 x i8] c\"",
        "[0 x i8] zeroinitializer",
        "%missing zeroinitializer",
        "i8",
    ] {
        assert_eq!(constant("x86_64", value), None, "{value}");
    }
}

#[test]
fn only_a_definitive_constant_has_an_initializer() {
    let has = |words| variable("aarch64", &format!("@g = {words} i8 1")).1.is_some();
    for words in [
        "private unnamed_addr constant",
        "weak_odr constant",
        "linkonce_odr hidden constant",
        "available_externally constant",
        "thread_local(initialexec) addrspace(1) constant",
    ] {
        assert!(has(words), "{words}");
    }
    for words in [
        "global",
        "external constant",
        "extern_weak constant",
        "weak constant",
        "linkonce constant",
        "common constant",
        "externally_initialized constant",
    ] {
        assert!(!has(words), "{words}");
    }
}

#[test]
fn a_declaration_has_a_size_only_if_it_holds_numbers() {
    let size = |ir| variable("aarch64", ir).0;
    assert_eq!(size("@g = global { ptr, i8 } { ptr @g, i8 0 }"), Some(16));
    assert_eq!(size("@g = external global { ptr, i8 }"), None);
    assert_eq!(size("@g = external global [2 x [3 x i32]]"), Some(24));
    assert_eq!(size("@g = external global [0 x i32]"), None);
    assert_eq!(size("@g = alias i32, ptr @h"), None);
}

#[test]
fn large_constants_take_little_room() {
    let huge = "[1000000000 x i8]";
    let read = |value: String| variable("aarch64", &format!("@g = constant {value}"));
    let (size, bytes) = read(format!("{huge} zeroinitializer"));
    assert_eq!((size, bytes), (Some(1_000_000_000), Some(vec![0; 4096])));
    let (size, bytes) = read(format!("{{ i8, {huge} }} {{ i8 7, {huge} undef }}"));
    assert_eq!((size, &bytes.unwrap()[..2]), (Some(1_000_000_001), &[7, 0][..]));
    assert_eq!(read(format!("{{ {huge}, i8 }} {{ {huge} undef, i8 7 }}")).1, None);
    assert_eq!(read("<4000000000 x i8> splat (i8 1)".into()).1, None);
    assert_eq!(read("<4000000000 x i8> splat (i8 0)".into()).1, Some(vec![0; 4096]));
    assert_eq!(read(format!("[18446744073709551615 x {huge}] undef")), (None, None));
}

#[test]
fn nesting_is_bounded() {
    let deep = format!("@g = constant {}i8{} undef", "{".repeat(100_000), "}".repeat(100_000));
    assert_eq!(variable("aarch64", &deep), (None, None));
    assert_eq!(variable("aarch64", "%t = type { %t }\n@g = constant %t undef"), (None, None));
    let doubling: String =
        (0..30).map(|n| format!("%t{} = type {{ %t{n}, %t{n} }}\n", n + 1)).collect();
    let ir = format!("%t0 = type {{ i8 }}\n{doubling}@g = constant %t30 undef");
    assert_eq!(variable("aarch64", &ir).0, Some(1 << 30));
}

#[test]
fn a_range_covers_all_its_intervals() {
    let load = |node: &str| {
        let inst = "%1:_(s8) = G_LOAD undef %0:_(p0) :: (load (s8), !range !0)";
        let function = parse(&file("aarch64", &format!("!0 = !{{{node}}}"), inst)).ok()?;
        let mem = function.mem_operands(function.all_insts().next().unwrap())[0];
        Some((mem.range.unwrap(), function.context.ranges(&mem).to_vec()))
    };
    assert_eq!(load("i8 0, i8 2"), Some(((0, 2), vec![(0, 2)])));
    assert_eq!(load("i8 -128, i8 -100, i8 0, i8 2"), Some(((-128, 2), vec![(-128, -100), (0, 2)])));
    assert_eq!(load("i8 -120, i8 -100, i8 100, i8 110").unwrap().0, (100, -100));
    assert_eq!(load("i16 -120, i16 -100, i16 100, i16 110").unwrap().0, (-120, 110));
    assert_eq!(load("i8 0, i8 2, i8 60, i8 62, i8 120, i8 -120").unwrap().0, (0, -120));
    for malformed in ["", "i8 0", "i8 0, i8 2, i8 5", "i8 0, i8 9, i8 5, i8 20", "i0 0, i0 1"] {
        assert_eq!(load(malformed), None, "{malformed}");
    }
}

#[test]
fn attributes_tell_whether_a_callee_reads_through_its_arguments() {
    for (rest, expected) in [
        ("(ptr)", true),
        ("(ptr readonly %writeonly) memory(argmem: read)", true),
        ("(ptr) #0\nattributes #0 = { nounwind memory(argmem: readwrite) }", true),
        ("(ptr) memory(read, inaccessiblemem: none)", true),
        ("(ptr) argmemonly", true),
        ("(ptr) readonly inaccessiblemem_or_argmemonly", true),
        ("(ptr) memory(none)", false),
        ("(ptr) memory(argmem: write)", false),
        ("(ptr) memory(read, argmem: none)", false),
        ("(ptr) memory(inaccessiblemem: readwrite)", false),
        ("(ptr) inaccessiblememonly", false),
        ("(ptr) argmemonly writeonly", false),
        ("(ptr) argmemonly readnone", false),
        ("(ptr captures(none) writeonly, ptr) memory(argmem: readwrite)", false),
        ("(ptr, ptr readnone) memory(read)", false),
        ("(ptr writeonly %p)", false),
    ] {
        let (_, reads) = lasting("aarch64", &format!("declare void @g{rest}"), |function, g| {
            let rights = function.context.rights(g);
            (function.context.callee(g), rights.contains(Rights::READS_ARGUMENTS))
        });
        assert_eq!(reads, expected, "{rest}");
    }
}

#[test]
fn limited_rights_outlast_the_module() {
    for (rest, expected) in [
        ("(ptr) memory(argmem: write)", Rights::WRITES_ARGUMENTS),
        ("(ptr) argmemonly", Rights::ARGUMENTS),
        ("(ptr readonly) memory(argmem: readwrite)", Rights::READS_ARGUMENTS),
        ("(ptr) memory(readwrite, argmem: none)", Rights::OTHER),
        ("(ptr) memory(read, argmem: none)", Rights::READS_OTHER),
        ("(ptr) memory(read, argmem: readwrite)", Rights::ARGUMENTS | Rights::READS_OTHER),
        ("(ptr) writeonly", Rights::WRITES),
        ("(ptr) memory(inaccessiblemem: readwrite)", Rights::empty()),
    ] {
        let (_, rights) = lasting("aarch64", &format!("declare void @g{rest}"), |function, g| {
            (function.context.callee(g), function.context.rights(g))
        });
        assert_eq!(rights, expected, "{rest}");
    }
}
