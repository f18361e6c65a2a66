//! Finds the arguments of a function, and where it expects them.

use mirdiff_mir::{PhysReg, Traits, Ty};

use super::Decoder;
use crate::primitives::Place;
use crate::{Label, Param, Program};

impl Decoder<'_> {
    /// The variable that receives the argument with this position, on a target without registers.
    pub fn numbered_argument(&mut self, index: u32, bits: u32, ty: Option<Ty>) -> Place {
        let label = Label::Index(index);
        if let Some((_, place)) = self.arguments.iter().find(|(param, _)| param.label == label) {
            return *place;
        }
        let place = self.code.undefined_variable(bits);
        self.arguments.push((Param { label, bits, ty }, place));
        place
    }

    /// Arguments are the registers that are live in, or that the entry block reads before any def.
    pub(super) fn find_register_arguments(&mut self) {
        let (function, registers) = (self.function, self.function.registers());
        let entry = function.entry();
        let mut written = Vec::new();
        for inst in function.insts(entry).filter(|&inst| !function.opcode(inst).is(Traits::DEBUG)) {
            let operands = function.operands(inst);
            for (_, operand) in function.reg_operands(inst).filter(|(_, operand)| operand.reads()) {
                if let Some(reg) =
                    operand.phys().filter(|&reg| !written.contains(&registers.regs[reg].root))
                {
                    self.register_argument(
                        reg,
                        operands[0].as_vreg().and_then(|def| function.vreg(def).ty),
                    );
                }
            }
            for (_, operand) in function.reg_operands(inst).filter(|(_, operand)| operand.is_def())
            {
                let root = operand.phys().map(|reg| registers.regs[reg].root);
                written.extend(root.filter(|root| !written.contains(root)));
            }
        }
        let listed = function.live_ins.iter().map(|&(reg, _)| reg);
        for reg in function.block(entry).live_ins.iter().copied().chain(listed) {
            self.register_argument(reg, None);
        }
    }

    fn register_argument(&mut self, reg: PhysReg, ty: Option<Ty>) {
        let registers = self.function.registers();
        let desc = &registers.regs[reg];
        if desc.reserved {
            return;
        }
        let place = self.physical(reg);
        let argument = (Param { label: Label::Reg(reg), bits: desc.bits, ty }, place);
        let overlaps = |known: &Param| matches!(known.label, Label::Reg(other) if registers.overlap(other, reg));
        match self.arguments.iter_mut().find(|(known, _)| overlaps(known)) {
            None => self.arguments.push(argument),
            Some(known) if known.0.bits < desc.bits => {
                *known = (Param { ty: known.0.ty, ..argument.0 }, place)
            }
            Some(_) => {}
        }
    }

    pub(super) fn bind_arguments(&mut self, original: Option<&Program>) {
        let registers = self.function.registers();
        let Some(original) = original else {
            self.arguments.sort_by_key(|(param, _)| match param.label {
                Label::Index(index) | Label::Stack(index) => index as usize,
                Label::Reg(reg) => {
                    let mut order = registers.arguments.iter().flatten();
                    order.position(|&root| root == registers.regs[reg].root).unwrap_or(usize::MAX)
                }
            });
            (self.program.params, self.program.param_places) =
                self.arguments.iter().copied().unzip();
            return;
        };
        for &param in &original.params {
            let place = match param.label {
                Label::Reg(reg) => self.physical(reg),
                Label::Index(index) | Label::Stack(index) => {
                    self.numbered_argument(index, param.bits, None)
                }
            };
            self.program.param_places.push(place);
        }
        self.program.params.clone_from(&original.params);
    }
}
