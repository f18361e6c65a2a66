//! The commands that work on a user's files.

use crate::sandbox::{FUNCTION, SLOPPY, Sandbox};

crate::tests!([]; run, opt_and_diff, check_and_reduce, generate, list, report_keeps_text_as_text, completions);

fn run(sandbox: &Sandbox) {
    sandbox.write("f.mir", FUNCTION);
    sandbox.run(0, "mirdiff run f.mir --args 8").says("returns $w0 = 0xffffffff");
    sandbox
        .run(0, "mirdiff run f.mir --args -0x10 --trace")
        .says("; %2 = 0xfffffffe")
        .says("returns $w0 = poison");
    sandbox.run(2, "mirdiff run f.mir --args 1,2").says("--args has 2 numbers, but `f` takes 1");
}

fn opt_and_diff(sandbox: &Sandbox) {
    sandbox.write("f.mir", FUNCTION);
    sandbox.run(0, "mirdiff opt f.mir --pass combiner | tee after.mir").says("= G_SUB");
    assert_eq!(sandbox.run(0, "mirdiff diff f.mir after.mir --json").json()["changed"], 1);
    // Refinement goes one way: the original has poison where the result has none.
    assert_eq!(
        sandbox.run(1, "mirdiff diff after.mir f.mir --json").findings("kind"),
        ["new-poison"]
    );
    sandbox.run(0, "mirdiff opt f.mir --pass combiner --disable-rule mul-neg-one").says("G_MUL");
}

fn check_and_reduce(sandbox: &Sandbox) {
    sandbox.write("f.mir", FUNCTION.replace("nuw ", ""));
    assert_eq!(
        sandbox.run(0, "mirdiff check f.mir --pass combiner --json").json()["conclusive"],
        1
    );
    assert_eq!(
        sandbox
            .run(1, &format!("mirdiff check f.mir --pass combiner --json {SLOPPY}"))
            .findings("kind"),
        ["wrong-value"]
    );
    sandbox.run(2, "mirdiff reduce f.mir --pass combiner").says("nothing fails");
    sandbox.run(0, &format!("mirdiff reduce f.mir --pass combiner -o small.mir {SLOPPY}"));
    assert!(
        sandbox.read("small.mir").contains("G_ASHR")
            && !sandbox.read("small.mir").contains("G_MUL")
    );
    sandbox.run(1, &format!("mirdiff repro small.mir {SLOPPY}")).says("expected:");
    sandbox.run(0, "mirdiff repro small.mir --command cat");
    sandbox.run(0, &format!("cat small.mir | mirdiff reduce /dev/stdin {SLOPPY}")).says("G_ASHR");
}

fn generate(sandbox: &Sandbox) {
    for pass in ["combiner", "coalescer", "splitter", "stackifier"] {
        sandbox.run(0, &format!("mirdiff gen --pass {pass} --cases 5 --seed 3 > made.mir"));
        assert_eq!(
            sandbox.run(0, &format!("mirdiff check made.mir --pass {pass} --json")).json()["functions"],
            5
        );
    }
}

fn list(sandbox: &Sandbox) {
    for (what, name) in [("faults", "zero-minus-x"), ("rules", "join-values"), ("opcodes", "G_ADD")]
    {
        let rows = sandbox.run(0, &format!("mirdiff list {what} --json")).json();
        let row = rows.as_array().unwrap().iter().find(|row| row["name"] == name).unwrap();
        assert_eq!(row["pass"].is_string(), what != "opcodes");
    }
}

fn report_keeps_text_as_text(sandbox: &Sandbox) {
    sandbox.write("f.mir", FUNCTION.replace("nuw ", "").replace("name: f", "name: '<script>'"));
    sandbox.run(1, &format!("mirdiff check f.mir --pass combiner --corpus \"it's <b>\" {SLOPPY}"));
    sandbox.run(0, "mirdiff report \"it's <b>\" -o page.html --junit tests.xml");
    for text in [sandbox.read("page.html"), sandbox.read("tests.xml")] {
        assert!(
            text.contains("&lt;script&gt;") && !text.contains("<script>") && !text.contains("<b>"),
            "{text}"
        );
    }
    assert!(
        sandbox.read("page.html").contains("<del>  %2:_(s32) = G_ASHR")
            || sandbox.read("page.html").contains("<del>  %1:_(s32) = G_ASHR")
    );
    assert!(sandbox.read("tests.xml").contains("failures=\"1\""));
}

fn completions(sandbox: &Sandbox) {
    sandbox.run(0, "mirdiff completions bash").says("--llc-arg");
}
