//! The peer, as a target for libFuzzer.

#![no_main]

use regalloc2::fuzzing::ion;

libfuzzer_sys::fuzz_target!(|case: ion::TestCase| ion::check(case));
