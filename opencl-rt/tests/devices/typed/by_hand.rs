//! Declarations that a person wrote.

use opencl_rt::{Capability, ClType, Float, Padding, Result, cl_kernels, sys};

use crate::support::{CONTEXT, Outcome, lacks, queue};

const AXPY: &str = "
typedef T real;
kernel void axpy(uint n, real a, global const real *x, global T *y) { y[get_global_id(0)] += a * x[get_global_id(0)]; }";

#[cl_kernels(source = AXPY, name = Axpy, generic(T: Float))]
unsafe extern "C" {
    #[range(n)]
    safe fn axpy(#[len(x, y)] n: u32, a: T, x: &[T], y: &mut [T]);
}

fn axpy<T: Float>(a: T, x: T, y: T) -> Result<T> {
    let queue = queue();
    let mut y = queue.upload(&[y])?;
    Axpy::new(&CONTEXT)?.axpy(&queue, a, &queue.upload(&[x])?, &mut y)?;
    Ok(queue.download(&y)?[0])
}

#[test]
fn one_declaration_serves_both_floats() -> Outcome {
    assert_eq!(axpy(2.0f32, 1e-10, 1.0)?, 1.0);
    if !lacks(Capability::Double) {
        assert_eq!(axpy(2.0f64, 1e-10, 1.0)?, 1.0 + 2e-10);
    }
    Ok(())
}

#[derive(Clone, Copy, Default, ClType)]
#[repr(C)]
struct Particle {
    at: [f32; 4],
    r#type: u16,
    _gap: Padding<2>,
    #[c_name("electricCharge")]
    charge: Coulomb,
    _end: Padding<8>,
}

#[derive(Clone, Copy, Default, ClType)]
#[repr(transparent)]
struct Coulomb(f32);

const LOOSE: &str = "
struct particle { float3 at; ushort type; float electricCharge; };
kernel void step(constant struct particle *allParticles, global float4 *out, float2 shift) {
    *out = (float4)(allParticles->at.z, allParticles->type, allParticles->electricCharge, shift.y);
}
#define type nothing
#define particle nothing";

#[cl_kernels(source = LOOSE)]
extern "C" {
    fn step(all_particles: &[Particle], out: &mut [sys::cl_float4], shift: [f32; 2]);
}

#[test]
fn a_person_need_not_spell_names_and_types_as_the_kernel_does() -> Outcome {
    let queue = queue();
    let particle = Particle {
        at: [1.0, 2.0, 3.0, 0.0],
        r#type: 4,
        charge: Coulomb(5.0),
        ..Default::default()
    };
    let (particles, mut out) = (queue.upload(&[particle])?, queue.zeros(1)?);
    // SAFETY: the kernel touches one element of each.
    unsafe { Kernels::new(&CONTEXT)?.step(&queue, 1, &particles, &mut out, [0.0, 6.0])? };
    assert_eq!(queue.download(&out)?[0].s, [3.0, 4.0, 5.0, 6.0]);
    Ok(())
}
