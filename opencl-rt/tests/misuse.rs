//! Mistakes that must not compile, each with its own message on the right span.

#[path = "../../tests/src/skip.rs"]
mod skip;

#[test]
#[ignore = "`cargo xtask ci messages` runs it"]
fn mistakes_do_not_compile() {
    if skip::skips_on_this_rust() {
        return;
    }
    let cases = trybuild::TestCases::new();
    // With `#[cl_api]` and its output.
    cases.compile_fail("tests/misuse/*.rs");
    cases.compile_fail("tests/ui/*.rs");
    cases.compile_fail("tests/ui/typed/*.rs");
}
