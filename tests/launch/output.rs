//! Kernels' `printf`.

use cuda_runtime::{InOut, cuda_kernel};

use crate::{affine, child, device};

cuda_kernel! {
    __global__ void say(int word) {
        printf("%d from thread %d\n", word, blockIdx.x * blockDim.x + threadIdx.x);
    }
}

#[test]
fn text_keeps_its_place_and_survives_an_exit_without_a_wait() {
    let ended =
        child::run("output::text_keeps_its_place_and_survives_an_exit_without_a_wait", &[], || {
            let device = device();
            // SAFETY: the kernel only prints.
            unsafe { say(device.launch(1, 1), 1) }?;
            device.synchronize()?;
            println!("2 from the host");
            // SAFETY: as above.
            unsafe { say(device.new_stream()?.launch(1, 1), 3) }
        });
    assert_eq!(
        (ended.code, &*ended.stdout),
        (Some(0), "1 from thread 0\n2 from the host\n3 from thread 0\n")
    );
}

#[test]
fn a_hundred_thousand_lines_all_arrive() {
    let ended = child::run("output::a_hundred_thousand_lines_all_arrive", &[], || {
        // SAFETY: the kernel only prints.
        unsafe { say(device().launch(400, 250), 7) }
    });
    let lines: std::collections::HashSet<_> =
        ended.stdout.lines().filter(|line| line.starts_with("7 from")).collect();
    assert_eq!((ended.code, lines.len()), (Some(0), 100_000));
}

#[test]
fn a_silent_kernel_runs_while_another_thread_holds_stdout() {
    let ended =
        child::run("output::a_silent_kernel_runs_while_another_thread_holds_stdout", &[], || {
            let (device, mut x) = (device(), [1]);
            let _held = std::io::stdout().lock();
            std::thread::scope(|scope| {
                scope.spawn(|| affine(device.threads(1), InOut(&mut x), 2, 1, 1)).join().unwrap()
            })?;
            println!("{x:?}");
            Ok(())
        });
    assert_eq!((ended.code, &*ended.stdout), (Some(0), "[3]\n"));
}

#[test]
fn a_graph_can_be_the_first_to_print() {
    let ended = child::run("output::a_graph_can_be_the_first_to_print", &[], || {
        let device = device();
        // SAFETY: the kernel only prints.
        unsafe { device.replay(&device.capture(|stream| say(stream.launch(1, 1), 4))?) }
    });
    assert_eq!((ended.code, &*ended.stdout), (Some(0), "4 from thread 0\n"), "{ended:?}");
}
