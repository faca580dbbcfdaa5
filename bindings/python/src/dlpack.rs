//! Reads a DLPack capsule that holds a matrix on an NVIDIA GPU.
//!
//! The capsule is kept and never consumed, so its producer frees the tensor when the capsule goes.

use nearfold::DeviceView;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

const CUDA: i32 = 2;
const CUDA_MANAGED: i32 = 13;
/// The type's code, bits and lanes.
const FLOAT32: (u8, u8, u16) = (2, 32, 1);

/// `DLTensor`, with which a `DLManagedTensor` begins.
#[repr(C)]
struct Tensor {
    data: *mut u8,
    device_type: i32,
    device_id: i32,
    dimensions: i32,
    code: u8,
    bits: u8,
    lanes: u16,
    shape: *const [i64; 2],
    /// In elements. Null means C order.
    strides: *const [i64; 2],
    byte_offset: u64,
}

pub struct GpuArray {
    view: DeviceView<'static>,
    _capsule: Py<PyCapsule>,
}

impl GpuArray {
    pub fn view(&self) -> DeviceView<'_> {
        self.view
    }
}

impl FromPyObject<'_, '_> for GpuArray {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let capsule = object.cast::<PyCapsule>()?;
        // SAFETY: a capsule of this name holds a tensor for as long as it lives.
        let tensor = unsafe { capsule.pointer_checked(Some(c"dltensor"))?.cast::<Tensor>().as_ref() };
        let refusal = || PyTypeError::new_err("expected a C-ordered float32 matrix on an NVIDIA GPU");
        let on_cuda = matches!(tensor.device_type, CUDA | CUDA_MANAGED);
        if !on_cuda || tensor.dimensions != 2 || (tensor.code, tensor.bits, tensor.lanes) != FLOAT32 {
            return Err(refusal());
        }
        // SAFETY: the shape, and the strides if there are any, have an entry for each of the two dimensions.
        let ([rows, columns], strides) = unsafe { (*tensor.shape, tensor.strides.as_ref()) };
        let packed =
            |&[down, across]: &[i64; 2]| (rows < 2 || down == columns) && (columns < 2 || across == 1);
        if !strides.is_none_or(packed) {
            return Err(refusal());
        }
        let (gpu, address) = (tensor.device_id as usize, tensor.data.addr() as u64 + tensor.byte_offset);
        // SAFETY: the memory is valid while the capsule lives, and `view` cannot outlive the capsule.
        let view = unsafe { DeviceView::new(gpu, address, rows as usize, columns as usize) };
        Ok(Self { view, _capsule: capsule.to_owned().unbind() })
    }
}
