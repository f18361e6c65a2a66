#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| mirdiff_harness::libfuzzer::check_text(text));
