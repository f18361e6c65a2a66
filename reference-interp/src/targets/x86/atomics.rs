//! The atomic instructions that are more than a locked form of an ordinary one.

use mirdiff_mir::targets::x86::Info;
use mirdiff_mir::{Ordering, RegFlags, RegOperand};

use super::Step;
use super::arithmetic::sum;
use crate::lower::{Builder, Decoded};
use crate::primitives::integer::Integer;
use crate::targets::shared;

impl Step<'_, '_> {
    /// The processor writes memory whether or not the comparison holds.
    pub(super) fn compare_exchange(&mut self, info: &Info) -> Decoded {
        let (inputs, accumulator) = (self.inputs(info)?, info.desc.implicit_uses[0]);
        let (old, expected) = (inputs[0], self.decoder.physical(accumulator));
        let mut flags = self.wanted_flags();
        let code = &mut self.decoder.code;
        sum(code, &mut flags, Integer::Sub, [expected, old], None);
        let matches = code.binary(Integer::Equal, expected, old);
        let updated = code.select(matches, inputs[1], old);
        self.store(0, info, updated)?;
        self.set_flags(flags);

        let mut result = old;
        // On a match the processor leaves the upper half, though MIR shows a 32-bit def.
        if info.bits == 32 {
            let upper = self.decoder.code.unless(matches, Builder::undefined, Builder::zero(32));
            result = self.decoder.code.concat(&[old, upper]);
        }
        let to = self.fixed_dest(RegOperand::new(accumulator, RegFlags::DEF));
        self.write(to, result);
        Ok(())
    }

    pub(super) fn fence(&mut self, info: &Info) {
        let only_orders_compiler = info.desc.name == "Int_MemBarrier";
        let ordering =
            if only_orders_compiler { Ordering::AcquireRelease } else { Ordering::Sequential };
        shared::fence(self.decoder, ordering);
        if info.writes_flags {
            self.lose_flags();
        }
    }
}
