//! Selected x86-64 code.

use mirdiff_mir::Inst;

use crate::decode::{Decoded, Decoder};

pub(crate) fn decode(decoder: &mut Decoder<'_>, inst: Inst) -> Decoded {
    decoder.call_or_return(inst)
}
