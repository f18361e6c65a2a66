//! Reads and prints what a function's attributes promise its callers.

use crate::{Callee, CalleeMemory, Context, Rights, Symbol};

/// Our own function attributes, which LLVM ignores. They keep the rights of a declaration that is printed
/// without its parameters, and in words that LLVM 13 reads.
const UNREAD_ARGUMENT: &str = "\"mirdiff-unread-argument\"";
const RIGHTS: &str = "\"mirdiff-rights\"=";

/// `parameters` is the text between the brackets, and `attributes` has those of any groups too.
pub(super) fn parse(parameters: &str, attributes: &str) -> (Callee, Rights) {
    let has = |name: &str| attributes.split_whitespace().any(|word| word == name);
    let between = |start: &str, end: char| Some(attributes.split_once(start)?.1.split_once(end)?.0);
    let listed = between("memory(", ')');
    let mut memory = match listed {
        Some("none") => CalleeMemory::None,
        Some("read") => CalleeMemory::Reads,
        Some("readwrite") => CalleeMemory::Any,
        Some(effects) if effects.contains("write") => CalleeMemory::WritesSome,
        Some(_) => CalleeMemory::ReadsSome,
        None => {
            let limited = attributes.split_whitespace().any(|word| word.ends_with("memonly"));
            match (has("readonly"), limited) {
                _ if has("readnone") => CalleeMemory::None,
                (true, false) => CalleeMemory::Reads,
                (true, true) => CalleeMemory::ReadsSome,
                (false, false) if !has("writeonly") => CalleeMemory::Any,
                (false, _) => CalleeMemory::WritesSome,
            }
        }
    };

    let mut rights = listed.map_or(Rights::all(), listed_rights);
    let on_parameter = |name: &str| parameters.split([' ', ',']).any(|word| word == name);
    for (is_said, lost) in [
        (has("readnone"), Rights::all()),
        (has("readonly"), Rights::WRITES),
        (has("writeonly"), Rights::READS),
        (has("inaccessiblememonly"), Rights::all()),
        (has("argmemonly") || has("inaccessiblemem_or_argmemonly"), Rights::OTHER),
        (has(UNREAD_ARGUMENT) || on_parameter("writeonly"), Rights::READS_ARGUMENTS),
        (on_parameter("readonly"), Rights::WRITES_ARGUMENTS),
        (on_parameter("readnone"), Rights::ARGUMENTS),
    ] {
        if is_said {
            rights -= lost;
        }
    }
    if let Some(own) = between(&format!("{RIGHTS}\""), '"').and_then(|bits| bits.parse().ok()) {
        rights = Rights::from_bits_truncate(own);
        if memory == CalleeMemory::Any {
            memory = CalleeMemory::WritesSome;
        }
    }
    (Callee { memory, no_unwind: has("nounwind"), no_return: has("noreturn") }, rights)
}

/// What the list in `memory(...)` allows. An item without a location is the default.
fn listed_rights(effects: &str) -> Rights {
    let rights_of = |effect: &str| match effect.trim() {
        "read" => Rights::READS,
        "write" => Rights::WRITES,
        "readwrite" => Rights::all(),
        _ => Rights::empty(),
    };
    let (mut default, mut on_arguments) = (Rights::empty(), None);
    for item in effects.split(',') {
        match item.split_once(':') {
            Some((location, own)) if location.trim() == "argmem" => {
                on_arguments = Some(rights_of(own))
            }
            Some(_) => {}
            None => default = rights_of(item),
        }
    }
    default & Rights::OTHER | on_arguments.unwrap_or(default) & Rights::ARGUMENTS
}

/// A function's attributes, in the spelling that every release from 13 on reads.
pub(super) fn print(context: &Context, symbol: Symbol) -> String {
    let (callee, rights) = (context.callee(symbol), context.rights(symbol));
    let own = format!(" {RIGHTS}\"{}\"", rights.bits());
    let mut out = match (callee.memory, rights.contains(Rights::READS_ARGUMENTS)) {
        (CalleeMemory::None, _) => " readnone".into(),
        (CalleeMemory::ReadsSome, _) if rights.contains(Rights::READS_OTHER) => {
            format!(" readonly inaccessiblememonly{own}")
        }
        (CalleeMemory::ReadsSome, true) => " readonly argmemonly".into(),
        (CalleeMemory::ReadsSome, false) => " readonly inaccessiblememonly".into(),
        (CalleeMemory::Reads, true) => " readonly".into(),
        (CalleeMemory::Reads, false) => format!(" readonly {UNREAD_ARGUMENT}"),
        (CalleeMemory::WritesSome, _) if rights == Rights::ARGUMENTS => " argmemonly".into(),
        (CalleeMemory::WritesSome, _) => own,
        (CalleeMemory::Any, true) => String::new(),
        (CalleeMemory::Any, false) => format!(" {UNREAD_ARGUMENT}"),
    };
    out.push_str(if callee.no_unwind { " nounwind" } else { "" });
    out.push_str(if callee.no_return { " noreturn" } else { "" });
    out
}
