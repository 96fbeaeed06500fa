//! Every typed device and platform query, against what `clinfo` reads from the same driver.

use std::any::Any;
use std::collections::HashMap;
use std::fmt::Debug;
use std::process::Command;

use opencl_rt_sys::api::*;
use opencl_rt_sys::*;
use opencl_rt_tests::rig::Rig;
use opencl_rt_tests::succeed;

/// A value in `clinfo`'s spelling, where that is not its `Debug` form.
fn spell<T: Any + Debug>(value: &T) -> String {
    let any: &dyn Any = value;
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect();
    let partition = |&word: &isize| match word {
        0 => "CL_NONE",
        CL_DEVICE_PARTITION_EQUALLY => "CL_DEVICE_PARTITION_EQUALLY ",
        CL_DEVICE_PARTITION_BY_COUNTS => "CL_DEVICE_PARTITION_BY_COUNTS ",
        CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN => "CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN ",
        _ => "CL_DEVICE_PARTITION_BY_NAMES_INTEL ",
    };
    let named = |entry: &NameVersion| format!("{}:{} ", entry.name, entry.version.as_raw());
    let pci = |at: &cl_device_pci_bus_info_khr| {
        let (domain, bus, device, function) =
            (at.pci_domain, at.pci_bus, at.pci_device, at.pci_function);
        format!("PCI-E, {domain:04x}:{bus:02x}:{device:02x}.{function}")
    };
    None.or(any.downcast_ref().map(pci))
        .or(any.downcast_ref::<String>().cloned())
        .or(any
            .downcast_ref::<bool>()
            .map(|&on| if on { "CL_TRUE" } else { "CL_FALSE" }.into()))
        .or(any
            .downcast_ref::<Version>()
            .map(|version| version.as_raw().to_string()))
        .or(any
            .downcast_ref::<Vec<NameVersion>>()
            .map(|list| list.iter().map(named).collect()))
        .or(any
            .downcast_ref::<Vec<isize>>()
            .map(|list| list.iter().map(partition).collect()))
        .or(any.downcast_ref::<[u8; 16]>().map(|bytes| hex(bytes)))
        .or(any.downcast_ref::<[u8; 8]>().map(|bytes| hex(bytes)))
        .unwrap_or_else(|| format!("{value:?}").replace("(none)", ""))
}

/// The words and numbers of a value, in any order.
fn words(text: &str) -> Vec<String> {
    let text = text.replace('-', "");
    let words = text
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty());
    let number = |word: &str| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok();
    let mut words: Vec<_> = words
        .map(|word| number(word).map_or(word.into(), |n| n.to_string()))
        .collect();
    words.sort();
    words
}

/// What `clinfo` prints for the first device of a platform, without the queries that failed.
fn clinfo(platform: usize) -> HashMap<String, String> {
    let device = format!("{platform}:0");
    let text = succeed(Command::new("clinfo").args(["--raw", "-A", "-d", &device]));
    assert!(!text.is_empty(), "clinfo printed nothing for {device}");
    let lines = text
        .lines()
        .filter(|line| !line.contains(": error ") && !line.contains("size mismatch"));
    let pairs = lines.filter_map(|line| Some(&line[line.find("CL_")?..]));
    let pairs = pairs.map(|line| line.split_once(' ').unwrap_or((line, "")));
    pairs
        .map(|(name, value)| (name.to_owned(), value.trim().to_owned()))
        .collect()
}

#[test]
fn every_query_agrees_with_clinfo() {
    let rig = Rig::chosen();
    let theirs = clinfo(
        get_platform_ids()
            .unwrap()
            .iter()
            .position(|p| *p == rig.platform)
            .unwrap(),
    );
    let has_luid = get_device_info(&rig.device, info::DEVICE_LUID_VALID_KHR) == Ok(true);
    let (mut compared, mut wrong) = (0, Vec::new());
    let mut check = |name: String, ours: Result<String>| match (ours, theirs.get(&name)) {
        (Ok(ours), Some(theirs)) => {
            compared += 1;
            // One bit lost its name after clinfo was built, and clinfo omits one of `double`.
            let theirs = theirs.replace("CL_COMMAND_BUFFER_CAPABILITY_OUT_OF_ORDER_KHR", "8");
            // Another got its name since.
            let ours = ours.replace("CL_COMMAND_BUFFER_CAPABILITY_MULTIPLE_QUEUE_KHR", "0x10");
            let omitted = if name.contains("DOUBLE_FP") {
                "CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT"
            } else {
                "\0"
            };
            // PoCL derives these from the memory that is free when the process starts.
            let varies = rig.is("portable")
                && ["GLOBAL_MEM_SIZE", "ALLOC_SIZE", "IMAGE_MAX_BUFFER_SIZE"]
                    .iter()
                    .any(|end| name.ends_with(end));
            // Without a valid LUID, the reply is whatever the driver's memory held.
            let varies = varies || name == "CL_DEVICE_LUID_KHR" && !has_luid;
            if words(&ours.replace(omitted, "")) != words(&theirs) && !varies {
                wrong.push(format!("{name}: ours {ours}, clinfo {theirs}"));
            }
        }
        (Err(error), Some(theirs)) => wrong.push(format!("{name}: ours {error}, clinfo {theirs}")),
        (_, None) => {}
    };
    macro_rules! ask {
        ($get:ident, $object:expr, $key:ident) => {
            let ours = $get($object, info::$key).map(|value| spell(&value));
            check(format!("{:?}", info::$key), ours);
        };
    }
    each_key!(PlatformInfo, ask, get_platform_info, &rig.platform);
    each_key!(DeviceInfo, ask, get_device_info, &rig.device);
    assert!(wrong.is_empty(), "{wrong:#?}");
    assert!(compared >= 80, "only {compared} queries were compared");
}
