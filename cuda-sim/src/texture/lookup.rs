//! The ways in which an instruction can ask a texture for texels.

/// The texels of the footprint that `tld4` returns: anticlockwise, from the first of the second row.
pub(super) const GATHER_ORDER: [usize; 4] = [2, 3, 1, 0];

/// How an instruction names texels, and what it gets of them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lookup {
    /// `tex1Dfetch`: the texel at an index on each axis.
    Fetch { dimensions: usize },
    /// `tex1D`, `tex2D` and the like: the value at some coordinates.
    Sample { dimensions: usize },
    /// `tex2Dgather`: one channel of each of the four texels that a linear filter would blend.
    Gather { channel: usize },
}

impl Lookup {
    /// How many coordinates the instruction has.
    pub fn dimensions(self) -> usize {
        match self {
            Lookup::Fetch { dimensions } | Lookup::Sample { dimensions } => dimensions,
            Lookup::Gather { .. } => 2,
        }
    }

    /// Which of the four results depends on a channel of one of the footprint's texels.
    pub fn result_of(self, tap: usize, channel: usize) -> Option<usize> {
        match self {
            Lookup::Gather { channel: wanted } => {
                GATHER_ORDER.iter().position(|&it| it == tap).filter(|_| channel == wanted)
            }
            _ => Some(channel),
        }
    }

    /// The function of CUDA C++ that makes this lookup, or the instruction if only PTX has it.
    pub fn name(self) -> String {
        match self {
            Lookup::Fetch { dimensions: 1 } => "tex1Dfetch".to_owned(),
            Lookup::Fetch { dimensions } => format!("tex.{dimensions}d"),
            Lookup::Sample { dimensions } => format!("tex{dimensions}D"),
            Lookup::Gather { .. } => "tex2Dgather".to_owned(),
        }
    }
}
