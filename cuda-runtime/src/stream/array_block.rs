//! The CUDA array behind an `Image`, with the texture and surface objects that were made of it.

use std::sync::Mutex;

use crate::backend::{ArrayId, Backend, Object};
use crate::descriptor::{ArrayLayout, HandleKind, Sampling};
use crate::lock::lock;

pub(crate) struct ArrayBlock {
    pub id: ArrayId,
    pub layout: ArrayLayout,
    /// At most one for each `Sampling`, and one surface. They live as long as the array.
    pub objects: Mutex<Vec<ArrayObject>>,
}

pub(crate) struct ArrayObject {
    pub kind: HandleKind,
    /// The default for a surface.
    pub sampling: Sampling,
    /// The backend's handle.
    pub raw: u64,
    /// The handle that the program gets.
    pub public: u64,
}

impl ArrayBlock {
    /// # Safety
    ///
    /// Nothing uses the array or its objects afterwards, and no work in flight does.
    pub unsafe fn free(&self, backend: &dyn Backend) {
        let objects = std::mem::take(&mut *lock(&self.objects)).into_iter();
        let objects = objects.map(|ArrayObject { kind, raw, .. }| match kind {
            HandleKind::Texture => Object::Texture(raw),
            HandleKind::Surface => Object::Surface(raw),
        });
        for object in objects.chain([Object::Array(self.id)]) {
            // SAFETY: the caller vouches that it is unused.
            unsafe { backend.destroy(object) };
        }
    }
}
