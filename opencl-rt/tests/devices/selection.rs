//! Finding devices, sub-devices, and contexts of several.

use opencl_rt::{Capability, Context, Device, FastPath, NdRange, Partition, Queue, info};

use crate::support::*;

#[test]
fn devices_are_found_by_name_and_describe_themselves() -> Outcome {
    let platform = DEVICE.platform()?;
    assert_eq!(
        Device::find(&platform.name()?.to_uppercase())?.platform()?,
        platform
    );
    assert!(
        Device::find(&DEVICE.name()?)?
            .name()?
            .contains(DEVICE.name()?.trim())
    );
    assert!(Device::all()?.contains(&DEVICE));
    refused!(Device::find("abacus"), NoDevice, "abacus", &DEVICE.name()?);
    let version = DEVICE.version()?;
    assert!(DEVICE.info(info::DEVICE_VERSION)?.starts_with(&format!(
        "OpenCL {}.{}",
        version.major(),
        version.minor()
    )));
    assert_eq!(
        DEVICE.supports(Capability::Images)?,
        DEVICE.info(info::DEVICE_IMAGE_SUPPORT)?
    );

    refused!(Context::builder(&[]).build(), InvalidInput, "no device");
    for other in Device::all()?
        .into_iter()
        .filter(|other| other.platform().ok() != Some(platform))
    {
        refused!(
            Queue::builder(&CONTEXT).device(&other).build(),
            WrongContext
        );
        refused!(
            Context::builder(&[DEVICE.clone(), other]).build(),
            InvalidInput,
            "different platforms"
        );
    }
    Ok(())
}

#[test]
fn a_missing_library_platform_or_device_is_an_error_at_once() -> Outcome {
    let Some(words) = role() else {
        let empty = tempfile::tempdir()?;
        if !driver_misses_variables() {
            passes(
                again("install")
                    .env("OCL_ICD_VENDORS", empty.path())
                    .env_remove("OCL_ICD_FILENAMES"),
            );
        }
        passes(again("nothing.so").env("OPENCL_RT_LIBRARY", empty.path().join("nothing.so")));
        passes(again("opencl_rt_device").env("OPENCL_RT_DEVICE", "abacus"));
        return Ok(());
    };
    let error = Device::best().unwrap_err();
    assert!(
        matches!(error, opencl_rt::Error::NoDevice { .. }),
        "{error}"
    );
    assert!(error.to_string().to_lowercase().contains(&words), "{error}");
    Ok(())
}

#[test]
fn sub_devices_share_a_context_and_its_buffers() -> Outcome {
    if lacks(Capability::SubDevices) {
        refused!(
            DEVICE.partition(Partition::Equally(1)),
            Unsupported,
            "sub-devices"
        );
        return Ok(());
    }
    refused!(DEVICE.partition(Partition::Equally(0)), InvalidInput);
    refused!(
        DEVICE.partition(Partition::ByCounts(&[u32::MAX, 2])),
        InvalidInput
    );
    assert_eq!(
        DEVICE.partition(Partition::Equally(1))?.len(),
        DEVICE.compute_units()? as usize
    );
    let parts = DEVICE.partition(Partition::ByCounts(&[1, 1]))?;
    let folder = tempfile::tempdir()?;
    let context = Context::builder(&parts)
        .fast_path(FastPath::Cache, true)
        .cache_dir(folder.path())
        .build()?;
    let queues = [
        context.queue()?,
        Queue::builder(&context).device(&parts[1]).build()?,
    ];
    assert_eq!(
        (queues[1].device(), parts[1].compute_units()?),
        (&parts[1], 1)
    );

    let mut buffer = queues[0].upload(&[1u32; 8])?;
    // The second build may come from the cache.
    for _ in 0..2 {
        let source = "kernel void twice(global uint *v) { v[get_global_id(0)] *= 2; }";
        let mut twice = context.program(source).build()?.kernel("twice")?;
        for queue in &queues {
            // SAFETY: there is an element per work-item.
            unsafe { twice.launch(queue, NdRange::new(8).local(8), (&mut buffer,))? };
        }
    }
    queues[0].map_mut(&mut buffer)?[7] += 1;
    assert_eq!(queues[1].download(&buffer.slice(6..)?)?, [16, 17]);

    let binaries = context.program("kernel void k() {}").build()?.binaries()?;
    // SAFETY: they are as the driver made them.
    let copy = unsafe { context.program_from_binaries(&binaries) }.build()?;
    assert_eq!(
        (binaries.len(), copy.kernel_names()?),
        (2, vec!["k".to_owned()])
    );
    Ok(())
}

#[test]
fn devices_of_two_kinds_hand_a_buffer_over() -> Outcome {
    if driver_misses_variables() {
        return Ok(());
    }
    if !DEVICE.name()?.starts_with("pthread") && role().is_none() {
        skip("only PoCL 3 is known to offer two kinds of device here");
    } else if role().is_none() {
        passes(again("two kinds").env("POCL_DEVICES", "pthread basic"));
    } else {
        let devices = DEVICE.platform()?.devices()?;
        let context = Context::builder(&devices).build()?;
        let queue = |index| Queue::builder(&context).device(&devices[index]).build();
        let queues = [queue(0)?, queue(1)?];
        let mut buffer = queues[0].zeros::<usize>(1 << 14)?;
        for round in 1..200 {
            queues[round % 2].fill(&mut buffer, round)?;
            assert_eq!(
                queues[1 - round % 2].download(&buffer.slice(..1)?)?,
                [round]
            );
        }
    }
    Ok(())
}

#[test]
fn a_device_is_found_by_its_position_and_its_address() -> Outcome {
    let platform = DEVICE.platform()?;
    let (name, devices) = (platform.name()?, platform.devices()?);
    for (position, device) in devices.iter().enumerate() {
        assert_eq!(Device::find(&format!("{name}:{position}"))?, *device);
    }
    refused!(Device::find(&format!("{name}:{}", devices.len())), NoDevice);
    refused!(Device::find("ffff:ff:1f.7"), NoDevice);
    // PoCL gives zeros for the addresses that its CPU device lacks.
    if let Ok(pci) = DEVICE.info(info::DEVICE_PCI_BUS_INFO_KHR)
        && (pci.pci_domain, pci.pci_bus, pci.pci_device) != (0, 0, 0)
    {
        let address = format!(
            "{:08X}:{:02X}:{:02X}.{}",
            pci.pci_domain, pci.pci_bus, pci.pci_device, pci.pci_function
        );
        assert_eq!(Device::find(&address)?, *DEVICE);
    }
    if let Ok(uuid) = DEVICE.info(info::DEVICE_UUID_KHR)
        && uuid != [0; 16]
    {
        let pattern = format!("GPU-{:032x}", u128::from_be_bytes(uuid));
        assert_eq!(Device::find(&pattern)?.info(info::DEVICE_UUID_KHR)?, uuid);
    }
    Ok(())
}
