//! A program that tells errors apart and reads their fields.

use std::panic::Location;

use cuda_runtime::{Device, Error, FaultKind, LaunchSite, Null, Result, cuda_kernel};

cuda_kernel! {
    #![requires(idle: spare.len() >= need)]
    #![unsafe(trust(idle))]
    #![unsafe(trust(narrow))]
    __global__ void idle(const char *spare, int need) {}
    __global__ void __launch_bounds__(32) narrow() {}
    __global__ void unchecked() {}
}

macro_rules! refused {
    ($call:expr, $($pattern:tt)*) => {{
        let error: Error = $call.unwrap_err();
        assert!(matches!(error, Error::$($pattern)*), "{error}");
        assert_eq!(format!("{error:?}"), error.to_string());
    }};
}

#[test]
fn refusals_give_their_values_and_leave_the_device_usable() -> Result<()> {
    let device = Device::auto()?;
    // SAFETY: the kernel does nothing.
    let run = |launch| unsafe { unchecked(launch) };
    let (one, big) = (device.launch(1, 1), 1usize << 50);
    refused! { run(device.launch(1, (64, 32))), BlockTooLarge { kernel: "unchecked", threads: 2048, limit: 1024, .. } }
    refused! { run(device.launch(1, (1, 1, 99))), BlockAxisTooLarge { axis: 'z', size: 99, limit: 64, .. } }
    refused! { run(device.launch((1, 70_000), 1)), GridTooLarge { axis: 'y', size: 70_000, limit: 65_535, .. } }
    refused! { run(one.shared_bytes(9_000_000)), TooMuchSharedMemory { static_bytes: 0, dynamic_bytes: 9_000_000, .. } }
    refused! { run(device.launch(900_000, 64).cooperative()), CooperativeGridTooLarge { blocks: 900_000, .. } }
    refused! { run(device.launch(-3, 1)), InvalidLaunch { kernel: "unchecked", .. } }
    refused! { narrow(device.launch(1, (2, 2))), InvalidLaunch { .. } }
    refused! { narrow(device.launch(1, 40)), LaunchBounds { threads: 40, limit: 32, .. } }
    refused! { idle(one, Null, 1), ConditionFailed { kernel: "idle", condition: "spare.len() >= need", .. } }
    refused! { idle(one, &Device::simulator().zeros::<i8>(1)?, 1), WrongDevice { .. } }
    refused! { device.zeros::<u8>(2)?.copy_from_slice(&[1]), LengthMismatch { source: 1, target: 2, .. } }
    refused! { device.zeros::<u8>(2)?.try_slice(3..), InvalidValue { .. } }
    refused! { Device::simulator().zeros::<u8>(big), OutOfMemory { requested, .. } if requested == 1 << 50 }
    refused! { device.pinned::<u64>(usize::MAX), OutOfHostMemory { .. } }
    refused! { device.capture(|stream| stream.synchronize()), Capture { .. } }
    idle(one, Null, 0)?;
    device.synchronize()
}

/// Only compiled: it fixes the name and the type of every field, also of the errors that need a GPU.
fn fields(error: Error) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    macro_rules! variants {
        ($($variant:ident { $($field:ident: $type:ty),* })*) => {
            match error.clone() {
                $(Error::$variant { $($field,)* .. } => { $(let _: $type = $field;)* })*
                _ => {}
            }
        };
    }
    type Name = &'static str;
    variants! {
        NoDriver { reason: String }
        NoDevice { index: usize, count: usize }
        Load { name: Name, report: String }
        BlockTooLarge { kernel: Name, threads: u64, limit: u64 }
        BlockAxisTooLarge { kernel: Name, axis: char, size: u64, limit: u64 }
        GridTooLarge { kernel: Name, axis: char, size: u64, limit: u64 }
        TooManyRegisters { kernel: Name, registers: u32, threads: u64, limit: u64 }
        LaunchBounds { kernel: Name, threads: u64, limit: u64 }
        TooMuchSharedMemory { kernel: Name, static_bytes: u64, dynamic_bytes: u64, limit: u64 }
        CooperativeGridTooLarge { kernel: Name, blocks: u64, limit: u64 }
        InvalidLaunch { kernel: Name, reason: String }
        ConditionFailed { kernel: Name, condition: Name, values: String }
        OutOfMemory { requested: u128, free: usize, total: usize }
        OutOfHostMemory { requested: u128 }
        LengthMismatch { source: usize, target: usize }
        WrongDevice { what: String, owner: String, used_on: String }
        Capture { call: Name }
        InvalidValue { reason: String }
        Unsupported { reason: String }
        Fault { kind: FaultKind, launches: Vec<LaunchSite>, report: String, simulated: bool }
        Driver { call: Name, code: u32, description: String }
    }
    let _: fn(LaunchSite) -> (Name, &'static Location<'static>) = |it| (it.kernel, it.location);
    let _: FaultKind = FaultKind::Other;
    Err(error)?
}
