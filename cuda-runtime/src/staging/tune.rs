//! The sizes that staging works with.

pub(super) struct Tune {
    pub packed_bytes: usize,
    pub mapped_bytes: usize,
    pub inline_zeros: usize,
    pub min_piece: usize,
    pub max_piece: usize,
    pub pieces: usize,
    pub threads: usize,
    pub block: usize,
    pub parallel_from: usize,
    pub linger_us: usize,
    pub force: usize,
    pub streaming: usize,
}

pub(super) fn tune() -> &'static Tune {
    static TUNE: std::sync::OnceLock<Tune> = std::sync::OnceLock::new();
    TUNE.get_or_init(|| {
        let get = |name: &str, default: usize| {
            std::env::var(format!("TUNE_{name}"))
                .ok()
                .and_then(|value| value.parse().ok())
                .unwrap_or(default)
        };
        Tune {
            packed_bytes: get("PACKED", 1024) << 10,
            mapped_bytes: get("MAPPED", 4096) << 10,
            inline_zeros: get("ZEROS", 64) << 10,
            min_piece: get("MIN_PIECE", 512) << 10,
            max_piece: get("MAX_PIECE", 4096) << 10,
            pieces: get("PIECES", 16),
            threads: get("THREADS", 8),
            block: get("BLOCK", 64) << 10,
            parallel_from: get("PARALLEL", 256) << 10,
            linger_us: get("LINGER", 500),
            force: get("FORCE", 0),
            streaming: get("STREAMING", 0),
        }
    })
}
