//! The scheduler against simulated in-order queues.

use std::sync::Mutex;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::users::MAX_READERS;
use super::*;

const QUEUES: usize = MAX_READERS + 2;

/// For each queue, how many of its commands have certainly run. It stands for an event too.
type Clock = [usize; QUEUES];

struct Queue {
    index: usize,
    /// What its next command comes after.
    clock: Mutex<Clock>,
}

struct Simulation {
    usage: Usage<Queue, Clock>,
    queues: Vec<Arc<Queue>>,
    markers: usize,
    barriers: usize,
}

/// An enqueued command.
struct Sent {
    queue: usize,
    clock: Clock,
}

impl Sent {
    fn follows(&self, earlier: &Self) -> bool {
        self.clock[earlier.queue] >= earlier.clock[earlier.queue]
    }
}

fn read(object: Range<usize>) -> Use {
    Use {
        object,
        writes: false,
    }
}

fn write(object: Range<usize>) -> Use {
    Use {
        object,
        writes: true,
    }
}

impl Simulation {
    fn new() -> Self {
        let queue = |index| Queue {
            index,
            clock: Mutex::default(),
        };
        Self {
            usage: Usage::new(),
            queues: (0..QUEUES).map(|index| Arc::new(queue(index))).collect(),
            markers: 0,
            barriers: 0,
        }
    }

    /// Enqueues a command that does not use the allocation.
    fn other_work(&self, queue: usize) -> Sent {
        let mut clock = self.queues[queue].clock.lock().unwrap();
        clock[queue] += 1;
        Sent {
            queue,
            clock: *clock,
        }
    }

    /// Does what `submit` does, short path included.
    fn submit(&mut self, index: usize, command: &Use, with_event: bool) -> Sent {
        let queue = self.queues[index].clone();
        if !with_event && self.usage.is_repeat(&queue, command) {
            return self.other_work(index);
        }
        let marker = &mut |source: &Queue| {
            self.markers += 1;
            Ok(*source.clock.lock().unwrap())
        };
        for (source, event) in self.usage.predecessors(&queue, command, marker).unwrap() {
            assert_ne!(source.index, index, "a queue is in order with itself");
            self.barriers += 1;
            let mut clock = queue.clock.lock().unwrap();
            *clock = std::array::from_fn(|at| clock[at].max(event[at]));
        }
        let sent = self.other_work(index);
        let event = with_event.then_some(&sent.clock);
        self.usage.record(&queue, command, event, &mut Vec::new());
        sent
    }
}

#[test]
fn conflicting_commands_are_always_ordered() {
    let object = prop_oneof![
        Just(WHOLE),
        (0..6usize, 1..4usize).prop_map(|(start, len)| start..start + len),
    ];
    let queue = prop_oneof![0..3usize, 0..QUEUES];
    let step = (queue, object, prop::bool::weighted(0.15), any::<bool>());
    let config = Config {
        rng_seed: RngSeed::Fixed(11),
        failure_persistence: None,
        ..Config::default()
    };
    let check = |steps: Vec<(usize, Range<usize>, bool, bool)>| {
        let (mut simulation, mut past) = (Simulation::new(), Vec::<(Use, Sent)>::new());
        for (queue, object, writes, with_event) in steps {
            let command = Use { object, writes };
            let sent = simulation.submit(queue, &command, with_event);
            for (earlier, at) in &past {
                prop_assert!(!earlier.conflicts_with(&command) || sent.follows(at));
            }
            past.push((command, sent));
        }
        Ok(())
    };
    let steps = prop::collection::vec(step, 1..150);
    TestRunner::new(config).run(&steps, check).unwrap();
}

#[test]
fn one_queue_needs_no_marker_and_no_barrier() {
    let mut simulation = Simulation::new();
    for step in 0..12 {
        simulation.submit(
            0,
            &Use {
                object: WHOLE,
                writes: step % 3 == 0,
            },
            step % 4 == 0,
        );
    }
    assert_eq!((simulation.markers, simulation.barriers), (0, 0));
}

#[test]
fn readers_follow_the_writer_and_not_each_other() {
    let mut simulation = Simulation::new();
    let written = simulation.submit(0, &write(WHOLE), true);
    let reads = [0, 1, 2].map(|queue| simulation.submit(queue, &read(WHOLE), false));
    assert!(reads.iter().all(|read| read.follows(&written)));
    assert!(!reads[1].follows(&reads[0]) && !reads[2].follows(&reads[1]));
    simulation.submit(1, &read(WHOLE), false);
    assert_eq!((simulation.markers, simulation.barriers), (0, 2));
}

#[test]
fn disjoint_sub_buffers_do_not_wait_for_each_other() {
    let mut simulation = Simulation::new();
    for parent in [write(WHOLE), write(WHOLE), read(WHOLE)] {
        let before = simulation.submit(0, &parent, !parent.writes);
        let low = simulation.submit(0, &write(0..4), false);
        let high = simulation.submit(1, &write(4..8), false);
        assert!(high.follows(&before) && !high.follows(&low));
        assert!(
            simulation
                .usage
                .is_repeat(&simulation.queues[1], &write(4..8))
        );
    }
}

#[test]
fn a_new_sub_buffer_does_not_wait_for_later_work_of_its_parents_queue() {
    let mut simulation = Simulation::new();
    let filled = simulation.submit(0, &write(WHOLE), false);
    let marker = &mut |source: &Queue| Ok(*source.clock.lock().unwrap());
    simulation
        .usage
        .prepare_sub_buffer(&(4..8), marker)
        .unwrap();
    let later = simulation.other_work(0);
    let high = simulation.submit(1, &write(4..8), false);
    assert!(high.follows(&filled) && !high.follows(&later));
}

#[test]
fn many_sub_buffers_cost_one_barrier_per_queue() {
    let mut simulation = Simulation::new();
    for part in 0..20_000 {
        simulation.submit(part % 2, &write(part..part + 1), part % 3 == 0);
    }
    simulation.submit(2, &write(WHOLE), false);
    assert_eq!((simulation.markers, simulation.barriers), (2, 2));
    assert_eq!(simulation.usage.users.values().count(), 1);
}

#[test]
fn the_record_lets_go_of_queues_and_stays_bounded() {
    let mut simulation = Simulation::new();
    for queue in 0..QUEUES {
        simulation.submit(queue, &read(WHOLE), false);
        assert!(simulation.usage.queues().len() <= MAX_READERS);
    }
    let (mut dismissed, held) = (Vec::new(), simulation.usage.queues().len());
    (simulation.usage).record(&simulation.queues[0], &write(WHOLE), None, &mut dismissed);
    assert_eq!(
        (dismissed.len(), simulation.usage.queues().len()),
        (held, 1)
    );
}

#[test]
fn host_work_holds_back_only_what_conflicts_with_it() {
    let mut simulation = Simulation::new();
    simulation.submit(0, &write(WHOLE), false);
    let Simulation { usage, queues, .. } = &mut simulation;
    assert!(usage.is_repeat(&queues[0], &write(WHOLE)));
    usage.begin_host_work((Worker::Caller, read(0..4)));
    let commands = [read(WHOLE), write(4..8), write(3..5), write(WHOLE)];
    let waits = commands
        .each_ref()
        .map(|command| usage.must_wait_for_host(command));
    assert_eq!(waits, [false, false, true, true]);
    assert!(
        usage.is_repeat(&queues[0], &read(WHOLE)) && !usage.is_repeat(&queues[0], &write(WHOLE))
    );
    usage.end_host_work(&(Worker::Caller, read(0..4)));
    assert!(usage.is_repeat(&queues[0], &write(WHOLE)));
}

#[test]
fn borrows_refuse_only_overlaps_and_leave_nothing_behind() {
    let mut simulation = Simulation::new();
    simulation.submit(0, &write(WHOLE), false);
    let Simulation { usage, queues, .. } = &mut simulation;
    assert!(usage.is_repeat(&queues[0], &write(WHOLE)));
    let borrows = [
        (Borrower::ReadMap, 0..4),
        (Borrower::ReadMap, 2..6),
        (Borrower::WriteMap, 8..9),
    ];
    borrows
        .iter()
        .for_each(|(who, bytes)| usage.begin_borrow(*who, bytes));
    assert!(!usage.is_repeat(&queues[0], &write(WHOLE)));
    let refuses = |usage: &Usage<_, _>, at: usize, writes| {
        usage.conflicting_borrow(&(at..at + 1), writes).is_some()
    };
    let refused = |usage: &Usage<_, _>, writes| {
        Vec::from_iter((0..10).filter(|&at| refuses(usage, at, writes)))
    };
    assert_eq!(
        (refused(usage, false), refused(usage, true)),
        (vec![8], vec![0, 1, 2, 3, 4, 5, 8])
    );
    usage.end_borrow(Borrower::ReadMap, &(0..4));
    assert_eq!(refused(usage, true), [2, 3, 4, 5, 8]);
    borrows[1..]
        .iter()
        .for_each(|(who, bytes)| usage.end_borrow(*who, bytes));
    assert!(refused(usage, true).is_empty() && usage.is_repeat(&queues[0], &write(WHOLE)));
}
