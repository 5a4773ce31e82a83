//! A device's memory beside a model of it, and random operations that change both alike.

use std::ops::Range;
use std::task::Poll;

use cuda_runtime::{
    Buffer, Completion, Device, Graph, Image, InOut, Pinned, Result, Sampling, Stream, cuda_kernel,
};

use crate::executor::{Task, block_on};
use crate::kernels::{affine, delay, mix, slow_fill};

cuda_kernel! {
    #![checked]
    __constant__ unsigned term;

    __global__ void mix_from_image(unsigned *to, cudaTextureObject_t from) {
        unsigned i = threadIdx.y * blockDim.x + threadIdx.x;
        to[i] = to[i] * 31 + tex2D<unsigned>(from, threadIdx.x, threadIdx.y);
    }

    __global__ void mix_images(cudaSurfaceObject_t to, cudaTextureObject_t from) {
        unsigned x = threadIdx.x, y = threadIdx.y;
        surf2Dwrite(surf2Dread<unsigned>(to, 4 * x, y) * 31 + tex2D<unsigned>(from, x, y), to, 4 * x, y);
    }

    __global__ void add_term(unsigned *x) { x[threadIdx.x] += term; }
}

const SIZE: (usize, usize) = (8, 6);
const LEN: usize = SIZE.0 * SIZE.1;
const BUFFERS: usize = 5;
const IMAGES: usize = 3;
/// Enough elements for a download to go through a snapshot.
const LARGE: usize = (1 << 18) + 1;
const MOST_FUTURES: usize = 24;

/// Something, with the values that it must hold once all work so far has run.
type Modelled<T> = (T, Vec<u32>);

enum Wait {
    Event(Completion<()>),
    /// The model has the first elements of the download, which has `len`.
    Download {
        future: Modelled<Completion<Vec<u32>>>,
        len: usize,
    },
}

impl Wait {
    /// Polls the future once, or until it is ready. Returns whether it was.
    fn poll(&mut self, to_the_end: bool) -> Result<bool> {
        fn drive<T>(future: &mut Completion<T>, to_the_end: bool) -> Result<Option<T>> {
            match Task::new().poll(future) {
                Poll::Ready(result) => result.map(Some),
                Poll::Pending => to_the_end.then(|| block_on(future)).transpose(),
            }
        }
        Ok(match self {
            Self::Event(future) => drive(future, to_the_end)?.is_some(),
            Self::Download { future: (future, model), len } => drive(future, to_the_end)?
                .inspect(|values| {
                    assert_eq!((&values[..model.len()], values.len()), (&**model, *len))
                })
                .is_some(),
        })
    }
}

pub struct World {
    pub uses_futures: bool,
    pub forgets_futures: bool,
    /// How many futures were forgotten, and the bytes of their results.
    pub forgotten: (usize, usize),
    device: Device,
    random: fastrand::Rng,
    streams: Vec<Stream>,
    buffers: Vec<Modelled<Buffer<u32>>>,
    pinned: Modelled<Pinned<u32>>,
    images: Vec<Modelled<Image<u32>>>,
    large: Buffer<u32>,
    term: u32,
    /// A graph that mixes one buffer into another. It is dropped when either is replaced.
    graph: Option<(Graph, [usize; 2])>,
    /// The same for two images.
    image_graph: Option<(Graph, [usize; 2])>,
    waits: Vec<Wait>,
}

fn mixed(to: &mut [u32], from: &[u32]) {
    to.iter_mut().zip(from).for_each(|(to, from)| *to = to.wrapping_mul(31).wrapping_add(*from));
}

fn zeros<T>(count: usize, make: impl Fn() -> Result<T>) -> Result<Vec<Modelled<T>>> {
    (0..count).map(|_| Ok((make()?, vec![0; LEN]))).collect()
}

impl World {
    /// A device has one `term`, so it can have only one world at a time.
    pub fn new(device: &Device, seed: u64, streams: usize) -> Result<Self> {
        term::GLOBAL.write(device, &0)?;
        Ok(Self {
            uses_futures: true,
            forgets_futures: false,
            forgotten: (0, 0),
            device: device.clone(),
            random: fastrand::Rng::with_seed(seed),
            streams: (0..streams).map(|_| device.new_stream()).collect::<Result<_>>()?,
            buffers: zeros(BUFFERS, || device.zeros(LEN))?,
            pinned: (device.pinned(LEN)?, vec![0; LEN]),
            images: zeros(IMAGES, || device.image(SIZE))?,
            large: device.zeros(LARGE)?,
            term: 0,
            graph: None,
            image_graph: None,
            waits: Vec::new(),
        })
    }

    /// Takes random steps, and then compares all the memory with its model.
    pub fn run(&mut self, steps: usize) -> Result<()> {
        for _ in 0..steps {
            let pick = self.random.usize(..self.streams.len());
            match self.random.u8(..20) {
                0..=2 if self.uses_futures => self.step_on_futures(pick),
                3..=6 => self.step_on_images(pick),
                7 => self.step_on_the_variable(pick),
                _ => self.step_on_buffers(pick),
            }?;
        }
        self.waits.drain(..).try_for_each(|mut wait| wait.poll(true).map(drop))?;
        for (buffer, model) in &self.buffers {
            assert_eq!(buffer.to_vec()?, *model);
        }
        for (image, model) in &self.images {
            assert_eq!(image.to_vec()?, *model);
        }
        assert_eq!(*self.pinned.0, *self.pinned.1);
        Ok(())
    }

    fn range(&mut self, len: usize) -> Range<usize> {
        let start = self.random.usize(..=LEN - len);
        start..start + len
    }

    /// Two different indices below `count`.
    fn pair(&mut self, count: usize) -> [usize; 2] {
        let first = self.random.usize(..count);
        [first, (first + self.random.usize(1..count)) % count]
    }

    fn step_on_buffers(&mut self, pick: usize) -> Result<()> {
        let stream = self.streams[pick].clone();
        let len = if self.random.bool() { LEN } else { self.random.usize(1..LEN / 4) };
        let (here, there, value) = (self.range(len), self.range(len), self.random.u32(..));
        let pair @ [first, _] = self.pair(BUFFERS);
        let [(to, to_model), (from, from_model)] = self.buffers.get_disjoint_mut(pair).unwrap();
        let (launch, n) = (stream.launch(1, len), len as u32);
        let (pinned, pinned_model) = &mut self.pinned;

        match self.random.u8(..50) {
            0..=5 => {
                affine(launch, to.slice_mut(here.clone()), 3, value, n)?;
                to_model[here].iter_mut().for_each(|x| *x = x.wrapping_mul(3).wrapping_add(value));
            }
            6..=16 => {
                mix(launch, to.slice_mut(here.clone()), from.slice(there.clone()), n)?;
                mixed(&mut to_model[here], &from_model[there]);
            }
            17..=19 => {
                slow_fill(launch, to.slice_mut(here.clone()), value, delay(&self.device) / 100)?;
                to_model[here].fill(value);
            }
            20..=22 => {
                stream.copy(from.slice(there.clone()), to.slice_mut(here.clone()))?;
                to_model[here].copy_from_slice(&from_model[there]);
            }
            23 => {
                stream.zero(to.slice_mut(here.clone()))?;
                to_model[here].fill(0);
            }
            24 | 25 => {
                stream.copy(&*from, &mut *pinned)?;
                pinned_model.clone_from(from_model);
            }
            26 | 27 => {
                stream.copy(&*pinned, &mut *to)?;
                to_model.clone_from(pinned_model);
            }
            28 => assert_eq!(**pinned, **pinned_model),
            29 => (pinned[here.start], pinned_model[here.start]) = (value, value),
            30 => assert_eq!(from.slice(there.clone()).to_vec()?, from_model[there]),
            31 => {
                to_model[here.clone()].fill(value);
                to.slice_mut(here.clone()).copy_from_slice(&to_model[here])?;
            }
            32 => {
                let (mut host, mut expected) = (vec![value; len], vec![value; len]);
                mix(launch, InOut(&mut host), from.slice(there.clone()), n)?;
                mixed(&mut expected, &from_model[there]);
                assert_eq!(host, expected);
            }
            33 => {
                (*to, *to_model) = (stream.zeros(LEN)?, vec![0; LEN]);
                self.graph.take_if(|(_, used)| used.contains(&first));
            }
            34 => self.streams[pick] = self.device.new_stream()?,
            35 => stream.synchronize()?,
            36 => {
                let graph = stream
                    .capture(|stream| mix(stream.threads(LEN), &mut *to, &*from, LEN as u32))?;
                self.graph = Some((graph, pair));
            }
            37 | 38 => {
                mix(launch, pinned.slice_mut(here.clone()), from.slice(there.clone()), n)?;
                mixed(&mut pinned_model[here], &from_model[there]);
            }
            39 | 40 => {
                mix(launch, to.slice_mut(here.clone()), pinned.slice(there.clone()), n)?;
                mixed(&mut to_model[here], &pinned_model[there]);
            }
            41 => {
                slow_fill(stream.launch(1, LEN), &mut *pinned, value, delay(&self.device) / 100)?;
                pinned_model.fill(value);
            }
            42 => {
                stream.copy(pinned.slice(there.clone()), to.slice_mut(here.clone()))?;
                to_model[here].copy_from_slice(&pinned_model[there]);
            }
            43 => {
                stream.copy(from.slice(there.clone()), pinned.slice_mut(here.clone()))?;
                pinned_model[here].copy_from_slice(&from_model[there]);
            }
            44 => {
                stream.fill(to.slice_mut(here.clone()), value)?;
                to_model[here].fill(value);
            }
            45 => {
                (*to, *to_model) = (from.try_clone()?, from_model.clone());
                self.graph.take_if(|(_, used)| used.contains(&first));
            }
            _ => {
                if let Some((graph, used)) = &self.graph {
                    // SAFETY: the graph uses only buffers, through a trusted kernel.
                    unsafe { stream.replay(graph) }?;
                    let [(_, to), (_, from)] = self.buffers.get_disjoint_mut(*used).unwrap();
                    mixed(to, from);
                }
            }
        }
        Ok(())
    }

    fn step_on_images(&mut self, pick: usize) -> Result<()> {
        let (stream, pair) = (self.streams[pick].clone(), self.pair(IMAGES));
        let [(to, to_model), (from, from_model)] = self.images.get_disjoint_mut(pair).unwrap();
        let (buffer, buffer_model) = &mut self.buffers[self.random.usize(..BUFFERS)];
        let (pinned, pinned_model) = &mut self.pinned;
        let (launch, value) = (stream.launch(1, SIZE), self.random.u32(..));
        let (surface, texture) = (to.surface()?, from.texture(Sampling::default())?);

        match self.random.u8(..32) {
            0..=4 => {
                mix_images(launch, surface, texture)?;
                mixed(to_model, from_model);
            }
            5..=8 => {
                mix_from_image(launch, &mut *buffer, texture)?;
                mixed(buffer_model, from_model);
            }
            9 | 10 => {
                mix_from_image(launch, &mut *pinned, texture)?;
                mixed(pinned_model, from_model);
            }
            11..=14 => {
                stream.copy(&*buffer, to)?;
                to_model.clone_from(buffer_model);
            }
            15 | 16 => {
                stream.copy(&*from, buffer)?;
                buffer_model.clone_from(from_model);
            }
            17 | 18 => {
                stream.copy(&*pinned, to)?;
                to_model.clone_from(pinned_model);
            }
            19 | 20 => {
                stream.copy(&*from, pinned)?;
                pinned_model.clone_from(from_model);
            }
            21 => {
                stream.copy(&*from, to)?;
                to_model.clone_from(from_model);
            }
            22 => {
                stream.fill(to, value)?;
                to_model.fill(value);
            }
            23 => {
                to_model[value as usize % LEN] = value;
                to.copy_from_slice(to_model)?;
            }
            24 => assert_eq!(from.to_vec()?, *from_model),
            25 => {
                (*to, *to_model) = (stream.image(SIZE)?, vec![0; LEN]);
                to.surface()?;
                assert!(mix_images(launch, surface, texture).is_err());
                self.image_graph.take_if(|(_, used)| used.contains(&pair[0]));
            }
            26 | 27 => {
                let work = |stream: &Stream| mix_images(stream.launch(1, SIZE), surface, texture);
                self.image_graph = Some((stream.capture(work)?, pair));
            }
            _ => {
                if let Some((graph, used)) = &self.image_graph {
                    stream.run(graph)?;
                    let [(_, to), (_, from)] = self.images.get_disjoint_mut(*used).unwrap();
                    mixed(to, from);
                }
            }
        }
        Ok(())
    }

    fn step_on_the_variable(&mut self, pick: usize) -> Result<()> {
        let stream = &self.streams[pick];
        let (buffer, model) = &mut self.buffers[self.random.usize(..BUFFERS)];
        if self.random.bool() {
            self.term = self.random.u32(..);
            return stream.write(&term::GLOBAL, &self.term);
        }
        model.iter_mut().for_each(|x| *x = x.wrapping_add(self.term));
        add_term(stream.launch(1, LEN), buffer)
    }

    fn step_on_futures(&mut self, pick: usize) -> Result<()> {
        if self.random.usize(..MOST_FUTURES) >= self.waits.len() {
            let wait = self.start_a_future(pick)?;
            self.waits.push(wait);
            return Ok(());
        }
        let mut wait = self.waits.swap_remove(self.random.usize(..self.waits.len()));
        match self.random.u8(..6) {
            0 if self.forgets_futures => {
                self.forgotten.0 += 1;
                if let Wait::Download { future: (future, _), len } = wait {
                    self.forgotten.1 += len * size_of::<u32>();
                    std::mem::forget(future);
                } else {
                    std::mem::forget(wait);
                }
            }
            0 | 1 => drop(wait),
            choice => {
                if !wait.poll(choice == 2)? {
                    self.waits.push(wait);
                }
            }
        }
        Ok(())
    }

    fn start_a_future(&mut self, pick: usize) -> Result<Wait> {
        let len = self.random.usize(..=LEN);
        let (range, stream) = (self.range(len), &self.streams[pick]);
        let (buffer, model) = &self.buffers[self.random.usize(..BUFFERS)];
        let (view, model) = match self.random.u8(..32) {
            0..=9 => return Ok(Wait::Event(stream.record()?.into_future())),
            10 => {
                stream.copy(buffer, self.large.slice_mut(..LEN))?;
                (self.large.slice(..), &model[..])
            }
            11..=13 => (self.pinned.0.slice(range.clone()), &self.pinned.1[range]),
            _ => (buffer.slice(range.clone()), &model[range]),
        };
        Ok(Wait::Download { future: (view.to_vec_async(), model.to_vec()), len: view.len() })
    }
}
