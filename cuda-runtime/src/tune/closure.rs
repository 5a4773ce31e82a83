//! Tells closures apart. Their names cannot: all those of one function have the same.

use std::any::TypeId;
use std::marker::PhantomData;

/// The `TypeId` of `T` without its lifetimes. A closure's depends on the arguments of the generic
/// functions around it.
pub(super) fn type_id<T>(_: &T) -> TypeId {
    trait Identified {
        fn id(&self) -> TypeId
        where
            Self: 'static;
    }

    impl<T> Identified for PhantomData<T> {
        fn id(&self) -> TypeId
        where
            Self: 'static,
        {
            TypeId::of::<T>()
        }
    }

    let marker = PhantomData::<T>;
    // SAFETY: only a lifetime changes, the marker holds no value, and nothing is cast by the id.
    unsafe { std::mem::transmute::<&dyn Identified, &(dyn Identified + 'static)>(&marker) }.id()
}
