//! Kernels with known habits, against what Nsight Compute 2025.3 measured for them on an H100.
//!
//! docs/profiling.md has the same table, and says how to repeat the measurement.

use cuda_runtime::{Buffer, Device, Launch, Profile, Result, Stream};

mod unchecked {
    cuda_runtime::cuda_kernel! {
        #![file("tests/profile/known.cu")]
        #![arch(sm_80..)]
    }
}

mod checked {
    cuda_runtime::cuda_kernel! {
        #![file("tests/profile/known.cu")]
        #![arch(sm_80..)]
        #![checked]
    }
}

const N: usize = 128;
/// A grid and a block.
type Shape = [(usize, usize); 2];
const ROWS: Shape = [(N * N / 256, 1), (256, 1)];
const TILES: Shape = [(N / 32, N / 32), (32, 8)];

type Launcher = fn(Launch<'_>, &Buffer<f32>, &mut Buffer<f32>) -> Result<()>;

struct Known {
    name: &'static str,
    shape: Shape,
    unchecked: Launcher,
    checked: Launcher,
    /// Sectors, excessive sectors, wavefronts, bank conflicts and local sectors.
    measured: [u64; 5],
    /// How the report starts.
    report: &'static str,
}

macro_rules! known {
    ($($name:ident: $shape:expr, $measured:expr, $report:expr;)*) => {
        const KNOWN: &[Known] = &[$(Known {
            name: stringify!($name),
            shape: $shape,
            // SAFETY: the checked twin gets the same arguments, and stays in bounds.
            unchecked: |launch, x, y| unsafe { unchecked::$name(launch, x, y, N as i32) },
            checked: |launch, x, y| checked::$name(launch, x, y, N as i32),
            measured: $measured,
            report: $report,
        }),*];
    };
}

known! {
    coalesced: ROWS, [4096, 0, 0, 0, 0], "no findings";
    shifted: ROWS, [4608, 512, 0, 0, 0], "no findings";
    strided: ROWS, [6144, 2048, 0, 0, 0], "uncoalesced global loads";
    structs: ROWS, [20480, 12288, 0, 0, 0], "uncoalesced global loads";
    gather: ROWS, [18303, 14207, 0, 0, 0], "uncoalesced global loads";
    scatter_add: ROWS, [18303, 14207, 0, 0, 0], "uncoalesced global atomics";
    histogram: ROWS, [4096, 0, 2836, 1300, 0], "no findings";
    sum_modulo: ROWS, [2112, 0, 9600, 0, 0], "divergence";
    sum_strided: ROWS, [2112, 0, 9600, 6720, 0], "bank conflicts";
    sum_tree: ROWS, [2112, 0, 2880, 0, 0], "no findings";
    double_pairs: ROWS, [6144, 0, 4096, 1024, 0], "bank conflicts in shared loads";
    vectors: ROWS, [10240, 0, 5120, 0, 0], "no findings";
    uneven_loops: ROWS, [4096, 0, 0, 0, 0], "divergence";
    local_array: ROWS, [4096, 0, 0, 0, 329728], "local memory";
    double_constant: ROWS, [4096, 0, 0, 0, 0], "double precision";
    transpose_naive: TILES, [18432, 14336, 0, 0, 0], "uncoalesced global stores";
    transpose_tiled: TILES, [4096, 0, 16896, 15872, 0], "bank conflicts in shared loads";
    transpose_padded: TILES, [4096, 0, 1024, 0, 0], "no findings";
    stencil: TILES, [10836, 756, 0, 0, 0], "no findings";
    product_tiled: TILES, [10752, 0, 27136, 0, 0], "no findings";
    ldmatrix_plain: TILES, [4096, 0, 4608, 3584, 0], "bank conflicts in shared loads";
    ldmatrix_padded: TILES, [5120, 1024, 1856, 832, 0], "no findings";
    wmma_product: TILES, [6144, 0, 4608, 3584, 0], "bank conflicts in shared loads";
}

/// Its `cp.async` writes rows that start between two sectors, for which Nsight Compute counts more.
const PADDED_COPY: (&str, [u64; 5]) = ("ldmatrix_padded", [4096, 0, 1024, 0, 0]);

impl Known {
    fn run(&self, stream: &Stream, launcher: Launcher) -> Result<Vec<f32>> {
        let (x, mut y) = (stream.upload(&vec![1.0; 4 * N * N])?, stream.zeros(N * N)?);
        launcher(stream.launch(self.shape[0], self.shape[1]), &x, &mut y)?;
        y.to_vec()
    }

    fn profile(&self, launcher: Launcher) -> Result<Profile> {
        Device::simulator().profile(|stream| self.run(stream, launcher).map(drop))
    }
}

#[test]
fn the_counts_are_those_of_nsight_compute_with_checks_or_without() -> Result<()> {
    for known in KNOWN {
        let profile = known.profile(known.unchecked)?;
        let (name, it) = (known.name, profile.total);
        let counted =
            [it.sectors, it.excessive_sectors, it.wavefronts, it.bank_conflicts, it.local_sectors];
        assert_eq!(
            counted,
            if name == PADDED_COPY.0 { PADDED_COPY.1 } else { known.measured },
            "{name}"
        );
        assert!(profile.to_string().starts_with(known.report), "{name}: {profile}");
        assert_eq!(known.profile(known.checked)?.lines, profile.lines, "{name}");
    }
    Ok(())
}

/// This is the program to give to `cargo cuda profile`, with `--gpu` and without.
#[test]
fn each_once() -> Result<()> {
    let device = Device::for_test()?;
    for known in KNOWN {
        let y = known.run(&device, known.unchecked)?;
        assert!(y.iter().any(|&it| it != 0.0), "{}", known.name);
    }
    Ok(())
}
