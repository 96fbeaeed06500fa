//! Sums an array in passes: each work-group leaves one number for the next pass.
//!
//! One declaration serves every type of number.

use opencl_rt::{Context, Device, Local, Queue, Result, Scalar, cl_kernels};

const SOURCE: &str = "
kernel void sum(ulong len, global const T *values, global T *sums, local T *partial) {
    size_t i = get_global_id(0), slot = get_local_id(0);
    partial[slot] = i < len ? values[i] : 0;
    for (size_t step = get_local_size(0) / 2; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (slot < step) partial[slot] += partial[slot + step];
    }
    if (slot == 0) sums[get_group_id(0)] = partial[0];
}";

#[cl_kernels(source = SOURCE, generic(T))]
unsafe extern "C" {
    /// Right if `partial` has a power of two of elements, and within its memory for any number.
    #[range(len(sums) * len(partial))]
    #[group(len(partial))]
    #[check(len(sums) == div_ceil(len, len(partial)))]
    safe fn sum(#[len(values)] len: u64, values: &[T], sums: &mut [T], partial: Local<T>);
}

fn sum<T: Scalar>(queue: &Queue, numbers: &[T]) -> Result<T> {
    let kernels = Kernels::<T>::new(queue.context())?;
    let limits = kernels
        .program()
        .kernel("sum")?
        .work_group_info(queue.device())?;
    let group = 1 << limits.max_size.clamp(2, 64).ilog2();

    let mut values = queue.upload(numbers)?;
    while values.len() > 1 {
        let mut sums = queue.zeros(values.len().div_ceil(group))?;
        kernels.sum(queue, &values, &mut sums, Local::new(group))?;
        // The old buffer can go while the kernel still reads it.
        values = sums;
    }
    Ok(queue.download(&values)?[0])
}

fn main() -> Result<()> {
    let queue = Context::new(&Device::best()?)?.queue()?;
    assert_eq!(sum(&queue, &[0.25f32; 1000])?, 250.0);

    let numbers: Vec<u64> = (0..10_000).map(|i| i * i).collect();
    let total = sum(&queue, &numbers)?;
    assert_eq!(total, numbers.iter().sum());
    println!("the squares below 10,000 squared add up to {total}");
    Ok(())
}
