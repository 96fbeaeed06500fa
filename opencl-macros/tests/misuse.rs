//! Each mistake with `#[cl_api]` or its output gives its own message, on the right span.

#[test]
fn misuse() {
    trybuild::TestCases::new().compile_fail("tests/misuse/*.rs");
}
