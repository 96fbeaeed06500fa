//! An n-body simulation whose struct `Body` comes from the kernel's own header.
//!
//! After an edit to `nbody.cl` or `body.h` that Rust must know of, run
//! `opencl-sys-gen kernels nbody.cl --out nbody.rs`. Until then the load says what differs.

mod nbody;

use std::f32::consts::TAU;

use nbody::{Body, Kernels};
use opencl_rt::{Context, Device, Result};

const PLANETS: usize = 31;
const STEPS: usize = 100;

/// Light planets on a circle of radius 1, at the speed that keeps them there.
fn planet(turns: f32) -> Body {
    let (sin, cos) = (turns * TAU).sin_cos();
    Body {
        position: [cos, sin, 0.0, 0.0].into(),
        velocity: [-sin, cos, 0.0, 0.0].into(),
        mass: 1e-7,
        ..Default::default()
    }
}

fn main() -> Result<()> {
    let context = Context::new(&Device::best()?)?;
    let (queue, kernels) = (context.queue()?, Kernels::new(&context)?);

    let starts = Vec::from_iter((0..PLANETS).map(|i| i as f32 / PLANETS as f32));
    let mut bodies = Vec::from_iter(starts.iter().copied().map(planet));
    bodies.push(Body {
        mass: 1.0,
        ..Default::default()
    });

    let (mut before, mut after) = (queue.upload(&bodies)?, queue.zeros(bodies.len())?);
    let dt = TAU / 4.0 / STEPS as f32;
    for _ in 0..STEPS {
        kernels.advance(&queue, &before, &mut after, dt, 1e-6)?;
        std::mem::swap(&mut before, &mut after);
    }

    for (body, start) in queue.download(&before)?.iter().zip(starts) {
        let ([x, y, ..], [to_x, to_y, ..]) = (body.position.s, planet(start + 0.25).position.s);
        assert!((x - to_x).hypot(y - to_y) < 0.03, "{body:?}");
    }
    println!("{PLANETS} planets went a quarter of the way round their sun");
    Ok(())
}
