//! How the time and memory of the coalescer and the splitter grow from 2,000 instructions to 20,000.

#[path = "../tests/regalloc/shapes.rs"]
mod shapes;

use std::time::Duration;

use mirdiff_mir::{Function, Opcode};
use mirdiff_passes::{Options, Pass, Run, Settings};
use peak_alloc::PeakAlloc;
use rustix::time::{ClockId, clock_gettime};

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

const REPEATS: usize = 7;

struct Cost {
    time: Duration,
    bytes: usize,
    copies_left: usize,
}

/// Unlike the clock on the wall, this does not count other processes.
fn processor_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().expect("the time is not negative")
}

fn measure(pass: Pass, function: &Function) -> Cost {
    let (settings, options) = (Settings::default(), Options::default());
    let once = |_| {
        let before = HEAP.current_usage();
        HEAP.reset_peak_usage();
        let mut function = function.clone();
        let start = processor_time();
        pass.run(&mut function, &mut Run::new(pass, &settings, &options)).unwrap();
        let (time, bytes) = (processor_time() - start, HEAP.peak_usage() - before);
        let copies = function.all_insts().filter(|&inst| function.opcode(inst) == Opcode::Copy);
        Cost { time, bytes, copies_left: copies.count() }
    };
    (0..REPEATS).map(once).min_by_key(|cost| cost.time).expect("there are repeats")
}

fn main() {
    println!("| Pass | Shape | ms at 20,000 | Ratio | MB at 20,000 | Ratio | Copies left |");
    println!("|---|---|--:|--:|--:|--:|--:|");
    for pass in [Pass::Coalescer, Pass::Splitter] {
        for shape in shapes::SHAPES {
            let [small, large] = [2_000, 20_000].map(|insts| measure(pass, &shape.function(insts)));
            println!(
                "| {pass} | {} | {:.1} | {:.1} | {:.1} | {:.1} | {} |",
                shape.name,
                large.time.as_secs_f64() * 1e3,
                large.time.div_duration_f64(small.time),
                large.bytes as f64 / 1e6,
                large.bytes as f64 / small.bytes as f64,
                large.copies_left,
            );
        }
    }
}
