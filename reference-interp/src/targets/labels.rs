//! The addresses of blocks, and jumps to an address.

use mirdiff_mir::{Block, BlockAddress, Context, Inst, Text};

use crate::hash;
use crate::lower::Decoder;
use crate::primitives::Place;
use crate::primitives::integer::Integer;

/// The entries of all jump tables, in order, stand for the addresses from here on.
pub(super) const FIRST_ENTRY: u64 = 0x7a00_0000;
/// Code may store or return the address of a block, so that depends on nothing but its names.
const FIRST_BLOCK: u64 = 0x7400_0000;

fn address_by_name(context: &Context, function: &str, block: Text) -> u64 {
    let function = hash::of_name(function.trim_start_matches('@').trim_matches('"'));
    FIRST_BLOCK + (hash::mix(function, hash::of_name(context.text(block))) & 0x03ff_fff0)
}

pub(super) fn block_address(context: &Context, address: BlockAddress) -> u64 {
    let function = &context.symbol(address.function).name;
    address_by_name(context, function, address.block).wrapping_add_signed(address.offset)
}

/// Jumps to a successor whose address is taken, or to an entry of a jump table. Any other
/// address is undefined behaviour.
pub(super) fn jump_to_address(decoder: &mut Decoder<'_>, inst: Inst, address: Place) {
    let function = decoder.function;
    for to in function.successors(function.block_of(inst)) {
        if let Some(name) = function.block(to).address {
            let own = address_by_name(&function.context, &function.name, name);
            let is_there = decoder.code.with_number(Integer::Equal, address, own.into());
            decoder.jump_if(is_there, true, to);
        }
    }
    let index = decoder.code.with_number(Integer::Sub, address, FIRST_ENTRY.into());
    let entries: Vec<Block> = function.frame.jump_tables.values().flatten().copied().collect();
    decoder.jump_table(index, &entries, false);
}
