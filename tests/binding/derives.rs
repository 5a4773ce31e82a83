//! The option `derive`, and bytemuck's traits on generated types.

use std::cmp::Ordering;
use std::hash::{BuildHasher, RandomState};
use std::marker::PhantomData;

use bytemuck::{Pod, Zeroable};
use cuda_runtime::{Element, cuda_kernel};
use num_complex::Complex32;

#[derive(Clone, Copy, Element)]
#[repr(transparent)]
struct Flag(bool);

cuda_kernel! {
    #![use(Flag = Flag, float2 = Complex32)]
    #![derive(Grid: Clone, Debug, Eq, Hash, std::hash::Hash, PartialOrd, Ord, ns::Mode: Eq, PartialOrd)]
    #![derive(Grid: serde::Serialize, ::serde::Deserialize, Packed: Eq, Hash, bytemuck::Pod)]
    namespace ns { enum Mode { Off, On }; }
    struct Grid { short rows; alignas(64) int columns; };
    #pragma pack(push, 1)
    struct Packed { char tag; int2 *at; int value; };
    #pragma pack(pop)
    struct Tight { int id; char tag[4]; };
    union Flag { bool on; };
    struct Dense { float2 z; Tight tight[3]; ns::Mode mode[2]; };
    struct Padded { char tag; int value; };
    struct Switch { bool on; };
    struct HoldsPadded { Padded padded; };
    struct HoldsFlag { Flag flag; };
    struct Shifted { float gain; float2 z; };
    __global__ void take(Grid grid, Packed packed, Dense dense, Switch s, HoldsPadded p, HoldsFlag f, Shifted t) {}
}

#[test]
fn a_gap_counts_for_no_comparison() {
    let clean = Grid { rows: 1, columns: 2, ..Grid::default() };
    let (dirty, hasher) = (Grid { _gap: [9; 62], ..clean }, RandomState::new());
    assert_eq!(clean, dirty);
    assert_eq!(hasher.hash_one(clean), hasher.hash_one(dirty));
    assert_eq!(
        (clean.cmp(&dirty), clean.partial_cmp(&dirty)),
        (Ordering::Equal, Some(Ordering::Equal))
    );
    assert!(dirty < Grid { columns: 3, ..clean } && ns::Mode::Off < ns::Mode::On);
    let packed = Packed::default();
    assert_ne!(hasher.hash_one(packed), hasher.hash_one(Packed { value: 1, ..packed }));
}

#[test]
fn serde_sees_only_the_members() {
    let grid = Grid { rows: 1, columns: 2, ..Grid::default() };
    let text = serde_json::to_string(&grid).unwrap();
    assert_eq!(text, r#"{"rows":1,"columns":2}"#);
    assert_eq!(serde_json::from_str::<Grid>(&text).unwrap(), grid);
}

#[test]
fn a_macro_may_be_imported_in_the_function() {
    use serde::Serialize as Save;

    cuda_kernel! {
        #![derive(pair_t: Save, Kind: Save)]
        enum Kind { Small, Large };
        typedef struct Pair { Kind kind; float values[2]; } pair_t;
        __global__ void keep(pair_t pair) {}
    }
    let text = serde_json::to_string(&Pair { kind: Kind::Large, values: [0.5, 2.0] }).unwrap();
    assert_eq!(text, r#"{"kind":1,"values":[0.5,2.0]}"#);
}

/// `IS_POD` is the inherent constant where that applies, and else the trait's.
struct Is<T>(PhantomData<T>);

impl<T: Pod> Is<T> {
    const IS_POD: bool = true;
}

trait Otherwise {
    const IS_POD: bool = false;
}

impl<T> Otherwise for Is<T> {}

#[test]
fn only_types_without_padding_and_bools_are_pod() {
    assert_eq!([Is::<ns::Mode>::IS_POD, Is::<Tight>::IS_POD, Is::<Dense>::IS_POD], [true; 3]);
    assert_eq!([Is::<Padded>::IS_POD, Is::<Grid>::IS_POD, Is::<Switch>::IS_POD], [false; 3]);
    let nested = [Is::<HoldsPadded>::IS_POD, Is::<HoldsFlag>::IS_POD, Is::<Shifted>::IS_POD];
    assert_eq!(nested, [false; 3]);
    assert_eq!(
        bytemuck::cast::<_, [u8; 8]>(Tight { id: -1, tag: [1; 4] }),
        [255, 255, 255, 255, 1, 1, 1, 1]
    );
    assert!(!HoldsFlag::zeroed().flag.0);
}
