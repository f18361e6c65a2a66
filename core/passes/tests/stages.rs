//! Which stages each pass takes. A function whose code fits is taken, whatever stage it claims.

use mirdiff_mir::{Stage, text, verify};
use mirdiff_passes::{Options, Pass, PassError, Run, Settings};

/// The stage after `pass`, of a function that claims to be generic.
fn stage_after(pass: Pass, body: &str) -> Result<Stage, PassError> {
    let file = format!("name: f\nbody: |\n  bb.0:\n  {}\n", body.replace('\n', "\n  "));
    let mut function = text::parse(&file, None).unwrap().functions.remove(0).unwrap();
    function.stage = Stage::Generic;
    verify(&function).unwrap();
    pass.run(&mut function, &mut Run::new(pass, &Settings::default(), &Options::default()))?;
    verify(&function).unwrap();
    Ok(function.stage)
}

#[test]
fn the_coalescer_and_the_splitter_take_two_address_code() {
    for pass in [Pass::Coalescer, Pass::Splitter] {
        assert_eq!(stage_after(pass, "%0:gr32 = COPY $edi\n%0 = NOT32r %0"), Ok(Stage::NonSsa));
        for (body, cause) in [
            ("%0:_(s32) = COPY $edi", "selected code, not generic code"),
            ("%0:gr32 = COPY $edi\nbb.1:\n%1:gr32 = PHI %0, %bb.0", "code after PHI elimination"),
            ("%0:gr32 = COPY $edi\n%1:gr32 = NOT32r %0", "code after two-address lowering"),
        ] {
            let refusal = stage_after(pass, body).unwrap_err();
            assert_eq!(refusal.to_string(), format!("this pass takes {cause}"));
        }
    }
}

#[test]
fn the_stackifier_takes_code_without_phis() {
    let argument = "%0:i32 = ARGUMENT_i32 0, implicit $arguments";
    assert_eq!(stage_after(Pass::Stackifier, argument), Ok(Stage::NonSsa));
    assert_eq!(
        stage_after(Pass::Stackifier, &format!("{argument}\nbb.1:\n%1:i32 = PHI %0, %bb.0")),
        Err(PassError::Unsuitable("the stackifier needs code without PHIs"))
    );
}
