//! The device's own interface: memory, modules, limits and repeatability.

use cuda_sim::__private::{Device, Error, LIMITS, Launch, Settings, accepts};

const PTX: &str = "
    .target sm_75
    .global .align 4 .u32 next[2] = {5};
    .entry tickets(.param .u64 out) .maxntid 256 {
        .reg .b32 %r<3>; .reg .b64 %rd<3>;
        .shared .b8 unused[64], used[1000];
        st.shared.u8 [used], 1;
        ld.param.u64 %rd1, [out];
        atom.global.add.u32 %r1, [next], 1;
        mov.u32 %r2, %clock;
        mad.wide.u32 %rd2, %r1, 4, %rd1;
        st.u32 [%rd2+-20], %r2;
    }
    .func helper() { wgmma.fence.sync.aligned; }
    .entry indirect_user() { call helper; }
    .entry odd_modifier() { .reg .b32 %r<2>; add.f32.stochastic %r1, %r1, %r1; }";

/// The clock that each ticket's holder read, after `change` has adjusted the launch.
fn tickets(change: impl FnOnce(&mut Launch<'_>)) -> Result<[u8; 1024], Error> {
    let device = Device::new();
    let out = device.alloc(1024)?;
    let mut launch = Launch {
        name: "tickets",
        grid: [4, 1, 1],
        block: [64, 1, 1],
        cluster: None,
        shared_bytes: 0,
        cooperative: false,
        params: &[&out.to_le_bytes()],
        pointers: &[],
        is_checked: false,
        settings: Settings::default(),
    };
    change(&mut launch);
    device.launch(&device.load(PTX)?.kernel("tickets")?, &launch, &mut Vec::new())?;
    let mut bytes = [0; 1024];
    device.read(out, &mut bytes).map(|()| bytes)
}

#[test]
fn every_run_is_the_same() {
    let first = tickets(|_| {}).unwrap();
    assert_ne!(first[..4], first[1020..]);
    assert_eq!(first, tickets(|_| {}).unwrap());
}

#[test]
fn a_launch_that_a_gpu_refuses_is_refused() {
    let refused = |change: fn(&mut Launch<'_>), part: &str| {
        let error = tickets(change).unwrap_err();
        assert!(matches!(&error, Error::BadLaunch(reason) if reason.contains(part)), "{error}");
    };
    refused(|launch| launch.block = [257, 1, 1], "256 threads");
    refused(|launch| launch.block = [1, 1, 65], "[1024, 1024, 64]");
    refused(|launch| launch.grid = [1, 65536, 1], "65535");
    refused(|launch| launch.grid = LIMITS.grid, "threads that the simulator can run");
    refused(|launch| launch.shared_bytes = LIMITS.shared_bytes_per_block_optin, "233448 bytes");
    refused(|launch| launch.cluster = Some([3, 1, 1]), "must divide");
    refused(|launch| (launch.cooperative, launch.grid) = (true, [4225, 1, 1]), "4224");
    refused(|launch| launch.params = &[&[0; 4]], "[8] bytes, not [4]");
}

#[test]
fn support_is_checked_for_each_kernel_and_its_callees() {
    let module = Device::new().load(PTX).unwrap();
    assert_eq!(module.kernel("tickets").unwrap().attributes().shared_bytes, 1000);
    for (kernel, opcode) in
        [("indirect_user", "`wgmma.fence"), ("odd_modifier", "`add.f32.stochastic`")]
    {
        let error = module.kernel(kernel).unwrap_err();
        assert!(
            matches!(&error, Error::Unsupported { what, .. } if what.contains(opcode)),
            "{error}"
        );
    }
    assert_eq!(module.kernel("helper").unwrap_err(), Error::NoSuchKernel("helper".into()));
    assert_eq!(["sm_75", "sm_90a", "sm_100", "sm_100f"].map(accepts), [true, true, false, false]);
}

#[test]
fn the_host_stays_inside_live_allocations() {
    let device = Device::new();
    let (variable, bytes) = device.load(PTX).unwrap().global("next").unwrap();
    let (buffer, mut found) = (device.alloc(bytes).unwrap(), [0; 8]);
    device.copy(buffer, variable, 8).unwrap();
    device.fill(buffer + 6, 9, 2).unwrap();
    device.copy(buffer + 1, buffer, 4).unwrap();
    device.read(buffer, &mut found).unwrap();
    assert_eq!(found, [5, 5, 0, 0, 0, 0, 9, 9]);
    assert!(device.read(buffer + 1, &mut found).is_err());
    assert!(device.free(variable).is_err());
    device.free(buffer).unwrap();
    assert!(device.write(buffer, &[0]).is_err());
    let free = LIMITS.memory_bytes - 8;
    assert_eq!(device.alloc(u64::MAX), Err(Error::OutOfMemory { requested: u64::MAX, free }));
}

#[test]
fn addresses_wrap_around_without_meeting_a_live_allocation() {
    let device = Device::new();
    let kept = device.alloc(1).unwrap();
    let mut highest = kept;
    let reused = std::iter::repeat_with(|| device.alloc(0).unwrap()).find(|&address| {
        device.free(address).unwrap();
        address < std::mem::replace(&mut highest, address)
    });
    assert!(reused.unwrap() > kept);
}

/// A kernel that claims to be checked, records a failure, and then stores through a raw address.
const UNSOUND: &str = "
    .entry unsound(.param .u64 to, .param .align 8 .b8 hidden[56]) {
        .reg .b64 %rd<4>;
        ld.param.u64 %rd1, [hidden];
        atom.global.exch.b64 %rd2, [%rd1], 1;
        ld.param.u64 %rd3, [to];
        st.u8 [%rd3], 1;
    }";

#[test]
fn a_checked_launch_reaches_no_other_buffer_even_after_a_failure() -> Result<(), Error> {
    let device = Device::new();
    let (status, log, other) = (device.alloc(16)?, device.alloc(64)?, device.alloc(1)?);
    let kernel = device.load(UNSOUND)?.kernel("unsound")?;
    let hidden = [status, log, 1, 0, 0, 0, 0].map(u64::to_le_bytes).concat();
    let store = |to: u64, is_checked| {
        let launch = Launch {
            name: "unsound",
            grid: [1; 3],
            block: [1; 3],
            cluster: None,
            shared_bytes: 0,
            cooperative: false,
            params: &[&to.to_le_bytes(), &hidden],
            pointers: &[],
            is_checked,
            settings: Settings::default(),
        };
        device.launch(&kernel, &launch, &mut Vec::new())
    };
    store(other, false)?;
    store(log, true)?;
    for (to, expected) in [(other, "did not get"), (log + 64, "at byte 64"), (0, "null pointer")] {
        let message = store(to, true).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
    Ok(())
}
