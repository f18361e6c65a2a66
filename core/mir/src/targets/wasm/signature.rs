//! The types of a function's parameters and results.

use super::{Op, ValType, op};
use crate::{Function, Inst, Opcode, Operand};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Signature {
    pub params: Vec<ValType>,
    pub results: Vec<ValType>,
}

impl Signature {
    /// Wasm engines share this limit.
    pub const MAX_PARAMS: usize = 1000;

    /// What `function` declares, corrected by what its instructions show. LLVM numbers locals from
    /// the end of the parameters, so with too few declared it would overwrite an argument.
    pub fn of(function: &Function) -> Self {
        let mut signature = function.signature.clone();
        for inst in function.all_insts() {
            let Opcode::Wasm(opcode) = function.opcode(inst) else { continue };
            match (opcode.op(), function.operands(inst)) {
                (Op::Argument, &[_, Operand::Imm(number), ..])
                    if (number as usize) < Self::MAX_PARAMS =>
                {
                    let (params, number) = (&mut signature.params, number as usize);
                    params.resize(params.len().max(number + 1), ValType::I32);
                    params[number] = opcode.ty();
                }
                (Op::Return, operands) => signature.results = types(function, operands),
                _ => {}
            }
        }
        signature
    }

    /// The signature of the function that `inst` names, if it calls that or takes its address for
    /// a call.
    pub fn of_call(function: &Function, inst: Inst) -> Option<Self> {
        let call = match op(function, inst)? {
            Op::Call => inst,
            Op::Const => function.real_uses(function.operands(inst)[0].as_vreg()?).next()?.inst,
            _ => return None,
        };
        let (results, inputs) = function.operands(call).split_at(function.def_count(call));
        let mut params = types(function, inputs);
        if call != inst {
            if op(function, call) != Some(Op::CallIndirect) {
                return None;
            }
            // The last input is the callee.
            params.pop()?;
        }
        Some(Self { params, results: types(function, results) })
    }
}

/// The types of the values among `operands`.
fn types(function: &Function, operands: &[Operand]) -> Vec<ValType> {
    let ty = |operand| ValType::of_operand(function, operand);
    operands.iter().filter(|operand| !operand.is_implicit()).filter_map(ty).collect()
}
