//! The Rust code of the README and the manual, as doctests. `tests/tests/manual` runs the guide.

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {$(
        #[doc = include_str!(concat!("../../", $path))]
        struct $name;
    )*};
}

pages! {
    Readme: "README.md",
    Algorithms: "docs/algorithms.md",
    Debugging: "docs/debugging.md",
    Devices: "docs/devices.md",
    Errors: "docs/errors.md",
    Extending: "docs/extending.md",
    FastPaths: "docs/fast-paths.md",
    Kernels: "docs/kernels.md",
    Launches: "docs/launches.md",
    Memory: "docs/memory.md",
    Migrating: "docs/migrating.md",
    Programs: "docs/programs.md",
    Queues: "docs/queues.md",
    RawForm: "docs/raw-form.md",
    Regenerating: "docs/regenerating.md",
    Safety: "docs/safety.md",
    SeveralMachines: "docs/several-machines.md",
    Sharing: "docs/sharing.md",
    SliceForm: "docs/slice-form.md",
    Threads: "docs/threads.md",
    WritingADriver: "docs/writing-a-driver.md",
}
