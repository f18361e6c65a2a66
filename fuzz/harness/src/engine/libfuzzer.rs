//! What a libFuzzer target needs: an input type, and a check that fails with a reduced finding.

use std::fmt;
use std::path::PathBuf;

use arbitrary::{Arbitrary, Unstructured};
use mirdiff_mir::text;
use mirdiff_passes::Pass;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};

use crate::subject::BuiltIn;
use crate::{
    Case, Checker, Corpus, Effort, Filed, Finding, Known, Oracle, Profile, Result, SourceFile,
    Subject, Suspect, Triage,
};

/// The case that libFuzzer's bytes stand for. The first byte chooses the target.
pub fn case_from_bytes(pass: Pass, bytes: &[u8]) -> Case {
    let mut bytes = Unstructured::new(bytes);
    let target = *bytes.choose(pass.targets()).expect("every pass has a target");
    Profile::new(pass, target).generate(bytes.take_rest())
}

/// Now and then, replaces the end of libFuzzer's input with random bytes, and returns its new size.
///
/// Left to itself, libFuzzer starts from nothing and adds a few bytes at a time, but a function of
/// any interest takes hundreds.
pub fn regrow(data: &mut [u8], size: usize, most: usize, seed: u32) -> Option<usize> {
    const ENOUGH: usize = 400;
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed.into());
    if size >= 64 && !rng.next_u32().is_multiple_of(2) {
        return None;
    }
    let (mut kept, end) = (0, ENOUGH.min(most).min(data.len()));
    // The first bytes choose the swarm, which is often what needs to change.
    if !rng.next_u32().is_multiple_of(2) {
        kept = rng.next_u32() as usize % (size.min(end) + 1);
    }
    rng.fill_bytes(&mut data[kept..end]);
    Some(end)
}

/// A case for `Pass::ALL[PASS]`. It shows as MIR, in `cargo fuzz fmt` and after a crash.
pub struct Input<const PASS: usize>(pub Case);

impl<'a, const PASS: usize> Arbitrary<'a> for Input<PASS> {
    fn arbitrary(bytes: &mut Unstructured<'a>) -> arbitrary::Result<Self> {
        Ok(Self(case_from_bytes(Pass::ALL[PASS], bytes.bytes(bytes.len())?)))
    }
}

impl<const PASS: usize> fmt::Debug for Input<PASS> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text::print([&self.0.function.compacted()]))
    }
}

/// Checks one case after another for one subject.
pub struct FuzzTarget {
    checker: Checker<'static>,
    corpus: Corpus,
}

impl FuzzTarget {
    /// Findings go to `MIRDIFF_CORPUS` if that is set, else to `corpus`.
    pub fn new(subject: impl Subject + 'static, corpus: &str) -> Self {
        let corpus =
            std::env::var_os("MIRDIFF_CORPUS").map_or_else(|| PathBuf::from(corpus), PathBuf::from);
        Self {
            checker: Checker::new(Box::leak(Box::new(subject)), Effort::FUZZ),
            corpus: Corpus::new(corpus),
        }
    }

    /// A built-in pass, with the fault that `MIRDIFF_FAULT` names. Exits if there is no such fault.
    pub fn built_in(pass: Pass, corpus: &str) -> Self {
        let fault = std::env::var("MIRDIFF_FAULT").ok().filter(|fault| !fault.is_empty());
        let subject = BuiltIn::new(pass)
            .with_fault(fault.as_deref().unwrap_or("none"))
            .unwrap_or_else(|error| {
                eprintln!("mirdiff: MIRDIFF_FAULT: {error}");
                std::process::exit(2)
            });
        Self::new(subject, corpus)
    }

    /// Returns a report if the subject gets the case wrong. The finding is then saved and reduced.
    pub fn check(&mut self, case: Case) -> Result<(), String> {
        let verdict = self.checker.check(&case).map_err(|error| error.to_string())?;
        let Some(mismatch) = verdict.into_mismatch() else { return Ok(()) };
        let mut triage = Triage::new(self.checker.subject);
        let mut suspect = Suspect::new(case, mismatch);
        triage.blame(&mut suspect).map_err(|error| error.to_string())?;
        let Filed { finding, path, .. } =
            triage.save_and_reduce(suspect, &self.corpus, &Known::default());
        Err(match path {
            Ok(path) => format!(
                "{finding}saved:    {}\nrepro:    {}",
                path.display(),
                crate::repro_command(&path, &self.checker.subject.repro_args())
            ),
            Err(error) => format!("{finding}not saved: {error}\n{}", finding.to_text()),
        })
    }
}

/// Defines the fuzz target of a built-in pass. The crate must depend on `libfuzzer-sys`.
#[macro_export]
macro_rules! fuzz_built_in {
    ($pass:expr, corpus: $corpus:expr) => {
        $crate::fuzz_with!($pass, $crate::libfuzzer::FuzzTarget::built_in($pass, $corpus));
    };
}

/// Defines the fuzz target of a unit struct that implements [`crate::subject::Backend`]. The crate
/// must depend on `libfuzzer-sys`.
#[macro_export]
macro_rules! fuzz_backend {
    ($backend:path, corpus: $corpus:expr) => {
        $crate::fuzz_with!(
            <$backend as $crate::subject::Backend>::PASS,
            $crate::libfuzzer::FuzzTarget::new($crate::subject::InProcess::new($backend), $corpus)
        );
    };
}

/// Defines a fuzz target from a pass and an expression that makes a [`FuzzTarget`].
#[macro_export]
macro_rules! fuzz_with {
    ($pass:expr, $target:expr) => {
        ::std::thread_local! {
            static TARGET: ::std::cell::RefCell<$crate::libfuzzer::FuzzTarget> = $target.into();
        }
        ::libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
            $crate::libfuzzer::regrow(data, size, most, seed)
                .unwrap_or_else(|| ::libfuzzer_sys::fuzzer_mutate(data, size, most))
        });
        ::libfuzzer_sys::fuzz_target!(|input: $crate::libfuzzer::Input<{ $pass as usize }>| {
            if let Err(report) = TARGET.with_borrow_mut(|target| target.check(input.0)) {
                ::std::eprintln!("{report}");
                ::std::process::abort();
            }
        });
    };
}

/// Panics if any text can make mirdiff panic, or if what it reads does not survive being printed.
pub fn check_text(text: &str) {
    let file = SourceFile { path: PathBuf::new(), text: text.to_owned() };
    if let Ok(finding) = Finding::read(&file) {
        let saved = SourceFile { path: PathBuf::new(), text: finding.to_text() };
        Finding::read(&saved).unwrap_or_else(|error| panic!("{error}\n{}", saved.text));
    }
    for function in file.functions(None).into_iter().flatten().flatten() {
        let printed = text::print([&function.compacted()]);
        let again = text::parse(&printed, Some(function.target()))
            .unwrap_or_else(|error| panic!("{error}\n{printed}"));
        let again =
            again.functions[0].as_ref().unwrap_or_else(|error| panic!("{error}\n{printed}"));
        assert_eq!(again.compacted().to_string(), function.compacted().to_string());
        Oracle::new(Effort::FUZZ).judge(&Case::new(function), again);
    }
}
