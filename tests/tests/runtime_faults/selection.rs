//! Choosing among devices that no machine here has. The layer has two of PoCL's play them.

use std::process::Command;

use opencl_rt::{Device, Result, sys};
use opencl_rt_tests::layer::Session;

/// The replies that differ from PoCL's, by query.
type Replies = Vec<(u32, Vec<u8>)>;

fn gpu(vendor: u32, units: u32, megahertz: u32) -> Replies {
    let number = |query, value: u32| (query, value.to_ne_bytes().to_vec());
    vec![
        (
            sys::CL_DEVICE_TYPE,
            sys::CL_DEVICE_TYPE_GPU.to_ne_bytes().to_vec(),
        ),
        number(sys::CL_DEVICE_VENDOR_ID, vendor),
        number(sys::CL_DEVICE_MAX_COMPUTE_UNITS, units),
        number(sys::CL_DEVICE_MAX_CLOCK_FREQUENCY, megahertz),
    ]
}

/// Has the two devices give these replies while `check` looks at them.
fn play(replies: [Replies; 2], check: impl FnOnce(&[Device]) -> Result<()>) -> Result<()> {
    let session = Session::start();
    let devices = Device::find("portable")?.platform()?.devices()?;
    let handles = [0, 1].map(|at| devices[at].as_raw() as u64);
    session.hook(move |call| {
        let played = &replies[handles.iter().position(|handle| *handle == call.first())?];
        let query = call
            .get("param_name")
            .filter(|_| call.name == "clGetDeviceInfo")?;
        let (_, reply) = played
            .iter()
            .find(|(known, _)| u64::from(*known) == query)?;
        Some(call.reply(reply))
    });
    check(&devices)
}

#[test]
fn the_best_device_is_real_and_fast_and_each_of_two_twins_has_a_name() -> Result<()> {
    if std::env::var_os("POCL_DEVICES").is_none() {
        let mut again = Command::new(std::env::current_exe().unwrap());
        again.args(["--exact", std::thread::current().name().unwrap()]);
        let printed = opencl_rt_tests::succeed(again.env("POCL_DEVICES", "pthread pthread"));
        assert!(printed.contains("1 passed"), "{printed}");
        return Ok(());
    }
    let emulator = vec![
        (
            sys::CL_DEVICE_TYPE,
            sys::CL_DEVICE_TYPE_ACCELERATOR.to_ne_bytes().to_vec(),
        ),
        (
            sys::CL_DEVICE_NAME,
            b"Intel(R) FPGA Emulation Device\0".to_vec(),
        ),
    ];
    let without_compiler = [
        gpu(0x10DE, 100, 2000),
        vec![(sys::CL_DEVICE_COMPILER_AVAILABLE, vec![0; 4])],
    ];
    for (loser, winner) in [
        (emulator, Vec::new()),
        (without_compiler.concat(), Vec::new()),
        // An Arc A380 and a Radeon RX 7900 XTX.
        (gpu(0x8086, 128, 2450), gpu(0x1002, 48, 2500)),
    ] {
        play([loser, winner], |devices| {
            assert_eq!(Device::find("portable")?, devices[1]);
            Ok(())
        })?;
    }
    let twin = |bus: u8| {
        let pci = [0, u32::from(bus), 0, 1].map(u32::to_ne_bytes).concat();
        let addresses = vec![
            (sys::CL_DEVICE_PCI_BUS_INFO_KHR, pci),
            (sys::CL_DEVICE_UUID_KHR, vec![bus; 16]),
        ];
        [gpu(0x10DE, 100, 2000), addresses].concat()
    };
    play([twin(0x3A), twin(0x3B)], |devices| {
        for pattern in [
            "portable:1",
            "3b:00.1",
            "00000000:3B:00.1",
            "GPU-3b3b3b3b-3b3b-3b3b-3b3b-3b3b3b3b3b3b",
        ] {
            assert_eq!(Device::find(pattern)?, devices[1], "{pattern}");
        }
        assert_ne!(Device::find("gpu:0")?, Device::find("gpu:1")?);
        let error = Device::find("gpu:7").unwrap_err().to_string();
        assert!(
            error.contains("0000:3a:00.1") && error.contains(&"3b".repeat(16)),
            "{error}"
        );
        Ok(())
    })
}
