use std::ffi::{c_char, c_void};
use std::mem::transmute;
use std::slice::from_ref;
use std::sync::mpsc::{TryRecvError, channel};
use std::sync::{Arc, Mutex};

use opencl_rt_sys::api::*;
use opencl_rt_sys::*;
use opencl_rt_tests::layer::Session;

/// Keeps the callback and the data of calls to `name`, and answers those calls with `status`. With
/// `None`, the driver answers.
fn capture(
    session: &Session,
    name: &'static str,
    status: Option<i32>,
) -> impl Fn() -> (usize, *mut c_void) + use<> {
    let seen = Arc::new(Mutex::new((0, 0)));
    let shared = seen.clone();
    session.hook(move |call| {
        (call.name == name).then(|| {
            *shared.lock().unwrap() = (
                call.arg("pfn_notify") as usize,
                call.arg("user_data") as usize,
            );
            status.map_or_else(|| call.forward(), |status| call.fail(status))
        })
    });
    move || {
        let (function, data) = *seen.lock().unwrap();
        (function, data as *mut c_void)
    }
}

type ProgramNotify = unsafe extern "system" fn(cl_program, *mut c_void);

#[test]
fn a_context_closure_gets_the_text_and_the_bytes_every_time() {
    let (session, rig) = crate::start();
    let captured = capture(&session, "clCreateContext", None);
    let (sender, heard) = channel();
    let notify = move |text: &str, bytes: &[u8]| {
        sender.send((text.to_owned(), bytes.to_vec())).unwrap();
        assert!(!text.is_empty(), "this panic must not reach the driver");
    };
    let _context = create_context(
        &ContextProperties::new(),
        from_ref(&rig.device),
        Some(Box::new(notify)),
    )
    .unwrap();

    let (function, data) = captured();
    // SAFETY: the callback has the type below, and each call's pointers are as a driver's would be.
    unsafe {
        let notify = transmute::<
            usize,
            unsafe extern "system" fn(*const c_char, *const u8, usize, *mut c_void),
        >(function);
        notify(std::ptr::null(), std::ptr::null(), 9, data);
        notify(c"bad \xff".as_ptr(), [1, 2].as_ptr(), 2, data);
    }
    let expected = [
        (String::new(), vec![]),
        ("bad \u{fffd}".to_owned(), vec![1, 2]),
    ];
    assert_eq!(heard.try_iter().collect::<Vec<_>>(), expected);
}

#[test]
fn a_closure_is_never_called_after_it_is_freed() {
    let (session, rig) = crate::start();
    for (failure, calls) in [(Some(CL_OUT_OF_RESOURCES), 0), (None, 1)] {
        let captured = capture(&session, "clBuildProgram", failure);
        let program =
            create_program_with_source(&rig.context, &["kernel void a() {} kernel void b() {}"])
                .unwrap();
        let (sender, heard) = channel();
        let result = build_program(
            &program,
            &[],
            "",
            Some(Box::new(move |_| sender.send(()).unwrap())),
        );
        assert_eq!(result.is_ok(), failure.is_none());

        let (function, data) = captured();
        // SAFETY: `ProgramNotify` is the callback's type, and the program is live.
        unsafe { transmute::<usize, ProgramNotify>(function)(program.as_raw(), data) };
        // The iterator ends only once the closure, and with it the sender, is gone.
        assert_eq!(heard.iter().count(), calls);
    }
}

/// No driver here has program destructors, so the layer fakes the driver's answer, and the test
/// makes the driver's call.
#[test]
fn a_release_closure_runs_or_is_dropped() {
    let (session, rig) = crate::start();
    for (status, accepted) in [(CL_SUCCESS, true), (CL_INVALID_OPERATION, false)] {
        let captured = capture(&session, "clSetProgramReleaseCallback", Some(status));
        let program = create_program_with_source(&rig.context, &["\n"]).unwrap();
        let (sender, heard) = channel();
        // SAFETY: the closure only sends.
        let result =
            unsafe { set_program_release_callback(&program, move || sender.send(()).unwrap()) };
        assert!(
            session
                .take_calls()
                .contains(&"clSetProgramReleaseCallback")
        );
        assert_eq!(result.is_ok(), accepted);

        let (handle, (function, data)) = (program.as_raw(), captured());
        drop(program);
        // SAFETY: `ProgramNotify` is the callback's type, and the callback ignores the handle.
        let call_back = || unsafe { transmute::<usize, ProgramNotify>(function)(handle, data) };
        if accepted {
            assert_eq!(heard.try_recv(), Err(TryRecvError::Empty));
            call_back();
            assert_eq!(heard.try_recv(), Ok(()));
        }
        // The closure is gone, with its sender, and a stray call from the driver does nothing.
        call_back();
        assert_eq!(heard.try_recv(), Err(TryRecvError::Disconnected));
    }
}

#[test]
fn without_a_closure_the_driver_gets_two_nulls() {
    let (session, rig) = crate::start();
    let captured = capture(&session, "clCreateContext", None);
    create_context(&ContextProperties::new(), from_ref(&rig.device), None).unwrap();
    assert!(session.take_calls().contains(&"clCreateContext"));
    assert_eq!(captured(), (0, std::ptr::null_mut()));
}
