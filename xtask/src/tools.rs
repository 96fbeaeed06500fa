//! Keeps downloaded drivers and compilers in `target/tools`. The tests look there too.

use std::fs;
use std::path::{Path, PathBuf};

use crate::shell::{capture, command, on_path, say, scratch_beside};
use crate::{Result, packages};

pub fn folder() -> Result<PathBuf> {
    fs::create_dir_all("target/tools")?;
    Ok(std::path::absolute("target/tools")?)
}

/// Returns the folder `name`, after `install` has made it, unless it holds these `versions` already.
/// An installation that broke off is made again.
pub fn install_once(
    name: &str,
    versions: &str,
    install: impl FnOnce(&Path) -> Result,
) -> Result<PathBuf> {
    let prefix = folder()?.join(name);
    let stamp = prefix.join("installed");
    if !fs::read_to_string(&stamp).is_ok_and(|installed| installed == versions) {
        if prefix.exists() {
            fs::remove_dir_all(&prefix)?;
        }
        if let Err(error) = install(&prefix) {
            _ = fs::remove_dir_all(&prefix);
            return Err(error);
        }
        fs::write(stamp, versions)?;
    }
    Ok(prefix)
}

/// Returns the folder `name`, which holds the folder `inside` of a Debian package, without what the
/// package depends on.
pub fn debian_once(name: &str, package: &str, inside: &str) -> Result<PathBuf> {
    let home = folder()?.join(name);
    if !home.exists() {
        say(format!("unpacking {package} into {}", home.display()));
        let scratch = scratch_beside(&home)?;
        let tree = packages::unpack(package, scratch.path())?;
        fs::rename(tree.join(inside), &home)?;
    }
    Ok(home)
}

/// Like [`install_once`], for what [`conda`] installs.
pub fn conda_once(name: &str, packages: &str) -> Result<PathBuf> {
    // The packages' files hold the name of their folder, so they cannot move with the checkout.
    let prefix = folder()?.canonicalize()?.join(name);
    install_once(name, &format!("{packages} in {prefix:?}"), |_| {
        say(format!(
            "installing {name} from conda-forge into {}",
            prefix.display()
        ));
        conda(packages, &prefix)
    })?;
    Ok(prefix)
}

/// Puts packages of conda-forge into the new folder `prefix`. `packages` has spaces between them,
/// and may begin with options such as `--no-deps`.
pub fn conda(packages: &str, prefix: &Path) -> Result {
    if !on_path("micromamba") {
        return Err("install micromamba, so that it can fetch packages from conda-forge".into());
    }
    let mut create = command(
        "micromamba create --yes --always-copy --override-channels -c conda-forge --prefix",
    );
    capture(create.arg(prefix).args(packages.split(' '))).map(drop)
}
