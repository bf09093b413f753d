//! Replacing a file all at once, or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind};
use std::path::{Path, PathBuf};
use std::process;
use std::sync::atomic::{AtomicU64, Ordering};

use super::Outcome;

/// The most symbolic links followed in a row, as in Linux.
const MAX_LINKS: usize = 40;

pub(super) type Writer = BufWriter<File>;

/// Makes `path` hold what `write` writes. A link is followed, and an old file's permissions are kept.
pub(super) fn replace(path: &Path, write: impl FnOnce(&mut Writer) -> Outcome<()>) -> Outcome<()> {
    // A rename would replace a device or a read-only file without complaint.
    let permissions = match fs::metadata(path) {
        Ok(old) if !old.is_file() => return Err("cannot save over a folder, a device or a pipe. Name a file".into()),
        Ok(old) if old.permissions().readonly() => return Err("cannot save over a read-only file".into()),
        Ok(old) => Some(old.permissions()),
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => return Err(format!("cannot save: {error}").into()),
    };
    let target = behind_links(path);
    let folder = target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let (mut draft, file) =
        Draft::create(folder).map_err(|error| format!("cannot create a file in {}: {error}", folder.display()))?;
    if let Some(permissions) = permissions {
        // Some file systems have no permissions to set.
        let _ = file.set_permissions(permissions);
    }

    let mut writer = BufWriter::new(file);
    write(&mut writer)?;
    writer.into_inner().map_err(|error| error.into_error())?.sync_all()?;
    fs::rename(&draft.path, &target)?;
    draft.renamed = true;
    // This makes the rename last through a power cut, where a folder can be synced. Either way a whole file is there.
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
    Ok(())
}

/// The path that a chain of symbolic links ends at, which need not exist.
fn behind_links(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(next) = fs::read_link(&path) else { break };
        path.pop();
        path.push(next);
    }
    path
}

/// A new file that is deleted unless it gets its final name.
struct Draft {
    path: PathBuf,
    renamed: bool,
}

impl Draft {
    fn create(folder: &Path) -> io::Result<(Draft, File)> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        loop {
            let path =
                folder.join(format!(".tracelift-{}-{}.tmp", process::id(), NEXT.fetch_add(1, Ordering::Relaxed)));
            match File::create_new(&path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => continue,
                created => return created.map(|file| (Draft { path, renamed: false }, file)),
            }
        }
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        if !self.renamed {
            let _ = fs::remove_file(&self.path);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn the_old_file_is_whole_during_a_save_and_after_a_failed_one() {
        let folder = std::env::temp_dir().join(format!("tracelift-atomic-{}", process::id()));
        fs::create_dir_all(&folder).unwrap();
        let path = folder.join("weights");
        fs::write(&path, "old").unwrap();

        let failed = replace(&path, |file| {
            file.write_all(&[7; 100_000])?;
            assert_eq!(fs::read(&path)?, b"old", "this is what a kill would leave");
            Err("the disk is full".into())
        });
        assert_eq!(failed.unwrap_err().to_string(), "the disk is full");
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);

        replace(&path, |file| Ok(file.write_all(b"new")?)).unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"new");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
        fs::remove_dir_all(folder).unwrap();
    }
}
