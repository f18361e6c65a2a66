//! The record of one run: how its values depend on its input, and which of them decided its path.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};

use super::dice::Dice;
use crate::primitives::Compute;
use crate::{Read, Supplier};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Node(u32);
entity_impl!(Node, "node");

/// At most 64 bits of an input.
#[derive(Clone, Copy)]
pub(super) enum Leaf {
    Argument {
        index: usize,
        shift: u32,
    },
    /// `base` is the pointer that memory was read through.
    Read {
        read: Read,
        base: Option<Node>,
    },
}

/// The content of a slot, and where it came from if the input has a say in it.
#[derive(Clone, Copy, Default)]
pub(super) struct Traced {
    pub value: u64,
    pub node: Option<Node>,
}

#[derive(Clone, Copy)]
pub(super) enum Step {
    Leaf {
        leaf: Leaf,
        bits: u32,
    },
    Compute {
        compute: Compute,
        inputs: [Traced; 2],
    },
    Select {
        condition: Node,
        arms: [Traced; 2],
    },
    /// A load from a constant whose content is known.
    Lookup {
        base: Node,
        offset: u64,
        bytes: u32,
    },
    /// The bits of `base`, but for `bits` of them from `at` on, which are those of `field` from `offset` on.
    Splice {
        base: Option<Node>,
        field: Option<Node>,
        at: u32,
        offset: u32,
        bits: u32,
    },
}

impl Step {
    pub fn inputs(self) -> [Option<Node>; 2] {
        match self {
            Self::Leaf { .. } => [None; 2],
            Self::Compute { inputs, .. } | Self::Select { arms: inputs, .. } => {
                inputs.map(|input| input.node)
            }
            Self::Lookup { base, .. } => [Some(base), None],
            Self::Splice { base, field, .. } => [base, field],
        }
    }
}

/// That the bits of a node in `care` be those of `value`.
#[derive(Clone, Copy)]
pub(super) struct Demand {
    pub node: Node,
    pub value: u64,
    pub care: u64,
}

impl Demand {
    /// `None` if the input has no say.
    pub fn of(traced: Traced, value: u64, care: u64) -> Option<Self> {
        Some(Self { node: traced.node?, value, care })
    }

    pub fn is_met_by(self, value: u64) -> bool {
        (value ^ self.value) & self.care == 0
    }
}

/// What must stay true for a run to get as far again.
#[derive(Clone, Copy)]
pub(super) struct Guard {
    pub demand: Demand,
    /// The index of the operation, if it is a branch.
    pub branch: Option<u32>,
}

/// A change that is wanted at one point of a run, with all before it going as it did.
#[derive(Clone, Copy)]
pub(super) struct Wish {
    pub demand: Demand,
    /// The other side of a comparison, which must not move along.
    pub fixed: Option<Demand>,
    /// How many guards come before it.
    pub guards: usize,
}

/// A load or a store.
#[derive(Clone, Copy)]
pub(super) struct Touch {
    /// The index of the operation.
    pub op: usize,
    pub base: Traced,
    pub address: u64,
    pub is_store: bool,
    pub guards: usize,
}

#[derive(Default)]
pub(super) struct Trace {
    /// A step comes after its inputs.
    pub steps: PrimaryMap<Node, Step>,
    /// By node.
    pub values: Vec<u64>,
    pub leaves: Vec<Node>,
    /// The nodes that were made in the blocks in focus.
    pub in_focus: Vec<Node>,
    pub guards: Vec<Guard>,
    pub touches: Vec<Touch>,
}

impl Trace {
    pub fn clear(&mut self) {
        self.steps.clear();
        self.values.clear();
        self.leaves.clear();
        self.in_focus.clear();
        self.guards.clear();
        self.touches.clear();
    }

    pub fn add(&mut self, step: Step, value: u64) -> Node {
        self.values.push(value);
        let node = self.steps.push(step);
        if matches!(step, Step::Leaf { .. }) {
            self.leaves.push(node);
        }
        node
    }

    /// Any leaf, but most often one that the blocks in focus depend on.
    pub fn some_leaf(&self, dice: &mut Dice) -> Node {
        if self.in_focus.is_empty() || dice.one_in(4) {
            return self.leaves[dice.below(self.leaves.len())];
        }
        let mut node = self.in_focus[dice.below(self.in_focus.len())];
        loop {
            let (inputs, first) = (self.steps[node].inputs(), dice.below(2));
            match (self.steps[node], inputs[first].or(inputs[1 - first])) {
                (_, Some(input)) | (Step::Select { condition: input, .. }, None) => node = input,
                _ => return node,
            }
        }
    }

    /// That the branch which is guard `index` go the other way.
    pub fn reversal(&self, index: usize) -> Wish {
        let demand = self.guards[index].demand;
        Wish { demand: Demand { value: demand.value ^ 1, ..demand }, fixed: None, guards: index }
    }

    /// A call overwrites more registers than it returns values in, so a result counts only if it is used.
    pub fn reads(&self) -> impl Iterator<Item = Read> + '_ {
        let mut is_used = SecondaryMap::new();
        for step in self.steps.values() {
            step.inputs().into_iter().flatten().for_each(|input| is_used[input] = true);
        }
        self.guards.iter().for_each(|guard| is_used[guard.demand.node] = true);
        self.leaves.iter().filter_map(move |&node| match self.steps[node] {
            Step::Leaf { leaf: Leaf::Read { read, .. }, .. }
                if is_used[node] || matches!(read.from, Supplier::Memory { .. }) =>
            {
                Some(read)
            }
            _ => None,
        })
    }
}
