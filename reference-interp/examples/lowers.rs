//! Says of each function in a MIR file whether it parses, verifies and lowers, for
//! `scripts/real-stages`. Prints a line for each: `ok`, or the step that failed and the cause.
//!
//! usage: lowers FILE.mir [PRINTED.mir]
//!
//! The second file receives the functions that were read, as mirdiff prints them.

use std::error::Error;

use mirdiff_interp::Program;
use mirdiff_mir::text::{self, Unsupported};
use mirdiff_mir::{Function, verify};

fn lowers(function: &Result<Function, Unsupported>) -> Result<(), String> {
    let function = function.as_ref().map_err(|error| format!("parse\t{}", error.cause))?;
    verify(function).map_err(|error| format!("verify\t{error}"))?;
    Program::original(function).map_err(|error| format!("lower\t{}", error.cause))?;
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().ok_or("usage: lowers FILE.mir [PRINTED.mir]")?;
    let module = text::parse(&std::fs::read_to_string(path)?, None)?;
    for function in &module.functions {
        println!("{}", lowers(function).err().unwrap_or_else(|| "ok".into()));
    }
    if let Some(printed) = arguments.next() {
        std::fs::write(printed, text::print(module.functions.iter().flatten()))?;
    }
    Ok(())
}
