//! Identifies the build of the program that is running, without running any of its kernels.
//!
//! Kernels and the code that launches them are linked into one file, an executable or a shared library
//! such as a Python module. So neither can change unless that file does.

use std::path::PathBuf;

/// A file of code, and what changes when it is built again.
pub(super) struct Program {
    pub path: PathBuf,
    pub stamp: String,
}

impl Program {
    /// The file that `constant` was loaded from, unless it is no longer there.
    pub fn of<T>(constant: &'static T) -> Option<Self> {
        let address = std::ptr::from_ref(constant).addr();
        let path = file_at(address)?;
        let file = path.metadata().ok()?;
        // Package managers and image builders set the time of modification to a fixed one.
        #[cfg(unix)]
        let changed = {
            use std::os::unix::fs::MetadataExt;
            (file.ctime(), file.ctime_nsec())
        };
        #[cfg(not(unix))]
        let changed = file.created().ok();
        let stamp = format!("{} {:?} {changed:?}", file.len(), file.modified().ok()?);
        // A build may have replaced the file in between.
        (file_at(address)? == path).then_some(Self { path, stamp })
    }
}

/// The path of a file that has been replaced ends in ` (deleted)`, and so leads nowhere.
#[cfg(unix)]
fn file_at(address: usize) -> Option<PathBuf> {
    use std::os::unix::ffi::OsStrExt;

    let maps = std::fs::read("/proc/self/maps").ok()?;
    maps.split(|&byte| byte == b'\n').find_map(|line| {
        // The addresses, the permissions, the offset, the device, the inode and the path.
        let mut fields = line.splitn(6, |&byte| byte == b' ');
        let (start, end) = str::from_utf8(fields.next()?).ok()?.split_once('-')?;
        let range = usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?;
        let path = std::ffi::OsStr::from_bytes(fields.nth(4)?.trim_ascii_start());
        range.contains(&address).then(|| path.into())
    })
}

/// Windows does not let a build overwrite a file that is loaded.
#[cfg(windows)]
fn file_at(address: usize) -> Option<PathBuf> {
    use std::os::windows::ffi::OsStringExt;

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetModuleHandleExW(flags: u32, address: usize, module: *mut usize) -> i32;
        fn GetModuleFileNameW(module: usize, name: *mut u16, len: u32) -> u32;
    }
    const FROM_ADDRESS: u32 = 4;
    const UNCHANGED_REFCOUNT: u32 = 2;

    let (mut module, mut name) = (0, vec![0; 1 << 15]);
    // SAFETY: with `FROM_ADDRESS` nothing is read at `address`, and `name` has the length that is passed.
    let len = unsafe {
        if GetModuleHandleExW(FROM_ADDRESS | UNCHANGED_REFCOUNT, address, &mut module) == 0 {
            return None;
        }
        GetModuleFileNameW(module, name.as_mut_ptr(), name.len() as u32)
    };
    Some(std::ffi::OsString::from_wide(&name[..len as usize]).into())
}

#[cfg(all(test, any(target_os = "linux", windows)))]
mod tests {
    use super::*;

    #[test]
    fn a_call_site_leads_to_the_executable() {
        let program = Program::of(std::panic::Location::caller()).unwrap();
        assert_eq!(program.path, std::env::current_exe().unwrap());
    }
}
