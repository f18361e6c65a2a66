//! Edits of the entities around the function.

use rustc_hash::{FxHashMap, FxHashSet};

use super::entities::{COMPILE_UNITS, Entity, Kind, MODULE_FLAGS, is_alias};
use super::function::Function;
use super::header::{declared_linkage, spaced};
use super::operands::{Call, Constant, find_type};
use super::sites::Sites;
use super::tokens::{
    canonical, drop_fields, fields, has_token, is_listed, joined, parts, rewrite, splice, tokens,
};

/// What callees are renamed to, with a number after it from the second on.
const CALLEE: &str = "@f";

/// Drops directives and module flags. The triple and the data layout stay: they say what the IR
/// means, and without them its readers might each assume something else.
pub fn drop_directives(function: &mut Function, sites: &mut Sites) {
    // Debug information is invalid without its version.
    let has_unit = function.surroundings.iter().any(|entity| entity.name == COMPILE_UNITS);
    let version = function.surroundings.iter().find(|own| own.text.contains("Debug Info Version"));
    let version = if has_unit { version.map(|node| node.name.clone()) } else { None };
    function.surroundings.retain_mut(|entity| {
        if entity.name == MODULE_FLAGS
            && let Some(list) = parts(&entity.text).pop()
        {
            let flags = list.inside().parts();
            let mut flags: Vec<_> = fields(&flags).map(|own| joined(&entity.text, own)).collect();
            flags.retain(|&flag| Some(flag) == version.as_deref() || !sites.take());
            let is_needed = !flags.is_empty();
            entity.text = format!("{MODULE_FLAGS} = !{{{}}}", flags.join(", "));
            return is_needed;
        }
        entity.kind != Kind::Directive || entity.text.starts_with("target") || !sites.take()
    });
}

/// What becomes of the initializer of a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Initializer {
    External,
    Zero,
}

pub fn drop_initializers(function: &mut Function, new: Initializer, sites: &mut Sites) {
    for entity in function.surroundings.iter_mut().filter(|own| own.kind == Kind::Variable) {
        if let Some(text) = with_initializer(&entity.text, new)
            && sites.take()
        {
            entity.text = text;
        }
    }
}

fn with_initializer(text: &str, new: Initializer) -> Option<String> {
    if is_alias(text) || has_token(text, "external") || has_token(text, "extern_weak") {
        return None;
    }
    let parts = parts(text);
    let definition = fields(&parts).next()?;
    let ty = find_type(definition)?;
    let value = definition.get(ty.end)?.start..definition.last()?.end();
    let spelled_type = joined(text, &definition[ty.clone()]);
    match new {
        Initializer::Zero => Some(splice(text, [(value, Constant::Zero.spelled(spelled_type))])),
        Initializer::External => {
            let words = declared_linkage(joined(text, definition.get(2..ty.start)?)).join(" ");
            let alignment = fields(&parts).find(|field| field[0].text == "align");
            let alignment = alignment.map(|field| format!(", {}", joined(text, field)));
            let head = spaced(&[definition[0].text, "= external", &words, spelled_type]);
            Some(head + &alignment.unwrap_or_default())
        }
    }
}

/// Gives short names to types, variables and callees. LLVM knows some functions by name, such as
/// `memcpy`, so those with short names keep them, as does the personality.
pub fn shorten_names(function: &mut Function, sites: &mut Sites) {
    const LONGEST_KEPT: usize = 12;
    let mut taken: FxHashSet<_> =
        function.surroundings.iter().map(|own| own.name.clone()).collect();
    taken.insert(canonical(&function.header.name).into_owned());
    let (mut renamed, mut counts) = (FxHashMap::default(), FxHashMap::default());
    for Entity { kind, name, text } in &mut function.surroundings {
        let stem = match kind {
            Kind::Type => "%T",
            // A comdat may go by the name of its variable.
            Kind::Variable if !has_token(text, "comdat") => "@g",
            Kind::Declaration if !name.trim_start_matches(['@', '"']).starts_with("llvm.") => {
                CALLEE
            }
            _ => continue,
        };
        let is_personality = has_token(&function.header.suffix, name);
        if name.len() <= LONGEST_KEPT || is_personality || !sites.take() {
            continue;
        }
        let count = counts.entry(stem).or_insert(0);
        let mut new = stem.to_owned();
        while !taken.insert(new.clone()) {
            *count += 1;
            new = format!("{stem}{count}");
        }
        renamed.insert(std::mem::replace(name, new.clone()), new);
    }
    let header = &mut function.header;
    let mut texts = vec![&mut header.result, &mut header.suffix];
    texts.extend(header.parameters.iter_mut().flat_map(|own| [&mut own.ty, &mut own.attributes]));
    texts.extend(function.surroundings.iter_mut().map(|entity| &mut entity.text));
    let lines = function.blocks.iter_mut().flat_map(|block| block.lines_mut());
    texts.extend(lines.map(|inst| &mut inst.text));
    let rename = |text: &str| rewrite(text, |token| renamed.get(canonical(token).as_ref()));
    for text in texts {
        *text = rename(text);
    }
    for ty in function.types.values_mut().flatten() {
        *ty = rename(ty).into();
    }
}

/// Takes the bodies from types that are only pointed to, where pointers are typed.
pub fn make_types_opaque(function: &mut Function, sites: &mut Sites) {
    let header = function.header.definition();
    let lines = function.lines().map(|inst| &inst.text).chain([&header]);
    let mut needs_size = FxHashSet::default();
    for text in lines.chain(function.surroundings.iter().map(|entity| &entity.text)) {
        for token in tokens(text).filter(|token| token.text.starts_with('%')) {
            if !text[token.end()..].trim_start().starts_with(['*', '=']) {
                needs_size.insert(canonical(token.text).into_owned());
            }
        }
    }
    for Entity { kind, name, text } in &mut function.surroundings {
        if *kind == Kind::Type && !needs_size.contains(name) && sites.take() {
            *text = format!("{name} = type opaque");
        }
    }
}

/// Drops parameters of callees, and the arguments for them. Only a callee with a name of our own
/// is sure not to be a library function, whose signature is fixed.
pub fn drop_arguments(function: &mut Function, sites: &mut Sites) {
    let mut dropped = FxHashMap::default();
    for Entity { kind, name, text } in &mut function.surroundings {
        let number = name.strip_prefix(CALLEE);
        let is_ours = number.is_some_and(|number| number.bytes().all(|byte| byte.is_ascii_digit()));
        if *kind != Kind::Declaration || !is_ours || has_token(text, "...") {
            continue;
        }
        let parts = parts(text);
        let Some(pair) = parts.windows(2).find(|pair| pair[0].text == name) else { continue };
        let mut is_dropped = Vec::new();
        *text = drop_fields(text, pair[1], |_| {
            is_dropped.push(sites.take());
            is_dropped.last() == Some(&true)
        });
        dropped.insert(name.clone(), is_dropped);
    }
    for inst in function.lines_mut() {
        if let Some(call) = Call::read(&inst.text)
            && let Some(is_dropped) = dropped.get(call.callee.text)
        {
            let mut is_dropped = is_dropped.iter();
            inst.text =
                drop_fields(&inst.text, call.arguments, |_| is_dropped.next() == Some(&true));
        }
    }
}

/// For a failure that needs debug information: drops the lists that lead to most of it.
pub fn drop_debug_lists(function: &mut Function, sites: &mut Sites) {
    const LISTS: &str = "retainedNodes elements templateParams declaration";
    for Entity { kind, text, .. } in &mut function.surroundings {
        if *kind == Kind::Metadata
            && text.ends_with(')')
            && let Some(list) = parts(text).pop()
        {
            *text = drop_fields(text, list, |field| is_listed(LISTS, field) && sites.take());
        }
    }
}
