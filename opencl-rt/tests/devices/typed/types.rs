//! Each kind of type and parameter reaches the kernel as Rust wrote it.

use std::sync::LazyLock;

use opencl_rt::sys::cl_float3;
use opencl_rt::{Capability, Error, NdRange, Pipe, Svm, SvmKind};

use super::newer::{self, Node};
use super::shapes::{Bits, Body, Kernels, OperationT, Padded, Scene, SceneAnon1Anon1, Wire};
use crate::support::{CONTEXT, Outcome, lacks, queue};

pub static SHAPES: LazyLock<Kernels> = LazyLock::new(|| Kernels::new(&CONTEXT).unwrap());

fn float3(x: f32, y: f32, z: f32) -> cl_float3 {
    let mut vector = cl_float3::from([x, y, 0.0, 0.0]);
    vector[2] = z;
    vector
}

#[test]
fn structs_have_the_devices_layout() -> Outcome {
    let queue = queue();
    let body = Body {
        position: float3(1.0, 2.0, 3.0),
        mass: 2.0,
        ..Default::default()
    };
    let (bodies, mut scaled) = (queue.upload(&[body; 8])?, queue.zeros(8)?);
    SHAPES.scale_mass(&queue, 8, &bodies, &mut scaled, 3.0, 8)?;
    assert_eq!(queue.download(&scaled)?, [Body { mass: 6.0, ..body }; 8]);

    let mut scene = Scene {
        kind: -4,
        bodies: [Body::default(), body],
        in_: OperationT::MULTIPLY,
        length: 9.0,
        step: 10.0,
        ..Default::default()
    };
    (scene.corner.y, scene.histogram[39]) = (5, 8);
    scene.anon1.set_anon1(SceneAnon1Anon1 { low: 1, high: 6 });
    scene.bits.set_number(0.5);
    assert_eq!(scene.bits.word(), 0.5f32.to_bits());
    let (scene, mut out) = (queue.upload(&[scene])?, queue.zeros(10)?);
    SHAPES.read_scene(&queue, 1, &scene, &mut out)?;
    assert_eq!(
        queue.download(&out)?,
        [-4.0, 3.0, 2.0, 5.0, 6.0, 0.5, 7.0, 8.0, 9.0, 10.0]
    );
    Ok(())
}

#[test]
fn packed_and_aligned_structs_and_unions_go_by_pointer_and_by_value() -> Outcome {
    let queue = queue();
    assert_eq!((size_of::<Wire>(), align_of::<Padded>()), (51, 64));
    let first = Wire {
        tag: 7,
        value: [1.0, 2.0, 3.0, 4.0].into(),
        ..Default::default()
    };
    let mut wires = queue.upload(&[first, Wire::default()])?;
    let (mut by, mut bits) = (Padded::default(), Bits::default());
    by.count = 3;
    bits.set_number(1.5);
    SHAPES.repack(&queue, 1, &mut wires, by, bits)?;
    let Wire {
        value, body, tail, ..
    } = queue.download(&wires)?[1];
    assert_eq!((value.s, body.mass, tail), ([3.0, 6.0, 9.0, 12.0], 1.5, 7));
    Ok(())
}

#[test]
fn enums_vectors_halves_arrays_and_bytes_are_arguments() -> Outcome {
    let queue = queue();
    let (a, b, mut out) = (
        float3(1.0, 2.0, 3.0),
        float3(4.0, 4.0, 4.0),
        queue.zeros(1)?,
    );
    for (operation, z) in [
        (OperationT::ADD, 7.0),
        (OperationT::SUBTRACT, -1.0),
        (OperationT::MULTIPLY, 12.0),
    ] {
        SHAPES.combine(&queue, 1, operation, a, b, &mut out)?;
        assert_eq!(queue.download(&out)?[0][2], z);
    }

    let halves = queue.upload(&[0x3800, 0x3C00])?;
    let table = queue.upload(&[[0, 0, 0, 0, 0, 10], [0, 0, 0, 0, 0, 20]])?;
    let (raw, mut out) = (queue.upload(&[100i32, 200])?, queue.zeros(2)?);
    SHAPES.widen(&queue, 2, &halves, &table, &raw.cast()?, -1, 1000, &mut out)?;
    assert_eq!(queue.download(&out)?, [1109.5, 1220.0]);
    Ok(())
}

#[test]
#[rustfmt::skip]
fn names_from_macros_and_keywords_and_any_number_of_parameters_work() -> Outcome {
    let queue = queue();
    let (a, mut b) = (queue.upload(&[1, 2])?, queue.zeros(2)?);
    SHAPES.move_(&queue, 2, &a, &mut b)?;
        SHAPES.add_to(&queue, 2, &a, &mut b)?;
        SHAPES.new_(&queue, 1)?;
        SHAPES.many(&queue, 1, 3, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
            0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 5, &mut b)?;
    assert_eq!(queue.download(&b)?, [503, 4]);
    Ok(())
}

#[test]
fn svm_is_an_argument_like_a_buffer() -> Outcome {
    if lacks(Capability::Svm(SvmKind::Coarse)) {
        return Ok(());
    }
    let queue = queue();
    let from = Svm::upload(&queue, SvmKind::Coarse, &[1, 2])?;
    let mut to = Svm::zeros(&queue, SvmKind::Coarse, 2)?;
    SHAPES.twice(&queue, 2, &mut from.shared(), &mut to)?;
    assert_eq!(queue.download(&to)?, [2, 4]);
    Ok(())
}

#[test]
fn pipes_atomics_and_stored_pointers_work() -> Outcome {
    if lacks(Capability::Pipes) {
        return Ok(());
    }
    let (queue, kernels) = (queue(), newer::Kernels::new(&CONTEXT)?);
    let (mut packets, mut numbers) = (Pipe::new(&CONTEXT, 16)?, Pipe::new(&CONTEXT, 16)?);
    let mut total = queue.zeros(1)?;
    let svm = |node| Svm::upload(&queue, SvmKind::Coarse, &[node]);
    let mut node = Node {
        value: 1000,
        ..Default::default()
    };
    let last = svm(node)?;
    node.next = last.as_raw().addr();
    let first = svm(node)?;
    // SAFETY: the pipes have room, `total` has one element, and the list is passed whole.
    unsafe {
        kernels.produce(&queue, 4, &mut packets, &mut numbers)?;
        kernels.consume(&queue, 4, &packets, &numbers, &mut total)?;
        kernels.follow(&queue, &first, &mut total, &[&last.indirect()])?;
    }
    assert_eq!(queue.download(&total)?, [2 * 6 + 4 + 2000]);
    Ok(())
}

#[test]
fn a_loop_with_a_barrier_ends_after_another_groups_bad_access() -> Outcome {
    // The kernel's file needs them.
    if lacks(Capability::Pipes) {
        return Ok(());
    }
    let (queue, kernels) = (queue(), super::newer::Kernels::new(&CONTEXT)?);
    let (range, steps) = (NdRange::new(64).local(4), queue.upload(&[2])?);
    let (mut good, mut bad) = (queue.zeros(3)?, queue.zeros(3)?);
    kernels.count_in_last_group(&queue, range, 0, &steps, &mut good)?;
    assert_eq!(queue.download(&good)?, [16, 2, 16]);
    kernels.count_in_last_group(&queue, range, 1, &steps, &mut bad)?;
    assert!(matches!(
        queue.finish(),
        Err(Error::OutOfBounds { index: 1, .. })
    ));
    Ok(())
}
