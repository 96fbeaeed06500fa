//! Blurs an image and writes it as a PNG.
//!
//! The file is `opencl-rt-blur.png` in the temporary folder.
//!
//! `gpu.rs` comes from `opencl-sys-gen kernels gpu.cl --out gpu.rs`.

mod gpu;

use std::error::Error;
use std::fs::File;

use gpu::Kernels;
use opencl_rt::{
    AddressingMode, ChannelOrder, ChannelType, Context, Coordinates, Device, FilterMode, Image,
    ImageFormat, ImageShape, Sampler,
};

const WIDTH: usize = 96;
const HEIGHT: usize = 64;

/// A chequerboard over a gradient, whose edges go on for ever.
fn pattern(x: isize, y: isize) -> [u8; 4] {
    let (x, y) = (
        x.clamp(0, WIDTH as isize - 1),
        y.clamp(0, HEIGHT as isize - 1),
    );
    [
        if (x / 8 + y / 8) % 2 == 0 { 255 } else { 0 },
        2 * x as u8,
        3 * y as u8,
        255,
    ]
}

fn blurred(x: isize, y: isize) -> [u8; 4] {
    let around = |channel: usize| {
        (0..9).map(move |i| u32::from(pattern(x + i % 3 - 1, y + i / 3 - 1)[channel]))
    };
    std::array::from_fn(|channel| (around(channel).sum::<u32>() / 9) as u8)
}

fn paint(pixel: fn(isize, isize) -> [u8; 4]) -> Vec<[u8; 4]> {
    (0..WIDTH * HEIGHT)
        .map(|i| pixel((i % WIDTH) as isize, (i / WIDTH) as isize))
        .collect()
}

fn main() -> Result<(), Box<dyn Error>> {
    let context = Context::new(&Device::best()?)?;
    let queue = context.queue()?;
    let kernels = Kernels::new(&context)?;

    let shape = ImageShape::D2([WIDTH, HEIGHT]);
    let format = ImageFormat {
        channel_order: ChannelOrder::RGBA,
        channel_type: ChannelType::UNSIGNED_INT8,
    };
    let sharp = Image::upload(&queue, shape, format, &paint(pattern))?;
    let mut soft = Image::<[u8; 4]>::zeros(&queue, shape, format)?;
    let edges = Sampler::new(
        &context,
        Coordinates::Pixels,
        AddressingMode::CLAMP_TO_EDGE,
        FilterMode::NEAREST,
    )?;

    kernels.blur(&queue, &sharp, &edges, &mut soft)?;
    let pixels = queue.download(&soft)?;
    assert!(pixels == paint(blurred), "the device and the CPU disagree");

    let path = std::env::temp_dir().join("opencl-rt-blur.png");
    let mut encoder = png::Encoder::new(File::create(&path)?, WIDTH as u32, HEIGHT as u32);
    encoder.set_color(png::ColorType::Rgba);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels.as_flattened())?;
    writer.finish()?;
    println!("wrote {}", path.display());
    Ok(())
}
