//! PTX's special registers.

use cuda_ptx::__private::Bounds;

/// The start of the shared memory that cooperative groups keep for tiles of several warps.
pub(crate) const TILE_SCRATCH: &str = "%reserved_smem_offset_1";
/// Its size: five barriers, the system's 12 bytes, and a word for each of 32 warps.
pub(crate) const TILE_SCRATCH_BYTES: u64 = 5 * 4 + 12 + 32 * 8;

/// The upper and the lower half of the address of a grid-wide sync's workspace.
pub(crate) const GRID_WORKSPACE: [&str; 2] = ["%envreg1", "%envreg2"];

const VECTORS: &str =
    "%tid %ntid %ctaid %nctaid %clusterid %nclusterid %cluster_ctaid %cluster_nctaid";
const SCALARS: &str = "WARP_SZ %laneid %warpid %nwarpid %smid %nsmid %gridid %lanemask_eq \
    %lanemask_le %lanemask_lt %lanemask_ge %lanemask_gt %clock %clock_hi %clock64 %globaltimer \
    %globaltimer_lo %globaltimer_hi %cluster_ctarank %cluster_nctarank %is_explicit_cluster \
    %dynamic_smem_size %total_smem_size %aggr_smem_size %reserved_smem_offset_1 %envreg1 %envreg2";

pub(crate) fn is_known(name: &str) -> bool {
    let (name, list) = match name.split_once('.') {
        Some((vector, "x" | "y" | "z")) => (vector, VECTORS),
        _ => (name, SCALARS),
    };
    list.split(' ').any(|it| it == name)
}

/// The greatest value that a special register can have in a kernel with these launch bounds.
pub(crate) fn maximum(name: &str, bounds: &Bounds) -> Option<u64> {
    let shape = bounds.required_block.or(bounds.max_block).unwrap_or([1024, 1, 1]);
    let threads = shape.into_iter().fold(1u64, |all, it| all.saturating_mul(it.max(1).into()));
    Some(match name {
        "%tid.x" | "%tid.y" | "%tid.z" => threads.min(1024) - 1,
        "%ntid.x" | "%ntid.y" | "%ntid.z" => threads.min(1024),
        "%ctaid.x" | "%nctaid.x" => i32::MAX as u64,
        "%laneid" => 31,
        _ => return None,
    })
}
