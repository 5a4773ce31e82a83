//! What a program tells `cargo cuda profile` about the kernels that it loads on a GPU.

use std::fs;
use std::path::Path;

use cuda_runtime::__private::{LISTING_VARIABLE, Listing};
use cuda_runtime::Device;

use crate::copy;
use crate::harness::with_fake;

#[test]
fn each_loaded_kernel_is_listed_once_with_its_ptx() {
    let folder = concat!(env!("CARGO_TARGET_TMPDIR"), "/listing");
    let _ = fs::remove_dir_all(folder);
    fs::create_dir_all(folder).unwrap();
    with_fake(&[(LISTING_VARIABLE, folder)], || {
        let device = Device::gpu(0)?;
        let (mut to, from) = (device.zeros::<u8>(1)?, device.zeros::<u8>(1)?);
        (0..2).try_for_each(|_| copy::<u8>(device.launch(1, 1), &mut to, &from, 1))
    });
    let [Listing { ptx, kernels }] = &Listing::read(Path::new(folder)).unwrap()[..] else {
        panic!("there is not one module");
    };
    assert_eq!(
        (&ptx[..], &kernels[..]),
        (".entry copy() { ret; }", &[("copy".into(), "copy".into())][..])
    );
}
