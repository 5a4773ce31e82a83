//! Launches a kernel on the simulator, and plays the runtime's part for a checked one.

use cuda_sim::__private::{
    Access, AddressMode, Array, Channel, Device, Error, FaultKind, Kernel, Launch, Pointer, Report,
    Sampling, Settings,
};

const STATUS_BYTES: u64 = 16;
const LOG_BYTES: u64 = 8 * (4 + 64 * 12);
const SAMPLING: Sampling = Sampling {
    address_mode: AddressMode::Clamp,
    is_linear: false,
    normalizes_coordinates: false,
    normalizes_values: false,
};

#[derive(Clone, Debug)]
pub enum Argument {
    Value(Vec<u8>),
    Buffer(Vec<u8>, Access),
    Null,
    /// Two parameters: the texture and the surface of an image of bytes. An axis that it lacks is 0.
    Image([u32; 3]),
}

#[derive(Clone, Debug)]
pub struct Arguments {
    pub blocks: u32,
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub params: Vec<Argument>,
}

/// What a failed check has recorded.
#[derive(Clone, Copy, Debug)]
pub struct Record {
    pub site: u32,
    pub object: u32,
    pub offset: i64,
}

pub struct Outcome {
    pub fault: Option<Box<Report>>,
    pub record: Option<Record>,
    /// The contents of each buffer, and then of each variable.
    pub memory: Vec<Vec<u8>>,
    pub printed: Vec<u8>,
}

impl Outcome {
    /// Whether the simulator's bounds check has fired, or it has refused a use of an image.
    pub fn is_out_of_bounds(&self) -> bool {
        use FaultKind::{Misaligned, Null, OutOfBounds, ReadOnly, Texture};
        self.fault.as_ref().is_some_and(|it| match it.kind {
            Misaligned => it.to_string().contains("of a surface"),
            kind => matches!(kind, OutOfBounds | Null | ReadOnly | Texture),
        })
    }
}

/// A kernel on a device of its own.
pub struct Loaded {
    device: Device,
    kernel: Kernel,
    is_checked: bool,
    /// The address and the size of each variable that a launch resets and reads back.
    variables: Vec<(u64, u64)>,
}

impl Loaded {
    pub fn new(
        ptx: &str,
        symbol: &str,
        variables: &[&str],
        is_checked: bool,
    ) -> Result<Loaded, Error> {
        let device = Device::new();
        let module = device.load(ptx)?;
        let variables = variables.iter().filter_map(|it| module.global(it)).collect();
        Ok(Loaded { kernel: module.kernel(symbol)?, device, is_checked, variables })
    }

    pub fn launch(&self, arguments: &Arguments, settings: Settings) -> Result<Outcome, Error> {
        let device = &self.device;
        let (status, log) = (device.alloc(STATUS_BYTES)?, device.alloc(LOG_BYTES)?);
        let mut hidden = vec![status, log, 1, 0, 0, 0, 0];
        let (mut params, mut pointers, mut buffers) = (Vec::new(), Vec::new(), Vec::new());
        let mut handles = Vec::new();
        for argument in &arguments.params {
            let param = params.len();
            let (address, bytes, access) = match argument {
                Argument::Value(bytes) => {
                    params.push(bytes.clone());
                    continue;
                }
                Argument::Buffer(contents, access) => {
                    let bytes = contents.len() as u64;
                    let address = device.alloc(bytes)?;
                    device.write(address, contents)?;
                    buffers.push((address, bytes));
                    (address, bytes, *access)
                }
                &Argument::Image(extent) => {
                    let [width, height, depth] = extent.map(|it| u64::from(it.max(1)));
                    let rank = extent.iter().filter(|&&it| it > 0).count() as u64;
                    let address =
                        device.alloc_array(Array { extent, channel: Channel::U8, channels: 1 })?;
                    let bytes = width * height * depth;
                    device.write(address, &Vec::from_iter((0..bytes).map(|it| it as u8)))?;
                    buffers.push((address, bytes));
                    for handle in [
                        device.create_array_texture(address, SAMPLING)?,
                        device.create_surface(address)?,
                    ] {
                        handles.push(handle);
                        params.push(handle.to_le_bytes().to_vec());
                        hidden.extend([width | height << 32, depth | rank << 32 | 1 << 40]);
                    }
                    continue;
                }
                Argument::Null => (0, 0, Access::Write),
            };
            params.push(address.to_le_bytes().to_vec());
            hidden.extend([bytes, if access == Access::Write { bytes } else { 0 }]);
            pointers.push(Pointer {
                param,
                name: "p",
                element_size: 1,
                fields: None,
                bytes: Some(bytes),
                access,
            });
        }
        if self.is_checked {
            params.push(hidden.iter().flat_map(|it| it.to_le_bytes()).collect());
        }
        for &(address, bytes) in &self.variables {
            device.fill(address, 0x11, bytes)?;
        }
        let launch = Launch {
            name: "kernel",
            grid: [arguments.blocks, 1, 1],
            block: arguments.block,
            cluster: None,
            shared_bytes: arguments.shared_bytes,
            cooperative: false,
            params: &params.iter().map(Vec::as_slice).collect::<Vec<_>>(),
            pointers: &pointers,
            is_checked: self.is_checked,
            settings,
        };
        let mut printed = Vec::new();
        let fault = match device.launch(&self.kernel, &launch, &mut printed) {
            Ok(()) => None,
            Err(Error::Fault(report)) => Some(report),
            Err(other) => return Err(other),
        };
        let read = |&(address, bytes): &(u64, u64)| {
            let mut contents = vec![0; bytes as usize];
            device.read(address, &mut contents).map(|()| contents)
        };
        let memory = buffers.iter().chain(&self.variables).map(read).collect::<Result<_, _>>()?;
        let start = read(&(log, 48))?;
        let word = |index: usize| u64::from_le_bytes(start.as_chunks().0[index]);
        let record =
            Record { site: word(4) as u32, object: (word(4) >> 32) as u32, offset: word(5) as i64 };
        handles.into_iter().for_each(|it| device.destroy_texture(it));
        for address in buffers.iter().map(|it| it.0).chain([status, log]) {
            device.free(address)?;
        }
        Ok(Outcome { fault, record: (word(0) > 0).then_some(record), memory, printed })
    }
}
