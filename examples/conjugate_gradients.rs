//! Solves Poisson's equation on a square by conjugate gradients. The iterations are one graph, and their
//! scalars stay on the device, so the host only looks at the residual now and then.

#![forbid(unsafe_code)]

use cuda_runtime::{Device, Indices, Result, cuda_kernel};

cuda_kernel! {
    #![reduce(norm = add(square), multiply = add(apply), step = add(descend))]
    #![map(turn)]

    __device__ double add(double a, double b) { return a + b; }
    __device__ double square(double x) { return x * x; }

    // Sets `ap` to an element of A p, for the five-point Laplacian A. Returns a term of p . A p.
    __device__ double apply(double &ap, int i, const double *p, int side) {
        const int row = i / side, column = i % side;
        ap = 4 * p[i];
        if (row > 0) ap -= p[i - side];
        if (row < side - 1) ap -= p[i + side];
        if (column > 0) ap -= p[i - 1];
        if (column < side - 1) ap -= p[i + 1];
        return p[i] * ap;
    }

    // Moves `x` along `p`, and updates the residual `r`. Returns a term of r . r.
    __device__ double descend(double &x, double &r, double p, double ap, const double *rr, const double *pap) {
        const double alpha = *rr / *pap;
        x += alpha * p;
        r -= alpha * ap;
        return r * r;
    }

    // Makes `p` the next direction.
    __device__ void turn(double &p, double r, const double *rr, const double *next_rr) {
        p = r + *next_rr / *rr * p;
    }
}

const ITERATIONS_IN_GRAPH: usize = 10;

fn main() -> Result<()> {
    let device = Device::auto()?;
    let side: usize = if device.is_simulator() { 36 } else { 512 };
    let n = side * side;
    let b: Vec<f64> = (0..n).map(|i| (i * 7919 % 101) as f64 - 50.0).collect();

    let (mut x, mut ap) = (device.zeros(n)?, device.zeros(n)?);
    let (mut r, mut p) = (device.upload(&b)?, device.upload(&b)?);
    let (mut pap, mut next_rr) = (device.zeros(1)?, device.zeros(1)?);
    let first_rr = norm(&device, 0.0, &r)?;
    let mut rr = device.upload(&[first_rr])?;

    let graph = device.capture(|stream| {
        for _ in 0..ITERATIONS_IN_GRAPH {
            multiply::to(stream, &mut pap, 0.0, &mut ap, Indices, &p, side as i32)?;
            step::to(stream, &mut next_rr, 0.0, &mut x, &mut r, &p, &ap, &rr, &pap)?;
            turn(stream, &mut p, &r, &rr, &next_rr)?;
            stream.copy(&next_rr, &mut rr)?;
        }
        Ok(())
    })?;
    let mut iterations = 0;
    while rr.to_vec()?[0] > 1e-20 * first_rr {
        device.run(&graph)?;
        iterations += ITERATIONS_IN_GRAPH;
    }

    // The host works out A x, with zeros around the square.
    let x = x.to_vec()?;
    let at = |row: usize, column: usize| {
        if row < side && column < side { x[row * side + column] } else { 0.0 }
    };
    for (i, b) in b.iter().enumerate() {
        let (row, column) = (i / side, i % side);
        let above_and_below = at(row.wrapping_sub(1), column) + at(row + 1, column);
        let beside = at(row, column.wrapping_sub(1)) + at(row, column + 1);
        assert!((4.0 * x[i] - above_and_below - beside - b).abs() < 1e-6);
    }
    println!("{n} unknowns in {iterations} iterations on {}", device.name());
    Ok(())
}

#[test]
fn checks_its_result() -> Result<()> {
    main()
}
