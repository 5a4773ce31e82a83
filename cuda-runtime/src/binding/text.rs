//! A string that constants can build.

/// The message of a constant's panic. A piece that does not fit is left out.
pub struct Text {
    bytes: [u8; 1024],
    len: usize,
}

impl Text {
    pub(super) const EMPTY: Text = Text { bytes: [0; 1024], len: 0 };

    pub(super) const fn words(mut self, pieces: &[&str]) -> Text {
        let mut index = 0;
        while index < pieces.len() {
            let piece = pieces[index].as_bytes();
            let (_, free) = self.bytes.split_at_mut(self.len);
            if let Some((target, _)) = free.split_at_mut_checked(piece.len()) {
                target.copy_from_slice(piece);
                self.len += piece.len();
            }
            index += 1;
        }
        self
    }

    pub(super) const fn number(self, value: usize) -> Text {
        let text = if value < 10 { self } else { self.number(value / 10) };
        text.words(&[["0", "1", "2", "3", "4", "5", "6", "7", "8", "9"][value % 10]])
    }

    /// Appends `1 byte` or `8 bytes`.
    pub(super) const fn size(self, bytes: usize) -> Text {
        self.number(bytes).words(&[if bytes == 1 { " byte" } else { " bytes" }])
    }

    /// The message.
    pub const fn as_str(&self) -> &str {
        match str::from_utf8(self.bytes.split_at(self.len).0) {
            Ok(text) => text,
            // Only whole strings are appended.
            Err(_) => "",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_piece_that_does_not_fit_is_left_out_whole() {
        let text = Text::EMPTY.size(1).words(&[", ", &"ß".repeat(600)]).size(1020).number(0);
        assert_eq!(text.as_str(), "1 byte, 1020 bytes0");
    }
}
