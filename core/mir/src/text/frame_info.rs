//! The `frameInfo` entry. It has some twenty keys that only LLVM reads, so it is kept as it was
//! written, and [`FrameInfo`] is the typed view of the keys that matter here.

use crate::Function;

const KEY: &str = "frameInfo:";

/// What a function's header says of its frame. LLVM's verifier checks it against the code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FrameInfo {
    /// The code may hold the markers of call frames.
    pub adjusts_stack: bool,
    pub has_calls: bool,
}

impl FrameInfo {
    /// For a function that makes calls.
    pub const CALLS: Self = Self { adjusts_stack: true, has_calls: true };
}

impl Function {
    pub fn frame_info(&self) -> FrameInfo {
        let entry = self.other_entries.iter().find(|entry| entry.starts_with(KEY));
        let is_set = |key| {
            let value = entry.and_then(|entry| entry.split_once(key));
            value.is_some_and(|(_, value)| value.trim_start().starts_with("true"))
        };
        FrameInfo { adjusts_stack: is_set("adjustsStack:"), has_calls: is_set("hasCalls:") }
    }

    /// Replaces the whole entry, so its other keys go back to their defaults.
    pub fn set_frame_info(&mut self, info: FrameInfo) {
        self.other_entries.retain(|entry| !entry.starts_with(KEY));
        if info != FrameInfo::default() {
            let FrameInfo { adjusts_stack, has_calls } = info;
            let entry =
                format!("{KEY}\n  adjustsStack: {adjusts_stack}\n  hasCalls: {has_calls}\n");
            self.other_entries.push(entry);
        }
    }
}
