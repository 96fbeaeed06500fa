//! What words fill in and refuse, and launches from several threads.

use std::sync::LazyLock;
use std::thread;

use opencl_rt::{
    AddressingMode, Capability, ChannelOrder, ChannelType, Coordinates, FilterMode, Image,
    ImageFormat, ImageShape, Local, Queue, Sampler, info,
};

use super::types::SHAPES;
use super::words::Kernels;
use crate::support::{CONTEXT, DEVICE, Outcome, builder, lacks, lacks_times, queue, refused};

static WORDS: LazyLock<Kernels> = LazyLock::new(|| Kernels::new(&CONTEXT).unwrap());

#[test]
fn counts_and_ranges_are_filled_in() -> Outcome {
    let queue = queue();
    let (x, mut y) = (queue.upload(&[1.0, 2.0, 3.0])?, queue.upload(&[1.0; 3])?);
    WORDS.saxpy(&queue, 2.0, &x, &mut y)?;
    WORDS.saxpy(&queue, 2.0, &queue.zeros(0)?, &mut queue.zeros(0)?)?;
    assert_eq!(queue.download(&y)?, [3.0, 5.0, 7.0]);

    let (matrix, mut out) = (queue.upload(&[1, 2, 3, 4, 5, 6, 99])?, queue.zeros(6)?);
    WORDS.transpose(&queue, 2, 3, &matrix, &mut out)?;
    assert_eq!(queue.download(&out)?, [1, 4, 2, 5, 3, 6]);

    let mut sums = queue.zeros(2)?;
    WORDS.sum_groups(&queue, &out, &mut sums, Local::new(4))?;
    assert_eq!(queue.download(&sums)?, [12, 9]);

    let mut ids = queue.zeros(8)?;
    WORDS.local_ids(&queue, &mut ids)?;
    assert_eq!(queue.download(&ids)?, [0, 1, 2, 3, 0, 1, 2, 3]);

    WORDS.gather(&queue, &queue.upload(&[6, 0])?, &matrix, &mut out)?;
    assert_eq!(queue.download(&out)?[..3], [99, 1, 2]);
    Ok(())
}

#[test]
fn a_launch_that_breaks_a_word_is_refused_and_writes_nothing() -> Outcome {
    let queue = queue();
    let (five, mut six) = (queue.upload(&[1; 5])?, queue.zeros(6)?);
    refused!(
        WORDS.add(&queue, &five, &five, &mut six),
        InvalidInput,
        "Kernels::add: `len(a)` is 5 and `len(sum)` is 6"
    );
    let (long, mut sum) = (queue.upload(&[1; 256])?, queue.zeros(256)?);
    refused!(
        WORDS.add(&queue, &long, &long, &mut sum),
        InvalidInput,
        "is 256, which `n: u8` cannot hold"
    );

    refused!(
        WORDS.transpose(&queue, 2, 3, &five, &mut six),
        InvalidInput,
        "`len(in_) >= rows * columns`",
        "5 and 6"
    );
    refused!(
        WORDS.transpose(&queue, 1, 5, &five, &mut six),
        InvalidInput,
        "`rows * columns == len(out)`"
    );
    refused!(
        WORDS.transpose(&queue, -2, -3, &long, &mut six),
        InvalidInput,
        "`rows * columns` is negative"
    );
    refused!(
        WORDS.sum_groups(&queue, &five, &mut six, Local::new(0)),
        InvalidInput,
        "divides by zero"
    );
    refused!(
        WORDS.sum_groups(&queue, &long, &mut six, Local::new(4)),
        InvalidInput,
        "6 and 64"
    );
    refused!(
        WORDS.sum_groups(&queue, &five, &mut six, Local::new(usize::MAX)),
        WorkSize,
        "local memory"
    );
    refused!(
        WORDS.local_ids(&queue, &mut six.cast()?),
        InvalidInput,
        "[4] does not divide the range [6]"
    );

    let foreign = builder().build()?.queue()?.zeros(6)?;
    refused!(
        WORDS.transpose(&queue, 2, 3, &foreign, &mut six),
        WrongContext
    );
    assert_eq!(
        (queue.download(&six)?, queue.download(&sum)?),
        (vec![0; 6], vec![0; 256])
    );
    Ok(())
}

#[test]
fn a_safe_kernel_refuses_memory_that_overlaps_what_it_writes() -> Outcome {
    let queue = queue();
    let step = DEVICE.info(info::DEVICE_MEM_BASE_ADDR_ALIGN)? as usize / 8 / size_of::<f32>();
    let all = queue.upload(&vec![1.0f32; 3 * step])?;
    let words = "`x` and `y` share memory";
    let (front, mut back) = (all.sub_buffer(..2 * step)?, all.sub_buffer(step..)?);
    refused!(
        WORDS.saxpy(&queue, 1.0, &front, &mut back),
        InvalidInput,
        words
    );

    let (first, mut last) = (all.sub_buffer(..step)?, all.sub_buffer(2 * step..)?);
    WORDS.saxpy(&queue, 1.0, &first, &mut last)?;
    assert_eq!(queue.download(&all)?[2 * step - 1..=2 * step], [1.0, 2.0]);
    let (twice, mut sum) = (queue.upload(&[4])?, queue.zeros(1)?);
    WORDS.add(&queue, &twice, &twice, &mut sum)?;
    assert_eq!(queue.download(&sum)?, [8]);
    Ok(())
}

#[test]
fn a_shared_buffer_goes_to_a_pointer_that_is_not_const() -> Outcome {
    let queue = queue();
    let (from, mut to) = (queue.upload(&[1, 2])?, queue.zeros(2)?);
    SHAPES.twice(&queue, 2, &mut from.shared(), &mut to)?;
    SHAPES.twice(&queue, 2, &mut to.shared(), &mut to.shared())?;
    assert_eq!(queue.download(&to)?, [4, 8]);
    let _mapped = queue.map(&from)?;
    let behind_a_map = SHAPES.twice(&queue, 2, &mut to, &mut from.shared());
    refused!(behind_a_map, InUse);
    Ok(())
}

#[test]
fn images_give_their_sizes() -> Outcome {
    if lacks(Capability::Images) {
        return Ok(());
    }
    let queue = queue();
    let format = ImageFormat {
        channel_order: ChannelOrder::RGBA,
        channel_type: ChannelType::UNSIGNED_INT8,
    };
    let sampler = Sampler::new(
        &CONTEXT,
        Coordinates::Pixels,
        AddressingMode::CLAMP,
        FilterMode::NEAREST,
    )?;
    let from = Image::upload(&queue, ImageShape::D2([2, 1]), format, &[[1u8; 4], [2; 4]])?;
    let blank = |shape| Image::<[u8; 4]>::zeros(&queue, shape, format);
    let mut to = blank(ImageShape::D2([2, 1]))?;
    WORDS.mirror(&queue, &from, &sampler, &mut to)?;
    assert_eq!(queue.download(&to)?, [[2; 4], [1; 4]]);
    let (mut tall, mut line) = (blank(ImageShape::D2([2, 2]))?, blank(ImageShape::D1(2))?);
    refused!(
        WORDS.mirror(&queue, &from, &sampler, &mut tall),
        InvalidInput,
        "`height(to)` is 2"
    );
    refused!(
        WORDS.mirror(&queue, &from, &sampler, &mut line),
        ArgumentType,
        "image2d_t"
    );
    Ok(())
}

#[test]
fn a_launch_returns_its_event() -> Outcome {
    let queue = Queue::builder(&CONTEXT).profiling(true).build()?;
    let (x, mut y) = (queue.upload(&[1.0; 64])?, queue.zeros(64)?);
    let event = WORDS.saxpy_with_event(&queue, 3.0, &x, &mut y)?;
    event.wait()?;
    if !lacks_times() {
        let times = event.profile()?;
        assert!(times.started <= times.ended && !times.ended.is_zero());
    }
    assert_eq!(queue.download(&y)?, [3.0; 64]);
    Ok(())
}

#[test]
fn threads_share_one_set_of_kernels() {
    let shared = queue();
    thread::scope(|scope| {
        for id in 1..=4u8 {
            let (kernels, queue) = (WORDS.clone(), if id > 2 { queue() } else { shared.clone() });
            scope.spawn(move || {
                let len = usize::from(id);
                let (x, mut y) = (
                    queue.upload(&vec![1.0; len]).unwrap(),
                    queue.zeros(len).unwrap(),
                );
                for _ in 0..300 {
                    kernels.saxpy(&queue, id.into(), &x, &mut y).unwrap();
                }
                assert_eq!(
                    queue.download(&y).unwrap(),
                    vec![300.0 * f32::from(id); len]
                );
            });
        }
    });
}
