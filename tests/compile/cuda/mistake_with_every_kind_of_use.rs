use cuda_runtime::{Device, In, InOut};

mod kernels {
    cuda_runtime::cuda_kernel! {
        r#"
        #define FILL(T) __global__ void fill_##T(T *x) { *x = 0; }
        FILL(int)
        enum class State { Resting, Moving };
        struct Body { float mass, speed[2]; State state; };
        typedef struct { int steps; } Settings;
        __device__ int total;
        namespace physics::rigid {
            struct Force { float x; };
            __global__ void scale(Body *body, Force force, Settings settings, float by) { body->mass *= bye; }
        }
        "#
    }
}

use kernels::physics::rigid::{Force, scale};
use kernels::total::GLOBAL;
use kernels::*;

#[derive(Clone, Copy, Debug)]
struct World(Body, Settings);

impl Body {
    fn weight(&self) -> f32 {
        self.mass * 10.0
    }
}

fn main() -> cuda_runtime::Result<()> {
    let device = Device::auto()?;
    let mut bodies = [Body { mass: 1.0, speed: [0.0; 2], state: State::Moving }];
    let (by, settings): (f32, Settings) = (2.0, Settings { steps: 1 });
    unsafe { scale(device.launch(1, 1), InOut(&mut bodies), Force::default(), settings, by) }?;
    unsafe { fill_int(device.launch(1, 1), In(&[0])) }?;
    let mut scale = physics::rigid::scale::KERNEL.name().len();
    let mut total = GLOBAL.read(&device)?;
    (scale, total) = (scale + 1, total + 1);
    match bodies[0].state {
        State::Resting => println!("{}", bodies[0].weight()),
        other => println!("{}", other == State(1)),
    }
    Ok(())
}
