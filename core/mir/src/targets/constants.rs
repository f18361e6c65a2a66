//! Constants for the rows of a target's tables. They go by name, so any row may move.

/// The index of the row with this name. In a constant, a name with no row is a compile error.
pub(super) const fn row<T>(table: &[(&str, T)], name: &str) -> usize {
    let mut index = 0;
    while !table[index].0.eq_ignore_ascii_case(name) {
        index += 1;
    }
    index
}

/// Defines constants of an `Opcode` whose table is built at run time, and `put_constants_first`,
/// which moves each row that has a constant to its index and keeps the order of the others.
macro_rules! opcode_constants {
    ($($constant:ident = $name:literal,)*) => {
        const CONSTANTS: &[(&str, ())] = &[$(($name, ()),)*];

        impl Opcode {
            $(pub const $constant: Self = Self($crate::targets::constants::row(CONSTANTS, $name) as u16);)*
        }

        fn put_constants_first<T>(rows: &mut [T], name: fn(&T) -> &str) {
            for (index, (wanted, ())) in CONSTANTS.iter().enumerate() {
                let found = rows.iter().position(|row| name(row) == *wanted);
                rows[index..=found.expect("each constant has a row")].rotate_right(1);
            }
        }
    };
}

pub(super) use opcode_constants;
