//! Finds the rule of an LLVM combiner that goes wrong, by switching rules off.
//!
//! Builds without assertions know their rules only by number. Many rules can be *necessary* for a
//! failure, since some only prepare the ground for others. The one to blame turns a right function
//! into a wrong one on its own.

use std::collections::BTreeSet;
use std::ops::Range;

use mirdiff_mir::InstFlags;

use super::{Llc, PassList};
use crate::subject::{Mode, Output, Subject};
use crate::{Case, Checker, Kind, Result, Rule, Rules, Suspect, Verdict};

/// More than any combiner has. Numbers past the last rule are accepted, and switch nothing off.
const RULE_LIMIT: u32 = 1024;

/// The option that leaves only `rules` on, if one is needed.
pub(super) fn switch_off(passes: &PassList, release: u32, rules: Rules<'_>) -> Option<String> {
    let owner = passes.rule_owner()?;
    let mut off = Vec::new();
    match rules {
        Rules::All => {}
        Rules::Without(rules) => off.extend(numbers(rules).iter().map(u32::to_string)),
        Rules::Only(rules) => {
            let mut first = 0;
            for &kept in numbers(rules).range(..RULE_LIMIT).chain([&RULE_LIMIT]) {
                match kept - first {
                    0 => {}
                    1 => off.push(first.to_string()),
                    _ => off.push(format!("{first}-{}", kept - 1)),
                }
                first = kept + 1;
            }
        }
    }
    // Up to 16, the option is named after the class that holds the rules.
    let class = if release <= 16 { "helper" } else { "" };
    (!off.is_empty()).then(|| format!("-{owner}{class}-disable-rule={}", off.join(",")))
}

fn numbers(rules: &[Rule]) -> BTreeSet<u32> {
    let number = |rule: &Rule| if let Rule::Numbered(number) = rule { Some(*number) } else { None };
    rules.iter().filter_map(number).collect()
}

fn numbered(range: Range<u32>) -> Vec<Rule> {
    range.map(Rule::Numbered).collect()
}

/// For each case, whether it is right without `rules`, or wrong with them alone. Two rules can make
/// the same rewrite, and then neither is necessary.
pub(super) fn explains(
    llc: &Llc,
    rules: &[Rule],
    kind: Kind,
    cases: &[&Case],
    checker: &mut Checker<'_>,
) -> Result<Vec<bool>> {
    if llc.passes.rule_owner().is_none() {
        return Ok(vec![false; cases.len()]);
    }
    let fails_without = checker.all_fail(cases, kind, Rules::Without(rules))?;
    let left: Vec<_> = (0..cases.len()).filter(|&index| fails_without[index]).collect();
    let left_cases: Vec<_> = left.iter().map(|&index| cases[index]).collect();
    let fails_alone = checker.all_fail(&left_cases, kind, Rules::Only(rules))?;
    let mut explained = vec![true; cases.len()];
    for (index, fails) in left.into_iter().zip(fails_alone) {
        explained[index] = fails;
    }
    Ok(explained)
}

pub(super) fn blame(llc: &Llc, suspect: &mut Suspect, checker: &mut Checker<'_>) -> Result<()> {
    let kind = suspect.mismatch.kind;
    if llc.passes.rule_owner().is_none() {
        return Ok(());
    }
    if checker.fails(&suspect.case, kind, Rules::Only(&[]))?.is_some() {
        log::info!("blame: it fails with every rule off");
        return Ok(());
    }
    // A later rule can turn one rule's poison into a wrong value, so any wrong code counts at
    // first. That may lead to another bug in the same function, which then explains nothing.
    let mut searches = vec![kind.relatives().collect(), vec![kind]];
    searches.dedup();
    for kinds in searches {
        let Some((number, nearer)) = isolate(llc, &suspect.case, &kinds, checker)? else {
            continue;
        };
        let rule = Rule::Numbered(number);
        // A finding has to fail under all rules, as users run them.
        for case in [nearer, suspect.case.clone()] {
            if let Some(mismatch) = checker.fails(&case, kind, Rules::All)?
                && explains(llc, std::slice::from_ref(&rule), kind, &[&case], checker)?[0]
            {
                *suspect = Suspect { rule: Some(rule), ..Suspect::new(case, mismatch) };
                return Ok(());
            }
        }
        log::info!("blame: {rule} does not explain the {kind} with all rules on");
    }
    Ok(())
}

/// The rule to blame, and the last right function before it.
fn isolate(
    llc: &Llc,
    case: &Case,
    kinds: &[Kind],
    checker: &mut Checker<'_>,
) -> Result<Option<(u32, Case)>> {
    const ROUNDS: usize = 4;
    let fails_below = |end, case: &Case, checker: &mut Checker<'_>| -> Result<bool> {
        let verdict = checker.check_some(&[case], Rules::Only(&numbered(0..end)))?.remove(0);
        Ok(verdict.mismatch().is_some_and(|mismatch| kinds.contains(&mismatch.kind)))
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
        log::info!(
            "blame: right with the rules below {right}, and wrong once rule-{right} is on too"
        );
        // Apply the harmless rules, then the last one alone. If that is harmless too, it only
        // prepared the ground, and the search goes on from its result.
        let Some(prepared) = advance(llc, &case, 0..right, checker)? else {
            return Ok(Some((right, case)));
        };
        let next = advance(llc, &prepared, right..wrong, checker)?;
        found = Some((right, prepared));
        let Some(next) = next else { break };
        log::info!("blame: rule-{right} alone does no harm, so the search goes on from its result");
        case = next;
    }
    Ok(found)
}

/// The case after the pass with only these rules, if it is still right.
fn advance(
    llc: &Llc,
    case: &Case,
    rules: Range<u32>,
    checker: &mut Checker<'_>,
) -> Result<Option<Case>> {
    let mode = Mode { rules: Rules::Only(&numbered(rules)), hasty: true, wanted: None };
    let Some(Output::Function(mut function)) = llc.transform(&[case], mode, &mut [])?.pop() else {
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
