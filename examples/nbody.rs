//! Gravity between all pairs of bodies. The CUDA structs become Rust types, and the parameters live
//! in `__constant__` memory.

#![forbid(unsafe_code)]

use std::f32::consts::TAU;

use cuda_runtime::{Device, Float2, Result, cuda_kernel};

cuda_kernel! {
    #![checked]

    struct Body {
        float2 position;
        float2 velocity;
        float mass;
    };

    struct Physics {
        float time_step;
        /// Added to each squared distance, which keeps close encounters finite.
        float softening;
    };

    __constant__ Physics physics;

    __global__ void advance(const Body *before, Body *after, unsigned n) {
        const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i >= n) return;
        Body body = before[i];
        for (unsigned j = 0; j < n; j++) {
            const float dx = before[j].position.x - body.position.x;
            const float dy = before[j].position.y - body.position.y;
            const float inverse = rsqrtf(dx * dx + dy * dy + physics.softening);
            const float pull = physics.time_step * before[j].mass * inverse * inverse * inverse;
            body.velocity.x += pull * dx;
            body.velocity.y += pull * dy;
        }
        body.position.x += physics.time_step * body.velocity.x;
        body.position.y += physics.time_step * body.velocity.y;
        after[i] = body;
    }
}

const PHYSICS: Physics = Physics { time_step: 0.01, softening: 0.01 };
const BODIES: u32 = 200;
const STEPS: usize = 10;

fn main() -> Result<()> {
    let device = Device::auto()?;
    let mut expected: Vec<Body> = (0..BODIES).map(on_a_spiral).collect();

    physics::GLOBAL.write(&device, &PHYSICS)?;
    let (mut before, mut after) = (device.upload(&expected)?, device.zeros(expected.len())?);
    for _ in 0..STEPS {
        // The launch is asynchronous and the bodies stay on the device, so the CPU computes its
        // reference step meanwhile.
        advance(device.threads(BODIES), &before, &mut after, BODIES)?;
        std::mem::swap(&mut before, &mut after);
        expected = expected.iter().map(|&body| advance_on_cpu(body, &expected)).collect();
    }

    let bodies = before.to_vec()?;
    for (body, expected) in bodies.iter().zip(&expected) {
        let (found, wanted) = (body.position, expected.position);
        assert!(
            (found.x - wanted.x).hypot(found.y - wanted.y) < 1e-5,
            "{body:?} is not {expected:?}"
        );
    }
    println!("{BODIES} bodies agree with the CPU after {STEPS} steps on {}", device.name());
    println!("the first is {:?}", bodies[0]);
    Ok(())
}

fn on_a_spiral(index: u32) -> Body {
    let radius = (index + 1) as f32 / BODIES as f32;
    let (sin, cos) = (3.0 * TAU * radius).sin_cos();
    Body {
        position: Float2::from([radius * cos, radius * sin]),
        velocity: Float2::from([-sin, cos]),
        mass: 1.0 / BODIES as f32,
    }
}

fn advance_on_cpu(mut body: Body, all: &[Body]) -> Body {
    for other in all {
        let (dx, dy) = (other.position.x - body.position.x, other.position.y - body.position.y);
        let pull =
            PHYSICS.time_step * other.mass * (dx * dx + dy * dy + PHYSICS.softening).powf(-1.5);
        body.velocity.x += pull * dx;
        body.velocity.y += pull * dy;
    }
    body.position.x += PHYSICS.time_step * body.velocity.x;
    body.position.y += PHYSICS.time_step * body.velocity.y;
    body
}

#[test]
fn checks_its_result() -> Result<()> {
    main()
}
