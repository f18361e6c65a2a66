//! Names the cause of a finding, so that one bug makes one file.

mod hazard;

use std::collections::{BTreeMap, BTreeSet};

use mirdiff_mir::{Function, Opcode, Target, Traits};
use mirdiff_passes::Pass;

use crate::Suspect;
use crate::changed::live_insts;
use crate::subject::{Origin, Subject};

/// The part of a signature that names the subject. Findings under one such name can share a cause.
pub(crate) fn subject_name(pass: Pass, target: Target, origin: &Origin) -> String {
    match origin {
        // Our passes are the same code on every target.
        Origin::BuiltIn { fault: None } => pass.to_string(),
        Origin::BuiltIn { fault: Some(fault) } => format!("{pass}-fault-{fault}"),
        Origin::Llc { passes, .. } => {
            let stage = if passes.contains("postlegalizer") { "-postlegalizer" } else { "" };
            format!("{pass}-llc{}-{target}{stage}", origin.release().unwrap_or(0))
        }
        Origin::External { name } => format!("{pass}-{name}-{target}"),
    }
}

/// The same for two reduced cases that, as far as can be told, have one cause. Also a file name.
pub(crate) fn signature(subject: &dyn Subject, suspect: &Suspect) -> String {
    const MOST_BYTES: usize = 120;
    let Suspect { case, mismatch, rule } = suspect;
    let cause = match (rule, &mismatch.after) {
        (Some(rule), _) => rule.clone(),
        (None, _) if mismatch.kind.has_witness() && subject.pass() != Pass::Combiner => {
            hazard::present(&case.function).first().map_or("arithmetic", |rarest| rarest).into()
        }
        (None, Some(after)) if mismatch.kind.has_witness() => {
            rewritten_opcodes(&case.function, after)
        }
        (None, _) => mismatch.cause.clone(),
    };
    let text = format!(
        "{} {} {cause}",
        subject_name(subject.pass(), case.function.target(), &subject.origin()),
        mismatch.kind
    )
    .to_ascii_lowercase();
    let words: Vec<_> =
        text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let mut signature = words.join("-");
    signature.truncate(MOST_BYTES);
    signature
}

/// What a function has that a bug might need. If a reduced case has nothing that some unreduced
/// one lacks, the two may well have one cause.
pub(crate) fn ingredients(pass: Pass, function: &Function) -> BTreeSet<&'static str> {
    if pass == Pass::Combiner {
        families(function).filter(|&family| family != "COPY").collect()
    } else {
        hazard::present(function).into_iter().collect()
    }
}

/// The operation of each live instruction, whatever its width or form.
fn families(function: &Function) -> impl Iterator<Item = &'static str> {
    use Opcode::*;
    let opcodes = live_insts(function).into_iter().map(|inst| function.opcode(inst));
    let is_scaffolding = |opcode: &Opcode| {
        matches!(opcode, Constant | FConstant | BuildVector | GlobalValue)
            || opcode.is(Traits::RETURN)
    };
    opcodes.filter(move |opcode| !is_scaffolding(opcode)).map(|opcode| {
        let name = opcode.name().trim_start_matches("G_");
        name.split(|c: char| c.is_ascii_digit() || c.is_ascii_lowercase()).next().unwrap_or(name)
    })
}

/// The operations that the pass removed; failing that, those that it added.
fn rewritten_opcodes(before: &Function, after: &Function) -> String {
    let mut surplus = BTreeMap::<&str, i32>::new();
    for (function, sign) in [(before, 1), (after, -1)] {
        families(function).for_each(|family| *surplus.entry(family).or_default() += sign);
    }
    let with_sign = |sign: i32| -> Vec<_> {
        surplus.iter().filter(|(_, count)| count.signum() == sign).map(|(&name, _)| name).collect()
    };
    let removed = with_sign(1);
    if removed.is_empty() { with_sign(-1) } else { removed }.join(" ")
}
