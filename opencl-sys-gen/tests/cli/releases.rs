//! Earlier releases than the pinned one.

use opencl_rt_tests::{debian_headers, write};

use crate::{generated, ir};

#[test]
#[ignore = "`cargo xtask ci headers` runs it"]
fn an_older_release_with_irregular_banners() {
    let Some(headers) = debian_headers() else {
        return;
    };
    let json = ir(&headers);
    let extension_of = |name: &str| {
        let line = json
            .lines()
            .find(|line| {
                line.trim_start()
                    .starts_with(&format!("{{\"name\":\"{name}\""))
            })
            .unwrap();
        line.split_once("\"extension\":\"")
            .unwrap()
            .1
            .split('"')
            .next()
            .unwrap()
    };
    for (name, extension) in [
        ("CL_DEVICE_HALF_FP_CONFIG", "cl_khr_fp16"),
        ("CL_DEVICE_SPIR_VERSIONS", "cl_khr_spir"),
        (
            "clSetMemObjectDestructorAPPLE",
            "cl_APPLE_SetMemObjectDestructor",
        ),
        ("clCreateFromGLBuffer", "cl_khr_gl_sharing"),
        ("clCreateEventFromGLsyncKHR", "cl_khr_gl_event"),
        ("clCreateFromD3D11BufferKHR", "cl_khr_d3d11_sharing"),
        ("clCreateFromEGLImageKHR", "cl_khr_egl_image"),
    ] {
        assert_eq!(extension_of(name), extension, "{name}");
    }
    // A release's IR gives the same crate as its headers do.
    let file = tempfile::NamedTempFile::new().unwrap();
    write(file.path(), &json);
    assert!(generated(&[&"--headers", &file.path()]) == generated(&[&"--headers", &headers]));
}
