//! Tells `cargo cuda profile` which kernels a program has loaded on a GPU. Nsight Compute knows only their symbols.
//!
//! Each module of each process has two files of one stem: its PTX, and a line for each kernel with its symbol and name.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use crate::code::Kernel;

/// The environment variable that names the folder for these files.
pub const LISTING_VARIABLE: &str = "CUDA_KERNEL_LISTING_DIR";

const PTX: &str = "ptx";
const KERNELS: &str = "kernels";

/// The kernels that a process has loaded from one module.
pub struct Listing {
    /// The PTX of the module.
    pub ptx: String,
    /// The symbol and the name of each kernel.
    pub kernels: Vec<(String, String)>,
}

impl Kernel {
    /// Lists the kernel, if the tool has asked for that. The program is no worse off if this fails.
    pub(super) fn list(&self) {
        if let Some(folder) = std::env::var_os(LISTING_VARIABLE).filter(|it| !it.is_empty()) {
            let _ =
                Listing::write(Path::new(&folder), self.signature.symbol, self.name(), self.ptx());
        }
    }
}

impl Listing {
    /// Adds a kernel to the files in `folder`.
    ///
    /// # Errors
    ///
    /// If they cannot be written.
    pub fn write(folder: &Path, symbol: &str, name: &str, ptx: &'static str) -> io::Result<()> {
        let stem = folder.join(format!("{}-{ptx:p}", std::process::id(), ptx = ptx.as_ptr()));
        match File::create_new(stem.with_extension(PTX)) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            file => file?.write_all(ptx.as_bytes())?,
        }
        let mut list =
            File::options().create(true).append(true).open(stem.with_extension(KERNELS))?;
        list.write_all(format!("{symbol} {name}\n").as_bytes())
    }

    /// All that a program has left in `folder`.
    ///
    /// # Errors
    ///
    /// If the folder or a file cannot be read.
    pub fn read(folder: &Path) -> io::Result<Vec<Listing>> {
        let mut paths =
            fs::read_dir(folder)?.map(|it| Ok(it?.path())).collect::<io::Result<Vec<_>>>()?;
        paths.retain(|path| path.extension().is_some_and(|it| it == KERNELS));
        paths.sort();
        let read = |path: &Path| {
            let list = fs::read_to_string(path)?;
            let kernels = list.lines().filter_map(|line| line.split_once(' '));
            let kernels = kernels.map(|(symbol, name)| (symbol.into(), name.into())).collect();
            Ok(Listing { ptx: fs::read_to_string(path.with_extension(PTX))?, kernels })
        };
        paths.iter().map(|path| read(path)).collect()
    }
}
