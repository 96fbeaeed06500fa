use std::slice::from_ref;
use std::sync::mpsc::{TryRecvError, channel};

use opencl_rt_sys::api::*;
use opencl_rt_sys::*;
use opencl_rt_tests::rig::{Rig, SOURCE};

use crate::{PATIENCE, number_from, refused, skipped};

const BROKEN: &str = "kernel void k() { no_such_name = 1; }";

#[test]
fn pieces_of_source_are_joined_and_built_with_options() {
    let rig = Rig::chosen();
    // The empty piece starts inside other text, which a driver would read up to its NUL.
    let pieces = [
        "kernel void k(global int *x) {",
        &"over-read"[..0],
        " *x = N; }",
    ];
    let program = create_program_with_source(&rig.context, &pieces).unwrap();
    assert_eq!(
        get_program_info(&program, info::PROGRAM_SOURCE).unwrap(),
        pieces.concat()
    );
    for value in [7, 8] {
        build_program(
            &program,
            from_ref(&rig.device),
            &format!("-D N={value}"),
            None,
        )
        .unwrap();
        assert_eq!(number_from(&rig, &program, "k"), value);
    }
    let build = |key| get_program_build_info(&program, &rig.device, key).unwrap();
    assert!(build(info::PROGRAM_BUILD_OPTIONS).contains("N=8"));
}

#[test]
fn a_build_closure_gets_the_built_program() {
    let rig = Rig::chosen();
    let program = create_program_with_source(&rig.context, &[SOURCE]).unwrap();
    let (sender, heard) = channel();
    let notify = move |program: Option<&Program>| {
        sender.send(create_kernel(program.unwrap(), "add")).unwrap()
    };
    build_program(&program, &[], "-cl-kernel-arg-info", Some(Box::new(notify))).unwrap();
    let kernel = heard.recv_timeout(PATIENCE).unwrap().unwrap();
    assert_eq!(
        get_kernel_info(&kernel, info::KERNEL_PROGRAM).unwrap(),
        program
    );
}

#[test]
fn a_compile_error_holds_the_log_on_every_path() {
    let rig = Rig::chosen();
    let fresh = || create_program_with_source(&rig.context, &[BROKEN]).unwrap();
    for error in [
        build_program(&fresh(), &[], "", None),
        compile_program(&fresh(), &[], "", &[], &[], None),
    ] {
        let error = error.unwrap_err();
        assert!(error.detail().unwrap().contains("no_such_name"), "{error}");
    }

    // With a closure the build may go on after the call, and then its status tells.
    let (program, (sender, heard)) = (fresh(), channel());
    match build_program(
        &program,
        &[],
        "",
        Some(Box::new(move |_| _ = sender.send(()))),
    ) {
        Err(error) => assert!(error.to_string().contains("no_such_name"), "{error}"),
        Ok(()) => heard.recv_timeout(PATIENCE).unwrap(),
    }
    assert_eq!(
        get_program_build_info(&program, &rig.device, info::PROGRAM_BUILD_STATUS).unwrap(),
        BuildStatus::ERROR
    );
}

#[test]
fn parts_are_compiled_with_headers_and_linked() {
    let rig = Rig::chosen();
    let source = |text| create_program_with_source(&rig.context, &[text]).unwrap();
    let header = source("int twice(int x);");
    let parts = [
        source("#include \"twice.h\"\nkernel void k(global int *x) { *x = twice(21); }"),
        // Signed arithmetic would give this part a later SPIR-V version, which Mesa cannot link.
        source("int twice(int x) { return 2u * x; }"),
    ];
    refused(
        link_program(&rig.context, &[], "", &parts, None),
        CL_INVALID_OPERATION,
    );
    refused(
        compile_program(&parts[0], &[], "", from_ref(&header), &[], None),
        CL_INVALID_VALUE,
    );
    for part in &parts {
        compile_program(part, &[], "", from_ref(&header), &["twice.h"], None).unwrap();
    }
    assert_eq!(
        number_from(
            &rig,
            &link_program(&rig.context, &[], "", &parts, None).unwrap(),
            "k"
        ),
        42
    );

    let (sender, heard) = channel();
    let notify = move |program: Option<&Program>| sender.send(program.cloned()).unwrap();
    let linked = link_program(&rig.context, &[], "", &parts, Some(Box::new(notify))).unwrap();
    assert_eq!(heard.recv_timeout(PATIENCE).unwrap(), Some(linked));
}

#[test]
fn a_library_is_built_wherever_the_driver_survives_it() {
    let rig = Rig::chosen();
    let source = ["kernel void k(global int *x) { *x = 5; }"];
    let object = create_program_with_source(&rig.context, &source).unwrap();
    compile_program(&object, &[], "", &[], &[], None).unwrap();
    let link = |notify| {
        let inputs = from_ref(&object);
        link_program(&rig.context, &[], "-create-library", inputs, notify).unwrap()
    };
    let binary = |program: &Program| get_program_info(program, info::PROGRAM_BINARIES).unwrap();

    let queried = link(None);
    binary(&queried);
    let in_closure = link(Some(Box::new(move |program: Option<&Program>| {
        binary(program.unwrap());
    })));
    for library in [queried, in_closure] {
        let built = build_program(&library, &[], "", None);
        if rig.is("portable") {
            refused(built, CL_INVALID_OPERATION);
        }
        assert!(!binary(&library)[0].is_empty());
    }

    let library = link(None);
    let built = build_program(&library, &[], "", None);
    if rig.is("nvidia") {
        // The driver's own answer.
        refused(built, CL_INVALID_BINARY);
    } else {
        built.unwrap();
    }
    assert!(!binary(&library)[0].is_empty());
    if rig.is("portable") || rig.is("oclgrind") {
        assert_eq!(number_from(&rig, &library, "k"), 5);
    }
}

#[test]
fn a_binary_makes_the_same_program() {
    let rig = Rig::chosen();
    let program =
        create_program_with_source(&rig.context, &["kernel void k(global int *x) { *x = 5; }"])
            .unwrap();
    assert!(
        get_program_info(&program, info::PROGRAM_BINARIES)
            .unwrap_or_default()
            .concat()
            .is_empty()
    );
    build_program(&program, &[], "", None).unwrap();
    let binaries = get_program_info(&program, info::PROGRAM_BINARIES).unwrap();
    assert_eq!(
        [binaries[0].len()],
        *get_program_info(&program, info::PROGRAM_BINARY_SIZES).unwrap()
    );

    let mut statuses = [Status::INVALID_VALUE];
    // SAFETY: the binary is as the driver wrote it.
    let copy = unsafe {
        create_program_with_binary(
            &rig.context,
            from_ref(&rig.device),
            &[&binaries[0]],
            Some(&mut statuses),
        )
    };
    let copy = copy.unwrap();
    assert_eq!(statuses, [Status::SUCCESS]);
    build_program(&copy, &[], "", None).unwrap();
    assert_eq!(number_from(&rig, &copy, "k"), 5);
    // SAFETY: the lengths differ, so the driver is not called.
    refused(
        unsafe { create_program_with_binary(&rig.context, from_ref(&rig.device), &[], None) },
        CL_INVALID_VALUE,
    );
}

/// SPIR-V for `kernel void k(global uint *x) { *x = C; }`, where `C` is specialization constant 1.
fn spirv() -> Vec<u32> {
    let instructions: [(u32, &[u32]); 15] = [
        (17, &[4]),                 // OpCapability Addresses
        (17, &[6]),                 // OpCapability Kernel
        (14, &[2, 2]),              // OpMemoryModel Physical64 OpenCL
        (15, &[6, 6, b'k' as u32]), // OpEntryPoint Kernel %6 "k"
        (71, &[5, 1, 1]),           // OpDecorate %5 SpecId 1
        (21, &[1, 32, 0]),          // %1 = OpTypeInt
        (19, &[2]),                 // %2 = OpTypeVoid
        (32, &[3, 5, 1]),           // %3 = OpTypePointer CrossWorkgroup %1
        (33, &[4, 2, 3]),           // %4 = OpTypeFunction %2 %3
        (50, &[1, 5, 3]),           // %5 = OpSpecConstant 3
        (54, &[2, 6, 0, 4]),        // %6 = OpFunction
        (55, &[3, 7]),              // %7 = OpFunctionParameter
        (248, &[8]),                // OpLabel
        (62, &[7, 5]),              // OpStore %7 %5
        (253, &[]),                 // OpReturn
    ];
    let mut words = vec![0x0723_0203, 0x0001_0000, 0, 9, 0];
    for (opcode, operands) in instructions.into_iter().chain([(56, &[][..])]) {
        words.push((operands.len() as u32 + 1) << 16 | opcode);
        words.extend(operands);
    }
    words
}

#[test]
fn spirv_is_specialized_and_run() {
    let rig = Rig::chosen();
    let languages = get_device_info(&rig.device, info::DEVICE_IL_VERSION).unwrap_or_default();
    if skipped(!languages.contains("SPIR-V"), "the device takes no SPIR-V") {
        return;
    }
    // SAFETY: the module is whole, and its constant has 32 bits.
    let program = unsafe {
        let program = create_program_with_il(&rig.context, &spirv()).unwrap();
        set_program_specialization_constant(&program, 1, &[99u32]).unwrap();
        program
    };
    assert_eq!(
        get_program_info(&program, info::PROGRAM_IL).unwrap(),
        bytemuck::cast_slice::<u32, u8>(&spirv())
    );
    build_program(&program, &[], "", None).unwrap();
    assert_eq!(number_from(&rig, &program, "k"), 99);
}

#[test]
fn built_in_kernels_make_a_program() {
    let rig = Rig::chosen();
    let make =
        |names| create_program_with_built_in_kernels(&rig.context, from_ref(&rig.device), names);
    assert!(make("no.such.kernel").is_err());
    let names = get_device_info(&rig.device, info::DEVICE_BUILT_IN_KERNELS).unwrap();
    if skipped(names.is_empty(), "the device has no built-in kernels") {
        return;
    }
    let program = make(names.split(';').next().unwrap()).unwrap();
    assert_eq!(
        get_program_info(&program, info::PROGRAM_DEVICES).unwrap(),
        from_ref(&rig.device)
    );
}

/// No driver of CI has program destructors, so `tests/tests/layer` fakes one that has.
#[test]
fn a_release_closure_that_the_driver_refuses_is_dropped() {
    let rig = Rig::chosen();
    let (program, (sender, heard)) = (rig.program().unwrap(), channel());
    // SAFETY: the closure only sends.
    let result = unsafe { set_program_release_callback(&program, move || _ = sender.send(())) };
    if skipped(result.is_ok(), "the driver has program destructors") {
        return;
    }
    assert_eq!(
        result.unwrap_err().function(),
        "clSetProgramReleaseCallback"
    );
    assert_eq!(heard.try_recv(), Err(TryRecvError::Disconnected));
}

#[test]
fn programs_still_build_after_the_compiler_is_unloaded() {
    let rig = Rig::chosen();
    unload_platform_compiler(&rig.platform).unwrap();
    unload_compiler().unwrap();
    assert_eq!(
        get_program_info(&rig.program().unwrap(), info::PROGRAM_NUM_KERNELS).unwrap(),
        3
    );
}
