//! What a launcher takes for each kind of parameter.

use cuda_runtime::{In, InOut, Indices, Input, Out, Result, Stream, cuda_kernel};

use crate::{Framed, device, refusal};

cuda_kernel! {
    #![map(lerp, divide, gather, positions, rare_positions)]
    #![use(uchar4 = u32)]
    #![reduce(step = add(step_and_square))]
    #![filter(where_set)]
    __device__ float lerp(float a, float b, float t) { return a + t * (b - a); }
    __device__ void divide(int &quotient, short &remainder, const int &by) {
        remainder = quotient % by;
        quotient /= by;
    }
    __device__ double gather(uint8_t index, const double *table) { return table[index]; }
    __device__ bool positions(uint8_t small, size_t wide, float real) { return small == wide && real == wide; }
    enum class Id : int {};
    __device__ int rare_positions(Id id, char32_t letter, uchar4 bytes) { return int(id) + letter + bytes.x; }

    __device__ int add(int a, int b) { return a + b; }
    __device__ int step_and_square(int &x, const int *by) { x += *by; return x * x; }
    __device__ bool where_set(size_t position, bool flag) { return flag; }
}

#[test]
fn a_read_parameter_takes_any_input_or_one_value() -> Result<()> {
    fn halfway(stream: &Stream, a: impl Input<f32>, b: impl Input<f32>) -> Result<[f32; 2]> {
        let mut out = [0.0; 2];
        lerp(stream, Out(&mut out), a, b, 0.5)?;
        Ok(out)
    }
    let device = device();
    let mut buffer = device.upload(&[2.0, 4.0])?;
    assert_eq!(halfway(&device, In(&[0.0, 2.0]), &buffer)?, [1.0, 3.0]);
    assert_eq!(halfway(&device, Some(In(&[0.0, 0.0])), &mut buffer)?, [1.0, 2.0]);

    let mut long = device.zeros(1500)?;
    lerp(&device, &mut long, 1.0, 3.0, Indices)?;
    assert_eq!(long.to_vec()?, Vec::from_iter((0..1500).map(|it| 1.0 + 2.0 * it as f32)));
    Ok(())
}

#[test]
fn a_reference_is_written_in_place_or_is_a_further_result() -> Result<()> {
    let (device, rng) = (device(), &mut fastrand::Rng::with_seed(9));
    for length in [0, 1, 128, 700, 1024, 4099, 5000] {
        let values = Vec::from_iter((0..length).map(|_| rng.i32(-99..99)));
        let mut x = Framed::new(&device, rng, &values, 1234)?;
        let mut remainders = Framed::new(&device, rng, &vec![99; length], 99)?;
        divide(&device, x.view_mut(), remainders.view_mut(), 7)?;
        x.assert_starts_with(&Vec::from_iter(values.iter().map(|it| it / 7)));
        remainders.assert_starts_with(&Vec::from_iter(values.iter().map(|it| (it % 7) as i16)));

        let stepped = Vec::from_iter(values.iter().map(|it| it / 7 + 3));
        assert_eq!(
            step(&device, 0, x.view_mut(), In(&[3]))?,
            stepped.iter().map(|it| it * it).sum()
        );
        x.assert_starts_with(&stepped);
    }
    let (mut x, mut remainders) = ([9, 4], [0; 2]);
    divide(&device, InOut(&mut x), Out(&mut remainders), In(&[2, 3]))?;
    assert_eq!((x, remainders), ([4, 1], [1, 1]));
    Ok(())
}

#[test]
fn a_pointer_gets_a_whole_buffer_of_any_length() -> Result<()> {
    let (device, mut out) = (device(), vec![0.0; 1000]);
    let indices = Vec::from_iter((0..1000).map(|it| (it % 3) as u8));
    gather(&device, Out(&mut out), In(&indices), In(&[0.5, 1.5, 2.5]))?;
    assert_eq!(out, Vec::from_iter(indices.iter().map(|&it| f64::from(it) + 0.5)));
    Ok(())
}

#[test]
fn indices_must_fit_their_type() -> Result<()> {
    let (device, mut out) = (device(), [false; 257]);
    positions(&device, Out(&mut out[..256]), Indices, Indices, Indices)?;
    assert_eq!(out[..256], [true; 256]);
    let too_many = positions(&device, Out(&mut out), Indices, Indices, Indices);
    refusal(too_many, &["`small` gets `Indices` up to 256", "`u8` counts only to 255"]);
    Ok(())
}

#[test]
fn indices_fit_whatever_is_an_integer_on_both_sides() -> Result<()> {
    let (device, mut out) = (device(), [0; 600]);
    rare_positions(&device, Out(&mut out), Indices, Indices, 7)?;
    assert_eq!(out, std::array::from_fn(|it| 2 * it as i32 + 7));
    let vector = rare_positions(&device, Out(&mut out), 0, 0, Indices);
    refusal(vector, &["`bytes` gets `Indices` but its CUDA type is no integer"]);
    Ok(())
}

#[test]
fn a_filter_on_indices_gives_positions() -> Result<()> {
    let (device, mut out) = (device(), vec![0; 3000]);
    let flags = Vec::from_iter((0..3000).map(|it| it % 7 == 2));
    let kept = where_set(&device, Out(&mut out), Indices, In(&flags))?;
    assert_eq!(out[..kept], Vec::from_iter((2..3000).step_by(7)));
    assert_eq!(where_set(&device, Out(&mut out), Indices, false)?, 0);
    Ok(())
}
