//! Appends instructions, and keeps track of which values are in scope.

use mirdiff_mir::{
    Block, Function, Inst, InstFlags, Int, Opcode, Operand, Position, Shape, Ty, VReg,
};
use smallvec::SmallVec;

use super::Swarm;
use super::boundary::Arguments;
use super::memory::Address;
use crate::Recipe;
use crate::source::{Choose, Source};
use crate::world::World;

pub(super) struct Builder<'a> {
    pub source: Source<'a>,
    pub recipe: Recipe,
    pub swarm: Swarm,
    pub world: World,
    pub function: Function,
    /// Where instructions go.
    pub block: Block,
    /// How many branches and loops enclose `block`.
    pub depth: u32,
    /// The values whose defs dominate the end of `block`, oldest first. Arguments are not listed.
    pub scope: Vec<VReg>,
    /// By register: whether it may well be undefined or poison, and so unfit to branch on.
    shaky: Vec<bool>,
    /// The integer constants so far, to draw related ones from.
    pub constants: SmallVec<[u128; 16]>,
    pub arguments: Arguments,
    pub bases: SmallVec<[Address; 4]>,
    /// How much of `@out` is taken.
    pub out_bytes: u32,
    pub returns_early: bool,
}

impl<'a> Builder<'a> {
    pub fn new(recipe: Recipe, source: Source<'a>, swarm: Swarm) -> Self {
        let world = World::of(recipe.target);
        let mut function = Function::new("f", world.context.clone());
        let block = function.add_block();
        Self {
            source,
            recipe,
            swarm,
            world,
            function,
            block,
            depth: 0,
            scope: Vec::with_capacity(64),
            shaky: Vec::with_capacity(128),
            constants: SmallVec::new(),
            arguments: Arguments::default(),
            bases: SmallVec::new(),
            out_bytes: 0,
            returns_early: false,
        }
    }

    pub fn ty(&self, value: VReg) -> Ty {
        self.function.ty(value)
    }

    pub fn is_shaky(&self, value: VReg) -> bool {
        self.shaky.get(value.as_u32() as usize).is_some_and(|&shaky| shaky)
    }

    pub fn set_shaky(&mut self, value: VReg) {
        self.shaky.resize(self.function.vregs().len(), false);
        self.shaky[value.as_u32() as usize] = true;
    }

    /// Appends an instruction exactly as given, and brings its results into scope.
    pub fn emit(
        &mut self,
        opcode: Opcode,
        flags: InstFlags,
        results: &[Ty],
        inputs: &[Operand],
    ) -> Inst {
        let mut operands = SmallVec::<[Operand; 6]>::new();
        let shaky = self.may_be_shaky(opcode, flags, inputs);
        for &ty in results {
            let result = self.function.add_vreg(ty);
            operands.push(Operand::def(result));
            self.scope.push(result);
            if shaky {
                self.set_shaky(result);
            }
        }
        operands.extend_from_slice(inputs);
        let inst = self.function.insert(Position::End(self.block), opcode, &operands);
        self.function.set_flags(inst, flags);
        inst
    }

    fn may_be_shaky(&self, opcode: Opcode, flags: InstFlags, inputs: &[Operand]) -> bool {
        use Shape::*;
        let is_vague = matches!(
            opcode.desc().shape,
            Some(Undef | BitField | Shuffle | FloatToInt | FixedPoint)
        );
        is_vague
            || opcode == Opcode::AnyExt
            || !flags.is_empty()
            || inputs.iter().filter_map(Operand::as_vreg).any(|input| self.is_shaky(input))
    }

    pub fn result(&self, inst: Inst, index: usize) -> VReg {
        self.function.operands(inst)[index].as_vreg().expect("results are virtual registers")
    }

    /// Each flag that `opcode` can have, independently, at the swarm's odds.
    pub fn flags(&mut self, opcode: Opcode) -> InstFlags {
        let (odds, possible) = (self.swarm.flag_odds, self.recipe.dialect.flags(opcode));
        if odds == 0 || possible.is_empty() {
            return InstFlags::empty();
        }
        // The inexact flags leave nothing to compare, so they are rarer.
        let inexact = if possible.intersects(InstFlags::INEXACT) && self.source.one_in(4) {
            InstFlags::empty()
        } else {
            InstFlags::INEXACT
        };
        let single = (possible - inexact).iter();
        single.filter(|_| self.source.one_in(odds)).collect()
    }

    /// One result from any operands, with random flags.
    pub fn op_with(&mut self, opcode: Opcode, ty: Ty, inputs: &[Operand]) -> VReg {
        let flags = self.flags(opcode);
        let inst = self.emit(opcode, flags, &[ty], inputs);
        self.result(inst, 0)
    }

    /// One result from registers, with random flags.
    pub fn op(&mut self, opcode: Opcode, ty: Ty, inputs: &[VReg]) -> VReg {
        self.op_with(opcode, ty, &reads(inputs))
    }

    /// One result from registers, without flags: for scaffolding, which must not make poison.
    pub fn plain(&mut self, opcode: Opcode, ty: Ty, inputs: &[VReg]) -> VReg {
        let inst = self.emit(opcode, InstFlags::empty(), &[ty], &reads(inputs));
        self.result(inst, 0)
    }

    /// An integer or pointer constant, in every lane of `ty`.
    pub fn constant(&mut self, ty: Ty, value: u128) -> VReg {
        let value = Int::new(ty.lane_bits(), value);
        self.constants.push(value.unsigned());
        let lane = self.op_with(Opcode::Constant, ty.lane(), &[Operand::Int(value)]);
        self.splat(ty, lane)
    }

    /// A float constant with these bits, in every lane of `ty`.
    pub fn float_constant(&mut self, ty: Ty, bits: u128) -> VReg {
        let lane = self.op_with(
            Opcode::FConstant,
            ty.lane(),
            &[Operand::Float(Int::new(ty.lane_bits(), bits))],
        );
        self.splat(ty, lane)
    }

    pub fn splat(&mut self, ty: Ty, lane: VReg) -> VReg {
        if !ty.is_vector() {
            return lane;
        }
        let lanes: SmallVec<[_; 8]> = smallvec::smallvec![lane; ty.lanes() as usize];
        self.plain(Opcode::BuildVector, ty, &lanes)
    }

    pub fn undef(&mut self, ty: Ty) -> VReg {
        self.plain(Opcode::Undef, ty, &[])
    }
}

pub(super) fn reads(inputs: &[VReg]) -> SmallVec<[Operand; 4]> {
    inputs.iter().map(|&input| Operand::read(input)).collect()
}
