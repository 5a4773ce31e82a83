//! Ends a program together with the programs that it starts.
//!
//! A [`Group`] is a process group on Unix and a job object on Windows. Its processes are killed
//! when it is dropped, and also when this process is killed.

pub(super) use platform::Group;

#[cfg(unix)]
mod platform {
    use std::io;
    use std::os::unix::process::CommandExt;
    use std::process::{Child, Command, Stdio};

    /// A shell that leads a process group, and kills it when its input closes.
    pub(crate) struct Group(Child);

    impl Group {
        pub(crate) fn new() -> io::Result<Group> {
            let mut shell = Command::new("/bin/sh");
            shell.args(["-c", "read _; kill -s KILL 0"]).process_group(0).stdin(Stdio::piped());
            shell.stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(Group)
        }

        pub(crate) fn spawn(&self, command: &mut Command) -> io::Result<Child> {
            command.process_group(self.0.id().cast_signed()).spawn()
        }
    }

    impl Drop for Group {
        fn drop(&mut self) {
            // `wait` closes the shell's input first.
            let _ = self.0.wait();
        }
    }
}

#[cfg(windows)]
mod platform {
    use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
    use std::process::{Child, Command};
    use std::{io, ptr};

    use windows_sys::Win32::System::JobObjects::{
        AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
        JOBOBJECT_EXTENDED_LIMIT_INFORMATION as Limits, JobObjectExtendedLimitInformation,
        SetInformationJobObject,
    };

    /// A job object, whose processes end when its handle is closed.
    pub(crate) struct Group(OwnedHandle);

    impl Group {
        pub(crate) fn new() -> io::Result<Group> {
            // SAFETY: both arguments may be null, and the result is null or a new handle.
            let job = unsafe {
                HandleOrNull::from_raw_handle(CreateJobObjectW(ptr::null(), ptr::null()))
            };
            let job = OwnedHandle::try_from(job).map_err(|_| io::Error::last_os_error())?;
            let mut limits = Limits::default();
            limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
            let (kind, size) = (JobObjectExtendedLimitInformation, size_of::<Limits>() as u32);
            // SAFETY: the handle is open, and `limits` has the type and the size that `kind` asks
            // for.
            unsafe {
                SetInformationJobObject(job.as_raw_handle(), kind, (&raw const limits).cast(), size)
            };
            Ok(Group(job))
        }

        pub(crate) fn spawn(&self, command: &mut Command) -> io::Result<Child> {
            let child = command.spawn()?;
            // SAFETY: both handles are open.
            unsafe { AssignProcessToJobObject(self.0.as_raw_handle(), child.as_raw_handle()) };
            Ok(child)
        }
    }
}
