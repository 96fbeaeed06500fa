//! How the runtime works with a context's driver. No other file of the runtime names a driver's fault.

use crate::device::Device;
use crate::error::{During, Result};
use crate::sys::api::__private::{Fault, Faults};

/// Declares structs whose fields each say how they are chosen. `choose` takes what follows the name.
macro_rules! choices {
    ($($(#[$doc:meta])* $name:ident $inputs:tt {
        $($(#[$field_doc:meta])* $field:ident: $type:ty = $value:expr,)*
    })*) => {$(
        $(#[$doc])*
        pub(crate) struct $name { $($(#[$field_doc])* pub(crate) $field: $type,)* }

        impl $name {
            fn choose $inputs -> Self { Self { $($field: $value,)* } }
        }
    )*};
}

choices! {
    /// Each choice that depends on a driver's faults, made once for a context. [`Fault`] has the
    /// reasons.
    Policy(faults: Faults, devices_differ: bool) {
        builds: Builds = Builds::choose(faults),
        sub_buffers: SubBuffers = SubBuffers::choose(faults),
        /// Whether a device that calls itself a CPU is this machine's.
        cpu_is_local: bool = !faults.has(Fault::ShowsRemoteCpuAsLocal),
        /// Whether memory that the host shares is allocated at once, and not at its first use.
        allocates_eagerly: bool = faults.has(Fault::AbortsWhenAllocationFails),
        /// Whether a slice that does not start its buffer reaches a kernel as a copy, even if
        /// aligned.
        passes_slices_as_copies: bool = faults.has(Fault::IgnoresOffsetOfArgument),
        /// Whether a kernel object is replaced before a buffer takes the place of an SVM argument.
        renews_kernel_after_svm: bool = faults.has(Fault::RefusesBufferAfterSvm),
        /// Whether the runtime reads `reqd_work_group_size` from a kernel's attributes, and
        /// enforces it.
        enforces_required_group: bool = faults.has(Fault::HidesRequiredWorkGroupSize),
        /// Whether a sampler is refused for a parameter whose type is a typedef.
        refuses_sampler_typedef: bool = faults.has(Fault::MisreadsSamplerTypedef),
        /// Whether the runtime chooses small work-groups for a kernel that may have large private arrays.
        wants_small_groups: bool = faults.has(Fault::CrashesOnLargeLaunch),
        /// The most work-groups that a launch may have, and along how many of its axes they count.
        max_groups: (usize, usize) = if faults.has(Fault::CrashesOnLargeLaunch) {
            (u32::MAX as usize, 3)
        } else if faults.has(Fault::KeepsRangeInInts) {
            (i32::MAX as usize, 1)
        } else {
            (usize::MAX, 3)
        },
        /// Whether a buffer over a host pointer that is not aligned reaches a kernel as a copy.
        copies_unaligned_host_memory: bool = faults.has(Fault::RunsOnUnalignedHostPointer),
        /// Whether a blocking transfer first waits for the commands before it, if there are other
        /// queues.
        waits_before_blocking_call: bool = faults.has(Fault::BlockingTransferStallsOtherQueues),
        /// Whether a native kernel's buffers are mapped, and not handed to the driver.
        maps_native_buffers: bool = faults.has(Fault::ReordersNativeKernelBuffers),
        /// Whether host memory with gaps is packed for a transfer.
        packs_host_memory: bool = faults.has(Fault::IgnoresHostPitches),
        /// Whether a copy between a buffer and an array of 1D images goes through the host.
        copies_image_arrays_on_host: bool = faults.has(Fault::NoCopyBetweenBufferAndImageArray),
        /// Whether one queue waits for another's command on the host, and not with a barrier.
        orders_on_host: bool = faults.has(Fault::LosesCommandsAcrossDeviceKinds) && devices_differ,
        /// Whether a checked kernel forces its calls inline.
        inlines_checked_calls: bool = faults.has(Fault::ChangesStructPassedByValue),
        /// Whether a checked kernel moves a cast pointer before it copies a struct through it.
        hides_zero: bool = faults.has(Fault::CrashesOnCopyThroughCast),
        /// Whether a checked kernel starts with code that keeps its guards out of the driver's loop.
        pins_guards: bool = faults.has(Fault::MakesLoopBoundsFromGuards),
        /// Whether a checked kernel computes its global ids from those of its work-group.
        computes_global_ids: bool = faults.has(Fault::LosesGlobalIdAfterBarrier),
        /// Whether a checked kernel has more barriers, where ways part and join around one.
        meets_before_joins: bool = faults.has(Fault::MergesBranchesAfterBarrier),
        /// Whether a checked kernel's loops seem to differ between work-items even if it has no barrier.
        varies_loops: bool = faults.has(Fault::AddsBarriersToLoops),
        /// Whether a checked kernel with a barrier makes the compiler keep its reads and its private arrays.
        keeps_values: bool = faults.has(Fault::LosesValuesAtBarrier),
        /// Whether the addresses of such a kernel's reads seem to differ between work-items.
        varies_reads: bool = faults.has(Fault::SharesReadsAtBarrier),
        /// Whether a checked kernel copies a struct argument that it changes.
        copies_arguments: bool = faults.has(Fault::SharesStructArgument),
        /// Whether a checked kernel hides the selector of a `switch` from the optimiser.
        hides_selectors: bool = faults.has(Fault::MisreadsNarrowSelector),
        /// Whether a checked kernel tests an image's format before it reads integers.
        tests_formats: bool = faults.has(Fault::CrashesOnIntegersOfFloatImage),
        /// Whether a checked kernel hides the address of what it reads as `volatile`.
        hides_values: bool = faults.has(Fault::SeesThroughVolatile),
        /// Whether a launch with ids from 2^31 on takes the version with every check, which hides them.
        hides_large_ids: bool = faults.has(Fault::TakesGlobalIdForInt),
        /// The same for a short range with a large offset.
        hides_large_offsets: bool = faults.has(Fault::TakesOffsetForSmall),
        /// Whether offsets, and ids along the second and third axes, must fit an `int`.
        limits_offsets: bool = faults.has(Fault::KeepsRangeInInts),
        /// Whether a checked kernel that takes a struct is forced inline.
        inlines_checked_kernels: bool = faults.has(Fault::MisplacesAlignedStruct),
        /// Whether a flush is treated as a blocking call.
        flush_blocks: bool = faults.has(Fault::RunsCommandsInFlush),
        /// Whether the runtime's own threads may call the driver.
        uses_background_threads: bool = !faults.has(Fault::NotThreadSafe),
        /// Whether waits watch for a lost device, and blocking transfers use a copy of the host
        /// memory.
        watches_connection: bool = faults.has(Fault::HangsWhenDeviceIsLost),
        /// Whether the exit of the process waits for commands that are still running.
        waits_at_exit: bool = faults.has(Fault::CrashesAtExitWhileCompiling)
            || faults.has(Fault::CrashesAtExitWhileRunning),
        /// Whether a launched kernel may still be compiled after its call has returned.
        compiles_in_background: bool = faults.has(Fault::CrashesAtExitWhileCompiling),
        /// Whether the algorithms give a CPU's work-items only short loops.
        #[cfg_attr(not(feature = "algorithms"), expect(dead_code))]
        keeps_loops_short: bool = faults.has(Fault::EndsLongLoops),
        /// Whether a queue that profiles can tell when its commands ran.
        has_clock: bool = !faults.has(Fault::MakesUpProfilingTimes),
    }

    /// How programs are built.
    Builds(faults: Faults) {
        /// Whether the compiler can be left to read this machine's files.
        reads_files: bool = !faults.has(Fault::CompilesElsewhere),
        /// Whether an include folder with a space goes in quotes. If not, it goes by a link.
        quotes_folders: bool = !faults.has(Fault::NoQuotesInOptions),
        /// Whether `-cl-denorms-are-zero` is passed on.
        passes_denormals_option: bool = !faults.has(Fault::RefusesDenormsOption),
        /// Whether `-w` is passed on.
        passes_quiet_option: bool = !faults.has(Fault::KeepsWarningOptions),
        /// Whether a build that fails in its last stage is tried again without signatures.
        retries_without_signatures: bool = faults.has(Fault::ArgInfoBreaksKernelWithoutParameters),
        /// Whether a link is told again to keep the signatures.
        links_with_signatures_option: bool = faults.has(Fault::LinkForgetsArgInfo),
        /// Whether a failed link is repeated, with a callback that reads its log.
        links_again_for_log: bool = faults.has(Fault::LinkReportsOnlyToCallback),
        /// Whether a build that succeeds is repeated, with an error at its end, for its warnings.
        builds_again_for_warnings: bool = faults.has(Fault::DropsWarnings),
        /// Whether the runtime applies `#line` directives to a log.
        maps_log_lines: bool = faults.has(Fault::LogIgnoresLineDirectives),
        /// Whether the user's lines are repeated at the start of the source, for reports to quote.
        repeats_lines_for_reports: bool = faults.has(Fault::QuotesSourceByLineNumber),
        /// Whether a source's names are bound to the program, and never to the process.
        protects_names: bool = faults.has(Fault::ReadsHostSymbolForConstant),
        /// Whether each program that may have variables is made to differ from all others.
        separates_variables: bool = faults.has(Fault::SharesVariablesOfEqualPrograms),
        /// Whether the cache may ask for the binary of a program that has such variables.
        keeps_binaries_with_variables: bool = !faults.has(Fault::BinaryQuerySkipsInitialValues),
        /// Whether a program is built again without optimisation, if it then calls what the device
        /// lacks.
        avoids_intrinsics: bool = faults.has(Fault::LacksIntrinsicsOfItsOptimiser),
        /// Whether a program is built again from its assembly, if that takes an integer's `abs`.
        replaces_abs: bool = faults.has(Fault::TakesAbsForPositive),
        /// The most kernels that a program may have for the cache to keep its binary.
        max_kernels_in_binary: usize = if faults.has(Fault::HidesRequiredWorkGroupSize) {
            0
        } else if faults.has(Fault::GeneratesAllKernelsForBinary) {
            FEW_KERNELS
        } else {
            usize::MAX
        },
    }

    /// How sub-buffers are made and released.
    SubBuffers(faults: Faults) {
        release: Release = if faults.has(Fault::RacesOnSubBufferList) {
            Release::BetweenCommands
        } else if faults.has(Fault::CrashesOnSubBufferRelease) {
            Release::WhenIdle
        } else {
            Release::AtOnce
        },
        /// Whether a buffer's first sub-buffer is one that covers it, if every device is the local
        /// CPU.
        covers_parent: bool = faults.has(Fault::FreesHiddenSubBuffersInUse),
        /// Whether a small slice that ends unaligned reaches a kernel as a copy.
        avoids_unaligned_ends: bool = faults.has(Fault::SlowsWithUnalignedSubBufferEnds),
        /// Whether threads take turns on each queue once the context has made a sub-buffer.
        needs_turns: bool = faults.has(Fault::DamagesSubBuffersOnSharedQueue),
    }
}

/// When a dropped sub-buffer goes back to the driver.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Release {
    AtOnce,
    /// Later, once the parent's commands have ended, and the newest first.
    WhenIdle,
    /// Later, while no command on the parent is being enqueued. A sub-buffer is made at such a time
    /// too.
    BetweenCommands,
}

/// For a driver that generates every kernel's code for a binary. Each kernel costs the first run
/// about as much as the binary saves one later run.
const FEW_KERNELS: usize = 16;

impl Policy {
    /// `devices` are of one platform, and there is at least one.
    pub(super) fn new(call: &'static str, devices: &[Device]) -> Result<Self> {
        let faults = Faults::of(&devices[0].platform()?.0).during(call, &"a platform")?;
        let mut devices_differ = false;
        for device in &devices[1..] {
            devices_differ |= device.name()? != devices[0].name()?;
        }
        Ok(Self::choose(faults, devices_differ))
    }
}
