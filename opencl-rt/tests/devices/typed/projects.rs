//! Constants that Rust can see, those that it chooses, and the version of OpenCL C.

use opencl_rt::{Result, cl_kernels, info};

use super::constants::{self as gpu, Constants, Job, Kernels};
use crate::support::{CONTEXT, DEVICE, Outcome, queue, refused};

fn with(constants: Constants) -> Result<Kernels> {
    Kernels::with_constants(&CONTEXT, constants)
}

#[test]
fn the_sources_numbers_have_their_c_types() {
    assert_eq!((gpu::MARGIN, gpu::LEAST), (2u32, i64::MIN));
    assert_eq!((gpu::FIRST, gpu::queue_, gpu::count), (-1i32, 0i32, 3u8));
    assert_eq!((gpu::THIRD, gpu::FAR), (1.0f32 / 3.0, f32::NEG_INFINITY));
}

#[test]
fn constants_reach_the_device_and_the_words() -> Outcome {
    let queue = queue();
    let chosen = Constants {
        tile: 5,
        scale: 1e-30,
        offset: i64::MIN,
    };
    let default = Constants {
        tile: 2,
        scale: 0.5,
        offset: -1,
    };
    for (kernels, constants) in [(Kernels::new(&CONTEXT)?, default), (with(chosen)?, chosen)] {
        let (mut out, tile) = (queue.zeros(4)?, i64::from(constants.tile));
        kernels.report(&queue, &mut out)?;
        let scale = constants.scale.to_bits().into();
        assert_eq!(
            queue.download(&out)?,
            [tile, scale, constants.offset, tile + 2]
        );

        let row = constants.tile as u32 + gpu::MARGIN;
        let mut ids = queue.zeros(row as usize)?;
        kernels.reverse(&queue, Job::default(), [0; 4].into(), &mut ids, 0)?;
        assert_eq!(queue.download(&ids)?, Vec::from_iter((0..row).rev()));
    }
    Ok(())
}

#[test]
fn a_refusal_gives_the_values_and_advice_that_a_method_can_take() -> Outcome {
    let (queue, kernels) = (queue(), Kernels::new(&CONTEXT)?);
    let (mut ids, mut job) = (queue.zeros(4)?, Job::default());
    (job.size[1], job.packed.type_) = (9, 6);
    refused!(
        kernels.reverse(&queue, job, [0, 0, 7, 0].into(), &mut ids, 0),
        InvalidInput,
        "the sides are 7 and 6; `job.size[1]` is 9, `steps[2]` is 7, `self::count` is 3"
    );
    job.packed.type_ = -6;
    refused!(
        kernels.reverse(&queue, job, [0; 4].into(), &mut ids, 0),
        InvalidInput,
        "`job.packed.type_` is -6"
    );
    let uneven = kernels.in_fours(&queue, 6);
    refused!(uneven, WorkSize, "4 does not divide 6; the `range` word");
    Ok(())
}

#[test]
fn a_constant_changes_no_size_or_type_behind_the_back_of_a_proof() -> Outcome {
    let (queue, offset) = (queue(), 100 << 32);
    let (kernels, mut out) = (
        with(Constants {
            offset,
            ..Default::default()
        })?,
        queue.zeros(2)?,
    );
    kernels.look_up(&queue, 2, &mut out)?;
    assert_eq!(queue.download(&out)?, [0, 3]);
    kernels.look_up(&queue, 20, &mut out)?;
    refused!(
        queue.finish(),
        OutOfBounds,
        "element 20 of `TABLE`, which has 8"
    );
    Ok(())
}

#[test]
fn a_constant_that_cannot_be_used_is_an_error() {
    let empty = Constants {
        tile: 0,
        ..Default::default()
    };
    refused!(with(empty), Build, "constants.cl:17:");
    // SAFETY: nothing is loaded.
    let defined = unsafe { Kernels::with_options(&CONTEXT, |program| program.define("TILE", 3)) };
    refused!(defined, InvalidInput, "only `with_constants`");
}

#[test]
fn the_version_of_opencl_c_is_one_that_the_device_has() -> Outcome {
    #[cl_kernels(
        source = "kernel void count(global atomic_int *sum) {
            atomic_fetch_add_explicit(sum, ctz(8), memory_order_relaxed, memory_scope_work_group);
        }",
        standards = ["3.0", "2.0"],
        name = Newer,
    )]
    unsafe extern "C" {
        #[range(4)]
        #[group(4)]
        #[check(len(sum) == 1)]
        safe fn count(#[c_type("atomic_int")] sum: &mut [i32]);
    }
    if DEVICE.info(info::DEVICE_VERSION)?.starts_with("OpenCL 1.") {
        refused!(Newer::new(&CONTEXT), Build, "atomic_int");
        return Ok(());
    }
    let kernels = Newer::new(&CONTEXT)?;
    let queue = queue();
    let mut sum = queue.zeros(1)?;
    kernels.count(&queue, &mut sum)?;
    assert_eq!(queue.download(&sum)?, [12]);
    Ok(())
}
