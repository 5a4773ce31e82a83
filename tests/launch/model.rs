//! Seeded random operations on several streams, against a model that runs them one by one.

use std::ops::Range;

use cuda_runtime::{Buffer, Device, Graph, InOut, Pinned, Result, Stream};

use crate::{affine, delay, mix, slow_fill, unordered_devices};

const LEN: usize = 48;
const BUFFERS: usize = 5;

struct World {
    device: Device,
    random: fastrand::Rng,
    streams: Vec<Stream>,
    /// Each buffer, with the values that it must hold once all work so far has run.
    buffers: Vec<(Buffer<u32>, Vec<u32>)>,
    pinned: (Pinned<u32>, Vec<u32>),
    /// A graph that mixes one buffer into another. It is dropped when either is replaced.
    graph: Option<(Graph, [usize; 2])>,
}

fn mixed(to: &mut [u32], from: &[u32]) {
    to.iter_mut().zip(from).for_each(|(to, from)| *to = to.wrapping_mul(31).wrapping_add(*from));
}

impl World {
    fn range(&mut self, len: usize) -> Range<usize> {
        let start = self.random.usize(..=LEN - len);
        start..start + len
    }

    fn step(&mut self) -> Result<()> {
        let pick = self.random.usize(..self.streams.len());
        let stream = self.streams[pick].clone();
        let len = if self.random.bool() { LEN } else { self.random.usize(1..LEN / 4) };
        let (here, there, value) = (self.range(len), self.range(len), self.random.u32(..));
        let first = self.random.usize(..BUFFERS);
        let pair = [first, (first + self.random.usize(1..BUFFERS)) % BUFFERS];
        let [(to, to_model), (from, from_model)] = self.buffers.get_disjoint_mut(pair).unwrap();
        let (launch, n) = (stream.launch(1, len), len as u32);
        let (pinned, pinned_model) = &mut self.pinned;

        match self.random.u8(..40) {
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
}

#[test]
fn random_operations_on_several_streams_match_a_sequential_model() -> Result<()> {
    for device in unordered_devices() {
        for seed in 0..12 {
            println!("seed {seed} on {device:?}");
            let mut world = World {
                random: fastrand::Rng::with_seed(seed),
                // Up to more streams than one stream remembers having waited for.
                streams: (0..2 + seed * seed / 3)
                    .map(|_| device.new_stream())
                    .collect::<Result<_>>()?,
                buffers: (0..BUFFERS)
                    .map(|_| Ok((device.zeros(LEN)?, vec![0; LEN])))
                    .collect::<Result<_>>()?,
                pinned: (device.pinned(LEN)?, vec![0; LEN]),
                graph: None,
                device: device.clone(),
            };
            (0..1500).try_for_each(|_| world.step())?;
            for (buffer, model) in &world.buffers {
                assert_eq!(buffer.to_vec()?, *model);
            }
        }
    }
    Ok(())
}
