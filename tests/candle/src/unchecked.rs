//! The kernels as candle builds them, whose launchers are `unsafe`.

pub mod affine {
    cuda_runtime::cuda_kernel! {
        #![file("kernels/affine.cu")]
        #![arch(sm_89)]
    }
}

pub mod binary {
    cuda_runtime::cuda_kernel! {
        #![file("kernels/binary.cu")]
        #![arch(sm_89)]
    }
}

pub mod cast {
    cuda_runtime::cuda_kernel! {
        #![file("kernels/cast.cu")]
        #![arch(sm_89)]
    }
}

pub mod conv {
    cuda_runtime::cuda_kernel! {
        #![file("kernels/conv.cu")]
        #![arch(sm_89)]
    }
}

pub mod fill {
    cuda_runtime::cuda_kernel! {
        #![file("kernels/fill.cu")]
        #![arch(sm_89)]
    }
}

pub mod indexing {
    cuda_runtime::cuda_kernel! {
        #![file("kernels/indexing.cu")]
        #![arch(sm_89)]
    }
}

pub mod quantized {
    cuda_runtime::cuda_kernel! {
        #![file("kernels/quantized.cu")]
        // It has two unused variables.
        #![allow(warnings)]
        #![arch(sm_89)]
    }
}

pub mod reduce {
    cuda_runtime::cuda_kernel! {
        #![file("kernels/reduce.cu")]
        #![arch(sm_89)]
    }
}

pub mod sort {
    cuda_runtime::cuda_kernel! {
        #![file("kernels/sort.cu")]
        #![arch(sm_89)]
    }
}

pub mod ternary {
    cuda_runtime::cuda_kernel! {
        #![file("kernels/ternary.cu")]
        #![arch(sm_89)]
    }
}

pub mod unary {
    cuda_runtime::cuda_kernel! {
        #![file("kernels/unary.cu")]
        #![arch(sm_89)]
    }
}
