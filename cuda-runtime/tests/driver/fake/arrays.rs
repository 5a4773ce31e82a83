//! CUDA arrays, and their texture and surface objects.
//!
//! As with the driver, an object takes the lowest number that is free. An array's rows have padding,
//! so a copy that ignores the array's shape gives wrong bytes.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use crate::memory::{Kind, allocate, free, resolve};
use crate::{INVALID_VALUE, LIVE, attribute, setting};

const SURFACE_LDST: u32 = 2;
const TEXTURE_GATHER: u32 = 8;
const ROW_PADDING: usize = 3;

/// `CUDA_ARRAY3D_DESCRIPTOR`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Descriptor {
    extent: [usize; 3],
    format: u32,
    channels: u32,
    flags: u32,
}

/// One side of a `CUDA_MEMCPY3D`.
#[repr(C)]
struct Side {
    origin: [usize; 3],
    level: usize,
    kind: u32,
    host: *mut u8,
    device: u64,
    array: u64,
    reserved: usize,
    pitch: usize,
    height: usize,
}

#[repr(C)]
struct Memcpy {
    from: Side,
    to: Side,
    extent: [usize; 3],
}

/// The start of a `CUDA_RESOURCE_DESC` for an array.
#[repr(C)]
struct Resource {
    kind: u32,
    array: u64,
}

/// By the array's handle, which is the address of its memory.
static ARRAYS: Mutex<BTreeMap<u64, Descriptor>> = Mutex::new(BTreeMap::new());
/// Each object's array, and whether it is a surface.
static OBJECTS: Mutex<BTreeMap<u64, (u64, bool)>> = Mutex::new(BTreeMap::new());

impl Descriptor {
    /// The bytes of a row, the rows of a slice, and the slices.
    fn size(&self) -> [usize; 3] {
        let channel = match self.format {
            1 | 8 => 1,
            2 | 9 | 16 => 2,
            _ => 4,
        };
        let [width, height, depth] = self.extent;
        [width * channel * self.channels as usize, height.max(1), depth.max(1)]
    }

    fn is_valid(&self) -> bool {
        let fits = |flag, limit| {
            let limit = attribute(limit, 0).unwrap() as usize;
            self.flags & flag == 0 || self.extent.iter().all(|&size| size <= limit)
        };
        let is_plane = self.extent[1] > 0 && self.extent[2] == 0;
        fits(SURFACE_LDST, 55) && fits(TEXTURE_GATHER, 45) && (is_plane || self.flags & TEXTURE_GATHER == 0)
    }
}

impl Side {
    unsafe fn row(&self, y: usize, z: usize, bytes: usize) -> *mut u8 {
        let [x, y, z] = [self.origin[0], self.origin[1] + y, self.origin[2] + z];
        let offset = |pitch: usize, height: usize| {
            assert!(x + bytes <= pitch && y < height);
            (z * height + y) * pitch + x
        };
        match self.kind {
            1 => unsafe { self.host.add(offset(self.pitch, self.height)) },
            2 => resolve(self.device + offset(self.pitch, self.height) as u64, bytes),
            _ => {
                let [width, height, _] = ARRAYS.lock().unwrap()[&self.array].size();
                resolve(self.array + offset(width + ROW_PADDING, height) as u64, bytes)
            }
        }
    }
}

unsafe fn create_array(array: *mut u64, descriptor: Descriptor) -> u32 {
    if !descriptor.is_valid() {
        return INVALID_VALUE;
    }
    let [width, height, depth] = descriptor.size();
    let code = unsafe { allocate(array, (width + ROW_PADDING) * height * depth, Kind::Plain) };
    if code == 0 {
        ARRAYS.lock().unwrap().insert(unsafe { *array }, descriptor);
    }
    code
}

unsafe fn create_object(object: *mut u64, resource: &Resource, is_surface: bool) -> u32 {
    let flags = ARRAYS.lock().unwrap()[&resource.array].flags;
    assert!(resource.kind == 0 && (!is_surface || flags & SURFACE_LDST != 0));
    if let code @ 1.. = setting("OBJECT", 0) {
        return code;
    }
    let objects = &mut *OBJECTS.lock().unwrap();
    let number = (1..).find(|number| !objects.contains_key(number)).unwrap();
    objects.insert(number, (resource.array, is_surface));
    LIVE.fetch_add(1, Relaxed);
    unsafe { *object = number };
    0
}

fn destroy_object(object: u64, is_surface: bool) {
    assert_eq!(OBJECTS.lock().unwrap().remove(&object).expect("no such object").1, is_surface);
    LIVE.fetch_sub(1, Relaxed);
}

export! {
    cuArray3DCreate_v2(array: *mut u64, descriptor: &Descriptor) { create_array(array, *descriptor) }
    cuArrayDestroy(array: u64) {
        assert!(OBJECTS.lock().unwrap().values().all(|object| object.0 != array), "an object outlives its array");
        ARRAYS.lock().unwrap().remove(&array);
        free(array, Kind::Plain)
    }
    cuMemcpy3DAsync_v2(copy: &Memcpy) {
        let [bytes, height, depth] = copy.extent;
        for (y, z) in (0..depth).flat_map(|z| (0..height).map(move |y| (y, z))) {
            copy.to.row(y, z, bytes).copy_from(copy.from.row(y, z, bytes), bytes)
        }
        setting("COPY_3D", 0)
    }
    cuTexObjectCreate(texture: *mut u64, resource: &Resource) { create_object(texture, resource, false) }
    cuTexObjectDestroy(texture: u64) { destroy_object(texture, false) }
    cuSurfObjectCreate(surface: *mut u64, resource: &Resource) { create_object(surface, resource, true) }
    cuSurfObjectDestroy(surface: u64) { destroy_object(surface, true) }
    fakeLiveArrays() { ARRAYS.lock().unwrap().len() as u32 }
}
