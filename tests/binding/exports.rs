//! Constants and types that `export` gives to Rust.

#![forbid(unsafe_code)]

use cuda_runtime::{Device, Float2, Out, cuda_kernel};

cuda_kernel! {
    #![define(FROM_OPTION = 1u << 31)]
    #![export(FROM_OPTION, BLOCK, BYTES, LEAST, THIRD, TINY, ENDLESS, YES, LOOSE, FAST, Mode::SLOW)]
    #![export(physics::STEPS, Limits::DEPTH, TABLE, ORIGIN, UP, Grid, real, Cells, Box<short, 2>, Id)]

    constexpr int BLOCK = 128;
    constexpr size_t BYTES = BLOCK * sizeof(double);
    constexpr long long LEAST = -9223372036854775807LL - 1;
    #define THIRD (-1.0f / 3)
    constexpr double TINY = 5e-324;
    #define ENDLESS INFINITY
    constexpr bool YES = BLOCK > 1;
    enum { LOOSE = 3 };
    enum Mode : signed char { SLOW = -1, FAST };
    namespace physics { const unsigned STEPS = 4; }
    struct Limits { static constexpr short DEPTH = 9; };
    constexpr unsigned char TABLE[2][2] = {{1, 2}, {255}};
    struct Grid { bool wraps; int rows; };
    constexpr Grid ORIGIN = {true, 6};
    constexpr float2 UP = {0, 1};
    typedef float real;
    template <class T, int N> struct Box { T at[N]; };
    using Cells = Box<Grid, 1>;
    enum class Id : short {};
}

#[test]
fn a_constant_has_the_compilers_type_and_value() {
    let sized_by_cuda = [0u8; BYTES];
    assert_eq!(
        (FROM_OPTION, BLOCK, sized_by_cuda.len(), LEAST),
        (1u32 << 31, 128i32, 1024, i64::MIN)
    );
    assert_eq!((THIRD, TINY, ENDLESS), (-1.0f32 / 3.0, f64::from_bits(1), f32::INFINITY));
    assert_eq!((YES, LOOSE, FAST, Mode_SLOW), (true, 3i32, Mode(0), Mode::SLOW));
    assert_eq!((physics::STEPS, Limits_DEPTH, TABLE), (4u32, 9i16, [[1u8, 2], [255, 0]]));
    assert_eq!((ORIGIN, UP), (Grid { wraps: true, rows: 6 }, Float2 { x: 0.0, y: 1.0 }));
}

#[test]
fn a_call_with_no_kernel_gives_its_types_to_another() {
    cuda_kernel! {
        #![checked]
        #![use(Grid = self::Grid)]
        #![export(n)]
        constexpr int n = 2;
        struct Grid { bool wraps; int rows; };
        __global__ void rows(float *out, Grid grid, int n) { *out = grid.rows * n; }
    }
    let (cells, mut out): (_, [real; 1]) = (Cells { at: [ORIGIN] }, [0.0]);
    rows(Device::auto().unwrap().launch(1, 1), Out(&mut out), cells.at[0], n + 1).unwrap();
    assert_eq!(out, [18.0]);
    assert_eq!((size_of::<Box_short_2>(), Id(5)), (4, 5i16));
}
