//! Bins particles by the cell of a grid, as a neighbour search does. A sort puts each cell's particles
//! together, and a scan finds where each cell starts.

#![forbid(unsafe_code)]

use cuda_algorithms::Algorithms;
use cuda_runtime::{Device, Indices, Result, cuda_kernel};

cuda_kernel! {
    #![export(SIDE)]
    #![map(place, cell_of)]
    #![checked(count)]

    constexpr unsigned SIDE = 32;
    struct Particle { float x, y; unsigned id; };

    __device__ Particle place(float x, float y, unsigned id) { return {x, y, id}; }

    __device__ unsigned cell_of(const Particle &particle) {
        return unsigned(particle.y * SIDE) * SIDE + unsigned(particle.x * SIDE);
    }

    __global__ void count(unsigned *counts, const unsigned *cells, size_t n) {
        const size_t i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) atomicAdd(&counts[cells[i]], 1);
    }
}

fn main() -> Result<()> {
    let device = Device::auto()?;
    let n = if device.is_simulator() { 10_000 } else { 4_000_000 };
    let cell_count = (SIDE * SIDE) as usize;

    let (mut x, mut y, mut particles) = (device.zeros(n)?, device.zeros(n)?, device.zeros(n)?);
    device.fill_uniform(&mut x, 1)?;
    device.fill_uniform(&mut y, 2)?;
    place(&device, &mut particles, &x, &y, Indices)?;
    let mut expected = particles.to_vec()?;

    let mut cells = device.zeros(n)?;
    cell_of(&device, &mut cells, &particles)?;
    device.sort_pairs(&mut cells, &mut particles)?;

    // One count more, so that the last start is where the last cell ends.
    let (mut counts, mut starts) = (device.zeros(cell_count + 1)?, device.zeros(cell_count + 1)?);
    count(device.threads(n), &mut counts, &cells, n)?;
    device.exclusive_sum(&mut starts, &counts)?;

    // The sort is stable, so the host's stable sort gives the very same order.
    let along = |coordinate: f32| (coordinate * SIDE as f32) as u32;
    let cell = |particle: &Particle| along(particle.y) * SIDE + along(particle.x);
    expected.sort_by_key(cell);
    assert!(particles.to_vec()? == expected);
    for (index, start) in (0..).zip(starts.to_vec()?) {
        assert_eq!(start as usize, expected.partition_point(|it| cell(it) < index));
    }
    let fullest = device.max(&counts)?.unwrap_or(0);
    println!(
        "{n} particles in {cell_count} cells, with at most {fullest} in one, on {}",
        device.name()
    );
    Ok(())
}

#[test]
fn checks_its_result() -> Result<()> {
    main()
}
