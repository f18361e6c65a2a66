//! What a function takes and gives, as its `define` or `declare` says, or as a call does.

use std::sync::Arc;

use mirdiff_mir::text::ir::IrType;

use crate::attributes::{Attributes, is_listed};
use crate::scanner::{Name, Scanner};
use crate::stop::{Read, Stop};

/// A parameter, an argument or a result.
#[derive(Clone, Debug)]
pub(crate) struct Parameter {
    pub ty: Arc<IrType>,
    pub attributes: Attributes,
}

#[derive(Clone, Debug)]
pub(crate) struct Signature {
    pub result: Parameter,
    /// In a call, all the arguments.
    pub parameters: Vec<Parameter>,
    /// If the function is variadic, the number of parameters before the dots.
    pub variadic_from: Option<usize>,
}

const LINKAGE: &str = "private internal available_externally linkonce weak common appending \
    extern_weak linkonce_odr weak_odr external dso_local dso_preemptable default hidden protected \
    dllimport dllexport";

impl Signature {
    /// Reads from `define` or `declare` to the end of the parameters, and gives their names too.
    pub fn read<'a>(text: &mut Scanner<'a>) -> Read<(Self, Vec<Option<Name<'a>>>)> {
        text.word();
        // A declaration has its metadata here.
        while text.starts_with("!") {
            text.spelled_name("!")?;
        }
        while is_listed(LINKAGE, text.peek_word()) {
            text.word();
        }
        read_convention(text)?;
        let mut attributes = Attributes::default();
        attributes.read(text)?;
        let result = Parameter { ty: text.ty()?, attributes };
        text.spelled_name("@")?;
        text.expect("(")?;
        let mut signature = Self { result, parameters: Vec::new(), variadic_from: None };
        let mut names = Vec::new();
        while text.has_item(")", names.len())? {
            if text.eat("...") {
                signature.variadic_from = Some(names.len());
                text.expect(")")?;
                break;
            }
            let mut parameter = Parameter { ty: text.ty()?, attributes: Attributes::default() };
            parameter.attributes.read(text)?;
            signature.parameters.push(parameter);
            names.push(if text.starts_with("%") { Some(text.local_name()?) } else { None });
        }
        Ok((signature, names))
    }
}

/// Takes the calling convention, if one is named. On our targets, `fastcc` is that of C.
pub(crate) fn read_convention(text: &mut Scanner<'_>) -> Read {
    match text.peek_word() {
        "ccc" | "fastcc" => {
            text.word();
            Ok(())
        }
        word if word.ends_with("cc") || word.starts_with("cc") || word.ends_with("_pcs") => {
            Err(Stop::no_model(format!("the calling convention `{word}`")))
        }
        _ => Ok(()),
    }
}
