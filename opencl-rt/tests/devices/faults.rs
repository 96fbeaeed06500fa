//! Workarounds for one driver's faults, forced on every driver so that each run tries them.

use opencl_rt::sys::api::__private::with_fault;
use opencl_rt::{Context, Error, FastPath};

use crate::builds::STORE;
use crate::support::*;

fn context_with(fault: Fault) -> Context {
    let uncached = builder().fast_path(FastPath::Cache, false);
    // SAFETY: the workarounds of this file only rewrite source, and copy memory.
    unsafe { with_fault(fault, || uncached.build()) }.unwrap()
}

#[test]
fn dropped_warnings_come_from_a_second_build() -> Outcome {
    let context = context_with(Fault::DropsWarnings);
    let quiet = context.program(STORE).define("VALUE", 1);
    assert!(!quiet.build()?.log()?.contains("OPENCL_RT"));
    let source = format!("#warning mind the gap\n#define VALUE 3\n{STORE}");
    let log = context.program(source).build()?.log()?;
    assert!(
        log.contains("mind the gap") && !log.contains("OPENCL_RT"),
        "{log}"
    );
    assert!(matches!(
        context.program("#error no").build(),
        Err(Error::Build { .. })
    ));
    Ok(())
}

#[test]
fn a_sub_buffer_is_passed_as_a_copy() -> Outcome {
    let context = context_with(Fault::IgnoresOffsetOfArgument);
    let (queue, program) = (context.queue()?, context.program(SOURCE).build()?);
    let (ones, all) = (queue.upload(&[1u32; 2])?, queue.zeros::<u32>(2048)?);
    let (mut mix_in, part) = (program.kernel("mix_in")?, all.sub_buffer(1024..1026)?);
    // The second launch is like the first, and must not take the short path.
    for target in [&all, &part, &part] {
        // SAFETY: two work-items touch two elements of each buffer.
        unsafe { mix_in.launch(&queue, 2, (1u32, &ones, target))? };
    }
    let found = queue.download(&all)?;
    assert_eq!([found[1], found[2], found[1025], found[1026]], [1, 0, 2, 0]);
    Ok(())
}
