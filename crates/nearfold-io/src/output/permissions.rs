//! Who may open an output: nobody who could not open each input, or the file that it replaces.

use std::fs::{self, Metadata, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::temporary::temporary;

const OWNER: u32 = 0o700;
/// The three bits of one class of users.
const ALL: u32 = 0o7;
const SEARCH: u32 = 0o1;

/// A temporary file with the permissions of the file that it replaces, or else those of any new file, less what
/// the `inputs` withhold.
pub(super) fn create_beside(destination: &Path, inputs: &[PathBuf]) -> io::Result<NamedTempFile> {
    // An empty probe file shows which permissions the umask and the folder give a new file.
    let usual = temporary(destination, &mut OpenOptions::new())?;
    // Whoever opens a file keeps it open, so it must be private from the start.
    let file = temporary(destination, OpenOptions::new().mode(0o600))?;
    let replaced = fs::metadata(destination).ok();
    if let Some(replaced) = &replaced {
        // Only a member can give a file to a group. If this fails, the group is treated as any other.
        let _ = fchown(&file, None, Some(replaced.gid()));
    }
    let group = Group { id: file.as_file().metadata()?.gid(), list: access_list(usual.path()) };
    let mut mode = replaced.map_or_else(|| usual.as_file().metadata(), Ok)?.mode();
    for source in inputs.iter().map(PathBuf::as_path).chain([destination]) {
        mode &= most_open_mode(source, destination, &group);
    }
    // File systems without modes, such as FAT, refuse this. Anywhere else a failure leaves the file private.
    let _ = file.as_file().set_permissions(Permissions::from_mode(mode));
    Ok(file)
}

/// The users whom a file's group bits stand for.
#[derive(PartialEq)]
struct Group {
    id: u32,
    list: Option<Vec<u8>>,
}

/// The most open mode for a file of this `group` at `destination` that holds what `source` holds.
fn most_open_mode(source: &Path, destination: &Path, group: &Group) -> u32 {
    let Some(file) = fs::metadata(source).ok().filter(Metadata::is_file) else { return 0o777 };
    let own = Group { id: file.gid(), list: access_list(source) };
    let mut classes = granted(&file, own == *group);
    // A folder above both files restricts them equally, so it is skipped.
    let folders = source.ancestors().skip(1).take_while(|folder| !destination.starts_with(folder));
    for folder in folders.filter_map(|folder| fs::metadata(folder).ok()) {
        for (class, bits) in classes.iter_mut().zip(granted(&folder, folder.gid() == group.id)) {
            *class &= if bits & SEARCH == 0 { 0 } else { ALL };
        }
    }
    OWNER | classes[0] << 3 | classes[1]
}

/// What an entry grants to all of the output's group, and to all others.
fn granted(entry: &Metadata, is_same_group: bool) -> [u32; 2] {
    let (group, others) = (entry.mode() >> 3 & ALL, entry.mode() & ALL);
    if is_same_group { [group, others] } else { [group & others; 2] }
}

/// With an access control list, the group bits only cap what its entries grant.
#[cfg(target_os = "linux")]
fn access_list(path: &Path) -> Option<Vec<u8>> {
    const LONGEST_ATTRIBUTE: usize = 1 << 16;
    let mut list = vec![0; LONGEST_ATTRIBUTE];
    let length = rustix::fs::getxattr(path, "system.posix_acl_access", &mut list[..]).ok()?;
    Some(list[..length].to_vec())
}

#[cfg(not(target_os = "linux"))]
fn access_list(_: &Path) -> Option<Vec<u8>> {
    None
}
