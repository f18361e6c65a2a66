//! A flat view of one generic instruction, and the matchers that walk from a value to its def.

use cranelift_entity::packed_option::ReservedValue;
use mirdiff_mir::{Function, Inst, InstFlags, MemOperand, Opcode, Operand, Traits, Ty, VReg};
use smallvec::SmallVec;

/// A value for each lane.
pub(crate) type Lanes<T> = SmallVec<[T; 8]>;

/// Registers that the instruction lacks hold a reserved value, which no query accepts.
#[derive(Clone, Copy)]
pub(crate) struct Node {
    pub inst: Inst,
    pub op: Opcode,
    pub flags: InstFlags,
    /// The first result.
    pub dst: VReg,
    /// The type of the first register: the result, or else what is stored or tested.
    pub ty: Ty,
    /// The first three register inputs.
    pub a: VReg,
    pub b: VReg,
    pub c: VReg,
}

impl Node {
    /// The two inputs, and if the opcode commutes, the two exchanged.
    #[inline]
    pub fn orders(&self) -> impl Iterator<Item = (VReg, VReg)> + use<> {
        let count = if self.op.desc().commutes.is_some() { 2 } else { 1 };
        [(self.a, self.b), (self.b, self.a)].into_iter().take(count)
    }

    /// The width of a lane.
    #[inline]
    pub fn width(&self) -> u32 {
        self.ty.lane_bits()
    }
}

/// Pattern matching on typed SSA code.
pub(crate) trait Matchers {
    fn function(&self) -> &Function;

    /// `None` unless `inst` is generic, or a whole copy between typed registers.
    #[inline]
    fn node(&self, inst: Inst) -> Option<Node> {
        let function = self.function();
        let op = function.opcode(inst);
        if op != Opcode::Copy && !op.is_generic() {
            return None;
        }
        let none = VReg::reserved_value();
        let (mut dst, mut ty, mut inputs, mut count) = (None, None, [none; 3], 0);
        for operand in function.operands(inst) {
            let Operand::Reg(operand) = operand else { continue };
            let (Some(reg), None) = (operand.vreg(), operand.sub) else { return None };
            ty = ty.or(Some(function.vreg(reg).ty?));
            if operand.is_def() {
                dst = dst.or(Some(reg));
            } else if count < inputs.len() {
                inputs[count] = reg;
                count += 1;
            } else {
                break;
            }
        }
        let ([a, b, c], flags) = (inputs, function.flags(inst));
        Some(Node { inst, op, flags, dst: dst.unwrap_or(none), ty: ty?, a, b, c })
    }

    /// The instruction whose first result is `reg`.
    #[inline]
    fn def(&self, reg: VReg) -> Option<Node> {
        let def = self.function().defs(reg).next().filter(|def| def.index == 0)?;
        self.node(def.inst)
    }

    #[inline]
    fn def_opcode(&self, reg: VReg) -> Option<Opcode> {
        Some(self.function().opcode(self.function().defs(reg).next()?.inst))
    }

    /// The def of `reg`, if it has one of these opcodes.
    #[inline]
    fn def_of(&self, reg: VReg, opcodes: &[Opcode]) -> Option<Node> {
        if opcodes.contains(&self.def_opcode(reg)?) { self.def(reg) } else { None }
    }

    /// As [`Self::def_of`], for a value that nothing else uses.
    #[inline]
    fn sole_def_of(&self, reg: VReg, opcodes: &[Opcode]) -> Option<Node> {
        let def = self.def_of(reg, opcodes)?;
        self.has_one_use(reg).then_some(def)
    }

    #[inline]
    fn has_one_use(&self, reg: VReg) -> bool {
        self.function().real_uses(reg).take(2).count() == 1
    }

    #[inline]
    fn ty(&self, reg: VReg) -> Ty {
        self.function().ty(reg)
    }

    #[inline]
    fn is_undef(&self, reg: VReg) -> bool {
        self.def_opcode(reg) == Some(Opcode::Undef)
    }

    /// Every register input.
    fn inputs(&self, inst: Inst) -> impl Iterator<Item = VReg> {
        let operands = self.function().operands(inst).iter();
        operands.filter(|operand| !operand.is_def()).filter_map(Operand::as_vreg)
    }

    fn results(&self, inst: Inst) -> Lanes<VReg> {
        let operands = self.function().operands(inst).iter();
        operands.take_while(|operand| operand.is_def()).filter_map(Operand::as_vreg).collect()
    }

    /// The immediate that ends an instruction such as `G_SEXT_INREG`.
    fn immediate(&self, node: &Node) -> Option<u32> {
        self.function().operands(node.inst).last()?.as_imm()?.try_into().ok()
    }

    fn shuffle_mask(&self, shuffle: &Node) -> Option<&[i32]> {
        match self.function().operands(shuffle.inst)[3] {
            Operand::ShuffleMask(mask) => Some(self.function().mask(mask)),
            _ => None,
        }
    }

    /// The memory operand of a load or store, and the type that it moves.
    fn access(&self, node: &Node) -> Option<(MemOperand, Ty)> {
        let mem = *self.function().mem_operands(node.inst).first()?;
        Some((mem, mem.ty?))
    }

    /// The bits of a `G_CONSTANT`.
    #[inline]
    fn scalar_constant(&self, reg: VReg) -> Option<u128> {
        let inst = self.function().defs(reg).next()?.inst;
        match (self.function().opcode(inst), self.function().operands(inst)) {
            (Opcode::Constant, [_, Operand::Int(value)]) => Some(value.unsigned()),
            _ => None,
        }
    }

    /// The bits of a `G_FCONSTANT`.
    fn float_constant(&self, reg: VReg) -> Option<u128> {
        let inst = self.function().defs(reg).next()?.inst;
        match (self.function().opcode(inst), self.function().operands(inst)) {
            (Opcode::FConstant, [_, Operand::Float(value)]) => Some(value.unsigned()),
            _ => None,
        }
    }

    /// An integer constant, or the one that fills every lane.
    #[inline]
    fn constant(&self, reg: VReg) -> Option<u128> {
        let inst = self.function().defs(reg).next()?.inst;
        if self.function().opcode(inst) != Opcode::BuildVector {
            return self.scalar_constant(reg);
        }
        let mut lanes = self.inputs(inst).map(|lane| self.scalar_constant(lane));
        lanes.next()?.filter(|&first| lanes.all(|lane| lane == Some(first)))
    }

    /// What `read` makes of a scalar, or of each lane of a `G_BUILD_VECTOR`.
    #[inline]
    fn each_lane<T>(&self, reg: VReg, read: impl Fn(&Self, VReg) -> Option<T>) -> Option<Lanes<T>> {
        if !self.ty(reg).is_vector() {
            return read(self, reg).map(|value| smallvec::smallvec![value]);
        }
        let build = self.def_of(reg, &[Opcode::BuildVector])?;
        self.inputs(build.inst).map(|lane| read(self, lane)).collect()
    }

    /// The other input and the constant one, which may be on the left if the opcode commutes.
    #[inline]
    fn with_constant(&self, node: &Node) -> Option<(VReg, u128)> {
        node.orders().find_map(|(other, reg)| Some((other, self.constant(reg)?)))
    }

    /// The input that is combined with the constant `value`.
    #[inline]
    fn beside(&self, node: &Node, value: u128) -> Option<VReg> {
        node.orders().find(|&(_, reg)| self.constant(reg) == Some(value)).map(|(other, _)| other)
    }

    /// Whether two registers are one, or the same result of identical pure instructions.
    fn equivalent(&self, x: VReg, y: VReg) -> bool {
        x == y || twins(self.function(), x, y, 2, true)
    }

    /// As [`Self::equivalent`], but blind to flags and to changes in memory. No rule may trust it.
    fn look_alike(&self, x: VReg, y: VReg) -> bool {
        x == y || twins(self.function(), x, y, 2, false)
    }
}

impl Matchers for Function {
    #[inline]
    fn function(&self) -> &Function {
        self
    }
}

fn twins(function: &Function, x: VReg, y: VReg, depth: u32, strict: bool) -> bool {
    let Some((left, right)) = function.defs(x).next().zip(function.defs(y).next()) else {
        return false;
    };
    let (op, mem) = (function.opcode(left.inst), function.mem_operands(left.inst));
    if op != function.opcode(right.inst) || left.index != right.index || !op.is_generic() {
        return false;
    }
    let repeatable = match op {
        // Each freeze makes a choice of its own.
        Opcode::Freeze => false,
        Opcode::Phi => function.block_of(left.inst) == function.block_of(right.inst),
        _ if op.is(Traits::LOADS) => mem.iter().all(MemOperand::is_invariant_load),
        _ => true,
    };
    let same_meaning = repeatable
        && function.flags(left.inst) == function.flags(right.inst)
        && mem == function.mem_operands(right.inst);
    let same_operand = |(p, q): (&Operand, &Operand)| match (*p, *q) {
        (Operand::ShuffleMask(p), Operand::ShuffleMask(q)) => function.mask(p) == function.mask(q),
        _ => match p.as_vreg().zip(q.as_vreg()) {
            Some((x, y)) if p.is_def() => q.is_def() && function.ty(x) == function.ty(y),
            Some((x, y)) => x == y || depth > 0 && twins(function, x, y, depth - 1, strict),
            None => p == q,
        },
    };
    let (left, right) = (function.operands(left.inst), function.operands(right.inst));
    (same_meaning || !strict)
        && left.len() == right.len()
        && left.iter().zip(right).all(same_operand)
}
