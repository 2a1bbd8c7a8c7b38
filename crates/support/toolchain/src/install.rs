//! Installs the pinned toolchain, once, however many processes ask and wherever they are stopped.
//!
//! A conda prefix cannot be renamed into place, because its files record their own path. So it is
//! built where it will stay, under a lock, and counts only once its marker is written.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use crate::cache::cannot_write;
use crate::{COMPLETE_MARKER, Error, Need, PINNED_FOLDER, Toolchain, pinned, search};

/// Finds a complete toolchain, installing the pinned one in the cache if there is none.
///
/// Progress, and every ROCm that is passed over, go to stderr.
pub fn setup() -> Result<Toolchain, Error> {
    let (need, cache) = match search(Need::Everything, true) {
        Err(Error::NotInstalled { need, cache }) => (need, cache),
        found_or_hopeless => return found_or_hopeless,
    };
    let lock_path = cache.join("setup.lock");
    fs::create_dir_all(&cache).map_err(cannot_write(&cache))?;
    let lock = lock(&lock_path).map_err(cannot_write(&lock_path))?;
    if let Some(toolchain) = pinned(&cache, need) {
        return Ok(toolchain);
    }

    let root = cache.join(PINNED_FOLDER);
    let marker = root.join(COMPLETE_MARKER);
    if root.exists() {
        // Emptying the folder takes a while, and it must not pass for complete meanwhile.
        _ = fs::remove_file(&marker);
        fs::remove_dir_all(&root).map_err(cannot_write(&root))?;
    }
    run_installer(&cache, &root, lock.try_clone().map_err(cannot_write(&lock_path))?)?;
    File::create(&marker).map_err(cannot_write(&marker))?;
    pinned(&cache, need).ok_or(Error::NotInstalled { need, cache })
}

fn lock(path: &Path) -> io::Result<File> {
    let file = File::options().read(true).append(true).create(true).open(path)?;
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        eprintln!("rocdev: waiting for another set-up to finish");
    }
    file.lock()?;
    Ok(file)
}

fn run_installer(cache: &Path, root: &Path, lock: File) -> Result<(), Error> {
    let mut python = Command::new("python3");
    python.args(["-c", include_str!("install.py")]).arg(cache.join("downloads")).arg(root);
    // `-c` puts the working folder on the module path, so it must not be one of the user's.
    python.current_dir(cache);
    // As their standard input, the lock is held by the installer and its children until the last
    // has gone, even if this process is killed first.
    python.stdin(lock).stdout(io::stderr());
    // SAFETY: the closure makes one system call, which is allowed between fork and exec.
    unsafe {
        python.pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGTERM);
            Ok(())
        })
    };
    let status = python.status().map_err(Error::Python)?;
    if status.success() { Ok(()) } else { Err(Error::Installer(status)) }
}
