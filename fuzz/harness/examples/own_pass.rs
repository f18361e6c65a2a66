//! Fuzzes a pass of your own, written in Rust: `cargo run --release --example own_pass`.
//!
//! The pass here turns a division by a power of two into a shift. That is right for unsigned
//! numbers and wrong for negative ones, which mirdiff finds in a moment.

use mirdiff_harness::campaign::{Budget, Campaign, Lane};
use mirdiff_harness::subject::{Backend, InProcess};
use mirdiff_harness::{Corpus, Function, Pass, Target};
use mirdiff_mir::{Inst, InstFlags, Int, Opcode, Operand, Position};

struct DivisionToShift;

impl Backend for DivisionToShift {
    const NAME: &str = "division-to-shift";
    const PASS: Pass = Pass::Combiner;

    fn run(&self, function: &mut Function) {
        for inst in function.all_insts().collect::<Vec<_>>() {
            rewrite(function, inst);
        }
    }
}

fn rewrite(function: &mut Function, inst: Inst) -> Option<()> {
    let shift = match function.opcode(inst) {
        Opcode::UDiv => Opcode::LShr,
        Opcode::SDiv => Opcode::AShr,
        _ => return None,
    };
    let divisor = function.operands(inst)[2].as_vreg()?;
    let &[_, Operand::Int(value)] = function.operands(function.unique_def(divisor)?.inst) else {
        return None;
    };
    if value.unsigned().is_power_of_two() {
        let amount = function.add_vreg(function.ty(divisor));
        let log = Int::new(value.bits(), value.unsigned().ilog2().into());
        function.insert(
            Position::Before(inst),
            Opcode::Constant,
            &[Operand::def(amount), Operand::Int(log)],
        );
        function.set_opcode(inst, shift);
        function.set_flags(inst, InstFlags::empty());
        function.set_operand(inst, 2, Operand::read(amount));
    }
    Some(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let lane = Lane { subject: Box::new(InProcess::new(DivisionToShift)), target: Target::AArch64 };
    let corpus = Corpus::new(std::env::temp_dir().join("division-to-shift"));
    let summary = Campaign::new(vec![lane], Budget::Cases(2000), corpus).run(&())?;
    for report in &summary.reports {
        println!("{}saved:    {}", report.finding, report.saved.clone()?.0.display());
    }
    println!(
        "{} of {} functions were miscompiled",
        summary.tally.mismatches, summary.tally.functions
    );
    Ok(())
}
