//! A made-up vendor's header, bound by `extend`. The layer plays that vendor.

use std::ffi::{CStr, c_void};
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use opencl_rt_sys::api::{self, MemFlags};
use opencl_rt_sys::icd::{self, reply_info, reply_list};
use opencl_rt_sys::*;

use self::acme::api::{AcmeScan, ScanFlagsAcme, info};
use self::acme::*;

/// `cargo xtask generate` keeps the file up to date.
mod acme {
    include!("../../fixtures/acme/scan.rs");
}

const LANES: [cl_lane_acme; 2] = [
    cl_lane_acme {
        width: 8,
        speed: 1 << 40,
    },
    cl_lane_acme {
        width: 16,
        speed: 3,
    },
];

/// The references to all scanners. A scanner's address is its flags.
static REFERENCES: AtomicI32 = AtomicI32::new(0);

unsafe extern "system" fn get_lanes(
    _: cl_device_id,
    room: cl_uint,
    lanes: *mut cl_lane_acme,
    count: *mut cl_uint,
) -> cl_int {
    // SAFETY: the slice form passes null or enough room for each output.
    unsafe { reply_list(&LANES, room, lanes, count) }
}

unsafe extern "system" fn create(
    _: cl_context,
    flags: cl_scan_flags_acme,
    lane: *const cl_lane_acme,
    status: *mut cl_int,
) -> cl_scanner_acme {
    // SAFETY: the slice form passes a lane, and room for the status.
    unsafe {
        if !LANES.contains(&*lane) {
            *status = CL_INVALID_LANE_ACME;
            return std::ptr::null_mut();
        }
        *status = CL_SUCCESS;
    }
    REFERENCES.fetch_add(1, SeqCst);
    std::ptr::without_provenance_mut(flags as usize)
}

extern "system" fn count<const BY: i32>(_: cl_scanner_acme) -> cl_int {
    REFERENCES.fetch_add(BY, SeqCst);
    CL_SUCCESS
}

unsafe extern "system" fn get_info(
    scanner: cl_scanner_acme,
    name: cl_uint,
    size: usize,
    value: *mut c_void,
    size_ret: *mut usize,
) -> cl_int {
    assert_eq!(name, CL_SCANNER_FLAGS_ACME);
    // SAFETY: the slice form passes null or enough room for each output.
    unsafe {
        reply_info(
            &(scanner.addr() as cl_scan_flags_acme),
            size,
            value,
            size_ret,
        )
    }
}

/// Fills the range with the scanner's flags.
unsafe extern "system" fn scan(
    queue: cl_command_queue,
    scanner: cl_scanner_acme,
    buffer: cl_mem,
    offset: usize,
    size: usize,
    waits: cl_uint,
    wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    let byte = [scanner.addr() as u8];
    // SAFETY: the guards have checked the range, and the rest are the caller's arguments.
    unsafe {
        clEnqueueFillBuffer(
            queue,
            buffer,
            byte.as_ptr().cast(),
            1,
            offset,
            size,
            waits,
            wait_list,
            event,
        )
    }
}

fn address_of(name: &CStr) -> u64 {
    // The tuple has the generated types, so the compiler checks the functions' signatures.
    let functions: (
        clGetLanesACME_fn,
        clCreateScannerACME_fn,
        clEnqueueScanACME_fn,
    ) = (Some(get_lanes), Some(create), Some(scan));
    (match name.to_str().unwrap() {
        "clGetLanesACME" => functions.0.unwrap() as *const (),
        "clCreateScannerACME" => functions.1.unwrap() as *const (),
        "clEnqueueScanACME" => functions.2.unwrap() as *const (),
        "clRetainScannerACME" => count::<1> as *const (),
        "clReleaseScannerACME" => count::<-1> as *const (),
        "clGetScannerInfoACME" => get_info as *const (),
        _ => std::ptr::null(),
    }) as u64
}

#[test]
fn a_vendors_header_shares_handles_errors_and_guards() -> api::Result<()> {
    let (session, rig) = crate::start();
    assert!(AcmeScan::load(&rig.platform).is_err());
    session.hook(|call| match call.get("param_name") {
        Some(name) if name == CL_DEVICE_EXTENSIONS.into() => Some(call.reply(b"cl_acme_scan\0")),
        Some(name) if name == CL_DEVICE_LANE_COUNT_ACME.into() => {
            Some(call.reply(&2u32.to_ne_bytes()))
        }
        // SAFETY: `func_name` is a C string.
        _ => call
            .get("func_name")
            .map(|_| address_of(unsafe { CStr::from_ptr(call.pointer("func_name")) })),
    });
    let table = AcmeScan::load(&rig.platform)?;
    assert_eq!(table.get_lanes_acme(&rig.device)?, LANES);
    assert_eq!(
        api::get_device_info(&rig.device, info::DEVICE_LANE_COUNT_ACME)?,
        2
    );
    assert_eq!(
        (acme::api::MEM_SCANNED_ACME | MemFlags::READ_WRITE).as_raw(),
        1 << 50 | 1
    );
    // SAFETY: the platform is valid.
    let raw = unsafe { acme::ext::cl_acme_scan::Functions::load(rig.platform.as_raw()) };
    assert!(raw.clGetLanesACME.is_some());

    let flags = ScanFlagsAcme::FORWARD_ACME | ScanFlagsAcme::DEEP_ACME;
    let scanner = table.create_scanner_acme(&rig.context, flags, &LANES[1])?;
    let twin = scanner.clone();
    assert_eq!(REFERENCES.load(SeqCst), 2);
    assert_eq!(
        table.get_scanner_info_acme(&twin, info::SCANNER_FLAGS_ACME)?,
        flags
    );

    let (buffer, mut done) = (rig.buffer(&[0u8; 4]), None);
    let scan = |offset, size, event| {
        table.enqueue_scan_acme(&rig.queue, &scanner, &buffer, offset, size, &[], event)
    };
    scan(1, 2, Some(&mut done))?;
    let errors = [
        table
            .create_scanner_acme(&rig.context, flags, &cl_lane_acme::default())
            .unwrap_err(),
        scan(2, 4, None).unwrap_err(),
        scan(0, 3, None).unwrap_err(),
    ];
    api::wait_for_events(done.as_slice())?;
    assert_eq!(rig.contents::<u8>(&buffer), [0, 3, 3, 0]);
    insta::assert_snapshot!(errors.map(|error| error.to_string()).join("\n"));

    drop((scanner, twin));
    assert_eq!(REFERENCES.load(SeqCst), 0);
    Ok(())
}

/// Calls every slot with zeros, but for its `errcode_ret`.
macro_rules! call_each {
    ($(fn $name:ident($($param:ident: $type:ty),*) -> $result:ty;)*) => {[$({
        #[allow(unused_mut, reason = "some functions have no parameter")]
        let mut written = CL_SUCCESS;
        $(
            // SAFETY: every parameter is a number or a pointer, and `errcode_ret` is that to a status.
            let $param: $type = unsafe {
                match stringify!($param) {
                    "errcode_ret" => std::mem::transmute_copy(&&raw mut written),
                    _ => std::mem::zeroed(),
                }
            };
        )*
        // SAFETY: a stub looks at nothing else.
        let result: &dyn std::any::Any = &unsafe { icd::UNSUPPORTED.$name.unwrap()($($param),*) };
        (stringify!($name), result.downcast_ref().copied().unwrap_or(written))
    }),*]};
}

#[test]
fn every_stub_that_has_a_status_reports_an_invalid_operation() {
    let mut statuses = for_each_slot!(call_each).to_vec();
    assert_eq!(statuses.len(), cl_icd_dispatch::SLOTS);
    statuses.retain(|(_, status)| *status != CL_INVALID_OPERATION);
    assert_eq!(
        Vec::from_iter(statuses.iter().map(|(name, _)| *name)),
        [
            "clGetExtensionFunctionAddress",
            "clGetExtensionFunctionAddressForPlatform",
            "clSVMAlloc",
            "clSVMFree"
        ]
    );
}
