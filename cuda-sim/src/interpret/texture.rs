//! Reads of textures: finds the texture behind a handle, and loads its texels.
//!
//! The texels go through `access` as any other load does, so the race check and the check of
//! undefined values see them. `texture` has the arithmetic.

use super::batch::Batch;
use super::context::Interpreter;
use crate::bounds::{Region, Storage};
use crate::error::FaultKind;
use crate::fault::Outcome;
use crate::lanes::{Lanes, first, lanes_where, members};
use crate::program::{Register, Source, TextureRead};
use crate::texture::{Footprint, Lookup, Object, Shape, TAPS, Texel, Texture};
use crate::undefined::low_bits;

impl Interpreter<'_, '_> {
    /// Runs `tex` or `tld4` for `lanes`, which may name different textures.
    #[inline(never)]
    pub(super) fn read_texture(&mut self, read: &TextureRead, mut lanes: Lanes) -> Outcome {
        let handles = *self.warp.row(self.program, read.handle);
        while lanes != 0 {
            let (lane, handle) = (first(lanes), handles[first(lanes)]);
            let alike = lanes_where(lanes, |it| handles[it] == handle);
            let texture = self.texture(lane, handle)?;
            self.check_lookup(lane, read, &texture)?;
            self.sample(read, &texture, alike)?;
            lanes &= !alike;
        }
        Ok(())
    }

    /// Runs `txq` for `lanes`.
    #[inline(never)]
    pub(super) fn read_texture_size(
        &mut self,
        result: Register,
        handle: Source,
        axis: usize,
        lanes: Lanes,
    ) -> Outcome {
        for lane in members(lanes) {
            let size =
                self.texture(lane, self.warp.row(self.program, handle)[lane])?.shape.extent();
            self.warp.registers[result as usize][lane] = size[axis].into();
        }
        Ok(())
    }

    fn texture(&self, lane: usize, handle: u64) -> Outcome<Texture> {
        let textures = &self.grid.memory.objects;
        textures.get(handle).and_then(|it| if let Object::Texture(texture) = it { Some(texture) } else { None }).ok_or_else(|| {
            let (message, help) = if textures.has_issued(handle) {
                (format!("use of the texture {handle}, which has been destroyed"),
                 "help: keep the `Texture` alive until the last launch or graph that uses its handle")
            } else {
                (format!("use of {handle:#x} as a texture, but no texture of this device has that handle"),
                 "help: pass the `handle()` of a `Texture`")
            };
            self.fault(lane, FaultKind::Texture, message).note(help)
        })
    }

    /// Checks that the instruction suits the type of the texture's values, and its shape.
    fn check_lookup(&mut self, lane: usize, read: &TextureRead, texture: &Texture) -> Outcome {
        let mismatch = |what: &str, help: &str| {
            let message = format!("`{}` {what}", read.lookup.name());
            self.fault(lane, FaultKind::Texture, message).note(format!("help: {help}"))
        };
        match (texture.shape, read.lookup) {
            (Shape::Linear { .. }, lookup) if lookup != (Lookup::Fetch { dimensions: 1 }) => {
                Err(mismatch(
                    "of a 1-D texture over a buffer",
                    "read it with `tex1Dfetch`, or make it with `texture_2d`",
                ))
            }
            (Shape::Pitched { .. }, Lookup::Fetch { dimensions: 1 }) => Err(mismatch(
                "of a 2-D texture, which gives zeros on a GPU",
                "read it with `tex2D`, or make it with `texture`",
            )),
            _ if read.wants_floats && !texture.returns_floats() => Err(mismatch(
                "reads floats from a texture of integers",
                "read an integer type, or sample 8-bit and 16-bit integers with `normalized_values`",
            )),
            _ if !read.wants_floats && texture.returns_floats() => Err(mismatch(
                "reads integers from a texture that returns floats",
                "read `float`, `float2` or `float4`",
            )),
            // The hardware takes 0 for the missing coordinate.
            (Shape::Pitched { .. }, Lookup::Sample { dimensions: 1 }) => {
                let fault = mismatch("of a 2-D texture", "read it with `tex2D`");
                self.grid.warn(fault)
            }
            _ => Ok(()),
        }
    }

    /// The memory of a texture. Whatever the launch's arguments, a read may touch all of it.
    fn texture_region(&self, lane: usize, texture: &Texture) -> Outcome<Region> {
        let (memory, start) = (&*self.grid.memory, texture.address);
        let (index, _) = memory.locate(start, texture.bytes()).map_err(|_| {
            let message = "read of a texture whose buffer has been freed".to_owned();
            self.fault(lane, FaultKind::OutOfBounds, message)
                .note("help: keep the buffer alive for as long as kernels read the texture")
        })?;
        Ok(Region::new(
            start..start + texture.bytes(),
            memory.allocations[index].address,
            Storage::Global(index),
        ))
    }

    /// Reads one texture for `lanes`.
    fn sample(&mut self, read: &TextureRead, texture: &Texture, lanes: Lanes) -> Outcome {
        let region = self.texture_region(first(lanes), texture)?;
        let mut footprints = [Footprint::default(); 32];
        for lane in members(lanes) {
            let place = read.coordinates.map(|it| self.warp.row(self.program, it)[lane] as u32);
            footprints[lane] = texture.footprint(read.lookup, place);
        }
        read.results.iter().for_each(|&result| self.warp.undefined.define(result, lanes));
        let mut texels = [[Texel::default(); 32]; TAPS];
        for (tap, texels) in texels.iter_mut().enumerate() {
            let offset = |lane: usize| footprints[lane].offsets[tap];
            let lanes = lanes_where(lanes, |it| offset(it).is_some());
            if lanes == 0 {
                continue;
            }
            // Whole words keep the race check's memory small where the channels are bytes.
            let len = texture.texel_bytes().min(4);
            for start in (0..texture.texel_bytes()).step_by(len) {
                let address = |lane| texture.address + offset(lane).unwrap_or(0) + start as u64;
                let (access, addresses) =
                    (&read.loads[len.ilog2() as usize], &std::array::from_fn(address));
                self.execute(&Batch { access, addresses, len, lanes, region })
                    .map_err(|fault| self.explain(fault, region.storage))?;
                let (word, bytes) = (access.elements[0].result, texture.channel.bytes());
                for byte in (0..len).step_by(bytes) {
                    let (channel, mask) =
                        ((start + byte) / bytes, low_bits(8 * bytes) << (8 * byte));
                    let row = &self.warp.registers[word as usize];
                    members(lanes).for_each(|lane| {
                        texels[lane][channel] = ((row[lane] & mask) >> (8 * byte)) as u32
                    });
                    if let Some(index) = read.lookup.result_of(tap, channel) {
                        self.pass_undefined(word, mask, read.results[index], lanes);
                    }
                }
                self.warp.undefined.define(word, lanes);
            }
        }
        for lane in members(lanes) {
            let texels = std::array::from_fn(|tap| texels[tap][lane]);
            let values = texture.results(read.lookup, &texels, footprints[lane].weights);
            for (result, value) in read.results.into_iter().zip(values) {
                self.warp.registers[result as usize][lane] = value.into();
            }
        }
        Ok(())
    }

    /// Makes `result` undefined where any of the bits `mask` of `word` is.
    fn pass_undefined(&mut self, word: Register, mask: u64, result: Register, lanes: Lanes) {
        let (undefined, word) = (&mut self.warp.undefined, Source::Register(word));
        for lane in members(undefined.lanes(word) & lanes) {
            if let Some(shadow) = undefined.get(word, lane).filter(|it| it.bits & mask != 0) {
                undefined.set(result, lane, Some(shadow.computed()));
            }
        }
    }
}
