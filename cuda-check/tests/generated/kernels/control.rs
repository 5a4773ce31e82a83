//! Sequences of statements, branches, and the calls that the driver serves.

use super::{Generator, Object, emit};

const MAX_DEPTH: usize = 2;

/// The formats are `%d %s %d` and `%d %s`, and the text is `text`.
const PRINTF: &str =
    ".extern .func (.param .b32 n) vprintf(.param .b64 format, .param .b64 values);
.global .align 1 .b8 $str[9] = {37, 100, 32, 37, 115, 32, 37, 100, 0};
.global .align 1 .b8 $str1[6] = {37, 100, 32, 37, 115, 0};
.global .align 1 .b8 $str2[5] = {116, 101, 120, 116, 0};\n";
const ASSERT: &str =
    ".extern .func __assertfail(.param .b64 text, .param .b64 file, .param .b32 line,
    .param .b64 function, .param .b64 size);
.global .align 1 .b8 $str3[2] = {120, 0};\n";
/// Falls off its end unless its argument is below 4.
const PARTIAL: &str = ".func partial(.param .b32 number) {
.reg .b32 %r; .reg .pred %p; ld.param.b32 %r, [number]; setp.lt.u32 %p, %r, 4; @%p ret;
// falls off\n}\n";

impl Generator<'_, '_> {
    /// From one to `most` statements, whose addresses no later statement uses.
    pub fn statements(&mut self, most: i64) {
        let known = self.addresses.len();
        for _ in 0..self.choices.between(1, most) {
            self.statement();
        }
        self.addresses.truncate(known);
    }

    pub fn statement(&mut self) {
        let may_nest = self.depth < MAX_DEPTH;
        match self.choices.below(40) {
            0..6 if may_nest => self.branch(),
            6..8 if may_nest => self.counted_loop(),
            8 if may_nest => self.jump_table(),
            9..12 => self.burst(),
            12 | 13 => self.advance(),
            14 | 15 => self.assignment(),
            16 | 17 => self.async_copy(),
            18 | 19 => self.print(),
            20 => self.peek(),
            21 => self.named_access(),
            22 | 23 => self.stop(),
            24 => emit!(self, "bar.sync 0;"),
            25..29 if !self.jumps.is_empty() => {
                let (guard, label) = (self.guard(1), self.choices.pick(&self.jumps));
                emit!(self, "{guard}bra {label};");
            }
            _ => self.access(),
        }
    }

    fn nested(&mut self) {
        self.depth += 1;
        self.statements(2);
        self.depth -= 1;
    }

    /// An `if`, perhaps with an `else`. An address from before it is often used inside it and after it.
    fn branch(&mut self) {
        let (address, guard) = (self.some_address(), self.guard(1));
        let (other, end) = (self.name("$L"), self.name("$L"));
        if self.choices.one_in(3) {
            self.access_near(&address);
        }
        emit!(self, "{guard}bra {other};");
        self.access_near(&address);
        if self.choices.one_in(2) {
            self.nested();
        }
        emit!(self, "bra {end};\n{other}:");
        if self.choices.one_in(3) {
            self.nested();
        }
        emit!(self, "{end}:");
        self.access_near(&address);
    }

    fn jump_table(&mut self) {
        let cases: Vec<_> = (0..self.choices.between(2, 4)).map(|_| self.name("$L")).collect();
        let (table, index) = (self.name("$L"), self.small(32, 0));
        emit!(self, "{table}: .branchtargets {};\nbrx.idx {index}, {table};", cases.join(", "));
        for case in cases {
            emit!(self, "{case}: add.s64 %sum, %sum, 1;");
            if self.choices.one_in(3) {
                self.nested();
            }
        }
    }

    /// Ends some threads, in one way or another.
    fn stop(&mut self) {
        let guard = self.guard(1);
        match self.choices.below(5) {
            0 => emit!(self, "{guard}trap;"),
            1 => {
                self.need(ASSERT);
                let text = self.literal("$str3");
                emit!(self, "{{ .param .b64 text; .param .b32 line; .param .b64 size;");
                emit!(self, "st.param.b64 [text], {text}; st.param.b32 [line], 1;");
                emit!(self, "st.param.b64 [size], 1;");
                emit!(self, "{guard}call __assertfail, (text, text, line, text, size); }}");
            }
            2 => {
                self.need(PARTIAL);
                let number = self.small(32, 0);
                emit!(self, "{{ .param .b32 sent; st.param.b32 [sent], {number};");
                emit!(self, "call partial, (sent); }}");
            }
            _ => emit!(self, "{guard}{};", self.choices.pick(&["ret", "exit"])),
        }
    }

    fn literal(&mut self, name: &str) -> String {
        let address = self.compute(64, "mov.u64", name);
        self.compute(64, "cvta.global.u64", &address)
    }

    /// A `printf` whose format, string or last argument may be out of bounds.
    pub fn print(&mut self) {
        self.need(PRINTF);
        let mut format = self.literal("$str");
        if self.choices.one_in(2) {
            let other = match self.choices.one_in(2) {
                true => self.literal("$str1"),
                false => self.compute(64, "add.s64", &format!("{format}, 9")),
            };
            let condition = self.condition();
            format = self.compute(64, "selp.b64", &format!("{format}, {other}, {condition}"));
        }
        let (text, skipped) = (self.literal("$str2"), self.small(64, 0));
        // From further away, the simulator would print whatever object the address lands in.
        let skipped = self.compute(64, "cvt.s64.s16", &skipped);
        let text = self.compute(64, "add.s64", &format!("{text}, {skipped}"));
        let values = self.start_of(Object::Local, 64).register;
        emit!(self, "st.local.u32 [{values}], 7; st.local.u64 [{values}+8], {text};");
        let values = self.compute(64, "cvta.local.u64", &values);
        emit!(self, "{{ .param .b64 format; .param .b64 values; .param .b32 n;");
        emit!(self, "st.param.b64 [format], {format}; st.param.b64 [values], {values};");
        emit!(self, "call (n), vprintf, (format, values); }}");
    }
}
