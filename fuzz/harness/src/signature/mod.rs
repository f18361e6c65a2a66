//! Names the cause of a finding, so that one bug makes one file.

mod hazard;
mod shared;

use std::collections::{BTreeMap, BTreeSet};

use mirdiff_mir::{Function, Opcode, Properties, Target, Traits, verify};
use mirdiff_passes::Pass;

use crate::live::LiveInsts;
use crate::subject::{Origin, Subject};
use crate::{Kind, Suspect};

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
    let (before, kind, origin) = (&case.function, mismatch.kind, subject.origin());
    // One misplaced value can show in any way.
    let class = if kind.has_witness() { "wrong code" } else { kind.name() };
    let cause = match (rule, &mismatch.after) {
        (Some(_), _) if origin.release().is_some() && shared::needs_assertion(before) => {
            format!("{class} through an assertion")
        }
        (Some(rule), Some(after)) if origin.release().is_some() && kind == Kind::NewPoison => {
            let heir = shared::heir_of_flags(before, after).map(family);
            format!("{kind} {}", heir.map_or(rule.clone(), |heir| format!("flags kept on {heir}")))
        }
        (Some(rule), _) => format!("{kind} {rule}"),
        // One wrong live range can break any of the verifier's rules for them.
        (None, Some(after))
            if kind == Kind::InvalidOutput
                && subject.pass() != Pass::Combiner
                && is_valid_but_for_liveness(after) =>
        {
            format!("wrong liveness {}", hazard::rarest(before, kind))
        }
        (None, _) if suspect.has_named_cause(subject.pass()) => {
            format!("{kind} {}", mismatch.cause)
        }
        (None, Some(after)) if subject.pass() == Pass::Combiner => {
            format!("{kind} {}", rewritten_opcodes(before, after))
        }
        (None, _) => {
            format!("{class} {}", hazard::rarest(before, kind))
        }
    };
    let name = subject_name(subject.pass(), before.target(), &origin);
    let text = format!("{name} {cause}").to_ascii_lowercase();
    let words: Vec<_> =
        text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let mut signature = words.join("-");
    signature.truncate(MOST_BYTES);
    signature
}

fn is_valid_but_for_liveness(output: &Function) -> bool {
    let mut output = output.clone();
    output.properties.remove(Properties::TRACKS_LIVENESS);
    verify(&output).is_ok()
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
    let opcodes = LiveInsts::new(function).map(|inst| function.opcode(inst));
    let is_scaffolding = |opcode: &Opcode| {
        matches!(opcode, Constant | FConstant | BuildVector | GlobalValue)
            || opcode.is(Traits::RETURN)
    };
    opcodes.filter(move |opcode| !is_scaffolding(opcode)).map(family)
}

fn family(opcode: Opcode) -> &'static str {
    let name = opcode.name().trim_start_matches("G_");
    name.split(|c: char| c.is_ascii_digit() || c.is_ascii_lowercase()).next().unwrap_or(name)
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
