//! Moves the project to a newer release of the headers.

mod release;
mod summary;

use std::path::Path;
use std::{fs, io};

use opencl_rt_headers::PINNED;

use self::release::NewRelease;
use crate::backup::restore_on_error;
use crate::generate::{self, CRATE, IR};
use crate::shell::{cargo, run, say};
use crate::{Result, headers, packages};

/// One file of checksums for each tested release. The newest is the pinned one.
const RELEASES: &str = "headers/releases";
const SNAPSHOTS: [&str; 2] = [
    "opencl-sys-gen/tests/cli/snapshots",
    "tests/tests/snapshots",
];
/// The tests whose snapshots depend on the pinned release. Other tests may fail until its new
/// functions are annotated, which is no reason to undo the move.
const SNAPSHOT_TESTS: &str = "test --workspace --all-features --test cli --test surface -- --include-ignored \
     pinned:: public_signatures";

/// `argument` is a tag, or a folder that is relative to `started_in`.
pub fn update(argument: &Path, started_in: &Path) -> Result {
    let scratch = tempfile::tempdir()?;
    let release = NewRelease::find(argument, started_in, scratch.path())?;
    let cached = format!("{}/{}", headers::CACHE, release.name);
    let changed = [RELEASES, IR, CRATE, SNAPSHOTS[0], SNAPSHOTS[1], &cached];
    let summary = restore_on_error(&changed, |before| {
        move_to(&release)?;
        summary::summary(&release.name, before)
    });
    let stays = |error| format!("{error}\nThe pinned release is still {}", PINNED.name());
    print!("{}", summary.map_err(stays)?);
    say("done; annotate what the summary lists, then run `cargo xtask test` and `cargo xtask ci`");
    Ok(())
}

fn move_to(release: &NewRelease) -> Result {
    let folder = headers::store(&release.name, &release.checksums, &release.folder)?;
    let line = |(file, sum)| format!("{sum}  {file}\n");
    let lines = String::from_iter(release.checksums.iter().map(line));
    fs::write(format!("{RELEASES}/{}.sha256", release.name), lines)?;
    packages::ensure(&[packages::LIBCLANG])?;
    generate::build_generator()?;
    generate::ir(&folder, false)?;
    run(&mut generate::bindings()?)?;
    say("refreshing the snapshots");
    // Standard output is for the summary alone.
    run(cargo(SNAPSHOT_TESTS)
        .env("INSTA_UPDATE", "always")
        .stdout(io::stderr()))
}
