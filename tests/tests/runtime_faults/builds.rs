//! What the runtime asks of the compiler, and platforms that no driver here is like.

use std::ffi::{CStr, CString, c_char};
use std::sync::mpsc::channel;
use std::{fs, ptr};

use opencl_rt::sys::api::__private::{Fault, with_fault};
use opencl_rt::{Capability, Context, Device, Error, FastPath, Result, sys};
use opencl_rt_tests::layer::{Call, Session};

use crate::{SOURCE, builder};

fn options(call: &Call<'_>) -> Option<String> {
    // SAFETY: the runtime always passes options, as a C string.
    let text = || unsafe { CStr::from_ptr(call.pointer::<c_char>("options")) };
    (call.name == "clBuildProgram").then(|| text().to_string_lossy().into_owned())
}

#[test]
fn only_a_program_with_a_named_type_is_built_twice_and_only_once() -> Result<()> {
    let (session, dir) = (Session::start(), tempfile::tempdir().unwrap());
    let context = builder()?.cache_dir(dir.path()).build()?;
    let from_source = |source: &str| -> Result<usize> {
        session.take_calls();
        context.program(source).build()?.kernel("add")?;
        let calls = session.take_calls().into_iter();
        Ok(calls
            .filter(|name| *name == "clCreateProgramWithSource")
            .count())
    };
    let named = format!("typedef int count; {}", SOURCE.replace("int k", "count k"));
    let found = [SOURCE, SOURCE, &named, &named].map(|source| from_source(source).unwrap());
    assert_eq!(found, [1, 0, 2, 0]);
    Ok(())
}

#[test]
fn typed_kernels_that_agree_are_built_once() -> Result<()> {
    #[path = "../../../opencl-rt/tests/devices/typed/shapes.rs"]
    mod shapes;
    #[path = "../../../opencl-rt/tests/devices/typed/words.rs"]
    mod words;

    let (session, dir) = (Session::start(), tempfile::tempdir().unwrap());
    let context = builder()?.cache_dir(dir.path()).build()?;
    let compiles = || {
        let calls = session.take_calls();
        [
            "clBuildProgram",
            "clCompileProgram",
            "clCreateProgramWithBinary",
        ]
        .map(|name| calls.iter().filter(|called| **called == name).count())
    };
    // A program with includes is built in one step too. One from the cache builds its binary.
    shapes::Kernels::new(&context)?;
    assert_eq!(compiles(), [1, 0, 0]);
    words::Kernels::new(&context)?;
    assert_eq!(compiles(), [1, 0, 0]);
    shapes::Kernels::new(&context)?;
    assert_eq!(compiles(), [1, 0, 1]);

    #[derive(Clone, Copy, opencl_rt::ClType)]
    #[repr(C)]
    struct Pair {
        a: i32,
    }
    #[opencl_rt::cl_kernels(source = "struct Pair { int a; }; kernel void k(struct Pair p) {}")]
    extern "C" {
        fn k(p: Pair);
    }
    Kernels::new(&context)?;
    assert_eq!(compiles(), [1, 0, 0]);
    Ok(())
}

/// PoCL would generate the code of each kernel for a binary. Its own cache goes by the source.
#[test]
fn a_program_of_many_kernels_is_cached_without_its_binary() -> Result<()> {
    const MANY: &str = "
        typedef struct { int a; } Pair;
        #define TWO(name) kernel void name##0(Pair p) {} kernel void name##1(Pair p) {}
        #define EIGHT(name) TWO(name##0) TWO(name##1) TWO(name##2) TWO(name##3)
        EIGHT(a) EIGHT(b) kernel void k(Pair p) {}";
    #[derive(Clone, Copy, opencl_rt::ClType)]
    #[repr(C)]
    struct Pair {
        a: i32,
    }
    #[opencl_rt::cl_kernels(source = MANY)]
    extern "C" {
        fn k(p: Pair);
    }

    let (session, dir) = (Session::start(), tempfile::tempdir().unwrap());
    let (sender, built) = channel();
    session.hook(move |call| {
        if call.get("param_name") == Some(sys::CL_PROGRAM_BINARIES.into()) {
            sender.send("a binary was asked for".into()).unwrap();
        }
        options(call)?;
        // SAFETY: the program is live during the call.
        let program = unsafe { sys::api::Program::retain_raw(call.pointer("program")) }.unwrap();
        let source = sys::api::get_program_info(&program, opencl_rt::info::PROGRAM_SOURCE);
        sender.send(source.unwrap()).unwrap();
        None
    });
    let context = builder()?.cache_dir(dir.path()).build()?;
    let [first, second] = [false, true].map(|is_hit| {
        let program = context.program(MANY).build().unwrap();
        assert_eq!(program.is_cached(), is_hit);
        Vec::from_iter(built.try_iter())
    });
    // Only the first asks what `Pair` stands for.
    assert_eq!((first.len(), &second[..]), (2, &first[..1]));

    let [first, second] = [false, true].map(|is_hit| {
        let kernels = Kernels::new(&context).unwrap();
        assert_eq!(kernels.program().is_cached(), is_hit);
        Vec::from_iter(built.try_iter())
    });
    assert_eq!((first.len(), &second), (1, &first));
    Ok(())
}

/// The second run is quick only if PoCL knows the program again, and its cache has no link.
#[test]
fn a_program_with_includes_reaches_the_driver_as_one_text() -> Result<()> {
    let (session, dir) = (Session::start(), tempfile::tempdir().unwrap());
    let spaced = dir.path().join("with space");
    fs::create_dir(&spaced).unwrap();
    fs::write(spaced.join("file.h"), "#include \"given.h\"\n").unwrap();
    let (sender, built) = channel();
    session.hook(move |call| {
        let options = options(call)?;
        // SAFETY: the program is live during the call.
        let program = unsafe { sys::api::Program::retain_raw(call.pointer("program")) }.unwrap();
        let source = sys::api::get_program_info(&program, opencl_rt::info::PROGRAM_SOURCE);
        sender.send((options, source.unwrap())).unwrap();
        None
    });
    let context = builder()?.cache_dir(dir.path().join("cache")).build()?;
    let kernels = String::from_iter((0..17).map(|at| format!("kernel void k{at}(int a) {{}}\n")));
    let source = format!("#if 0\n#include <skipped.h>\n#endif\n#include \"file.h\"\n{kernels}");
    let program = context.program(source).header("given.h", "enum { GIVEN };");
    let program = program.include_dir(spaced);
    program.clone().build()?;
    assert!(program.build()?.is_cached());
    let [first, second] = &Vec::from_iter(built.try_iter())[..] else {
        panic!("one build each")
    };
    assert_eq!((first, first.0.as_str()), (second, "-cl-kernel-arg-info"));
    assert!(first.1.contains("GIVEN") && !first.1.contains("#include"));
    assert!(!session.take_calls().contains(&"clLinkProgram"));
    Ok(())
}

#[test]
fn the_algorithms_are_built_once_and_go_with_their_context() -> Result<()> {
    let session = Session::start();
    let queue = builder()?
        .fast_path(FastPath::Cache, false)
        .build()?
        .queue()?;
    let numbers = queue.upload(&[1, 2, 3])?;
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| assert_eq!(opencl_rt::algorithms::sum(&queue, &numbers).unwrap(), 6));
        }
    });
    let count = |name| {
        session
            .take_calls()
            .iter()
            .filter(|called| **called == name)
            .count()
    };
    assert_eq!(count("clBuildProgram"), 1);
    drop((queue, numbers));
    assert_eq!(count("clReleaseContext"), 1);
    assert_eq!(session.imbalances(), Vec::<String>::new());
    Ok(())
}

/// No driver here has a kernel whose limit is below its device's, so the layer says that.
#[test]
fn the_algorithms_keep_to_a_kernels_own_limit_and_sort_few_keys_in_one_launch() -> Result<()> {
    let session = Session::start();
    let queue = builder()?.build()?.queue()?;
    session.hook(|call| {
        if call.name == "clEnqueueNDRangeKernel" {
            // SAFETY: the algorithms always give a local size.
            let group = unsafe { *call.pointer::<usize>("local_work_size") };
            return (group > 100).then(|| call.fail(sys::CL_INVALID_WORK_GROUP_SIZE));
        }
        let asks = call.get("param_name") == Some(sys::CL_KERNEL_WORK_GROUP_SIZE.into());
        asks.then(|| call.reply(&100usize.to_ne_bytes()))
    });
    let mut keys = queue.upload(&Vec::from_iter((0..1024).rev()))?;
    assert_eq!(opencl_rt::algorithms::sum(&queue, &keys)?, 1023 * 512);
    session.take_calls();
    opencl_rt::algorithms::sort(&queue, &mut keys)?;
    let mut commands = session.take_calls();
    commands.retain(|name| name.starts_with("clEnqueue") && !name.contains("Migrate"));
    assert_eq!(commands, ["clEnqueueNDRangeKernel"]);
    assert!(queue.download(&keys)?.into_iter().eq(0..1024));
    Ok(())
}

#[test]
fn an_aligned_slice_is_not_copied() -> Result<()> {
    let (session, context) = (Session::start(), builder()?.build()?);
    let (queue, mut add) = (
        context.queue()?,
        context.program(SOURCE).build()?.kernel("add")?,
    );
    let mut buffer = queue.zeros::<i32>(2048)?;
    for (start, copies) in [(0, 0), (1024, 0), (1, 2)] {
        session.take_calls();
        // SAFETY: the slice has an element per work-item.
        unsafe { add.launch(&queue, 8, (&mut buffer.slice_mut(start..start + 8)?, 1))? };
        let calls = session.take_calls();
        assert_eq!(
            calls
                .iter()
                .filter(|called| **called == "clEnqueueCopyBuffer")
                .count(),
            copies
        );
    }
    Ok(())
}

#[test]
fn a_define_is_spelled_as_the_specification_demands() -> Result<()> {
    let (session, dir) = (Session::start(), tempfile::tempdir().unwrap());
    let (sender, seen) = channel();
    session.hook(move |call| {
        options(call)
            .map(|text| sender.send(text).unwrap())
            .and(None)
    });
    let context = builder()?.cache_dir(dir.path()).build()?;
    context.program(SOURCE).option("-DA=1").build()?;
    assert_eq!(seen.try_recv().unwrap(), "-cl-kernel-arg-info -D A=1");
    Ok(())
}

/// The layer plays a driver that has headers of its own.
#[test]
fn a_program_that_reads_one_of_the_drivers_headers_is_not_cached() -> Result<()> {
    let (session, dir) = (Session::start(), tempfile::tempdir().unwrap());
    fs::write(dir.path().join("vendor.h"), "#define STEP 1\n").unwrap();
    let drivers_folder = format!(" -I {}", dir.path().display());
    session.hook(move |call| {
        let text = options(call).filter(|text| !text.ends_with(&drivers_folder))?;
        let text = CString::new(text + &drivers_folder).unwrap();
        let (program, data) = (call.pointer("program"), ptr::null_mut());
        // SAFETY: this is the caller's call, for all of the program's devices.
        Some(
            unsafe { sys::clBuildProgram(program, 0, ptr::null(), text.as_ptr(), None, data) }
                as u64,
        )
    });
    let context = builder()?.cache_dir(dir.path().join("cache")).build()?;
    let source = format!("#ifdef WANTED\n#include <vendor.h>\n#endif\n{SOURCE}");
    let second_build = |name| {
        let program = context.program(&source).define(name, 1);
        program.clone().build().and_then(|_| program.build())
    };
    assert!(
        second_build("WANTED")?
            .why_not_cached()
            .unwrap()
            .contains("`vendor.h`")
    );
    assert!(second_build("UNWANTED")?.is_cached());
    Ok(())
}

/// The layer plays NVIDIA's driver, whose fault is forced.
#[test]
fn kernels_keep_their_checks_beside_one_that_breaks_the_signatures() -> Result<()> {
    let session = Session::start();
    session.hook(|call| {
        options(call).filter(|text| text.contains("-cl-kernel-arg-info"))?;
        // SAFETY: the program is live during the call.
        let program = unsafe { sys::api::Program::retain_raw(call.pointer("program")) }.unwrap();
        let source = sys::api::get_program_info(&program, opencl_rt::info::PROGRAM_SOURCE).unwrap();
        (!source.contains("#define idle(")).then(|| call.fail(sys::CL_BUILD_PROGRAM_FAILURE))
    });
    let uncached = builder()?.fast_path(opencl_rt::FastPath::Cache, false);
    // SAFETY: the workaround only builds again.
    let context = unsafe {
        with_fault(Fault::ArgInfoBreaksKernelWithoutParameters, || {
            uncached.clone().build()
        })
    }?;
    let source = format!("kernel void idle() {{}} {SOURCE}");
    assert!(matches!(
        uncached.build()?.program(&source).build(),
        Err(Error::Build { .. })
    ));
    let program = context.program(&source).build()?;
    // SAFETY: the launch is empty.
    let result = unsafe {
        program
            .kernel("add")?
            .launch(&context.queue()?, 0, (1u64, 1))
    };
    assert!(result.unwrap_err().to_string().contains("global int* x"));
    Ok(())
}

/// The layer makes the best device report OpenCL 1.1, as Mesa's Clover does.
#[test]
fn a_device_that_the_runtime_cannot_use_is_never_the_best() -> Result<()> {
    let session = Session::start();
    let best = Device::find("")?;
    let old = best.as_raw() as u64;
    session.hook(move |call| {
        let is_version = call.get("param_name") == Some(sys::CL_DEVICE_VERSION.into());
        (is_version && call.first() == old).then(|| call.reply(b"OpenCL 1.1 Mesa\0"))
    });
    let has_another = Device::all()?.len() > 1;
    assert_eq!(Device::find("")? != best, has_another);
    assert_eq!(Device::find(&best.platform()?.name()?)?, best);
    Ok(())
}

/// The layer plays a platform of OpenCL 1.2 that has the extensions.
#[test]
fn features_are_found_under_their_extensions_names() -> Result<()> {
    unsafe extern "system" fn create(
        _: sys::cl_context,
        _: *const u8,
        len: usize,
        code: *mut i32,
    ) -> sys::cl_program {
        // SAFETY: the caller has room for the status.
        unsafe { *code = -(len as i32) };
        ptr::null_mut()
    }
    let session = Session::start();
    let device = Device::find("portable")?;
    let context = Context::new(&device)?;
    assert!(!device.supports(Capability::GlSharing)?);
    session.hook(
        |call| match call.get("param_name").map(|name| name as u32) {
            Some(sys::CL_DEVICE_VERSION) => Some(call.reply(b"OpenCL 1.2 old\0")),
            Some(sys::CL_DEVICE_EXTENSIONS) => {
                Some(call.reply(b"cl_khr_il_program cl_APPLE_gl_sharing\0"))
            }
            Some(sys::CL_DEVICE_IL_VERSION) => Some(call.reply(b"SPIR-V_1.0\0")),
            _ => (call.name == "clGetExtensionFunctionAddressForPlatform")
                .then_some(create as *const () as u64),
        },
    );
    assert!(device.supports(Capability::GlSharing)? && device.supports(Capability::SpirV)?);
    // SAFETY: the module reaches only the function above.
    let error = unsafe { context.program_from_il(&[0; 4321]) }
        .build()
        .unwrap_err();
    assert_eq!(error.code(), Some(-4321), "{error}");
    Ok(())
}
