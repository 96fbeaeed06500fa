//! The Rust code of the README, the manual and the macros' pages, as doctests. `tests/tests/manual`
//! runs the guide.

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {$(
        #[doc = include_str!(concat!("../../", $path))]
        struct $name;
    )*};
}

pages! {
    Readme: "README.md",
    Algorithms: "docs/algorithms.md",
    CApi: "docs/c-api.md",
    Checks: "docs/checks.md",
    Debugging: "docs/debugging.md",
    Devices: "docs/devices.md",
    Extending: "docs/extending.md",
    Kernels: "docs/kernels.md",
    Memory: "docs/memory.md",
    Migrating: "docs/migrating.md",
    Programs: "docs/programs.md",
    Queues: "docs/queues.md",
    Regenerating: "docs/regenerating.md",
    Safety: "docs/safety.md",
    Settings: "docs/settings.md",
    ClKernels: "opencl-macros/src/cl_kernels.md",
    ClType: "opencl-macros/src/cl_type.md",
}
