use clap::ValueEnum;
use mirdiff_mir::{Function, Target, text, verify};

use crate::mutation::Mutation;
use crate::trial::{Fate, Trial};

// In each, nothing jumps to `bb.1`, and only the stores of `bb.2` can swap.
const GENERIC: &str = "
  bb.0:
    liveins: $x0, $x1
    %0:_(p0) = COPY $x0
    %1:_(s64) = COPY $x1
    G_BR %bb.2
  bb.1:
    %2:_(s64) = G_CONSTANT i64 5
  bb.2:
    %3:_(s1) = G_ICMP intpred(ult), %1, %1
    %4:_(s64) = G_ZEXT %3
    G_STORE %1, %0 :: (store (s64))
    G_STORE %4, %0 :: (store (s64))
    RET_ReallyLR";
const X86: &str = "
  bb.0:
    liveins: $rdi, $esi
    %0:gr64 = COPY $rdi
    %1:gr32 = COPY $esi
    JMP_1 %bb.2
  bb.1:
    %2:gr32 = MOV32ri 5
  bb.2:
    CMP32rr %1, %1, implicit-def $eflags
    %3:gr8 = SETCCr 2, implicit $eflags
    %4:gr32 = MOVZX32rr8 %3
    MOV32mr %0, 1, $noreg, 0, $noreg, %1 :: (store (s32))
    MOV32mr %0, 1, $noreg, 0, $noreg, %4 :: (store (s32))
    RET 0";
const WASM: &str = "
  bb.0:
    liveins: $arguments
    %0:i32 = ARGUMENT_i32 0, implicit $arguments
    %1:i32 = ARGUMENT_i32 1, implicit $arguments
    BR %bb.2, implicit-def dead $arguments
  bb.1:
    %2:i32 = CONST_I32 5, implicit-def dead $arguments
  bb.2:
    %3:i32 = LT_U_I32 %1, %1, implicit-def dead $arguments
    STORE_I32_A32 2, 0, %0, %1, implicit-def dead $arguments :: (store (s32))
    STORE_I32_A32 2, 0, %0, %3, implicit-def dead $arguments :: (store (s32))
    RETURN implicit-def dead $arguments";

fn functions() -> [Function; 3] {
    [(Target::AArch64, GENERIC), (Target::X86_64, X86), (Target::Wasm32, WASM)].map(
        |(target, body)| {
            let file = format!("name: f\ntracksRegLiveness: true\nbody: |{body}\n");
            let function = text::parse(&file, Some(target)).unwrap().functions.remove(0).unwrap();
            verify(&function).unwrap();
            function
        },
    )
}

fn trial(function: &Function) -> Trial {
    let mut trial = Trial::new();
    trial.add("f.mir".into(), function.clone());
    trial
}

#[test]
fn each_model_has_mutants_of_each_kind_that_depend_only_on_the_seed() {
    for function in functions() {
        for &kind in Mutation::value_variants() {
            let draw = || trial(&function).run(kind, 1).unwrap().function.to_string();
            assert_ne!(draw(), function.to_string(), "{kind:?}");
            assert_eq!(draw(), draw(), "{kind:?}");
        }
    }
}

#[test]
fn fates_tell_caught_from_reached_from_unreached() {
    for function in functions() {
        let mut trial = trial(&function);
        let mut fates =
            |kind| -> Vec<_> { (0..20).map(|seed| trial.run(kind, seed).unwrap().fate).collect() };
        assert_eq!(fates(Mutation::Swap), [Fate::Caught; 20], "{function}");
        assert!(fates(Mutation::Constant).contains(&Fate::Unreached), "{function}");
        // A value compares with itself alike under several conditions.
        let conditions = fates(Mutation::Condition);
        assert!(conditions.contains(&Fate::Reached), "{function}");
        assert!(!conditions.contains(&Fate::Unreached), "{function}");
    }
}
