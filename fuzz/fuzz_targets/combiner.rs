#![no_main]

use mirdiff_harness::{Pass, fuzz_built_in};

fuzz_built_in!(Pass::Combiner, corpus: concat!(env!("CARGO_MANIFEST_DIR"), "/../corpus"));
