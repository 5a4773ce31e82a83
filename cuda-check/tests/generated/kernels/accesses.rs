//! The statements that access memory.

use super::pointers::Pointer;
use super::{Generator, Object, emit};

/// Reads the word of a struct that its first word names.
const PEEK: &str = ".func peek(.param .align 8 .b8 words[32]) {
.reg .b64 %d<3>; .reg .b32 %r; ld.param.b64 %d0, [words]; mov.b64 %d1, words;
mad.lo.s64 %d2, %d0, 4, %d1; ld.local.b32 %r, [%d2]; ret;\n}\n";

impl Pointer {
    fn may_be(&self, objects: &[Object]) -> bool {
        self.objects.iter().any(|it| objects.contains(it))
    }
}

impl Generator<'_, '_> {
    /// An earlier address, or a new one.
    pub fn some_address(&mut self) -> Pointer {
        match self.addresses.is_empty() || self.choices.one_in(3) {
            true => self.address(),
            false => self.choices.pick(&self.addresses),
        }
    }

    /// One access, or several that are neighbours.
    pub fn access(&mut self) {
        if let Some(ranks) = self.ranks.filter(|_| !self.choices.one_in(4)) {
            return self.use_images(ranks);
        }
        let address = self.some_address();
        for _ in 0..self.choices.pick(&[1, 1, 2, 3]) {
            self.access_near(&address);
        }
    }

    pub fn access_near(&mut self, address: &Pointer) {
        use Object::{Constant, Dynamic, Fixed, Input, Local, Shared, Struct};
        let Pointer { register, space, align, .. } = address;
        let bytes = (align >> self.choices.pick(&[0, 0, 0, 1, 2])).max(1);
        let offset = bytes * self.choices.pick(&[0, 0, 0, 0, 0, 1, 1, 1, 2, 3, 4, -1]);
        let (place, guard) = (format!("[{register}+{offset}]"), self.guard(7));
        let writes = match *space {
            ".const" | ".param" => false,
            _ if address.may_be(&[Input, Constant, Fixed, Struct]) => self.choices.one_in(8),
            _ => self.choices.one_in(2),
        };
        let (lanes, bits) = match bytes {
            16 => self.choices.pick(&[(2, 64), (4, 32)]),
            8 => self.choices.pick(&[(1, 64), (2, 32)]),
            _ => (1, 8 * bytes as u32),
        };
        let values: Vec<_> = (0..lanes).map(|_| self.register(bits.max(32))).collect();
        let (ty, list) = match lanes {
            1 => (format!("u{bits}"), values[0].clone()),
            _ => (format!("v{lanes}.u{bits}"), format!("{{{}}}", values.join(", "))),
        };
        let number = self.choices.between(1, 99);
        if writes || !guard.is_empty() {
            values.iter().for_each(|it| emit!(self, "mov.b{} {it}, {number};", bits.max(32)));
        }
        if !writes {
            emit!(self, "{guard}ld{space}.{ty} {list}, {place};");
            // Shared and local memory start with no certain contents.
            if !address.may_be(&[Shared, Dynamic, Local]) {
                let value = self.convert(&values[lanes - 1], bits.max(32), 64, 'u');
                emit!(self, "mad.lo.s64 %sum, %sum, 3, {value};");
            }
            return;
        }
        let is_atomic = bytes >= 4 && lanes == 1 && !address.may_be(&[Local, Constant, Struct]);
        match self.choices.below(6) {
            0 if is_atomic => emit!(self, "{guard}red{space}.or.b{bits} {place}, {number};"),
            1 if is_atomic => {
                emit!(self, "{guard}atom{space}.or.b{bits} {list}, {place}, {number};")
            }
            2 | 3 if bytes == 8 && *space == ".shared" => {
                emit!(self, "{guard}mbarrier.init.shared.b64 {place}, 1;");
            }
            _ => emit!(self, "{guard}st{space}.{ty} {place}, {list};"),
        }
    }

    /// Accesses through several addresses with nothing between them, so that their checks are pending.
    pub fn burst(&mut self) {
        let addresses: Vec<_> = (0..self.choices.between(2, 3)).map(|_| self.address()).collect();
        for _ in 0..self.choices.between(2, 5) {
            if let Some(ranks) = self.ranks.filter(|_| self.choices.one_in(2)) {
                self.use_images(ranks);
            }
            let address = self.choices.pick(&addresses);
            self.access_near(&address);
        }
    }

    /// Changes an address in its register.
    pub fn advance(&mut self) {
        let (Pointer { register, bits, align, .. }, guard) = (self.some_address(), self.guard(3));
        let step = align * self.choices.pick(&[1, 1, 2, -1]);
        emit!(self, "{guard}add.s{bits} {register}, {register}, {step};");
    }

    /// An access by a variable's name.
    pub fn named_access(&mut self) {
        let places = [
            (Object::Struct, "param", "fields"),
            (Object::Shared, "shared", "tile"),
            (Object::Local, "local", "depot"),
            (Object::Constant, "const", "constant"),
        ];
        let (object, space, name) = self.choices.pick(&places);
        if object != Object::Local || self.objects.contains(&object) {
            self.objects.push(object);
            let offset = 4 * self.choices.between(0, 5);
            self.compute(32, &format!("ld.{space}.u32"), &format!("[{name}+{offset}]"));
        }
    }

    pub fn async_copy(&mut self) {
        let (bytes, bits) = (self.choices.pick(&[4, 8, 16]), self.bits());
        let to = self.choices.pick(&[Object::Shared, Object::Dynamic]);
        let from = self.choices.pick(&[Object::Input, Object::Either]);
        let [to, from] = [to, from].map(|object| {
            let start = self.start_of(object, bits);
            self.indexed(start, bytes).register
        });
        let size = match self.choices.below(3) {
            0 => String::new(),
            1 => format!(", {}", self.choices.between(0, bytes)),
            _ => format!(", {}", self.small(32, 0)),
        };
        let guard = self.guard(5);
        emit!(self, "{guard}cp.async.ca.shared.global [{to}], [{from}], {bytes}{size};");
        emit!(self, "cp.async.wait_all;");
    }

    /// Calls a function that indexes its parameter.
    pub fn peek(&mut self) {
        self.need(PEEK);
        let index = self.small(64, 0);
        emit!(self, "{{ .param .align 8 .b8 sent[32]; st.param.b64 [sent], {index};");
        emit!(self, "call peek, (sent); }}");
    }
}
