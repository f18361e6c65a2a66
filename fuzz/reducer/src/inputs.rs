//! Simplifies the input that shows a failure, once the function is as small as it gets.

use mirdiff_generator::NamedInput;

/// Offers `fails` ever simpler forms of `best`. The last that it accepts is the simplest.
pub fn simplify_input(mut best: NamedInput, mut fails: impl FnMut(&NamedInput) -> bool) {
    for seed in 0..best.seed.min(16) {
        if fails(&NamedInput { seed, ..best.clone() }) {
            best.seed = seed;
            break;
        }
    }
    for index in 0..best.args.len() {
        let first = best.args[index].1;
        let mut fails_with = |value| {
            best.args[index].1 = value;
            fails(&best)
        };
        // A null pointer would look like the cause.
        let is_address = first >> 16 != 0 && first.is_multiple_of(16);
        let simplest = if is_address { [0x1000, 0] } else { [0, 1] };
        if simplest.into_iter().any(&mut fails_with) {
            continue;
        }
        let mut value = first;
        for bit in (0..128).rev().map(|position| 1 << position) {
            if value & bit != 0 && fails_with(value ^ bit) {
                value ^= bit;
            }
        }
        best.args[index].1 = value;
    }
    for index in 0..best.reads.len() {
        let first = best.reads[index].value;
        let mut fails_with = |value| {
            best.reads[index].value = value;
            fails(&best)
        };
        if first > 1 && ![0, 1].into_iter().any(&mut fails_with) {
            best.reads[index].value = first;
        }
    }
}
