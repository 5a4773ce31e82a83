//! The structs, enums, variables and modules that the macro generates.

use std::collections::HashSet;
use std::mem::offset_of;

use cuda_runtime::{Device, DevicePtr, Global, In, InOut, Out, Result, cuda_kernel};

cuda_kernel! {
    enum Unit { Grams, Ounces = 4, Unknown = -2 };
    enum class Grade : unsigned char { Low = 1, High = 200 };
    enum class Serial : unsigned short {};
    struct Item { int id; };
    class Parcel : public Item {
      public:
        struct Label { char code[2]; bool fragile; } label;
        Unit unit;
        const float *weight;
    };
    typedef Parcel Package;
    typedef struct { double low, high; } Range;
    template <typename T, int N> struct Row { T cells[N]; };
    #pragma pack(push, 1)
    struct Wire { char tag; int value; };
    #pragma pack(pop)
    struct alignas(32) Line { int value; };
    struct Spaced { char first; alignas(8) char second; };
    struct Nothing {};
    union Either { int whole; short halves[2]; };
    struct Mixed { unsigned low : 3, high : 13; short plain; union { int number; float real; }; void (*callback)(); };

    __global__ void ship(Package *parcel, Range *range, Grade grade, Serial serial) {
        parcel->id += (int)grade + (int)serial;
        parcel->label.code[1] = parcel->label.code[0] + 1;
        *(unsigned char *)&parcel->label.fragile = 0x40;
        parcel->unit = (Unit)(parcel->unit - 1);
        range->high = range->low + *parcel->weight;
    }
    __global__ void unpack(int *out, Row<short, 2> row, Wire wire, const Line *line, Spaced spaced, Nothing, Either either, Mixed mixed) {
        int found[] = {row.cells[1], wire.value, line->value, spaced.second, either.halves[1], (int)mixed.high, mixed.plain, mixed.number};
        for (int i = 0; i < 8; i++) out[i] = found[i];
    }

    namespace shop { namespace till {
        struct Sale { int type, self, Self, super, crate; };
        __constant__ Sale last;
        __constant__ const short coins[2] = {5, 20};
        __device__ int takings = 1000;
        __global__ void loop(int in) { takings += in * last.type + last.crate + coins[in % 2]; }
    } }
}

#[test]
fn structs_and_enums_go_both_ways() -> Result<()> {
    let device = Device::auto()?;
    let weights = device.upload(&[2.5f32])?;
    let weight: DevicePtr<f32> = weights.as_ptr();
    let label = Parcel_Label { code: [7i8, 0], fragile: false };
    let mut parcels: [Package; 1] = [Parcel { id: 1, label, unit: Unit::Ounces, weight }];
    let mut ranges = [Range { low: 1.0, ..Range::default() }];
    // SAFETY: one thread, one element in each slice, and `weights` is alive.
    unsafe {
        ship(device.launch(1, 1), InOut(&mut parcels), InOut(&mut ranges), Grade::High, 30u16)
    }?;
    let label = Parcel_Label { code: [7, 8], fragile: true };
    assert_eq!(parcels, [Parcel { id: 231, label, unit: Unit(3), weight }]);
    assert_eq!(ranges, [Range { low: 1.0, high: 3.5 }]);
    assert_eq!((Unit::default(), Unit::Unknown.0, Grade::Low.0), (Unit::Grams, -2i32, 1u8));
    assert!(matches!(Grade(200), Grade::High));
    assert_eq!(HashSet::from([Grade::Low, Grade(1)]).len(), 1);
    Ok(())
}

#[test]
fn unusual_layouts_arrive_intact() -> Result<()> {
    assert_eq!((size_of::<Wire>(), align_of::<Line>(), size_of::<Nothing>()), (5, 32, 1));
    assert_eq!((offset_of!(Parcel, id), offset_of!(Spaced, second)), (0, 8));
    let (device, mut out) = (Device::auto()?, [0; 8]);
    let (row, wire) = (Row_short_2 { cells: [0, 1] }, Wire { tag: 0, value: 2 });
    let (lines, either) = ([Line { value: 3 }], Either { bytes: [0, 0, 5, 0] });
    let (spaced, nothing) = (Spaced { second: 4, ..Default::default() }, Nothing::default());
    let mixed =
        Mixed { bit_fields: [6 << 3, 0], plain: 7, union_bytes: [8, 0, 0, 0], callback: [0u8; 8] };
    let launch = device.launch(1, 1);
    // SAFETY: one thread, which reads one line and writes eight numbers.
    unsafe {
        unpack(launch, Out(&mut out), row, wire, In(&lines), spaced, nothing, either, mixed)
    }?;
    assert_eq!(out, [1, 2, 3, 4, 5, 6, 7, 8]);
    Ok(())
}

#[test]
fn variables_in_namespaces_have_a_value_on_each_device() -> Result<()> {
    use shop::till::{Sale, coins, last, r#loop, takings};
    let (device, total): (_, &'static Global<i32>) = (Device::auto()?, &takings::GLOBAL);
    last::GLOBAL.write(&device, &Sale { r#type: 100, self_: 0, Self_: 0, super_: 0, crate_: 1 })?;
    // SAFETY: one thread, whose index into `coins` is 1.
    unsafe { r#loop(device.launch(1, 1), 3) }?;
    assert_eq!((total.read(&device)?, total.read(&Device::simulator())?), (1321, 1000));
    assert_ne!(total.as_ptr(&device)?, DevicePtr::<i32>::null());
    assert!(coins::GLOBAL.write(&device, &[1, 2]).is_err());
    assert_eq!(coins::GLOBAL.read(&device)?, [5i16, 20]);
    assert!(r#loop::KERNEL.ptx().contains(".entry"));
    Ok(())
}
