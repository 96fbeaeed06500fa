//! The Rust code of the README and the manual, as doctests.

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {$(
        #[doc = include_str!(concat!("../../", $path))]
        struct $name;
    )*};
}

pages! {
    Readme: "README.md",
    Algorithms: "docs/algorithms.md",
    Annotations: "docs/annotations.md",
    Extending: "docs/extending.md",
    Kernels: "docs/kernels.md",
    Migrating: "docs/migrating.md",
    Runtime: "docs/runtime.md",
    Regenerating: "docs/regenerating.md",
    Safety: "docs/safety.md",
}
