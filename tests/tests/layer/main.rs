//! The slice form over PoCL, with a layer in between that counts references and injects faults.
//! The layer fakes what no driver here has: OpenGL sharing, some extensions, a few core functions.

#![allow(deprecated)]

mod callbacks;
mod extended;
mod graphics;
mod missing_functions;
mod odd_replies;
mod references;
mod safe_extensions;
mod unified_svm;
mod vendor;

use opencl_rt_tests::layer::Session;
use opencl_rt_tests::rig::{Rig, platform_named};

/// The rig comes second, so that it is dropped first.
fn start() -> (Session, Rig) {
    let session = Session::start();
    (
        session,
        Rig::on(platform_named("portable").expect("these tests need PoCL")).unwrap(),
    )
}
