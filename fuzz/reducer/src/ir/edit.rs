//! The kinds of edit, and the order in which they are tried.

use super::control::{self, Way};
use super::function::Function;
use super::globals::{self, Initializer};
use super::operands::Constant;
use super::sites::Sites;
use super::values::{self, Substitute};
use super::words::{self, Reach};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit {
    ReturnValue,
    ReturnEarly,
    ReturnNothing,
    StartLater,
    FoldBranches(Way),
    DropCases,
    InvokesToCalls,
    DeleteEffects,
    Delete(Substitute),
    ZeroOperands,
    ReplaceGlobals,
    DropUnusedParameters,
    ReplaceParameters(Substitute),
    StripDebugInformation,
    DropWords(Reach),
    DropGroupItems,
    DropDirectives,
    DropInitializers(Initializer),
    DropDebugLists,
    MakeTypesOpaque,
    ShortenNames,
    DropArguments,
}

impl Edit {
    /// These rarely matter to a failure, and make every later candidate quicker to judge.
    pub const FIRST: &[Self] = &[
        Self::StripDebugInformation,
        Self::DropDirectives,
        Self::DropWords(Reach::Everywhere),
        Self::InvokesToCalls,
        Self::Delete(Substitute::Stored),
    ];

    /// These take away the most code.
    pub const COARSE: &[Self] = &[
        Self::ReturnValue,
        Self::StartLater,
        Self::DeleteEffects,
        Self::FoldBranches(Way::Shortest),
        Self::FoldBranches(Way::Longest),
        Self::DropCases,
        Self::Delete(Substitute::Parameter),
    ];

    /// These are for the code that the coarse edits leave.
    pub const FINE: &[Self] = &[
        Self::InvokesToCalls,
        Self::ReturnEarly,
        Self::ReturnNothing,
        Self::Delete(Substitute::Stored),
        Self::Delete(Substitute::FirstOperand),
        Self::Delete(Substitute::LastOperand),
        Self::Delete(Substitute::Constant(Constant::Zero)),
        Self::Delete(Substitute::Constant(Constant::One)),
        Self::Delete(Substitute::Earlier),
        Self::ZeroOperands,
    ];

    /// These make the text shorter, with the same instructions.
    pub const LAST: &[Self] = &[
        Self::StripDebugInformation,
        Self::DropUnusedParameters,
        Self::ReplaceGlobals,
        Self::DropInitializers(Initializer::External),
        Self::DropInitializers(Initializer::Zero),
        Self::DropDirectives,
        Self::DropWords(Reach::Everywhere),
        Self::DropWords(Reach::Once),
        Self::DropGroupItems,
        Self::ReplaceParameters(Substitute::Earlier),
        Self::ReplaceParameters(Substitute::Constant(Constant::Zero)),
        Self::DropDebugLists,
        Self::MakeTypesOpaque,
        Self::ShortenNames,
        Self::DropArguments,
    ];

    /// Whether this is made at one place only, however many are chosen.
    pub fn is_single(self) -> bool {
        matches!(self, Self::ReturnValue | Self::StartLater)
    }

    /// The function may then need a repair.
    pub fn apply(self, function: &mut Function, sites: &mut Sites) {
        match self {
            Self::ReturnValue => control::return_value(function, sites),
            Self::ReturnEarly => control::return_early(function, sites),
            Self::ReturnNothing => control::return_nothing(function, sites),
            Self::StartLater => control::start_later(function, sites),
            Self::FoldBranches(way) => control::fold_branches(function, way, sites),
            Self::DropCases => control::drop_cases(function, sites),
            Self::InvokesToCalls => control::invokes_to_calls(function, sites),
            Self::DeleteEffects => values::delete_effects(function, sites),
            Self::Delete(new) => values::delete_instructions(function, new, sites),
            Self::ZeroOperands => values::zero_operands(function, sites),
            Self::ReplaceGlobals => values::replace_globals(function, sites),
            Self::DropUnusedParameters => values::drop_unused_parameters(function, sites),
            Self::ReplaceParameters(new) => values::replace_parameters(function, new, sites),
            Self::StripDebugInformation => words::strip_debug_information(function, sites),
            Self::DropWords(reach) => words::drop_optional_words(function, reach, sites),
            Self::DropGroupItems => words::drop_group_items(function, sites),
            Self::DropDirectives => globals::drop_directives(function, sites),
            Self::DropInitializers(new) => globals::drop_initializers(function, new, sites),
            Self::DropDebugLists => globals::drop_debug_lists(function, sites),
            Self::MakeTypesOpaque => globals::make_types_opaque(function, sites),
            Self::DropArguments => globals::drop_arguments(function, sites),
            Self::ShortenNames => globals::shorten_names(function, sites),
        }
    }

    /// At how many places this can be made.
    pub fn site_count(self, function: &Function) -> usize {
        let mut sites = Sites::new(0..0);
        self.apply(&mut function.clone(), &mut sites);
        sites.count()
    }
}
