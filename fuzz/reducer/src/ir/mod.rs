//! The reducer of textual LLVM IR, of any release from 13 on.
//!
//! It edits lines, and understands only as much of each as an edit needs. So it keeps what it does
//! not know, and works on IR that mirdiff can't run. Every edit is followed by one repair, which
//! mends PHIs and makes a parameter of each value that is missing, so nearly every candidate is valid.
//!
//! A function is named as [`mirdiff_ir::Definition::name`] names it.

mod control;
mod edit;
mod entities;
mod function;
mod globals;
mod graph;
mod header;
mod instruction;
mod isolate;
mod operands;
mod print;
mod read;
mod repair;
mod search;
mod sites;
mod tidy;
mod tokens;
mod values;
mod words;

use entities::Entity;
use isolate::Source;
use search::{Judge, Search};

/// The module with only `function` defined, and only the entities that it needs. The other functions
/// that it names become declarations. `None` if the module is malformed or lacks the function.
pub fn isolate(module: &str, function: &str) -> Option<String> {
    Some(entities::print(&Source::read(module)?.isolate(function)?))
}

/// Modules that together define the functions of `module`, in order, and at most `most` each. They are cut
/// out as by [`isolate`].
pub fn split(module: &str, most: usize) -> Option<Vec<String>> {
    Source::read(module)?.split(most)
}

/// Makes `module`, which is assumed to fail, as small as it gets: first in the instructions of
/// `function`, then in bytes. The function keeps its name.
///
/// `fails` sees only texts that are smaller than `module`, and none twice. Each text that it accepts
/// becomes `module` at once, so an error loses nothing.
pub fn reduce<E>(
    module: &mut String,
    function: &str,
    fails: &mut dyn FnMut(&str) -> Result<bool, E>,
) -> Result<(), E> {
    let Some(entities) = Source::read(module).and_then(|source| source.isolate(function)) else {
        return Ok(());
    };
    let isolated = entities::print(&entities);
    let Some(mut function) = read::function(entities) else {
        return Judge::new(module, 0, fails).offer(isolated, 0).map(drop);
    };
    let count = function.instruction_count();
    let mut judge = Judge::new(module, count, fails);
    let renamed = print::module(&mut function);
    if judge.is_smaller(&renamed, count) && !judge.offer(renamed, count)? {
        // The failure needs something that every candidate would lack.
        return judge.offer(isolated, count).map(drop);
    }
    Search::new(judge, function).run()
}

/// How many instructions `function` has, without debug records. Zero if it can't be found or read.
pub fn instruction_count(module: &str, function: &str) -> usize {
    let definition = Source::read(module).and_then(|source| source.definition(function));
    let function = definition.and_then(Entity::new).and_then(|own| read::function(vec![own]));
    function.map_or(0, |function| function.instruction_count())
}
