//! An input that says which argument gets which value, and so outlives changes to the function.

use mirdiff_interp::{CallName, Input, Label, Param, Read, Supplier};
use mirdiff_mir::Target;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NamedInput {
    pub args: Vec<(Label, u128)>,
    pub seed: u64,
    pub reads: Vec<Read>,
}

impl NamedInput {
    pub fn new(params: &[Param], input: &Input) -> Self {
        let args = params.iter().map(|param| param.label).zip(input.args.iter().copied());
        Self { args: args.collect(), seed: input.seed, reads: input.reads.clone() }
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
        Input {
            args: params.iter().map(value).collect(),
            seed: self.seed,
            reads: self.reads.clone(),
        }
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
        match word.split_once('=')? {
            ("seed", seed) => self.seed = seed.parse().ok()?,
            (name, value) => self.args.push((label(name, target)?, hexadecimal(value)?)),
        }
        Some(())
    }

    /// Words such as `[0x1000]=0x000a`, `[0x1000]@2=0x00` for memory after two calls that overwrite it,
    /// `call1:$w0=0x00000064`, and `any0x6a000010:$w0=0x00000000` for a callee that never writes. Each
    /// value has two digits for each of its bytes.
    pub fn print_reads(&self, target: Target) -> String {
        let mut words = Vec::new();
        for Read { from, bytes, value } in &self.reads {
            let name = match *from {
                Supplier::Memory { address, after_calls: 0 } => format!("[{address:#x}]"),
                Supplier::Memory { address, after_calls } => {
                    format!("[{address:#x}]@{after_calls}")
                }
                Supplier::Call { call: CallName::Nth(number), label } => {
                    format!("call{number}:{}", label.name(target))
                }
                Supplier::Call { call: CallName::Any(callee), label } => {
                    format!("any{callee:#x}:{}", label.name(target))
                }
            };
            words.push(format!("{name}=0x{value:0digits$x}", digits = 2 * usize::from(*bytes)));
        }
        words.join(" ")
    }

    pub fn parse_reads(text: &str, target: Target) -> Result<Vec<Read>, String> {
        let parse =
            |word| read(word, target).ok_or_else(|| format!("`{word}` is not a read on {target}"));
        text.split_whitespace().map(parse).collect()
    }
}

fn read(word: &str, target: Target) -> Option<Read> {
    let (name, value) = word.split_once('=')?;
    let address = |text| u64::try_from(hexadecimal(text)?).ok();
    let from = match name.split_once(':') {
        Some((call, result)) => {
            let call = match call.strip_prefix("any") {
                Some(callee) => CallName::Any(address(callee)?),
                None => CallName::Nth(call.strip_prefix("call")?.parse().ok()?),
            };
            Supplier::Call { call, label: label(result, target)? }
        }
        None => {
            let (place, calls) = name.split_once('@').unwrap_or((name, "0"));
            Supplier::Memory {
                address: address(place.strip_prefix('[')?.strip_suffix(']')?)?,
                after_calls: calls.parse().ok()?,
            }
        }
    };
    let bytes = value.strip_prefix("0x")?.len().div_ceil(2);
    (bytes <= 8).then_some(Read { from, bytes: bytes as u8, value: address(value)? })
}

fn label(name: &str, target: Target) -> Option<Label> {
    match name.split_at_checked(1)? {
        ("$", reg) => target.registers().find_reg(reg).map(Label::Reg),
        ("#", index) => index.parse().ok().map(Label::Index),
        _ => None,
    }
}

fn hexadecimal(text: &str) -> Option<u128> {
    u128::from_str_radix(text.strip_prefix("0x")?, 16).ok()
}
