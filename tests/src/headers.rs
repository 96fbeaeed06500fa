//! The header releases that the tests run on. Each function gives the `CL` folder.

use std::fs;
use std::path::{Path, PathBuf};

use crate::{copy_tree, edit, fixture, root, skip, write};

/// The system's, of whatever release. `cargo xtask test` has no others.
pub fn system_headers() -> PathBuf {
    "/usr/include/CL".into()
}

/// A release from the cache.
pub fn headers(release: &str) -> PathBuf {
    let folder = root().join("headers/downloads").join(release).join("CL");
    assert!(
        folder.is_dir(),
        "{} is missing; run `cargo xtask setup`",
        folder.display()
    );
    folder
}

/// The pinned release.
pub fn pinned_headers() -> PathBuf {
    headers(opencl_rt_headers::PINNED.name())
}

/// Debian's 2023.02.06, which other systems cannot fetch.
pub fn debian_headers() -> Option<PathBuf> {
    if fs::read_to_string("/etc/debian_version").is_ok_and(|text| text.starts_with("12.")) {
        return Some(headers("2023.02.06"));
    }
    skip("only Debian 12 has the headers 2023.02.06");
    None
}

/// Writes the system's headers into `parent`, edited to be like a release whose newest version is
/// `newest`, such as `2_2`. No package has a real one from before OpenCL 3.0.
pub fn old_headers(parent: &Path, newest: &str) -> PathBuf {
    let folder = parent.join("CL");
    copy_tree(&system_headers(), &folder);
    let versions = fs::read_to_string(folder.join("cl_version.h")).unwrap();
    let is_later = |line: &str| {
        let version = line.strip_prefix("#define CL_VERSION_");
        version.is_some_and(|version| &version[..3] > newest)
    };
    let kept = Vec::from_iter(versions.lines().filter(|line| !is_later(line)));
    write(folder.join("cl_version.h"), kept.join("\n"));
    folder
}

/// Writes the pinned release into `parent`, edited as a later one might be: with an OpenCL 9.0, a
/// core function with a slot, and the extensions of `cl_future.h`.
pub fn future_headers(parent: &Path) -> PathBuf {
    let folder = parent.join("CL");
    copy_tree(&pinned_headers(), &folder);
    write(
        folder.join("cl_future.h"),
        fs::read(fixture("cl_future.h")).unwrap(),
    );
    let insert = |file: &str, before: &str, text: &str| {
        edit(folder.join(file), before, &format!("{text}{before}"))
    };

    insert(
        "cl_version.h",
        "CL_TARGET_OPENCL_VERSION != 300",
        "CL_TARGET_OPENCL_VERSION != 900 && ",
    );
    insert(
        "cl_version.h",
        "/* OpenCL Version */",
        "#if CL_TARGET_OPENCL_VERSION >= 900\n#define CL_VERSION_9_0 1\n#endif\n",
    );
    insert(
        "cl_platform.h",
        "#define CL_API_SUFFIX__EXPERIMENTAL",
        "#define CL_API_SUFFIX__VERSION_9_0\n",
    );
    insert(
        "cl.h",
        "/* cl_device_fp_config",
        "#ifdef CL_VERSION_9_0\n#define CL_DEVICE_FUTURE 0x1FFF\n#endif\n\n",
    );
    insert(
        "cl.h",
        "/* Device APIs */",
        "#ifdef CL_VERSION_9_0\nextern CL_API_ENTRY cl_int CL_API_CALL\n\
         clForesee(cl_device_id device, cl_uint type, size_t *match) CL_API_SUFFIX__VERSION_9_0;\n#endif\n",
    );
    insert(
        "cl_icd.h",
        "} cl_icd_dispatch;",
        "#ifdef CL_VERSION_9_0\n  cl_int (CL_API_CALL *clForesee)(cl_device_id, cl_uint, size_t *);\n#else\n  void *clForesee;\n#endif\n",
    );
    folder
}
