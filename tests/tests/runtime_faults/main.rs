//! The runtime over PoCL, with a layer in between that counts references and injects faults.
//! No driver here shares with OpenGL, so the layer fakes that.

mod builds;
mod calls;
mod failed_commands;
mod graphics;
mod objects;
mod selection;
mod sweeps;
mod trace;

use opencl_rt::{Context, ContextBuilder, Device, FastPath};

const SOURCE: &str = "kernel void add(global int *x, int k) { x[get_global_id(0)] += k; }";

/// A context's builder on PoCL, with the same fast paths whatever the environment says.
fn builder() -> opencl_rt::Result<ContextBuilder> {
    let paths = [
        FastPath::Launch,
        FastPath::Pinned,
        FastPath::Pool,
        FastPath::Cache,
    ];
    let builder = Context::builder(&[Device::find("portable")?]);
    let builder = paths
        .into_iter()
        .fold(builder, |builder, path| builder.fast_path(path, true));
    Ok(builder
        .fast_path(FastPath::Staging, false)
        .cache_dir(concat!(env!("CARGO_TARGET_TMPDIR"), "/program-cache")))
}
