//! `rep movs` and `rep stos`, as LLVM uses them: for `memcpy` and `memset`, so upwards.

use mirdiff_mir::targets::x86::{Info, RAX, RCX, RDI, RSI};

use super::{Operation, Step};
use crate::Ub;
use crate::bulk::{Bulk, BulkKind};
use crate::lower::Builder;
use crate::primitives::integer::Integer;

impl Step<'_, '_> {
    pub(super) fn string(&mut self, info: &Info) {
        let copies = info.op == Operation::CopyString;
        let [count, to, source] =
            [RCX, RDI, if copies { RSI } else { RAX }].map(|reg| self.decoder.physical(reg));
        let code = &mut self.decoder.code;
        let length = code.with_number(Integer::Mul, count, (info.bits / 8).into());
        if !copies && info.bits > 8 {
            let (lower, upper) = (source.field(0, info.bits - 8), source.field(8, info.bits - 8));
            let bytes_differ = code.binary(Integer::NotEqual, lower, upper);
            code.promise_not(bytes_differ, Ub::Assertion);
        }
        let kind = if copies { BulkKind::Copy } else { BulkKind::Set };
        self.decoder.bulk(Bulk { kind, to, source, length, align_log2: [0; 2], volatile: false });

        let code = &mut self.decoder.code;
        for &pointer in &[to, source][..if copies { 2 } else { 1 }] {
            let end = code.binary(Integer::Add, pointer, length);
            code.assign(pointer, end);
        }
        code.assign(count, Builder::zero(64));
    }
}
