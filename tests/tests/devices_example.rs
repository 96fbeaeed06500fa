//! What the example `devices` tells someone whose device is not found.

#[path = "../../opencl-rt/examples/devices/gpus.rs"]
mod gpus;

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use opencl_rt_tests::{assert_mentions, built_in_workspace, fixture, succeed, write};
use tempfile::TempDir;

/// Installed by `cargo xtask setup`.
const POCL: &str = "/etc/OpenCL/vendors/pocl.icd";

/// A folder of `.icd` files.
struct Vendors(TempDir);

impl Vendors {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn icd(&self, name: &str, text: impl AsRef<[u8]>) {
        write(self.0.path().join(format!("{name}.icd")), text);
    }

    /// Installs `listed_driver.c`, with `defines` in place of its defaults.
    fn driver(&self, name: &str, defines: &[(&str, &str)]) {
        let (library, quoted) = (
            self.0.path().join(format!("{name}.so")),
            format!("{name:?}"),
        );
        let defaults = [
            ("NAME", &*quoted),
            ("DEVICES", ""),
            ("STATUS", "CL_DEVICE_NOT_FOUND"),
            ("HIDDEN", "0"),
        ];
        let mut gcc = Command::new("gcc");
        gcc.args(["-shared", "-fPIC", "-DCL_TARGET_OPENCL_VERSION=120"]);
        for (name, value) in defaults.iter().chain(defines) {
            gcc.args([format!("-U{name}"), format!("-D{name}={value}")]);
        }
        succeed(gcc.arg(fixture("listed_driver.c")).arg("-o").arg(&library));
        self.icd(name, format!("{}\n", library.display()));
    }

    /// The example's output, with each run of white space as one space, and whether it succeeded.
    fn report(&self, variables: &[(&str, &str)]) -> (String, bool) {
        static TARGET: LazyLock<PathBuf> = LazyLock::new(|| built_in_workspace("devices"));
        let output = Command::new(TARGET.join("examples/devices"))
            .env("OCL_ICD_VENDORS", self.0.path())
            .env_remove("OCL_ICD_FILENAMES")
            .env_remove("OPENCL_RT_DEVICE")
            .envs(variables.iter().copied())
            .output()
            .unwrap();
        assert!(matches!(output.status.code(), Some(0 | 1)), "{output:?}");
        let text = String::from_utf8(output.stdout).unwrap();
        let words = Vec::from_iter(text.split_whitespace());
        (words.join(" "), output.status.success())
    }

    #[track_caller]
    fn fails_with(&self, variables: &[(&str, &str)], parts: &[&str]) {
        let (text, works) = self.report(variables);
        assert!(!works, "{text}");
        assert_mentions(&text, parts);
    }
}

#[test]
fn a_library_that_does_not_open_is_named_with_the_cause() {
    let vendors = Vendors::new();
    vendors.driver("ready", &[]);
    let parts = [
        "Library: OPENCL_RT_LIBRARY names `/no/loader.so`",
        "No such file",
        "ocl-icd-libopencl1",
        "ready.icd It has a platform, but there is no OpenCL library",
    ];
    vendors.fails_with(&[("OPENCL_RT_LIBRARY", "/no/loader.so")], &parts);

    // These come before the system's loader, whose two names are then both tried in vain.
    let folder = vendors.0.path();
    write(folder.join("libOpenCL.so.1"), "");
    write(folder.join("libOpenCL.so"), "");
    let parts = [
        "libOpenCL.so.1: file too short",
        "libOpenCL.so: file too short",
    ];
    vendors.fails_with(&[("LD_LIBRARY_PATH", folder.to_str().unwrap())], &parts);
}

#[test]
fn an_empty_folder_hides_the_systems_drivers() {
    let hidden = format!("OCL_ICD_VENDORS hides {POCL}");
    let parts = [
        "/libOpenCL.so.1",
        "has no .icd file",
        &hidden,
        "no OpenCL platform",
    ];
    Vendors::new().fails_with(&[], &parts);
    let mistyped = [("OCL_ICD_VENDORS", "/no/such/folder")];
    Vendors::new().fails_with(&mistyped, &["/no/such/folder does not exist"]);
}

#[test]
fn each_driver_that_does_not_answer_has_its_reason_and_a_good_one_still_works() {
    let vendors = Vendors::new();
    vendors.icd("good", std::fs::read(POCL).unwrap());
    vendors.icd("gone", "libgone.so\n");
    vendors.icd("crlf", "libm.so.6\r\n");
    vendors.icd("empty", "");
    vendors.icd("other", "libm.so.6\n");
    vendors.driver("unplugged", &[("HIDDEN", "1")]);
    let (text, works) = vendors.report(&[]);
    let parts = [
        "good.icd It answers as `Portable Computing Language`",
        r#"gone.icd "libgone.so" does not load: libgone.so: cannot open shared object file"#,
        r#"crlf.icd "libm.so.6\r" does not load"#,
        "empty.icd It is empty",
        r#"other.icd "libm.so.6" loads, but is not an OpenCL driver"#,
        "unplugged.icd It loads, but has no platform",
        "Chosen by Device::best()",
        "and it works",
    ];
    assert_mentions(&text, &parts);
    assert!(works && !text.contains(&format!("hides {POCL}")), "{text}");
}

#[test]
fn a_platform_without_devices_gets_advice() {
    let vendors = Vendors::new();
    vendors.driver("rusticl", &[]);
    vendors.driver("Acme", &[]);
    vendors.driver("Remote", &[("STATUS", "CL_INVALID_DEVICE")]);
    let parts = [
        "`rusticl`, OpenCL 1.2 listed No device. Set RUSTICL_ENABLE",
        "`Acme`, OpenCL 1.2 listed No device. The driver is for other hardware",
        "`Remote`, OpenCL 1.2 listed The platform fails",
        "one of the daemons does not answer",
    ];
    vendors.fails_with(&[], &parts);
}

const OLD: &str = r#"{.name="old", .type=CL_DEVICE_TYPE_GPU, .units=99, .version="OpenCL 1.1 "},"#;

#[test]
fn each_device_that_is_passed_over_has_its_reason() {
    let vendors = Vendors::new();
    let others = r#"
        {.name="small", .type=CL_DEVICE_TYPE_GPU, .units=4},
        {.name="large", .type=CL_DEVICE_TYPE_GPU, .units=8},
        {.name="twin", .type=CL_DEVICE_TYPE_GPU, .units=8},
        {.name="built-in", .type=CL_DEVICE_TYPE_GPU, .units=99, .shares_memory=1},
        {.name="busy", .type=CL_DEVICE_TYPE_GPU, .units=99, .is_busy=1},
        {.name="broken", .type=CL_DEVICE_TYPE_GPU},
        {.name="host", .type=CL_DEVICE_TYPE_CPU, .units=99},"#;
    let devices = OLD.to_owned() + &others.replace('\n', "");
    vendors.driver("Acme", &[("DEVICES", &devices)]);
    let parts = [
        "`old` Passed over: it is older than OpenCL 1.2",
        "`small` Passed over: `large` has more lanes times its clock rate",
        "`large` Chosen",
        "`twin` Passed over: `large` ranks the same, and is listed first",
        "`built-in` Passed over: it is an integrated GPU, and `large` is a discrete GPU",
        "`busy` Passed over: its driver reports it as not available",
        "`broken` Passed over: its driver fails a query",
        "`host` Passed over: it is a CPU, and `large` is a discrete GPU",
    ];
    vendors.fails_with(&[], &parts);

    let parts = [
        "Set: OPENCL_RT_DEVICE=cpu",
        "`large` Passed over: OPENCL_RT_DEVICE=cpu does not select it",
        "`host` Chosen",
    ];
    vendors.fails_with(&[("OPENCL_RT_DEVICE", "cpu")], &parts);
    let parts = [
        "`host` Passed over: OPENCL_RT_DEVICE=abacus does not select it",
        "no available device matches `abacus`",
    ];
    vendors.fails_with(&[("OPENCL_RT_DEVICE", "abacus")], &parts);
}

#[test]
fn an_only_device_that_is_too_old_is_called_so() {
    let vendors = Vendors::new();
    vendors.driver("Clover", &[("DEVICES", OLD)]);
    vendors.fails_with(&[], &["is older than OpenCL 1.2. Install a newer driver"]);
}

#[test]
fn a_gpu_on_the_bus_that_no_platform_has_is_explained() {
    let machine = tempfile::tempdir().unwrap();
    let plug = |address: &str, class: &str, vendor: &str, module: Option<&str>, node: &str| {
        let slot = machine.path().join("sys/bus/pci/devices").join(address);
        write(slot.join("class"), format!("{class}\n"));
        write(slot.join("vendor"), format!("{vendor}\n"));
        write(slot.join("drm").join(node), "");
        if let Some(module) = module {
            symlink(Path::new("../../drivers").join(module), slot.join("driver")).unwrap();
        }
    };
    plug("00:02.0", "0x030000", "0x8086", Some("i915"), "renderD128");
    plug("00:03.0", "0x020000", "0x8086", Some("e1000"), "none");
    plug(
        "01:00.0",
        "0x030200",
        "0x10de",
        Some("nouveau"),
        "renderD129",
    );
    plug(
        "02:00.0",
        "0x030000",
        "0x1002",
        Some("amdgpu"),
        "renderD130",
    );
    plug("03:00.0", "0x030000", "0x1002", None, "none");
    write(machine.path().join("dev/dri/renderD128"), "");
    write(machine.path().join("dev/kfd"), "");

    let [intel, nvidia, amd, unbound] = &gpus::missing(machine.path(), &[])[..] else {
        panic!("there are four GPUs");
    };
    assert_mentions(
        intel,
        &["Intel GPU at PCI address 00:02.0", "intel-opencl-icd"],
    );
    assert!(!intel.contains("cannot be opened") && !amd.contains("kfd"));
    assert_mentions(nvidia, &["is nouveau, and should be nvidia"]);
    assert_mentions(
        amd,
        &["/dev/dri/renderD130 cannot be opened", "`render`", "ROCm"],
    );
    assert_mentions(unbound, &["is none, and should be amdgpu"]);
    let others = gpus::missing(machine.path(), &[0x8086, 0x1002]);
    assert_eq!(others, std::slice::from_ref(nvidia));
}
