//! How the runtime works with a context's driver. No other file of the runtime names a driver's fault.

use crate::device::Device;
use crate::error::{During, Result};
use crate::sys::api::__private::{Fault, Faults};

/// Each choice that depends on a driver's faults, made once for a context. [`Fault`] has the reasons.
pub(crate) struct Policy {
    pub(crate) builds: Builds,
    pub(crate) sub_buffers: SubBuffers,
    /// Whether a device that calls itself a CPU is this machine's.
    pub(crate) cpu_is_local: bool,
    /// Whether memory that the host shares is allocated at once, and not at its first use.
    pub(crate) allocates_eagerly: bool,
    /// Whether a slice that does not start its buffer reaches a kernel as a copy, even if aligned.
    pub(crate) passes_slices_as_copies: bool,
    /// Whether a kernel object is replaced before a buffer takes the place of an SVM argument.
    pub(crate) renews_kernel_after_svm: bool,
    /// Whether the runtime reads `reqd_work_group_size` from a kernel's attributes, and enforces it.
    pub(crate) enforces_required_group: bool,
    /// Whether a sampler is refused for a parameter whose type is a typedef.
    pub(crate) refuses_sampler_typedef: bool,
    /// Whether the runtime keeps a launch below 2^32 work-groups, and chooses small work-groups for a
    /// kernel that may have large private arrays.
    pub(crate) limits_work_groups: bool,
    /// Whether a buffer over a host pointer that is not aligned reaches a kernel as a copy.
    pub(crate) copies_unaligned_host_memory: bool,
    /// Whether a blocking transfer first waits for the commands before it, if there are other queues.
    pub(crate) waits_before_blocking_call: bool,
    /// Whether a native kernel's buffers are mapped, and not handed to the driver.
    pub(crate) maps_native_buffers: bool,
    /// Whether host memory with gaps is packed for a transfer.
    pub(crate) packs_host_memory: bool,
    /// Whether a copy between a buffer and an array of 1D images goes through the host.
    pub(crate) copies_image_arrays_on_host: bool,
    /// Whether one queue waits for another's command on the host, and not with a barrier.
    pub(crate) orders_on_host: bool,
    /// Whether a flush is treated as a blocking call.
    pub(crate) flush_blocks: bool,
    /// Whether the runtime's own threads may call the driver.
    pub(crate) uses_background_threads: bool,
    /// Whether waits watch for a lost device, and blocking transfers use a copy of the host memory.
    pub(crate) watches_connection: bool,
    /// Whether the exit of the process waits for commands that are still running.
    pub(crate) waits_at_exit: bool,
    /// Whether a launched kernel may still be compiled after its call has returned.
    pub(crate) compiles_in_background: bool,
    /// Whether a queue that profiles can tell when its commands ran.
    pub(crate) has_clock: bool,
}

/// How programs are built.
pub(crate) struct Builds {
    /// Whether the compiler can be left to read this machine's files.
    pub(crate) reads_files: bool,
    /// Whether an include folder with a space goes in quotes. If not, it goes by a link.
    pub(crate) quotes_folders: bool,
    /// Whether `-cl-denorms-are-zero` is passed on.
    pub(crate) passes_denormals_option: bool,
    /// Whether a build that fails in its last stage is tried again without signatures.
    pub(crate) retries_without_signatures: bool,
    /// Whether a link is told again to keep the signatures.
    pub(crate) links_with_signatures_option: bool,
    /// Whether a failed link is repeated, with a callback that reads its log.
    pub(crate) links_again_for_log: bool,
    /// Whether a build that succeeds is repeated, with an error at its end, for its warnings.
    pub(crate) builds_again_for_warnings: bool,
    /// Whether the runtime applies `#line` directives to a log.
    pub(crate) maps_log_lines: bool,
    /// Whether the user's lines are repeated at the start of the source, for reports to quote.
    pub(crate) repeats_lines_for_reports: bool,
    /// Whether each program that may have variables is made to differ from all others.
    pub(crate) separates_variables: bool,
    /// Whether the cache may ask for the binary of a program that has such variables.
    pub(crate) keeps_binaries_with_variables: bool,
    /// Whether a program is built again without optimisation, if it then calls what the device lacks.
    pub(crate) avoids_intrinsics: bool,
    /// The most kernels that a program may have for the cache to keep its binary.
    pub(crate) max_kernels_in_binary: usize,
}

/// How sub-buffers are made and released.
pub(crate) struct SubBuffers {
    pub(crate) release: Release,
    /// Whether a buffer's first sub-buffer is one that covers it, if every device is the local CPU.
    pub(crate) covers_parent: bool,
    /// Whether a small slice that ends unaligned reaches a kernel as a copy.
    pub(crate) avoids_unaligned_ends: bool,
    /// Whether threads take turns on each queue once the context has made a sub-buffer.
    pub(crate) needs_turns: bool,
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
        let mut orders_on_host = false;
        if faults.has(Fault::LosesCommandsAcrossDeviceKinds) {
            for device in &devices[1..] {
                orders_on_host |= device.name()? != devices[0].name()?;
            }
        }
        Ok(Self {
            builds: Builds::new(faults),
            sub_buffers: SubBuffers::new(faults),
            cpu_is_local: !faults.has(Fault::ShowsRemoteCpuAsLocal),
            allocates_eagerly: faults.has(Fault::AbortsWhenAllocationFails),
            passes_slices_as_copies: faults.has(Fault::IgnoresOffsetOfArgument),
            renews_kernel_after_svm: faults.has(Fault::RefusesBufferAfterSvm),
            enforces_required_group: faults.has(Fault::HidesRequiredWorkGroupSize),
            refuses_sampler_typedef: faults.has(Fault::MisreadsSamplerTypedef),
            limits_work_groups: faults.has(Fault::CrashesOnLargeLaunch),
            copies_unaligned_host_memory: faults.has(Fault::RunsOnUnalignedHostPointer),
            waits_before_blocking_call: faults.has(Fault::BlockingTransferStallsOtherQueues),
            maps_native_buffers: faults.has(Fault::ReordersNativeKernelBuffers),
            packs_host_memory: faults.has(Fault::IgnoresHostPitches),
            copies_image_arrays_on_host: faults.has(Fault::NoCopyBetweenBufferAndImageArray),
            orders_on_host,
            flush_blocks: faults.has(Fault::RunsCommandsInFlush),
            uses_background_threads: !faults.has(Fault::NotThreadSafe),
            watches_connection: faults.has(Fault::HangsWhenDeviceIsLost),
            waits_at_exit: faults.has(Fault::CrashesAtExitWhileCompiling)
                || faults.has(Fault::CrashesAtExitWhileRunning),
            compiles_in_background: faults.has(Fault::CrashesAtExitWhileCompiling),
            has_clock: !faults.has(Fault::MakesUpProfilingTimes),
        })
    }
}

impl Builds {
    fn new(faults: Faults) -> Self {
        Self {
            reads_files: !faults.has(Fault::CompilesElsewhere),
            quotes_folders: !faults.has(Fault::NoQuotesInOptions),
            passes_denormals_option: !faults.has(Fault::RefusesDenormsOption),
            retries_without_signatures: faults.has(Fault::ArgInfoBreaksKernelWithoutParameters),
            links_with_signatures_option: faults.has(Fault::LinkForgetsArgInfo),
            links_again_for_log: faults.has(Fault::LinkReportsOnlyToCallback),
            builds_again_for_warnings: faults.has(Fault::DropsWarnings),
            maps_log_lines: faults.has(Fault::LogIgnoresLineDirectives),
            repeats_lines_for_reports: faults.has(Fault::QuotesSourceByLineNumber),
            separates_variables: faults.has(Fault::SharesVariablesOfEqualPrograms),
            keeps_binaries_with_variables: !faults.has(Fault::BinaryQuerySkipsInitialValues),
            avoids_intrinsics: faults.has(Fault::LacksIntrinsicsOfItsOptimiser),
            max_kernels_in_binary: if faults.has(Fault::HidesRequiredWorkGroupSize) {
                0
            } else if faults.has(Fault::GeneratesAllKernelsForBinary) {
                FEW_KERNELS
            } else {
                usize::MAX
            },
        }
    }
}

impl SubBuffers {
    fn new(faults: Faults) -> Self {
        Self {
            release: if faults.has(Fault::RacesOnSubBufferList) {
                Release::BetweenCommands
            } else if faults.has(Fault::CrashesOnSubBufferRelease) {
                Release::WhenIdle
            } else {
                Release::AtOnce
            },
            covers_parent: faults.has(Fault::FreesHiddenSubBuffersInUse),
            avoids_unaligned_ends: faults.has(Fault::SlowsWithUnalignedSubBufferEnds),
            needs_turns: faults.has(Fault::DamagesSubBuffersOnSharedQueue),
        }
    }
}
