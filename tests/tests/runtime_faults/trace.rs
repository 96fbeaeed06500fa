//! What a trace shows of commands that fail or never end, as the layer reports them.

use std::process::Command;
use std::{env, fs};

use opencl_rt::Result;
use opencl_rt::sys::{CL_EVENT_COMMAND_EXECUTION_STATUS, CL_OUT_OF_RESOURCES, CL_RUNNING};
use opencl_rt_tests::layer::Session;
use opencl_rt_tests::{assert_mentions, succeed};

use crate::builder;

const VARIABLE: &str = "OPENCL_RT_TRACE";

#[test]
fn a_command_without_times_says_why_and_its_event_is_released() -> Result<()> {
    let Some(path) = env::var_os(VARIABLE) else {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("trace.json");
        let mut again = Command::new(env::current_exe().unwrap());
        again.args(["--exact", std::thread::current().name().unwrap()]);
        succeed(again.env(VARIABLE, &path));
        assert!(path.exists());
        return Ok(());
    };
    let session = Session::start();
    for (status, mark) in [
        (CL_OUT_OF_RESOURCES, r#""error":-5"#),
        (CL_RUNNING, r#""unfinished":true"#),
    ] {
        session.hook(move |call| {
            let is_status =
                call.get("param_name") == Some(CL_EVENT_COMMAND_EXECUTION_STATUS.into());
            is_status.then(|| call.reply(&status.to_ne_bytes()))
        });
        builder()?.build()?.queue()?.zeros::<u8>(8)?;
        let trace = fs::read_to_string(&path).unwrap();
        let fill = format!(r#""name":"fill","args":{{"bytes":8,"clock":"host",{mark}}}"#);
        assert_mentions(&trace, &[&fill]);
    }
    assert_eq!(session.imbalances(), [""; 0]);
    Ok(())
}
