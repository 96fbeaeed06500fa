//! Builds and runs the program that the argument names. Prints whether it came from the cache,
//! its result and its log, a line each.

use opencl_rt::{Buffer, Context, Device, Error, Result};

const STORE: &str = "#warning mind the gap
kernel void store(global int *out, int add) { *out = VALUE + add; }";

fn main() -> Result<()> {
    let context = Context::new(&Device::best()?)?;
    let builder = match std::env::args().nth(1).unwrap().as_str() {
        "plain" => context.program(STORE.replace("VALUE", "1")),
        "options" => context
            .program(STORE)
            .define("ONE", 1)
            .define("VALUE", "(ONE+OTHER)")
            .option("-DOTHER=1")
            .option("-cl-mad-enable"),
        "spaced define" => context.program(STORE).define("VALUE", "(1 + 2)"),
        "file" => context.program_from_file("main.cl").include_dir("library"),
        "header" => context
            .program(format!("#include \"value.h\"\n{STORE}"))
            .header("value.h", "#define VALUE 5"),
        other => panic!("no program is named {other}"),
    };
    let program = builder.build()?;
    let (queue, mut store) = (context.queue()?, program.kernel("store")?);
    let mut out: Buffer<i32> = queue.zeros(1)?;
    let mut floats: Buffer<f32> = queue.zeros(1)?;
    // SAFETY: the kernel writes four bytes, and both buffers have that many.
    unsafe {
        for wrong in [
            store.launch(&queue, 1, (&mut floats, 10_i32)).err(),
            store.launch(&queue, 1, (&mut out, 10_f32)).err(),
        ] {
            assert!(
                matches!(wrong, Some(Error::ArgumentType { .. })),
                "{wrong:?}"
            );
        }
        store.launch(&queue, 1, (&mut out, 10_i32))?;
    }
    let result = queue.download(&out)?[0];
    println!("{}\n{result}\n{:?}", program.is_cached(), program.log()?);
    Ok(())
}
