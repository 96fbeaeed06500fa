//! Who owns how many references, as the calls tell it.

use std::collections::BTreeMap;

use super::Call;

#[derive(Default)]
pub(super) struct Ledger {
    /// By address: the references held, and the call that gave the first.
    held: BTreeMap<u64, (usize, &'static str)>,
    faults: Vec<String>,
}

impl Ledger {
    /// A release counts before it happens, since the driver may then reuse the address.
    pub fn before(&mut self, call: &Call<'_>) {
        let object = match call.name {
            "clSVMFree" => call.arg("svm_pointer"),
            name if name.starts_with("clRelease") => call.first(),
            _ => return,
        };
        match self.held.get_mut(&object) {
            Some((1, _)) => drop(self.held.remove(&object)),
            Some((count, _)) => *count -= 1,
            None => self
                .faults
                .push(format!("{} of {object:#x}, which is not held", call.name)),
        }
    }

    pub fn after(&mut self, call: &Call<'_>, result: u64) {
        let status = if call.returns.ends_with("cl_int") {
            result as i32
        } else {
            // SAFETY: `errcode_ret` is null or a status.
            unsafe { call.pointer::<i32>("errcode_ret").as_ref() }
                .copied()
                .unwrap_or(0)
        };
        let makes = ["clCreate", "clLink", "clClone", "clSVMAlloc"]
            .iter()
            .any(|p| call.name.starts_with(p));
        let mut gained = Vec::new();
        if makes && !call.returns.ends_with("cl_int") {
            gained.push(result);
        }
        if status == 0 {
            gained.extend(call.name.starts_with("clRetain").then(|| call.first()));
            let (array, len) = match call.name {
                "clCreateKernelsInProgram" => ("kernels", call.arg("num_kernels")),
                "clCreateSubDevices" => ("out_devices", call.arg("num_devices")),
                name if name.starts_with("clEnqueue") => ("event", 1),
                _ => ("", 0),
            };
            let array = call.pointer::<usize>(array);
            if !array.is_null() {
                // SAFETY: the driver has filled this array, and the slice form zeroes the rest.
                gained.extend((0..len as usize).map(|i| unsafe { *array.add(i) } as u64));
            }
        }
        for object in gained.into_iter().filter(|&object| object != 0) {
            self.held.entry(object).or_insert((0, call.name)).0 += 1;
        }
    }

    pub fn imbalances(&self) -> Vec<String> {
        let leaks = self
            .held
            .values()
            .map(|(count, origin)| format!("{count} held from {origin}"));
        self.faults.iter().cloned().chain(leaks).collect()
    }
}
