//! Mends the assembly that NVIDIA's compiler gives as a program's binary.
//!
//! The assembler takes the result of `abs` for positive, though that of the lowest integer is not, and
//! drops the tests of its sign. The compiler makes that instruction from many shapes of source, such as
//! `x < 0 ? -x : x`, so only the assembly shows them all.

use super::{Compiler, Unit, query_binaries};
use crate::error::{During, Result};
use crate::sys::api::Program;

/// Replaces the program by one without `abs` instructions, on a driver that gets them wrong. Then it
/// also returns the program's binaries.
pub(crate) fn mend(
    compiler: Compiler<'_>,
    unit: &Unit,
    program: &mut Program,
) -> Result<Option<Vec<Vec<u8>>>> {
    if !compiler.policy().replaces_abs {
        return Ok(None);
    }
    let binaries = query_binaries(compiler.driver, program).during(compiler.call, &"a program")?;
    let mended = Vec::from_iter(binaries.iter().map(|binary| without_abs(binary)));
    if mended != binaries {
        // SAFETY: they are this driver's own, with each `abs` replaced by what computes the same.
        *program = unsafe { compiler.build_binaries(&mended, &unit.options.for_driver(compiler))? };
    }
    Ok(Some(mended))
}

fn without_abs(assembly: &[u8]) -> Vec<u8> {
    let lines = assembly.split_inclusive(|byte| *byte == b'\n');
    let mut mended = Vec::with_capacity(assembly.len());
    for line in lines {
        let replaced = str::from_utf8(line).ok().and_then(as_maximum);
        mended.extend(replaced.as_ref().map_or(line, String::as_bytes));
    }
    mended
}

/// A line that starts with the `abs` of an integer, as the greater of the value and its negative.
fn as_maximum(line: &str) -> Option<String> {
    let instruction = line.trim_start().strip_prefix("abs.s")?;
    let (bits, operands) = instruction.split_once([' ', '\t'])?;
    let (operands, rest) = operands.split_once(';')?;
    let (result, value) = operands.split_once(',')?;
    Some(format!(
        "{{ .reg .s{bits} %negative; neg.s{bits} %negative,{value}; max.s{bits} {result},{value}, %negative; }}{rest}"
    ))
}

#[test]
fn only_the_abs_of_an_integer_is_replaced() {
    let mended = without_abs(b"\tabs.f32 %f1, %f2;\n\tabs.s16 %rs1, %rs2; // a\n\xff\0");
    let expected = b"\tabs.f32 %f1, %f2;\n{ .reg .s16 %negative; neg.s16 %negative, %rs2; \
                     max.s16 %rs1, %rs2, %negative; } // a\n\xff\0";
    assert_eq!(mended, expected);
}
