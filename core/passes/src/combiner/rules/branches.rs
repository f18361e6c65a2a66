//! A conditional branch to the next block, followed by a jump, is better the other way round.

use mirdiff_mir::{Block, Inst};

use super::logic::negate;
use super::prelude::*;

pub(super) const RULES: &[Rule] = &[
    // With the opposite comparison, control can fall through to the next block.
    Rule::new("br-elide", &[BrCond], |c, root| {
        c.sole_def_of(root.a, &[ICmp])?;
        let (jump, far) = jump_after(c, root)?;
        let opposite = if c.planted(Fault::BrElideSameTest) { root.a } else { negate(c, root.a)? };
        c.emit(BrCond, &[Operand::read(opposite), Operand::Block(far)])?;
        c.erase(jump);
        c.replace_all(root.inst, &[])
    }),
    // Flipping bit 0 negates a condition only if the other bits are zero.
    Rule::new("brcond-invert", &[BrCond], |c, root| {
        let (jump, far) = jump_after(c, root)?;
        require(known_bits(c.f, root.a).max() <= 1)?;
        let truth = c.int(root.ty, 1)?;
        let opposite = c.build(Xor, root.ty, &[root.a, truth])?;
        c.emit(BrCond, &[Operand::read(opposite), Operand::Block(far)])?;
        c.f.set_operand(jump, 0, c.f.operands(root.inst)[1]);
        c.replace_all(root.inst, &[])
    }),
];

/// The jump and its target, if the block ends `G_BRCOND c, next; G_BR other` with no branch before.
fn jump_after(c: &Combiner<'_, '_>, branch: &Node) -> Option<(Inst, Block)> {
    let jump = c.following(branch.inst).next().filter(|&inst| c.f.opcode(inst) == Br)?;
    let block = c.f.block_of(jump);
    let (near, far) = (c.f.operands(branch.inst)[1].as_block()?, c.f.operands(jump)[0].as_block()?);
    require(c.f.next_block(block) == Some(near) && near != far)?;
    (c.f.first_terminator(block) == Some(branch.inst)).then_some((jump, far))
}
