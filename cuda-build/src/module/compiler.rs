//! Which compiler built a module.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::request::CompilerKind;

/// A compiler and its version. As text, and in every stored form, it reads `NVRTC 13.0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct CompilerId {
    /// NVRTC or nvcc.
    pub kind: CompilerKind,
    /// CUDA's major version. A driver loads no code from a newer one than its own.
    pub major: u32,
    /// CUDA's minor version.
    pub minor: u32,
}

impl CompilerId {
    /// Reads what `Display` writes.
    pub fn parse(text: &str) -> Option<CompilerId> {
        let (kind, version) = text.split_once(' ')?;
        let kind = match kind {
            "NVRTC" => CompilerKind::Nvrtc,
            "nvcc" => CompilerKind::Nvcc,
            _ => return None,
        };
        let (major, minor) = version.split_once('.')?;
        Some(CompilerId { kind, major: major.parse().ok()?, minor: minor.parse().ok()? })
    }
}

impl fmt::Display for CompilerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.kind {
            CompilerKind::Nvrtc => "NVRTC",
            CompilerKind::Nvcc => "nvcc",
        };
        write!(f, "{kind} {}.{}", self.major, self.minor)
    }
}

impl From<CompilerId> for String {
    fn from(compiler: CompilerId) -> String {
        compiler.to_string()
    }
}

impl TryFrom<String> for CompilerId {
    type Error = String;

    fn try_from(text: String) -> Result<CompilerId, String> {
        CompilerId::parse(&text).ok_or_else(|| format!("`{text}` is not a CUDA compiler"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_text_round_trips() {
        for text in ["NVRTC 13.0", "nvcc 12.10"] {
            assert_eq!(CompilerId::parse(text).unwrap().to_string(), text);
        }
        for text in ["", "NVRTC", "clang 13.0", "nvcc 13", "nvcc 13.x"] {
            assert_eq!(CompilerId::parse(text), None, "{text}");
        }
    }
}
