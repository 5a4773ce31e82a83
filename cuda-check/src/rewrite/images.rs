//! Emits the checks of a texture or surface instruction, and the details of their failure.
//!
//! In a failure's record, the object is the parameter, or none if the handle was no parameter. Its three words are
//! `x | y << 32`, the image's first word, and `z | depth << 32 | rank << 48 | bytes of a texel << 56`.

use cuda_ptx::__private::{BoundaryMode, Guard, Instruction, Operand, Type};

use super::failure::NO_OBJECT;
use super::writer::{Details, Writer};
use crate::code::Width::Narrow;
use crate::code::{address, int, register, unless};
use crate::known::Transfer;
use crate::plan::{ImageUse, RankCheck};

/// A use of an image, with its operands in registers that nothing else assigns.
pub(super) struct ImageCheck<'p, 'a> {
    image: &'p ImageUse,
    /// `None` if the handle is known.
    handle: Option<Operand<'a>>,
    /// Only those of a surface.
    coordinates: Vec<Operand<'a>>,
}

/// The image that a handle stands for, in registers of 32 bits.
struct Chosen<'a> {
    /// The index of its parameter. `NO_OBJECT` if it has none, and the rest then means nothing.
    object: Operand<'a>,
    /// The bytes of a row, the height and the depth.
    extents: [Operand<'a>; 3],
    /// `rank | bytes of a texel << 8`
    format: Operand<'a>,
}

impl<'w, 'a> Writer<'w, '_, 'a> {
    /// Gives `instruction` the very operands that its check will look at.
    pub(super) fn bind_image(
        &mut self,
        image: &'w ImageUse,
        instruction: &mut Instruction<'a>,
    ) -> ImageCheck<'w, 'a> {
        let access = &image.access;
        let own = self.code.compute(Type::B64, "mov.b64", &[register(access.handle)]);
        let used = self.parameter_for(image, own);
        let mut coordinates = Vec::new();
        match &mut instruction.operands[access.operand] {
            Operand::Coordinates(items) => {
                items[0] = register(used);
                let count = access.transfer.and(access.rank).unwrap_or(0);
                for item in &mut items[1..=count as usize] {
                    *item = self.code.copy(Narrow, item.clone());
                    coordinates.push(item.clone());
                }
            }
            query => *query = address(used, 0),
        }
        ImageCheck { image, handle: (!image.is_known).then(|| register(own)), coordinates }
    }

    /// The candidate that equals `handle`, or else the last one.
    ///
    /// An instruction never gets `handle` itself, because the assembler may run it ahead of its check, as it does
    /// `txq` and `suq`. A sole candidate is also the same in all lanes, which saves a loop over them.
    fn parameter_for(&mut self, image: &ImageUse, handle: u32) -> u32 {
        let (last, others) = image.candidates.split_last().expect("a use has a candidate");
        let last = self.load_param(last.param, 0);
        others.iter().fold(last, |chosen, candidate| {
            let param = register(self.load_param(candidate.param, 0));
            let is_it = self.code.test("setp.eq.u64", &[register(handle), param.clone()]);
            self.code.compute(Type::B64, "selp.b64", &[param, register(chosen), register(is_it)])
        })
    }

    fn choose(&mut self, check: &ImageCheck<'_, 'a>) -> Chosen<'a> {
        let (mut object, mut words) = (int(NO_OBJECT), None);
        for candidate in check.image.candidates.iter().rev() {
            let (index, own) = (int(candidate.param as i64), self.image_words(candidate.slot));
            let Some(handle) = &check.handle else {
                (object, words) = (index, Some(own));
                break;
            };
            let param = register(self.load_param(candidate.param, 0));
            let is_it = register(self.code.test("setp.eq.u64", &[handle.clone(), param]));
            object = self.code.narrow("selp.b32", &[index, object, is_it.clone()]);
            words = Some(words.map_or(own, |others: [u32; 2]| {
                [0, 1].map(|it| {
                    let sources = [register(own[it]), register(others[it]), is_it.clone()];
                    self.code.compute(Type::B64, "selp.b64", &sources)
                })
            }));
        }
        let [[width, height], [depth, format]] =
            words.expect("a use has a candidate").map(|word| {
                let halves = [Type::B32; 2].map(|it| register(self.code.new_register(it)));
                self.code.emit("mov.b64", &[Operand::Vector(halves.to_vec()), register(word)]);
                halves
            });
        Chosen { object, extents: [width, height, depth], format }
    }

    fn has_rank(&mut self, chosen: &Chosen<'a>, rank: u32) -> u32 {
        let own = self.code.narrow("and.b32", &[chosen.format.clone(), int(0xff)]);
        self.code.test("setp.eq.u32", &[own, int(rank.into())])
    }

    /// Whether the use may go ahead.
    pub(super) fn image_holds(&mut self, check: &ImageCheck<'_, 'a>) -> u32 {
        let (ImageUse { access, rank_check, .. }, chosen) = (check.image, self.choose(check));
        let mut tests = Vec::new();
        if check.handle.is_some() {
            tests.push(self.code.test("setp.ne.s32", &[chosen.object.clone(), int(NO_OBJECT)]));
        }
        if let (Some(rank), RankCheck::InPlace) = (access.rank, rank_check) {
            tests.push(self.has_rank(&chosen, rank));
        }
        if let Some(Transfer { bytes, mode, .. }) = access.transfer {
            let (mask, mut extents) = (i64::from(bytes) - 1, chosen.extents);
            // A misaligned access faults in every mode, even outside the image.
            let low = self.code.narrow("and.b32", &[check.coordinates[0].clone(), int(mask)]);
            tests.push(self.code.below(Narrow, low, int(1)));
            // In the other modes the hardware keeps to the image, also where an access is wider than a texel.
            if mode == BoundaryMode::Trap {
                // An aligned access fits if it starts in front of the row's last multiple of its size.
                extents[0] = self.code.narrow("and.b32", &[extents[0].clone(), int(!mask)]);
                let pairs = check.coordinates.iter().zip(extents);
                tests.extend(pairs.map(|(at, end)| self.code.below(Narrow, at.clone(), end)));
            }
        }
        let all = tests.into_iter().fold(None, |all, it| Some(self.code.both(all, it)));
        all.expect("a use with a check has a test")
    }

    /// Emits a check of the image's number of dimensions, for a use whose handle is known.
    pub(super) fn require_rank(&mut self, image: &ImageUse) {
        let check = ImageCheck { image, handle: None, coordinates: Vec::new() };
        let chosen = self.choose(&check);
        let holds = self.has_rank(&chosen, image.access.rank.expect("a query has no such check"));
        self.fail_image(unless(holds), &check);
    }

    /// Fails where `guard` holds.
    pub(super) fn fail_image(&mut self, guard: Option<Guard>, check: &ImageCheck<'_, 'a>) {
        let site = self.tables.image_site(self.flat.lines[check.image.at], &check.image.access);
        let label = self.put_aside(|this| {
            let Chosen { object: index, extents: [width, height, depth], format } =
                this.choose(check);
            let Details { site: number, object, offset, readable, writable } = this.details;
            this.set(number, int(site as i64));
            this.set(object, index);
            let [x, y, z] = [0, 1, 2].map(|axis| {
                this.code.copy(Narrow, check.coordinates.get(axis).cloned().unwrap_or(int(0)))
            });
            let rest = this.code.narrow("mad.lo.u32", &[format, int(1 << 16), depth]);
            for (to, halves) in
                [(offset, [x, y]), (readable, [width, height]), (writable, [z, rest])]
            {
                this.set(to, Operand::Vector(halves.to_vec()));
            }
            this.branch_to_record();
        });
        self.code.branch(guard, label);
    }
}
