//! PTX's special registers and predefined constants, such as `%tid.x`.

use crate::limits::{LIMITS, RESERVED_SHARED_BYTES};
use crate::memory::address::SHARED_SLOTS;
use crate::program::{RESERVED_SLOT, Special};

/// How a predefined name gets its value.
pub(super) enum Predefined {
    Constant(u64),
    Direct(Special),
    /// A function of a special value.
    Derived(Special, fn(u64) -> u64),
}

pub(super) fn look_up(name: &str) -> Option<Predefined> {
    if let Some(value) = constant(name) {
        return Some(Predefined::Constant(value));
    }
    let (which, derive): (_, fn(u64) -> u64) = match name {
        "%lanemask_eq" => (Special::Lane, |lane| 1 << lane),
        "%lanemask_lt" => (Special::Lane, |lane| !(!0 << lane)),
        "%lanemask_le" => (Special::Lane, |lane| !(!1 << lane)),
        "%lanemask_ge" => (Special::Lane, |lane| !0 << lane),
        "%lanemask_gt" => (Special::Lane, |lane| !1 << lane),
        "%envreg1" => (Special::GridBarrier, |address| address >> 32),
        "%clock_hi" | "%globaltimer_hi" => (Special::Clock, |time| time >> 32),
        _ => return direct(name).map(Predefined::Direct),
    };
    Some(Predefined::Derived(which, derive))
}

fn constant(name: &str) -> Option<u64> {
    let reserved = SHARED_SLOTS.address(RESERVED_SLOT);
    Some(match name {
        "WARP_SZ" => LIMITS.warp_size.into(),
        "%nsmid" => LIMITS.multiprocessors.into(),
        "%nwarpid" => (LIMITS.threads_per_multiprocessor / LIMITS.warp_size).into(),
        "%reserved_smem_offset_begin" | "%reserved_smem_offset_1" => reserved,
        "%reserved_smem_offset_end" => reserved + u64::from(RESERVED_SHARED_BYTES),
        _ => return None,
    })
}

fn direct(name: &str) -> Option<Special> {
    if let Some((vector, axis)) = name.split_once('.') {
        let axis = ["x", "y", "z"].iter().position(|name| *name == axis)?;
        return Some(match vector {
            "%tid" => Special::Thread(axis),
            "%ntid" => Special::BlockSize(axis),
            "%ctaid" => Special::Block(axis),
            "%nctaid" => Special::GridSize(axis),
            "%clusterid" => Special::Cluster(axis),
            "%nclusterid" => Special::ClusterCount(axis),
            "%cluster_ctaid" => Special::BlockInCluster(axis),
            "%cluster_nctaid" => Special::ClusterSize(axis),
            _ => return None,
        });
    }
    Some(match name {
        "%cluster_ctarank" => Special::ClusterRank,
        "%cluster_nctarank" => Special::ClusterBlocks,
        "%is_explicit_cluster" => Special::IsExplicitCluster,
        "%laneid" => Special::Lane,
        "%warpid" => Special::Warp,
        "%smid" => Special::Multiprocessor,
        "%clock" | "%clock64" | "%globaltimer" | "%globaltimer_lo" => Special::Clock,
        "%dynamic_smem_size" => Special::DynamicSharedBytes,
        "%total_smem_size" => Special::TotalSharedBytes,
        "%envreg2" => Special::GridBarrier,
        _ => return None,
    })
}
