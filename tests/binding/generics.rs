//! Templates as generic launchers.

#![forbid(unsafe_code)]

use cuda_runtime::{
    Buffer, Device, Element, Error, In, InOut, Input, Null, Out, Output, Result, Stream, bf16,
    cuda_kernel, f16,
};

cuda_kernel! {
    #![checked]
    #![types(Real: float, double, half, Whole: unsigned char, short, size_t)]
    #![generic(axpy<T: Real>, negate<T: Real>, sum<T: Real>, twice<T: Real>)]
    #![generic(convert<From: Whole, To: Real>, mix<A: Whole, B: Real, C: Whole>)]
    #![generic(ns::tag<(ROWS, COLUMNS): [(1, 2), (3, -4)], T: Whole, 7, OP: [ns::Op::Add, ns::Op::Mul], LAST: [true]>)]
    #![requires(ns::tag: block.x == ROWS, LAST, OP == ns::Op::Add || out.len() > 5)]

    template <typename T> __global__ void axpy(T a, const T *x, T *y) { y[threadIdx.x] += a * x[threadIdx.x]; }
    template <typename T> __global__ void negate(T *y, const T *x) { y[threadIdx.x] = x ? -x[threadIdx.x] : T(1); }

    template <typename T> struct Acc { typedef T type; };
    template <> struct Acc<half> { typedef float type; };
    template <typename T> __global__ void sum(typename Acc<T>::type *total, const T *x) {
        atomicAdd(total, (typename Acc<T>::type)x[threadIdx.x]);
    }
    template <typename T> __global__ void twice(typename Acc<T>::type *value) { *value *= 2; }

    template <typename From, typename To> __global__ void convert(To *to, const From *from) { *to = (float)*from; }

    template <typename A, typename B, typename C> struct Triple { A a; B b; C c; };
    template <typename A, typename B, typename C>
    __global__ void mix(Triple<A, B, C> *all, decltype(A() + C()) *wider, A a) {
        all->a = a;
        all->b = (float)sizeof(B);
        all->c = *wider = sizeof(*wider);
    }

    namespace ns {
        enum class Op { Add = 10, Mul = 20 };
        template <unsigned ROWS, int COLUMNS, typename T, int FIXED, Op OP, bool LAST>
        __global__ void tag(int *out) {
            out[0] = ROWS, out[1] = COLUMNS, out[2] = sizeof(T), out[3] = FIXED, out[4] = (int)OP;
        }
    }
}

fn device() -> Device {
    Device::auto().unwrap()
}

fn scaled_sum<T: Real>(stream: &Stream, a: T, x: &Buffer<T>) -> Result<T::Acc> {
    let (mut y, mut total) = (stream.zeros(x.len())?, stream.zeros(1)?);
    axpy(stream.launch(1, x.len()), a, x, &mut y)?;
    sum(stream.launch(1, x.len()), &mut total, &y)?;
    twice::<T>(stream.launch(1, 1), &mut total)?;
    Ok(total.to_vec()?[0])
}

#[test]
fn generic_code_needs_one_bound_and_shares_associated_types() -> Result<()> {
    let device = device();
    assert_eq!(scaled_sum(&device, 0.5, &device.upload(&[1.0f32, 2.0])?)?, 3.0f32);
    assert_eq!(scaled_sum(&device, 1e300, &device.upload(&[1.0f64, 1.0])?)?, 4e300f64);
    let halves = device.upload(&[f16::MAX; 2])?;
    assert_eq!(scaled_sum(&device, f16::ONE, &halves)?, 4.0 * 65504.0f32);
    Ok(())
}

#[test]
fn the_type_is_inferred_from_any_kind_of_buffer() -> Result<()> {
    fn wrapper<T: Real>(stream: &Stream, y: impl Output<T>, x: impl Input<T>) -> Result<()> {
        negate(stream.launch(1, 1), y, x)
    }
    let device = device();
    let one = || device.launch(1, 1);
    let (x, mut y) = (device.upload(&[2.0f32])?, device.zeros::<f32>(1)?);
    negate(one(), &mut y, &x)?;
    assert_eq!(y.to_vec()?, [-2.0]);
    negate(one(), y.slice_mut(..), Null)?;
    assert_eq!(y.to_vec()?, [1.0]);
    let mut host = [0.0];
    negate(one(), Out(&mut host), Some(y.slice(..)))?;
    assert_eq!(host, [-1.0f32]);
    wrapper::<f32>(&device, InOut(&mut host), In(&[3.0]))?;
    assert_eq!(host, [-3.0]);
    Ok(())
}

#[test]
fn each_choice_of_types_finds_its_own_instance() -> Result<()> {
    fn converted<W: Whole, R: Real>(from: W) -> Result<R> {
        let (device, name) = (device(), convert::kernel::<W, R>().name());
        let mut to = device.zeros(1)?;
        convert(device.launch(1, 1), &mut to, In(&[from]))?;
        assert!(name.starts_with("convert<"), "{name}");
        Ok(to.to_vec()?[0])
    }
    assert_eq!(converted::<u8, f64>(200)?, 200.0);
    assert_eq!(converted::<i16, f16>(-3)?, f16::from_f32(-3.0));
    assert_eq!(converted::<usize, f32>(1 << 40)?, (1u64 << 40) as f32);
    assert_eq!(convert::kernel::<usize, f64>().name(), "convert<size_t, double>");

    type Mixed<A, B, C> = (<A as Whole>::Triple<B, C>, <A as Whole>::Wider<C>);
    fn mixed<A: Whole, B: Real, C: Whole>(a: A) -> Result<Mixed<A, B, C>> {
        let device = device();
        let (mut all, mut wider) = (device.zeros(1)?, device.zeros(1)?);
        mix::<A, B, C>(device.launch(1, 1), &mut all, &mut wider, a)?;
        Ok((all.to_vec()?[0], wider.to_vec()?[0]))
    }
    assert_eq!(mixed::<u8, f64, i16>(9)?, (Triple_uchar_double_short { a: 9, b: 8.0, c: 4 }, 4i32));
    let (all, wider) = mixed::<i16, f32, usize>(-9)?;
    assert_eq!((all.a, all.b, all.c, wider), (-9, 4.0, 8, 8u64));
    Ok(())
}

#[test]
fn a_variant_is_chosen_at_run_time() -> Result<()> {
    let device = device();
    let mut seen = Vec::new();
    for &variant in ns::tag::VARIANTS {
        let mut out = [0; 6];
        ns::tag::<i16>(device.launch(1, variant.ROWS), variant, Out(&mut out))?;
        seen.push(out);
    }
    let expected =
        [[1, 2, 2, 7, 10, 0], [1, 2, 2, 7, 20, 0], [3, -4, 2, 7, 10, 0], [3, -4, 2, 7, 20, 0]];
    assert_eq!(seen, expected);
    let last = ns::tag::Variant { ROWS: 3u32, COLUMNS: -4, OP: ns::Op::Mul, LAST: true };
    assert_eq!(
        ns::tag::kernel::<u8>(last)?.name(),
        "ns::tag<3, -4, unsigned char, 7, ns::Op::Mul, true>"
    );
    Ok(())
}

#[test]
fn a_variant_that_was_not_built_lists_those_that_were() {
    let variant = ns::tag::Variant { COLUMNS: 2, ..ns::tag::VARIANTS[3] };
    let mut out = [9; 6];
    let error = ns::tag::<u8>(device().launch(1, 3), variant, Out(&mut out)).unwrap_err();
    assert!(matches!(error, Error::InvalidLaunch { kernel: "ns::tag", .. }), "{error:?}");
    let text = error.to_string();
    assert!(
        text.contains("{ ROWS: 3, COLUMNS: 2, OP: Op(20), LAST: true } was not built"),
        "{text}"
    );
    assert_eq!((text.matches("ROWS").count(), out), (5, [9; 6]), "{text}");
    assert!(ns::tag::kernel::<u8>(variant).is_err());
}

#[test]
fn conditions_and_checks_know_the_instance() {
    let (device, [first, second]) = (device(), [0, 1].map(|it| ns::tag::VARIANTS[it]));
    let text = |result: Result<()>| result.unwrap_err().to_string();
    let wrong_block = text(ns::tag::<u8>(device.launch(1, 2), first, Out(&mut [0; 5])));
    assert!(wrong_block.contains("`block.x == ROWS`, but block.x = 2, ROWS = 1"), "{wrong_block}");
    ns::tag::<u8>(device.launch(1, 1), first, Out(&mut [0; 5])).unwrap();
    let too_short = text(ns::tag::<u8>(device.launch(1, 1), second, Out(&mut [0; 5])));
    assert!(too_short.contains("OP = 20, ns::Op::Add = 10, out.len() = 5"), "{too_short}");
    let overrun = text(negate(device.launch(1, 2), Out(&mut [0.0f64; 2]), In(&[1.0])));
    assert!(overrun.contains("negate<double>") && overrun.contains("x[1]"), "{overrun}");
}

#[test]
fn a_set_may_hold_the_programs_own_types_and_those_of_another_call() -> Result<()> {
    #[derive(Clone, Copy, Debug, PartialEq, Element)]
    #[repr(C)]
    struct Pair {
        low: f32,
        high: f32,
    }
    cuda_kernel! {
        #![checked]
        #![use(Pair = Pair, Op = ns::Op)]
        #![types(Item: Pair, nv_bfloat16)]
        #![generic(swap<T: Item, OP: [Op::Add, Op::Mul]>)]
        struct alignas(8) Pair { float low, high; };
        enum class Op { Add = 10, Mul = 20 };
        template <class T, Op OP> __global__ void swap(T *x, T with) { x[OP == Op::Mul] = with; }
    }
    let (device, pair) = (device(), |low| Pair { low, high: 1.0 });
    let (mut pairs, mut numbers) = ([pair(0.0); 2], [bf16::ZERO; 2]);
    swap(device.launch(1, 1), swap::Variant { OP: ns::Op::Mul }, InOut(&mut pairs), pair(5.0))?;
    swap(device.launch(1, 1), swap::VARIANTS[0], InOut(&mut numbers), bf16::ONE)?;
    assert_eq!((pairs, numbers), ([pair(0.0), pair(5.0)], [bf16::ONE, bf16::ZERO]));

    let mut floats = device.zeros::<f32>(3)?;
    let mut tail = floats.slice_mut(1..);
    let error = swap(device.launch(1, 1), swap::VARIANTS[0], tail.cast_mut::<Pair>()?, pair(0.0));
    assert!(error.unwrap_err().to_string().contains("aligned to 8 bytes"));
    Ok(())
}

#[test]
fn a_set_of_one_type_and_names_that_clash_still_give_a_generic_launcher() -> Result<()> {
    cuda_kernel! {
        #![checked]
        #![types(Only: int)]
        #![generic(store<Variant: Only, variant: [2]>, fixed<3>)]
        template <class T, int N> __global__ void store(T *out, T launch, int variant) { *out = launch * variant * N; }
        template <int N> __global__ void fixed(int *out) { *out += N; }
    }
    fn stored<T: Only>(device: &Device, out: &mut [T], value: T) -> Result<()> {
        store(device.launch(1, 1), store::Variant { variant: 2 }, Out(out), value, 5i32)
    }
    let (device, mut out) = (device(), [0]);
    stored(&device, &mut out, 7)?;
    fixed(device.launch(1, 1), InOut(&mut out))?;
    assert_eq!((out, fixed::kernel().name()), ([73], "fixed<3>"));
    Ok(())
}
