//! Finds the rule of an LLVM combiner that goes wrong, by switching rules off.
//!
//! Builds without assertions know their rules only by number, so a rule's name here is `rule-N`,
//! and holds for one build. Many rules can be *necessary* for a failure, since some only prepare
//! the ground for others. The one to blame turns a right function into a wrong one on its own.

use std::collections::BTreeSet;

use mirdiff_mir::InstFlags;

use super::Llc;
use crate::subject::{Mode, Output, Subject};
use crate::{Case, Checker, Kind, Result, Suspect, Verdict};

/// More than any combiner has. Numbers past the last rule are accepted, and switch nothing off.
const RULE_LIMIT: u32 = 1024;
const PREFIX: &str = "rule-";

/// The option that switches off `rules`, each of which is `rule-N` or `rule-N-M`.
pub(super) fn switch_off(passes: &str, release: u32, rules: &[String]) -> Option<String> {
    let numbers: Vec<_> = rules.iter().filter_map(|rule| rule.strip_prefix(PREFIX)).collect();
    // Up to 16, the option is named after the class that holds the rules.
    let owner = passes.replace('-', "") + if release <= 16 { "helper" } else { "" };
    (!numbers.is_empty()).then(|| format!("-{owner}-disable-rule={}", numbers.join(",")))
}

/// All rules but those in `kept`, which is in order.
fn all_but(kept: impl IntoIterator<Item = u32>) -> Vec<String> {
    let mut first = 0;
    let gaps = kept.into_iter().chain([RULE_LIMIT]).filter_map(|end| {
        let first = std::mem::replace(&mut first, end + 1);
        match end.checked_sub(first)? {
            0 => None,
            1 => Some(format!("{PREFIX}{first}")),
            _ => Some(format!("{PREFIX}{first}-{}", end - 1)),
        }
    });
    gaps.collect()
}

/// For each case, whether it is right without `rules`, or wrong with them alone. Two rules can make
/// the same rewrite, and then neither is necessary.
pub(super) fn explains(
    rules: &[String],
    kind: Kind,
    cases: &[&Case],
    checker: &mut Checker<'_>,
) -> Result<Vec<bool>> {
    let mut fail_without = checker.all_fail(cases, kind, rules)?;
    let left: Vec<_> = cases
        .iter()
        .zip(&fail_without)
        .filter(|(_, fails)| **fails)
        .map(|(&case, _)| case)
        .collect();
    let numbers: BTreeSet<_> =
        rules.iter().filter_map(|rule| rule.strip_prefix(PREFIX)?.parse().ok()).collect();
    let mut fail_alone = checker.all_fail(&left, kind, &all_but(numbers))?.into_iter();
    fail_without.iter_mut().for_each(|fails| *fails = !*fails || fail_alone.next() == Some(true));
    Ok(fail_without)
}

pub(super) fn blame(llc: &Llc, suspect: &mut Suspect, checker: &mut Checker<'_>) -> Result<()> {
    let kind = suspect.mismatch.kind;
    if !llc.passes.ends_with("-combiner")
        || llc.passes.contains(',')
        || checker.fails(&suspect.case, kind, &all_but(0..0))?.is_some()
    {
        return Ok(());
    }
    // A later rule can turn one rule's poison into a wrong value, so any wrong code counts at
    // first. That may lead to another bug in the same function, which then explains nothing.
    let any_wrong_code = |seen: Kind| seen == kind || seen.has_witness() && kind.has_witness();
    let searches: [&dyn Fn(Kind) -> bool; 2] = [&any_wrong_code, &|seen| seen == kind];
    // For a kind without a witness, the two are the same search.
    for counts in searches.into_iter().take(if kind.has_witness() { 2 } else { 1 }) {
        let Some((rule, nearer)) = isolate(llc, &suspect.case, counts, checker)? else { continue };
        let rule = [format!("{PREFIX}{rule}")];
        // A finding has to fail under all rules, as users run them.
        for case in [nearer, suspect.case.clone()] {
            if let Some(mismatch) = checker.fails(&case, kind, &[])?
                && explains(&rule, kind, &[&case], checker)?[0]
            {
                *suspect =
                    Suspect { rule: rule.into_iter().next(), ..Suspect::new(case, mismatch) };
                return Ok(());
            }
        }
    }
    Ok(())
}

/// The rule to blame, and the last right function before it.
fn isolate(
    llc: &Llc,
    case: &Case,
    counts: &dyn Fn(Kind) -> bool,
    checker: &mut Checker<'_>,
) -> Result<Option<(u32, Case)>> {
    const ROUNDS: usize = 4;
    let fails_below = |end, case: &Case, checker: &mut Checker<'_>| -> Result<bool> {
        let verdict = checker.check_some(&[case], &all_but(0..end))?.remove(0);
        Ok(verdict.mismatch().is_some_and(|mismatch| counts(mismatch.kind)))
    };
    let (mut case, mut found) = (case.clone(), None);
    for _ in 0..ROUNDS {
        // The rules below `right` leave the function right, and those below `wrong` don't.
        let (mut right, mut wrong) =
            (0, found.as_ref().map_or(RULE_LIMIT / 2, |&(rule, _)| rule + 1));
        if found.is_some() && !fails_below(wrong, &case, checker)? {
            break;
        }
        while right + 1 < wrong {
            let middle = right.midpoint(wrong);
            if fails_below(middle, &case, checker)? { wrong = middle } else { right = middle }
        }
        // Apply the harmless rules, then the last one alone. If that is harmless too, it only
        // prepared the ground, and the search goes on from its result.
        let Some(prepared) = advance(llc, &case, &all_but(0..right), checker)? else {
            return Ok(Some((right, case)));
        };
        let next = advance(llc, &prepared, &all_but(right..wrong), checker)?;
        found = Some((right, prepared));
        match next {
            Some(next) => case = next,
            None => break,
        }
    }
    Ok(found)
}

/// The case after the pass, if it is still right.
fn advance(
    llc: &Llc,
    case: &Case,
    without: &[String],
    checker: &mut Checker<'_>,
) -> Result<Option<Case>> {
    let Some(Output::Function(mut function)) =
        llc.transform(&[case], Mode { without, hasty: true, wanted: None }, &mut [])?.pop()
    else {
        return Ok(None);
    };
    // A flag that means nothing where it stands is no fit input, and the rule that left it is at fault.
    let stray = |inst| {
        (function.flags(inst) & InstFlags::POISON)
            - InstFlags::FAST_MATH
            - function.opcode(inst).desc().flags
    };
    if function.all_insts().any(|inst| !stray(inst).is_empty())
        || !matches!(checker.oracle.judge(case, &function), Verdict::Agrees { .. })
    {
        return Ok(None);
    }
    function.detach_from_ir();
    function.other_entries.clone_from(&case.function.other_entries);
    Ok(Some(Case { function: *function, ..case.clone() }))
}
