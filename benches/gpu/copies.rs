//! Times copies between a host slice and a device buffer, compared with cudarc.

use std::time::Duration;

use crate::measure::{check, count, medians, table};
use crate::{Bench, Outcome};

pub fn run(Bench { device, peer, .. }: &Bench) -> Outcome {
    table(&[
        "`f32` elements",
        "`upload`",
        "cudarc",
        "`copy_from_slice`",
        "cudarc",
        "`copy_to_slice`",
        "cudarc",
    ]);
    for len in [400, 16 << 10, 64 << 10, 256 << 10, 1 << 20, 4 << 20, 64 << 20] {
        let values: Vec<f32> = (0..len).map(|i| (i % 9973) as f32).collect();
        let (mut buffer, mut slice) = (device.zeros(len)?, peer.alloc_zeros(len)?);
        let up = medians(
            Duration::ZERO,
            [
                &mut || Ok(device.upload(&values).map(drop)?),
                &mut || Ok(peer.clone_htod(&values).and_then(|_slice| peer.synchronize())?),
                &mut || Ok(buffer.copy_from_slice(&values)?),
                &mut || {
                    Ok(peer.memcpy_htod(&values, &mut slice).and_then(|()| peer.synchronize())?)
                },
            ],
        )?;
        let (mut ours, mut theirs) = (vec![-1.0; len], vec![-1.0; len]);
        let down = medians(
            Duration::ZERO,
            [&mut || Ok(buffer.copy_to_slice(&mut ours)?), &mut || {
                Ok(peer.memcpy_dtoh(&slice, &mut theirs).and_then(|()| peer.synchronize())?)
            }],
        )?;
        check("`upload`", &device.upload(&values)?.to_vec()?, &values)?;
        check("`copy_from_slice` and `copy_to_slice`", &ours, &values)?;
        check("cudarc", &theirs, &values)?;
        let times: Vec<_> = up.iter().chain(&down).map(|time| format!("{time:.1}")).collect();
        println!("| {} | {} |", count(len), times.join(" | "));
    }
    Ok(())
}
