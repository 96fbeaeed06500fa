//! Lists every platform and device, and marks the one that `Device::best` picks.

use opencl_rt::{Capability, Device, Platform, Result, SvmKind};

const CAPABILITIES: [Capability; 8] = [
    Capability::Double,
    Capability::Images,
    Capability::Svm(SvmKind::Coarse),
    Capability::Svm(SvmKind::Fine),
    Capability::Pipes,
    Capability::SpirV,
    Capability::SubDevices,
    Capability::SubGroups,
];

fn main() -> Result<()> {
    let best = Device::best()?;
    let mut listed = Vec::new();
    for platform in Platform::all()? {
        println!("{} (OpenCL {})", platform.name()?, platform.version()?);
        for device in platform.devices()? {
            let mark = if device == best { '*' } else { ' ' };
            let (units, mebibytes) = (device.compute_units()?, device.global_memory()? >> 20);
            println!(
                "{mark} {}: {:?}, {units} compute units, {mebibytes} MiB",
                device.name()?,
                device.kind()?
            );
            for capability in CAPABILITIES {
                if device.supports(capability)? {
                    println!("    {capability}");
                }
            }
            assert_eq!(device.platform()?, platform);
            listed.push(device);
        }
    }
    assert!(listed.contains(&best));
    Ok(())
}
