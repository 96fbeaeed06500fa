//! Range and rect arithmetic that cannot wrap. Drivers' own can, or is missing.

use crate::error::INVALID_VALUE;
use crate::{Error, Result};

#[cold]
fn invalid(detail: String) -> Error {
    Error::new(INVALID_VALUE, detail)
}

/// Checks that `size` bytes at `offset` are some bytes, and lie within the `limit` bytes of `what`.
#[inline]
pub fn range(what: &str, limit: usize, offset: usize, size: usize) -> Result<()> {
    if size == 0 {
        Err(invalid(format!("the range in {what} is empty")))
    } else if offset > limit || size > limit - offset {
        Err(invalid(format!(
            "{size} bytes at offset {offset} pass the end of {what} ({limit} bytes)"
        )))
    } else {
        Ok(())
    }
}

/// Checks that a box is not empty, and lies within `extent`.
pub fn region(extent: [usize; 3], origin: [usize; 3], region: [usize; 3]) -> Result<()> {
    let fits =
        |i: usize| region[i] > 0 && origin[i] <= extent[i] && region[i] <= extent[i] - origin[i];
    if (0..3).all(fits) {
        return Ok(());
    }
    Err(invalid(format!(
        "the region {region:?} at {origin:?} is empty or leaves the image ({extent:?})"
    )))
}

/// The bytes from one row of a rect to the next, and from one slice to the next. In `pitches`, zero
/// means tightly packed. `None` if the rows of one slice are more than any memory holds.
pub fn pitches_of([width, height, _]: [usize; 3], pitches: [usize; 2]) -> Option<[usize; 2]> {
    let row = if pitches[0] == 0 { width } else { pitches[0] };
    let rows = row.checked_mul(height)?;
    Some([row, if pitches[1] == 0 { rows } else { pitches[1] }])
}

/// Checks a rect, whose first dimension counts bytes, against the `limit` bytes of `what`.
/// `pitches` are those of a row and a slice, and zero means tightly packed.
pub fn rect(
    what: &str,
    limit: usize,
    origin: [usize; 3],
    region: [usize; 3],
    pitches: [usize; 2],
) -> Result<()> {
    let refuse = |why: &str| {
        invalid(format!(
            "the region {region:?} at {origin:?} with pitches {pitches:?} {why}"
        ))
    };
    let outside = || refuse(&format!("passes the end of {what} ({limit} bytes)"));
    let [width, height, _] = region;
    if region.contains(&0) {
        return Err(refuse("is empty"));
    }
    let [row, slice] = pitches_of(region, pitches).ok_or_else(outside)?;
    if row < width || slice < row * height {
        return Err(refuse("has rows or slices that overlap"));
    }
    let last = |i: usize, pitch: usize| origin[i].checked_add(region[i] - 1)?.checked_mul(pitch);
    let end = || {
        last(2, slice)?
            .checked_add(last(1, row)?)?
            .checked_add(last(0, 1)?)
    };
    if end().is_some_and(|last_byte| last_byte < limit) {
        Ok(())
    } else {
        Err(outside())
    }
}

/// The product of sizes, or `usize::MAX`, which no memory holds, if it does not fit.
pub fn product(factors: &[usize]) -> usize {
    factors
        .iter()
        .fold(1, |product, &factor| product.saturating_mul(factor))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Small numbers, and those at which arithmetic wraps.
    fn edgy() -> impl Strategy<Value = usize> + Clone {
        prop_oneof![
            12 => 0usize..6,
            3 => 0usize..64,
            1 => (0usize..6).prop_map(|n| usize::MAX - n),
            1 => (1..usize::BITS).prop_map(|n| 1 << n),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 4096,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_range_passes_exactly_when_it_fits(limit in edgy(), offset in edgy(), size in edgy()) {
            let fits = size > 0 && offset as u128 + size as u128 <= limit as u128;
            prop_assert_eq!(range("it", limit, offset, size).is_ok(), fits);
        }

        #[test]
        fn a_region_passes_exactly_when_it_fits(
            extent in [edgy(), edgy(), edgy()],
            origin in [0usize..2, 0usize..2, 0usize..2],
            size in [edgy(), edgy(), edgy()],
        ) {
            let fits = (0..3).all(|i| size[i] > 0 && origin[i] as u128 + size[i] as u128 <= extent[i] as u128);
            prop_assert_eq!(region(extent, origin, size).is_ok(), fits);
        }

        #[test]
        fn a_rect_passes_exactly_when_its_last_byte_fits(
            origin in [edgy(), edgy(), edgy()],
            size in [edgy(), edgy(), edgy()],
            pitches in [prop_oneof![Just(0), edgy()], prop_oneof![Just(0), edgy()]],
        ) {
            let ([x, y, z], [w, h, d]) = (origin.map(|n| n as u128), size.map(|n| n as u128));
            let row = if pitches[0] == 0 { w } else { pitches[0] as u128 };
            let slice = if pitches[1] == 0 { row * h } else { pitches[1] as u128 };
            let max = usize::MAX as u128;
            let valid = w > 0 && h > 0 && d > 0 && row >= w && slice >= row * h && slice <= max;
            let end = valid.then(|| {
                (z + d - 1).saturating_mul(slice).saturating_add((y + h - 1).saturating_mul(row)).saturating_add(x + w)
            });
            match end.and_then(|end| usize::try_from(end).ok()) {
                Some(end) => {
                    prop_assert!(rect("it", end, origin, size, pitches).is_ok());
                    prop_assert!(rect("it", end - 1, origin, size, pitches).is_err());
                }
                None => prop_assert!(rect("it", usize::MAX, origin, size, pitches).is_err()),
            }
        }
    }
}
