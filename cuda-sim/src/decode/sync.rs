//! Barriers, fences, and what the lanes of a warp do together.

use super::access::take_scope;
use super::emitter::Emitter;
use super::modifiers::{PREDICATE, U32};
use crate::program::{
    Barrier, Collective, Exchange, Kind, Reduction, SINK, Shuffle, Special, Tally, ZERO,
};

pub(super) fn barrier(e: &mut Emitter<'_, '_>, is_bar: bool) -> Option<()> {
    let is_aligned = e.modifiers.take("aligned") || is_bar;
    if e.modifiers.take("warp") {
        e.modifiers.require("sync")?;
        let mask = e.source(e.operands.first()?, U32)?;
        let sync = Collective {
            exchange: Exchange::Sync,
            mask,
            sources: [ZERO; 3],
            result: SINK,
            predicate: SINK,
        };
        e.push(Kind::Collective(Box::new(sync)));
        return Some(());
    }
    if e.modifiers.take("cluster") {
        e.modifiers.take_any(&["release", "relaxed", "acquire"]);
        let waits = e.modifiers.choose(&[("wait", true), ("arrive", false)])?;
        e.push(if waits { Kind::ClusterWait } else { Kind::ClusterArrive });
        return Some(());
    }
    e.modifiers.take("cta");
    let operation = e.modifiers.take_any(&["sync", "arrive", "red"])?;
    let (tally, operands) = match (operation, e.operands) {
        ("red", [result, operands @ .., predicate]) => {
            let tally = e.modifiers.choose(&[
                ("popc", Tally::Count),
                ("and", Tally::All),
                ("or", Tally::Any),
            ])?;
            e.modifiers.take_integer()?;
            (Some((tally, e.source(predicate, PREDICATE)?, e.result(result)?)), operands)
        }
        ("red", _) => return None,
        (_, operands) => (None, operands),
    };
    let (id, threads) = match operands {
        [id] => (e.source(id, U32)?, None),
        [id, threads] => (e.source(id, U32)?, Some(e.source(threads, U32)?)),
        _ => return None,
    };
    let waits = operation != "arrive";
    e.push(Kind::Barrier(Box::new(Barrier { id, threads, waits, is_aligned, tally })));
    Some(())
}

pub(super) fn fence(e: &mut Emitter<'_, '_>) -> Option<()> {
    // A proxy fence orders the copy engines and textures, which run in step here or not at all.
    if e.modifiers.take("proxy") {
        e.modifiers.take_any(&["alias", "async"])?;
        e.modifiers.take_space();
        return Some(());
    }
    e.modifiers.take("mbarrier_init");
    e.modifiers.take_any(&["sc", "acq_rel", "acquire", "release"]);
    let scope = take_scope(e)?;
    e.push(Kind::Fence(scope));
    Some(())
}

pub(super) fn active_mask(e: &mut Emitter<'_, '_>) -> Option<()> {
    e.modifiers.require("b32")?;
    let result = e.result(e.operands.first()?)?;
    e.push(Kind::Special { result, which: Special::ActiveMask });
    Some(())
}

pub(super) fn collective(e: &mut Emitter<'_, '_>, mnemonic: &str) -> Option<()> {
    e.modifiers.require("sync")?;
    let ty = if mnemonic == "elect" { U32 } else { e.modifiers.take_integer()? };
    let (bits, is_signed) = (ty.bits, ty.is_signed());
    let (exchange, types): (_, &[_]) = match mnemonic {
        "shfl" => {
            let modes = [
                ("up", Shuffle::Up),
                ("down", Shuffle::Down),
                ("bfly", Shuffle::Butterfly),
                ("idx", Shuffle::Index),
            ];
            (Exchange::Shuffle(e.modifiers.choose(&modes)?), &[U32; 4])
        }
        "vote" => {
            let modes = [
                ("all", Exchange::All),
                ("any", Exchange::Any),
                ("uni", Exchange::Uniform),
                ("ballot", Exchange::Ballot),
            ];
            (e.modifiers.choose(&modes)?, &[PREDICATE, U32])
        }
        "match" => {
            let modes =
                [("any", Exchange::MatchAny { bits }), ("all", Exchange::MatchAll { bits })];
            (e.modifiers.choose(&modes)?, &[ty, U32])
        }
        "redux" => {
            let reduction = e.modifiers.choose(&[
                ("add", Reduction::Add),
                ("min", Reduction::Min { is_signed }),
                ("max", Reduction::Max { is_signed }),
                ("and", Reduction::And),
                ("or", Reduction::Or),
                ("xor", Reduction::Xor),
            ])?;
            (Exchange::Reduce(reduction), &[U32; 2])
        }
        _ => (Exchange::Elect, &[U32]),
    };
    let mut sources = e.sources(types)?;
    let mask = sources.pop()?;
    let sources = std::array::from_fn(|index| sources.get(index).copied().unwrap_or(ZERO));
    let [result, predicate] = e.result_pair(e.operands.first()?)?;
    e.push(Kind::Collective(Box::new(Collective { exchange, mask, sources, result, predicate })));
    Some(())
}
