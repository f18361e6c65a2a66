//! Where a machine pass stands in LLVM's pipelines, and so what code it may be given. A release build
//! does not check that, and a pass that then goes wrong is not at fault.

use mirdiff_mir::{Construct, Function, Stage, Target, named_enum};

use super::{LlcSetup, Pipeline};
use crate::Result;

named_enum! {
    /// The code that a pass takes, in the order of the pipeline.
    pub enum Place {
        Generic = "generic",
        Legal = "legal",
        Ssa = "ssa",
        /// Between the removal of PHIs and that of ties.
        NoPhis = "no-phis",
        NonSsa = "non-ssa",
        Allocated = "allocated",
        Framed = "framed",
    }
}

impl Place {
    /// That of the passes which follow `pass`, if `pass` moves the code on.
    fn after(pass: &str, target: Target) -> Option<Self> {
        Some(match pass {
            "irtranslator" => Self::Generic,
            "legalizer" => Self::Legal,
            "instruction-select" => Self::Ssa,
            _ if pass.ends_with("-isel") => Self::Ssa,
            "phi-node-elimination" => Self::NoPhis,
            "twoaddressinstruction" => Self::NonSsa,
            "virtregrewriter" | "regallocfast" => Self::Allocated,
            "prologepilog" if target.allocates_registers() => Self::Framed,
            _ => return None,
        })
    }

    pub fn admits(self, function: &Function) -> bool {
        let (stage, lacks) =
            (function.stage, |construct: Construct| construct.find(function).is_none());
        match self {
            Self::Generic => stage <= Stage::Legal,
            Self::Legal => stage == Stage::Legal,
            Self::Ssa => {
                stage >= Stage::Ssa
                    && function.vregs().all(|reg| function.defs(reg).nth(1).is_none())
            }
            Self::NoPhis => stage >= Stage::Ssa && lacks(Construct::Phi),
            Self::NonSsa => stage >= Stage::NonSsa,
            Self::Allocated => stage >= Stage::Allocated,
            Self::Framed => stage >= Stage::Allocated && lacks(Construct::AbstractFrame),
        }
    }
}

/// Each machine pass that `llc` runs by default, at `-O0` or with GlobalISel, with each place that it has.
pub fn machine_passes(setup: &LlcSetup, target: Target) -> Result<Vec<(String, Place)>> {
    let mut passes = Vec::new();
    for (index, more) in
        [&[][..], &["-global-isel"], &["-O0"], &["-O0", "-global-isel"]].into_iter().enumerate()
    {
        let mut setup = setup.clone();
        setup.args.extend(more.iter().map(|&arg| arg.to_owned()));
        let pipeline = match Pipeline::new(&setup, target) {
            Ok(pipeline) => pipeline,
            // A target may lack GlobalISel, and the user's options may rule out ours.
            Err(error) if index > 0 && !error.is_stop() => continue,
            Err(error) => return Err(error),
        };
        // The pass that makes the first machine code takes IR.
        let mut place = None;
        for stop in pipeline.stops.into_iter().filter(|stop| stop.is_machine) {
            let next = Place::after(&stop.pass, target);
            let is_selector = stop.pass.ends_with("-isel") && stop.pass != "finalize-isel";
            if let Some(entry) = place.map(|place| (stop.pass, place)).filter(|_| !is_selector)
                && !passes.contains(&entry)
            {
                passes.push(entry);
            }
            place = next.or(place);
        }
    }
    passes.sort_by_key(|&(_, place)| place);
    Ok(passes)
}
