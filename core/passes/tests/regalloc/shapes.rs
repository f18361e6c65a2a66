//! Functions of any size, in the shapes that tend to make these passes quadratic.

use mirdiff_mir::{Function, Target, text};

/// A function is its parts in order, each repeated. In a part, `{i}` is the number of the
/// repetition, `{j}` the next number, and `{a}`, `{b}` and `{c}` are scattered numbers below 8.
pub struct Shape {
    pub name: &'static str,
    parts: &'static [&'static str],
}

pub const SHAPES: &[Shape] = &[
    Shape {
        name: "one block, a two-address chain",
        parts: &["%t{j}:gr32 = COPY %t{i}
                  %t{j} = ADD32rr %t{j}, %v0, FLAGS"],
    },
    Shape {
        name: "one block, copies of one value",
        parts: &["%c{i}:gr32 = COPY %v0
                  %t{j}:gr32 = COPY %t{i}
                  %t{j} = ADD32rr %t{j}, %c{i}, FLAGS"],
    },
    Shape {
        name: "one block, copies of one constant",
        parts: &["%t{j}:gr32 = COPY %zero
                  %t{j} = SUB32rr %t{j}, %t{i}, FLAGS"],
    },
    Shape {
        name: "one block, eight variables",
        parts: &["%t{j}:gr32 = COPY %v{a}
                  %t{j} = ADD32rr %t{j}, %v{b}, FLAGS
                  %v{c} = COPY %t{j}
                  %v{a} = XOR32rr %v{a}, %t{j}, FLAGS"],
    },
    Shape {
        name: "one block, partial defs",
        parts: &["%b{i}:gr8 = COPY %t{i}.sub_8bit
                  %b{i} = NOT8r %b{i}
                  %t{j}:gr32 = COPY %t{i}
                  %t{j}.sub_8bit = COPY %b{i}"],
    },
    Shape {
        name: "one block, everything live at once",
        parts: &[
            "%c{i}:gr32 = COPY %v{a}
             %c{i} = NOT32r %c{i}",
            "%t{j}:gr32 = COPY %c{i}
             %t{j} = SUB32rr %t{j}, %t{i}, FLAGS",
        ],
    },
    Shape {
        name: "many blocks, diamonds",
        parts: &["TEST32rr %t{i}, %v{a}, implicit-def $eflags
                  JCC_1 %bb.2{i}, 4, implicit $eflags
                bb.1{i}:
                  %p{i}:gr32 = COPY %t{i}
                  JMP_1 %bb.3{i}
                bb.2{i}:
                  %c{i}:gr32 = COPY %t{i}
                  %c{i} = ADD32rr %c{i}, %v{b}, FLAGS
                  %p{i} = COPY %c{i}
                bb.3{i}:
                  %t{j}:gr32 = COPY %p{i}"],
    },
    Shape {
        name: "many blocks, loops over eight variables",
        parts: &["%p{i}:gr32 = COPY %t{i}
                bb.1{i}:
                  %t{j}:gr32 = COPY %p{i}
                  %v{a} = COPY %v{b}
                  %v{c} = ADD32rr %v{c}, %t{j}, FLAGS
                  %t{j} = SHR32ri %t{j}, 9, implicit-def $eflags
                  %p{i} = COPY %t{j}
                  JCC_1 %bb.1{i}, 5, implicit $eflags
                bb.2{i}:"],
    },
    Shape {
        name: "many blocks, early exits",
        parts: &["%t{j}:gr32 = COPY %t{i}
                  %t{j} = ADD32rr %t{j}, %v{a}, implicit-def $eflags
                  %result = COPY %t{j}
                  JCC_1 %bb.1, 4, implicit $eflags
                bb.1{i}:"],
    },
];

impl Shape {
    /// A function of about `insts` instructions.
    pub fn function(&self, insts: usize) -> Function {
        let lines = self.parts.iter().flat_map(|part| part.lines());
        let count = insts / lines.filter(|line| !line.ends_with(':')).count();
        let mut body = "bb.0:\nliveins: $edi, $esi\n%t00000:gr32 = COPY $edi\n".to_owned();
        body += "%v0:gr32 = COPY $esi\n%zero:gr32 = MOV32r0 FLAGS\n";
        body.extend((1..8).map(|number| format!("%v{number}:gr32 = MOV32ri {number}\n")));
        for (part, i) in self.parts.iter().flat_map(|part| (0..count).map(move |i| (part, i))) {
            let noise = (i as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            let mut text =
                part.replace("{i}", &format!("{i:05}")).replace("{j}", &format!("{:05}", i + 1));
            for (name, shift) in [("{a}", 61), ("{b}", 43), ("{c}", 29)] {
                text = text.replace(name, &(noise >> shift & 7).to_string());
            }
            body += &(text + "\n");
        }
        body +=
            &format!("%result:gr32 = COPY %t{count:05}\nbb.1:\n$eax = COPY %result\nRET 0, $eax");
        parse(&body, Target::X86_64)
    }
}

/// A function from its body, however that is indented. `FLAGS` stands for a dead def of the flags.
pub fn parse(body: &str, target: Target) -> Function {
    let indent =
        |line: &str| format!("  {}{line}\n", if line.starts_with("bb.") { "" } else { "  " });
    let body: String = body.lines().map(str::trim).map(indent).collect();
    let body = body.replace("FLAGS", "implicit-def dead $eflags");
    let mir = format!("---\nname: f\ntracksRegLiveness: true\nbody: |\n{body}...\n");
    let module = text::parse(&mir, Some(target)).unwrap_or_else(|error| panic!("{error}"));
    let function = module.functions.into_iter().next().unwrap().unwrap();
    mirdiff_mir::verify(&function).unwrap_or_else(|error| panic!("{error}"));
    function
}
