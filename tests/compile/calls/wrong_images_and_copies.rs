use cuda_runtime::{Image, Pinned, Stream, Uchar3};

fn wrong(stream: &Stream, image: &mut Image<u8>, pinned: &mut Pinned<u8>, side: u16) {
    let _ = stream.image::<Uchar3>((4, 4));
    let _ = stream.image::<u8>((side, 4));
    let _ = stream.copy(&pinned[..16], &mut *image);
    let _ = stream.copy(&*image, &mut pinned[..16]);
}

fn main() {}
