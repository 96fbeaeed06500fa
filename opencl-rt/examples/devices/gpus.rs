//! GPUs that Linux sees on the PCI bus. Other systems lack these files, and get no report.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

struct Maker {
    /// The same on the PCI bus and in OpenCL.
    id: u32,
    name: &'static str,
    /// The kernel's drivers that its OpenCL drivers work with.
    modules: &'static [&'static str],
    what_to_install: &'static str,
}

const MAKERS: [Maker; 3] = [
    Maker {
        id: 0x1002,
        name: "AMD",
        modules: &["amdgpu", "radeon"],
        what_to_install: "ROCm's OpenCL runtime, or mesa-opencl-icd with RUSTICL_ENABLE=radeonsi",
    },
    Maker {
        id: 0x10de,
        name: "NVIDIA",
        modules: &["nvidia"],
        what_to_install: "NVIDIA's driver with its OpenCL part (nvidia-opencl-icd on Debian). In a \
            container, /etc/OpenCL/vendors/nvidia.icd must hold `libnvidia-opencl.so.1`",
    },
    Maker {
        id: 0x8086,
        name: "Intel",
        modules: &["i915", "xe"],
        what_to_install: "intel-opencl-icd, or mesa-opencl-icd with RUSTICL_ENABLE=iris",
    },
];

/// A report on each GPU whose maker is not among `found`, the vendor IDs of OpenCL's GPUs. `root` is
/// the folder that holds `sys` and `dev`.
pub fn missing(root: &Path, found: &[u32]) -> Vec<String> {
    let report = |slot: &PathBuf| {
        // Class 3 is a display controller.
        let id = read_hex(&slot.join("vendor")).filter(|id| !found.contains(id))?;
        let is_gpu = read_hex(&slot.join("class"))? >> 16 == 3;
        let maker = MAKERS.iter().find(|maker| is_gpu && maker.id == id)?;
        let mut lines = vec![format!(
            "The {} GPU at PCI address {} is on no platform.",
            maker.name,
            slot.file_name()?.display()
        )];
        lines.extend(problems(root, slot, maker));
        lines.push(format!("It needs {}.", maker.what_to_install));
        Some(lines.join("\n  "))
    };
    let slots = entries(&root.join("sys/bus/pci/devices"));
    slots.iter().filter_map(report).collect()
}

/// What would keep an installed OpenCL driver from the GPU.
fn problems(root: &Path, slot: &Path, maker: &Maker) -> Vec<String> {
    let module = fs::read_link(slot.join("driver")).unwrap_or_default();
    let module = (module.file_name()).map_or("none".into(), |name| name.to_string_lossy());
    if !maker.modules.contains(&&*module) {
        let wanted = maker.modules.join(" or ");
        return vec![format!(
            "Its kernel driver is {module}, and should be {wanted}."
        )];
    }
    let mut files = Vec::from_iter(entries(&slot.join("drm")).iter().filter_map(|node| {
        let name = node.file_name()?.to_str()?;
        name.starts_with("renderD")
            .then(|| format!("dev/dri/{name}"))
    }));
    match &*module {
        "nvidia" => files = vec!["dev/nvidiactl".into()],
        // Only ROCm uses this one.
        "amdgpu" => files.push("dev/kfd".into()),
        _ => {}
    }
    let problem = |file: &String| {
        let error = File::options()
            .read(true)
            .write(true)
            .open(root.join(file))
            .err()?;
        Some(format!(
            "/{file} cannot be opened: {error}. Join the group that owns it, often `render` or \
             `video`, and log in again. A container must be given the file."
        ))
    };
    files.iter().filter_map(problem).collect()
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths = Vec::from_iter(entries.map(|entry| entry.path()));
    paths.sort();
    paths
}

fn read_hex(file: &Path) -> Option<u32> {
    let text = fs::read_to_string(file).ok()?;
    u32::from_str_radix(text.trim().strip_prefix("0x")?, 16).ok()
}
