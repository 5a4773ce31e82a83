//! Pointers to the objects, by every route, and addresses within them.

use super::numbers::literal;
use super::{Bits, Generator, Object, emit};

/// Returns its argument.
const SAME: &str = ".func (.param .b64 result) same(.param .b64 pointer) {
.reg .b64 %d; ld.param.b64 %d, [pointer]; st.param.b64 [result], %d; ret;\n}\n";
/// Returns the pointer in a struct, which can stay in registers.
const MEMBER: &str = ".func (.param .b64 result) member(.param .align 16 .b8 pair[16]) {
.reg .b64 %d<2>; ld.param.v2.b64 {%d0, %d1}, [pair]; st.param.b64 [result], %d1; ret;\n}\n";
/// The same through the struct's address, for which it has to be in memory.
const ADDRESSED: &str = ".func (.param .b64 result) addressed(.param .align 16 .b8 pair[16]) {
.reg .b64 %d<2>; mov.b64 %d0, pair; ld.local.b64 %d1, [%d0+8]; st.param.b64 [result], %d1; ret;\n}\n";

#[derive(Clone)]
pub struct Pointer {
    pub register: String,
    pub bits: Bits,
    /// Such as `.global`, or nothing for a generic address.
    pub space: &'static str,
    /// What it may point into.
    pub objects: Vec<Object>,
    /// The address is a multiple of this.
    pub align: i64,
}

fn space_and_name(object: Object) -> (&'static str, &'static str) {
    match object {
        Object::Input => (".global", "input"),
        Object::Either => (".global", "either"),
        Object::Output => (".global", "output"),
        Object::Dynamic => (".shared", "dynamic"),
        Object::Shared => (".shared", "tile"),
        Object::Local => (".local", "depot"),
        Object::Constant => (".const", "constant"),
        Object::Variable => (".global", "variable"),
        Object::Fixed => (".global", "fixed"),
        Object::Struct => (".param", "fields"),
        Object::Image => unreachable!("an image has no address"),
    }
}

impl Generator<'_, '_> {
    /// The start of an object, in its own space.
    pub fn start_of(&mut self, object: Object, bits: Bits) -> Pointer {
        if !self.objects.contains(&object) {
            self.objects.push(object);
        }
        let (space, name) = space_and_name(object);
        let bits = if matches!(space, ".shared" | ".local") { bits } else { 64 };
        let register = match object {
            Object::Input | Object::Either | Object::Output => {
                let generic = self.scalar(64, name);
                self.compute(64, "cvta.to.global.u64", &generic)
            }
            _ => self.compute(bits, &format!("mov.u{bits}"), name),
        };
        Pointer { register, bits, space, objects: vec![object], align: 16 }
    }

    pub fn generic(&mut self, mut pointer: Pointer) -> Pointer {
        if !pointer.space.is_empty() {
            if self.choices.one_in(6) {
                pointer.register = self.apply(64, "add.s", pointer.register, 16);
            }
            let opcode = format!("cvta{}.u64", std::mem::take(&mut pointer.space));
            pointer.register = self.compute(64, &opcode, &pointer.register);
        }
        pointer
    }

    /// A pointer to one of the kernel's objects.
    pub fn pointer(&mut self) -> Pointer {
        let (object, route) = (self.choices.pick(&self.objects), self.choices.below(16));
        let bits = if route < 10 { self.bits() } else { 64 };
        let mut pointer = self.start_of(object, bits);
        if pointer.bits == 64 && self.choices.one_in(3) {
            pointer = self.generic(pointer);
        }
        // The simulator cannot tell a struct in memory from the local array beside it.
        let has_local = self.objects.contains(&Object::Local);
        let register = pointer.register.clone();
        match route {
            10 | 11 => return self.selected(pointer),
            12 if object != Object::Local => {
                // Inverted, or else the simulator would take it for a raw pointer with no limits.
                let hidden = self.compute(64, "not.b64", &register);
                emit!(self, "st.global.u64 [%slot+8], {hidden};");
                let loaded = self.compute(64, "ld.global.u64", "[%slot+8]");
                emit!(self, "st.global.u64 [%slot+8], 0;");
                pointer.register = self.compute(64, "not.b64", &loaded);
            }
            13 => pointer.register = self.pass(SAME, "same", 8, &register),
            14 => pointer.register = self.pass(MEMBER, "member", 16, &register),
            15 if !has_local => pointer.register = self.pass(ADDRESSED, "addressed", 16, &register),
            _ => {}
        }
        pointer
    }

    /// Either `first` or a pointer to some other object.
    fn selected(&mut self, mut first: Pointer) -> Pointer {
        let object = self.choices.pick(&self.objects);
        let mut second = self.start_of(object, 64);
        if first.space != second.space {
            (first, second) = (self.generic(first), self.generic(second));
        }
        let (a, b, condition) = (&first.register, &second.register, self.condition());
        match self.choices.one_in(2) {
            true => emit!(self, "selp.b64 {a}, {a}, {b}, {condition};"),
            false => emit!(self, "@{condition} mov.b64 {a}, {b};"),
        }
        first.objects.push(object);
        first
    }

    /// Passes a pointer through a function, at the end of a parameter of that many bytes.
    fn pass(&mut self, item: &'static str, name: &str, bytes: usize, pointer: &str) -> String {
        self.need(item);
        let declaration = if bytes == 8 { ".b64 sent" } else { ".align 16 .b8 sent[16]" };
        emit!(self, "{{ .param {declaration}; .param .b64 got;");
        emit!(self, "st.param.b64 [sent+{}], {pointer}; call (got), {name}, (sent);", bytes - 8);
        let result = self.compute(64, "ld.param.b64", "[got]");
        emit!(self, "}}");
        result
    }

    /// Adds an index to a pointer, in elements of `align` bytes.
    pub fn indexed(&mut self, pointer: Pointer, align: i64) -> Pointer {
        let (Pointer { register: base, bits, .. }, sign) = (&pointer, self.sign());
        let (bits, own) = (*bits, self.bits());
        let index = match self.counters.is_empty() || self.choices.one_in(5) {
            true => {
                let depth = self.choices.pick(&[0, 1, 1, 2]);
                self.small(own, depth)
            }
            false => self.stepping(own),
        };
        // A shift that cancels out, unless the index wraps around before it is extended.
        let (mut index, mut shift) = (index, 0);
        if (own, bits) == (32, 64) && self.choices.one_in(4) {
            let edge = if sign == 's' { 1 << 31 } else { self.choices.pick(&[1 << 31, 1 << 32]) };
            shift = edge - self.choices.between(1, 12);
            index = self.apply(32, "add.s", index, literal(32, shift));
        }
        let mut register = if (own, bits) == (32, 64) && self.choices.one_in(2) {
            self.compute(64, &format!("mad.wide.{sign}32"), &format!("{index}, {align}, {base}"))
        } else {
            let index = self.convert(&index, own, bits, sign);
            let offset = match self.choices.one_in(2) {
                true => self.apply(bits, "shl.b", index, align.ilog2()),
                false => self.apply(bits, "mul.lo.s", index, align),
            };
            self.apply(bits, "add.s", base.clone(), offset)
        };
        if shift != 0 {
            register = self.apply(64, "sub.s", register, shift * align);
        }
        Pointer { register, align, ..pointer }
    }

    /// A new address, which later statements may use too.
    pub fn address(&mut self) -> Pointer {
        let (pointer, align) = (self.pointer(), self.choices.pick(&[1, 1, 2, 4, 4, 4, 8, 16]));
        let address = self.indexed(pointer, align);
        self.addresses.push(address.clone());
        address
    }
}
