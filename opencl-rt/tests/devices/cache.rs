//! The program cache: it hits when it may, and is never stale.
//!
//! The same few values are built again and again, so that PoCL's own cache keeps this quick.

use std::fs;
use std::path::{Path, PathBuf};

use opencl_rt::{Context, FastPath, ProgramBuilder};

use crate::builds::{STORE, stored};
use crate::support::*;

fn cached_in(dir: &Path) -> Context {
    builder()
        .fast_path(FastPath::Cache, true)
        .cache_dir(dir)
        .build()
        .unwrap()
}

fn entries(dir: &Path) -> Vec<PathBuf> {
    fs::read_dir(dir)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect()
}

/// The value that the program stores, and whether it came from the cache.
#[track_caller]
fn outcome(context: &Context, builder: &ProgramBuilder) -> (i32, bool) {
    let program = builder.clone().build().unwrap();
    (stored(context, &program).unwrap(), program.is_cached())
}

#[test]
fn a_hit_keeps_the_signatures_and_the_log() -> Outcome {
    let dir = tempfile::tempdir()?;
    let source = format!("#warning mind the gap\n{STORE}");
    let first = cached_in(dir.path())
        .program(&source)
        .define("VALUE", 1)
        .build()?;
    let context = cached_in(dir.path());
    let second = context.program(&source).define("VALUE", 1).build()?;
    assert_eq!(
        (
            first.is_cached(),
            second.is_cached(),
            stored(&context, &second)?
        ),
        (false, true, 1)
    );
    assert_eq!(second.log()?, first.log()?);
    refused!(
        // SAFETY: the launch is empty.
        unsafe {
            second
                .kernel("store")?
                .launch(&context.queue()?, 0, (1u64,))
        },
        ArgumentType,
        "int* out"
    );

    assert_eq!(
        outcome(&context, &context.program(&source).define("VALUE", 2)),
        (2, false)
    );
    assert_eq!(
        outcome(&context, &context.program(STORE).option("-DVALUE=1")),
        (1, false)
    );
    assert_eq!(
        outcome(&context, &context.program(STORE).option("-DVALUE=2")),
        (2, false)
    );
    let with_header = |value| {
        context
            .program(format!("#include \"v.h\"\n{STORE}"))
            .header("v.h", format!("#define VALUE {value}"))
    };
    assert_eq!(
        [1, 2, 1].map(|value| outcome(&context, &with_header(value))),
        [(1, false), (2, false), (1, true)]
    );
    Ok(())
}

/// On PoCL, such an entry has no binary.
#[test]
fn a_program_of_many_kernels_is_a_hit_and_never_stale() -> Outcome {
    let root = tempfile::tempdir()?;
    let context = cached_in(&root.path().join("cache"));
    let others = (0..20).map(|index| format!("kernel void k{index}(real x) {{}}\n"));
    let source = format!(
        "#warning mind the gap\n#include \"value.h\"\n{}{STORE}",
        String::from_iter(others)
    );
    let program = context.program(source).include_dir(root.path());
    for value in [1, 2] {
        let header = format!("typedef float real;\n#define VALUE {value}\n");
        fs::write(root.path().join("value.h"), header)?;
        let (first, hit) = (program.clone().build()?, program.clone().build()?);
        assert_eq!((first.is_cached(), hit.is_cached()), (false, true));
        assert_eq!(stored(&context, &hit)?, value);
        assert_eq!(hit.log()?, first.log()?);
        assert_eq!(hit.kernel_names()?.len(), 21);
        refused!(
            // SAFETY: the launch is empty.
            unsafe { hit.kernel("k7")?.launch(&context.queue()?, 0, (1i32,)) },
            ArgumentType,
            "real x /* float */"
        );
    }
    Ok(())
}

#[test]
fn a_changed_include_gives_the_new_result() -> Outcome {
    let root = tempfile::tempdir()?;
    let [cache, early, late] = ["cache", "early", "late"].map(|name| root.path().join(name));
    fs::create_dir(&early)?;
    fs::create_dir_all(late.join("deep"))?;
    fs::write(late.join("outer.h"), "#include \"deep/middle.h\"\n")?;
    fs::write(
        late.join("deep/middle.h"),
        "#pragma once\n#include \"../outer.h\"\n#include \"inner.h\"\n",
    )?;
    let set = |path: PathBuf, value| fs::write(path, format!("#define VALUE {value}\n"));

    for on in [true, false] {
        let context = builder()
            .fast_path(FastPath::Cache, on)
            .cache_dir(&cache)
            .build()?;
        let with = |line| {
            context
                .program(format!("{line}\n{STORE}"))
                .include_dir(&early)
                .option(format!("-I {}", late.display()).replace('\\', "/"))
        };
        let (plain, computed) = (
            with("#include <outer.h>"),
            with("#define NAME <outer.h>\n#include NAME"),
        );
        for value in [1, 2] {
            set(late.join("deep/inner.h"), value)?;
            assert_eq!(
                [(); 2].map(|()| outcome(&context, &plain)),
                [(value, false), (value, on)]
            );
            if !lacks_files() {
                assert_eq!(outcome(&context, &computed), (value, false));
            }
        }
        // A new file hides the one that was found before.
        let shadowed = context
            .program(format!("#include <outer.h>\n{STORE}"))
            .include_dir(&early)
            .include_dir(&late);
        assert_eq!(outcome(&context, &shadowed), (2, on));
        set(early.join("outer.h"), 1)?;
        assert_eq!(outcome(&context, &shadowed), (1, false));
        fs::remove_file(early.join("outer.h"))?;
        assert_eq!(outcome(&context, &shadowed), (2, on));
    }
    Ok(())
}

#[test]
fn a_program_that_reads_the_clock_is_not_kept() -> Outcome {
    let dir = tempfile::tempdir()?;
    let program = cached_in(dir.path())
        .program("constant char built[] = __TIME__;")
        .build()?;
    assert_eq!(program.why_not_cached(), Some("it may use `__TIME__`"));
    assert_eq!(entries(dir.path()).len(), 0);
    Ok(())
}

#[test]
fn an_include_that_the_compiler_skips_need_not_exist() -> Outcome {
    let root = tempfile::tempdir()?;
    let context = cached_in(&root.path().join("cache"));
    let shared = |value| {
        let host_part =
            "#ifndef __OPENCL_VERSION__\n#include <stdint.h>\n#include \"sys/host.h\"\n#endif";
        fs::write(
            root.path().join("shared.h"),
            format!("{host_part}\n#define VALUE {value}\n"),
        )
    };
    let source = format!(
        "// #include <old.h>\n#ifdef __CUDACC__\n#include <cuda.h>\n#endif\n#include \"shared.h\"\n{STORE}"
    );
    let program = context.program(source).include_dir(root.path());
    for value in [1, 2] {
        shared(value)?;
        assert_eq!(
            [(); 2].map(|()| outcome(&context, &program)),
            [(value, false), (value, true)]
        );
    }
    Ok(())
}

#[test]
fn an_angled_include_from_the_working_folder_is_never_stale() -> Outcome {
    let dir = tempfile::tempdir()?;
    if role().is_none() {
        passes(again("elsewhere").current_dir(dir.path()));
        return Ok(());
    }
    let context = cached_in(dir.path());
    let program = context.program(format!("#include <value.h>\n{STORE}"));
    for (value, is_cached) in [(1, false), (2, false), (1, true)] {
        fs::write("value.h", format!("#define VALUE {value}\n"))?;
        assert_eq!(outcome(&context, &program), (value, is_cached));
    }
    Ok(())
}

#[test]
fn a_damaged_entry_or_an_unusable_folder_ends_in_a_correct_build() -> Outcome {
    let root = tempfile::tempdir()?;
    let dir = root.path().join("new/cache");
    let context = cached_in(&dir);
    let program = context.program(STORE).define("VALUE", 1);
    assert_eq!(outcome(&context, &program), (1, false));
    let [entry] = &entries(&dir)[..] else {
        panic!("one entry")
    };
    let good = fs::read(entry)?;
    let flipped = |at: usize| {
        Vec::from_iter(
            good.iter()
                .enumerate()
                .map(|(i, byte)| byte ^ u8::from(i == at)),
        )
    };
    for damaged in [
        Vec::new(),
        good[..good.len() / 2].to_vec(),
        flipped(7),
        flipped(good.len() / 2),
    ] {
        fs::write(entry, damaged)?;
        assert_eq!(
            [(); 2].map(|()| outcome(&context, &program)),
            [(1, false), (1, true)]
        );
    }

    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
        assert_eq!((mode(&dir), mode(entry)), (0o700, 0o600));
        fs::set_permissions(entry, fs::Permissions::from_mode(0o666))?;
        assert_eq!(
            outcome(&context, &program),
            (1, false),
            "others could have written it"
        );
    }

    // Permissions would not stop root, so a folder and a file are put in the way.
    fs::remove_file(entry)?;
    fs::create_dir_all(entry.join("blocked"))?;
    assert_eq!(outcome(&context, &program), (1, false));
    assert_eq!(entries(&dir).len(), 1, "no partial file is left");
    fs::write(root.path().join("file"), "")?;
    let context = cached_in(&root.path().join("file/cache"));
    assert_eq!(
        outcome(&context, &context.program(STORE).define("VALUE", 1)),
        (1, false)
    );
    Ok(())
}

#[test]
fn the_least_recently_used_entries_make_room() -> Outcome {
    let dir = tempfile::tempdir()?;
    let is_hit = |context: &Context, name: &str| {
        // File times are coarse.
        std::thread::sleep(std::time::Duration::from_millis(20));
        context
            .program(STORE)
            .define("VALUE", 1)
            .define(name, "")
            .build()
            .unwrap()
            .is_cached()
    };
    is_hit(&cached_in(dir.path()), "A");
    let size = fs::metadata(&entries(dir.path())[0])?.len();
    fs::write(dir.path().join("notes.txt"), vec![0; 4 * size as usize])?;
    let context = builder()
        .fast_path(FastPath::Cache, true)
        .cache_dir(dir.path())
        .cache_limit(size * 5 / 2)
        .build()?;
    assert_eq!(
        ["B", "A", "C", "A", "B"].map(|name| is_hit(&context, name)),
        [false, true, false, true, false]
    );
    assert_eq!(
        entries(dir.path()).len(),
        3,
        "two entries, and the file that is not the cache's"
    );
    Ok(())
}

#[test]
fn processes_share_the_cache_and_mind_their_drivers_variables() -> Outcome {
    if let Some(role) = role() {
        let context = builder().fast_path(FastPath::Cache, true).build()?;
        let found = outcome(
            &context,
            &context.program(format!("#ifndef VALUE\n#define VALUE 1\n#endif\n{STORE}")),
        );
        assert!(format!("{found:?}").starts_with(&role), "{found:?}");
        return Ok(());
    }
    let dir = tempfile::tempdir()?;
    let process = |expected: &str| {
        let mut command = again(expected);
        command.env("OPENCL_RT_CACHE_DIR", dir.path());
        command
    };
    std::thread::scope(|scope| {
        for mut command in [process("(1, "), process("(1, ")] {
            scope.spawn(move || passes(&mut command));
        }
    });
    assert_eq!(entries(dir.path()).len(), 1);
    passes(&mut process("(1, true)"));
    let expected = if driver_is("Portable") {
        "(2, false)"
    } else {
        "(1, false)"
    };
    if !driver_misses_variables() {
        passes(process(expected).env("POCL_EXTRA_BUILD_FLAGS", "-DVALUE=2"));
    }
    Ok(())
}
