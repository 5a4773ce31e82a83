//! A small tensor back end that is generic over `f32`, `f64` and `f16`. Three templates give all its
//! kernels, and conditions on a shape struct refuse tensors that do not fit together.

#![forbid(unsafe_code)]

use std::rc::Rc;

use cuda_runtime::{Buffer, Device, Error, Result, cuda_kernel, f16};

cuda_kernel! {
    #![file("examples/tensor/kernels.cu")]
    #![checked]
    #![export(MAX_RANK, BLOCK)]
    #![types(Real: float, double, half)]
    #![generic(binary<T: Real, OP: [Op::Add, Op::Mul, Op::Max]>)]
    #![generic(sum<T: Real>)]
    #![generic(product<T: Real, TILE: [4, 8, 16]>)]
    #![requires(binary:
        of_a.sizes[0] == of_b.sizes[0], of_a.sizes[1] == of_b.sizes[1], of_a.sizes[2] == of_b.sizes[2],
        threads >= of_a.sizes[0] * of_a.sizes[1] * of_a.sizes[2])]
    #![requires(sum: block.x == BLOCK)]
    #![requires(product:
        of_a.sizes[0] * of_b.sizes[0] == 1, of_a.sizes[2] == of_b.sizes[1],
        c.len() == of_a.sizes[1] * of_b.sizes[2], block.x == TILE && block.y == TILE)]
}

const RANK: usize = MAX_RANK as usize;

/// Elements on the device, seen through a layout. Several tensors can share a buffer.
#[derive(Clone)]
struct Tensor<T: Real> {
    device: Device,
    data: Rc<Buffer<T>>,
    layout: Layout,
}

impl Layout {
    fn row_by_row(sizes: [i32; RANK]) -> Layout {
        Layout { sizes, strides: [sizes[1] * sizes[2], sizes[2], 1] }
    }

    fn len(&self) -> usize {
        self.sizes.iter().map(|&size| size as usize).product()
    }
}

impl<T: Real> Tensor<T> {
    fn new(device: &Device, data: Buffer<T>, sizes: [i32; RANK]) -> Self {
        Tensor { device: device.clone(), data: Rc::new(data), layout: Layout::row_by_row(sizes) }
    }

    /// Swaps the last two axes, with no copy.
    fn transposed(mut self) -> Self {
        self.layout.sizes.swap(1, 2);
        self.layout.strides.swap(1, 2);
        self
    }

    /// Repeats each axis of size 1 until it has its size in `sizes`, with no copy.
    fn broadcast(mut self, sizes: [i32; RANK]) -> Self {
        for (axis, size) in sizes.into_iter().enumerate() {
            if self.layout.sizes[axis] == 1 {
                (self.layout.sizes[axis], self.layout.strides[axis]) = (size, 0);
            }
        }
        self
    }

    fn combine(&self, op: Op, other: &Self) -> Result<Self> {
        let (device, len) = (&self.device, self.layout.len());
        let (other, mut out) = (other.clone().broadcast(self.layout.sizes), device.zeros(len)?);
        let variant = binary::Variant { OP: op };
        binary(
            device.threads(len),
            variant,
            &mut out,
            &*self.data,
            self.layout,
            &*other.data,
            other.layout,
        )?;
        Ok(Tensor::new(device, out, self.layout.sizes))
    }

    /// The sum of a tensor of `f16` is an `f32`.
    fn sum(&self) -> Result<T::Acc> {
        let mut total = self.device.zeros(1)?;
        sum(self.device.launch(1, BLOCK), &mut total, &*self.data, self.layout)?;
        Ok(total.to_vec()?[0])
    }

    /// The matrix product, with the largest tile that the result fills.
    fn times(&self, other: &Self) -> Result<Self> {
        let side = self.layout.sizes[1].min(other.layout.sizes[2]);
        let largest = product::VARIANTS.iter().rfind(|variant| variant.TILE <= side);
        self.times_with(*largest.unwrap_or(&product::VARIANTS[0]), other)
    }

    fn times_with(&self, variant: product::Variant, other: &Self) -> Result<Self> {
        let (device, rows, columns) = (&self.device, self.layout.sizes[1], other.layout.sizes[2]);
        let mut out = device.zeros(rows as usize * columns as usize)?;
        let tiles = [columns, rows].map(|size| (size + variant.TILE - 1) / variant.TILE);
        let launch = device.launch(tiles, [variant.TILE; 2]);
        product(launch, variant, &mut out, &*self.data, self.layout, &*other.data, other.layout)?;
        Ok(Tensor::new(device, out, [1, rows, columns]))
    }
}

/// Computes a dense layer, `max(x * weights' + bias, 0)`, and compares it with the CPU's. The values
/// are small multiples of 1/4, so every result is exact, also in `f16`.
fn dense_layer<T>(device: &Device, from: fn(f64) -> T) -> Result<()>
where
    T: Real<Acc: Into<f64>> + Into<f64>,
{
    let (rows, inputs, outputs) = (21, 19, 18);
    let value =
        |seed: i32, row: i32, column: i32| f64::from((row * 7 + column * seed) % 9 - 4) / 4.0;
    let cells =
        |rows: i32, columns: i32| (0..rows * columns).map(move |at| (at / columns, at % columns));
    let matrix = |seed, rows, columns| -> Result<Tensor<T>> {
        let host: Vec<T> =
            cells(rows, columns).map(|(row, column)| from(value(seed, row, column))).collect();
        Ok(Tensor::new(device, device.upload(&host)?, [1, rows, columns]))
    };
    let values = |tensor: &Tensor<T>| {
        Ok::<Vec<f64>, Error>(tensor.data.to_vec()?.into_iter().map(T::into).collect())
    };
    let dot =
        |(row, column)| (0..inputs).map(|k| value(2, row, k) * value(5, column, k)).sum::<f64>();
    let (x, weights) = (matrix(2, rows, inputs)?, matrix(5, outputs, inputs)?);

    let products: Vec<f64> = cells(rows, outputs).map(dot).collect();
    for &variant in product::VARIANTS {
        assert_eq!(values(&x.times_with(variant, &weights.clone().transposed())?)?, products);
    }

    let zero = Tensor::new(device, device.zeros(1)?, [1; RANK]);
    let linear =
        x.times(&weights.clone().transposed())?.combine(Op::Add, &matrix(4, 1, outputs)?)?;
    let layer = linear.combine(Op::Max, &zero)?;
    let expected: Vec<f64> =
        cells(rows, outputs).map(|at| (dot(at) + value(4, 0, at.1)).max(0.0)).collect();
    assert_eq!(values(&layer)?, expected);

    let squares: f64 = x.combine(Op::Mul, &x)?.sum()?.into();
    assert_eq!(squares, cells(rows, inputs).map(|(row, k)| value(2, row, k).powi(2)).sum::<f64>());

    // Without the transpose, the shapes do not fit.
    let refusal = x.times(&weights).err();
    assert!(matches!(refusal, Some(Error::ConditionFailed { .. })), "{refusal:?}");
    let (name, total) = (std::any::type_name::<T>(), layer.sum()?.into());
    println!("{name}: the layer agrees with the CPU's, and its sum is {total}");
    Ok(())
}

fn main() -> Result<()> {
    let device = Device::auto()?;
    dense_layer(&device, |value| value as f32)?;
    dense_layer(&device, |value| value)?;
    dense_layer(&device, f16::from_f64)
}

#[test]
fn checks_its_result() -> Result<()> {
    main()
}
