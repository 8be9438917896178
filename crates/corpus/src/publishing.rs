//! Replaces the files of one document together, in a folder that may hold other files too.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::error::Result;
use crate::guard::resolved;
use crate::interrupt;
use crate::output::{DRAFT_PREFIX, unwritable};

pub struct NewFile {
    /// Its path within the document's folder.
    pub name: PathBuf,
    pub bytes: Vec<u8>,
}

/// Writes the `files` into the folder, and removes its `outdated` entries. Nothing there is touched
/// until every file is on the disk.
pub fn publish(folder: &Path, files: &[NewFile], outdated: &[&str]) -> Result<()> {
    let written = files.iter().filter_map(|file| file.name.iter().next());
    let edition = Edition {
        folder: resolved(folder),
        files,
        replaced: written.chain(outdated.iter().map(OsStr::new)).collect(),
    };
    let _publishing = interrupt::postpone();
    edition.swap_in().or_else(|_| edition.move_in()).map_err(|error| unwritable(folder, error))
}

struct Edition<'a> {
    folder: PathBuf,
    files: &'a [NewFile],
    /// The entries of the folder that belong to the new document or to the earlier one.
    replaced: BTreeSet<&'a OsStr>,
}

impl Edition<'_> {
    /// Makes a twin of the folder with the new files, and lets one rename put it in the folder's
    /// place. This fails for the working folder, a mount point, and a folder with other folders in it.
    fn swap_in(&self) -> io::Result<()> {
        let parent = self.folder.parent().filter(|_| self.folder != resolved(Path::new(".")));
        let twin = draft_in(parent.ok_or(io::ErrorKind::ResourceBusy)?)?;
        copy_access(&self.folder, twin.path())?;
        for name in self.others_in(&self.folder)? {
            fs::hard_link(self.folder.join(&name), twin.path().join(&name))?;
        }
        self.write_into(twin.path())?;
        exchange(twin.path(), &self.folder)?;
        // The twin's name is now the earlier folder's, which may have been given a file meanwhile.
        for name in self.others_in(twin.path())? {
            if self.folder.join(&name).symlink_metadata().is_err() {
                fs::rename(twin.path().join(&name), self.folder.join(&name))?;
            }
        }
        Ok(())
    }

    /// Writes all the files aside, and then moves each into its place.
    fn move_in(&self) -> io::Result<()> {
        let (new, earlier) = (draft_in(&self.folder)?, draft_in(&self.folder)?);
        self.write_into(new.path())?;
        for name in &self.replaced {
            let (draft, place) = (new.path().join(name), self.folder.join(name));
            // Only a file can be renamed over a file.
            if place.exists() && !(draft.is_file() && place.is_file()) {
                fs::rename(&place, earlier.path().join(name))?;
            }
            if draft.exists() {
                fs::rename(draft, place)?;
            }
        }
        Ok(())
    }

    fn others_in(&self, folder: &Path) -> io::Result<Vec<OsString>> {
        let names = fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name()));
        let mut names: Vec<OsString> = names.collect::<io::Result<_>>()?;
        names.retain(|name| !self.replaced.contains(&**name));
        Ok(names)
    }

    fn write_into(&self, draft: &Path) -> io::Result<()> {
        for NewFile { name, bytes } in self.files {
            let path = draft.join(name);
            fs::create_dir_all(path.parent().unwrap_or(draft))?;
            let mut file = File::create_new(path)?;
            if let Ok(earlier) = self.folder.join(name).metadata() {
                // A private file stays so. Not every file system has permissions.
                file.set_permissions(earlier.permissions()).ok();
            }
            file.write_all(bytes)?;
            // A network disk may report only now that it is full.
            file.sync_data()?;
        }
        Ok(())
    }
}

fn draft_in(folder: &Path) -> io::Result<TempDir> {
    tempfile::Builder::new().prefix(DRAFT_PREFIX).tempdir_in(folder)
}

/// Gives the twin the folder's owner, group and permissions.
fn copy_access(folder: &Path, twin: &Path) -> io::Result<()> {
    let metadata = folder.metadata()?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, chown};
        chown(twin, Some(metadata.uid()), Some(metadata.gid()))?;
    }
    fs::set_permissions(twin, metadata.permissions())
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
fn exchange(first: &Path, second: &Path) -> io::Result<()> {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    Ok(renameat_with(CWD, first, CWD, second, RenameFlags::EXCHANGE)?)
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn exchange(_: &Path, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn new_file(name: &str) -> NewFile {
        NewFile { name: name.into(), bytes: b"new".into() }
    }

    /// Gives a folder with an earlier document, and with one file of its user's.
    fn folder_with(users_file: &str) -> (TempDir, PathBuf) {
        let scratch = tempfile::tempdir().unwrap();
        let folder = scratch.path().join("out");
        for name in ["page.html", "masks/1.png", "stale.csv", users_file] {
            fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
            fs::write(folder.join(name), "old").unwrap();
        }
        (scratch, folder)
    }

    fn contents(folder: &Path) -> Vec<String> {
        let text = |name: &PathBuf| fs::read_to_string(folder.join(name)).unwrap();
        let names = BTreeSet::from_iter(data::files_under(folder).unwrap());
        names.iter().map(|name| format!("{} {}", name.display(), text(name))).collect()
    }

    #[test]
    fn the_document_is_replaced_and_other_files_stay() {
        for users_file in ["notes.txt", "notes/a.txt"] {
            let (scratch, folder) = folder_with(users_file);
            publish(&folder, &["page.html", "masks/2.png"].map(new_file), &["stale.csv"]).unwrap();
            let expected = ["masks/2.png new", &format!("{users_file} old"), "page.html new"];
            assert_eq!(contents(&folder), expected);
            let entries = [scratch.path(), &folder].map(|place| place.read_dir().unwrap().count());
            assert_eq!(entries, [1, 3]);
        }
    }

    #[test]
    fn a_file_that_cannot_be_written_leaves_the_earlier_document() {
        for users_file in ["notes.txt", "notes/a.txt"] {
            let (_scratch, folder) = folder_with(users_file);
            let before = contents(&folder);
            let too_long = "x".repeat(5000);
            publish(&folder, &["page.html", &too_long].map(new_file), &["stale.csv"]).unwrap_err();
            assert_eq!(contents(&folder), before);
        }
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn a_folder_of_files_is_exchanged_whole() {
        use std::os::unix::fs::MetadataExt;
        let (_scratch, folder) = folder_with("notes.txt");
        let before = folder.metadata().unwrap();
        publish(&folder, &[new_file("page.html")], &["masks"]).unwrap();
        let after = folder.metadata().unwrap();
        assert!(after.ino() != before.ino() && after.mode() == before.mode());
    }
}
