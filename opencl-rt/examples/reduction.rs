//! Sums an array in passes: each work-group leaves one number for the next pass.

use opencl_rt::{Context, Device, Local, NdRange, Result};

const SOURCE: &str = "
kernel void sum(ulong len, global const ulong *values, global ulong *sums, local ulong *partial) {
    size_t i = get_global_id(0), own = get_local_id(0);
    partial[own] = i < len ? values[i] : 0;
    for (size_t step = get_local_size(0) / 2; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (own < step) partial[own] += partial[own + step];
    }
    if (own == 0) sums[get_group_id(0)] = partial[0];
}";

fn main() -> Result<()> {
    let context = Context::new(&Device::best()?)?;
    let queue = context.queue()?;
    let mut sum = context.program(SOURCE).build()?.kernel("sum")?;
    let group = 1
        << sum
            .work_group_info(queue.device())?
            .max_size
            .clamp(2, 64)
            .ilog2();

    let numbers: Vec<u64> = (0..10_000).map(|i| i * i).collect();
    let mut values = queue.upload(&numbers)?;
    while values.len() > 1 {
        let mut sums = queue.zeros::<u64>(values.len().div_ceil(group))?;
        let range = NdRange::new(sums.len() * group).local(group);
        let args = (
            values.len() as u64,
            &values,
            &mut sums,
            Local::<u64>::new(group),
        );
        // SAFETY: the kernel reads `len` values, and has a local element per work-item and a sum per group.
        unsafe { sum.launch(&queue, range, args)? };
        // The old buffer can go while the kernel still reads it.
        values = sums;
    }

    let total = queue.download(&values)?[0];
    assert_eq!(total, numbers.iter().sum());
    println!("the squares below 10,000 squared add up to {total}");
    Ok(())
}
