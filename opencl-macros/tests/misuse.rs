//! Each mistake with `#[cl_api]` or its output gives its own message, on the right span.

#[path = "../../tests/src/skip.rs"]
mod skip;

#[test]
#[ignore = "`cargo xtask ci messages` runs it"]
fn misuse() {
    if skip::skips_on_this_rust() {
        return;
    }
    trybuild::TestCases::new().compile_fail("tests/misuse/*.rs");
}
