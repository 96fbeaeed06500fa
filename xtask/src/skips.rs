//! Compares the tests that skipped themselves with those that are expected to.
//!
//! A skipped test passes. Without this, one could stop running on every driver unnoticed.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use crate::Result;
use crate::shell::{is_debian_12, say};

const EXPECTED: &str = "tests/expected-skips.txt";
/// Begins a line of [`EXPECTED`] with a reason that lies in the machine, and not in a driver.
const MACHINE: &str = "machine";

/// For each driver that ran, its skips as `TEST: reason`.
#[derive(Default)]
pub struct Skips(BTreeMap<&'static str, BTreeSet<String>>);

impl Skips {
    /// Adds the skips in what a run on `driver` wrote to standard error.
    pub fn collect(&mut self, driver: &'static str, output: &str) {
        // A driver may be in the middle of a line of its own.
        let skips = output
            .lines()
            .filter_map(|line| Some(line.split_once("skipped ")?.1.trim_end()))
            .filter(|skip| skip.contains(": "));
        let all = self.0.entry(driver).or_default();
        all.extend(skips.map(String::from));
    }

    pub fn add(&mut self, other: Self) {
        for (driver, skips) in other.0 {
            self.0.entry(driver).or_default().extend(skips);
        }
    }

    /// Fails unless the skips are those of [`EXPECTED`].
    pub fn check(&self) -> Result {
        match self.compare(&fs::read_to_string(EXPECTED)?) {
            // Other systems have other versions of the drivers, which can do other things.
            Err(error) if !is_debian_12() => say(format!("on Debian 12 this would fail: {error}")),
            outcome => outcome?,
        }
        Ok(())
    }

    fn compare(&self, list: &str) -> Result {
        let List { drivers, machine } = List::parse(list)?;
        let is_the_machines = |skip: &str| {
            skip.split_once(": ")
                .is_some_and(|(_, reason)| machine.contains(reason))
        };
        let mut changes = String::new();
        for (driver, skips) in &self.0 {
            let seen = BTreeSet::from_iter(skips.iter().map(String::as_str));
            let expected = drivers.get(driver).cloned().unwrap_or_default();
            for skip in seen.difference(&expected).filter(|s| !is_the_machines(s)) {
                changes += &format!("\n  add:    {driver} {skip}");
            }
            for skip in expected.difference(&seen) {
                changes += &format!("\n  remove: {driver} {skip}");
            }
        }
        if changes.is_empty() {
            return Ok(());
        }
        Err(format!(
            "other tests were skipped than expected. If that is right, edit {EXPECTED}:{changes}"
        )
        .into())
    }
}

#[derive(Default)]
struct List<'a> {
    drivers: BTreeMap<&'a str, BTreeSet<&'a str>>,
    machine: BTreeSet<&'a str>,
}

impl<'a> List<'a> {
    fn parse(text: &'a str) -> Result<Self> {
        let mut list = Self::default();
        for (line, number) in text.lines().map(str::trim).zip(1..) {
            match line.split_once(' ') {
                _ if line.is_empty() || line.starts_with('#') => {}
                Some((MACHINE, reason)) => _ = list.machine.insert(reason),
                Some((driver, skip)) if crate::drivers::LABELS.contains(&driver) => {
                    list.drivers.entry(driver).or_default().insert(skip);
                }
                _ => {
                    return Err(format!(
                        "{EXPECTED}:{number}: expected `{MACHINE} REASON`, or `DRIVER TEST: REASON` \
                         with one of the drivers {}",
                        crate::drivers::LABELS.join(", ")
                    )
                    .into());
                }
            }
        }
        Ok(list)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIST: &str = "# A comment.\n\nmachine one core\nintel a::b: no pipes\n";

    /// The lines that the error tells to add or remove.
    fn changes(runs: &[(&'static str, &str)]) -> Vec<String> {
        let mut skips = Skips::default();
        for (driver, output) in runs {
            skips.collect(driver, output);
        }
        let error = skips.compare(LIST).err().map(|error| error.to_string());
        let error = error.unwrap_or_default();
        Vec::from_iter(error.lines().skip(1).map(|line| line.trim().to_owned()))
    }

    #[test]
    fn expected_skips_are_found_among_other_output() {
        let output = "xtask: skipped: a download\n1 warningskipped a::b: no pipes\n generated.\n";
        assert!(changes(&[("intel", output), ("intel", ""), ("portable", "")]).is_empty());
    }

    #[test]
    fn a_skip_on_another_driver_is_unexpected() {
        assert_eq!(
            changes(&[("portable", "skipped a::b: no pipes\n")]),
            ["add:    portable a::b: no pipes"]
        );
    }

    #[test]
    fn an_expected_skip_must_happen_if_its_driver_ran() {
        assert_eq!(changes(&[("intel", "")]), ["remove: intel a::b: no pipes"]);
        assert!(changes(&[("portable", "")]).is_empty());
    }

    #[test]
    fn another_reason_is_another_skip() {
        assert_eq!(
            changes(&[("intel", "skipped a::b: no images\n")]),
            [
                "add:    intel a::b: no images",
                "remove: intel a::b: no pipes"
            ]
        );
    }

    #[test]
    fn any_test_may_skip_for_a_reason_of_the_machine() {
        assert!(changes(&[("portable", "skipped c: one core\n")]).is_empty());
    }

    #[test]
    fn a_misspelled_driver_is_refused() {
        let error = Skips::default().compare("\npocl a: b").unwrap_err();
        assert!(error.to_string().starts_with(&format!("{EXPECTED}:2: ")));
    }

    #[test]
    fn the_committed_list_is_well_formed() {
        List::parse(include_str!("../../tests/expected-skips.txt")).unwrap();
    }
}
