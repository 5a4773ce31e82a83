//! Turns text such as `ld.global.f32` into an opcode and modifiers.
//!
//! A module repeats a few hundred spellings very many times, so each is looked up in the keyword
//! tables once and then cached. The cache is direct-mapped: a collision replaces the older entry.
//! Without optimisation, that is several times faster than a `HashMap`.

use crate::ir::{Modifier, Opcode};
use std::sync::Arc;

const SLOTS: usize = 509;

struct Entry<'a> {
    text: &'a str,
    opcode: Opcode<'a>,
    modifiers: Arc<[Modifier<'a>]>,
}

/// The opcodes and modifiers of the spellings that were last looked up.
pub struct OpcodeCache<'a> {
    slots: [Option<Entry<'a>>; SLOTS],
}

impl Default for OpcodeCache<'_> {
    fn default() -> Self {
        OpcodeCache { slots: [const { None }; SLOTS] }
    }
}

impl<'a> OpcodeCache<'a> {
    /// The opcode and the modifiers that `text` spells.
    pub fn get(&mut self, text: &'a str) -> (Opcode<'a>, Arc<[Modifier<'a>]>) {
        let (mut hash, mut bytes) = (0usize, text.as_bytes());
        while let [byte, rest @ ..] = bytes {
            hash = (hash << 5) ^ (hash >> 24) ^ *byte as usize;
            bytes = rest;
        }
        let entry = match &mut self.slots[hash % SLOTS] {
            Some(entry) if entry.text == text => entry,
            slot => {
                let mut words = text.split('.');
                let opcode = Opcode::from_text(words.next().unwrap_or_default());
                let modifiers = words.map(|word| Modifier::of_instruction(opcode, word)).collect();
                slot.insert(Entry { text, opcode, modifiers })
            }
        };
        (entry.opcode, Arc::clone(&entry.modifiers))
    }
}
