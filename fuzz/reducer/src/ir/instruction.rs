//! One line of a function, and the parts of a PHI or a `switch`.

use super::function::{Block, Value, block_name, block_named};
use super::operands::{Constant, find_type, operands};
use super::tokens::{fields, first_token, has_token, is_listed, joined, parts, tokens};

/// An instruction or a debug record.
#[derive(Clone, Debug)]
pub struct Inst {
    pub result: Option<Value>,
    /// From the opcode to the last operand.
    pub text: String,
    /// The attached metadata, with the comma before it.
    pub metadata: String,
}

impl Inst {
    pub fn new(text: String) -> Self {
        Self { result: None, text, metadata: String::new() }
    }

    pub fn jump(to: Block) -> Self {
        Self::new(format!("br label {}", block_name(to)))
    }

    pub fn return_zero(ty: &str) -> Self {
        match ty {
            "void" => Self::new("ret void".to_owned()),
            _ => Self::new(format!("ret {ty} {}", Constant::Zero.spelled(ty))),
        }
    }

    pub fn opcode(&self) -> &str {
        match first_token(&self.text) {
            "tail" | "musttail" | "notail" => "call",
            opcode => opcode,
        }
    }

    pub fn is_phi(&self) -> bool {
        self.text.starts_with("phi ")
    }

    pub fn is_record(&self) -> bool {
        self.text.starts_with("#dbg_")
    }

    /// Whether this only describes a variable, as a record or as a call.
    pub fn is_debug(&self) -> bool {
        self.is_record() || self.text.contains(" @llvm.dbg.")
    }

    /// Whether this must start the block that an exception leads to.
    pub fn is_pad(&self) -> bool {
        is_listed("landingpad catchpad cleanuppad catchswitch", self.opcode())
    }

    pub fn is_terminator(&self) -> bool {
        const TERMINATORS: &str = "ret br switch indirectbr invoke callbr resume unreachable \
            catchswitch catchret cleanupret";
        is_listed(TERMINATORS, self.opcode())
    }

    /// Whether this is known to do nothing but give its result.
    pub fn is_pure(&self) -> bool {
        const PURE: &str = "getelementptr phi add sub mul udiv sdiv urem srem shl lshr ashr and or \
            xor icmp select trunc zext sext bitcast ptrtoint inttoptr addrspacecast alloca freeze \
            fneg fadd fsub fmul fdiv frem fcmp fptrunc fpext fptoui fptosi uitofp sitofp \
            extractelement insertelement shufflevector extractvalue insertvalue";
        match self.opcode() {
            "load" => !has_token(&self.text, "volatile") && !has_token(&self.text, "atomic"),
            opcode => is_listed(PURE, opcode),
        }
    }

    pub fn uses(&self) -> impl Iterator<Item = Value> {
        tokens(&self.text).filter_map(|token| Value::named(token.text))
    }

    /// Of a terminator, one for each edge.
    pub fn successors(&self) -> Vec<Block> {
        let (mut successors, mut follows_label) = (Vec::new(), false);
        for token in tokens(&self.text) {
            if follows_label {
                successors.extend(block_named(token.text));
            }
            follows_label = token.text == "label";
        }
        successors
    }

    /// Where an unconditional branch goes.
    pub fn jump_target(&self) -> Option<Block> {
        block_named(self.text.strip_prefix("br label ")?)
    }

    /// The type and the text of each operand.
    pub fn inputs(&self) -> Vec<(&str, &str)> {
        match Phi::read(self) {
            Some(phi) => phi.inputs.iter().map(|&(value, _)| (phi.ty, value)).collect(),
            None => operands(&self.text).iter().map(|own| (own.ty, own.value.text)).collect(),
        }
    }
}

pub struct Phi<'a> {
    /// Up to the end of the type.
    head: &'a str,
    pub ty: &'a str,
    pub inputs: Vec<(&'a str, Block)>,
}

impl<'a> Phi<'a> {
    pub fn read(inst: &'a Inst) -> Option<Self> {
        if !inst.is_phi() {
            return None;
        }
        let (line, parts) = (inst.text.as_str(), parts(&inst.text));
        let ty = find_type(&parts)?;
        let mut inputs = Vec::new();
        for field in fields(&parts[ty.end..]) {
            let pair = field[0].inside().parts();
            let [value @ .., _, block] = pair.as_slice() else { return None };
            inputs.push((joined(line, value), block_named(block.text)?));
        }
        Some(Self { head: joined(line, &parts[..ty.end]), ty: joined(line, &parts[ty]), inputs })
    }

    /// The text of this PHI with other inputs.
    pub fn with(&self, inputs: &[(&str, Block)]) -> String {
        let pair = |&(value, block): &(&str, Block)| format!("[ {value}, {} ]", block_name(block));
        format!("{} {}", self.head, inputs.iter().map(pair).collect::<Vec<_>>().join(", "))
    }
}

pub struct Switch<'a> {
    /// Up to the default.
    head: &'a str,
    pub cases: Vec<&'a str>,
}

impl<'a> Switch<'a> {
    pub fn read(inst: &'a Inst) -> Option<Self> {
        if inst.opcode() != "switch" {
            return None;
        }
        let (line, mut parts) = (inst.text.as_str(), parts(&inst.text));
        let list = parts.pop()?.inside().parts();
        let cases = list.split_inclusive(|part| block_named(part.text).is_some());
        let cases = cases.map(|case| joined(line, case)).collect();
        Some(Self { head: joined(line, &parts), cases })
    }

    pub fn text(&self) -> String {
        let cases: String = self.cases.iter().flat_map(|case| ["    ", case, "\n"]).collect();
        format!("{} [\n{cases}  ]", self.head)
    }
}
