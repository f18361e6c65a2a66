//! What the passes over non-SSA code know about a function: order, liveness and loops.

mod builder;
mod intervals;
pub mod known_bits;
mod loops;
mod range;
mod slots;

pub use builder::RangeBuilder;
pub use intervals::LiveIntervals;
pub use loops::{Loop, Loops};
pub use range::{Def, LiveRange, Segment, Value};
pub use slots::{Slot, Slots};
