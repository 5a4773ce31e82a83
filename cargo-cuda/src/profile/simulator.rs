//! Profiles a program on the simulator. Each of its processes leaves its counts in a folder.

use anyhow::Result;
use cuda_runtime::__private::profile::{FOLDER_VARIABLE, Tally};

use super::feature;
use super::output::Run;
use super::program::Program;
use crate::target::{DEVICE, Target};

pub(super) fn run(mut program: Program) -> Result<Run> {
    if let Target::Cargo { subcommand, options } = &mut program.target {
        options.prepend(feature::for_simulator(*subcommand, options)?);
    }
    let counts = program.folder("counts")?;
    let (status, on_gpus) = program
        .run(None, |command| _ = command.env(DEVICE, "sim").env(FOLDER_VARIABLE, &counts))?;
    let profile = Tally::read(&counts)?.into_profile();

    let open_with =
        "help: open the device with `Device::auto` or `Device::for_test`, or pass `--gpu`";
    let on_gpu = on_gpus.iter().flat_map(|it| &it.kernels).next();
    match (profile.launches, on_gpu) {
        (0, Some(_)) => eprintln!(
            "error: no kernel ran on the simulator, because the program opens a GPU itself\n{open_with}"
        ),
        (0, None) if status.success() => {
            eprintln!("error: the program launched no kernel on the simulator\n{open_with}");
        }
        // Cargo or the program has said what failed, be it an option, the build, `Device::gpu` or the first launch.
        (0, None) => {
            eprintln!("note: there is no profile, because no launch succeeded before the failure")
        }
        (_, Some((_, name))) => eprintln!(
            "warning: the program also opens a GPU, and launches there, as of `{name}`, are not counted\n{open_with}"
        ),
        (_, None) => {}
    }
    Ok(Run { is_whole: profile.launches > 0, status, profile, gpu: None })
}
