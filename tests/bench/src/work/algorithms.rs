//! Each algorithm beside a device copy, three beside Boost.Compute, and a CPU's sort beside rayon's.

use std::ffi::c_int;
use std::time::Duration;

use opencl_rt::algorithms::{self, Number};
use opencl_rt::bytemuck::pod_collect_to_vec;
use opencl_rt::sys::{cl_command_queue, cl_mem};
use opencl_rt::{Buffer, Queue};
use rayon::slice::ParallelSliceMut;

use crate::Result;
use crate::race::{race, time};
use crate::report::{Report, Target, seconds, table};
use crate::rig::{Rig, noise};

unsafe extern "C" {
    fn boost_sum(queue: cl_command_queue, buffer: cl_mem, count: usize, total: &mut u32) -> c_int;
    fn boost_scan(queue: cl_command_queue, buffer: cl_mem, count: usize) -> c_int;
    fn boost_sort(queue: cl_command_queue, buffer: cl_mem, count: usize) -> c_int;
}

const BUDGET: Duration = Duration::from_millis(300);

#[derive(Clone, Copy, Debug)]
enum Work {
    Sum,
    Scan,
    Sort,
}

/// Races one piece of work after another against the same device copy.
struct Bench<'a> {
    queue: &'a Queue,
    copied: [Buffer<u32>; 2],
    report: &'a mut Report,
    is_gpu: bool,
    lines: Vec<String>,
}

impl Bench<'_> {
    /// `work` gets a fresh copy of `input` each time, and must have waited when it returns. `check`
    /// gets that copy and the result.
    fn row<T: Number, R>(
        &mut self,
        (name, limit): (&str, Option<f64>),
        input: &[T],
        mut work: impl FnMut(&mut Buffer<T>) -> Result<R>,
        check: impl FnOnce(Vec<T>, R) -> Result<bool>,
    ) -> Result {
        let (queue, [from, to]) = (self.queue, &mut self.copied);
        let (original, mut buffer) = (queue.upload(input)?, queue.upload(input)?);
        let result = work(&mut buffer)?;
        if !check(queue.download(&buffer)?, result)? {
            return Err(format!("{name} gave a wrong result").into());
        }
        let [copied, worked] = race(BUDGET, 1, |contender| {
            queue.copy(&original, &mut buffer)?;
            queue.finish()?;
            time(|| match contender {
                0 => finished(queue, queue.copy(from, to)),
                _ => work(&mut buffer).map(drop),
            })
        })?;
        let name = format!("{name} of 2^{}", input.len().ilog2());
        let times = [&copied, &worked].map(seconds).join(" | ");
        self.lines.push(format!("| {name} | {times} |"));
        let target = limit.filter(|_| self.is_gpu).map(Target::AtMost);
        let what = format!("{name}: time ÷ a device copy's");
        self.report.ratio(&what, worked.over(&copied), target);
        Ok(())
    }

    fn sort<T: Number + Ord>(&mut self, name: &str, limit: f64, keys: &[T]) -> Result {
        let queue = self.queue;
        let work = |keys: &mut Buffer<T>| finished(queue, algorithms::sort(queue, keys));
        self.row((name, Some(limit)), keys, work, |found, ()| {
            Ok(found == sorted(keys))
        })
    }
}

fn finished<T>(queue: &Queue, result: opencl_rt::Result<T>) -> Result<T> {
    queue.finish()?;
    Ok(result?)
}

fn sorted<T: Ord + Copy + Send>(keys: &[T]) -> Vec<T> {
    let mut keys = keys.to_vec();
    keys.par_sort_unstable();
    keys
}

pub fn run(rig: &Rig, report: &mut Report) -> Result {
    let len = if rig.is_gpu { 1 << 26 } else { 1 << 22 };
    let (queue, input) = (&rig.context.queue()?, noise(len, 1));
    if !rig.is_gpu {
        against_rayon(queue, report)?;
    }
    let mut bench = Bench {
        queue,
        copied: [queue.upload(&input)?, queue.zeros(len)?],
        report,
        is_gpu: rig.is_gpu,
        lines: Vec::new(),
    };
    selections(&mut bench, &input)?;
    sorts(&mut bench, &input)?;
    // Boost.Compute comes last: once C code has a handle, the pool serves only exact sizes.
    for (work, limit) in [(Work::Sum, 0.65), (Work::Scan, 1.8), (Work::Sort, 15.0)] {
        let expected = on_host(work, input.clone());
        let check = |all, total: Option<u32>| Ok(total.map_or(all, |sum| vec![sum]) == expected);
        let name = format!("{work:?}");
        bench.row(
            (&name, Some(limit)),
            &input,
            |x| ours(work, queue, x),
            check,
        )?;
        let name = format!("Boost.Compute's {work:?}");
        bench.row((&name, None), &input, |x| boost(work, queue, x), check)?;
    }
    let copy = format!("Copy of 2^{}", len.ilog2());
    table(&format!("Work | {copy} | Time"), &bench.lines);
    Ok(())
}

fn selections(bench: &mut Bench<'_>, input: &[u32]) -> Result {
    let queue = bench.queue;
    let flags = queue.upload(&Vec::from_iter(input.iter().map(|x| x & 1)))?;
    bench.row(
        ("compact", Some(2.0)),
        input,
        |x| finished(queue, algorithms::compact(queue, x, &flags)),
        |x, kept| {
            Ok(x.into_iter()
                .filter(|x| x & 1 == 1)
                .eq(queue.download(&kept)?))
        },
    )?;
    let (bins, mut counts) = (Vec::from_iter(input.iter().map(|x| x % 256)), [0; 256]);
    bins.iter().for_each(|bin| counts[*bin as usize] += 1);
    bench.row(
        ("histogram", Some(1.0)),
        &bins,
        |x| Ok(algorithms::histogram(queue, x, 256)?),
        |_, found| Ok(queue.download(&found)? == counts),
    )?;
    let floats = Vec::from_iter(input.iter().map(|x| *x as f32));
    let greatest = floats.iter().copied().fold(0.0, f32::max);
    let first = floats.iter().position(|x| *x == greatest);
    bench.row(
        ("arg_max", Some(0.7)),
        &floats,
        |x| Ok(algorithms::arg_max(queue, x)?),
        |_, found| Ok(found == first.zip(Some(greatest))),
    )?;
    let mean = |x: &[f32]| x.iter().map(|x| f64::from(*x)).sum::<f64>() / x.len() as f64;
    bench.row(
        ("fill_random", Some(0.7)),
        &floats,
        |x| finished(queue, algorithms::fill_random(queue, x, 1)),
        |x, ()| Ok((mean(&x) - 0.5).abs() < 1e-3),
    )
}

fn sorts(bench: &mut Bench<'_>, input: &[u32]) -> Result {
    let queue = bench.queue;
    bench.sort("Sort", 0.15, &input[..1 << 10])?;
    bench.sort("Sort", 0.8, &input[..1 << 20])?;
    let wide: Vec<u64> = pod_collect_to_vec(&noise(2 * input.len(), 2));
    bench.sort("Sort of u64", 40.0, &wide)?;
    let mut values = queue.upload(input)?;
    let mut first_values = None;
    let work = |keys: &mut Buffer<u32>| {
        finished(queue, algorithms::sort_by_key(queue, keys, &mut values))?;
        // Only the first call is checked, and it is not timed.
        match first_values.replace(()) {
            None => Ok(queue.download(&values)?),
            Some(()) => Ok(Vec::new()),
        }
    };
    let check = |keys, values| Ok(keys == sorted(input) && keys == values);
    bench.row(("sort_by_key", Some(22.0)), input, work, check)
}

fn against_rayon(queue: &Queue, report: &mut Report) -> Result {
    let mut lines = Vec::new();
    for power in [20, 22, 24] {
        let input = noise(1 << power, 1);
        let (mut host, mut device) = (input.clone(), queue.upload(&input)?);
        let [runtime, rayon] = race(BUDGET, 1, |contender| {
            host.copy_from_slice(&input);
            queue.write(&mut device, &input)?;
            time(|| match contender {
                0 => finished(queue, algorithms::sort(queue, &mut device)),
                _ => {
                    host.par_sort_unstable();
                    Ok(())
                }
            })
        })?;
        lines.push(format!(
            "| 2^{power} | {} | {} |",
            seconds(&runtime),
            seconds(&rayon)
        ));
        let what = format!("Sort of 2^{power}: time ÷ rayon's");
        report.ratio(&what, runtime.over(&rayon), Some(Target::AtMost(1.0)));
    }
    table("Keys | Sort | rayon's `par_sort_unstable`", &lines);
    Ok(())
}

fn on_host(work: Work, mut numbers: Vec<u32>) -> Vec<u32> {
    match work {
        Work::Sum => return vec![numbers.into_iter().fold(0, u32::wrapping_add)],
        Work::Scan => (1..numbers.len())
            .for_each(|at| numbers[at] = numbers[at].wrapping_add(numbers[at - 1])),
        Work::Sort => numbers.par_sort_unstable(),
    }
    numbers
}

/// Returns the sum, if that is the work.
fn ours(work: Work, queue: &Queue, buffer: &mut Buffer<u32>) -> Result<Option<u32>> {
    Ok(match work {
        Work::Sum => Some(algorithms::sum(queue, buffer)?),
        Work::Scan => finished(
            queue,
            algorithms::inclusive_scan(queue, buffer).map(|()| None),
        )?,
        Work::Sort => finished(queue, algorithms::sort(queue, buffer).map(|()| None))?,
    })
}

fn boost(work: Work, queue: &Queue, buffer: &mut Buffer<u32>) -> Result<Option<u32>> {
    let (raw, count, buffer, mut total) = (queue.as_raw(), buffer.len(), buffer.as_raw(), 0);
    // SAFETY: the handles are live, the buffer has `count` elements, and no other queue uses it.
    let (status, total) = unsafe {
        match work {
            Work::Sum => (boost_sum(raw, buffer, count, &mut total), Some(total)),
            Work::Scan => (boost_scan(raw, buffer, count), None),
            Work::Sort => (boost_sort(raw, buffer, count), None),
        }
    };
    if status != 0 {
        return Err(format!("Boost.Compute failed in {work:?}").into());
    }
    // A sum has been waited for already.
    total.map_or_else(|| finished(queue, Ok(None)), |sum| Ok(Some(sum)))
}
