//! More elements than 32 bits can count.

use cuda_runtime::{Device, Indices, Result, cuda_kernel};

cuda_kernel! {
    #![map(residue)]
    #![reduce(total = add(widen), wrong_sums = add(is_wrong_sum), wrong_residues = add(is_wrong_residue))]
    #![scan(running = add_bytes)]
    #![filter(is_positive)]
    __device__ uint8_t residue(size_t i) { return i % 251; }
    __device__ size_t add(size_t a, size_t b) { return a + b; }
    __device__ size_t widen(uint8_t x) { return x; }
    __device__ uint8_t add_bytes(uint8_t a, uint8_t b) { return a + b; }
    __device__ bool is_positive(uint8_t x) { return x > 0; }

    __device__ size_t is_wrong_sum(size_t i, uint8_t sum) {
        const size_t last = i % 251;
        return sum != uint8_t(i / 251 * (250 * 251 / 2) + last * (last + 1) / 2);
    }
    __device__ size_t is_wrong_residue(size_t i, uint8_t kept) { return kept != i % 250 + 1; }
}

#[test]
#[ignore = "needs a GPU with 9 GB of memory"]
fn each_operation_goes_past_2_to_the_32() -> Result<()> {
    let (device, periods) = (Device::gpu(0)?, 17_200_000);
    let (mut x, mut out) = (device.zeros(251 * periods)?, device.zeros(251 * periods)?);
    residue(&device, &mut x, Indices)?;
    assert_eq!(x.slice(x.len() - 2..).to_vec()?, [249, 250]);
    assert_eq!(total(&device, 0, &x)?, periods * (250 * 251 / 2));

    running(&device, &mut out, &x)?;
    assert_eq!(wrong_sums(&device, 0, Indices, &out)?, 0);
    assert!(wrong_sums(&device, 0, Indices, &x)? > 1 << 31);

    let kept = is_positive(&device, &mut out, &x)?;
    assert!(kept == 250 * periods && kept > 1 << 32);
    assert_eq!(wrong_residues(&device, 0, Indices, out.slice(..kept))?, 0);
    Ok(())
}
