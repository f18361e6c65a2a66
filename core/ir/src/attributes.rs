//! The attributes of parameters, results and functions.

use std::sync::Arc;

use mirdiff_mir::InstFlags;
use mirdiff_mir::text::ir::{self, IrType};

use crate::scanner::Scanner;
use crate::stop::{Read, Stop};

/// What fills the bits between a narrow integer and the register that carries it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Extension {
    #[default]
    Any,
    Zero,
    Sign,
}

/// What attributes or metadata say of a value. The default says nothing.
#[derive(Clone, Debug, Default)]
pub(crate) struct Promise {
    pub is_defined: bool,
    pub is_nonnull: bool,
    pub align: Option<u32>,
    /// That many bytes can be read through the pointer.
    pub readable: Option<u64>,
    /// The same, unless the pointer is null.
    pub readable_unless_null: Option<u64>,
    /// Half-open and wrapping. If there are any, the value is in one of them.
    pub intervals: Vec<(i128, i128)>,
    /// The classes of floats that it is not in, as the bits of `G_IS_FPCLASS`.
    pub excluded_classes: u32,
}

/// Those of one parameter or result.
#[derive(Clone, Debug, Default)]
pub(crate) struct Attributes {
    pub extension: Extension,
    /// The type of the copy that is passed in place of the pointer.
    pub by_value: Option<Arc<IrType>>,
    /// Whether it points to where the result goes.
    pub is_result_address: bool,
    /// Whether the function's result is this argument.
    pub is_returned: bool,
    pub stack_align: Option<u32>,
    pub promise: Promise,
}

/// They restrict what a function does with an argument, and not the argument's value or place.
const WITHOUT_EFFECT: &str = "noalias nocapture captures nofree readnone readonly writeonly writable \
    initializes dead_on_unwind dead_on_return immarg allocalign allocptr elementtype noext";
/// They change where an argument goes.
const WITHOUT_MODEL: &str =
    "inreg nest byref inalloca preallocated swiftself swiftasync swifterror";

pub(crate) fn is_listed(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}

impl Attributes {
    /// Adds the attributes ahead to these.
    pub fn read(&mut self, text: &mut Scanner<'_>) -> Read {
        loop {
            if skip_string_attribute(text) {
                continue;
            }
            let mut ahead = text.clone();
            let promise = &mut self.promise;
            match ahead.word() {
                "zeroext" => self.extension = Extension::Zero,
                "signext" => self.extension = Extension::Sign,
                "returned" => self.is_returned = true,
                "noundef" => promise.is_defined = true,
                "nonnull" => promise.is_nonnull = true,
                "byval" => self.by_value = Some(in_brackets(&mut ahead, Scanner::ty)?),
                "sret" => {
                    self.is_result_address = true;
                    ahead.bracketed()?;
                }
                "align" if !ahead.starts_with("(") => promise.align = Some(ahead.alignment()?),
                "align" => promise.align = Some(in_brackets(&mut ahead, Scanner::alignment)?),
                "alignstack" => {
                    self.stack_align = Some(in_brackets(&mut ahead, Scanner::alignment)?)
                }
                "dereferenceable" => {
                    promise.readable = Some(in_brackets(&mut ahead, Scanner::number)?);
                }
                "dereferenceable_or_null" => {
                    promise.readable_unless_null = Some(in_brackets(&mut ahead, Scanner::number)?);
                }
                "range" => promise.intervals = vec![in_brackets(&mut ahead, interval)?],
                "nofpclass" => promise.excluded_classes = float_classes(&mut ahead)?,
                "" => return Ok(()),
                word if is_listed(WITHOUT_EFFECT, word) => {
                    if ahead.starts_with("(") {
                        ahead.bracketed()?;
                    }
                }
                word if is_listed(WITHOUT_MODEL, word) => {
                    return Err(Stop::no_model(format!("the attribute `{word}`")));
                }
                _ => return Ok(()),
            }
            *text = ahead;
        }
    }
}

/// Skips `"key"` or `"key"="value"`, if that is ahead.
pub(crate) fn skip_string_attribute(text: &mut Scanner<'_>) -> bool {
    let is_there = text.string().is_some();
    if is_there && text.eat("=") {
        text.string();
    }
    is_there
}

fn in_brackets<'a, T>(text: &mut Scanner<'a>, read: fn(&mut Scanner<'a>) -> Read<T>) -> Read<T> {
    text.expect("(")?;
    let value = read(text)?;
    text.expect(")")?;
    Ok(value)
}

fn interval(text: &mut Scanner<'_>) -> Read<(i128, i128)> {
    text.ty()?;
    let low = text.keyword(ir::integer).ok_or_else(|| text.expected("an integer"))?;
    text.expect(",")?;
    let high = text.keyword(ir::integer).ok_or_else(|| text.expected("an integer"))?;
    Ok((low, high))
}

fn float_classes(text: &mut Scanner<'_>) -> Read<u32> {
    // From the lowest bit up: signalling and quiet NaN, then from minus to plus infinity.
    let bits = |word: &str| match word {
        "snan" => Some(0x001),
        "qnan" => Some(0x002),
        "ninf" => Some(0x004),
        "nnorm" => Some(0x008),
        "nsub" => Some(0x010),
        "nzero" => Some(0x020),
        "pzero" => Some(0x040),
        "psub" => Some(0x080),
        "pnorm" => Some(0x100),
        "pinf" => Some(0x200),
        "nan" => Some(0x003),
        "inf" => Some(0x204),
        "norm" => Some(0x108),
        "sub" => Some(0x090),
        "zero" => Some(0x060),
        "all" => Some(0x3ff),
        _ => word.parse().ok().filter(|&mask| mask <= 0x3ff),
    };
    text.expect("(")?;
    let mut classes = 0;
    while !text.eat(")") {
        classes |= text.keyword(bits).ok_or_else(|| text.expected("a class of floats"))?;
    }
    Ok(classes)
}

/// What a function's own attributes change in the reading of its body.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Settings {
    /// The flags that each of its float operations has.
    pub fast_math: InstFlags,
    pub never_returns: bool,
    pub has_wasm_vectors: bool,
    /// An attribute that has no model.
    pub refused: Option<&'static str>,
}

impl Settings {
    /// Looks through a list of attributes, such as a group.
    pub fn of(list: &str) -> Self {
        const FAST_MATH: [(&str, InstFlags); 5] = [
            ("\"no-nans-fp-math\"=\"true\"", InstFlags::NNAN),
            ("\"no-infs-fp-math\"=\"true\"", InstFlags::NINF),
            ("\"no-signed-zeros-fp-math\"=\"true\"", InstFlags::NSZ),
            ("\"approx-func-fp-math\"=\"true\"", InstFlags::AFN),
            ("\"unsafe-fp-math\"=\"true\"", InstFlags::INEXACT.union(InstFlags::NSZ)),
        ];
        const REFUSED: [&str; 5] =
            ["naked", "prefix", "prologue", "presplitcoroutine", "\"use-soft-float\"=\"true\""];
        let mut settings = Self { has_wasm_vectors: list.contains("+simd128"), ..Self::default() };
        for word in list.split([' ', '\n', '{', '}']) {
            if let Some(&(_, flags)) = FAST_MATH.iter().find(|(name, _)| *name == word) {
                settings.fast_math |= flags;
            }
            settings.never_returns |= word == "noreturn";
            settings.refused = settings.refused.or(REFUSED.into_iter().find(|&name| name == word));
        }
        settings
    }

    pub fn add(&mut self, other: Self) {
        self.fast_math |= other.fast_math;
        self.never_returns |= other.never_returns;
        self.has_wasm_vectors |= other.has_wasm_vectors;
        self.refused = self.refused.or(other.refused);
    }
}
