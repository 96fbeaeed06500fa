//! The table of driver faults. No other code tests a driver's name.

use std::cell::Cell;
use std::fmt::{self, Debug};

use self::Versions::{Before, Since};
use crate::api::{Platform, Result, Version};
use crate::guards::probe::query::device_texts;
use crate::{CL_DEVICE_VERSION, CL_DRIVER_VERSION};

/// Declares the enum and `TABLE`. A fault's drivers follow its name, each perhaps with its versions.
macro_rules! faults {
    ($(#[$attr:meta])* pub enum Fault {
        $($(#[$doc:meta])* $fault:ident: $($driver:ident $(if $versions:expr)?),+;)*
    }) => {
        $(#[$attr])*
        pub enum Fault { $($(#[$doc])* $fault,)* }

        const TABLE: &[(Fault, &[(&str, &[Versions])])] =
            &[$((Fault::$fault, &[$(($driver, &[$($versions)?])),+])),*];
    };
}

faults! {
    /// Something that a driver gets wrong, and that the slice form or the runtime works around.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    #[non_exhaustive]
    pub enum Fault {
        /// The process ends if memory runs out when a buffer is first used. With
        /// `CL_MEM_ALLOC_HOST_PTR` the driver allocates at once and reports failure, so the runtime
        /// passes that flag.
        AbortsWhenAllocationFails: POCL;
        /// Building a library ends the process if its binary has been asked for. We refuse that
        /// build.
        AbortsOnBuildOfQueriedLibrary: POCL;
        /// Even in a kernel without barriers, the compiler adds some to a loop that all work-items run alike,
        /// with the fault `MergesBranchesAfterBarrier`. A checked kernel's loops seem to differ between them.
        AddsBarriersToLoops: POCL if Since(POCL_7);
        /// Any command on an image ends the process if its queue is on a sub-device. We run the
        /// command on the root device, in the queue's order.
        AbortsOnImageOfSubDevice: POCL;
        /// A link ends the process if an input is an executable. We refuse such an input.
        AbortsOnLinkOfExecutable: NVIDIA;
        /// Making a binary ends the process if a kernel's name is too long for a file name. We refuse
        /// to ask for that binary.
        AbortsOnLongKernelName: POCL;
        /// Options are split at every double quote, and a word of one byte ends the process. We join
        /// such an operand to its option, and refuse quotes except around an include folder.
        AbortsOnShortOrQuotedOperand: RUSTICL;
        /// `clEnqueueWaitForEvents` ends the process. We enqueue a barrier instead.
        AbortsOnWaitForEvents: POCL;
        /// With `-cl-kernel-arg-info`, a program that has a kernel without parameters fails to build.
        /// The runtime builds such a program without the option.
        ArgInfoBreaksKernelWithoutParameters: NVIDIA;
        /// While a blocking transfer waits for the commands before it, the launches of other queues
        /// wait too. The runtime finishes the queue first.
        BlockingTransferStallsOtherQueues: NVIDIA;
        /// `-w` and `-Werror` hold for all later builds of the process. The runtime leaves `-w` out, since
        /// it also hides an error that checked kernels rely on.
        KeepsWarningOptions: NVIDIA;
        /// A function that is not inlined changes its caller's struct, though that was passed by
        /// value. Checked kernels inline every call.
        ChangesStructPassedByValue: RUSTICL;
        /// The compiler runs on another machine, and gets neither a program's headers nor the files
        /// that it includes. We refuse headers, and the runtime never leaves an include to it.
        CompilesElsewhere: POCL_REMOTE;
        /// A copy between an array of 1D images and an image of another type mixes up rows and
        /// layers, and leaves the images. We refuse that copy.
        CorruptsHeapOnImageArrayCopy: RUSTICL;
        /// Listing a kernel whose name has more than 255 bytes damages the heap. We refuse to list
        /// it.
        CorruptsHeapOnLongKernelName: NVIDIA;
        /// A command's times count the ticks of the host's clock. We turn them into nanoseconds.
        CountsTimeInTicks: APPLE;
        /// The process crashes if it exits while a driver thread still compiles a launched kernel.
        /// The runtime lets that work end first.
        CrashesAtExitWhileCompiling: POCL;
        /// The process crashes if it exits while a command runs. The runtime lets commands end first.
        CrashesAtExitWhileRunning: INTEL_CPU;
        /// Building a library makes no executable of it, and asking for its binary then crashes. We
        /// skip that build.
        CrashesOnBinaryOfBuiltLibrary: INTEL_CPU;
        /// The compiler crashes on a struct that is copied through a cast pointer. Checked kernels
        /// first move that pointer by a zero that the compiler cannot see.
        CrashesOnCopyThroughCast: RUSTICL;
        /// A launch ends the process if it has 2^32 work-groups, or if a work-group's private memory
        /// does not fit a worker's stack. The runtime refuses the first, and chooses small
        /// work-groups.
        CrashesOnLargeLaunch: POCL;
        /// A build crashes on a word that is neither an option nor its operand. We refuse such
        /// options.
        CrashesOnStrayOption: OCLGRIND, RUSTICL;
        /// Freeing a sub-buffer crashes if a newer one overlaps it, and both have been used. The
        /// runtime keeps them, and releases the newest first.
        CrashesOnSubBufferRelease: NVIDIA;
        /// A rect or image copy crashes on a sub-buffer, or goes beyond it. We copy in its parent.
        CrashesOnSubBufferCopy: POCL if Before(POCL_7), RUSTICL;
        /// Two threads that enqueue on one queue or flush it can damage the sub-buffers in use, which
        /// crashes later. Once a context has made one, the runtime has threads take turns on each
        /// queue.
        DamagesSubBuffersOnSharedQueue: NVIDIA;
        /// The log of a build that succeeds has no warnings. The runtime gets them from a second
        /// build, which it makes fail at the end of the source.
        DropsWarnings: RUSTICL;
        /// On the CPU, all loops of a work-item end in silence after 65,535 rounds in all. The
        /// runtime's algorithms stay below that.
        EndsLongLoops: RUSTICL;
        /// A new array of images gets only the first layer of its data. We refuse to create one with
        /// data.
        FillsOnlyFirstLayer: POCL_REMOTE;
        /// `clFinish` and blocking commands do not wait for what has been flushed already, by any
        /// thread. We wait for a marker afterwards.
        FinishSkipsFlushedCommands: RUSTICL if Before(MESA_25);
        /// Events and samplers use their context without retaining it. We never free such a context.
        FreesContextInUse: OCLGRIND;
        /// For a command on a buffer, the driver makes sub-buffers of its own in the gaps between
        /// ours. If that command outlives the buffer, it uses them after they are freed. On a CPU,
        /// the runtime first makes one that covers the buffer, which leaves no gap.
        FreesHiddenSubBuffersInUse: POCL if Since(POCL_7);
        /// Contexts, queues and sub-devices use a sub-device without retaining it. We never free one
        /// that has been used.
        FreesSubDeviceInUse: POCL;
        /// Asking for a binary generates the code of every kernel, used or not. The runtime caches no
        /// binary of a program with many kernels, and leaves that to the driver's own cache.
        GeneratesAllKernelsForBinary: POCL;
        /// Releasing an out-of-order queue can leave a worker thread to free it, which then waits for
        /// itself, and later commands never run. Finishing first only makes that rarer, so we never
        /// free such a queue.
        HangsFreeingOutOfOrderQueue: INTEL_CPU;
        /// The commands of a device that is lost never end, and neither does a wait for them. The
        /// runtime's waits watch the device, and its blocking transfers use a copy of the host
        /// memory.
        HangsWhenDeviceIsLost: POCL_REMOTE;
        /// A kernel's `reqd_work_group_size` is reported as zeros. The runtime reads it from the
        /// kernel's attributes, which only a build from source has, so it caches no binary.
        HidesRequiredWorkGroupSize: POCL_REMOTE;
        /// A rect or image transfer takes host memory as tightly packed, and a read overwrites the
        /// gaps. We refuse host memory with gaps, and the runtime packs it.
        IgnoresHostPitches: POCL_REMOTE;
        /// A kernel that is given a sub-buffer gets the start of its parent. We refuse one that
        /// starts elsewhere, and the runtime passes a copy.
        IgnoresOffsetOfArgument: POCL_REMOTE;
        /// A new image takes its data as tightly packed, whatever the pitches say. We pack it first.
        IgnoresPitchesOfNewImage: OCLGRIND, POCL_REMOTE;
        /// A specialization constant keeps its default value. We refuse to set one.
        IgnoresSpecializationConstants: POCL_REMOTE;
        /// The optimiser turns code such as a rotation into functions that the device cannot run. The
        /// runtime builds such a program again without optimisation.
        LacksIntrinsicsOfItsOptimiser: OCLGRIND;
        /// The optimiser narrows a selector such as `i & 3` to a few bits, which the device misreads. A
        /// checked kernel hides the selector's value.
        MisreadsNarrowSelector: OCLGRIND;
        /// A command that has run stays `CL_SUBMITTED` for a while, even after a wait for a later
        /// one. We wait for such a command when its status is asked for.
        LeavesEndedCommandsSubmitted: RUSTICL if Before(MESA_23);
        /// A link forgets `-cl-kernel-arg-info` from the compile. The runtime repeats it among the
        /// link options, where other drivers refuse it.
        LinkForgetsArgInfo: POCL;
        /// A failed link shows its program, and with it the log, only to a callback. The runtime
        /// links once more to read it.
        LinkReportsOnlyToCallback: POCL;
        /// `clCreateKernelsInProgram` returns a broken kernel for one that it could not create. We
        /// create each by name first, which reports the error.
        ListsBrokenKernels: OCLGRIND;
        /// Contexts and programs list a sub-device as its root device. We accept a device if one of
        /// its ancestors is listed.
        ListsSubDeviceAsRoot: POCL;
        /// A build log counts the source's lines as they are, whatever `#line` says. The runtime
        /// corrects the log.
        LogIgnoresLineDirectives: NVIDIA, OCLGRIND;
        /// A command that waits for an event of another kind of device may never run. In such a
        /// context the runtime waits on the host.
        LosesCommandsAcrossDeviceKinds: POCL;
        /// After a loop with a barrier, a work-group's first work-item can get a global id from outside
        /// the group. Checked kernels compute it from the local id.
        LosesGlobalIdAfterBarrier: POCL if Since(POCL_7);
        /// The compiler reads memory again in place of keeping a value across a barrier, and can let a group
        /// share a private array. A checked kernel has `volatile` reads, and names each such array around a barrier.
        LosesValuesAtBarrier: POCL if Since(POCL_7);
        /// A group keeps one value across a barrier for what its work-items have read from one address. A
        /// checked kernel's addresses seem to differ.
        SharesReadsAtBarrier: POCL, INTEL_CPU;
        /// A group has one copy of a struct argument. A checked kernel that changes one makes its own.
        SharesStructArgument: POCL;
        /// The compiler turns a test, a `min` or a `max` of a work-item's id into the bounds of the
        /// work-group's loop. Those are wrong for a negative or huge value, so it runs ids outside the
        /// range. Checked kernels keep it from doing so.
        MakesLoopBoundsFromGuards: INTEL_CPU;
        /// Every command's times are 0, 1, 2 and 3. We answer that they are not available.
        MakesUpProfilingTimes: RUSTICL if Before(MESA_25);
        /// A struct with an `aligned` attribute may be passed to a kernel at another place than the kernel
        /// reads it from. A checked kernel is inlined into the driver's call.
        MisplacesAlignedStruct: POCL if Before(POCL_7);
        /// Commands on a 1D image over a buffer count bytes instead of pixels. We refuse them.
        MisreadsImageOfBuffer: RUSTICL if Before(MESA_25);
        /// A sampler whose parameter's type is a typedef gives a crash or wrong pixels. The runtime
        /// refuses that launch.
        MisreadsSamplerTypedef: OCLGRIND, POCL;
        /// A copy between a buffer and an array of 1D images goes wrong. The runtime copies through
        /// host memory.
        NoCopyBetweenBufferAndImageArray: NVIDIA;
        /// A quoted folder after `-I` is not found. The runtime gives the folder a name that needs no
        /// quotes.
        NoQuotesInOptions: POCL;
        /// Calls from several threads at once crash. We make them take turns. This is decided
        /// for all threads, so [`with_fault`] does not change it in the slice form.
        NotThreadSafe: OCLGRIND;
        /// A report takes its line number from `#line`, and quotes the line that stands at that
        /// position in the source. The runtime starts the source with the user's lines, as comments.
        QuotesSourceByLineNumber: OCLGRIND;
        /// A command on a buffer goes through the list of its sub-buffers without a lock, and uses
        /// one that another thread is making or freeing. That thread can be the driver's own, at the
        /// end of a command. The runtime keeps them, and releases each between commands, once none
        /// holds it.
        RacesOnSubBufferList: POCL if Since(POCL_7);
        /// A program's `constant` gives way to a symbol of the process with its name, such as `gamma`. The
        /// runtime starts each source with a pragma that binds its names to the program.
        ReadsHostSymbolForConstant: POCL;
        /// Once a kernel's argument has been an SVM pointer, every launch with a buffer there fails.
        /// The runtime takes a new kernel object.
        RefusesBufferAfterSvm: NVIDIA;
        /// A build fails with `-cl-denorms-are-zero`. The runtime leaves that option out, since it
        /// only allows something.
        RefusesDenormsOption: POCL_REMOTE;
        /// A native kernel gets its buffers' addresses in an order of the driver's own, without
        /// repeats, and from PoCL 7 on crashes where there are sub-buffers. The runtime maps the
        /// buffers instead.
        ReordersNativeKernelBuffers: POCL;
        /// Commands run inside a flush, a finish or a wait, on the calling thread. The runtime treats
        /// a flush as a blocking call.
        RunsCommandsInFlush: OCLGRIND;
        /// A kernel gets the host pointer of `CL_MEM_USE_HOST_PTR` however it is aligned, and crashes
        /// on a vector. The runtime passes a copy.
        RunsOnUnalignedHostPointer: POCL;
        /// The compiler knows what a `volatile` read of private memory gives, undefined or not.
        /// Checked kernels hide the address from it.
        SeesThroughVolatile: POCL;
        /// After a barrier under a condition, a group may follow its first work-item's branch. A checked
        /// kernel gets more barriers around that code.
        MergesBranchesAfterBarrier: POCL;
        /// Programs with the same source and options share their program-scope variables. The runtime
        /// gives each an option of its own.
        SharesVariablesOfEqualPrograms: POCL if Before(POCL_6);
        /// Asking for a program's binary before its first launch leaves its variables without their
        /// initial values. The runtime's cache keeps no binary of a program that may have variables.
        BinaryQuerySkipsInitialValues: POCL;
        /// Another machine's CPU looks like the host's. The runtime takes no device for the host's
        /// CPU.
        ShowsRemoteCpuAsLocal: POCL_REMOTE;
        /// A buffer's commands get slower with each unaligned place at which a sub-buffer has ended.
        /// The runtime passes a small slice with such an end as a copy.
        SlowsWithUnalignedSubBufferEnds: POCL if Since(POCL_7);
        /// The assembler takes the absolute value of the lowest integer for positive, and drops tests
        /// of it. The runtime replaces that instruction in what it builds from source.
        TakesAbsForPositive: NVIDIA;
        /// The compiler may take a global id for an `int`. From 2^31 on, a checked kernel computes it
        /// from the local id.
        TakesGlobalIdForInt: INTEL_CPU;
        /// `read_imagei` and `read_imageui` write through a wild pointer if the image has no integers. A
        /// checked kernel gets zero.
        CrashesOnIntegersOfFloatImage: INTEL_CPU;
        /// A range's offsets and its number of work-groups along the first axis are kept in `int`s. The runtime
        /// refuses larger ones, and a second or third side that the driver would divide at such an offset.
        KeepsRangeInInts: NVIDIA;
        /// The compiler takes the offset of a short range for small, and drops masks and tests of it. A
        /// checked kernel hides a large one.
        TakesOffsetForSmall: POCL;
    }
}

const APPLE: &str = "Apple";
const INTEL_CPU: &str = "Intel(R) OpenCL";
const NVIDIA: &str = "NVIDIA CUDA";
const OCLGRIND: &str = "Oclgrind";
const POCL: &str = "Portable Computing Language";
/// No platform has this name. It stands for PoCL with a device that a `pocld` serves.
const POCL_REMOTE: &str = "pocl-remote";
const RUSTICL: &str = "rusticl";

/// What no setting changes: a platform's vendor, and a part of its version text where the vendor has
/// other drivers too. The last column is the driver's usual name.
const MARKS: &[(&str, &str, &str)] = &[
    ("Apple", "", APPLE),
    ("Intel(R) Corporation", " LINUX", INTEL_CPU),
    ("Intel(R) Corporation", " WINDOWS", INTEL_CPU),
    ("Mesa/X.org", "", RUSTICL),
    ("NVIDIA Corporation", "CUDA", NVIDIA),
    ("Oclgrind", "", OCLGRIND),
    ("The pocl project", "", POCL),
];

/// The name that a driver has in the table. A user can change the name that a platform shows, as with
/// `POCL_PLATFORM_NAME_OVERRIDE`, so `shown_name` counts only if the platform has no known marks.
pub fn usual_name<'a>(vendor: &str, version: &str, shown_name: &'a str) -> &'a str {
    let mut known = MARKS.iter();
    let found = known.find(|marks| marks.0 == vendor && version.contains(marks.1));
    found.map_or(shown_name, |marks| marks.2)
}

/// The oldest Mesa in whose source we have seen the fixes.
const MESA_25: Version = Version::new(25, 0, 0);
/// For a guard that was tried on 22.3, and could make later releases block where they should not.
const MESA_23: Version = Version::new(23, 0, 0);
/// The oldest PoCL in which we have seen program-scope variables work.
const POCL_6: Version = Version::new(6, 0, 0);
/// The release in which sub-buffers were written anew.
const POCL_7: Version = Version::new(7, 0, 0);

/// The versions of a driver that get a guard. All do, unless some are known not to have the fault,
/// or the guard could harm a later version.
enum Versions {
    Before(Version),
    Since(Version),
}

thread_local! {
    static FORCED: Cell<Faults> = const { Cell::new(Faults(0)) };
}

/// A set of faults. The default is the empty set.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Faults(u128);

impl Faults {
    /// Whether `fault` is in the set.
    #[inline]
    pub fn has(self, fault: Fault) -> bool {
        self.0 & 1 << fault as u32 != 0
    }

    fn with(self, fault: Fault) -> Self {
        Self(self.0 | 1 << fault as u32)
    }

    /// The faults that [`with_fault`] forces at this moment.
    pub(crate) fn forced() -> Self {
        FORCED.get()
    }

    pub(crate) fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// The faults of the driver with this usual name, and the version that its platform shows. Two drivers
    /// tell what they are only through their devices.
    pub(crate) fn of_driver(
        platform: &Platform,
        name: &str,
        mut version: Option<Version>,
    ) -> Result<Self> {
        let mut remote = Self::default();
        if name == RUSTICL {
            let mesa = device_texts(platform, CL_DRIVER_VERSION)?;
            version = mesa.first().and_then(|text| parse_version(text));
        } else if name == POCL {
            let devices = device_texts(platform, CL_DEVICE_VERSION)?;
            if devices.iter().any(|text| text.contains(POCL_REMOTE)) {
                remote = Self::listed(POCL_REMOTE, version);
            }
        }
        Ok(Self::listed(name, version).union(remote))
    }

    /// Looks a driver up in the table. One whose version is unknown has every fault of its name.
    pub(crate) fn listed(name: &str, version: Option<Version>) -> Self {
        let applies = |versions: &Versions| match *versions {
            Before(fixed) => version.is_none_or(|version| version < fixed),
            Since(first) => version.is_none_or(|version| version >= first),
        };
        let is_it =
            |(driver, versions): &(&str, &[_])| *driver == name && versions.iter().all(applies);
        let rows = TABLE
            .iter()
            .filter(|(_, drivers)| drivers.iter().any(is_it));
        rows.fold(Self::default(), |faults, &(fault, _)| faults.with(fault))
    }
}

impl Debug for Faults {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let faults = TABLE
            .iter()
            .map(|row| row.0)
            .filter(|&fault| self.has(fault));
        f.debug_set().entries(faults).finish()
    }
}

/// The major and minor version at the start of a word such as `22.3.6-devel`.
pub(crate) fn parse_version(word: &str) -> Option<Version> {
    let (major, rest) = word.split_once('.')?;
    let minor = rest.split(|c: char| !c.is_ascii_digit()).next()?;
    Some(Version::new(major.parse().ok()?, minor.parse().ok()?, 0))
}

/// Runs `body` as if every driver had `fault`, so that a test can try a workaround anywhere. It
/// holds for the calling thread only.
///
/// # Safety
/// The workaround must be sound on the drivers that `body` uses. Some rely on how the faulty driver
/// behaves in other ways, such as memory that never moves.
pub unsafe fn with_fault<T>(fault: Fault, body: impl FnOnce() -> T) -> T {
    struct Restore(Faults);
    impl Drop for Restore {
        fn drop(&mut self) {
            FORCED.set(self.0);
        }
    }
    let _restore = Restore(FORCED.replace(FORCED.get().with(fault)));
    body()
}
