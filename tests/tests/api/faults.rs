//! The table of driver faults, and the rules for options that the runtime shares.

use opencl_rt_sys::api::__private::{
    Fault, Faults, check_header_name, split_options, usual_name, with_fault,
};
use opencl_rt_sys::api::*;
use opencl_rt_sys::*;
use opencl_rt_tests::rig::Rig;

use crate::refused;

#[test]
fn a_driver_has_the_faults_of_its_name_and_version() {
    let rig = Rig::chosen();
    let faults = Faults::of(&rig.platform).unwrap();
    assert_eq!(faults.has(Fault::NotThreadSafe), rig.is("oclgrind"));
    assert_eq!(faults.has(Fault::NoQuotesInOptions), rig.is("portable"));
    let [driver, device] = [info::DRIVER_VERSION, info::DEVICE_VERSION]
        .map(|key| get_device_info(&rig.device, key).unwrap());
    assert_eq!(
        faults.has(Fault::RacesOnSubBufferList),
        rig.is("portable") && driver.as_str() >= "7"
    );
    assert_eq!(
        [Fault::FinishSkipsFlushedCommands, Fault::CompilesElsewhere]
            .map(|fault| faults.has(fault)),
        [
            rig.is("rusticl") && driver.as_str() < "25",
            device.contains("remote")
        ],
        "{driver}, {device}: {faults:?}"
    );
}

#[test]
fn a_driver_is_known_without_its_name() {
    let platform = Rig::chosen().platform;
    let [vendor, version, name] = [
        info::PLATFORM_VENDOR,
        info::PLATFORM_VERSION,
        info::PLATFORM_NAME,
    ]
    .map(|key| get_platform_info(&platform, key).unwrap());
    let is_listed = Faults::of(&platform).unwrap() != Faults::default();
    let expected = if is_listed { &name } else { "Mine" };
    assert_eq!(
        usual_name(&vendor, &version, "Mine"),
        expected,
        "{vendor}, {version}"
    );
    // Intel's driver for GPUs, and Mesa's Clover, are not those in the table.
    assert_eq!(
        usual_name("Intel(R) Corporation", "OpenCL 3.0 ", "Mine"),
        "Mine"
    );
    assert_eq!(usual_name("Mesa", "OpenCL 1.1 Mesa 22.3.6", "Mine"), "Mine");
}

#[test]
fn a_wait_completes_the_events_before_it() {
    let rig = Rig::chosen();
    let buffer = rig.buffer(&[0u8]);
    let fill = |_| {
        let mut event = None;
        enqueue_fill_buffer(&rig.queue, &buffer, &[1u8], 0, 1, &[], Some(&mut event)).unwrap();
        event.unwrap()
    };
    for _ in 0..20 {
        let events = Vec::from_iter((0..200).map(fill));
        wait_for_events(&events[199..]).unwrap();
        let status = get_event_info(&events[198], info::EVENT_COMMAND_EXECUTION_STATUS);
        assert_eq!(status, Ok(ExecutionStatus::COMPLETE));
    }
}

#[test]
fn a_fault_is_forced_for_one_thread_and_one_closure() {
    let rig = Rig::chosen();
    let fault = Fault::CrashesOnStrayOption;
    let has = || Faults::of(&rig.platform).unwrap().has(fault);
    let program = create_program_with_source(&rig.context, &["\n"]).unwrap();
    let guard_refuses = || {
        let result = build_program(&program, &[], "stray", None);
        result.is_err_and(|error| error.to_string().contains("which is not an option"))
    };
    let listed = rig.is("oclgrind") || rig.is("rusticl");
    let body = || {
        assert!(has() && guard_refuses());
        let elsewhere = std::thread::scope(|scope| scope.spawn(has).join().unwrap());
        assert_eq!(elsewhere, listed);
    };
    // SAFETY: the workaround only refuses a call.
    unsafe { with_fault(fault, body) };
    assert_eq!((has(), guard_refuses()), (listed, listed));
}

#[test]
fn options_are_split_into_words_as_written() {
    let cases: [(&str, &[&str]); 6] = [
        (" ", &[]),
        ("-w\t-D  A=1\r\n-DB", &["-w", "-D", "A=1", "-DB"]),
        (
            r#"-I "a b" -DS="é 'x""#,
            &["-I", r#""a b""#, r#"-DS="é 'x""#],
        ),
        (r#"-D Q='"'"#, &["-D", r#"Q='"'"#]),
        (r#"-DQ='\"' -w"#, &[r#"-DQ='\"'"#, "-w"]),
        ("-I /home/o'brien -w", &["-I", "/home/o'brien", "-w"]),
    ];
    for (options, words) in cases {
        assert_eq!(split_options(options).unwrap(), words);
    }
    for options in [
        "-D", "-w -I\n", "-U", "-include", "-DA=\"", "-I \"\"", "-w\0",
    ] {
        refused(split_options(options), CL_INVALID_BUILD_OPTIONS);
    }
}

#[test]
fn a_header_name_stays_inside_its_folder() {
    for name in ["x.h", "./x.h", "a/b c.h", "a..b", &"x".repeat(255)] {
        check_header_name(name).unwrap();
    }
    for name in [
        "",
        ".",
        "a/",
        "/x",
        "../x",
        "a\\..\\x",
        "C:x",
        "x\0",
        &"x".repeat(256),
    ] {
        refused(check_header_name(name), CL_INVALID_VALUE);
    }
}
