//! Embedded code for one architecture, and which of it a device runs.

use std::cmp::Reverse;
use std::fmt;

use super::checks::CheckTable;

/// The GPUs of Jetson boards. NVIDIA supports binary compatibility neither among them nor between
/// them and other GPUs, and each is a family of its own.
const JETSON: [u32; 6] = [53, 62, 72, 87, 101, 110];

/// A module, compiled for one architecture such as `sm_75`, `sm_90a` or `sm_100f`.
pub struct Image {
    pub(crate) arch: &'static str,
    pub(crate) code: Code,
    pub(crate) prints: bool,
    pub(crate) checks: &'static CheckTable,
}

#[derive(Clone, Copy)]
pub(crate) enum Code {
    Cubin(&'static [u8]),
    Ptx(&'static str),
}

/// Which devices an architecture's suffix allows, from the most to the fewest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Compatibility {
    Forward,
    Family,
    Exact,
}

impl Image {
    /// Machine code, with any alignment.
    ///
    /// # Safety
    ///
    /// The bytes are a cubin as a compiler made it: the driver trusts the offsets in them.
    pub const unsafe fn cubin(arch: &'static str, bytes: &'static [u8]) -> Image {
        Image { arch, code: Code::Cubin(bytes), prints: false, checks: &CheckTable::EMPTY }
    }

    /// PTX, with no NUL at its end.
    pub const fn ptx(arch: &'static str, text: &'static str) -> Image {
        Image { arch, code: Code::Ptx(text), prints: false, checks: &CheckTable::EMPTY }
    }

    /// Says that the code can call `printf`.
    pub const fn with_printf(self) -> Image {
        Image { prints: true, ..self }
    }

    /// Gives the table that explains the failures of the image's checked kernels.
    pub const fn with_checks(self, checks: &'static CheckTable) -> Image {
        Image { checks, ..self }
    }

    pub(crate) fn as_ptx(&self) -> Option<&'static str> {
        match self.code {
            Code::Ptx(text) => Some(text),
            Code::Cubin(_) => None,
        }
    }

    fn target(&self) -> Option<(u32, Compatibility)> {
        let name = self.arch.strip_prefix("sm_")?;
        let (number, compatibility) = match (name.strip_suffix('a'), name.strip_suffix('f')) {
            (Some(number), _) => (number, Compatibility::Exact),
            (_, Some(number)) => (number, Compatibility::Family),
            _ => (name, Compatibility::Forward),
        };
        Some((number.parse().ok()?, compatibility))
    }

    fn runs_on(&self, device: u32) -> bool {
        self.target().is_some_and(|(version, compatibility)| match (compatibility, self.code) {
            (Compatibility::Exact, _) => version == device,
            (Compatibility::Family, _) | (Compatibility::Forward, Code::Cubin(_)) => {
                if JETSON.contains(&version) || JETSON.contains(&device) {
                    version == device
                } else {
                    version <= device && version / 10 == device / 10
                }
            }
            (Compatibility::Forward, Code::Ptx(_)) => version <= device,
        })
    }
}

/// The images that suit `sm_<device>`, best first: machine code, then PTX, each from the newest.
pub(crate) fn candidates(images: &[Image], device: u32) -> Vec<&Image> {
    let mut suitable: Vec<_> = images.iter().filter(|image| image.runs_on(device)).collect();
    suitable.sort_by_key(|image| (image.as_ptx().is_some(), Reverse(image.target())));
    suitable
}

impl fmt::Display for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.arch, if self.as_ptx().is_some() { "PTX" } else { "machine code" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_machine_code_comes_first_and_ptx_last() {
        let archs = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_90a", "sm_100a", "sm_100f"];
        // SAFETY: none of them is loaded.
        let cubin = |arch| unsafe { Image::cubin(arch, b"") };
        let images: Vec<_> =
            archs.iter().flat_map(|arch| [Image::ptx(arch, ""), cubin(arch)]).collect();
        let order = |device| {
            let names = candidates(&images, device).into_iter().map(|image| {
                format!("{}{}", if image.as_ptx().is_some() { "ptx" } else { "" }, &image.arch[3..])
            });
            names.collect::<Vec<_>>().join(" ")
        };
        assert_eq!(order(70), "");
        assert_eq!(order(75), "75 ptx75");
        assert_eq!(order(87), "ptx86 ptx80 ptx75");
        assert_eq!(order(89), "86 80 ptx86 ptx80 ptx75");
        assert_eq!(order(90), "90a 90 ptx90a ptx90 ptx86 ptx80 ptx75");
        assert_eq!(order(100), "100a 100f ptx100a ptx100f ptx90 ptx86 ptx80 ptx75");
        assert_eq!(order(101), "ptx90 ptx86 ptx80 ptx75");
        assert_eq!(order(103), "100f ptx100f ptx90 ptx86 ptx80 ptx75");
        assert_eq!(order(120), "ptx90 ptx86 ptx80 ptx75");
    }
}
