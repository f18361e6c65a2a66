//! Names the cause of a finding, so that one bug makes one file and two bugs make two.

mod misstep;
mod needs;
mod rewrite;
mod shared;
mod trail;

use std::collections::BTreeSet;

use mirdiff_mir::{Function, Opcode, Properties, Stage, Target, Traits, verify};
use xxhash_rust::xxh3::xxh3_64;

use crate::llvm::PassList;
use crate::subject::{Origin, Subject};
use crate::{Cause, Clue, Kind, Mismatch, Suspect};

/// A few words for each thing that is true of a failure.
pub(crate) type Phrases = BTreeSet<String>;

/// The failures of one kind in one build of a subject, among which a rule or a message is one cause.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Scope(String, Option<String>, Kind);

impl Scope {
    pub fn of(subject: &dyn Subject, target: Target, kind: Kind) -> Self {
        Self(subject_name(subject, target), subject.build(), kind)
    }
}

/// The part of a signature that names the subject.
fn subject_name(subject: &dyn Subject, target: Target) -> String {
    let (role, origin) = (subject.role(), subject.origin());
    match &origin {
        // Our passes are the same code on every target.
        Origin::BuiltIn { fault: None } => role.to_string(),
        Origin::BuiltIn { fault: Some(fault) } => format!("{role}-fault-{fault}"),
        Origin::Llc { passes, .. } => {
            let label = PassList::parse(passes).label(role, target);
            format!("{role}-llc{}-{target}-{label}", origin.release().unwrap_or(0))
        }
        Origin::External { name } => format!("{role}-{name}-{target}"),
    }
}

/// The same for two reduced cases that, as far as can be told, have one cause. Also a file name.
pub(crate) fn signature(subject: &dyn Subject, suspect: &Suspect) -> String {
    const MOST_BYTES: usize = 140;
    let name = subject_name(subject, suspect.case.function.target());
    let text = format!("{name} {}", cause(subject, suspect)).to_ascii_lowercase();
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let signature = words.collect::<Vec<_>>().join("-");
    match signature.get(..MOST_BYTES) {
        Some(start) => format!("{start}-{:08x}", xxh3_64(signature.as_bytes()) as u32),
        None => signature,
    }
}

fn cause(subject: &dyn Subject, suspect: &Suspect) -> String {
    let Mismatch { kind, cause, .. } = &suspect.mismatch;
    match (&suspect.rule, shared_fault(subject, suspect)) {
        (Some(_), Some(fault)) => fault,
        // The number of a rule holds for one build.
        (Some(rule), None) => format!("{kind} {rule} {}", subject.build().unwrap_or_default()),
        (None, _) if suspect.has_named_cause() => format!("{kind} {cause}"),
        (None, _) => {
            let phrases = Vec::from_iter(phrases(subject.stage(), suspect));
            format!("{} {}", symptom(subject.stage(), &suspect.mismatch), phrases.join(" "))
        }
    }
}

/// What a signature says in place of the blamed rule, if the fault is in code that rules share.
pub(crate) fn shared_fault(subject: &dyn Subject, suspect: &Suspect) -> Option<String> {
    let (before, kind) = (&suspect.case.function, suspect.mismatch.kind);
    if suspect.rule.is_none() || subject.build().is_none() {
        return None;
    }
    if shared::needs_assertion(before) {
        let class = if kind.has_witness() { "wrong code" } else { kind.name() };
        return Some(format!("{class} through an assertion"));
    }
    if kind != Kind::NewPoison {
        return None;
    }
    let heir = shared::heir_of_flags(before, suspect.mismatch.after.as_ref()?)?;
    Some(format!("{kind} flags kept on {}", heir.family()))
}

/// A pass over generic code rewrites operations. A later one mostly moves values, by their live ranges.
fn is_generic(stage: Stage) -> bool {
    stage <= Stage::Legal
}

/// How a failure with no named cause shows, in words that reduction does not change.
pub(crate) fn symptom(stage: Stage, mismatch: &Mismatch) -> String {
    let Mismatch { kind, cause, after, .. } = mismatch;
    // One misplaced value can show in any way.
    if kind.has_witness() {
        return "wrong code".into();
    }
    match (kind, cause) {
        (Kind::Crash, Cause::Silent(clue)) => match (clue, is_generic(stage)) {
            (Clue::Frame(frame), true) => format!("{kind} in {frame}"),
            (Clue::Status(status), true) => format!("{kind} with {status}"),
            (Clue::Status(status), false) => format!("{kind} {status}"),
            // A pass that corrupts its live ranges falls over wherever it next looks at them.
            (Clue::Frame(_), false) | (Clue::None, _) => kind.to_string(),
        },
        (Kind::Hang, _) => kind.to_string(),
        // One wrong live range can break any of the verifier's rules for them.
        _ if !is_generic(stage) && after.as_ref().is_some_and(is_valid_but_for_liveness) => {
            "wrong liveness".into()
        }
        _ => format!("{kind} {cause}"),
    }
}

/// What sets a failure apart from others with its symptom, where no rule or message does. A case has
/// most of the phrases of its reduced form, so they also hint at what it will turn out to be.
pub(crate) fn phrases(stage: Stage, suspect: &Suspect) -> Phrases {
    let (before, mismatch) = (&suspect.case.function, &suspect.mismatch);
    let is_generic = is_generic(stage);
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
