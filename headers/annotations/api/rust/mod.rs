//! The Rust that the slice form needs. The generator copies this folder into each crate as the
//! module `crate::guards`, and `crate::api` takes over all that is exported here.
//!
//! `headers/check` compiles these files where they lie.

/// Handles, and the structs that cross as values.
mod types {
    pub mod handles;
    pub mod image;
    pub mod properties;
    pub mod values;
}

/// Asking the driver.
mod probe {
    pub mod builds;
    pub mod drivers;
    pub mod extensions;
    pub mod platform;
    pub mod query;
    pub mod support;
}

/// The faults of particular drivers, and what is done about them.
mod quirks {
    pub mod commands;
    pub mod device_queues;
    pub mod faults;
    pub mod image_queue;
    pub mod kernel_names;
    pub mod lifetimes;
    pub mod pitches;
    pub mod refusals;
    pub mod replies;
    pub mod sub_buffers;
    pub mod ticks;
    pub mod turns;
    pub mod user_events;
}

/// The mistakes that drivers do not catch.
mod checks {
    pub mod bounds;
    pub mod builds;
    pub mod devices;
    pub mod flags;
    pub mod images;
    pub mod launches;
    pub mod links;
    pub mod objects;
    pub mod options;
    pub mod overlap;
    pub mod waits;
}

pub use bytemuck::Pod;
pub use opencl_macros::cl_api;
pub use opencl_rt_core::{Error, InfoValue, Key, Result};

pub use self::types::{handles::*, image::*, properties::*, values::*};

// The rest of what the TOML annotations can name.
pub(crate) use std::ptr::{self, NonNull};

pub(crate) use opencl_rt_core::marshal::{
    self,
    args::{lent, lossy_at},
};

pub(crate) use self::checks::{
    bounds::*, builds::*, devices::*, flags::*, images::*, launches::*, links::*, objects::*,
    options::*, overlap::*, waits::*,
};
#[allow(unused_imports, reason = "an overlay can use any guard")]
pub(crate) use self::{
    probe::{builds::*, drivers::*, extensions::*, platform::*, query::*, support::*},
    quirks::{
        commands::*, device_queues::*, faults::*, image_queue::*, kernel_names::*, lifetimes::*,
        pitches::*, refusals::*, replies::*, sub_buffers::*, ticks::*, turns::*, user_events::*,
    },
};

/// What the expansions of `#[cl_api]` and the runtime refer to.
#[doc(hidden)]
pub mod __private {
    pub use opencl_rt_core::marshal::{
        Address, Pod, args, call, callback, convert, entry, info, list, status, statuses::Statuses,
    };

    pub use super::checks::options::{check_header_name, split_options};
    pub use super::probe::extensions::{load_table, status_text as code_name};
    pub use super::quirks::faults::{Fault, Faults, usual_name, with_fault};

    /// What the files of `opencl-sys-gen extend` import. Users commit those, so to remove or change
    /// a name here takes a new format in `check_format!`.
    pub mod shared {
        pub use std::ptr::{self, NonNull};

        pub use ::bytemuck;
        pub use ::opencl_rt_core;
        pub use opencl_rt_core::marshal::{
            self,
            args::{lent, lossy_at},
            statuses::Statuses,
        };

        pub use crate::guards::checks::{
            bounds::{allocatable, in_buffer, rect_in_buffer, rect_in_host, whole_patterns},
            devices::devices_of,
            flags::{copy_flags, plain_flags},
            images::in_image,
            launches::{local_sizes, work_sizes},
            objects::{distinct, not_empty, of_context, own_table, same_context, same_platform},
            options::complete_options,
            waits::{finish_after_error, waitable},
        };
        pub use crate::guards::probe::{
            extensions::{count_by_name, devices_have},
            platform::OnPlatform,
        };
        pub use crate::guards::quirks::{
            commands::finish_afterwards,
            turns::take_turn,
            user_events::{confirm_wait_list, poll_before_finish},
        };
    }
}
