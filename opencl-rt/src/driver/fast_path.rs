//! The switches of the fast paths.

use crate::error::{Error, Result};

const VARIABLE: &str = "OPENCL_RT_FAST_PATHS";

/// An optimisation that ordinary calls take by themselves. None changes a result.
///
/// Switch one per context with [`ContextBuilder::fast_path`](crate::ContextBuilder::fast_path), or
/// for a whole run with the environment variable `OPENCL_RT_FAST_PATHS`: a comma-separated list of
/// `-name` and `+name`, read from left to right, in which `all` stands for every name. The builder
/// has the last word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FastPath {
    /// `launch`: an argument that has not changed since the kernel's last launch is not set again,
    /// and a launch or a small transfer that is like the last one does not repeat its checks.
    Launch,
    /// `pinned`: [`Pinned`](crate::Pinned) memory comes from the driver. Off, it is ordinary memory.
    Pinned,
    /// `staging`: large transfers pass through pinned chunks on several threads. On by
    /// default only for discrete GPUs, on hosts with four cores or more; switching it on forces it.
    Staging,
    /// `pool`: the memory of dropped buffers is kept for new ones of the same size. On a discrete
    /// GPU, or when switched on, it also serves those of 1 MiB or more that have at least half its
    /// size.
    Pool,
    /// `cache`: built programs are kept on disk.
    Cache,
    /// `proofs`: a checked kernel runs without the checks that its launch has proved needless.
    Proofs,
    /// `split`: a range that no good work-group divides is launched in two parts, if the kernel cannot
    /// tell.
    Split,
    /// `offsets`: a checked kernel gets a slice as its buffer and an offset.
    Offsets,
}

/// In the order of [`FastPath`].
const NAMES: [&str; 8] = [
    "launch", "pinned", "staging", "pool", "cache", "proofs", "split", "offsets",
];

/// What has been said about each fast path, if anything.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Switches([Option<bool>; NAMES.len()]);

impl Switches {
    pub(crate) fn set(&mut self, path: FastPath, on: bool) {
        self.0[path as usize] = Some(on);
    }

    #[inline]
    pub(crate) fn get(&self, path: FastPath) -> Option<bool> {
        self.0[path as usize]
    }

    /// Lets the environment decide what is still open.
    pub(crate) fn or_environment(self) -> Result<Self> {
        let text = std::env::var_os(VARIABLE).unwrap_or_default();
        let environment = Self::parse(&text.to_string_lossy())?;
        Ok(Self(std::array::from_fn(|i| {
            self.0[i].or(environment.0[i])
        })))
    }

    fn parse(text: &str) -> Result<Self> {
        let mut switches = Self::default();
        let words = text.split(',').map(str::trim);
        for word in words.filter(|word| !word.is_empty()) {
            let name = word.strip_prefix(['+', '-']).unwrap_or(word);
            let is_on = Some(!word.starts_with('-'));
            match NAMES.iter().position(|known| *known == name) {
                Some(index) => switches.0[index] = is_on,
                None if name == "all" => switches.0.fill(is_on),
                None => {
                    let names = NAMES.join(", ");
                    let reason = format!("{VARIABLE} has `{word}`; the names are {names} and all");
                    return Err(Error::invalid("Context::new", reason));
                }
            }
        }
        Ok(switches)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn later_words_win_and_unknown_ones_are_errors() {
        let switches = Switches::parse("-all, +staging,").unwrap();
        assert_eq!(switches.get(FastPath::Pool), Some(false));
        assert_eq!(switches.get(FastPath::Staging), Some(true));
        assert_eq!(Switches::parse("").unwrap(), Switches::default());
        assert!(
            Switches::parse("-poool")
                .unwrap_err()
                .to_string()
                .contains("`-poool`")
        );
    }
}
