//! The work-items of a launch.

use crate::command::{Command, Launch};
use crate::sys::api;

/// One to three sizes: a `usize`, or an array of them. The trait is sealed.
pub trait Extent: Sealed {}

pub trait Sealed {
    #[doc(hidden)]
    fn sizes(self) -> Sizes;
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Sizes {
    values: [usize; 3],
    dimensions: usize,
}

impl Sizes {
    #[inline]
    pub(super) fn get(&self) -> &[usize] {
        &self.values[..self.dimensions]
    }

    /// A work-group of at most `room` work-items that divides these sizes. The first side is the
    /// longest.
    pub(super) fn largest_divisors(mut self, mut room: usize) -> Self {
        for side in &mut self.values[..self.dimensions] {
            *side = (1..=room)
                .rfind(|part| side.is_multiple_of(*part))
                .unwrap_or(1);
            room /= *side;
        }
        self
    }
}

impl std::fmt::Debug for Sizes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.get().fmt(f)
    }
}

macro_rules! extents {
    ($($type:ty: $pattern:pat => $values:expr, $dimensions:expr;)*) => {$(
        impl Extent for $type {}
        impl Sealed for $type {
            #[inline]
            fn sizes(self) -> Sizes {
                let $pattern = self;
                Sizes { values: $values, dimensions: $dimensions }
            }
        }
    )*};
}

extents! {
    usize: x => [x, 0, 0], 1;
    [usize; 1]: [x] => [x, 0, 0], 1;
    [usize; 2]: [x, y] => [x, y, 0], 2;
    [usize; 3]: all => all, 3;
}

/// The work-items of a launch, when a plain size is not enough.
///
/// ```
/// let tiles = opencl_rt::NdRange::new([1024, 768]).local([16, 16]).offset([0, 256]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct NdRange {
    pub(super) global: Sizes,
    pub(super) local: Option<Sizes>,
    pub(super) offset: Option<Sizes>,
    rounds_up: bool,
}

impl NdRange {
    /// This many work-items in each dimension, x first. A 0 makes the launch empty.
    #[inline]
    pub fn new(global: impl Extent) -> Self {
        Self {
            global: global.sizes(),
            local: None,
            offset: None,
            rounds_up: false,
        }
    }

    /// The size of a work-group. Without one, it is the kernel's `reqd_work_group_size`, or else the
    /// driver chooses.
    pub fn local(self, local: impl Extent) -> Self {
        Self {
            local: Some(local.sizes()),
            ..self
        }
    }

    /// The first global ID. Without one, it is 0.
    pub fn offset(self, offset: impl Extent) -> Self {
        Self {
            offset: Some(offset.sizes()),
            ..self
        }
    }

    /// Makes each global size a multiple of the work-group's, be that the [`local`](Self::local) size
    /// or the kernel's required one. With neither it does nothing. The kernel must ignore the
    /// work-items that this adds.
    ///
    /// ```
    /// // 1,024 work-items.
    /// let range = opencl_rt::NdRange::new(1000).local(256).round_up();
    /// ```
    pub fn round_up(self) -> Self {
        Self {
            rounds_up: true,
            ..self
        }
    }

    /// The range as the driver gets it, and its number of work-items.
    #[inline]
    pub(super) fn checked(
        &self,
        required: &Option<[usize; 3]>,
    ) -> Result<(Self, usize), &'static str> {
        let mut range = *self;
        // Some drivers would run the kernel with a flatter work-group.
        if required.is_some_and(|group| {
            group[self.global.dimensions..]
                .iter()
                .any(|side| *side != 1)
        }) {
            return Err("have fewer dimensions than the kernel's required work-group");
        }
        if self.rounds_up {
            self.check()?;
            let group = self.work_group(required).unwrap_or_default();
            for (side, part) in range.global.values.iter_mut().zip(group) {
                *side = side.checked_next_multiple_of(*part).ok_or("overflow")?;
            }
        }
        Ok((range, range.check()?))
    }

    /// Whether each offset fits an `int`, and so does each id along the second and third axes.
    #[inline]
    pub(super) fn has_small_offsets(&self) -> bool {
        let ([x, y, z], [_, height, depth]) = (
            self.offset.map_or([0; 3], |offset| offset.values),
            self.global.values,
        );
        x < 1 << 31 && y + height <= 1 << 31 && z + depth <= 1 << 31
    }

    /// The first `len` work-items along `axis`, and the others.
    pub(super) fn split_at(mut self, axis: usize, len: usize) -> (Self, Option<Self>) {
        let (mut rest, zeros) = (
            self,
            Sizes {
                values: [0; 3],
                ..self.global
            },
        );
        self.global.values[axis] = len;
        rest.global.values[axis] -= len;
        rest.offset.get_or_insert(zeros).values[axis] += len;
        (self, Some(rest))
    }

    /// Without a local size, drivers refuse or ignore the kernel's `required` one, so it is filled in.
    #[inline]
    pub(super) fn work_group<'a>(
        &'a self,
        required: &'a Option<[usize; 3]>,
    ) -> Option<&'a [usize]> {
        let required = || {
            required
                .as_ref()
                .map(|size| &size[..self.global.dimensions])
        };
        self.local.as_ref().map(Sizes::get).or_else(required)
    }

    /// Refuses the sizes that not every driver does. Returns the number of work-items.
    #[inline]
    fn check(&self) -> Result<usize, &'static str> {
        let global = self.global.get();
        if self
            .local
            .iter()
            .chain(&self.offset)
            .any(|other| other.dimensions != global.len())
        {
            return Err("differ in their number of dimensions");
        }
        if self.local.is_some_and(|local| local.get().contains(&0)) {
            return Err("have an empty work-group");
        }
        let wraps = |offset: Sizes| {
            offset
                .get()
                .iter()
                .zip(global)
                .any(|(a, b)| a.checked_add(*b).is_none())
        };
        let items = global
            .iter()
            .try_fold(1usize, |items, &side| items.checked_mul(side));
        items
            .filter(|_| !self.offset.is_some_and(wraps))
            .ok_or("overflow")
    }

    #[inline]
    pub(super) fn command<'a>(
        &'a self,
        kernel: &'a api::Kernel,
        required: &'a Option<[usize; 3]>,
        may_report: bool,
    ) -> Command<'a> {
        Command::Launch(Launch {
            kernel,
            offset: self.offset.as_ref().map(Sizes::get),
            global: self.global.get(),
            local: self.work_group(required),
            may_report,
        })
    }

    pub(super) fn describe(&self) -> String {
        let part = |name, sizes: Option<Sizes>| {
            sizes.map_or(String::new(), |sizes| format!(", {name} {sizes:?}"))
        };
        format!(
            "the sizes (global {:?}{}{})",
            self.global,
            part("local", self.local),
            part("offset", self.offset)
        )
    }
}

impl<E: Extent> From<E> for NdRange {
    #[inline]
    fn from(global: E) -> Self {
        Self::new(global)
    }
}
