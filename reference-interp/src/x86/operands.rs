//! Where an instruction's operands are: registers, addresses, and the constants behind them.

use cranelift_entity::EntityRef;
use mirdiff_mir::targets::x86::{self, RIP};
use mirdiff_mir::{AccessFlags, Block, Inst, Opcode, Operand, Reg, RegOperand};

use super::{Dest, Op, Sum, Unsettled};
use crate::decode::{Decoded, Decoder};
use crate::layout::{Key, Region};
use crate::memory::Access;
use crate::program::{Place, Slot};

/// The entries of all jump tables, in order, stand for the addresses from here on.
pub(super) const FIRST_LABEL: u64 = 0x7a00_0000;

impl Decoder<'_> {
    /// Whether `operand` is a general register, or a part of one.
    pub(super) fn is_general(&self, operand: RegOperand) -> bool {
        x86::shape(self.function, operand).is_some_and(|(_, is_general)| is_general)
    }

    /// Where the def at `index` goes, when `bits` of it are computed.
    pub(super) fn dest(&mut self, inst: Inst, index: usize, bits: u32) -> Dest {
        let function = self.function;
        let def = function.operands(inst)[index].as_reg().expect("verified");
        let mut place = self.place(def);
        // Of several defs of one register, one must not wipe another, nor what another keeps.
        let is_alone = || {
            let mut others = function
                .reg_operands(inst)
                .filter(|(_, other)| other.is_def() && other.reg == def.reg);
            others.all(|(at, other)| at >= index && !other.reads())
        };
        let mut loses_rest = def.sub.is_some() && def.is_undef() && is_alone();
        let mut unsettled = Unsettled::Nothing;
        if bits < place.bits.into() {
            (place.bits, loses_rest) = (bits as u8, true);
        } else if place.bits == 32 && self.is_general(def) {
            (place.bits, loses_rest) = (64, false);
            if def.reads() && self.program.is_original {
                let is_move = match function.opcode(inst) {
                    Opcode::X86(opcode) => {
                        opcode.info().op == x86::Op::Move
                            && function.operands(inst)[1..]
                                .iter()
                                .all(|input| input.as_reg().is_some())
                    }
                    _ => true,
                };
                unsettled = if is_move { Unsettled::AllButZeros } else { Unsettled::Ones };
            }
        }
        Dest { place, loses_rest, unsettled }
    }

    /// The number that an immediate, a symbol or the like stands for.
    pub(super) fn number(&mut self, operand: &Operand) -> Decoded<u64> {
        match *operand {
            Operand::Imm(value) => return Ok(value as u64),
            Operand::Symbol(_) if !matches!(self.relocation(operand), None | Some("x86-plt")) => {
                return Err("the relocation has no model".into());
            }
            _ => {}
        }
        let address = self.address(operand)?;
        let frame = &self.function.frame;
        let (key, content) = match *operand {
            Operand::JumpTable(table) => {
                let before =
                    frame.jump_tables.values().take(table.index()).map(Vec::len).sum::<usize>();
                let labels = (FIRST_LABEL + before as u64..).take(frame.jump_tables[table].len());
                let content = match frame.jump_table_kind.as_deref() {
                    Some("label-difference32") => {
                        labels.flat_map(|label| ((label - address) as u32).to_le_bytes()).collect()
                    }
                    None | Some("block-address") => labels.flat_map(u64::to_le_bytes).collect(),
                    Some(_) => return Err("the kind of jump table has no model".into()),
                };
                (Key::JumpTable(table.index()), content)
            }
            Operand::Pool { entry, .. } => {
                let text = &frame.pool[entry].0;
                (Key::Named(crate::hash::of_name(text)), constant_bytes(text).unwrap_or_default())
            }
            _ => return Ok(address),
        };
        let layout = &mut self.program.layout;
        let bytes = layout.find(address, 0).ok().flatten().map_or(0, |object| object.bytes);
        layout.place(key, bytes, Region::Constant)?.content = content;
        Ok(address)
    }

    pub(super) fn relocation(&self, operand: &Operand) -> Option<&str> {
        let Operand::Symbol(symbol) = operand else { return None };
        symbol.target_flags.map(|flags| self.function.context.text(flags))
    }

    /// What the labels from [`FIRST_LABEL`] on lead to.
    pub(super) fn labelled_blocks(&self) -> Vec<Block> {
        self.function.frame.jump_tables.values().flatten().copied().collect()
    }

    /// The address in five `operands`.
    pub(super) fn sum(&mut self, operands: &[Operand]) -> Decoded<Sum> {
        let [
            base,
            Operand::Imm(scale @ (1 | 2 | 4 | 8)),
            Operand::Reg(index),
            offset,
            Operand::Reg(segment),
            ..,
        ] = *operands
        else {
            return Err("an address is malformed".into());
        };
        if segment.reg != Reg::None {
            return Err("segments have no model".into());
        }
        let mut offset = self.number(&offset)?;
        let base = match base {
            // The displacement from `$rip` is written as the address that it leads to.
            Operand::Reg(base) if base.phys() == Some(RIP) => Slot::ZERO,
            Operand::Reg(base) => self.place(base).slot,
            object => {
                offset = offset.wrapping_add(self.address(&object)?);
                Slot::ZERO
            }
        };
        Ok(Sum { base, index: self.place(index).slot, scale: scale as u8, offset })
    }

    /// A new slot with the address in the five `operands`.
    pub(super) fn address_slot(&mut self, operands: &[Operand]) -> Decoded<Slot> {
        let sum = self.sum(operands)?;
        if (sum.base, sum.index) == (Slot::ZERO, Slot::ZERO) {
            return Ok(self.preset_slot(sum.offset.into()));
        }
        let slot = self.temporaries(1);
        self.emit(Op::Address { to: Dest::whole(slot), bits: 64, sum });
        Ok(slot)
    }

    /// The load or store that `inst` makes. The processor checks only the alignment `align`, and
    /// only for whole vectors can a pass turn a claim of more into a fault.
    pub(super) fn access(&self, inst: Inst, kind: AccessFlags, bits: u32, align: u32) -> Access {
        let mem = self.function.mem_operands(inst).iter().find(|mem| mem.flags.contains(kind));
        let access = Access::new(bits / 8, mem);
        let claimed = if bits == 128 { access.align_log2.min(4) } else { 0 };
        Access { align_log2: claimed.max(align.ilog2() as u8), ..access }
    }

    /// Emits a load of `bits`, and returns where they are.
    pub(super) fn load_from(&mut self, address: Slot, access: Access) -> Place {
        let to = self.temporaries(1);
        self.emit(Op::Load { to, address, access });
        Place::low(to, u32::from(access.bytes) * 8)
    }
}

/// The bytes of an integer, of a vector of integers, or of zero. Those are what passes add to the
/// pool in place of an instruction. Any other constant reads as a hash of its text.
fn constant_bytes(text: &str) -> Option<Vec<u8>> {
    if text.ends_with(" zeroinitializer") || text.ends_with(" 0.000000e+00") {
        return Some(vec![0]);
    }
    let lanes = text.split_once("> ").map_or(text, |(_, lanes)| lanes);
    let (lanes, repeats) = lanes.strip_prefix("splat ").map_or((lanes, 1), |lane| (lane, 16));
    let mut bytes = Vec::new();
    for lane in lanes.trim_matches(['<', '>', '(', ')']).split(", ") {
        let (bits, value) = lane.strip_prefix('i')?.split_once(' ')?;
        bytes.extend(
            value.parse::<i128>().ok()?.to_le_bytes().get(..bits.parse::<usize>().ok()? / 8)?,
        );
    }
    Some(bytes.repeat(repeats))
}
