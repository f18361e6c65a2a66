//! Names the cause of a finding, so that one bug makes one file and two bugs make two.

mod misstep;
mod needs;
mod rewrite;
mod shared;
mod trail;

use std::collections::BTreeSet;

use mirdiff_mir::{Function, Opcode, Properties, Target, Traits, verify};
use mirdiff_passes::Pass;
use xxhash_rust::xxh3::xxh3_64;

use crate::subject::{Origin, Subject, pass_label};
use crate::{Kind, Mismatch, Suspect};

/// A few words for each thing that is true of a failure.
pub(crate) type Phrases = BTreeSet<String>;

/// The part of a signature that names the subject. Findings under one such name can share a cause.
pub(crate) fn subject_name(pass: Pass, target: Target, origin: &Origin) -> String {
    match origin {
        // Our passes are the same code on every target.
        Origin::BuiltIn { fault: None } => pass.to_string(),
        Origin::BuiltIn { fault: Some(fault) } => format!("{pass}-fault-{fault}"),
        Origin::Llc { passes, .. } => {
            let label = pass_label(pass, target, passes);
            format!("{pass}-llc{}-{target}-{label}", origin.release().unwrap_or(0))
        }
        Origin::External { name } => format!("{pass}-{name}-{target}"),
    }
}

/// The same for two reduced cases that, as far as can be told, have one cause. Also a file name.
pub(crate) fn signature(subject: &dyn Subject, suspect: &Suspect) -> String {
    const MOST_BYTES: usize = 140;
    let name = subject_name(subject.pass(), suspect.case.function.target(), &subject.origin());
    let text = format!("{name} {}", cause(subject, suspect)).to_ascii_lowercase();
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let signature = words.collect::<Vec<_>>().join("-");
    match signature.get(..MOST_BYTES) {
        Some(start) => format!("{start}-{:08x}", xxh3_64(signature.as_bytes()) as u32),
        None => signature,
    }
}

fn cause(subject: &dyn Subject, suspect: &Suspect) -> String {
    let Suspect { case, mismatch, rule } = suspect;
    let (before, kind) = (&case.function, mismatch.kind);
    let Some(rule) = rule else {
        if suspect.has_named_cause() {
            return format!("{kind} {}", mismatch.cause);
        }
        let phrases: Vec<_> = phrases(subject.pass(), suspect).into_iter().collect();
        return format!("{} {}", symptom(subject.pass(), mismatch), phrases.join(" "));
    };
    let Some(build) = subject.build() else { return format!("{kind} {rule}") };
    if shared::needs_assertion(before) {
        let class = if kind.has_witness() { "wrong code" } else { kind.name() };
        return format!("{class} through an assertion");
    }
    if kind == Kind::NewPoison
        && let Some(heir) =
            mismatch.after.as_ref().and_then(|after| shared::heir_of_flags(before, after))
    {
        return format!("{kind} flags kept on {}", heir.family());
    }
    // The number of a rule holds for one build.
    format!("{kind} {rule} {build}")
}

/// How a failure shows, in words that reduction does not change.
pub(crate) fn symptom(pass: Pass, mismatch: &Mismatch) -> String {
    let Mismatch { kind, cause, after, .. } = mismatch;
    match kind {
        // One misplaced value can show in any way.
        _ if kind.has_witness() => "wrong code".into(),
        // A pass that corrupts its live ranges falls over wherever it next looks at them.
        Kind::Crash if pass != Pass::Combiner => {
            format!("{kind} {}", cause.split_once(" with ").unwrap_or_default().1)
        }
        Kind::Crash => format!("{kind} {}", cause.trim_start_matches(Mismatch::SILENT_CRASH)),
        Kind::Hang => kind.to_string(),
        // One wrong live range can break any of the verifier's rules for them.
        _ if pass != Pass::Combiner && after.as_ref().is_some_and(is_valid_but_for_liveness) => {
            "wrong liveness".into()
        }
        _ => format!("{kind} {cause}"),
    }
}

/// What sets a failure apart from others with its symptom, where no rule or message does. A case has
/// most of the phrases of its reduced form, so they also hint at what it will turn out to be.
pub(crate) fn phrases(pass: Pass, suspect: &Suspect) -> Phrases {
    let (before, mismatch) = (&suspect.case.function, &suspect.mismatch);
    let is_generic = pass == Pass::Combiner;
    if let (Some(after), Some(witness)) = (&mismatch.after, &mismatch.witness)
        && !is_generic
        && let Some(phrases) = misstep::describe(before, after, &witness.input)
    {
        return phrases;
    }
    if let Some(after) = &mismatch.after
        && (is_generic || mismatch.kind.has_witness())
    {
        let phrases = rewrite::describe(before, after);
        if !phrases.is_empty() {
            return phrases;
        }
    }
    if is_generic { needs::operations(before) } else { needs::irregularities(before) }
}

fn is_valid_but_for_liveness(output: &Function) -> bool {
    let mut output = output.clone();
    output.properties.remove(Properties::TRACKS_LIVENESS);
    verify(&output).is_ok()
}

/// What a case has whether its bug needs it or not.
fn is_scaffolding(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(opcode, Constant | FConstant | BuildVector | GlobalValue) || opcode.is(Traits::RETURN)
}
