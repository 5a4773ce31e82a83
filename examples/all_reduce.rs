//! Sums a buffer across all GPUs with NCCL, as data-parallel training does with its gradients. The
//! program starts a copy of itself for each GPU. Run it with `--features nccl`.

use std::error::Error;
use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use cuda_runtime::{Device, cuda_kernel};
use cudarc::nccl::{self, Comm, Id, ReduceOp};

cuda_kernel! {
    #![checked]

    __global__ void contribute(float *gradient, size_t n, size_t rank) {
        const size_t i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) gradient[i] = (rank + 1) * (i % 1000);
    }
}

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const LEN: usize = 1 << 20;

fn main() -> Result<()> {
    // cudarc panics if the library is missing, so check for it first.
    // SAFETY: this loads NVIDIA's library, whose initialisers have no preconditions.
    if !unsafe { nccl::sys::is_culib_present() } {
        return Err("libnccl.so is not on the library path: see docs/ecosystem.md".into());
    }
    // Fail early if there is no GPU: NCCL cannot use the simulator.
    Device::gpu(0)?;
    match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [] => start_ranks(Device::all()?.len()),
        [rank, ranks] => run_rank(rank.parse()?, ranks.parse()?),
        _ => Err("run this program with no arguments".into()),
    }
}

fn start_ranks(ranks: usize) -> Result<()> {
    // The ranks find each other through this id. Here it goes over stdin; across machines, send it
    // over the network.
    let id = Id::new().map_err(failed)?.internal().map(|byte| byte.to_ne_bytes()[0]);
    let mut running = Ranks(Vec::new());
    for rank in 0..ranks {
        let mut command = Command::new(std::env::current_exe()?);
        command.args([rank.to_string(), ranks.to_string()]).stdin(Stdio::piped());
        running.0.push(command.spawn()?);
        running.0[rank].stdin.take().expect("it is piped").write_all(&id)?;
    }
    loop {
        let mut finished = 0;
        for (rank, child) in running.0.iter_mut().enumerate() {
            match child.try_wait()? {
                Some(status) if !status.success() => {
                    return Err(format!("rank {rank} failed with {status}").into());
                }
                Some(_) => finished += 1,
                None => {}
            }
        }
        if finished == ranks {
            return Ok(());
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Kills the remaining ranks when dropped. After one fails, the others would wait for it for ever.
struct Ranks(Vec<Child>);

impl Drop for Ranks {
    fn drop(&mut self) {
        for child in &mut self.0 {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}

fn run_rank(rank: usize, ranks: usize) -> Result<()> {
    let mut id = [0; 128];
    std::io::stdin().read_exact(&mut id)?;
    let id = Id::uninit(id.map(|byte| std::ffi::c_char::from_ne_bytes([byte])));

    let device = Device::gpu(rank)?;
    let stream = device.to_cudarc()?;
    // NCCL uses the GPU whose context is current on this thread.
    stream.context().bind_to_thread()?;
    let comm = Comm::from_rank(stream, rank, ranks, id).map_err(failed)?;

    let (mut gradient, mut total) = (device.zeros(LEN)?, device.zeros(LEN)?);
    contribute(device.threads(LEN), &mut gradient, LEN, rank)?;
    comm.all_reduce(&device.lend(&gradient)?, &mut device.lend_mut(&mut total)?, &ReduceOp::Sum)
        .map_err(failed)?;

    let expected = (0..LEN).map(|i| (ranks * (ranks + 1) / 2 * (i % 1000)) as f32);
    assert!(total.to_vec()?.into_iter().eq(expected));
    println!("rank {rank} of {ranks} has the exact sum on {}", device.name());
    Ok(())
}

fn failed(error: nccl::result::NcclError) -> String {
    format!("NCCL failed with {:?}: set NCCL_DEBUG=WARN for the cause", error.0)
}
