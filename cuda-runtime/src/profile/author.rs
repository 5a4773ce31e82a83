//! Tells this project's own kernels, which a user cannot change, from the user's.
//!
//! The simulator and Nsight Compute both see only a kernel's symbol and its PTX, so those must be enough.

/// The start of the symbol of the kernel behind `map`, `reduce`, `scan` and `filter`. C++ reserves this namespace.
const OPERATION_PREFIX: &str = "_ZN9__ck_each";

/// The sources of each module of cuda-algorithms, as its PTX names them from the crate's folder on. The name of that
/// folder proves nothing. A user's file may have one of these names, so a module must have a whole set.
const ALGORITHMS: [&[&str]; 3] = [
    &["src/sort/merge.cu", "src/sort/radix.cu", "src/sort/../words.cuh", "src/sort/../order.cuh"],
    &["src/sums/operators.cu", "src/sums/../halves.cuh", "src/sums/../order.cuh"],
    &[
        "src/random/fill.cu",
        "src/random/philox.cuh",
        "src/random/../halves.cuh",
        "src/random/../words.cuh",
    ],
];

/// Who has written a kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Author {
    /// The user, or a library of someone else's.
    #[default]
    User,
    /// This project, around the user's function in a `map`, `reduce`, `scan` or `filter`.
    Operation,
    /// This project, in the crate cuda-algorithms.
    Algorithms,
}

impl Author {
    /// `files` are the names in the `.file` directives of the kernel's module.
    pub fn of<'a>(symbol: &str, files: impl Iterator<Item = &'a str> + Clone) -> Self {
        let has = |source: &&str| files.clone().any(|file| file.ends_with(source));
        if ALGORITHMS.iter().any(|sources| sources.iter().all(has)) {
            Self::Algorithms
        } else if symbol.starts_with(OPERATION_PREFIX) {
            Self::Operation
        } else {
            Self::User
        }
    }

    /// Whether some code of the kernel is this project's, given whether it has a line outside the toolkit.
    pub fn is_library(self, has_line: bool) -> bool {
        match self {
            Self::User => false,
            Self::Operation => !has_line,
            Self::Algorithms => true,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_users_files_of_the_same_names_stay_the_users() {
        let files = ["cuda-algorithms/src/sort/merge.cu", "cuda-algorithms/src/sort/radix.cu"];
        assert_eq!(Author::of("partition", files.into_iter()), Author::User);
        assert_eq!(
            Author::of("k", ["src/sums/operators.cu", "src/order.cuh"].into_iter()),
            Author::User
        );
    }
}
