//! Reads what Rust's test harness prints, so that a failure can name its tests.

const FAILED: &str = " ... FAILED";

/// `stdout` without the line that each passed test gets.
pub fn without_passes(stdout: &str) -> String {
    let is_pass = |line: &str| line.starts_with("test ") && line.ends_with(" ... ok");
    let kept = stdout.lines().filter(|line| !is_pass(line));
    kept.filter(|line| !line.is_empty())
        .flat_map(|line| [line, "\n"])
        .collect()
}

/// The tests that have failed, each once.
pub fn failed(stdout: &str) -> impl Iterator<Item = &str> {
    // What follows is the tests' own output, which may be that of another harness.
    let results = stdout.lines().take_while(|line| *line != "failures:");
    results.filter_map(|line| line.strip_prefix("test ")?.strip_suffix(FAILED))
}

/// Whether a harness started and never came to its summary.
pub fn was_cut_short(stdout: &str) -> bool {
    stdout.contains("\nrunning ") && !stdout.contains("\ntest result: ")
}

/// The few lines that most likely say why a program failed: its failed tests' output, or after a crash
/// its last words. A CI service may keep only the end of the log, where the summary is.
pub fn cause<'a>(stdout: &'a str, stderr: &'a str) -> Vec<&'a str> {
    const MOST: usize = 8;
    let written = |text: &'a str| text.lines().filter(|line| !line.is_empty());
    if was_cut_short(stdout) {
        let lines = Vec::from_iter(written(stderr));
        return lines[lines.len().saturating_sub(MOST)..].to_vec();
    }
    // The output of the failed tests stands between two such lines.
    let is_other = |line: &&str| *line != "failures:";
    let output = written(stdout).skip_while(is_other).skip(1);
    output.take_while(is_other).take(MOST).collect()
}

/// The tests in what a program prints for `--list`.
pub fn listed(list: &str) -> impl Iterator<Item = &str> {
    list.lines().filter_map(|line| line.strip_suffix(": test"))
}

/// The tests that had begun and not ended. `list` is what the program prints for `--list`.
pub fn running(list: &str, stdout: &str, threads: usize) -> Vec<String> {
    let tests = listed(list);
    let is_named = |test: &&str| {
        [" ... ", " - should panic ... "]
            .iter()
            .any(|gap| stdout.contains(&format!("test {test}{gap}")))
    };
    // Tests begin in the order of the list. With one thread the harness names a test as it begins,
    // and with several as it ends.
    let (mut named, others): (Vec<_>, Vec<_>) = tests.partition(is_named);
    match threads {
        1 => named.pop().into_iter().map(String::from).collect(),
        _ => others.into_iter().take(threads).map(String::from).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIST: &str = "a: test\nab: test\nc: test\nd: test\ne: test\n\n5 tests, 0 benchmarks\n";

    #[test]
    fn a_hang_among_several_threads_is_named() {
        let stdout = "\nrunning 5 tests\ntest ab ... ok\ntest c - should panic ... ok\n\
                      test a has been running for over 60 seconds\n";
        assert!(was_cut_short(stdout));
        assert_eq!(running(LIST, stdout, 2), ["a", "d"]);
    }

    #[test]
    fn a_crash_on_one_thread_is_named() {
        let stdout = "\nrunning 5 tests\ntest a ... FAILED\ntest ab ... a kernel's printf\n";
        assert_eq!(running(LIST, stdout, 1), ["ab"]);
        assert_eq!(Vec::from_iter(failed(stdout)), ["a"]);
    }

    #[test]
    fn the_cause_is_a_panic_or_the_last_words_before_a_crash() {
        let stderr = format!("{}\nfree(): invalid pointer\n", "warning\n".repeat(20));
        let last_words = cause("\nrunning 5 tests\ntest a ... ", &stderr);
        assert_eq!(last_words[6..], ["warning", "free(): invalid pointer"]);

        let stdout = "\nrunning 1 test\ntest a ... FAILED\n\nfailures:\n\n---- a stdout ----\n\n\
                      thread 'a' panicked at a.rs:1:1:\n1 is not 2\n\nfailures:\n    a\n\n\
                      test result: FAILED.\n";
        let panic = ["thread 'a' panicked at a.rs:1:1:", "1 is not 2"];
        assert_eq!(cause(stdout, &stderr)[1..], panic);
    }

    #[test]
    fn a_failure_keeps_its_output_and_passes_do_not() {
        let end = "failures:\ntest b ... FAILED\ntest result: FAILED. 1 passed\n";
        let stdout = format!("\nrunning 2 tests\ntest a ... ok\ntest b ... FAILED\n\n{end}");
        assert!(!was_cut_short(&stdout));
        assert_eq!(Vec::from_iter(failed(&stdout)), ["b"]);
        let shown = format!("running 2 tests\ntest b ... FAILED\n{end}");
        assert_eq!(without_passes(&stdout), shown);
    }
}
