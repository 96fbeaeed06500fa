//! Compares the tests that skipped themselves with those that are expected to.
//!
//! A skipped test passes. Without this check, one could stop running on every driver unnoticed.

use std::collections::BTreeSet;
use std::fs;

use crate::Result;
use crate::drivers::Driver;
use crate::shell::{is_debian_12, say};

const EXPECTED: &str = "tests/expected-skips.txt";
/// Begins a line of [`EXPECTED`] with a reason that lies in the machine, and not in a driver.
const MACHINE: &str = "machine";

/// For the `output` of all the device tests: fails unless the skips are exactly the expected ones.
pub fn check_all(driver: &Driver, output: &str) -> Result {
    let list = fs::read_to_string(EXPECTED)?;
    verdict(&edits(&list, driver.label, output))
}

/// For the `output` of some tests: fails if a skip is not expected.
pub fn check_some(driver: &Driver, output: &str) -> Result {
    let mut edits = edits(&fs::read_to_string(EXPECTED)?, driver.label, output);
    edits.retain(|edit| edit.starts_with("add"));
    verdict(&edits)
}

fn verdict(edits: &[String]) -> Result {
    let error = format!(
        "the skips differ from the expected ones. If that is right, edit {EXPECTED}:\n  {}",
        edits.join("\n  ")
    );
    match edits {
        [] => {}
        _ if is_debian_12() => return Err(error.into()),
        // Other systems have other versions of the drivers, which can do other things.
        _ => say(format!("on Debian 12 this would fail: {error}")),
    }
    Ok(())
}

/// The lines to add to `list`, or to remove from it, so that it agrees with `output`.
fn edits(list: &str, driver: &str, output: &str) -> Vec<String> {
    let listed_for = |name| -> BTreeSet<&str> {
        let entries = list.lines().filter_map(|line| line.trim().split_once(' '));
        let entries = entries.filter(|(first_word, _)| *first_word == name);
        entries.map(|(_, entry)| entry).collect()
    };
    let (expected, machine_reasons) = (listed_for(driver), listed_for(MACHINE));
    // The harness or a driver may be in the middle of a line.
    let lines = output.lines();
    let skips = lines.filter_map(|line| Some(line.rsplit_once("skipped ")?.1.trim_end()));
    let seen = BTreeSet::from_iter(skips);
    let needs_an_entry = |skip: &&&str| {
        skip.split_once(": ")
            .is_some_and(|(_, reason)| !machine_reasons.contains(reason))
    };
    let unexpected = seen.difference(&expected).filter(needs_an_entry);
    let additions = unexpected.map(|skip| format!("add:    {driver} {skip}"));
    let missing = expected.difference(&seen);
    let removals = missing.map(|skip| format!("remove: {driver} {skip}"));
    additions.chain(removals).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIST: &str = "# A comment.\n\nmachine one core\nintel a::b: no pipes\n";

    #[test]
    fn expected_skips_are_found_among_other_output() {
        let output = "test c_is_skipped ... ok\n1 warningskipped a::b: no pipes\n generated.\n";
        assert!(edits(LIST, "intel", output).is_empty());
        assert!(edits(LIST, "portable", "skipped c: one core\n").is_empty());
    }

    #[test]
    fn another_driver_or_reason_is_another_skip() {
        assert_eq!(
            edits(LIST, "portable", "skipped a::b: no pipes\n"),
            ["add:    portable a::b: no pipes"]
        );
        assert_eq!(
            edits(LIST, "intel", "skipped a::b: no images\n"),
            [
                "add:    intel a::b: no images",
                "remove: intel a::b: no pipes"
            ]
        );
    }
}
