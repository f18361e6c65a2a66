//! The choices that go with one function. A finding saves them, as `key=value` words.

use std::fmt;
use std::str::FromStr;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// Decides what a pass may do in more than one correct way.
    pub choices: u64,
}

impl Options {
    /// Simpler options for the reducer to try, simplest first.
    pub fn simplifications(&self) -> Vec<Self> {
        (0..self.choices.min(4)).map(|choices| Self { choices }).collect()
    }
}

/// Prints nothing for the defaults.
impl fmt::Display for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.choices != 0 {
            write!(f, "choices={}", self.choices)?;
        }
        Ok(())
    }
}

impl FromStr for Options {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut options = Self::default();
        for word in text.split_whitespace() {
            let invalid = || format!("`{word}` is not an option of any pass");
            match word.split_once('=').ok_or_else(invalid)? {
                ("choices", value) => options.choices = value.parse().map_err(|_| invalid())?,
                _ => return Err(invalid()),
            }
        }
        Ok(options)
    }
}
