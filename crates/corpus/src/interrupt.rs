//! Removes unfinished folders when the program is interrupted.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Once, PoisonError, RwLock, RwLockReadGuard};
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};

const POLLING_INTERVAL: Duration = Duration::from_millis(50);

/// Writers share the lock, so that a folder is removed neither during a write nor half published.
static UNFINISHED: RwLock<Vec<PathBuf>> = RwLock::new(Vec::new());

/// Only the program calls this: a library leaves signals to its caller.
pub fn clean_up_on_signals() {
    static WATCHER: Once = Once::new();
    WATCHER.call_once(|| {
        let received = Arc::new(AtomicUsize::new(0));
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register_usize(signal, received.clone(), signal as usize).ok();
        }
        std::thread::spawn(move || {
            while received.load(Relaxed) == 0 {
                std::thread::sleep(POLLING_INTERVAL);
            }
            let folders = UNFINISHED.write().unwrap_or_else(PoisonError::into_inner);
            folders.iter().for_each(|folder| drop(std::fs::remove_dir_all(folder)));
            signal_hook::low_level::emulate_default_handler(received.load(Relaxed) as i32).ok();
        });
    });
}

/// Makes a folder that an interrupt will remove.
pub fn track<Folder: AsRef<Path>>(
    make: impl FnOnce() -> std::io::Result<Folder>,
) -> std::io::Result<Folder> {
    let mut folders = UNFINISHED.write().unwrap_or_else(PoisonError::into_inner);
    folders.retain(|folder| folder.exists());
    make().inspect(|folder| folders.push(folder.as_ref().into()))
}

/// An interrupt waits for as long as the result lives.
pub fn postpone() -> RwLockReadGuard<'static, Vec<PathBuf>> {
    UNFINISHED.read().unwrap_or_else(PoisonError::into_inner)
}
