//! The metadata after an instruction.

use mirdiff_mir::Text;
use mirdiff_mir::text::ir;

use super::Translator;
use crate::attributes::Promise;
use crate::stop::{Read, Stop};

/// Each use of a `!range` takes code for each interval, so a limit keeps the total linear.
const MAX_INTERVALS: usize = 64;

/// What has a bearing on execution.
#[derive(Default)]
pub(super) struct Metadata {
    /// Of the result.
    pub promise: Promise,
    pub is_invariant: bool,
    pub is_non_temporal: bool,
    /// Set if something is said of what the access does not alias.
    pub aliasing: Option<Text>,
}

impl<'a> Translator<'a> {
    pub(super) fn metadata(&mut self) -> Read<Metadata> {
        let mut metadata = Metadata::default();
        while self.text.eat(",") {
            let kind = self.text.spelled_name("!")?;
            let (name, inline) = self.node_reference()?;
            let node = || {
                let node = inline.or_else(|| self.module.node(name));
                node.ok_or_else(|| {
                    Stop::invalid(format!("`{}` is not defined", name.escape_debug()))
                })
            };
            let promise = &mut metadata.promise;
            match kind {
                "!range" => promise.intervals = intervals(node()?)?,
                "!noundef" => promise.is_defined = true,
                "!nonnull" => promise.is_nonnull = true,
                "!align" => promise.align = Some(1 << number(node()?)?.trailing_zeros().min(31)),
                "!dereferenceable" => promise.readable = Some(number(node()?)?),
                "!dereferenceable_or_null" => promise.readable_unless_null = Some(number(node()?)?),
                "!nofpclass" => promise.excluded_classes = number(node()?)? as u32 & 0x3ff,
                "!invariant.load" => metadata.is_invariant = true,
                "!nontemporal" => metadata.is_non_temporal = true,
                "!fpmath" => return Err(Stop::no_model("the metadata `!fpmath`")),
                _ => {
                    let text = self.module.texts.alias_metadata(kind, name);
                    metadata.aliasing = metadata.aliasing.or(text);
                }
            }
        }
        Ok(metadata)
    }

    /// Takes `!7`, or a node that is written in place. Gives the name, and in that case the node.
    fn node_reference(&mut self) -> Read<(&'a str, Option<&'a str>)> {
        let name = if self.text.starts_with("!{") { "!" } else { self.text.spelled_name("!")? };
        let is_inline = name == "!" || self.text.starts_with("(");
        Ok((name, if is_inline { Some(self.text.bracketed()?) } else { None }))
    }
}

fn intervals(node: &str) -> Read<Vec<(i128, i128)>> {
    let intervals =
        ir::intervals(node).ok_or_else(|| Stop::no_model("a `!range` that can't be read"))?;
    if intervals.len() > MAX_INTERVALS {
        return Err(Stop::no_model(format!("a `!range` of more than {MAX_INTERVALS} intervals")));
    }
    Ok(intervals.into_iter().map(|(low, high)| (low.into(), high.into())).collect())
}

/// The 8 of `!{i64 8}`.
fn number(node: &str) -> Read<u64> {
    let last = node.trim_end_matches(['}', ' ', '\n']).rsplit([' ', '\n']).next();
    last.and_then(|word| word.parse().ok())
        .ok_or_else(|| Stop::invalid("metadata lacks its number"))
}
