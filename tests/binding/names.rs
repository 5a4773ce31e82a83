//! Names that clash with Rust's, typedefs, and crates with strict settings.

use cuda_runtime::{Device, In, InOut, Out, cuda_kernel};

mod clashing {
    cuda_runtime::cuda_kernel! {
        enum launch { Near = 1 };
        enum state { Idle = 2 };
        struct Option { int Some; };
        struct Copy { Option None; };
        __global__ void drop(int *Err, int Ok, int Some, int None, launch how, state s, Copy other) {
            *Err = Ok + Some + None + how + s + other.None.Some;
        }
    }
}

#[test]
fn names_of_the_prelude_and_of_the_launcher_are_free_to_use() {
    use clashing::{Copy, Option, drop, launch, state};

    let (device, mut sum) = (Device::auto().unwrap(), [0]);
    let other = Copy { None: Option { Some: 4 } };
    // SAFETY: one thread writes one element.
    unsafe {
        drop(device.launch(1, 1), Out(&mut sum), 10, 20, 30, launch::Near, state::Idle, other)
    }
    .unwrap();
    assert_eq!(sum, [67]);
}

mod underscores {
    cuda_runtime::cuda_kernel! {
        __global__ void __facts(int *out) { *out = 1; }
        __global__ void F0(int *out) { *out = 2; }
        enum class id : int {};
        __global__ void __yielding(id *out) { *out = id(3); }
    }
}

#[test]
fn the_statics_that_kernels_share_take_no_name_from_the_user() {
    use underscores::{__facts, __yielding, F0};

    let kernels = [&__facts::KERNEL, &F0::KERNEL, &__yielding::KERNEL];
    assert_eq!(kernels.map(|it| it.name()), ["__facts", "F0", "__yielding"]);
}

#[no_implicit_prelude]
#[forbid(nonstandard_style, unused, ambiguous_glob_reexports, missing_docs, unreachable_pub)]
#[deny(clippy::all, clippy::pedantic, clippy::nursery)]
mod bare {
    ::cuda_runtime::cuda_kernel! {
        #![requires(Shapes::Fill: threads <= Out.len())]
        #![unsafe(trust(Shapes::Fill))]
        enum kind { oval };
        enum class id : short {};
        struct point { float X; kind K; bool Seen; id Id; };
        __device__ point Unused;
        namespace Shapes {
            typedef point spot;
            __global__ void Fill(float *Out, spot P) { Out[blockIdx.x * blockDim.x + threadIdx.x] = P.X; }
        }
    }
}

#[test]
fn generated_code_needs_no_prelude_and_allows_no_lint() {
    let (device, mut out) = (Device::auto().unwrap(), [0.0]);
    let spot = bare::Shapes::spot { X: 2.0, ..Default::default() };
    bare::Shapes::Fill(device.launch(1, 1), Out(&mut out), spot).unwrap();
    assert_eq!(out, [2.0]);
}

cuda_kernel! {
    #include <cuda.h>
    struct pair_st { int a, b; };
    typedef pair_st pair_v1;
    using Pair = const pair_v1;
    namespace tags { enum class Byte : unsigned char {}; }
    enum class Offset : short;
    typedef pair_v1 Vec;
    typedef Vec Mine;

    __global__ void add(int *out, const Pair *pair, Mine mine, CUuuid id, const tags::Byte *byte, Offset by) {
        *out += pair->a + mine.b + id.bytes[0] + (int)*byte + (int)by;
    }
}

/// A program's own item shadows a generated typedef, and so does an item of the prelude.
type Mine = Vec<u8>;

#[test]
fn a_type_has_the_name_that_the_signature_uses() {
    let (device, mut out) = (Device::auto().unwrap(), [0]);
    let (pair, id) = (Pair { a: 1, b: 20 }, CUuuid { bytes: [3; 16] });
    let bytes: Vec<tags::Byte> = Mine::from([tags::Byte(200), u8::MAX]);
    // SAFETY: one thread, which uses the first element of each buffer.
    unsafe {
        add(device.launch(1, 1), InOut(&mut out), In(&[pair]), pair, id, In(&bytes), Offset(-4))
    }
    .unwrap();
    assert_eq!(out, [220]);
}

macro_rules! grouped {
    ($sum:expr, $row:expr) => {
        cuda_kernel! {
            #![define(SUM = $sum, TIMES(x) = x * $sum, ROW = $row)]
            #![instantiate(grouped = store<2 * $sum>)]
            template <int N> __global__ void store(int *out) {
                int cells[2] = {7, 8}, *first = cells, **rows = &first;
                out[0] = 2 * $sum, out[1] = 2 * SUM, out[2] = TIMES(2), out[3] = N;
                out[4] = $row[1], out[5] = ROW[1];
            }
        }
    };
}
grouped!(1 + 2, *rows);

#[test]
fn a_substituted_expression_is_one_operand_everywhere() {
    let (device, mut out) = (Device::auto().unwrap(), [0; 6]);
    // SAFETY: one thread writes six elements.
    unsafe { grouped(device.launch(1, 1), Out(&mut out)) }.unwrap();
    assert_eq!(out, [6, 6, 6, 6, 8, 8]);
}

cuda_kernel! {
    #![requires(mark: grid.len() >= grid.x, block.x == block)]
    __global__ void mark(int *grid, int block) { grid[blockIdx.x] = block; }
}

#[test]
fn a_parameter_without_fields_may_share_a_name_with_the_launch() {
    let (device, mut grid) = (Device::auto().unwrap(), [0; 2]);
    // SAFETY: the conditions keep each block's one thread within the buffer.
    let mut run = |blocks, block| unsafe { mark(device.launch(blocks, 1), Out(&mut grid), block) };
    assert!(run(3, 1).is_err() && run(2, 2).is_err() && run(2, 1).is_ok());
    assert_eq!(grid, [1, 1]);
}
