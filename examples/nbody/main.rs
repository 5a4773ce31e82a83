//! Gravity between all pairs of particles, on the program's own struct. Two calls include one header,
//! and `use` gives both the same Rust types.

#![forbid(unsafe_code)]

use std::f32::consts::TAU;

use cuda_runtime::{Device, Element};
use glam::Vec3;
use serde::Serialize;

use gravity::Physics;

/// `Vec3` can be a field because it is `Pod`, with the feature `bytemuck` of both crates.
#[derive(Clone, Copy, Debug, Element, Serialize)]
#[repr(C)]
struct Particle {
    position: Vec3,
    velocity: Vec3,
    mass: f32,
    alive: bool,
}

mod gravity {
    cuda_runtime::cuda_kernel! {
        #![checked]
        #![use(Particle = crate::Particle)]
        #![derive(Physics: serde::Deserialize)]
        #![requires(pull: particles.len() >= n, threads >= n)]
        #include "particle.cuh"

        __constant__ Physics physics;

        /// Changes each particle's velocity.
        __global__ void pull(Particle *particles, unsigned n) {
            const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
            if (i >= n || !particles[i].alive) return;
            float3 velocity = particles[i].velocity;
            for (unsigned j = 0; j < n; j++) {
                if (!particles[j].alive) continue;
                const float3 towards = plus(particles[j].position, -1, particles[i].position);
                const float inverse = rsqrtf(length_squared(towards) + physics.softening);
                const float factor = physics.time_step * particles[j].mass * inverse * inverse * inverse;
                velocity = plus(velocity, factor, towards);
            }
            particles[i].velocity = velocity;
        }
    }
}

mod motion {
    cuda_runtime::cuda_kernel! {
        #![checked]
        #![use(Particle = crate::Particle, Physics = crate::gravity::Physics)]
        #![requires(drift: particles.len() >= n, threads >= n)]
        #include "particle.cuh"

        /// Changes each particle's position.
        __global__ void drift(Particle *particles, Physics physics, unsigned n) {
            const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
            if (i >= n || !particles[i].alive) return;
            Particle &particle = particles[i];
            particle.position = plus(particle.position, physics.time_step, particle.velocity);
            particle.alive = length_squared(particle.position) < physics.radius * physics.radius;
        }
    }
}

const SETTINGS: &str = r#"{ "time_step": 0.01, "softening": 0.01, "radius": 2.0 }"#;
const PARTICLES: u32 = 200;
const STEPS: usize = 10;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let device = Device::auto()?;
    let physics: Physics = serde_json::from_str(SETTINGS)?;
    let mut expected: Vec<Particle> = (0..PARTICLES).map(on_a_spiral).collect();
    // This one leaves in the fourth step.
    expected[0].velocity = Vec3::new(0.0, 0.0, 60.0);

    gravity::physics::GLOBAL.write(&device, &physics)?;
    let mut buffer = device.upload(&expected)?;
    for _ in 0..STEPS {
        // The launches are asynchronous and the particles stay on the device, so the CPU computes its
        // reference step meanwhile.
        gravity::pull(device.threads(PARTICLES), &mut buffer, PARTICLES)?;
        motion::drift(device.threads(PARTICLES), &mut buffer, physics, PARTICLES)?;
        expected = expected.iter().map(|&it| step_on_cpu(it, &expected, physics)).collect();
    }

    let particles = buffer.to_vec()?;
    for (found, wanted) in particles.iter().zip(&expected) {
        let is_near = found.position.distance(wanted.position) < 1e-4
            && found.velocity.distance(wanted.velocity) < 1e-3;
        assert!(is_near && found.alive == wanted.alive, "{found:?} is not {wanted:?}");
    }
    assert_eq!(particles.iter().filter(|it| !it.alive).count(), 1);
    let saved = serde_json::to_string(&particles)?;
    println!("{PARTICLES} particles agree with the CPU after {STEPS} steps on {}", device.name());
    println!("they take {} bytes as JSON, and the first is {:?}", saved.len(), particles[0]);
    Ok(())
}

fn on_a_spiral(index: u32) -> Particle {
    let radius = (index + 1) as f32 / PARTICLES as f32;
    let (sin, cos) = (3.0 * TAU * radius).sin_cos();
    Particle {
        position: Vec3::new(radius * cos, radius * sin, 0.1 * radius),
        velocity: Vec3::new(-sin, cos, 0.0),
        mass: 1.0 / PARTICLES as f32,
        alive: true,
    }
}

fn step_on_cpu(mut particle: Particle, all: &[Particle], physics: Physics) -> Particle {
    if !particle.alive {
        return particle;
    }
    for other in all.iter().filter(|it| it.alive) {
        let towards = other.position - particle.position;
        let strength = other.mass * (towards.length_squared() + physics.softening).powf(-1.5);
        particle.velocity += physics.time_step * strength * towards;
    }
    particle.position += physics.time_step * particle.velocity;
    particle.alive = particle.position.length() < physics.radius;
    particle
}

#[test]
fn checks_its_result() -> Result<(), Box<dyn std::error::Error>> {
    main()
}
