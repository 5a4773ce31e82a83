//! The option `use`: the program's own types, another call's, and replacements for the toolkit's.

use cuda_runtime::{Device, Element, Error, Float2, In, InOut, Out, cuda_kernel};

/// Less aligned than CUDA's `float2`.
#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C)]
struct Pair<T>(T, T);

/// It is private, and has no traits that `Element` does not need.
#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Particle {
    position: [f32; 3],
    velocity: Pair<f32>,
    r#type: u32,
}

const PARTICLE: Particle = Particle { position: [1.0; 3], velocity: Pair(2.0, 3.0), r#type: 7 };

cuda_kernel! {
    #![checked]
    #![use(Particle = Particle)]
    struct Speed { float x, y; };
    typedef struct Particle { float3 position; Speed velocity; unsigned type; } particle_t;
    struct Cell { char count; Particle particles[2]; };
    __constant__ Particle wind;

    __global__ void blow(Particle *all, particle_t gust, const Cell *cell) {
        all->position.z += gust.velocity.x + wind.velocity.y;
        all->type = cell->particles[1].type + cell->count;
    }
}

/// The program's own name wins over a type that only a replaced type holds.
struct Speed;

#[test]
fn a_private_type_is_a_parameter_an_element_a_variable_and_a_field() {
    let (device, mut all, Speed) = (Device::auto().unwrap(), [PARTICLE], Speed);
    wind::GLOBAL.write(&device, &PARTICLE).unwrap();
    let cell = Cell { count: 1, particles: [PARTICLE; 2] };
    blow(device.launch(1, 1), InOut(&mut all), PARTICLE, In(&[cell])).unwrap();
    assert_eq!((all[0].position, all[0].r#type), ([1.0, 1.0, 6.0], 8));
    assert_eq!(wind::GLOBAL.read(&device).unwrap().velocity, PARTICLE.velocity);
}

#[test]
fn a_type_may_be_local_to_the_function() {
    #[derive(Clone, Copy, Debug, PartialEq, Element)]
    #[repr(C)]
    struct Span {
        from: i32,
        to: i32,
    }
    mod ns {}

    cuda_kernel! {
        #![checked]
        #![use(ns::Span = Span, Mode = u8, Word = f32, Vec_float_2 = Pair<f32>)]
        #![use(Vec<unsigned, 2> = [u32; 2], Outer::Inner = Span, alias_t = Span)]
        namespace ns { struct Span { int from, to; }; }
        enum class Mode : unsigned char { Off, On };
        union Word { int bits; float value; };
        template <typename T, int N> union Vec { T lanes[N]; };
        struct Outer { struct Inner { int from, to; }; };
        typedef struct { int from, to; } alias_t;

        __global__ void gather(ns::Span *out, Mode mode, Word word, Vec<float, 2> f, Vec<unsigned, 2> u,
                               Outer::Inner inner, alias_t alias) {
            out->from = (int)mode + word.value + f.lanes[1];
            out->to = u.lanes[1] + inner.to + alias.from;
        }
    }
    let (device, span) = (Device::auto().unwrap(), Span { from: 100, to: 20 });
    let mut out = [span];
    gather(device.launch(1, 1), Out(&mut out), 1, 20.0, Pair(0.0, 300.0), [0, 3], span, span)
        .unwrap();
    assert_eq!(out, [Span { from: 321, to: 123 }]);
}

mod first {
    cuda_runtime::cuda_kernel! {
        #![checked]
        enum Kind { Light, Heavy };
        struct Body { char tag; alignas(16) float mass; Kind kind; unsigned flags : 3; bool seen; };
        __global__ void make(Body *body) { body->mass = 2; body->kind = Heavy; }
    }
}

mod second {
    cuda_runtime::cuda_kernel! {
        #![checked]
        // No kernel of this call uses the last three.
        #![use(Body = super::first::Body, Kind = super::first::Kind)]
        #![use(Spare = u8, Box_int = u8, cuDoubleComplex = u8)]
        enum Kind { Light, Heavy };
        struct Body { char tag; alignas(16) float mass; Kind kind; unsigned flags : 3; bool seen; };
        struct Spare { enum Side { Left } side; };
        template <typename T> struct Box { T value; };
        typedef Box<int> IntBox;
        __device__ Spare::Side side;
        __global__ void mark(Body *body, Kind kind) { memset(&body->seen, 9 * (body->kind == kind), 1); }
    }
}

#[test]
fn two_calls_share_a_type() {
    let device = Device::auto().unwrap();
    let mut bodies = device.zeros::<first::Body>(1).unwrap();
    first::make(device.launch(1, 1), &mut bodies).unwrap();
    second::mark(device.launch(1, 1), &mut bodies, first::Kind::Heavy).unwrap();
    let body = bodies.to_vec().unwrap()[0];
    assert_eq!((body.mass, u8::from(body.seen)), (2.0, 1));
}

mod toolkit {
    use super::Pair;

    cuda_runtime::cuda_kernel! {
        #![use(cuFloatComplex = Pair<f32>, Twice = Pair<f64>, float4 = [f32; 4], half = u16)]
        #![use(cuda::std::complex<float> = Pair<f32>)]
        #include <cuComplex.h>
        #include <cuda_fp16.h>
        #include <cuda/std/complex>
        typedef double2 Twice;
        struct Signal { char tag; float2 z; float gain; float4 wide; };

        __global__ void mix(cuComplex *out, char pad, cuFloatComplex z, const Signal *signals, Twice t, __half h) {
            *out = cuCmulf(z, signals[1].z);
            out->x += signals[1].wide.w + t.y + __half2float(h) + pad;
        }
        __global__ void square(cuda::std::complex<float> *z) { *z = {z->real() - 1, 2 * z->imag()}; }
    }
}

#[test]
fn the_toolkits_types_may_be_less_aligned_in_rust() {
    use toolkit::{Signal, mix, square};
    let (device, mut out) = (Device::auto().unwrap(), [Pair(0.0, 0.0)]);
    let signal = Signal { z: Pair(0.0, 1.0), wide: [0.0, 0.0, 0.0, 10.0], ..Signal::default() };
    assert_eq!((size_of::<Signal>(), align_of::<Signal>()), (48, 16));
    assert_ne!(signal, Signal::default());
    let (z, signals, one) = (Pair(2.0, 3.0), [Signal::default(), signal], 0x3c00);
    // SAFETY: one thread each, which uses one number and two signals.
    unsafe {
        mix(device.launch(1, 1), Out(&mut out), 0, z, In(&signals), Pair(0.0, 100.0), one).unwrap();
        assert_eq!(out, [Pair(108.0, 2.0)]);
        square(device.launch(1, 1), InOut(&mut out)).unwrap();
    }
    assert_eq!(out, [Pair(107.0, 4.0)]);
}

#[test]
fn an_address_that_only_the_rust_type_allows_is_refused() {
    let device = Device::auto().unwrap();
    let buffer = device.zeros::<Float2>(2).unwrap();
    let odd = cuda_runtime::DevicePtr::<Pair<f32>>::from_address(buffer.as_ptr().address() + 4);
    // SAFETY: the number lies within the buffer.
    let error = unsafe { toolkit::square(device.launch(1, 1), odd) }.unwrap_err();
    assert!(matches!(error, Error::InvalidLaunch { kernel: "square", .. }), "{error}");
    assert!(error.to_string().contains("CUDA type is aligned to 8 bytes"), "{error}");
    device.synchronize().unwrap();
}
