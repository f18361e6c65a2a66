//! Reads a function body: blocks and their instructions.

use rustc_hash::{FxHashMap, FxHashSet};

use super::cursor::Cursor;
use super::documents::{Document, Lines};
use super::ir_module::IrModule;
use super::operands::MC_SYMBOL;
use super::syntax::ZERO_POISON_NAMES;
use super::{ParseError, Stop, Syntax};
use crate::targets::hook;
use crate::{
    Block, Context, Edge, Function, Inst, InstFlags, JumpTable, Opcode, Operand, PoolEntry,
    RegFlags, StackSlot, Traits, VReg, VRegData,
};

/// The keywords of what may follow an instruction's operands.
const ANNOTATIONS: [&str; 9] = [
    "debug-location",
    "debug-instr-number",
    "pre-instr-symbol",
    "post-instr-symbol",
    "heap-alloc-marker",
    "pcsections",
    "mmra",
    "cfi-type",
    "deactivation-symbol",
];

const NO_CODE: &str = "it has no code";

/// The state of reading one function: chiefly, what each number in the text stands for.
pub(crate) struct Reader<'a, 'b> {
    pub ir: &'b IrModule<'a>,
    pub context: &'b mut Context,
    pub function: &'b mut Function,
    pub body: Lines<'a>,
    pub blocks: FxHashMap<u32, Block>,
    /// By whether the object is fixed, and its number.
    pub stack_slots: FxHashMap<(bool, u32), StackSlot>,
    pub jump_tables: FxHashMap<u32, JumpTable>,
    pub pool: FxHashMap<u32, PoolEntry>,
    /// Registers that can't keep their number: named ones, and those with a very large one.
    pub renamed_vregs: FxHashMap<String, VReg>,
    /// How many registers kept their numbers, once any has been renamed.
    pub numbered_vregs: usize,
    /// Reused from one instruction to the next.
    operands: Vec<Operand>,
}

pub(super) fn read<'a>(
    document: &Document<'a>,
    ir: &IrModule<'a>,
    context: &mut Context,
    function: &mut Function,
) -> Result<(), Stop> {
    let no_body = || Stop::Unsupported(ParseError::new(document.line, NO_CODE));
    let body = document.entry("body").ok_or_else(no_body)?;
    if !body.inline.starts_with('|') {
        return Err(ParseError::new(body.lines.line, "expected `body: |`").into());
    }
    let mut reader = Reader {
        ir,
        context,
        function,
        body: body.lines,
        blocks: FxHashMap::default(),
        stack_slots: FxHashMap::default(),
        jump_tables: FxHashMap::default(),
        pool: FxHashMap::default(),
        renamed_vregs: FxHashMap::default(),
        numbered_vregs: usize::MAX,
        operands: Vec::new(),
    };
    reader.declare_blocks()?;
    reader.header(document)?;
    reader.fill_blocks()?;
    reader.settle_frame();
    if let Some(entry) = document.entry("registers") {
        reader.assignments(entry)?;
        if reader.undeclared_vreg().is_some() || !reader.function.assignments.is_empty() {
            reader.register_classes(entry)?;
        }
    }
    match reader.undeclared_vreg() {
        Some((reg, line)) => {
            Err(ParseError::new(line, format!("{reg} has no type or class")).into())
        }
        None => hook!(reader.context.target, TextHooks::finish(&mut reader)),
    }
}

impl<'a> Reader<'a, '_> {
    fn lines(&self) -> impl Iterator<Item = Cursor<'a>> + use<'a> {
        let lines = self.body.numbered().skip(1);
        lines.map(|(number, line)| Cursor::new(line, number)).filter(|line| !line.at_end())
    }

    fn declare_blocks(&mut self) -> Result<(), Stop> {
        for mut line in self.lines() {
            if line.eat("bb.") {
                let number = line.number()?;
                if self.blocks.insert(number, self.function.add_block()).is_some() {
                    return Err(line.error(format!("bb.{number} is defined twice")).into());
                }
            } else if self.blocks.is_empty() {
                return Err(line.expected("a block label, such as `bb.0:`,").into());
            }
        }
        if self.blocks.is_empty() {
            return Err(Stop::Unsupported(ParseError::new(self.body.line, NO_CODE)));
        }
        Ok(())
    }

    fn fill_blocks(&mut self) -> Result<(), Stop> {
        let mut block = self.function.entry();
        let mut has_listed_successors = FxHashSet::default();
        let mut in_bundle = false;
        for mut line in self.lines() {
            let line = &mut line;
            if in_bundle && line.eat("}") {
                in_bundle = false;
            } else if in_bundle {
                let inst = self.inst(line, block)?;
                self.function.set_flags(inst, self.function.flags(inst) | InstFlags::BUNDLED);
            } else if line.eat("bb.") {
                block = self.blocks[&line.number()?];
                self.label(line, block)?;
            } else if line.eat("successors:") {
                has_listed_successors.insert(block);
                self.successors(line, block)?;
            } else if line.eat("liveins:") {
                self.block_live_ins(line, block)?;
            } else {
                self.inst(line, block)?;
                in_bundle = line.eat("{");
            }
            if !line.at_end() {
                return Err(line.expected("`,` or the end of the line").into());
            }
        }
        if in_bundle {
            return Err(ParseError::new(self.body.line, "a bundle is not closed").into());
        }
        for position in 0..self.function.blocks().len() {
            let block = self.function.blocks()[position];
            if !has_listed_successors.contains(&block) {
                self.infer_successors(block);
            }
        }
        Ok(())
    }

    fn label(&mut self, line: &mut Cursor<'a>, block: Block) -> Result<(), ParseError> {
        let data = self.function.block_mut(block);
        if line.starts_with(".") {
            data.ir_name = Some(self.context.add_text(line.sigil_name()?));
        }
        if line.eat("(") {
            let mut others = Vec::new();
            let mut more = true;
            while more {
                match line.until(&[","]) {
                    "landing-pad" => data.is_landing_pad = true,
                    "inlineasm-br-indirect-target" => data.is_asm_target = true,
                    "" => {}
                    other => others.push(other),
                }
                more = line.eat(",");
            }
            line.expect(")")?;
            let ir_name = data.ir_name.map(|name| self.context.text(name));
            data.address = taken_address(ir_name, &others).map(|name| self.context.add_text(&name));
            data.attributes =
                (!others.is_empty()).then(|| self.context.add_text(&others.join(", ")));
        }
        line.expect(":")
    }

    fn successors(&mut self, line: &mut Cursor<'a>, block: Block) -> Result<(), ParseError> {
        let mut seen: FxHashSet<_> = self.function.successors(block).collect();
        let mut more = !line.at_end();
        while more {
            let to = self.block(line)?;
            let mut probability = None;
            if line.eat("(") {
                let radix = if line.eat("0x") { 16 } else { 10 };
                let parsed = u32::from_str_radix(line.peek_word(), radix);
                probability = Some(parsed.map_err(|_| line.expected("a probability"))?);
                line.word();
                line.expect(")")?;
            }
            if seen.insert(to) {
                self.function.block_mut(block).edges.push(Edge { to, probability });
            }
            more = line.eat(",");
        }
        Ok(())
    }

    /// Finds the successors that `-simplify-mir` leaves out.
    fn infer_successors(&mut self, block: Block) {
        let function = &*self.function;
        let targets = function.insts(block).flat_map(|inst| function.branch_targets(inst));
        let next = if function.can_fall_through(block) { function.next_block(block) } else { None };
        let mut seen = FxHashSet::default();
        let successors = targets.chain(next).filter(|&to| seen.insert(to));
        let edges = successors.map(|to| Edge { to, probability: None }).collect();
        self.function.block_mut(block).edges = edges;
    }

    fn block_live_ins(&mut self, line: &mut Cursor<'a>, block: Block) -> Result<(), Stop> {
        let mut more = !line.at_end();
        while more {
            let reg = self.phys_reg(line)?;
            self.function.block_mut(block).live_ins.push(reg);
            if line.eat(":") {
                // A lane mask only says that less is live.
                line.word();
            }
            more = line.eat(",");
        }
        Ok(())
    }

    fn inst(&mut self, line: &mut Cursor<'a>, block: Block) -> Result<Inst, Stop> {
        let mut operands = std::mem::take(&mut self.operands);
        operands.clear();
        let mut more = Self::at_register(line);
        while more {
            operands.push(Operand::Reg(self.reg_operand(line, RegFlags::DEF)?));
            more = line.eat(",");
            if !more {
                line.expect("=")?;
            }
        }

        let mut flags = InstFlags::empty();
        while line.peek().is_some_and(|byte| byte.is_ascii_lowercase())
            && let Some(flag) = line.keyword(&InstFlags::KEYWORDS)
        {
            flags |= flag;
        }
        let name = line.word();
        if name.is_empty() {
            return Err(line.expected("an opcode").into());
        }
        let target = self.context.target;
        let unknown = || line.unsupported(format!("unknown opcode `{name}` on {target}"));
        let opcode = self.opcode(name).ok_or_else(unknown)?;
        if opcode == Opcode::ThreadLocalAddress
            && !line.starts_with("intrinsic(@llvm.threadlocal.address")
        {
            return Err(
                line.unsupported(format!("`{name} {}` has no model", line.clone().until(&[","])))
            );
        }
        if flags.contains(InstFlags::LR_SPLIT) {
            self.context.syntax |= Syntax::LR_SPLIT;
        }

        let (mut annotations, mut open_group) = (None, None);
        let mut more = !line.at_end() && !line.starts_with("::") && !line.starts_with("{");
        while more {
            if line.peek().is_some_and(|byte| byte.is_ascii_lowercase())
                && ANNOTATIONS.contains(&line.peek_word())
            {
                annotations = Some(self.context.add_text(line.until(&["::", "{"])));
            } else if opcode == Opcode::CfiInstruction {
                operands.push(Operand::Text(self.context.add_text(line.until(&[]))));
            } else if opcode.is_inline_asm() {
                self.asm_operand(line, &mut operands, &mut open_group)?;
            } else if line.starts_with(MC_SYMBOL) && !opcode.is(Traits::MARKER) {
                operands.push(self.symbol(line, None)?);
            } else {
                operands.push(self.operand(line)?);
            }
            more = line.eat(",");
        }
        // LLVM accepts implicit operands anywhere, but it too moves them to the end.
        if !opcode.is_inline_asm() {
            operands.sort_by_key(Operand::is_implicit);
        }
        if opcode == Opcode::SubregToReg {
            self.complete_subreg_to_reg(&mut operands);
        }
        if matches!(opcode, Opcode::SubregToReg | Opcode::InsertSubreg | Opcode::RegSequence) {
            self.name_sub_regs(line, &mut operands)?;
        }

        let inst = self.function.append(block, opcode, &operands);
        self.operands = operands;
        self.share_types(inst);
        self.function.set_flags(inst, flags);
        self.function.set_annotations(inst, annotations);
        self.function.set_line(inst, line.line);
        if line.eat("::") {
            let mut mem = smallvec::SmallVec::<[_; 2]>::new();
            while mem.is_empty() || line.eat(",") {
                mem.push(self.mem_operand(line)?);
            }
            self.function.set_mem_operands(inst, &mem);
        }
        Ok(inst)
    }

    fn opcode(&mut self, name: &str) -> Option<Opcode> {
        if let Some(opcode) = self.context.target.find_opcode(name) {
            return Some(opcode);
        }
        if let Some(&(opcode, _)) = ZERO_POISON_NAMES.iter().find(|&&(_, own)| own == name) {
            self.context.syntax |= Syntax::ZERO_POISON;
            return Some(opcode);
        }
        self.context.respell(name)
    }

    /// Gives a `SUBREG_TO_REG` its immediate.
    fn complete_subreg_to_reg(&mut self, operands: &mut Vec<Operand>) {
        if let Some(Operand::Reg(_)) = operands.get(1) {
            self.context.syntax |= Syntax::BARE_SUBREG_TO_REG;
            operands.insert(1, Operand::Imm(0));
        }
    }

    /// Replaces each number after the first input by the sub-register index that it stands for.
    fn name_sub_regs(&self, line: &Cursor<'a>, operands: &mut [Operand]) -> Result<(), Stop> {
        let sub_regs = &self.context.target.registers().sub_regs;
        for operand in operands.iter_mut().skip(2) {
            let Operand::Imm(number) = *operand else { continue };
            let found = sub_regs.iter().find(|(_, desc)| i64::from(desc.number) == number);
            let unknown = || line.unsupported(format!("unknown sub-register index {number}"));
            *operand = Operand::SubRegIndex(found.ok_or_else(unknown)?.0);
        }
        Ok(())
    }

    /// LLVM prints a type once for all the results that must have it.
    fn share_types(&mut self, inst: Inst) {
        let function = &mut *self.function;
        let (desc, defs) = (function.opcode(inst).desc(), function.def_count(inst));
        for index in 1..defs {
            let [first, this] = [0, index].map(|index| function.operands(inst)[index].as_vreg());
            if let Some((first, this)) = first.zip(this)
                && desc.shape.is_some()
                && desc.operand_kind(defs, index) == desc.operand_kind(defs, 0)
            {
                let VRegData { ty, kind, .. } = function.vreg(first);
                let data = function.vreg_mut(this);
                if data.ty.is_none() {
                    (data.ty, data.kind) = (ty, kind);
                }
            }
        }
    }

    /// A register that is in use but has neither type nor class, with a line that names it.
    fn undeclared_vreg(&self) -> Option<(VReg, usize)> {
        let function = &*self.function;
        let is_undeclared = |data: VRegData| data.ty.is_none() && data.class.is_none();
        function.vregs().filter(|&reg| is_undeclared(function.vreg(reg))).find_map(|reg| {
            let mention = function.defs(reg).chain(function.uses(reg)).next()?;
            Some((reg, function.line(mention.inst)?))
        })
    }
}

/// The IR block for which a label with these attributes stands, if its address is taken.
fn taken_address(ir_name: Option<&str>, attributes: &[&str]) -> Option<String> {
    const KEYWORD: &str = "ir-block-address-taken";
    if let Some(block) = attributes.iter().find_map(|each| each.strip_prefix(KEYWORD)) {
        return Some(block.trim().to_owned());
    }
    // Before release 16, it is the block's own.
    if !attributes.contains(&"address-taken") {
        return None;
    }
    match ir_name {
        Some(name) => Some(format!("%ir-block{name}")),
        None => {
            attributes.iter().find(|each| each.starts_with("%ir-block.")).map(|&each| each.into())
        }
    }
}
