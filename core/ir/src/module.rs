//! A file of IR: its symbols, its metadata, and where each of its functions is.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use mirdiff_mir::text::ir::{self, DataLayout, Outline};
use mirdiff_mir::text::{MAX_FILE_BYTES, ParseError, Unsupported};
use mirdiff_mir::{Callee, Context, Function, Symbol, SymbolKind, Target};
use rustc_hash::FxHashMap;

use crate::attributes::Settings;
use crate::header::Signature;
use crate::scanner::Scanner;
use crate::source::{self, Entity, error};
use crate::texts::Texts;
use crate::{targets, translate};

/// The function that `resume` calls.
pub(crate) const RESUME: &str = "@_Unwind_Resume";

/// A function that has a body.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Definition {
    /// As MIR names it: without the `@`, quotes or escapes. On wasm32, a `main` that takes no
    /// arguments is `__original_main`.
    pub name: String,
    /// The bytes of the file from `define` to the closing brace.
    pub range: Range<usize>,
    /// The line of `define`.
    pub line: usize,
    /// Where the opening brace is.
    pub(crate) body: usize,
}

/// The `define` or `declare` of a function, which is read when a call first asks for it.
struct Declaration {
    range: Range<usize>,
    signature: OnceLock<Option<Signature>>,
}

/// Threads may share a module, and translate its functions at once.
pub struct Module {
    /// The file, with spaces in place of its comments.
    pub(crate) text: String,
    pub(crate) layout: Arc<DataLayout>,
    /// Whether the target has atomic instructions. Without them, the program has one thread.
    pub(crate) has_threads: bool,
    pub(crate) texts: Texts,
    context: Arc<Context>,
    definitions: Vec<Definition>,
    definitions_by_name: FxHashMap<String, usize>,
    declarations: FxHashMap<Symbol, Declaration>,
    /// By name, with the sigil.
    groups: FxHashMap<String, Settings>,
    nodes: FxHashMap<String, Range<usize>>,
}

impl Module {
    /// Reads the structure of a file. Without a `target`, the triple decides.
    ///
    /// Only a fault in that structure is an error here. One in a function spoils that alone.
    pub fn parse(text: &str, target: Option<Target>) -> Result<Self, ParseError> {
        if text.len() > MAX_FILE_BYTES {
            let limit = MAX_FILE_BYTES >> 20;
            return Err(error(1, format!("the file is larger than the limit of {limit} MiB")));
        }
        let text = source::blanked(text)?;
        let entities = source::entities(&text)?;
        let head = |entity: &Entity| entity.range.start..entity.body.unwrap_or(entity.range.end);
        let outline = Outline::new(entities.iter().map(|own| (own.line, &text[head(own)])));
        let mut context = Context::new(choose_target(target, outline.triple())?);
        let layout = outline.declare_symbols(&mut context);
        if context.big_endian {
            return Err(error(1, "big-endian IR has no model"));
        }
        let mut embedded: String = text.lines().flat_map(|line| [line.trim(), "\n"]).collect();
        if context.find_symbol(RESUME).is_none() && text.contains("resume") {
            let callee = Callee { no_return: true, ..Callee::default() };
            context.declare(RESUME, SymbolKind::Function(callee));
            embedded.extend(["declare void ", RESUME, "(i8*) noreturn\n"]);
        }
        // From LLVM 21 on, an intrinsic needs no declaration.
        for (at, _) in text.match_indices("@llvm.") {
            if let Some(length) = ir::name_length(&text[at..]) {
                context.declare(&text[at..at + length], SymbolKind::Function(Callee::default()));
            }
        }
        context.ir = Some(embedded);
        let texts = Texts::new(&text, &mut context);

        let mut module = Self {
            has_threads: targets::convention(context.target).has_threads(&text),
            text,
            layout,
            context: Arc::new(context),
            definitions: Vec::new(),
            definitions_by_name: FxHashMap::default(),
            declarations: FxHashMap::default(),
            groups: FxHashMap::default(),
            nodes: FxHashMap::default(),
            texts,
        };
        for entity in &entities {
            module.add(entity, head(entity))?;
        }
        Ok(module)
    }

    /// `head` is the entity without any body.
    fn add(&mut self, entity: &Entity, head: Range<usize>) -> Result<(), ParseError> {
        let text = &self.text[head.clone()];
        let name_at = |sigil: char| {
            let from = text.find(sigil).map(|at| &text[at..]);
            let name = from.and_then(|from| Some(&from[..ir::name_length(from)?]));
            name.ok_or_else(|| error(entity.line, format!("expected a name with `{sigil}`")))
        };
        if text.starts_with('!') {
            self.nodes.insert(name_at('!')?.to_owned(), head);
        } else if text.starts_with("attributes") {
            self.groups.insert(name_at('#')?.to_owned(), Settings::of(text));
        } else if text.starts_with("define") || text.starts_with("declare") {
            let spelled = name_at('@')?;
            let symbol = self.context.find_symbol(&ir::canonical_name(spelled));
            let symbol =
                symbol.ok_or_else(|| error(entity.line, "the function has no result type"))?;
            let name = ir::unescape(spelled[1..].trim_matches('"'));
            let name = String::from_utf8_lossy(&name).into_owned();
            let declaration = Declaration { range: head, signature: OnceLock::new() };
            if self.declarations.insert(symbol, declaration).is_some() {
                let name = name.escape_debug();
                return Err(error(entity.line, format!("function `{name}` is declared twice")));
            }
            if let Some(body) = entity.body {
                let name = self.machine_name(symbol, name);
                self.definitions_by_name.insert(name.clone(), self.definitions.len());
                let (range, line) = (entity.range.clone(), entity.line);
                self.definitions.push(Definition { name, range, line, body });
            }
        }
        Ok(())
    }

    fn machine_name(&self, symbol: Symbol, name: String) -> String {
        let convention = targets::convention(self.context.target);
        let renamed = self.signature(symbol).and_then(|own| convention.renamed(&name, own));
        renamed.map_or(name, str::to_owned)
    }

    /// What all the module's functions share.
    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    /// In the order of the file.
    pub fn definitions(&self) -> &[Definition] {
        &self.definitions
    }

    /// The function that MIR calls `name`.
    pub fn find(&self, name: &str) -> Option<&Definition> {
        self.definitions_by_name.get(name).map(|&index| &self.definitions[index])
    }

    /// Makes verified generic code of one of this module's functions. Each of its instructions has
    /// the line of the IR that it came from.
    pub fn translate(&self, definition: &Definition) -> Result<Function, Unsupported> {
        translate::function(self, definition)
    }

    /// `None` for a variable, and for a function whose own signature can't be read.
    pub(crate) fn signature(&self, symbol: Symbol) -> Option<&Signature> {
        let declaration = self.declarations.get(&symbol)?;
        let read = || {
            let mut text = Scanner::new(&self.text[declaration.range.clone()], 1, &self.layout);
            Signature::read(&mut text).ok().map(|(signature, _)| signature)
        };
        declaration.signature.get_or_init(read).as_ref()
    }

    /// The settings in a list of attributes, and in the groups that it names.
    pub(crate) fn settings(&self, list: &str) -> Settings {
        let mut settings = Settings::of(list);
        for group in list.split_ascii_whitespace().filter_map(|word| self.groups.get(word)) {
            settings.add(*group);
        }
        settings
    }

    /// The definition of a metadata node such as `!7`.
    pub(crate) fn node(&self, name: &str) -> Option<&str> {
        self.nodes.get(name).map(|range| &self.text[range.clone()])
    }
}

fn choose_target(
    given: Option<Target>,
    triple: Option<(usize, &str)>,
) -> Result<Target, ParseError> {
    // These change the calling convention, or the size of a pointer.
    const OTHER_SYSTEMS: [&str; 8] =
        ["windows", "mingw", "cygwin", "uefi", "apple", "darwin", "x32", "ilp32"];
    let Some((line, triple)) = triple else {
        return given.ok_or_else(|| error(1, "cannot tell the target: there is no triple"));
    };
    let own = Target::from_triple(triple);
    let has_other_system = OTHER_SYSTEMS.iter().any(|system| triple.contains(system));
    match given.or(own) {
        Some(target) if own != Some(target) || !has_other_system => Ok(target),
        _ => Err(error(line, format!("the target `{triple}` has no model"))),
    }
}
