//! Reads of textures: checks that a read suits its texture, and loads the texels.
//!
//! The texels go through `access` as any other load does, so the race check and the check of
//! undefined values see them. `texture` has the arithmetic.

use super::batch::Batch;
use super::context::Interpreter;
use crate::error::FaultKind;
use crate::fault::Outcome;
use crate::lanes::{Lanes, first, lanes_where, members};
use crate::program::{Register, Source, TextureRead};
use crate::texture::{
    Footprint, Lookup, ObjectKind, PLANE_TAPS, Shape, Texel, Texture, VOLUME_TAPS,
};
use crate::undefined::low_bits;

impl Interpreter<'_, '_> {
    /// Runs `tex` or `tld4` for `lanes`, which may name different textures.
    #[inline(never)]
    pub(super) fn read_texture(&mut self, read: &TextureRead, lanes: Lanes) -> Outcome {
        self.for_each_handle(read.handle, lanes, |this, handle, lanes| {
            let texture = this.texture(first(lanes), handle)?;
            this.check_lookup(first(lanes), read, &texture)?;
            match texture.shape.dimensions() {
                3 => this.sample::<VOLUME_TAPS>(read, &texture, lanes),
                _ => this.sample::<PLANE_TAPS>(read, &texture, lanes),
            }
        })
    }

    /// Checks that the instruction suits the type of the texture's values, and its shape.
    fn check_lookup(&mut self, lane: usize, read: &TextureRead, texture: &Texture) -> Outcome {
        let mismatch = |what: &str, help: &str| {
            let message = format!("`{}` {what}", read.lookup.name());
            self.fault(lane, FaultKind::Texture, message).note(format!("help: {help}"))
        };
        let (named, own) = (read.lookup.dimensions(), texture.shape.dimensions());
        let wrong_geometry = |effect: &str| {
            mismatch(&format!("of a {own}-D texture{effect}"), &format!("read it with `tex{own}D`"))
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
            (Shape::Array { .. }, Lookup::Fetch { dimensions: 1 }) => {
                Err(wrong_geometry(" over an image, which gives zeros on a GPU"))
            }
            _ if (named == 3) != (own == 3) => Err(wrong_geometry(", which gives zeros on a GPU")),
            _ if read.wants_floats && !texture.returns_floats() => Err(mismatch(
                "reads floats from a texture of integers",
                "read an integer type, or sample 8-bit and 16-bit integers with `normalized_values`",
            )),
            _ if !read.wants_floats && texture.returns_floats() => Err(mismatch(
                "reads integers from a texture that returns floats",
                "read `float`, `float2` or `float4`",
            )),
            // The hardware takes 0 for a missing y, and a 1-D array for a plane with one row.
            _ if named != own => {
                let fault = wrong_geometry("");
                self.grid.warn(fault)
            }
            _ => Ok(()),
        }
    }

    /// Reads one texture for `lanes`.
    fn sample<const TAPS: usize>(
        &mut self,
        read: &TextureRead,
        texture: &Texture,
        lanes: Lanes,
    ) -> Outcome {
        let region = self.texel_region(texture.address, texture.bytes()).ok_or_else(|| {
            let owner = if let Shape::Array { .. } = texture.shape { "image" } else { "buffer" };
            self.freed(first(lanes), ObjectKind::Texture, owner)
        })?;
        let mut footprints = [Footprint::<TAPS>::EMPTY; 32];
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
