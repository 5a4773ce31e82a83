//! The statements that use textures and surfaces.
//!
//! `texture` and `surface` belong to the image whose size varies, and `small_texture` and `small_surface` to one
//! of a fixed size. A launch decides how many dimensions they have.

use super::{Generator, emit};

/// The number of dimensions that the images mostly have, and another.
pub type Ranks = [usize; 2];

/// One of each pair is 3, because the simulator only warns about `tex1D` of a plane and `tex2D` of a line.
pub const RANKS: [Ranks; 4] = [[1, 3], [2, 3], [2, 3], [3, 2]];

pub const PARAMS: &str = ", .param .u64 texture, .param .u64 surface, .param .u64 small_texture, .param .u64 small_surface";

/// Gives its argument back.
const PASS_ON: &str = ".func (.param .b64 result) pass_on(.param .b64 handle) {
.reg .b64 %d; ld.param.b64 %d, [handle]; st.param.b64 [result], %d; ret;\n}\n";

impl Generator<'_, '_> {
    /// A register that mostly holds a handle of the kind `noun`.
    fn handle(&mut self, noun: &str) -> String {
        let own = self.scalar(64, noun);
        let other = match self.choices.below(24) {
            0..3 => self.scalar(64, &format!("small_{noun}")),
            3 => self.scalar(64, if noun == "texture" { "surface" } else { "texture" }),
            4 => self.constant(64, 0),
            5 => self.compute(64, "xor.b64", &format!("{own}, 64")),
            6 | 7 => {
                // Its number differs from launch to launch, so it does not stay there.
                emit!(self, "st.global.u64 [%slot+8], {own};");
                return self.compute(64, "atom.global.exch.b64", "[%slot+8], 0");
            }
            8 | 9 => {
                self.need(PASS_ON);
                emit!(self, "{{ .param .b64 sent; .param .b64 back; st.param.b64 [sent], {own};");
                emit!(self, "call (back), pass_on, (sent); ld.param.b64 {own}, [back]; }}");
                return own;
            }
            _ => return own,
        };
        let condition = self.condition();
        if self.choices.one_in(2) {
            emit!(self, "@{condition} mov.b64 {own}, {other};");
            return own;
        }
        self.compute(64, "selp.b64", &format!("{own}, {other}, {condition}"))
    }

    /// The column of a surface access, in bytes.
    fn column(&mut self, bytes: u32) -> String {
        let index = match !self.counters.is_empty() && self.choices.one_in(2) {
            true => self.stepping(32),
            false => self.small(32, 1),
        };
        let factor = if self.choices.one_in(16) { 1 } else { bytes };
        self.compute(32, "mul.lo.s32", &format!("{index}, {factor}"))
    }

    fn row(&mut self) -> String {
        if self.choices.one_in(6) { self.small(32, 0) } else { self.choices.below(2).to_string() }
    }

    /// Emits the operands of one instruction. Returns that, and any register with a result of it.
    fn prepare_use(&mut self, ranks: Ranks) -> (String, Option<String>) {
        let (is_texture, guard) = (self.choices.one_in(3), self.guard(7));
        let handle = self.handle(if is_texture { "texture" } else { "surface" });
        let [a, b, c, d] = [7; 4].map(|it| self.constant(32, it));
        if self.choices.one_in(12) {
            let opcode = if is_texture { "txq" } else { "suq" };
            return (format!("{guard}{opcode}.width.b32 {a}, [{handle}];"), Some(a));
        }
        let rank = ranks[usize::from(self.choices.one_in(24))];
        let (ty, bytes, data) = self.choices.pick(&[
            ("b8", 1, a.clone()),
            ("b32", 4, a.clone()),
            ("v2.b32", 8, format!("{a}, {b}")),
            ("v4.b32", 16, format!("{a}, {b}, {c}, {d}")),
        ]);
        let mut place = [self.column(bytes), self.row(), self.row(), "0".into()];
        if is_texture {
            place = place.map(|it| self.compute(32, "cvt.rn.f32.s32", &it));
        }
        let place = format!("[{handle}, {{{}}}]", place[..[1, 2, 4][rank - 1]].join(", "));
        if is_texture {
            return (
                format!("{guard}tex.{rank}d.v4.u32.f32 {{{a}, {b}, {c}, {d}}}, {place};"),
                Some(a),
            );
        }
        let form =
            format!("b.{rank}d.{ty}.{}", self.choices.pick(&["trap", "trap", "zero", "clamp"]));
        match self.choices.one_in(2) {
            true => (format!("{guard}sust.{form} {place}, {{{data}}};"), None),
            false => (format!("{guard}suld.{form} {{{data}}}, {place};"), Some(a)),
        }
    }

    /// One use of an image, or several with nothing between them, so that their checks are pending.
    pub fn use_images(&mut self, ranks: Ranks) {
        let uses: Vec<_> =
            (0..self.choices.pick(&[1, 1, 2, 3])).map(|_| self.prepare_use(ranks)).collect();
        uses.iter().for_each(|it| emit!(self, "{}", it.0));
        for result in uses.into_iter().filter_map(|it| it.1) {
            let value = self.convert(&result, 32, 64, 'u');
            emit!(self, "mad.lo.s64 %sum, %sum, 3, {value};");
        }
    }
}
