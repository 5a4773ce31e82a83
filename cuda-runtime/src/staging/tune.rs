//! The sizes that staging works with.
#![allow(dead_code)]
macro_rules! tunes { ($($f:ident $n:literal $d:literal $s:literal;)*) => {
pub(crate) struct Tune { $(pub $f: usize,)* }
#[inline]
pub(crate) fn tune() -> &'static Tune {
    static TUNE: std::sync::OnceLock<Tune> = std::sync::OnceLock::new();
    TUNE.get_or_init(|| Tune { $($f: std::env::var($n).ok().and_then(|v| v.parse().ok()).unwrap_or($d as usize) << $s,)* })
}}}
tunes! {
 packed_bytes "PACKED" 1024 10; mapped_bytes "MAPPED" 4096 10; inline_zeros "ZEROS" 16 10;
 min_piece "MIN_PIECE" 512 10; max_piece "MAX_PIECE" 4096 10; pieces "PIECES" 16 0;
 threads "THREADS" 14 0; block "BLOCK" 128 10; min_block "MIN_BLOCK" 16 10; split "SPLIT" 3 0; share "SHARE" 24 10;
 wake_from "WAKE" 512 10; linger_us "LINGER" 500 0; force "FORCE" 0 0;
 nt_in "NT_IN" 512 10; nt_out "NT_OUT" 2048 10; variant "VARIANT" 1 0; ahead "AHEAD" 2048 0; optimistic "OPTIMISTIC" 0 0;
}
