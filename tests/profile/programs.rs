//! What a whole process does: it leaves counts for `cargo cuda profile`, and says once what its times are worth.

use cuda_runtime::__private::profile::{FOLDER_VARIABLE, Tally};
use cuda_runtime::{Device, Result};

use crate::child;
use crate::launches::launch;

fn launch_thrice_and_end(end: fn()) -> Result<()> {
    let device = Device::simulator();
    launch(&device)?;
    device.profile(launch)?;
    std::thread::spawn(|| launch(&Device::simulator())).join().unwrap()?;
    std::mem::forget(device);
    end();
    Ok(())
}

#[test]
fn a_process_leaves_its_counts_however_it_ends() {
    const NAME: &str = "programs::a_process_leaves_its_counts_however_it_ends";
    let folder = std::env::temp_dir().join(format!("profile-counts-{}", std::process::id()));
    let body = || {
        launch_thrice_and_end(|| match &*std::env::var("END").unwrap() {
            "exit" => std::process::exit(3),
            "panic" => panic!("as planned"),
            _ => (),
        })
    };
    let run =
        |end| child::run(NAME, &[(FOLDER_VARIABLE, folder.to_str().unwrap()), ("END", end)], body);
    let without_folder = run("return");
    assert_eq!(without_folder.code, Some(0));
    assert_eq!(without_folder.stderr.matches("warning: the profile is incomplete").count(), 1);

    std::fs::create_dir(&folder).unwrap();
    assert_eq!(["return", "exit", "panic"].map(|end| run(end).code), [0, 3, 101].map(Some));
    let profile = Tally::read(&folder).unwrap().into_profile();
    std::fs::remove_dir_all(&folder).unwrap();
    let in_process = Device::simulator().profile(|stream| (0..9).try_for_each(|_| launch(stream)));
    assert_eq!(profile, in_process.unwrap());
}

#[test]
fn timing_events_say_once_that_they_mean_nothing_even_in_strict_mode() {
    const NAME: &str =
        "programs::timing_events_say_once_that_they_mean_nothing_even_in_strict_mode";
    let ended = child::run(NAME, &[("CUDA_KERNEL_SIM_STRICT", "1")], || {
        for device in [Device::simulator(), Device::simulator()] {
            let start = device.record()?;
            start.synchronize()?;
            eprintln!("timing");
            device.record()?.elapsed_since(&start)?;
        }
        Ok(())
    });
    assert_eq!(ended.code, Some(0));
    assert!(
        ended.stderr.starts_with("timing\nnote: times on the simulator mean nothing for a GPU")
    );
    assert_eq!(ended.stderr.matches("note:").count(), 1);
}
