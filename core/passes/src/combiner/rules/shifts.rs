//! Shifts, rotations and bit fields.

use super::prelude::*;
use crate::analysis::known_bits::sign_bits;

pub(super) const RULES: &[Rule] = &[
    // (x sh c1) sh c2 = x sh (c1 + c2), but a total that reaches the width is not poison.
    Rule::new("shift-chain", ALL_SHIFTS, |c, root| {
        let inner = c.def_of(root.a, &[root.op])?;
        let total = amount(c, &inner)? + amount(c, root)?;
        let total = match root.op {
            _ if total < root.width() || c.planted(Fault::ShiftChainOverflow) => total,
            Shl | LShr => return c.replace_with_int(root, 0),
            AShr | SShlSat => root.width() - 1,
            _ => return None,
        };
        let total = c.amount(root.b, total)?;
        let flags =
            root.flags & (inner.flags | c.flags_if_planted(Fault::ShiftChainFlags, root.flags));
        let shifted = c.build_flagged(root.op, flags, root.ty, &[inner.a, total])?;
        c.replace(root, shifted)
    }),
    // ((x sh c0) op y) sh c1 = (x sh (c0 + c1)) op (y sh c1). Saturation does not distribute.
    Rule::new("shift-of-shifted-logic", ALL_SHIFTS, |c, root| {
        require(SHIFTS.contains(&root.op) || c.planted(Fault::ShiftedLogicSaturating))?;
        let (logic, outer) = (c.sole_def_of(root.a, LOGIC)?, amount(c, root)?);
        let (x, y, total) = logic.orders().find_map(|(shifted, y)| {
            let inner = c.sole_def_of(shifted, &[root.op])?;
            // With a shift by 0, hoist-logic would undo this.
            let total = amount(c, &inner).filter(|&by| by != 0)? + outer;
            (total < root.width()).then_some((inner.a, y, total))
        })?;
        let total = c.amount(root.b, total)?;
        let x = c.build(root.op, root.ty, &[x, total])?;
        let y = c.build(root.op, root.ty, &[y, root.b])?;
        c.rewrite(root, logic.op, &[x, y])
    }),
    // ext(x) << c = zext(x << c) if only zeros leave x. They also show that x is not negative.
    Rule::new("shl-of-ext", &[Shl], |c, root| {
        let (ext, by) = (c.def_of(root.a, EXTENSIONS)?, amount(c, root)?);
        let narrow = c.ty(ext.a);
        require(by < narrow.lane_bits() && (by >= 1 || ext.op != SExt))?;
        let slack = if c.planted(Fault::ShlOfExtLosesBit) { 1 } else { 0 };
        require(known_bits(c.f, ext.a).leading_zeros() + slack >= by)?;
        let flags =
            root.flags & InstFlags::NUW | c.flags_if_planted(Fault::ShlOfExtNsw, root.flags);
        let shifted = c.build_flagged(Shl, flags, narrow, &[ext.a, root.b])?;
        c.rewrite(root, ZExt, &[shifted])
    }),
    // (x << c) >>s c copies bit w - c - 1 upwards.
    Rule::new("shl-ashr-to-sext-inreg", &[AShr], |c, root| {
        let (shl, by) = (c.def_of(root.a, &[Shl])?, amount(c, root)?);
        require(by != 0 && (amount(c, &shl)? == by || c.planted(Fault::SextInregUnequalShifts)))?;
        let operands = [Operand::read(shl.a), Operand::Imm((root.width() - by).into())];
        let extended = c.build_from(SExtInReg, InstFlags::empty(), root.ty, operands)?;
        c.replace(root, extended)
    }),
    // The bits to be overwritten already equal the one that is copied.
    Rule::new("redundant-sext-inreg", &[SExtInReg], |c, root| {
        let slack = if c.planted(Fault::SignBitsOffByOne) { 1 } else { 0 };
        require(sign_bits(c.f, root.a) + slack > root.width() - c.immediate(root)?)?;
        c.replace(root, root.a)
    }),
    // sext_inreg(x >> c, n) is a signed field of x, unless it reaches the bits shifted in.
    Rule::new("sbfx-from-sext-inreg", &[SExtInReg], |c, root| {
        let shift = c.sole_def_of(root.a, &[LShr, AShr])?;
        let (lowest, size) = (amount(c, &shift)?, c.immediate(root)?);
        require(lowest + size <= root.width())?;
        extract_field(c, root, Sbfx, shift.a, lowest, size)
    }),
    // (x >>u c) & (2^n - 1) is a field of x. The part of the mask past the top of x meets zeros.
    Rule::new("ubfx-from-and", &[And], |c, root| {
        let (shifted, mask) = c.with_constant(root)?;
        let shift = c.sole_def_of(shifted, &[LShr])?;
        require(mask != 0 && mask == ones(length(mask)))?;
        let lowest = amount(c, &shift)?;
        extract_field(c, root, Ubfx, shift.a, lowest, length(mask).min(root.width() - lowest))
    }),
    // A funnel shift of a value with itself is a rotation.
    Rule::new("funnel-to-rotate", &[FShl, FShr], |c, root| {
        require(root.a == root.b)?;
        c.rewrite(root, if root.op == FShl { RotL } else { RotR }, &[root.a, root.c])
    }),
    // Rotation is modulo the width, which need not be a power of two.
    Rule::new("rotate-mod-width", &[RotL, RotR], |c, root| {
        let (mut amounts, width) =
            (c.each_lane(root.b, Matchers::scalar_constant)?, root.width().into());
        require(amounts.iter().any(|&by| by >= width))?;
        for by in &mut amounts {
            *by = if c.planted(Fault::RotateMasksAmount) { *by & (width - 1) } else { *by % width };
        }
        let reduced = c.constants(Constant, c.ty(root.b), &amounts)?;
        c.rewrite(root, root.op, &[root.a, reduced])
    }),
    // A shift by half the width or more reads only one half, and fills the other.
    Rule::late("wide-shift-to-halves", SHIFTS, |c, root| {
        let (width, half) = (root.width(), root.width() / 2);
        require(root.ty.is_scalar() && width > c.f.target().pointer_bits() && width % 2 == 0)?;
        let (by, ty) = (amount(c, root)?.checked_sub(half)?, Ty::scalar(half));
        let halves = c.build_many(Unmerge, ty, 2, &[root.a])?;
        let pieces = match root.op {
            Shl => [c.int(ty, 0)?, c.shifted(Shl, halves[0], by)?],
            LShr => [c.shifted(LShr, halves[1], by)?, c.int(ty, 0)?],
            _ => {
                let high = c.frozen(halves[1])?;
                let fill = if c.planted(Fault::WideAshrFill) { by } else { half - 1 };
                [c.shifted(AShr, high, by)?, c.shifted(AShr, high, fill)?]
            }
        };
        c.rewrite(root, Merge, &pieces)
    }),
];

/// The amount of a shift, if it is a constant below the width.
pub(super) fn amount(c: &Combiner<'_, '_>, shift: &Node) -> Option<u32> {
    below(c.constant(shift.b)?, shift.width())
}

fn extract_field(
    c: &mut Combiner<'_, '_>,
    root: &Node,
    op: Opcode,
    source: VReg,
    lowest: u32,
    size: u32,
) -> Option<()> {
    let operands = [source, c.amount(source, lowest)?, c.amount(source, size)?];
    c.rewrite(root, op, &operands)
}
