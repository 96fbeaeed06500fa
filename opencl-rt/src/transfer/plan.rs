//! Which commands move the elements of a region. Nothing here calls the driver.

use std::ptr;
use std::sync::Arc;

use crate::alloc::{Grid, ImageLayout, Region};
use crate::command::{Command, Direction, Transfer};
use crate::submit::Access;
use crate::util::overlap;

/// Elements in host memory.
#[derive(Clone, Copy)]
pub(crate) struct HostRegion {
    /// From the first element to the last.
    pub(super) bytes: *mut [u8],
    /// The bytes' layout, which has the sides of the device's box. `None` if they have no gaps.
    pub(super) grid: Option<Grid>,
}

/// The two sides of a transfer, which have as many elements.
#[derive(Clone, Copy)]
pub(crate) struct Route<'a> {
    pub(super) direction: Direction,
    pub(super) region: Region<'a>,
    /// It has a grid only if the region is in a buffer.
    pub(super) host: HostRegion,
    /// Whether a map that has borrowed the region makes the transfer.
    pub(super) is_by_borrower: bool,
}

impl<'a> Route<'a> {
    /// `host` has the region's elements, packed.
    #[inline]
    pub(crate) fn new(direction: Direction, region: Region<'a>, host: *const [u8]) -> Self {
        assert_eq!(host.len(), region.grid.byte_len());
        let (bytes, grid) = (host.cast_mut(), None);
        Self {
            direction,
            region,
            host: HostRegion { bytes, grid },
            is_by_borrower: false,
        }
    }

    /// The route to the box `grid`, if one command can take it. `span` is the box with its gaps.
    pub(super) fn to_box(
        direction: Direction,
        region: Region<'a>,
        span: *const [u8],
        grid: Grid,
    ) -> Option<Self> {
        if grid.is_contiguous() {
            return Some(Self::new(direction, region, span));
        }
        let (device, grid) = region.grid.with_same_sides(grid)?;
        region.in_buffer().map(|_| Self {
            direction,
            region: region.with(device),
            host: HostRegion {
                bytes: span.cast_mut(),
                grid: Some(grid),
            },
            is_by_borrower: false,
        })
    }

    #[inline]
    pub(super) fn access(&self) -> Access<'a> {
        let mut access = Access::to_region(self.region, self.direction == Direction::ToDevice);
        access.is_borrower = self.is_by_borrower;
        access
    }

    /// The common kind of transfer, in a buffer and with no gaps on either side. Only this kind is
    /// made with a blocking call.
    #[inline]
    pub(super) fn plain(&self) -> Option<Transfer<'a>> {
        let span = self.region.as_span().filter(|_| self.host.grid.is_none())?;
        Some(Transfer {
            direction: self.direction,
            buffer: span.buffer,
            offset: span.offset,
            host: self.host.bytes,
        })
    }

    /// The non-blocking command, for a region that is not empty.
    pub(super) fn command(&self) -> Command<'a> {
        let (direction, region, host) = (self.direction, self.region, self.host.bytes);
        if let Some(transfer) = self.plain() {
            Command::Transfer(transfer)
        } else if let Some((buffer, grid)) = region.in_buffer() {
            let packed = Grid::whole(grid.element, 0, grid.size);
            Command::TransferRect {
                direction,
                buffer,
                rect: grid.to_rect(),
                host,
                host_rect: self.host.grid.unwrap_or(packed).to_rect(),
            }
        } else if let Some(pixels) = region.as_pixels() {
            Command::TransferImage {
                direction,
                pixels,
                host,
            }
        } else {
            let svm = region.as_svm().expect("nothing else has elements");
            let (from, to) = match direction {
                Direction::ToDevice => (host, svm.cast()),
                Direction::ToHost => (svm, host.cast()),
            };
            Command::CopySvm { from, to }
        }
    }
}

/// How a copy is made.
#[allow(
    clippy::large_enum_variant,
    reason = "a plan is matched at once, never stored"
)]
pub(super) enum CopyPlan<'a> {
    /// One command, which reads the first region and writes the second.
    Direct(Command<'a>, Region<'a>, Region<'a>),
    /// Two copies. A new plain buffer has a direct one to and from everything but SVM.
    ThroughBuffer,
    ThroughHost,
}

/// Plans a copy between equally long regions that are not empty. With `no_1d_arrays`, the driver
/// cannot copy between a buffer and an array of 1D images.
pub(super) fn copy<'a>(from: Region<'a>, to: Region<'a>, no_1d_arrays: bool) -> CopyPlan<'a> {
    let is_1d_array =
        |region: Region<'_>| region.storage.image().is_some_and(ImageLayout::is_1d_array);
    let avoids_buffers = no_1d_arrays && (is_1d_array(from) || is_1d_array(to));
    let (from, to) = without_aliases(from, to);
    match direct_copy(from, to) {
        Some(command) if !avoids_buffers || matches!(command, Command::CopyImage { .. }) => {
            CopyPlan::Direct(command, from, to)
        }
        _ if avoids_buffers || from.as_svm().or(to.as_svm()).is_some() => CopyPlan::ThroughHost,
        _ => CopyPlan::ThroughBuffer,
    }
}

/// OpenCL leaves a copy between two overlapping objects undefined, even if the copied bytes lie
/// apart. Both sides of such a copy go through the allocation itself.
fn without_aliases<'a>(from: Region<'a>, to: Region<'a>) -> (Region<'a>, Region<'a>) {
    let are_apart = match (from.sub_buffer, to.sub_buffer) {
        (Some(a), Some(b)) => ptr::eq(a, b) || !overlap(&a.range, &b.range),
        _ => false,
    };
    match Arc::ptr_eq(from.storage, to.storage) && !are_apart {
        true => (from.through_parent(), to.through_parent()),
        false => (from, to),
    }
}

fn direct_copy<'a>(from: Region<'a>, to: Region<'a>) -> Option<Command<'a>> {
    // Within one allocation, drivers take only ranges that have no gaps and lie apart.
    let has_gaps = !from.grid.is_contiguous() || !to.grid.is_contiguous();
    if Arc::ptr_eq(from.storage, to.storage) && (has_gaps || overlap(&from.bytes(), &to.bytes())) {
        return None;
    }
    if let Some((from, to)) = from.as_span().zip(to.as_span()) {
        Some(Command::CopyBuffer { from, to })
    } else if let Some(((source, from), (target, to))) = from.in_buffer().zip(to.in_buffer()) {
        let (from, to) = from.with_same_sides(to)?;
        let (from, to) = ((source, from.to_rect()), (target, to.to_rect()));
        Some(Command::CopyRect { from, to })
    } else if let Some((from, to)) = from.as_span().zip(to.as_pixels()) {
        Some(Command::CopyBufferToImage { from, to })
    } else if let Some((from, to)) = from.as_pixels().zip(to.as_span()) {
        Some(Command::CopyImageToBuffer { from, to })
    } else if let Some((from, to)) = from.as_svm().zip(to.as_svm()) {
        let to = to.cast();
        Some(Command::CopySvm { from, to })
    } else {
        let describe = |region: Region<'_>| {
            let image = region.storage.image()?;
            Some((image.format, image.shape.parts().0, region.grid.size))
        };
        let are_alike = describe(from)? == describe(to)?;
        let (from, to) = (from.as_pixels()?, to.as_pixels()?);
        are_alike.then_some(Command::CopyImage { from, to })
    }
}

/// The longest pattern that OpenCL takes. Its length must also be a power of two.
const MAX_PATTERN: usize = 128;

/// How a fill is made.
pub(super) enum FillPlan<'a> {
    Direct(Command<'a>),
    /// Write one element, then double the filled part with copies.
    Doubling,
    /// Fill a new plain buffer, and copy that. An image's own fill takes a colour, and converting
    /// to one and back loses bits.
    ThroughBuffer,
}

/// Plans to fill a region that is not empty. `value` is one element, or one byte to repeat, and
/// `word` is its first byte four times.
pub(super) fn fill<'a>(region: Region<'a>, value: &'a [u8], word: &'a [u8; 4]) -> FillPlan<'a> {
    let (span, svm) = (region.as_span(), region.as_svm());
    let (offset, size) = match (span, svm) {
        (Some(span), _) => (span.offset, span.size),
        (_, Some(svm)) => (region.bytes().start, svm.len()),
        _ => return FillPlan::ThroughBuffer,
    };
    let pattern = match value.iter().all(|&byte| byte == word[0]) {
        // Drivers are fastest with words.
        true if (offset | size) % 4 == 0 => &word[..],
        true => &word[..1],
        false => value,
    };
    let width = pattern.len();
    match (span, svm) {
        _ if !width.is_power_of_two() || width > MAX_PATTERN || offset % width != 0 => {
            FillPlan::Doubling
        }
        (Some(span), _) => FillPlan::Direct(Command::FillBuffer(span, pattern)),
        (_, Some(svm)) => FillPlan::Direct(Command::FillSvm(svm, pattern)),
        _ => FillPlan::ThroughBuffer,
    }
}
