//! The texture and surface objects of one device, by their handles.

use super::array::Array;
use super::description::Texture;
use std::collections::HashMap;
use std::fmt;

/// What a handle stands for.
#[derive(Clone, Copy)]
pub(crate) enum Object {
    Texture(Texture),
    Surface { address: u64, array: Array },
}

#[derive(Clone, Copy)]
pub(crate) enum ObjectKind {
    Texture,
    Surface,
}

impl Object {
    pub fn kind(&self) -> ObjectKind {
        match self {
            Object::Texture(_) => ObjectKind::Texture,
            Object::Surface { .. } => ObjectKind::Surface,
        }
    }
}

impl fmt::Display for ObjectKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            ObjectKind::Texture => "texture",
            ObjectKind::Surface => "surface",
        })
    }
}

/// As on a GPU, only the low 32 bits of a handle count.
#[derive(Default)]
pub(crate) struct Objects {
    by_handle: HashMap<u32, Object>,
    /// Handles count from 1, as a GPU's do. None is used again until they run out, so a stale one finds
    /// no object.
    issued: u64,
}

impl Objects {
    pub fn create(&mut self, object: Object) -> u64 {
        loop {
            self.issued += 1;
            let handle = self.issued as u32;
            if handle != 0 && !self.by_handle.contains_key(&handle) {
                self.by_handle.insert(handle, object);
                return handle.into();
            }
        }
    }

    pub fn destroy(&mut self, handle: u64) {
        self.by_handle.remove(&(handle as u32));
    }

    pub fn get(&self, handle: u64) -> Option<Object> {
        self.by_handle.get(&(handle as u32)).copied()
    }

    /// Whether the handle is or was that of an object.
    pub fn has_issued(&self, handle: u64) -> bool {
        (1..=self.issued).contains(&(handle as u32).into())
    }
}
