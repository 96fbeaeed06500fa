//! Safe calls on programs, kernels and queues in a random order. Any may fail; none may crash.
//!
//! `OPENCL_RT_SEEDS=100..200` runs other seeds, and with `--nocapture` each call is printed first.

use std::ops::Range;

use opencl_rt_sys::api::*;
use opencl_rt_tests::rig::{Rig, platform_named};

use crate::skipped;

const DEFAULT_SEEDS: Range<u64> = 0..4;
const STEPS: usize = 120;

/// No two define one name, since Oclgrind ends the process when a link finds one twice.
const SOURCES: [&str; 5] = [
    "kernel void a(global int *x) { *x = 1; } kernel void b(int y) {}",
    "int f(int); kernel void c(global int *x) { *x = f(1); }",
    "int f(int x) { return x; }",
    "kernel void d() { not C }",
    "\n",
];
const KERNELS: [&str; 4] = ["a", "b", "c", "absent"];
const OPTIONS: [&str; 5] = [
    "",
    "",
    "-cl-kernel-arg-info",
    "-cl-opt-disable",
    "-no-such-option",
];
const LINK_OPTIONS: [&str; 4] = ["", "", "-create-library", "-no-such-option"];

/// SplitMix64, so that a seed means the same calls everywhere.
struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let bits = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (bits ^ bits >> 31) as usize % limit
    }

    fn pick<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        items.get(self.below(items.len().max(1)))
    }

    fn drop_one<T>(&mut self, items: &mut Vec<T>) -> Option<bool> {
        let index = self.below(items.len().max(1));
        (index < items.len())
            .then(|| drop(items.swap_remove(index)))
            .map(|()| true)
    }

    fn closure(&mut self) -> Option<Box<Notify>> {
        let ask = |program: Option<&Program>| {
            _ = program.map(|program| get_program_info(program, info::PROGRAM_BINARY_SIZES));
        };
        (self.below(4) == 0).then(|| Box::new(ask) as _)
    }
}

type Notify = dyn FnOnce(Option<&Program>) + Send;

struct World {
    rig: Rig,
    random: Random,
    /// Each with one bit for every source that is in it.
    programs: Vec<(Program, u32)>,
    kernels: Vec<Kernel>,
    queues: Vec<CommandQueue>,
    events: Vec<Event>,
}

impl World {
    /// Starts with a built program, its kernels and two compiled objects, which few random orders
    /// would reach.
    fn new(platform: Platform, seed: u64) -> Self {
        let rig = Rig::on(platform).unwrap();
        let create = |index: usize| {
            let program = create_program_with_source(&rig.context, &[SOURCES[index]]);
            (program.unwrap(), 1 << index)
        };
        let programs = Vec::from([0, 1, 2].map(create));
        build_program(&programs[0].0, &[], "", None).unwrap();
        for (object, _) in &programs[1..] {
            compile_program(object, &[], "", &[], &[], None).unwrap();
        }
        Self {
            random: Random(seed),
            kernels: create_kernels_in_program(&programs[0].0).unwrap(),
            programs,
            queues: vec![rig.queue.clone()],
            events: Vec::new(),
            rig,
        }
    }
}

/// Keeps what a call made, and tells whether it succeeded.
fn keep<T>(list: &mut Vec<T>, made: Result<T>) -> Option<bool> {
    Some(made.map(|object| list.push(object)).is_ok())
}

/// A call tells whether it succeeded, or gives `None` if there is no object to make it on.
type Call = fn(&mut World) -> Option<bool>;

/// Each call with how often it is chosen.
const CALLS: [(&str, usize, Call); 18] = [
    ("create a program", 2, |world| {
        let index = world.random.below(SOURCES.len());
        let program = create_program_with_source(&world.rig.context, &[SOURCES[index]]);
        keep(
            &mut world.programs,
            program.map(|program| (program, 1 << index)),
        )
    }),
    (
        "build",
        4,
        |World {
             random, programs, ..
         }| {
            let ((program, _), options) = (random.pick(programs)?, random.pick(&OPTIONS)?);
            println!("  {program:?} {options}");
            Some(build_program(program, &[], options, random.closure()).is_ok())
        },
    ),
    (
        "compile",
        5,
        |World {
             random, programs, ..
         }| {
            let ((program, _), options) = (random.pick(programs)?, random.pick(&OPTIONS)?);
            let count = random.below(4) / 3;
            let headers = vec![random.pick(programs)?.0.clone(); count];
            println!("  {program:?} {options} {headers:?}");
            let names = &["x.h"][..count];
            Some(compile_program(program, &[], options, &headers, names, random.closure()).is_ok())
        },
    ),
    (
        "link",
        6,
        |World {
             rig,
             random,
             programs,
             ..
         }| {
            let (first, sources) = random.pick(programs)?.clone();
            let second = random
                .pick(programs)
                .filter(|(_, others)| sources & others == 0);
            let second = second.filter(|_| random.below(2) == 0).cloned();
            let sources = sources | second.as_ref().map_or(0, |(_, others)| *others);
            let inputs = Vec::from_iter(
                [first]
                    .into_iter()
                    .chain(second.map(|(program, _)| program)),
            );
            let options = random.pick(&LINK_OPTIONS)?;
            println!("  {inputs:?} {options}");
            let linked = link_program(&rig.context, &[], options, &inputs, random.closure());
            keep(programs, linked.map(|program| (program, sources)))
        },
    ),
    (
        "ask a program",
        5,
        |World {
             rig,
             random,
             programs,
             ..
         }| {
            let (program, _) = random.pick(programs)?;
            macro_rules! ask {
            ($function:ident($($argument:expr),*), $key:ident) => {
                if random.below(2) == 0 {
                    println!("  {program:?} {}", stringify!($key));
                    _ = $function($($argument,)* info::$key);
                }
            };
        }
            each_key!(ProgramInfo, ask, get_program_info(program));
            each_key!(
                ProgramBuildInfo,
                ask,
                get_program_build_info(program, &rig.device)
            );
            Some(true)
        },
    ),
    (
        "clone a program",
        1,
        |World {
             random, programs, ..
         }| {
            let clone = random.pick(programs)?.clone();
            keep(programs, Ok(clone))
        },
    ),
    ("drop a program", 2, |world| {
        world.random.drop_one(&mut world.programs)
    }),
    (
        "create a kernel",
        3,
        |World {
             random,
             programs,
             kernels,
             ..
         }| {
            let ((program, _), name) = (random.pick(programs)?, random.pick(&KERNELS)?);
            println!("  {program:?} {name}");
            keep(kernels, create_kernel(program, name))
        },
    ),
    (
        "create all kernels",
        2,
        |World {
             random,
             programs,
             kernels,
             ..
         }| {
            let (program, _) = random.pick(programs)?;
            println!("  {program:?}");
            Some(
                create_kernels_in_program(program)
                    .map(|all| kernels.extend(all))
                    .is_ok(),
            )
        },
    ),
    (
        "ask a kernel",
        2,
        |World {
             rig,
             random,
             kernels,
             ..
         }| {
            let (kernel, index) = (random.pick(kernels)?, random.below(3) as u32);
            let device = (random.below(2) == 0).then_some(&rig.device);
            macro_rules! ask {
            ($function:ident($($argument:expr),*), $key:ident) => {
                _ = $function($($argument,)* info::$key)
            };
        }
            each_key!(KernelInfo, ask, get_kernel_info(kernel));
            each_key!(KernelArgInfo, ask, get_kernel_arg_info(kernel, index));
            each_key!(
                KernelWorkGroupInfo,
                ask,
                get_kernel_work_group_info(kernel, device)
            );
            Some(true)
        },
    ),
    (
        "take a kernel's program",
        1,
        |World {
             random,
             programs,
             kernels,
             ..
         }| {
            let program = get_kernel_info(random.pick(kernels)?, info::KERNEL_PROGRAM);
            keep(programs, program.map(|program| (program, u32::MAX)))
        },
    ),
    ("drop a kernel", 2, |world| {
        world.random.drop_one(&mut world.kernels)
    }),
    (
        "create a queue",
        1,
        |World {
             rig,
             random,
             queues,
             ..
         }| {
            let flags = CommandQueueProperties::from_raw(random.below(4) as u64);
            keep(
                queues,
                create_command_queue(&rig.context, &rig.device, flags),
            )
        },
    ),
    (
        "enqueue",
        3,
        |World {
             rig,
             random,
             queues,
             events,
             ..
         }| {
            let (queue, mut event) = (random.pick(queues)?, None);
            let (waits, slot) = (
                Vec::from_iter(random.pick(events).cloned()),
                Some(&mut event),
            );
            let enqueued = match random.below(3) {
                0 => enqueue_marker_with_wait_list(queue, &waits, slot),
                1 => enqueue_barrier_with_wait_list(queue, &waits, slot),
                _ => {
                    enqueue_fill_buffer(queue, &rig.buffer(&[0u8; 64]), &[1u8], 0, 64, &waits, slot)
                }
            };
            keep(events, enqueued.map(|()| event.unwrap()))
        },
    ),
    ("flush or finish", 1, |World { random, queues, .. }| {
        let ends = [flush, finish];
        let end = random.pick(&ends)?;
        Some(end(random.pick(queues)?).is_ok())
    }),
    ("wait and ask", 1, |World { random, events, .. }| {
        let event = random.pick(events)?;
        let waited = wait_for_events(std::slice::from_ref(event));
        macro_rules! ask {
            ($function:ident, $key:ident) => {
                _ = $function(event, info::$key)
            };
        }
        each_key!(EventInfo, ask, get_event_info);
        each_key!(ProfilingInfo, ask, get_event_profiling_info);
        Some(waited.is_ok())
    }),
    ("drop a queue", 1, |world| {
        world.random.drop_one(&mut world.queues)
    }),
    ("drop an event", 1, |world| {
        world.random.drop_one(&mut world.events)
    }),
];

fn seeds() -> Range<u64> {
    let Ok(range) = std::env::var("OPENCL_RT_SEEDS") else {
        return DEFAULT_SEEDS;
    };
    let (start, end) = range.split_once("..").expect("OPENCL_RT_SEEDS is a range");
    start.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn no_order_of_calls_crashes() {
    let rig = Rig::chosen();
    let by_default = seeds() == DEFAULT_SEEDS;
    // Oclgrind prints a fatal error for a kernel that is not whole, which `cargo xtask ci` would
    // take for a bad access.
    if skipped(
        by_default && rig.is("oclgrind"),
        "the run on PoCL tries this on Oclgrind",
    ) {
        return;
    }
    run_seeds(rig.platform);
    if let Some(oclgrind) = platform_named("oclgrind").filter(|_| by_default && rig.is("portable"))
    {
        run_seeds(oclgrind);
    }
}

fn run_seeds(platform: Platform) {
    let weighted = CALLS
        .iter()
        .flat_map(|call| std::iter::repeat_n(call, call.1));
    let (calls, mut succeeded) = (Vec::from_iter(weighted), Vec::new());
    for seed in seeds() {
        let mut world = World::new(platform, seed);
        for step in 0..STEPS {
            let (name, _, call) = world.random.pick(&calls).unwrap();
            println!("seed {seed}, step {step}: {name}");
            let outcome = call(&mut world);
            println!("  {outcome:?}, {:?}", world.programs.last());
            succeeded.extend((outcome == Some(true)).then_some(*name));
        }
        // Whatever went wrong before, the context still works.
        assert_eq!(world.rig.contents::<u8>(&world.rig.buffer(&[7u8])), [7]);
    }
    let never = CALLS.iter().filter(|(name, ..)| !succeeded.contains(name));
    let never = Vec::from_iter(never.map(|(name, ..)| *name));
    assert!(
        never.is_empty() || seeds() != DEFAULT_SEEDS,
        "these never succeeded: {never:?}"
    );
}
