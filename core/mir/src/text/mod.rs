//! LLVM's MIR text: a stream of YAML documents, the first of which may hold an IR module.

mod asm_words;
mod body;
mod callees;
mod cursor;
mod documents;
mod floats;
mod frame_info;
mod header;
mod initializer;
pub mod ir;
mod ir_layout;
mod ir_module;
mod ir_types;
mod mem_operands;
mod names;
mod operands;
mod pool;
mod print;
mod print_inst;
mod ranges;
mod stack;
mod symbols;
mod syntax;
mod yaml;

use std::fmt;
use std::sync::Arc;

pub(crate) use body::Reader;
pub(crate) use cursor::Cursor;
pub(crate) use documents::Entry;
pub use frame_info::FrameInfo;
pub(crate) use initializer::Initializer;
pub use print::{print, print_body, print_named, print_stream};
pub use print_inst::print_inst;
pub use symbols::{DEBUG_LOCATION, DEBUG_VARIABLES};
pub use syntax::Syntax;
pub(crate) use yaml::Node;

use crate::{Context, Function, Stage, Target};

/// The largest file that [`parse`] reads.
pub const MAX_FILE_BYTES: usize = 256 << 20;

/// The functions of one file.
#[derive(Debug)]
pub struct Module {
    pub context: Arc<Context>,
    pub functions: Vec<Result<Function, Unsupported>>,
}

/// Text that is not MIR.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}: {message}")]
pub struct ParseError {
    pub line: usize,
    pub message: String,
}

/// A function that can't be checked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unsupported {
    pub function: String,
    pub line: Option<usize>,
    pub obstacle: Obstacle,
    pub cause: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// The function may well be valid, but uses something that has no model here.
    NoModel,
    /// Its text is not MIR as we know it.
    Syntax,
    /// It breaks a rule of our verifier.
    Invalid,
}

impl Unsupported {
    /// For something that has no model.
    pub fn new(function: impl Into<String>, cause: impl Into<String>) -> Self {
        let obstacle = Obstacle::NoModel;
        Self { function: function.into(), line: None, obstacle, cause: cause.into() }
    }
}

impl fmt::Display for Unsupported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (function, cause) = (self.function.escape_debug(), &self.cause);
        match self.obstacle {
            Obstacle::NoModel => write!(f, "function `{function}` is unsupported: {cause}"),
            Obstacle::Syntax => write!(f, "{cause}, in function `{function}`"),
            Obstacle::Invalid => write!(f, "function `{function}` is not valid: {cause}"),
        }
    }
}

impl std::error::Error for Unsupported {}

/// Why reading a function stopped.
pub(crate) enum Stop {
    Broken(ParseError),
    Unsupported(ParseError),
}

impl From<ParseError> for Stop {
    fn from(error: ParseError) -> Self {
        Self::Broken(error)
    }
}

impl ParseError {
    pub(crate) fn new(line: usize, message: impl Into<String>) -> Self {
        Self { line, message: message.into() }
    }
}

/// Reads a MIR file. Without a `target`, the triple decides, or else the registers and opcodes.
///
/// Only a fault in the structure of the file is an error. One in a function spoils that alone.
pub fn parse(text: &str, target: Option<Target>) -> Result<Module, ParseError> {
    if text.len() > MAX_FILE_BYTES {
        let limit = MAX_FILE_BYTES >> 20;
        return Err(ParseError::new(
            1,
            format!("the file is larger than the limit of {limit} MiB"),
        ));
    }
    let file = documents::split(text)?;
    let ir = file.ir.as_ref().map(ir_module::IrModule::scan).unwrap_or_default();
    let target = match (target, ir.triple) {
        (Some(target), _) => target,
        (None, Some((line, triple))) => Target::from_triple(triple)
            .ok_or_else(|| ParseError::new(line, format!("the target `{triple}` has no model")))?,
        (None, None) => guess_target(&file)?,
    };

    let mut context = Context::new(target);
    let placeholder = Arc::new(context.clone());
    context.big_endian = ir.is_big_endian(target);
    context.ir = file.ir.as_ref().map(documents::Lines::dedented);
    ir.declare_symbols(&mut context);

    let mut functions = Vec::with_capacity(file.functions.len());
    let mut names = rustc_hash::FxHashSet::default();
    for document in &file.functions {
        let name = header::name(document)?;
        if !names.insert(name.clone()) {
            let message = format!("function `{name}` is defined twice");
            return Err(ParseError::new(document.line, message));
        }
        let mut function = Function::new(name, placeholder.clone());
        let (obstacle, error) = match body::read(document, &ir, &mut context, &mut function) {
            Ok(()) => {
                function.stage = Stage::of(&function).min(header::latest_stage(document));
                functions.push(Ok(function));
                continue;
            }
            Err(Stop::Broken(error)) => (Obstacle::Syntax, error),
            Err(Stop::Unsupported(error)) => (Obstacle::NoModel, error),
        };
        let (line, cause) = (Some(error.line), error.message);
        functions.push(Err(Unsupported { function: function.name, line, obstacle, cause }));
    }
    let context = Arc::new(context);
    functions.iter_mut().flatten().for_each(|function| function.context = context.clone());
    Ok(Module { context, functions })
}

/// The target of the first register or opcode that belongs to only one.
fn guess_target(file: &documents::File<'_>) -> Result<Target, ParseError> {
    let bodies = file.functions.iter().filter_map(|document| document.entry("body"));
    let lines = bodies.flat_map(|body| body.lines.numbered().skip(1));
    let code = lines.filter_map(|(_, line)| line.split([';', '#']).next());
    let mut words = code.flat_map(|line| line.split([' ', '\t', ',', '(', ')']));
    let only_owner = |word: &str| {
        let mut owners = Target::ALL.iter().filter(|target| match word.strip_prefix('$') {
            Some(name) => target.registers().find_reg(name).is_some(),
            None => target.find_opcode(word).is_some(),
        });
        match (owners.next(), owners.next()) {
            (Some(&owner), None) => Some(owner),
            _ => None,
        }
    };
    words.find_map(only_owner).ok_or_else(|| {
        let message = "cannot tell the target: there is no triple, and no register that shows it";
        ParseError::new(file.functions[0].line, message)
    })
}
