//! GPU architectures, and which of them a source is compiled for.

use std::fmt;

use serde::{Deserialize, Serialize};

/// An architecture such as `sm_75` or `sm_90a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Arch {
    pub(crate) number: u32,
    /// `a` for architecture-specific features, which only this GPU has, or `f` for family-specific
    /// ones.
    pub(crate) suffix: Option<char>,
}

/// The oldest architecture that a source with no `arch` option supports.
const DEFAULT: u32 = 75;
/// Jetson boards. They do not run the machine code of their generation's other GPUs.
const JETSON: [u32; 6] = [53, 62, 72, 87, 101, 110];

impl Arch {
    pub(crate) const fn plain(number: u32) -> Arch {
        Arch { number, suffix: None }
    }

    /// Reads `sm_86` or `sm_90a`.
    pub fn parse(text: &str) -> Option<Arch> {
        let rest = text.strip_prefix("sm_")?;
        let digits = rest.strip_suffix(['a', 'f']).unwrap_or(rest);
        let valid = matches!(digits.len(), 2 | 3) && digits.bytes().all(|b| b.is_ascii_digit());
        let number = digits.parse().ok().filter(|_| valid)?;
        Some(Arch { number, suffix: rest[digits.len()..].chars().next() })
    }

    /// Whether machine code for the architecture `number` runs on a GPU of the architecture `gpu`.
    pub fn runs_on(number: u32, gpu: u32) -> bool {
        let is_jetson = JETSON.contains(&number) || JETSON.contains(&gpu);
        number == gpu || (number < gpu && number / 10 == gpu / 10 && !is_jetson)
    }

    /// The virtual architecture, such as `compute_75`, which makes a compiler produce only PTX.
    pub(crate) fn virtual_name(self) -> String {
        self.to_string().replacen("sm", "compute", 1)
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sm_{}", self.number)?;
        self.suffix.map_or(Ok(()), |suffix| write!(f, "{suffix}"))
    }
}

/// The architectures that a trailing `..` in the `arch` option adds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) enum NewerArchs {
    /// One for each newer generation that the compiler supports, and Jetson's if `jetson` is set.
    EachGeneration { jetson: bool },
    /// Only these, which `CUDA_KERNEL_ARCH` lists or which the machine's GPUs have.
    Listed(Vec<Arch>),
}

impl NewerArchs {
    /// Parses the value of `CUDA_KERNEL_ARCH`. An `Err` holds the entry that is not an
    /// architecture.
    pub(crate) fn parse(
        value: &str,
        jetson: bool,
        native: impl FnOnce() -> Vec<Arch>,
    ) -> Result<NewerArchs, String> {
        match value.trim() {
            "all" => Ok(NewerArchs::EachGeneration { jetson }),
            "native" => Ok(NewerArchs::Listed(native())),
            list => list
                .split([',', ' ', ';'])
                .filter(|name| !name.is_empty())
                .map(|name| Arch::parse(name).ok_or_else(|| name.to_owned()))
                .collect::<Result<_, _>>()
                .map(NewerArchs::Listed),
        }
    }

    /// The architectures to add after those `named` in the `arch` option. `supported` lists all
    /// that the compiler knows.
    pub(crate) fn after(&self, named: &[Arch], supported: &[u32]) -> Vec<Arch> {
        let Some(last) = named.last() else { return Vec::new() };
        let mut added: Vec<Arch> = match self {
            NewerArchs::Listed(list) => list.iter().copied().filter(|arch| arch > last).collect(),
            NewerArchs::EachGeneration { jetson } => {
                let opens_generation = |&n: &u32| {
                    !named.iter().any(|it| Arch::runs_on(it.number, n))
                        && !supported
                            .iter()
                            .any(|&m| (last.number + 1..n).contains(&m) && Arch::runs_on(m, n))
                };
                let wanted =
                    |n: &u32| if JETSON.contains(n) { *jetson } else { opens_generation(n) };
                let newer = supported.iter().copied().filter(|&n| n > last.number);
                newer.filter(wanted).map(Arch::plain).collect()
            }
        };
        added.retain(|arch| !named.contains(arch));
        added.sort();
        added.dedup();
        added
    }
}

/// The architecture of a source with no `arch` option.
pub(crate) fn default(supported: &[u32]) -> Arch {
    Arch::plain(supported.iter().copied().min().unwrap_or(DEFAULT).max(DEFAULT))
}

#[cfg(test)]
mod tests {
    use super::*;

    const CUDA_13: [u32; 12] = [75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121];

    fn added(value: &str, jetson: bool, named: &str) -> String {
        let named: Vec<Arch> = named.split(' ').map(|name| Arch::parse(name).unwrap()).collect();
        let newer = NewerArchs::parse(value, jetson, || vec![Arch::plain(89)]).unwrap();
        newer.after(&named, &CUDA_13).iter().map(Arch::to_string).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn names_round_trip() {
        for name in ["sm_75", "sm_90a", "sm_100f"] {
            assert_eq!(Arch::parse(name).unwrap().to_string(), name);
        }
        for name in ["sm_", "sm_7", "sm_+75", "sm_90b", "compute_75", "sm_7500", "sm_9é"] {
            assert_eq!(Arch::parse(name), None, "{name}");
        }
    }

    #[test]
    fn a_range_adds_one_image_for_each_newer_generation() {
        assert_eq!(added("all", false, "sm_75"), "sm_80 sm_90 sm_100 sm_120");
        assert_eq!(added("all", true, "sm_75"), "sm_80 sm_87 sm_90 sm_100 sm_110 sm_120");
        assert_eq!(added("all", false, "sm_75 sm_90a"), "sm_100 sm_120");
        assert_eq!(added("all", false, "sm_87"), "sm_88 sm_90 sm_100 sm_120");
    }

    #[test]
    fn a_list_adds_only_what_is_newer() {
        assert_eq!(added("sm_90, sm_75,sm_86,sm_90", false, "sm_80"), "sm_86 sm_90");
        assert_eq!(added("native", false, "sm_75"), "sm_89");
        assert_eq!(NewerArchs::parse("sm_86,8.9", false, Vec::new), Err("8.9".to_owned()));
    }

    #[test]
    fn the_default_follows_a_toolkit_that_dropped_it() {
        assert_eq!(default(&[50, 75, 90]), Arch::plain(75));
        assert_eq!(default(&[80, 90]), Arch::plain(80));
    }
}
