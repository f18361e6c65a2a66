//! The choices that go with one function. A finding saves them, as `key=value` words.
//!
//! None of them names a register, a block or an instruction, so they stay meaningful while a
//! function is reduced and renumbered.

use std::fmt;
use std::str::FromStr;

use mirdiff_mir::named_enum;

use crate::Pass;

named_enum! {
    /// What the splitter's driver splits a register around.
    pub enum Around {
        Any = "any",
        Instructions = "instructions",
        Blocks = "blocks",
        Loops = "loops",
        Regions = "regions",
    }
}

named_enum! {
    /// What the splitter is told about the complement, the part of a register that nothing claims.
    pub enum Mode {
        Any = "any",
        /// It stays in a register, so no two intervals should overlap.
        Partition = "partition",
        /// It will be spilled, with as few stores as can be.
        Size = "size",
        /// It will be spilled, with stores that run as seldom as can be.
        Speed = "speed",
    }
}

named_enum! {
    /// How much interference the splitter's driver generates.
    pub enum Pressure {
        Medium = "medium",
        None = "none",
        Low = "low",
        High = "high",
    }
}

named_enum! {
    /// Which instructions may be repeated in place of a copy.
    pub enum Remat {
        Cheap = "cheap",
        None = "none",
        All = "all",
    }
}

named_enum! {
    /// How often the splitter goes over the function, splitting the pieces again.
    pub enum Rounds {
        One = "1",
        Two = "2",
        Three = "3",
    }
}

named_enum! {
    /// Whether liveness is also worked out lane by lane.
    pub enum Subranges {
        Off = "off",
        On = "on",
    }
}

/// Defines [`Options`] from rows of `field: Enum for passes`. The first variant is the default.
macro_rules! options {
    ($($field:ident: $enum:ident for $passes:pat,)*) => {
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub struct Options {
            /// Decides what a pass may do in more than one correct way.
            pub choices: u64,
            $(pub $field: $enum,)*
        }

        impl Default for Options {
            fn default() -> Self {
                Self { choices: 0, $($field: $enum::ALL[0],)* }
            }
        }

        impl Options {
            /// Options for `pass`, where `pick(n)` draws a number below `n`.
            pub fn draw(pass: Pass, mut pick: impl FnMut(usize) -> usize) -> Self {
                let mut options = Self { choices: pick(256) as u64, ..Self::default() };
                $(if matches!(pass, $passes) {
                    options.$field = $enum::ALL[pick($enum::ALL.len())];
                })*
                options
            }

            /// Simpler options for the reducer to try, simplest first.
            pub fn simplifications(&self) -> Vec<Self> {
                let mut simpler = Vec::new();
                $(if self.$field != $enum::ALL[0] {
                    simpler.push(Self { $field: $enum::ALL[0], ..self.clone() });
                })*
                let choices = 0..self.choices.min(8);
                simpler.extend(choices.map(|choices| Self { choices, ..self.clone() }));
                simpler
            }

            fn words(&self) -> Vec<String> {
                let mut words = Vec::new();
                $(if self.$field != $enum::ALL[0] {
                    words.push(format!("{}={}", stringify!($field), self.$field));
                })*
                if self.choices != 0 {
                    words.push(format!("choices={}", self.choices));
                }
                words
            }

            fn set(&mut self, word: &str) -> Option<()> {
                match word.split_once('=')? {
                    ("choices", value) => self.choices = value.parse().ok()?,
                    $((stringify!($field), value) => self.$field = $enum::from_name(value)?,)*
                    _ => return None,
                }
                Some(())
            }
        }
    };
}

options! {
    rounds: Rounds for Pass::Splitter,
    around: Around for Pass::Splitter,
    mode: Mode for Pass::Splitter,
    pressure: Pressure for Pass::Splitter,
    remat: Remat for Pass::Splitter | Pass::Coalescer,
    subranges: Subranges for Pass::Splitter | Pass::Coalescer,
}

/// Prints nothing for the defaults.
impl fmt::Display for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.words().join(" "))
    }
}

impl FromStr for Options {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut options = Self::default();
        for word in text.split_whitespace() {
            options.set(word).ok_or_else(|| format!("`{word}` is not an option of any pass"))?;
        }
        Ok(options)
    }
}
