//! Whether the runtime's cost for each of many things stays the same when there are more of them.

use std::time::Duration;

use opencl_rt::{Arg, Buffer, Pinned, Program, Queue};

use crate::Result;
use crate::race::{race, time};
use crate::report::{Report, Target};
use crate::rig::Rig;

const FACTOR: usize = 10;

pub fn run(rig: &Rig, report: &mut Report) -> Result {
    let queue = rig.context.queue()?;
    let mut compare =
        |what: &str, few: usize, turn: &mut dyn FnMut(usize, usize) -> Result<f64>| -> Result {
            let counts = [few, FACTOR * few];
            let each = |side: usize| Ok(turn(side, counts[side])? / counts[side] as f64);
            let [with_few, with_many] = race(Duration::from_secs(1), 1, each)?;
            let what = format!("{what}: time for each of {} ÷ of {few}", counts[1]);
            report.ratio(&what, with_many.over(&with_few), Some(Target::AtMost(2.0)));
            Ok(())
        };

    let build = |source: String| rig.context.program(source).build();
    let mut kernels = [
        build(with_buffers(40))?.kernel("k")?,
        build(with_buffers(400))?.kernel("k")?,
    ];
    let buffers = (0..400)
        .map(|_| queue.zeros::<u32>(1))
        .collect::<opencl_rt::Result<Vec<_>>>()?;
    let references = Vec::from_iter(&buffers);
    let args = Vec::from_iter(references.iter().map(|buffer| buffer as &dyn Arg));
    compare("Buffer arguments", 40, &mut |side, count| {
        queue.finish()?;
        time(|| {
            for _ in 0..20 {
                // SAFETY: the kernel does nothing.
                unsafe { kernels[side].launch(&queue, 1, &args[..count]) }?;
            }
            Ok(())
        })
    })?;

    let buffer = queue.zeros::<u32>(20_000)?;
    compare("Live maps", 2000, &mut |_, count| {
        time(|| live_maps(&queue, &buffer, count))
    })?;
    compare("Live pinned arrays", 500, &mut |_, count| {
        let make = |_| Pinned::<u32>::zeros(&rig.context, 1);
        time(|| {
            Ok((0..count)
                .map(make)
                .collect::<opencl_rt::Result<Vec<_>>>()
                .map(drop)?)
        })
    })?;

    let source = "kernel void add(global const uint *row, global uint *sum) { *sum += *row; }";
    let (mut add, _idle) = (build(source.into())?.kernel("add")?, rig.context.queue()?);
    compare(
        "Launches on rows, beside a second queue",
        2000,
        &mut |_, count| {
            let (matrix, sum) = (queue.zeros::<u32>(count * 1000)?, queue.zeros::<u32>(1)?);
            time(|| {
                for row in matrix.chunks(1000)? {
                    // SAFETY: one work-item touches one element of each.
                    unsafe { add.launch(&queue, 1, (&row, &sum)) }?;
                }
                Ok(queue.finish()?)
            })
        },
    )?;

    let programs = [
        rig.context.program(with_kernels(200)).build()?,
        rig.context.program(with_kernels(2000)).build()?,
    ];
    compare("Kernels by name", 200, &mut |side, count| {
        time(|| every_kernel(&programs[side], count))
    })
}

fn with_buffers(count: usize) -> String {
    let parameters = Vec::from_iter((0..count).map(|index| format!("global uint *p{index}")));
    format!("kernel void k({}) {{}}", parameters.join(", "))
}

fn with_kernels(count: usize) -> String {
    (0..count)
        .map(|index| format!("kernel void k{index}(int a) {{}}\n"))
        .collect()
}

fn live_maps(queue: &Queue, buffer: &Buffer<u32>, count: usize) -> Result {
    let views = (0..count)
        .map(|at| buffer.slice(at..=at))
        .collect::<opencl_rt::Result<Vec<_>>>()?;
    let maps = views.iter().map(|view| queue.map(view));
    Ok(maps.collect::<opencl_rt::Result<Vec<_>>>().map(drop)?)
}

fn every_kernel(program: &Program, count: usize) -> Result {
    Ok((0..count).try_for_each(|index| program.kernel(&format!("k{index}")).map(drop))?)
}
