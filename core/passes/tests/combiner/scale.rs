//! Long chains: the work must stay in proportion, and no walk may overflow the stack.

use std::fmt::Write;

use libtest_mimic::Trial;
use mirdiff_passes::Settings;

use crate::check::combine;
use crate::{case, trial};

const LINKS: usize = 20_000;

/// One link from `IN` to `OUT`, and the most instructions that may be left of a chain of them.
const CHAINS: &[(&str, usize)] = &[
    ("OUT = COPY IN", 5),
    ("OUT = G_ADD IN, i32 0", 5),
    ("OUT = G_AND IN, i32 -2", 7),
    ("OUT = G_ASHR IN, i32 1", 7),
    ("OUT = G_FNEG IN", 5),
    ("OUT = G_OR IN, IN", 5),
    ("OUT = G_OR IN, %y", LINKS + 6),
    ("OUT = G_UDIV IN, %y", LINKS + 6),
    ("OUTs = G_SHL IN, i32 1\nOUT = G_XOR OUTs, %y", 4 * LINKS),
];

pub fn trials() -> Vec<Trial> {
    let test = |&(link, most): &(&'static str, usize)| {
        trial(format!("a long chain of {link:?}"), move || {
            let mut file = "# fires: any\n%t0 = COPY %x\n".to_owned();
            for index in 0..LINKS {
                let link = link.replace("IN", &format!("%t{index}"));
                writeln!(file, "{}", link.replace("OUT", &format!("%t{}", index + 1))).unwrap();
            }
            writeln!(file, "%r = COPY %t{LINKS}").unwrap();
            let function = case::read(&file)[0].functions().next().unwrap();
            let (output, steps) = combine(&function, &Settings::default());
            assert!(output.inst_count() <= most, "{} instructions are left", output.inst_count());
            assert!(steps.len() <= 2 * function.inst_count(), "it took {} steps", steps.len());
        })
    };
    CHAINS.iter().map(test).collect()
}
