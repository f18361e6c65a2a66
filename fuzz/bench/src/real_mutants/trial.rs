//! Draws mutants of one target's functions, and has the oracle judge them.

use std::path::{Path, PathBuf};

use mirdiff_harness::{Case, Effort, Error, Oracle, Result, SourceFile, Verdict};
use mirdiff_mir::targets::{wasm, x86};
use mirdiff_mir::{Block, Function, Inst, Opcode, Operand, RegFlags, Target, Traits, verify};
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};

use crate::mutation::Mutation;

pub struct Original {
    pub path: PathBuf,
    pub case: Case,
    /// Whether the function is conclusive against itself. Found out when it is first drawn.
    is_conclusive: Option<bool>,
}

pub struct Mutant {
    /// An index into [`Trial::originals`].
    pub original: usize,
    /// The instruction of the original that was edited.
    pub site: Inst,
    pub function: Function,
    pub fate: Fate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Caught,
    /// It survived, though a compared run entered the block of the edit.
    Reached,
    Unreached,
}

pub struct Trial {
    pub originals: Vec<Original>,
    /// Every instruction of every original, so that each is as likely to be drawn.
    sites: Vec<(usize, Inst)>,
    oracle: Oracle,
}

impl Trial {
    /// Takes the supported functions of the MIR files in `folder`.
    pub fn load(folder: &Path, target: Target) -> Result<Self> {
        let mut paths = Vec::new();
        for entry in folder.read_dir().map_err(Error::io(folder))? {
            paths.push(entry.map_err(Error::io(folder))?.path());
        }
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "mir"));
        paths.sort();
        let mut trial = Self::new();
        for path in paths {
            for function in SourceFile::read(&path)?.functions(Some(target))?.into_iter().flatten()
            {
                trial.add(path.clone(), function);
            }
        }
        Ok(trial)
    }

    pub fn new() -> Self {
        Self { originals: Vec::new(), sites: Vec::new(), oracle: Oracle::new(Effort::THOROUGH) }
    }

    pub fn add(&mut self, path: PathBuf, mut function: Function) {
        for inst in function.all_insts().collect::<Vec<_>>() {
            self.sites.push((self.originals.len(), inst));
            // These flags would make most new uses of a register invalid.
            for (index, operand) in function.reg_operands(inst).collect::<Vec<_>>() {
                if operand.vreg().is_some() {
                    function.edit_reg(inst, index, |reg| reg.flags.remove(RegFlags::KILLED));
                }
            }
        }
        self.originals.push(Original { path, case: Case::new(function), is_conclusive: None });
    }

    /// Makes and judges the mutant that `seed` stands for. `None` if the code seems to have none.
    ///
    /// Each mutant has its own random numbers. So when a change to the oracle makes one more
    /// function conclusive, the mutants of the others stay the same.
    pub fn run(&mut self, mutation: Mutation, seed: u64) -> Option<Mutant> {
        const MAX_DRAWS: usize = 10_000;
        let mut seeds = Xoshiro256PlusPlus::seed_from_u64(seed);
        (0..MAX_DRAWS).find_map(|_| self.draw(mutation, seeds.random()))
    }

    fn draw(&mut self, mutation: Mutation, seed: u64) -> Option<Mutant> {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let &(original, site) = self.sites.choose(&mut random)?;
        let before = &self.originals[original].case.function;
        let mut edits = mutation.edits(before, site);
        edits.shuffle(&mut random);
        let function = edits.iter().find_map(|edit| edit.apply(before, site))?;
        if !self.is_conclusive(original) {
            return None;
        }
        let case = &self.originals[original].case;
        let block = case.function.block_of(site);
        let fate = match self.oracle.judge(case, &function) {
            Verdict::Differs(_) => Fate::Caught,
            Verdict::Agrees { .. } if is_reached(&mut self.oracle, case, &function, block) => {
                Fate::Reached
            }
            Verdict::Agrees { .. } => Fate::Unreached,
            Verdict::Unsupported(_) | Verdict::Rejected(_) => return None,
        };
        Some(Mutant { original, site, function, fate })
    }

    fn is_conclusive(&mut self, original: usize) -> bool {
        let Original { path, case, is_conclusive } = &mut self.originals[original];
        *is_conclusive.get_or_insert_with(|| {
            let verdict = self.oracle.judge(case, &case.function);
            if verdict.mismatch().is_some() {
                eprintln!("{}: `{}` differs from itself", path.display(), case.function.name);
            }
            matches!(verdict, Verdict::Agrees { compared: 1.. })
        })
    }
}

/// Whether a compared run enters `block`, which is so if a trap there is caught.
fn is_reached(oracle: &mut Oracle, case: &Case, mutant: &Function, block: Block) -> bool {
    let trap = match mutant.target() {
        Target::AArch64 => Opcode::Trap,
        Target::X86_64 => x86::Opcode::named("TRAP").into(),
        Target::Wasm32 => wasm::Opcode::new(wasm::Op::Unreachable, wasm::ValType::I32).into(),
    };
    let operands: Vec<_> =
        trap.desc().implicit_defs.iter().map(|&reg| Operand::implicit_def(reg)).collect();
    let mut trapping = mutant.clone();
    if trap.is(Traits::TERMINATOR) {
        while let Some(terminator) = trapping.first_terminator(block) {
            trapping.remove(terminator);
        }
        trapping.append(block, trap, &operands);
    } else {
        trapping.insert(mutant.after_phis(block), trap, &operands);
    }
    verify(&trapping).expect("a trap is valid in any block");
    oracle.judge(case, &trapping).mismatch().is_some()
}
