//! What may be wanted of each operation, and how far the search has got with it.

use super::dice::Dice;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Goal {
    /// Of a condition. The start of a block holds if a run gets there.
    Holds,
    Fails,
    /// Of the two sides of a comparison.
    OneBelow,
    Equal,
    OneAbove,
    /// Of an access: to touch what a recent one did.
    Aliases,
    /// Of an access in new code: to touch what one does that it has changed places with.
    AliasesPassed,
    /// Of an access in new code: to lack the alignment that it claims.
    IsMisaligned,
}

const GOALS: usize = Goal::IsMisaligned as usize + 1;

/// One goal of one operation.
#[derive(Clone, Copy)]
pub(super) struct Aim {
    /// 0 for the original, and 1 for new code.
    pub side: usize,
    pub op: usize,
    pub goal: Goal,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Progress {
    /// The runs that met it and were compared.
    pub met: u8,
    pub tried: u8,
    /// Whether an input for it is waiting to be run.
    pub is_pending: bool,
    /// The fewest jumps from its block to the *focus*: the few blocks that the pass changed.
    pub distance: Option<u8>,
    /// The last run that met it, and the last that wished for it, counting from 1.
    pub last_met: u32,
    pub last_wished: u32,
}

impl Progress {
    pub fn is_in_focus(self) -> bool {
        self.distance == Some(0)
    }

    /// A wrong result at a boundary need not show in the first run that gets there.
    pub fn is_met_enough(self) -> bool {
        self.met >= if self.is_in_focus() { 32 } else { 3 }
    }

    /// Whether to wish for it now. The more that has failed, the less often it is tried.
    pub fn is_due(self, goal: Goal, run: u32, dice: &mut Dice) -> bool {
        let failures = usize::from(self.tried.saturating_sub(self.met))
            / if self.is_in_focus() { 6 } else { 1 };
        let most_failures = match goal {
            Goal::Holds | Goal::Fails => usize::MAX,
            Goal::IsMisaligned => 1,
            Goal::Aliases => 6,
            _ => 12,
        };
        !self.is_met_enough()
            && failures < most_failures
            && self.tried < u8::MAX
            && !self.is_pending
            && self.last_wished != run
            && (failures < 3 || dice.one_in(failures * failures / 4))
    }
}

#[derive(Default)]
pub(super) struct Goals([Vec<[Progress; GOALS]>; 2]);

impl Goals {
    pub fn make_room(&mut self, side: usize, operations: usize) {
        self.0[side].resize(operations, Default::default());
    }

    pub fn set_distance(&mut self, side: usize, op: usize, distance: u8) {
        self.0[side][op].iter_mut().for_each(|progress| progress.distance = Some(distance));
    }
}

impl std::ops::Index<Aim> for Goals {
    type Output = Progress;

    fn index(&self, aim: Aim) -> &Progress {
        &self.0[aim.side][aim.op][aim.goal as usize]
    }
}

impl std::ops::IndexMut<Aim> for Goals {
    fn index_mut(&mut self, aim: Aim) -> &mut Progress {
        &mut self.0[aim.side][aim.op][aim.goal as usize]
    }
}
