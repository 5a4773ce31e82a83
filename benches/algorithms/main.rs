//! Whole-buffer algorithms beside CUB, PyTorch and CuPy: `cargo bench --bench algorithms [-- ROW...]`.
//!
//! Every side is timed in the same way. With the device idle, two events enclose one call that only
//! enqueues, so the host's time to launch is included. A figure is the median of many such calls,
//! after a warm-up, and every side checks its result.

mod library;
mod measure;
mod operations;
mod peers;

use cuda_runtime::{Device, f16};

use peers::Peers;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

const LENGTHS: [(&str, usize); 3] = [("1 Ki", 1 << 10), ("1 Mi", 1 << 20), ("64 Mi", 1 << 26)];

struct Row {
    /// The peers know the row by the same name.
    name: &'static str,
    /// Gives the time in µs for this many elements.
    time: fn(&Device, usize) -> Outcome<f64>,
    /// The program that times the row's peers.
    peers: Peers,
    /// The bytes of each element's input and output.
    bytes: usize,
}

const ROWS: &[Row] = &[
    Row { name: "sum", time: operations::sum, peers: Peers::Cub, bytes: 4 },
    Row { name: "scan", time: operations::scan, peers: Peers::Cub, bytes: 8 },
    Row { name: "filter", time: operations::filter, peers: Peers::Cub, bytes: 6 },
    Row { name: "sort", time: library::sort, peers: Peers::Cub, bytes: 8 },
    Row { name: "sort-pairs", time: library::sort_pairs, peers: Peers::Cub, bytes: 16 },
    Row { name: "map-f32", time: operations::map::<f32>, peers: Peers::Python, bytes: 16 },
    Row { name: "map-f16", time: operations::map::<f16>, peers: Peers::Python, bytes: 8 },
    Row { name: "map-u8", time: operations::map::<u8>, peers: Peers::Python, bytes: 4 },
    Row { name: "dot", time: operations::dot, peers: Peers::Python, bytes: 8 },
    Row { name: "uniform", time: library::uniform, peers: Peers::Python, bytes: 4 },
];

fn main() -> Outcome {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    let names: Vec<_> = ROWS.iter().map(|row| row.name).collect();
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        return Err(format!("there is no row `{unknown}`: choose from {}", names.join(", ")).into());
    }
    let is_wanted = |row: &&Row| wanted.is_empty() || wanted.iter().any(|name| name == row.name);
    let rows: Vec<_> = ROWS.iter().filter(is_wanted).collect();

    let device = Device::gpu(0)?;
    let mut peer_times = Vec::new();
    for peers in [Peers::Cub, Peers::Python] {
        let names: Vec<_> = rows.iter().filter(|it| it.peers == peers).map(|it| it.name).collect();
        peer_times.extend(peers.time(&names, &LENGTHS.map(|(_, len)| len))?);
    }

    println!("# {}; medians in µs\n", device.name());
    println!("| Row | Elements | Time | GB/s | Peers | Time ÷ the fastest peer's |");
    println!("|---|---|---|---|---|---|");
    for row in rows {
        for (label, len) in LENGTHS {
            let time = (row.time)(&device, len)?;
            let peers = peer_times.iter().filter(|it| it.row == row.name && it.len == len);
            let fastest = peers.clone().map(|it| it.micros).reduce(f64::min);
            let ratio = time / fastest.ok_or_else(|| format!("no peer timed `{}`", row.name))?;
            let peers: Vec<_> = peers.map(|it| format!("{} {:.1}", it.peer, it.micros)).collect();
            let (name, peers, rate) =
                (row.name, peers.join(", "), (row.bytes * len) as f64 / time / 1e3);
            println!("| {name} | {label} | {time:.1} | {rate:.0} | {peers} | {ratio:.2} |");
        }
    }
    Ok(())
}
