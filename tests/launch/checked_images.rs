//! Textures and surfaces in checked kernels: what they read and write, and the words of each failure.

use cuda_runtime::{
    CheckKind, Dims, Error, Image, In, Indices, Out, Result, Sampling, Stream, Texel,
    TextureObject, cuda_kernel,
};

use crate::checked_accesses::assert_fails_in;
use crate::{device, refusal};

cuda_kernel! {
    #![checked]
    #![types(Number: float, int)]
    #![types(Source: cudaTextureObject_t)]
    #![generic(corner<T: Number>, first<S: Source>)]
    #![map(blend, paint)]
    #![reduce(row_sum = add(texel_at))]

    __global__ void sample(float *out, cudaTextureObject_t texture, int rank, float x, float y, float z) {
        if (rank == 1) *out = tex1D<float>(texture, x);
        if (rank == 2) *out = tex2D<float>(texture, x, y);
        if (rank == 3) *out = tex3D<float>(texture, x, y, z);
    }

    __global__ void other_forms(float4 *out, cudaTextureObject_t texture, cudaSurfaceObject_t surface) {
        unsigned width, height;
        asm("txq.width.b32 %0, [%1];" : "=r"(width) : "l"(texture));
        asm("suq.height.b32 %0, [%1];" : "=r"(height) : "l"(surface));
        float2 steep = make_float2(9, 9);
        out[0] = make_float4(tex2DLod<float>(texture, 1, 1, 7), tex2DGrad<float>(texture, 2, 1, steep, steep), width, height);
        out[1] = tex2Dgather<float4>(texture, 1, 1);
    }

    __global__ void put(cudaSurfaceObject_t surface, int rank, int x, int y, int z) {
        if (rank == 1) surf1Dwrite(-1.0f, surface, x);
        if (rank == 2) surf2Dwrite(-1.0f, surface, x, y);
        if (rank == 3) surf3Dwrite(-1.0f, surface, x, y, z);
    }

    __global__ void get(unsigned *out, cudaSurfaceObject_t surface, int mode, int x, int y) {
        if (mode == 0) *out = surf2Dread<unsigned>(surface, x, y);
        if (mode == 1) *out = surf2Dread<unsigned>(surface, x, y, cudaBoundaryModeZero);
        if (mode == 2) *out = surf2Dread<unsigned>(surface, x, y, cudaBoundaryModeClamp);
    }

    __global__ void neighbours(cudaSurfaceObject_t from, const float *weights, cudaSurfaceObject_t to, float *out) {
        int x = 4 * threadIdx.x;
        float left = surf1Dread<float>(from, x) * weights[threadIdx.x];
        float right = surf1Dread<float>(from, x + 4);
        surf1Dwrite(left + right, to, x);
        out[threadIdx.x] = right;
    }

    __device__ __noinline__ float first_of(cudaTextureObject_t texture) { return tex1D<float>(texture, 0); }

    __global__ void choose(float *out, const int *choices, cudaTextureObject_t a, cudaTextureObject_t b) {
        cudaTextureObject_t all[] = {a, b, a + 1000, 0};
        out[threadIdx.x] = first_of(all[choices[threadIdx.x] & 3]);
    }

    __global__ void measure(unsigned *out, cudaTextureObject_t a, cudaTextureObject_t b, unsigned long long offset) {
        asm("txq.width.b32 %0, [%1];" : "=r"(out[0]) : "l"(a + offset));
        asm("txq.width.b32 %0, [%1];" : "=r"(out[1]) : "l"(b - offset));
    }

    __global__ void put_in_either(cudaSurfaceObject_t even, cudaSurfaceObject_t odd) {
        surf1Dwrite(-1.0f, threadIdx.x % 2 ? odd : even, 4 * threadIdx.x);
    }

    __global__ void add_up(float *out, cudaTextureObject_t texture, int count) {
        float sum = 0;
        for (int i = 0; i < count; i++) sum += tex1D<float>(texture, i);
        *out = sum;
    }

    __global__ void put_if(cudaSurfaceObject_t surface, int is_wanted, int x) {
        asm volatile("{ .reg .pred p; setp.ne.s32 p, %1, 0; @p sust.b.1d.b32.trap [%0, {%2}], {%1}; }" : : "l"(surface), "r"(is_wanted), "r"(x));
    }

    __global__ void around_a_barrier(float *out, cudaSurfaceObject_t surface) {
        surf1Dwrite((float)threadIdx.x, surface, 4 * threadIdx.x);
        __syncthreads();
        out[threadIdx.x] = surf1Dread<float>(surface, 4 * (63 - threadIdx.x), cudaBoundaryModeZero);
    }

    // Only the thread that writes the surface ends the others' loop.
    __global__ void waited_for(cudaSurfaceObject_t surface, int *flag, int x) {
        if (threadIdx.x == 32) surf1Dwrite(1.0f, surface, x), atomicExch(flag, 1);
        if (threadIdx.x < 32) while (atomicAdd(flag, 0) == 0) {}
    }

    template <typename T> __global__ void corner(T *out, cudaTextureObject_t texture) { *out = tex2D<T>(texture, 0, 1); }
    template <typename S> __global__ void first(float *out, S source) { *out = first_of(source); }

    __global__ void gather(uchar4 *out, cudaTextureObject_t texture, float x) { *out = tex2Dgather<uchar4>(texture, x, 1); }

    __device__ float blend(int i, cudaTextureObject_t a, float t, cudaTextureObject_t b) {
        return (1 - t) * tex1D<float>(a, i) + t * tex1D<float>(b, i);
    }
    __device__ float paint(float value, int i, cudaSurfaceObject_t canvas) {
        float old = surf1Dread<float>(canvas, 4 * i);
        surf1Dwrite(value, canvas, 4 * i);
        return old;
    }
    __device__ float texel_at(cudaTextureObject_t texture, int x) { return tex1D<float>(texture, x); }
    __device__ float add(float a, float b) { return a + b; }
}

/// An image whose `count` texels are 1, 2, 3 and so on.
fn counting<T: Texel + From<u8>>(s: &Stream, size: impl Dims, count: u8) -> Result<Image<T>> {
    let mut image = s.image(size)?;
    image.copy_from_slice(&Vec::from_iter((1..=count).map(T::from)))?;
    Ok(image)
}

/// Images of 4, of 4 x 3 and of 4 x 3 x 2 texels.
fn of_each_rank(s: &Stream) -> Result<[Image<f32>; 3]> {
    Ok([counting(s, 4, 4)?, counting(s, (4, 3), 12)?, counting(s, (4, 3, 2), 24)?])
}

const SIZES: [&str; 3] = ["4 texels", "4 x 3 texels", "4 x 3 x 2 texels"];

#[track_caller]
fn assert_fails(result: Result<()>, message: &str, code: &str) {
    assert_fails_in(include_str!("checked_images.rs"), result, message, code);
}

#[test]
fn a_texture_is_read_anywhere_but_only_with_its_own_dimensions() -> Result<()> {
    let (s, mut out) = (device().new_stream()?, [0.0]);
    for (own, image) in (1..).zip(of_each_rank(&s)?) {
        let texture = image.texture(Sampling::default())?;
        for rank in (1..=3).filter(|&it| it != own) {
            let size = SIZES[own as usize - 1];
            assert_fails(
                sample(s.launch(1, 1), Out(&mut out), texture, rank, 0.0, 0.0, 0.0),
                &format!(
                    "{rank}-D read of the texture `texture`, whose image is {own}-D, of {size} of 4 bytes"
                ),
                &format!("*out = tex{rank}D<float>(texture, x"),
            );
        }
        sample(s.launch(1, 1), Out(&mut out), texture, own, 1.0, 1e30, f32::INFINITY)?;
        assert_eq!(out[0], [2.0, 10.0, 22.0][own as usize - 1]);
    }
    Ok(())
}

#[test]
fn levels_gradients_gathers_and_queries() -> Result<()> {
    let (s, mut out) = (device().new_stream()?, [cuda_runtime::Float4::default(); 2]);
    let ([_, plane, _], [.., volume]) = (of_each_rank(&s)?, of_each_rank(&s)?);
    other_forms(
        s.launch(1, 1),
        Out(&mut out),
        plane.texture(Sampling::default())?,
        volume.surface()?,
    )?;
    assert_eq!(
        out.map(|it| [it.x, it.y, it.z, it.w]),
        [[6.0, 7.0, 4.0, 3.0], [5.0, 6.0, 2.0, 1.0]]
    );
    Ok(())
}

/// No check stops a gather from an image that is larger than CUDA supports for one.
#[test]
fn a_gather_from_a_very_wide_image_does_not_fault() -> Result<()> {
    let (s, mut out) = (device().new_stream()?, [Default::default()]);
    let mut image = s.image::<u8>((40_000, 2))?;
    s.fill(&mut image, 7)?;
    for x in [1.0, 39_999.0, 1e9] {
        gather(s.launch(1, 1), Out(&mut out), image.texture(Sampling::default())?, x)?;
        assert_eq!(out[0], [7; 4].into());
    }
    Ok(())
}

#[test]
fn a_surface_is_written_up_to_each_edge_and_no_further() -> Result<()> {
    let s = device().new_stream()?;
    for (rank, image) in (1..).zip(of_each_rank(&s)?) {
        let (surface, mut expected) = (image.surface()?, image.to_vec()?);
        let write = |rank, [x, y, z]: [i32; 3]| {
            put(s.launch(1, 1), surface, rank as i32, x, y, z).and_then(|()| s.synchronize())
        };
        let (last, ends) = ([12, 2, 1], [16, 3, 2]);
        for axis in 0..rank {
            for outside in [ends[axis], -4, 1 << 16, i32::MIN, i32::MAX - 3] {
                let mut at = last;
                at[axis] = outside;
                let error = write(rank, at).expect_err("the place is outside");
                let Error::CheckFailed { kind, name, index, len, .. } = error else {
                    panic!("{error}")
                };
                assert_eq!((kind, name), (CheckKind::OutOfBoundsWrite, Some("surface")));
                assert_eq!((index, len), (outside.into(), ends[axis] as u64));
            }
        }
        refusal(
            write(rank % 3 + 1, [0; 3]),
            &["-D write of the surface `surface`", SIZES[rank - 1]],
        );
        write(rank, last)?;
        *expected.last_mut().unwrap() = -1.0;
        assert_eq!(image.to_vec()?, expected);
    }
    Ok(())
}

#[test]
fn a_failure_gives_the_coordinates_and_the_size() -> Result<()> {
    let s = device().new_stream()?;
    let [line, plane, volume] = of_each_rank(&s)?;
    let write = |image: &Image<f32>, rank, [x, y, z]: [i32; 3]| {
        put(s.launch(1, 1), image.surface()?, rank, x, y, z)?;
        image.to_vec().map(drop)
    };
    assert_fails(
        write(&line, 1, [16, 0, 0]),
        "out-of-bounds write of 4 bytes at x = 16 of the surface `surface`, of 4 texels of 4 bytes; \
         x counts bytes, and a row has 16",
        "surf1Dwrite(-1.0f, surface, x)",
    );
    assert_fails(
        write(&plane, 2, [3, 1, 0]),
        "misaligned write of 4 bytes at x = 3, y = 1 of the surface `surface`, of 4 x 3 texels of 4 bytes; \
         x counts bytes, so multiply the column by 4",
        "surf2Dwrite(-1.0f",
    );
    assert_fails(
        write(&volume, 3, [8, 2, -1]),
        "out-of-bounds write of 4 bytes at x = 8, y = 2, z = -1 of the surface `surface`, of 4 x 3 x 2 texels of 4 bytes",
        "surf3Dwrite(-1.0f",
    );
    Ok(())
}

#[test]
fn zero_and_clamp_keep_their_meaning_but_need_an_aligned_x() -> Result<()> {
    let s = device().new_stream()?;
    let image = counting::<u32>(&s, (4, 3), 12)?;
    let read = |image: &cuda_runtime::SurfaceObject, mode, x, y| {
        let mut out = [7];
        get(s.launch(1, 1), Out(&mut out), *image, mode, x, y).map(|()| out[0])
    };
    let surface = image.surface()?;
    assert_eq!(
        [read(&surface, 1, 16, 1)?, read(&surface, 1, 4, -1)?, read(&surface, 1, 4, 1)?],
        [0, 0, 6]
    );
    assert_eq!([read(&surface, 2, 16, 1)?, read(&surface, 2, -4, 9)?], [8, 9]);
    for (mode, x) in [(0, 2), (1, 2), (2, 2), (1, 101), (2, -1)] {
        refusal(read(&surface, mode, x, 0), &[&format!("misaligned read of 4 bytes at x = {x},")]);
    }

    // The second word of a row of six bytes is partly outside.
    let bytes = counting::<u8>(&s, (6, 1), 6)?;
    let surface = bytes.surface()?;
    assert_eq!(
        [read(&surface, 0, 0, 0)?, read(&surface, 1, 4, 0)?, read(&surface, 2, 4, 0)?],
        [0x0403_0201, 0, 0x0403_0201]
    );
    refusal(
        read(&surface, 0, 4, 0),
        &["out-of-bounds read", "6 x 1 texels of 1 byte;", "a row has 6"],
    );
    Ok(())
}

#[test]
fn the_first_of_several_accesses_to_fail_is_blamed() -> Result<()> {
    let s = device().new_stream()?;
    let run = |[from, weights, to, out]: [u8; 4]| {
        let (from, to) =
            (counting::<f32>(&s, u32::from(from), from)?, s.image::<f32>(u32::from(to))?);
        let (weights, mut out) = (vec![10.0; weights.into()], vec![0.0; out.into()]);
        neighbours(s.launch(1, 3), from.surface()?, In(&weights), to.surface()?, Out(&mut out))?;
        Ok((to.to_vec()?, out))
    };
    refusal(run([4, 2, 2, 2]), &["read of `weights[2]`"]);
    refusal(run([3, 3, 2, 2]), &["read of 4 bytes at x = 12 of the surface `from`"]);
    refusal(run([4, 3, 2, 2]), &["write of 4 bytes at x = 8 of the surface `to`"]);
    refusal(run([4, 3, 3, 2]), &["write of `out[2]`"]);
    assert_eq!(run([4, 3, 3, 3])?, (vec![12.0, 23.0, 34.0], vec![2.0, 3.0, 4.0]));
    Ok(())
}

#[test]
fn a_handle_that_is_chosen_at_run_time_must_be_a_parameter() -> Result<()> {
    let (s, mut out) = (device().new_stream()?, [0.0; 3]);
    let ([line, plane, _], zeros) = (of_each_rank(&s)?, s.image::<f32>(1)?);
    let [line, plane, zeros] =
        [&line, &plane, &zeros].map(|it| it.texture(Sampling::default()).unwrap());
    for made_up in [2, 3] {
        assert_fails(
            choose(s.launch(1, 3), Out(&mut out), In(&[0, 1, made_up]), line, zeros),
            "use of a handle that is none of the kernel's texture parameters",
            "return tex1D<float>(texture, 0)",
        );
    }
    let result = choose(s.launch(1, 3), Out(&mut out), In(&[0, 1, 0]), line, plane);
    refusal(result, &["1-D read of the texture `b`, whose image is 2-D", "thread (1, 0, 0)"]);
    choose(s.launch(1, 3), Out(&mut out), In(&[0, 1, 0]), line, zeros)?;
    assert_eq!(out, [1.0, 0.0, 1.0]);
    Ok(())
}

#[test]
fn a_query_of_a_made_up_handle_fails_its_check_and_does_not_fault() -> Result<()> {
    let (s, mut out) = (device().new_stream()?, [0; 2]);
    let (short, long) = (s.image::<f32>(3)?, s.image::<f32>(5)?);
    let (a, b) = (short.texture(Sampling::default())?, long.texture(Sampling::default())?);
    for offset in [0x8_0000, 0xf_0000, 0x7fff_0000, 1 << 32] {
        let result = measure(s.launch(1, 1), Out(&mut out), a, b, offset);
        refusal(result, &["none of the kernel's texture parameters"]);
    }
    measure(s.launch(1, 1), Out(&mut out), a, b, 0)?;
    assert_eq!(out, [3, 5]);
    Ok(())
}

#[test]
fn a_chosen_surface_is_held_to_its_own_size() -> Result<()> {
    let s = device().new_stream()?;
    let (even, odd) = (s.image::<f32>(5)?, s.image::<f32>(2)?);
    put_in_either(s.launch(1, 3), even.surface()?, odd.surface()?)?;
    assert_eq!((even.to_vec()?, odd.to_vec()?), (vec![-1.0, 0.0, -1.0, 0.0, 0.0], vec![0.0, -1.0]));
    put_in_either(s.launch(1, 5), even.surface()?, odd.surface()?)?;
    refusal(s.synchronize(), &["at x = 12 of the surface `odd`, of 2 texels"]);
    Ok(())
}

#[test]
fn an_instruction_that_does_not_run_cannot_fail() -> Result<()> {
    let (s, mut out) = (device().new_stream()?, [7.0]);
    let [line, plane, _] = of_each_rank(&s)?;
    add_up(s.launch(1, 1), Out(&mut out), plane.texture(Sampling::default())?, 0)?;
    assert_eq!(out, [0.0]);
    for count in [1, 9] {
        let result =
            add_up(s.launch(1, 1), Out(&mut out), plane.texture(Sampling::default())?, count);
        refusal(result, &["1-D read of the texture"]);
    }
    add_up(s.launch(1, 1), Out(&mut out), line.texture(Sampling::default())?, 5)?;
    assert_eq!(out, [14.0]);

    put_if(s.launch(1, 1), plane.surface()?, 0, 99)?;
    s.synchronize()?;
    put_if(s.launch(1, 1), line.surface()?, 1, 16)?;
    refusal(s.synchronize(), &["out-of-bounds write of 4 bytes at x = 16"]);
    Ok(())
}

#[test]
fn nobody_waits_for_a_thread_that_has_failed() -> Result<()> {
    let (s, mut out) = (device().new_stream()?, [0.0; 64]);
    let (short, whole) = (s.image::<f32>(63)?, s.image::<f32>(64)?);
    refusal(around_a_barrier(s.launch(1, 64), Out(&mut out), short.surface()?), &["x = 252"]);
    around_a_barrier(s.launch(1, 64), Out(&mut out), whole.surface()?)?;
    assert_eq!(out, std::array::from_fn(|it| (63 - it) as f32));

    waited_for(s.launch(1, 64), short.surface()?, &mut s.zeros(1)?, 252)?;
    refusal(s.synchronize(), &["x = 252", "thread (32, 0, 0)"]);
    waited_for(s.launch(1, 64), whole.surface()?, &mut s.zeros(1)?, 252)?;
    s.synchronize()
}

#[test]
fn a_generic_kernel_takes_a_handle() -> Result<()> {
    let (s, mut floats, mut ints) = (device().new_stream()?, [0.0], [0]);
    let (of_floats, of_ints) = (counting::<f32>(&s, (2, 2), 4)?, counting::<i32>(&s, (3, 2), 6)?);
    corner::<f32>(s.launch(1, 1), Out(&mut floats), of_floats.texture(Sampling::default())?)?;
    corner::<i32>(s.launch(1, 1), Out(&mut ints), of_ints.texture(Sampling::default())?)?;
    assert_eq!((floats, ints), ([3.0], [4]));

    let line = counting::<f32>(&s, 2, 2)?;
    first::<TextureObject>(s.launch(1, 1), Out(&mut floats), line.texture(Sampling::default())?)?;
    assert_eq!(floats, [1.0]);
    let made_up = first::<TextureObject>(s.launch(1, 1), Out(&mut floats), TextureObject(1));
    refusal(made_up, &["`source` is 0x1, which is no texture of an `Image`"]);
    Ok(())
}

#[test]
fn an_operation_takes_one_handle_for_all_elements() -> Result<()> {
    let (s, mut out) = (device().new_stream()?, [0.0; 4]);
    let (line, zeros) = (counting::<f32>(&s, 4, 4)?, s.image::<f32>(4)?);
    let (a, b) = (line.texture(Sampling::default())?, zeros.texture(Sampling::default())?);
    blend(&s, Out(&mut out), Indices, a, 0.75, b)?;
    assert_eq!(out, [0.25, 0.5, 0.75, 1.0]);
    assert_eq!(row_sum(&s, 0.0, a, In(&[0, 3, 99]))?, 9.0);

    paint(&s, Out(&mut out), 5.0, Indices, line.surface()?)?;
    assert_eq!((out, line.to_vec()?), ([1.0, 2.0, 3.0, 4.0], vec![5.0; 4]));
    let result = paint(&s, Out(&mut [0.0; 5]), 5.0, Indices, line.surface()?);
    refusal(result, &["out-of-bounds read of 4 bytes at x = 16 of the surface `canvas`"]);
    Ok(())
}
