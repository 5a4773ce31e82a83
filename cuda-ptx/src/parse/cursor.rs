//! Reads words, numbers and punctuation. The parser asks for what it expects next.

use crate::error::Error;
use crate::ir::Operand;

pub(super) struct Cursor<'a> {
    text: &'a str,
    bytes: &'a [u8],
    /// The offset of the next byte.
    /// Always on a character boundary when a slice is taken, since words and quotes are ASCII.
    pub at: usize,
}

/// What [`Cursor::peek`] gives at the end of the text.
pub(super) const END: u8 = 0;

/// For each byte, whether an identifier may contain it.
static IN_IDENTIFIER: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0u8);
    while byte.is_ascii() {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'%' | b'_' | b'$');
        byte += 1;
    }
    table
};

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Cursor { text, bytes: text.as_bytes(), at: 0 }
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        let breaks = self.bytes[..self.at].iter().filter(|&&byte| byte == b'\n');
        Error { line: breaks.count() + 1, message: message.into() }
    }

    pub fn expected(&mut self, what: &str) -> Error {
        self.peek();
        let rest = self.text.get(self.at..).unwrap_or_default();
        let found: String = rest.chars().take_while(|c| !c.is_whitespace()).take(40).collect();
        if found.is_empty() {
            return self.error(format!("expected {what}, found the end of the text"));
        }
        self.error(format!("expected {what}, found `{}`", found.escape_debug()))
    }

    pub fn at_end(&mut self) -> bool {
        self.peek() == END && self.at == self.bytes.len()
    }

    /// Skips blanks and comments, and returns the next byte.
    pub fn peek(&mut self) -> u8 {
        while self.at < self.bytes.len() {
            match self.bytes[self.at] {
                b' ' | b'\t' | b'\n' | b'\r' => self.at += 1,
                b'/' if matches!(self.byte(1), b'/' | b'*') => self.skip_comment(),
                byte => return byte,
            }
        }
        END
    }

    fn skip_comment(&mut self) {
        if self.byte(1) == b'/' {
            return self.skip_line();
        }
        let len = self.bytes.len();
        self.at += 2;
        while self.at < len && (self.byte(0) != b'*' || self.byte(1) != b'/') {
            self.at += 1;
        }
        self.at = len.min(self.at + 2);
    }

    /// Skips blanks and comments, and returns the offset of the next byte.
    pub fn next_start(&mut self) -> usize {
        self.peek();
        self.at
    }

    fn byte(&self, ahead: usize) -> u8 {
        if self.at + ahead < self.bytes.len() { self.bytes[self.at + ahead] } else { END }
    }

    pub fn skip_line(&mut self) {
        let (bytes, len) = (self.bytes, self.bytes.len());
        while self.at < len && bytes[self.at] != b'\n' {
            self.at += 1;
        }
    }

    /// Consumes `byte` if it is next.
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        self.at += found as usize;
        found
    }

    pub fn expect(&mut self, byte: u8) -> Result<(), Error> {
        if self.eat(byte) { Ok(()) } else { Err(self.expected(&format!("`{}`", byte as char))) }
    }

    /// The text from the offset `start` to the cursor.
    pub fn since(&self, start: usize) -> &'a str {
        self.text.get(start..self.at).unwrap_or("")
    }

    /// Skips an identifier, and returns the byte after it.
    fn skip_identifier(&mut self) -> u8 {
        let (bytes, mut at) = (self.bytes, self.at);
        while at < bytes.len() {
            let byte = bytes[at];
            if !IN_IDENTIFIER[byte as usize] {
                self.at = at;
                return byte;
            }
            at += 1;
        }
        self.at = at;
        END
    }

    /// Skips an identifier with any `.x` and `::x` suffixes, and returns its offset.
    fn skip_dotted(&mut self) -> usize {
        self.peek();
        let start = self.at;
        loop {
            match self.skip_identifier() {
                b'.' if self.at > start => self.at += 1,
                b':' if self.at > start && self.byte(1) == b':' => self.at += 2,
                _ => return start,
            }
        }
    }

    /// An identifier with any `.x` and `::x` suffixes. Empty if none is next.
    pub fn dotted(&mut self) -> &'a str {
        let start = self.skip_dotted();
        self.since(start)
    }

    /// Skips what [`Cursor::name`] reads, and returns its offset.
    pub fn skip_name(&mut self) -> Result<usize, Error> {
        let start = self.skip_dotted();
        if start < self.at { Ok(start) } else { Err(self.expected("a name")) }
    }

    /// Like [`Cursor::dotted`], where an identifier must be next.
    pub fn name(&mut self) -> Result<&'a str, Error> {
        match self.skip_name() {
            Ok(start) => Ok(self.since(start)),
            Err(error) => Err(error),
        }
    }

    /// The word after a dot, if a dot is next.
    pub fn directive(&mut self) -> Option<&'a str> {
        if !self.eat(b'.') {
            return None;
        }
        let start = self.at;
        self.skip_identifier();
        Some(self.since(start))
    }

    pub fn integer(&mut self) -> Result<u64, Error> {
        match self.number() {
            Some(Operand::Int(value)) => Ok(value),
            _ => Err(self.expected("an integer")),
        }
    }

    /// An integer that fits in 32 bits.
    pub fn small_integer(&mut self) -> Result<u32, Error> {
        match self.integer()? {
            value @ 0..=0xffff_ffff => Ok(value as u32),
            value => Err(self.error(format!("{value} does not fit in 32 bits"))),
        }
    }

    /// A literal with an optional minus sign.
    pub fn number(&mut self) -> Option<Operand<'a>> {
        let negative = self.eat(b'-');
        let first = self.peek();
        if !first.is_ascii_digit() {
            return None;
        }
        let start = self.at;
        let mut value = 0;
        while let (digit @ b'0'..=b'9', 0..18) = (self.byte(0), self.at - start) {
            value = value * 10 + (digit - b'0') as u64;
            self.at += 1;
        }
        let has_more = matches!(self.byte(0), b'.' | b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z');
        let literal = if has_more || (first == b'0' && value != 0) {
            self.rare_number(start)?
        } else {
            Operand::Int(value)
        };
        Some(match literal {
            Operand::Int(value) if negative => Operand::Int(value.wrapping_neg()),
            Operand::F32(bits) if negative => Operand::F32(bits ^ 1 << 31),
            Operand::F64(bits) if negative => Operand::F64(bits ^ 1 << 63),
            literal => literal,
        })
    }

    /// Any literal other than a short decimal integer, which began at `start`.
    fn rare_number(&mut self, start: usize) -> Option<Operand<'a>> {
        if self.skip_identifier() == b'.' {
            self.at += 1;
            self.skip_identifier();
        }
        let word = self.since(start);
        let digits = word.trim_end_matches('U');
        let integer = |digits, radix| u64::from_str_radix(digits, radix).ok().map(Operand::Int);
        match digits.as_bytes() {
            [b'0', b'f' | b'F', ..] => u32::from_str_radix(&word[2..], 16).ok().map(Operand::F32),
            [b'0', b'd' | b'D', ..] => u64::from_str_radix(&word[2..], 16).ok().map(Operand::F64),
            [b'0', b'x' | b'X', ..] => integer(&digits[2..], 16),
            [b'0', b'b' | b'B', ..] => integer(&digits[2..], 2),
            _ if word.contains(['.', 'e', 'E']) => {
                if word.ends_with(['e', 'E']) && matches!(self.byte(0), b'+' | b'-') {
                    self.at += 1;
                    self.skip_identifier();
                }
                Some(Operand::F64(self.since(start).parse::<f64>().ok()?.to_bits()))
            }
            [b'0', ..] => integer(digits, 8),
            _ => integer(digits, 10),
        }
    }

    /// A quoted string, with `\\`, `\"` and octal escapes undone.
    pub fn string(&mut self) -> Result<String, Error> {
        self.expect(b'"')?;
        let mut bytes = Vec::new();
        loop {
            let (byte, len) = match self.bytes[self.at..] {
                [] | [b'\n', ..] => return Err(self.error("a string has no closing quote")),
                [b'"', ..] => break,
                [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                    ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), 4)
                }
                [b'\\', byte @ (b'\\' | b'"'), ..] => (byte, 2),
                [byte, ..] => (byte, 1),
            };
            bytes.push(byte);
            self.at += len;
        }
        self.at += 1;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Skips up to the first of `stops` that is outside brackets, or up to any `;`.
    pub fn skip_to(&mut self, stops: &[u8]) -> Result<(), Error> {
        let mut depth = 0usize;
        loop {
            match self.peek() {
                END => return Err(self.expected("the rest of the statement")),
                b';' => return Ok(()),
                byte @ (b',' | b'}') if depth == 0 && stops.contains(&byte) => return Ok(()),
                b'"' => {
                    self.string()?;
                    continue;
                }
                b'(' | b'[' | b'{' => depth += 1,
                b')' | b']' | b'}' => depth = depth.saturating_sub(1),
                _ => {}
            }
            self.at += 1;
        }
    }

    pub fn skip_statement(&mut self) -> Result<(), Error> {
        self.skip_to(&[])?;
        self.expect(b';')
    }
}
