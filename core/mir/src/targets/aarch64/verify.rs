//! The descriptions say all the rules of AArch64.

use crate::targets::hooks::VerifyHooks;
use crate::{Cfg, Function, Inst, VerifyError, verify::Check};

impl VerifyHooks for super::Model {
    const ASM_TAKES_NUMBERS: bool = false;

    fn check_inst(_: &Function, _: Inst) -> Check {
        Ok(())
    }

    fn check_function(_: &Function, _: &Cfg) -> Result<(), VerifyError> {
        Ok(())
    }
}
