use std::path::PathBuf;

use mirdiff_generator::NamedInput;
use mirdiff_harness::{
    Error, Finding, Function, Result, SourceFile, Target, describe_event, describe_halt,
};
use mirdiff_interp::{Halt, Input, Machine, Program};
use mirdiff_mir::{Inst, Operand, text::print_inst};

use crate::{Status, args, output};

/// Interpret one function
#[derive(clap::Args)]
pub struct Run {
    file: PathBuf,
    /// [default: the only one]
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// Decimal or 0x numbers, in the order of the calling convention [default: a finding's inputs, else zeros]
    #[arg(long, value_delimiter = ',', value_parser = number, allow_hyphen_values = true)]
    args: Vec<u128>,
    /// Decides the content of memory and the results of calls
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Print each instruction as it runs, with its results
    #[arg(long)]
    trace: bool,
    /// Give up after this many steps
    #[arg(long, value_name = "STEPS", default_value_t = 10_000_000)]
    fuel: u64,
    /// [default: what the file's triple or registers show]
    #[arg(long, value_parser = args::target())]
    target: Option<Target>,
}

fn number(text: &str) -> Result<u128, std::num::ParseIntError> {
    let (is_negative, digits) =
        text.trim().strip_prefix('-').map_or((false, text.trim()), |digits| (true, digits));
    let value = digits
        .strip_prefix("0x")
        .map_or_else(|| digits.parse(), |hex| u128::from_str_radix(hex, 16))?;
    Ok(if is_negative { value.wrapping_neg() } else { value })
}

impl Run {
    pub fn run(self) -> Result<Status> {
        let file = SourceFile::read(&self.file)?;
        let function = file.function(self.function.as_deref(), self.target)?;
        let program = Program::original(&function).map_err(|cause| file.unsupported(&cause))?;
        let (target, input) = (function.target(), self.input(&file, &function, &program)?);
        let mut text =
            format!("inputs: {}\n", NamedInput::new(program.params(), &input).print(target));

        let mut machine = Machine::default();
        let outcome = machine.trace(&program, &input, self.fuel, |machine, inst| {
            if self.trace {
                text.push_str(&trace_line(machine, &program, &function, inst));
                if text.len() > 1 << 16 {
                    output::print(std::mem::take(&mut text));
                }
            }
        });
        let mut lines: Vec<_> = outcome
            .events
            .iter()
            .map(|event| describe_event(&function, &program, outcome, event))
            .collect();
        if outcome.halt == Halt::Returned {
            for (address, value) in outcome.final_memory().iter().filter_map(|chunk| chunk.change())
            {
                lines.push(format!(
                    "leaves [{}] = {value}",
                    program.describe_address(&function.context, address)
                ));
            }
        }
        let results = outcome
            .results()
            .iter()
            .map(|(label, value)| format!(" {} = {value}", label.name(target)));
        lines.push(describe_halt(outcome.halt) + &results.collect::<Vec<_>>().join(","));
        output::print(format_args!("{text}{}\n", lines.join("\n")));
        Ok(Status::Clean)
    }

    fn input(&self, file: &SourceFile, function: &Function, program: &Program) -> Result<Input> {
        let params = program.params();
        if self.args.len() > params.len() {
            let (name, takes, given) = (&function.name, params.len(), self.args.len());
            return Err(Error::Setup(format!(
                "--args has {given} numbers, but `{name}` takes {takes}"
            )));
        }
        let given = NamedInput::new(params, &Input { args: self.args.clone(), ..Input::default() });
        let saved = Finding::read(file).ok().and_then(|finding| finding.suspect.case.first_input);
        let input = match saved {
            Some(saved) if self.args.is_empty() => saved.bind(function.target(), params),
            _ => given.bind(function.target(), params),
        };
        Ok(match self.seed {
            Some(seed) => Input { seed, reads: Vec::new(), ..input },
            None => input,
        })
    }
}

fn trace_line(machine: &Machine, program: &Program, function: &Function, inst: Inst) -> String {
    let mut line = format!("{}: {:<60}", function.block_of(inst), print_inst(function, inst));
    let results = &function.operands(inst)[..function.def_count(inst)];
    for reg in results.iter().filter_map(Operand::as_vreg) {
        let lanes = machine.lanes(program, function, reg);
        line += &match &lanes.iter().map(ToString::to_string).collect::<Vec<_>>()[..] {
            [only] => format!("  ; {reg} = {only}"),
            lanes => format!("  ; {reg} = <{}>", lanes.join(", ")),
        };
    }
    line.trim_end().to_owned() + "\n"
}
