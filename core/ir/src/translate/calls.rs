//! Reads `call` and `invoke`.

use mirdiff_mir::text::ir::IrTypeKind;
use mirdiff_mir::{Block, InstFlags, Opcode, Symbol};

use super::Translator;
use super::asm::Asm;
use super::metadata::Metadata;
use super::values::Value;
use crate::attributes::{Attributes, is_listed, skip_string_attribute};
use crate::builder::{Known, Regs};
use crate::convention::Callee;
use crate::header::{Parameter, Signature, read_convention};
use crate::leaves::leaves;
use crate::stop::{Read, Stop, require};

#[derive(Clone, Copy)]
pub(super) enum Called<'a> {
    Function(Callee),
    /// The name has no `llvm.` before it.
    Intrinsic(Symbol, &'a str),
    Asm(Asm<'a>),
}

/// A call as it is written.
pub(super) struct Site<'a> {
    pub called: Called<'a>,
    /// With the attributes of the callee's declaration too.
    pub signature: Signature,
    pub arguments: Vec<Regs>,
    pub flags: InstFlags,
    /// Each with its tag.
    pub bundles: Vec<(&'a str, Vec<Value>)>,
    pub metadata: Metadata,
    never_returns: bool,
    /// For an `invoke`, where it returns to and where it unwinds to.
    targets: Option<[Block; 2]>,
}

/// The words that end a call's attributes, though the line goes on.
const AFTER_ATTRIBUTES: &str =
    "to ret br switch indirectbr resume unreachable store fence call invoke tail notail musttail";

impl<'a> Translator<'a> {
    pub(super) fn call(&mut self) -> Read<Option<Regs>> {
        let Some(site) = self.site(false)? else { return Ok(None) };
        self.perform(site)
    }

    pub(super) fn invoke(&mut self) -> Read<Option<Regs>> {
        let site =
            self.site(true)?.ok_or_else(|| Stop::invalid("an `invoke` of debug information"))?;
        let [normal, pad] = site.targets.expect("an `invoke` has them");
        let (may_unwind, result) = (self.may_unwind(&site), self.perform(site)?);
        self.jump(normal);
        if may_unwind {
            self.add_edge(pad);
        } else {
            self.add_dead_edge(pad);
        }
        Ok(result)
    }

    fn may_unwind(&self, site: &Site<'_>) -> bool {
        site.targets.is_some()
            && matches!(site.called, Called::Function(_))
            && self.convention.exception_registers().is_some()
    }

    /// `None` for a call that takes metadata and means nothing.
    fn site(&mut self, is_invoke: bool) -> Read<Option<Site<'a>>> {
        const MEANINGLESS: [&str; 2] = ["@llvm.dbg.", "@llvm.experimental.noalias.scope.decl"];
        let flags = self.flags();
        read_convention(&mut self.text)?;
        let mut attributes_ahead = self.text.clone();
        Attributes::default().read(&mut self.text)?;
        let written = self.text.ty()?;
        let (ty, variadic_from) = match &written.kind {
            IrTypeKind::Function { result, parameters, is_variadic } => {
                (result.clone(), is_variadic.then_some(*parameters))
            }
            _ => (written, None),
        };
        if MEANINGLESS.iter().any(|prefix| self.text.starts_with(prefix)) {
            self.text.spelled_name("@")?;
            self.text.bracketed()?;
            self.call_attributes()?;
            return Ok(None);
        }

        let called = self.called()?;
        let declared = match called {
            Called::Function(Callee::Direct(symbol)) | Called::Intrinsic(symbol, _) => {
                self.module.signature(symbol)
            }
            Called::Function(Callee::Indirect(_)) | Called::Asm(_) => None,
        };
        let mut result = Parameter { ty, attributes: Attributes::default() };
        inherit(&mut result, declared.map(|declared| &declared.result))?;
        result.attributes.read(&mut attributes_ahead)?;
        let mut signature = Signature { result, parameters: Vec::new(), variadic_from };
        let mut arguments = Vec::new();
        self.text.expect("(")?;
        while self.text.has_item(")", arguments.len())? {
            if self.text.starts_with("...") {
                return Err(Stop::no_model("a call that passes on variadic arguments"));
            }
            let mut parameter =
                Parameter { ty: self.text.ty()?, attributes: Attributes::default() };
            inherit(&mut parameter, declared.and_then(|own| own.parameters.get(arguments.len())))?;
            parameter.attributes.read(&mut self.text)?;
            arguments.push(self.value(parameter.ty.clone())?.regs);
            signature.parameters.push(parameter);
        }
        require(variadic_from.unwrap_or(0) <= arguments.len(), "a call has too few arguments")?;
        if let Some(declared) = declared
            && self.convention.checks_signatures()
            && !is_call_of(&signature, declared)?
        {
            return Err(Stop::no_model("a call with another signature than its callee's"));
        }

        let (never_returns, bundles) = (self.call_attributes()?, self.bundles()?);
        let mut targets = None;
        if is_invoke {
            self.text.expect_word("to")?;
            let normal = self.target()?;
            self.text.expect_word("unwind")?;
            targets = Some([normal, self.target()?]);
        }
        let metadata = self.metadata()?;
        Ok(Some(Site {
            called,
            signature,
            arguments,
            flags,
            bundles,
            metadata,
            never_returns,
            targets,
        }))
    }

    fn called(&mut self) -> Read<Called<'a>> {
        if self.text.eat_word("asm") {
            return self.asm().map(Called::Asm);
        }
        let symbol = if self.text.starts_with("@") {
            self.symbol()?
        } else {
            let address = self.value(self.module.layout.pointer())?.reg()?;
            let Some(Known::Symbol(symbol)) = self.code.known(address) else {
                return Ok(Called::Function(Callee::Indirect(address)));
            };
            symbol
        };
        let name = self.module.context().symbol(symbol).name.trim_start_matches(['@', '"']);
        Ok(match name.strip_prefix("llvm.") {
            Some(intrinsic) => Called::Intrinsic(symbol, intrinsic),
            None => Called::Function(Callee::Direct(symbol)),
        })
    }

    /// Takes the attributes after the arguments, and tells whether they rule out a return.
    fn call_attributes(&mut self) -> Read<bool> {
        let start = self.text.rest();
        while !self.text.starts_line {
            let word = self.text.peek_word();
            if self.text.starts_with("#") {
                self.text.spelled_name("#")?;
            } else if !word.is_empty() && !is_listed(AFTER_ATTRIBUTES, word) {
                self.text.word();
                if self.text.starts_with("(") {
                    self.text.bracketed()?;
                }
            } else if !skip_string_attribute(&mut self.text) {
                break;
            }
        }
        Ok(self.module.settings(&start[..start.len() - self.text.rest().len()]).never_returns)
    }

    fn bundles(&mut self) -> Read<Vec<(&'a str, Vec<Value>)>> {
        let mut bundles = Vec::new();
        if self.text.eat("[") {
            while self.text.has_item("]", bundles.len())? {
                let tag = self.text.string().ok_or_else(|| self.text.expected("a tag"))?;
                let mut values = Vec::new();
                self.text.expect("(")?;
                while self.text.has_item(")", values.len())? {
                    values.push(self.typed_value()?);
                }
                bundles.push((tag, values));
            }
        }
        Ok(bundles)
    }

    fn perform(&mut self, mut site: Site<'a>) -> Read<Option<Regs>> {
        if let Some((tag, _)) = site.bundles.first()
            && !matches!(site.called, Called::Intrinsic(_, "assume"))
        {
            return Err(Stop::no_model(format!("the operand bundle `{}`", tag.escape_debug())));
        }
        let mut returned = None;
        for (regs, parameter) in site.arguments.iter_mut().zip(&site.signature.parameters) {
            *regs = self.promised(std::mem::take(regs), &parameter.attributes);
            if let (true, &[reg]) = (parameter.attributes.is_returned, &regs[..]) {
                returned = Some(reg);
            }
        }

        let mut result = site.signature.result.clone();
        // A back end asserts the alignment of a result, and a false assertion is worse than poison.
        result.attributes.promise.is_defined |= result.attributes.promise.align.is_some();
        let mut regs = match site.called {
            Called::Intrinsic(_, name) => self.intrinsic(name, &site)?,
            Called::Asm(asm) => self.emit_asm(asm, &site)?,
            Called::Function(callee) => {
                let may_unwind = self.may_unwind(&site);
                if may_unwind {
                    self.code.emit(Opcode::InvokeRegionStart, &[]);
                    self.exception_label();
                }
                let regs = self.emit_call(callee, site.signature, site.arguments)?;
                if may_unwind {
                    self.exception_label();
                }
                regs
            }
        };
        require(self.has_types(&regs, &result.ty)?, "an intrinsic is called with wrong types")?;
        if site.never_returns {
            self.code.undefined_behaviour();
        }
        self.assume_returned(&regs, returned);
        for (reg, leaf) in regs.iter_mut().zip(leaves(&result.ty)?) {
            if leaf.is_float && matches!(site.called, Called::Function(_)) {
                *reg = self.code.with_fast_math(*reg, site.flags);
            }
            *reg = self.code.promised(*reg, &site.metadata.promise);
        }
        let regs = self.promised(regs, &result.attributes);
        Ok(result.ty.is_sized().then_some(regs))
    }
}

/// Gives an argument or a result the attributes that the callee declares for it, if the types agree.
fn inherit(own: &mut Parameter, declared: Option<&Parameter>) -> Read {
    if let Some(declared) = declared
        && is_same_type(own, declared)?
    {
        own.attributes = declared.attributes.clone();
    }
    Ok(())
}

fn is_same_type(a: &Parameter, b: &Parameter) -> Read<bool> {
    Ok(leaves(&a.ty)? == leaves(&b.ty)?)
}

fn is_call_of(call: &Signature, declared: &Signature) -> Read<bool> {
    let named = &call.parameters[..call.variadic_from.unwrap_or(call.parameters.len())];
    let mut is_same = call.variadic_from == declared.variadic_from
        && named.len() == declared.parameters.len()
        && is_same_type(&call.result, &declared.result)?;
    for (own, other) in named.iter().zip(&declared.parameters) {
        is_same &= is_same_type(own, other)?;
    }
    Ok(is_same)
}
