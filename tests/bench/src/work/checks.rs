//! What the checks cost: ten common kernels as written, as they run by default, and with every check.

use std::time::Duration;

use opencl_rt::{Buffer, Context, FastPath, Local, NdRange, Queue};

use super::common::{GROUP, Kernels, TILE};
use crate::Result;
use crate::race::{race, time, verify};
use crate::report::{Report, Target, seconds, table};
use crate::rig::{Rig, noise};

/// Each kernel, and whether a launch proves all of its accesses.
const KERNELS: [(&str, bool); 10] = [
    ("saxpy", true),
    ("Stencil", true),
    ("Convolution, 9 by 9", true),
    ("Transpose", true),
    ("Matrix product", true),
    ("Tiled matrix product", true),
    ("Sparse product", false),
    ("Histogram", false),
    ("n-body", true),
    ("Reduction", true),
];
/// The launches of one turn on a GPU, so that the wait at its end counts for little.
const BATCH: usize = 32;
/// The numbers in a row of the sparse matrix.
const ROW: usize = 16;

/// The memory of all launches in one context. Where it lies changes a time by more than a check does.
struct Operands {
    queue: Queue,
    x: Buffer<f32>,
    starts: Buffer<i32>,
    columns: Buffer<i32>,
    out: Buffer<f32>,
    /// That of the square arrays, which all kernels' sizes follow from.
    side: usize,
}

impl Operands {
    fn new(context: &Context, side: usize) -> Result<Self> {
        let (queue, random, rows) = (context.queue()?, noise(side * side, 1), side * side / ROW);
        let near = |(i, bits): (usize, &u32)| ((i / ROW + *bits as usize % 4096) % rows) as i32;
        Ok(Self {
            x: queue.upload(&Vec::from_iter(
                random
                    .iter()
                    .map(|bits| (bits >> 8) as f32 / (1 << 24) as f32),
            ))?,
            starts: queue.upload(&Vec::from_iter((0..=rows).map(|row| (row * ROW) as i32)))?,
            columns: queue.upload(&Vec::from_iter(random.iter().enumerate().map(near)))?,
            out: queue.zeros(side * side)?,
            queue,
            side,
        })
    }

    fn launch(&mut self, kernels: &Kernels, kernel: usize) -> opencl_rt::Result<()> {
        let Self {
            queue,
            x,
            starts,
            columns,
            out,
            side,
        } = self;
        let (len, side, n, bodies) = (*side * *side, *side, *side / 4, *side * 4);
        let tiles = |side| NdRange::new([side; 2]).local([TILE as usize; 2]);
        let groups = |len| NdRange::new(len).local(GROUP as usize);
        match kernel {
            0 => kernels.saxpy(queue, len, 0.5, x, out),
            1 => kernels.stencil(queue, tiles(side), side as i32, side as i32, x, out),
            2 => kernels.convolution(
                queue,
                tiles(side / 2),
                side as i32 / 2,
                side as i32 / 2,
                x,
                x,
                out,
            ),
            3 => kernels.transpose(queue, tiles(side), side as i32, x, out),
            4 => kernels.product(queue, tiles(n), n as i32, x, x, out),
            5 => kernels.tiled_product(queue, tiles(n), n as i32, x, x, out),
            6 => kernels.sparse_product(queue, len / ROW, starts, columns, x, x, out),
            7 => kernels.histogram(queue, groups(len / 64), len as i32, x, &mut out.cast()?),
            8 => kernels.nbody(
                queue,
                groups(bodies),
                bodies as i32,
                &x.cast()?,
                &mut out.cast()?,
            ),
            _ => kernels.reduction(queue, groups(len), x, out, Local::new(GROUP as usize)),
        }
    }

    /// The bits that one launch leaves in zeroed memory.
    fn result(&mut self, kernels: &Kernels, kernel: usize) -> Result<Vec<u32>> {
        self.queue.fill(&mut self.out, 0.0)?;
        self.launch(kernels, kernel)?;
        Ok(self.queue.download(&self.out.cast()?)?)
    }
}

pub fn run(rig: &Rig, report: &mut Report) -> Result {
    let side = if rig.is_gpu { 4096 } else { 1024 };
    let strict = Context::builder(std::slice::from_ref(&rig.device))
        .fast_path(FastPath::Proofs, false)
        .build()?;
    // SAFETY: the checked contenders make the same launches, and find no bad access.
    let written = unsafe { Kernels::with_options(&rig.context, |program| program)? };
    let contenders = [written, Kernels::new(&rig.context)?, Kernels::new(&strict)?];
    let mut operands = [
        Operands::new(&rig.context, side)?,
        Operands::new(&strict, side)?,
    ];
    let (mut lines, mut products, mut worst_proved) = (Vec::new(), [1.0; 2], 0.0f64);
    for (kernel, (name, is_proved)) in KERNELS.into_iter().enumerate() {
        let expected = operands[1].result(&contenders[2], kernel)?;
        for kernels in &contenders[..2] {
            verify::<Kernels>(name, &operands[0].result(kernels, kernel)?, &expected)?;
        }
        let [written, checked @ ..] = race::<3>(Duration::from_secs(1), 1, |index| {
            let (kernels, operands) = (&contenders[index], &mut operands[index / 2]);
            let mut turn = |launches| -> Result {
                (0..launches).try_for_each(|_| operands.launch(kernels, kernel))?;
                Ok(operands.queue.finish()?)
            };
            // A GPU takes a moment to switch between contexts.
            turn(1)?;
            let launches = if rig.is_gpu { BATCH } else { 2 };
            Ok(time(|| turn(launches))? / launches as f64)
        })?;
        let [by_default, strict] = checked.map(|timing| timing.over(&written));
        products = [products[0] * by_default, products[1] * strict];
        worst_proved = worst_proved.max(if is_proved { by_default } else { 0.0 });
        lines.push(format!(
            "| {name} | {} | {by_default:.3} | {strict:.3} |",
            seconds(&written)
        ));
    }
    table(
        "Kernel | As written | By default ÷ that | With every check ÷ that",
        &lines,
    );
    let [by_default, strict] = products.map(|product| product.powf(0.1));
    report.ratio(
        "The slowest proved kernel: time ÷ as written",
        worst_proved,
        Some(Target::AtMost(1.02)),
    );
    let target = Target::AtMost(if rig.is_gpu { 1.03 } else { 1.1 });
    report.ratio(
        "Ten kernels, geometric mean: time ÷ as written",
        by_default,
        Some(target),
    );
    report.ratio(
        "The same with every check",
        strict,
        rig.is_gpu.then_some(Target::AtMost(1.25)),
    );

    let [written, checked] = race(Duration::from_secs(1), 8, |index| {
        time(|| {
            let Operands {
                queue,
                starts,
                columns,
                x,
                out,
                ..
            } = &mut operands[0];
            contenders[index].sparse_product(queue, 64, starts, columns, x, x, out)?;
            Ok(queue.finish()?)
        })
    })?;
    let what = "A small launch with a check left, and its wait: µs more than as written";
    report.ratio(what, 1e6 * (checked.median - written.median), None);
    first_load(report)
}

/// A load that no cache has seen, each in a process of its own.
fn first_load(report: &mut Report) -> Result {
    let [written, checked] = race(Duration::ZERO, 1, |is_checked| {
        let (mut child, cache) = (
            std::process::Command::new(std::env::current_exe()?),
            tempfile::tempdir()?,
        );
        for variable in ["OPENCL_RT_CACHE_DIR", "POCL_CACHE_DIR", "CUDA_CACHE_PATH"] {
            child.env(variable, cache.path());
        }
        let output = child
            .args([format!("--{CHILD}"), is_checked.to_string()])
            .output()?;
        Ok(String::from_utf8(output.stdout)?.trim().parse()?)
    })?;
    let what = format!(
        "First load of the ten, against {} as written",
        seconds(&written)
    );
    report.ratio(&what, checked.over(&written), Some(Target::AtMost(1.5)));
    Ok(())
}

/// The option with which the benchmark runs itself for one first load.
pub const CHILD: &str = "first-load";

pub fn child(is_checked: bool) -> Result {
    let context = Context::new(&opencl_rt::Device::best()?)?;
    let seconds = time(|| {
        match is_checked {
            true => Kernels::new(&context)?,
            // SAFETY: nothing is launched.
            false => unsafe { Kernels::with_options(&context, |program| program)? },
        };
        Ok(())
    })?;
    println!("{seconds}");
    Ok(())
}
