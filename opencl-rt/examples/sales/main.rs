//! Filters, groups, counts and ranks a table of sales on the device. Its only kernel is one line
//! of arithmetic, in `gpu.cl`.
//!
//! `cargo run --example sales --features algorithms`

mod gpu;

use std::cmp::Reverse;

use opencl_rt::algorithms::{
    arg_max, arg_sort, compact, fill_random, gather, histogram, sort_by_key, sum_by_key,
};
use opencl_rt::{Context, Device, Result};

const SALES: usize = 10_000;
const SHOPS: usize = 256;
const LARGE: u16 = 50_000;

fn main() -> Result<()> {
    let context = Context::new(&Device::best()?)?;
    let (queue, kernels) = (&context.queue()?, gpu::Kernels::new(&context)?);

    // The table has two columns: the shop that made each sale, and its price.
    let (mut shops, mut cents) = (queue.zeros::<u8>(SALES)?, queue.zeros::<u16>(SALES)?);
    fill_random(queue, &mut shops, 1)?;
    fill_random(queue, &mut cents, 2)?;

    // Filter. The amount of a small sale is 0, so the amounts serve as flags too.
    let mut amounts = queue.zeros(SALES)?;
    kernels.keep_large(queue, &cents, LARGE, &mut amounts)?;
    let mut sellers = compact(queue, &shops, &amounts)?;
    let mut amounts = compact(queue, &amounts, &amounts)?;

    // Count.
    let counts = histogram(queue, &sellers, SHOPS)?;
    let (busiest, count) = arg_max(queue, &counts)?.expect("there are shops");
    println!(
        "Shop {busiest} made {count} of {} large sales",
        sellers.len()
    );

    // Group.
    sort_by_key(queue, &mut sellers, &mut amounts)?;
    let (sellers, totals) = sum_by_key(queue, &sellers, &amounts)?;

    // Rank. Only the three best come back to the host.
    let order = arg_sort(queue, &totals)?;
    let best = order.slice(order.len().saturating_sub(3)..)?;
    let best_shops = queue.download(&gather(queue, &sellers, &best)?)?;
    let best_totals = queue.download(&gather(queue, &totals, &best)?)?;
    let ranking = Vec::from_iter(best_totals.into_iter().zip(best_shops).rev());
    for (total, shop) in &ranking {
        println!("Shop {shop} took {total} cents in them");
    }

    // The same on the host.
    let (mut counts, mut totals) = ([0; SHOPS], [0; SHOPS]);
    let table = queue
        .download(&shops)?
        .into_iter()
        .zip(queue.download(&cents)?);
    for (shop, cents) in table.filter(|(_, cents)| *cents >= LARGE) {
        counts[usize::from(shop)] += 1;
        totals[usize::from(shop)] += u32::from(cents);
    }
    let mut expected = Vec::from_iter(totals.into_iter().zip(0..=u8::MAX));
    expected.sort_by_key(|entry| Reverse(*entry));
    assert_eq!(ranking, expected[..3]);
    assert_eq!(
        (counts[busiest], counts.iter().max()),
        (count, Some(&count))
    );
    Ok(())
}
