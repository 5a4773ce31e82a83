//! Seeded random operations on several streams, against a model that runs them one by one.

use cuda_runtime::Result;

use crate::unordered_devices;
use crate::world::World;

#[test]
fn random_operations_on_several_streams_match_a_sequential_model() -> Result<()> {
    for device in unordered_devices() {
        for seed in 0..12 {
            println!("seed {seed} on {device:?}");
            // Up to more streams than one stream remembers having waited for.
            let mut world = World::new(&device, seed, 2 + seed as usize * seed as usize / 3)?;
            // A future keeps a lazy simulator busy, so half the runs have none.
            (world.uses_futures, world.forgets_futures) = (seed % 2 == 1, true);
            world.run(2000)?;
        }
    }
    Ok(())
}
