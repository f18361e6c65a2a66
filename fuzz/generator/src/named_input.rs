//! An input that says which argument gets which value, and so outlives changes to the function.

use mirdiff_interp::{Input, Label, Param};
use mirdiff_mir::Target;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NamedInput {
    pub args: Vec<(Label, u128)>,
    pub seed: u64,
}

impl NamedInput {
    pub fn new(params: &[Param], input: &Input) -> Self {
        let args = params.iter().map(|param| param.label).zip(input.args.iter().copied());
        Self { args: args.collect(), seed: input.seed }
    }

    /// The input for a function with these parameters. Those without a value get zero.
    pub fn bind(&self, target: Target, params: &[Param]) -> Input {
        let value = |param: &Param| {
            let found = self.args.iter().rfind(|(label, _)| match (*label, param.label) {
                (Label::Reg(a), Label::Reg(b)) => target.registers().overlap(a, b),
                (a, b) => a == b,
            });
            found.map_or(0, |(_, value)| value & crate::numbers::ones(param.bits))
        };
        Input { args: params.iter().map(value).collect(), seed: self.seed }
    }

    /// Words such as `$w0=0x30 seed=4`.
    pub fn print(&self, target: Target) -> String {
        let args =
            self.args.iter().map(|(label, value)| format!("{}={value:#x} ", label.name(target)));
        args.chain([format!("seed={}", self.seed)]).collect()
    }

    pub fn parse(text: &str, target: Target) -> Result<Self, String> {
        let mut input = Self::default();
        for word in text.split_whitespace() {
            input
                .add(word, target)
                .ok_or_else(|| format!("`{word}` is not an input on {target}"))?;
        }
        Ok(input)
    }

    fn add(&mut self, word: &str, target: Target) -> Option<()> {
        let (name, value) = word.split_once('=')?;
        let label = match name.split_at_checked(1)? {
            ("$", reg) => Label::Reg(target.registers().find_reg(reg)?),
            ("#", index) => Label::Index(index.parse().ok()?),
            _ if name == "seed" => {
                self.seed = value.parse().ok()?;
                return Some(());
            }
            _ => return None,
        };
        self.args.push((label, u128::from_str_radix(value.strip_prefix("0x")?, 16).ok()?));
        Some(())
    }
}
