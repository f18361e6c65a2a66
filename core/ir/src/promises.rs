//! Code that holds a value to what attributes and metadata say of it.
//!
//! A back end may count on any such promise. So a run that breaks one must get poison or undefined
//! behaviour here, as LLVM's language reference has it, or else right code would look wrong.

use mirdiff_mir::{InstFlags, IntPredicate, Opcode, Operand, Ty, VReg};

use crate::attributes::Promise;
use crate::builder::{Builder, Known, plain};

impl Builder {
    /// Undefined behaviour unless all but the lowest bit of `value` are surely zero.
    fn require_small(&mut self, value: VReg) {
        self.define(Opcode::AssertZext, self.ty(value), &[Operand::read(value), Operand::Imm(1)]);
    }

    /// Undefined behaviour if the condition, of one bit, holds or is not defined.
    pub fn forbid(&mut self, condition: VReg) {
        let mask = self.resize(Opcode::SExt, condition, 8);
        self.require_small(mask);
    }

    pub fn assume(&mut self, condition: VReg) {
        let one = self.int(self.ty(condition), 1);
        let fails = self.apply(Opcode::Xor, self.ty(condition), &[condition, one]);
        self.forbid(fails);
    }

    pub fn undefined_behaviour(&mut self) {
        let all_ones = self.int(Ty::S8, -1);
        self.require_small(all_ones);
    }

    /// Undefined behaviour if `value` is poison. Bits that are merely undefined pass, since the
    /// interpreter also uses those for what it leaves open, such as the payload of a NaN.
    pub fn forbid_poison(&mut self, value: VReg) {
        if !self.may_be_poison(value) {
            return;
        }
        let number = self.number(value);
        let number = self.resize(Opcode::ZExt, number, self.ty(number).lane_bits().max(8));
        // Poison survives this, and undefined bits don't.
        let zero = self.int(self.ty(number), 0);
        let cleared = self.apply(Opcode::And, self.ty(number), &[number, zero]);
        self.require_small(cleared);
    }

    fn may_be_poison(&self, value: VReg) -> bool {
        if let Some(known) = self.known(value) {
            return known == Known::Poison;
        }
        let Some(def) = self.function.unique_def(value) else { return true };
        match (self.function.opcode(def.inst), self.function.operands(def.inst)) {
            // What a caller or a callee has left in a register.
            (Opcode::Copy, [_, Operand::Reg(source)]) => source.phys().is_none(),
            (opcode, _) => opcode.is_generic(),
        }
    }

    pub fn poison_if(&mut self, condition: VReg, value: VReg) -> VReg {
        let poison = self.constant(self.ty(value), Known::Poison);
        self.select(condition, poison, value)
    }

    /// `value`, as fast-math flags leave it on an instruction that computes nothing.
    pub fn with_fast_math(&mut self, value: VReg, flags: InstFlags) -> VReg {
        let flags = flags & (InstFlags::FAST_MATH - InstFlags::INEXACT);
        if flags.is_empty() {
            return value;
        }
        let always = self.int(Ty::S1, 1);
        self.flagged(Opcode::Select, flags, self.ty(value), &[always, value, value])
    }

    /// `value` where it keeps `promise`, and else poison or undefined behaviour.
    pub fn promised(&mut self, mut value: VReg, promise: &Promise) -> VReg {
        let ty = self.ty(value);
        let is_defined = promise.is_defined || promise.readable.is_some();
        if is_defined {
            self.forbid_poison(value);
        }
        let original = value;
        for is_broken in self.breaches(value, promise) {
            if is_defined {
                self.forbid(is_broken);
            } else {
                value = self.poison_if(is_broken, value);
            }
        }
        if ty.is_pointer() {
            if let Some(bytes) = promise.readable {
                self.touch(original, bytes);
            }
            if let Some(bytes) = promise.readable_unless_null {
                // In place of null, any address will do that lies in no object.
                let is_null = self.compare_with(IntPredicate::Eq, original, 0);
                let elsewhere = self.int(ty, 1 << 20);
                let address = self.select(is_null, elsewhere, original);
                self.touch(address, bytes);
            }
        }
        value
    }

    /// A condition for each part of `promise` that makes poison.
    fn breaches(&mut self, value: VReg, promise: &Promise) -> Vec<VReg> {
        let (ty, mut breaches) = (self.ty(value), Vec::new());
        if ty.holds_pointers() {
            let is_object = matches!(self.known(value), Some(Known::Stack(_) | Known::Symbol(_)));
            if !is_object && (promise.is_nonnull || promise.readable.is_some()) {
                breaches.push(self.compare_with(IntPredicate::Eq, value, 0));
            }
            // Objects are well aligned here, and arithmetic on their address would make them escape.
            if let Some(align @ 2..) = promise.align
                && !is_object
            {
                let number = self.number(value);
                let mask = self.int(self.ty(number), (align - 1).into());
                let low = self.apply(Opcode::And, self.ty(number), &[number, mask]);
                breaches.push(self.compare_with(IntPredicate::Ne, low, 0));
            }
            return breaches;
        }
        let mut outside_all = None;
        for &(low, high) in &promise.intervals {
            let mut distance = value;
            if low != 0 {
                let start = self.int(ty, low);
                distance = self.apply(Opcode::Sub, ty, &[value, start]);
            }
            let outside = self.compare_with(IntPredicate::Uge, distance, high.wrapping_sub(low));
            outside_all = Some(match outside_all {
                Some(earlier) => self.apply(Opcode::And, self.ty(outside), &[earlier, outside]),
                None => outside,
            });
        }
        breaches.extend(outside_all);
        if promise.excluded_classes != 0 {
            let inputs = [Operand::read(value), Operand::Imm(promise.excluded_classes.into())];
            breaches.push(self.define(Opcode::IsFpClass, ty.with_lane_bits(1), &inputs));
        }
        breaches
    }

    /// Reads the first and the last of some bytes, which a back end may then read at any time.
    fn touch(&mut self, address: VReg, bytes: u64) {
        if bytes != 0 {
            self.load(Ty::S8, address, plain(1));
        }
        if bytes > 1 {
            let last = self.offset(address, bytes - 1);
            self.load(Ty::S8, last, plain(1));
        }
    }
}
