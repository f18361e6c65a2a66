//! Bad input gives exit 2 and names the cause. Untidy input changes nothing.

use crate::sandbox::{FUNCTION, Sandbox};

crate::tests!([]; files_that_are_not_mir, mistakes_in_a_function, limits, bad_usage, untidy_files, files_are_data);

fn files_that_are_not_mir(sandbox: &Sandbox) {
    sandbox.write("empty.mir", "");
    sandbox.write("prose.mir", "Dear compiler,\n");
    sandbox.write("binary.mir", b"name: f\n\xff\xfe");
    for command in [
        "check --pass combiner",
        "run",
        "opt --pass combiner",
        "reduce --pass combiner",
        "diff prose.mir",
    ] {
        let file_is_second = command.starts_with("diff");
        sandbox.run(2, &format!("mirdiff {command} absent.mir")).says("absent.mir: No such file");
        if !file_is_second {
            sandbox
                .run(2, &format!("mirdiff {command} empty.mir"))
                .says("empty.mir:1: the file holds no machine function");
            sandbox
                .run(2, &format!("mirdiff {command} prose.mir"))
                .says("prose.mir:1: expected `key: value`");
            sandbox
                .run(2, &format!("mirdiff {command} binary.mir"))
                .says("binary.mir:2: the text is not UTF-8");
        }
    }
    sandbox.run(2, "mirdiff repro empty.mir").says("empty.mir:1:");
}

fn mistakes_in_a_function(sandbox: &Sandbox) {
    for (right, wrong, message) in [
        ("G_ASHR", "G_FROB", "f.mir:9: function `f` is unsupported: unknown opcode `G_FROB`"),
        ("%0, %1", "%0 %1", "f.mir:9: expected `,` or the end of the line at `%1`"),
        ("%0, %1", "%0", "f.mir:9: function `f` is not valid: too few inputs"),
        (
            "%0, %1",
            "%4, %1",
            "f.mir:9: function `f` is not valid: a def does not come before its use",
        ),
        ("%0, %1", "%0, %9", "f.mir:9: %9 has no type or class"),
        ("i32 3", "i64 3", "f.mir:8: function `f` is not valid: the constant has another size"),
    ] {
        sandbox.write("f.mir", FUNCTION.replace(right, wrong));
        sandbox.run(2, "mirdiff check f.mir --pass combiner").says(message);
    }
}

fn limits(sandbox: &Sandbox) {
    sandbox.write("wide.mir", FUNCTION.replace("%2:_(s32)", "%2:_(s4000000)"));
    sandbox.run(2, "mirdiff run wide.mir").says("the limits are 1 and 128");
    sandbox.write("long.mir", FUNCTION.replace("%2:_(s32)", "%2:_(<70000 x s32>)"));
    sandbox.run(2, "mirdiff run long.mir").says("the limits are 2 and 1024");
    sandbox.write(
        "deep.mir",
        FUNCTION.replace("body:", &format!("stack: {}\nbody:", "[".repeat(100_000))),
    );
    sandbox.run(2, "mirdiff run deep.mir").says("deep.mir:4:");
    std::fs::File::create(sandbox.path("huge.mir")).unwrap().set_len(300 << 20).unwrap();
    sandbox.run(2, "mirdiff run huge.mir").says("the limit of 256 MiB");
}

fn bad_usage(sandbox: &Sandbox) {
    sandbox
        .run(2, "mirdiff fuzz combiner --llc no-such-llc")
        .says("cannot run `no-such-llc`: there is no such program");
    sandbox
        .run(2, "mirdiff fuzz combiner --command no-such-pass --cases 1")
        .says("cannot run `no-such-pass`");
    sandbox
        .run(2, "mirdiff fuzz stackifier --target x86-64")
        .says("the stackifier works on wasm32, not on x86-64");
    sandbox.run(2, "mirdiff fuzz --fault typo").says("there is no fault `typo`");
    sandbox
        .run(2, "mirdiff fuzz coalescer --fault zero-minus-x")
        .says("is in the combiner, not the coalescer");
    sandbox.run(2, "mirdiff fuzz --shard 0/2").says("I from 1 to N");
    sandbox.run(2, "mirdiff fuzz combiner --cases 0").says("nothing could be checked");
}

fn untidy_files(sandbox: &Sandbox) {
    sandbox.write("clean.mir", FUNCTION);
    let clean = sandbox.run(0, "mirdiff opt clean.mir --pass combiner").stdout;
    for untidy in [
        FUNCTION.replace('\n', "\r\n"),
        FUNCTION.replace("  ", "\t"),
        FUNCTION.replace('\n', "  \n\n"),
        FUNCTION
            .replace("    %2:", "# a note\n    ; another\n    %2:")
            .replace("i32 3", "i32 3 ; three")
            .replace("name: f", "name: f # me"),
        format!("\u{feff}{}", FUNCTION.trim_start_matches("---\n").trim_end_matches("\n...\n")),
    ] {
        sandbox.write("untidy.mir", &untidy);
        assert_eq!(
            sandbox.run(0, "mirdiff opt untidy.mir --pass combiner").stdout,
            clean,
            "{untidy:?}"
        );
    }
}

fn files_are_data(sandbox: &Sandbox) {
    sandbox.write(
        "command.mir",
        format!("# pass: combiner\n# subject: touch ran\n# RUN: touch ran\n{FUNCTION}"),
    );
    sandbox.run(2, "mirdiff repro command.mir").says("--command");
    sandbox.write(
        "plugin.mir",
        format!("# pass: combiner\n# subject: llc 22.1.0\n# llc-arg: -load=./ran\n{FUNCTION}"),
    );
    sandbox
        .run(2, "mirdiff repro plugin.mir --llc 'touch ran'")
        .says("`-load=./ran`, which mirdiff does not take from a file");
    assert!(!sandbox.path("ran").exists());
    sandbox.write("later.mir", format!("# mirdiff-finding: 2\n# pass: combiner\n{FUNCTION}"));
    sandbox
        .run(2, "mirdiff repro later.mir")
        .says("later.mir:1: this release reads findings up to format 1");
}
