//! Set-up and the project's commands.

use opencl_sys_gen::{Dependencies, Generator, Source};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))?;
    let changes = Generator::new(Source::pinned()?)
        .generate("opencl-rt/sys", &Dependencies::Path(".".into()))?;
    println!(
        "{} files written, {} removed",
        changes.written().len(),
        changes.removed().len()
    );
    Ok(())
}
