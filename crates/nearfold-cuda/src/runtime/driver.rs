//! Finds NVIDIA's driver and lists its devices. cudarc panics when it cannot load a library or a symbol,
//! so nothing calls it before [`start`] has succeeded.

use std::ffi::CStr;
use std::sync::OnceLock;

use cudarc::driver::DriverError;
use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUresult};
use nearfold_core::Result;

use super::error::{failed, unavailable};

/// The version of the committed PTX, as the driver counts: CUDA 12.0.
const OLDEST_DRIVER: i32 = 12_000;
/// The first compute capability with `ldmatrix` and the matrix instruction that the search uses.
const OLDEST_CAPABILITY: (u32, u32) = (7, 5);

/// One NVIDIA GPU.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    pub ordinal: usize,
    pub name: String,
    /// Major and minor compute capability.
    pub capability: (u32, u32),
    pub memory_bytes: u64,
    pub multiprocessors: usize,
    /// The most shared memory that one block can have.
    pub shared_memory_bytes: usize,
    pub(super) has_memory_pools: bool,
}

impl DeviceInfo {
    /// Why this GPU cannot be opened, if it cannot.
    pub fn obstacle(&self) -> Option<String> {
        let (Self { name, capability: (major, minor), .. }, oldest) = (self, OLDEST_CAPABILITY);
        if self.capability < oldest {
            Some(format!(
                "{name} has compute capability {major}.{minor}; {}.{} or later is needed",
                oldest.0, oldest.1
            ))
        } else if !self.has_memory_pools {
            Some(format!("the driver of {name} has no stream-ordered memory pools"))
        } else {
            None
        }
    }
}

/// The GPUs that the driver shows, usable or not. Fails with the reason if there is no driver or no GPU.
pub fn devices() -> Result<Vec<DeviceInfo>> {
    (0..start()?).map(describe).collect()
}

/// A pointer that only the driver follows.
#[derive(Clone, Copy)]
pub(super) struct Handle<T>(pub T);

// SAFETY: the driver's objects may be used from any thread that has made their context current.
unsafe impl<T> Send for Handle<*mut T> {}
// SAFETY: as above; the driver does its own locking.
unsafe impl<T> Sync for Handle<*mut T> {}

/// Calls a driver function, and turns its status into a `Result`.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::runtime::driver::check(cudarc::driver::sys::$function($($argument),*), stringify!($function))
    };
}
pub(super) use call;

pub(super) fn check(status: CUresult, action: &str) -> Result<()> {
    match status {
        CUresult::CUDA_SUCCESS => Ok(()),
        _ => Err(failed(format!("{action}: {}", explain(status)))),
    }
}

fn explain(status: CUresult) -> String {
    let error = DriverError(status);
    format!("{} ({status:?})", error.error_string().map_or("unknown error".into(), CStr::to_string_lossy))
}

/// The process that started the driver.
static OWNER: OnceLock<u32> = OnceLock::new();

pub(super) fn refuse_after_fork() -> Result<()> {
    if *OWNER.get_or_init(std::process::id) == std::process::id() {
        return Ok(());
    }
    Err(unavailable("this process was forked from one that had used CUDA; start workers by spawning instead"))
}

/// Starts the driver, once, and returns how many devices it has.
pub(super) fn start() -> Result<usize> {
    static PRESENT: OnceLock<bool> = OnceLock::new();
    static DEVICES: OnceLock<std::result::Result<usize, String>> = OnceLock::new();
    // SAFETY: this only loads NVIDIA's library, whose initialisers are sound.
    if !*PRESENT.get_or_init(|| unsafe { sys::is_culib_present() }) {
        return Err(unavailable("no NVIDIA driver is installed (its CUDA library was not found)"));
    }
    refuse_after_fork()?;
    DEVICES.get_or_init(count_devices).clone().map_err(unavailable)
}

fn count_devices() -> std::result::Result<usize, String> {
    let (mut version, mut count) = (0, 0);
    // SAFETY: the library is present, every version has these functions, and the pointers are to locals.
    let status = unsafe {
        sys::cuDriverGetVersion(&mut version);
        match sys::cuInit(0) {
            CUresult::CUDA_SUCCESS => sys::cuDeviceGetCount(&mut count),
            refusal => refusal,
        }
    };
    match status {
        CUresult::CUDA_SUCCESS | CUresult::CUDA_ERROR_NO_DEVICE => check_driver(version, count),
        _ => Err(format!("the NVIDIA driver did not start: {}", explain(status))),
    }
}

fn check_driver(version: i32, count: i32) -> std::result::Result<usize, String> {
    if count == 0 {
        Err("the NVIDIA driver finds no GPU".into())
    } else if version < OLDEST_DRIVER {
        let (major, minor) = (version / 1000, version % 1000 / 10);
        Err(format!("the NVIDIA driver supports CUDA {major}.{minor}; 12.0 (driver 525) or later is needed"))
    } else {
        Ok(count as usize)
    }
}

pub(super) fn handle(ordinal: usize) -> Result<sys::CUdevice> {
    let mut device = 0;
    // SAFETY: the pointer is to a local.
    unsafe { call!(cuDeviceGet(&mut device, ordinal as i32)) }.map(|()| device)
}

pub(super) fn describe(ordinal: usize) -> Result<DeviceInfo> {
    let device = handle(ordinal)?;
    let attribute = |which| {
        let mut value = 0;
        // SAFETY: the pointer is to a local.
        unsafe { call!(cuDeviceGetAttribute(&mut value, which, device)) }.map(|()| value as u32)
    };
    let (mut name, mut memory_bytes) = ([0u8; 256], 0);
    // SAFETY: the pointers are to locals, and the name's length is passed.
    unsafe {
        call!(cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32, device))?;
        call!(cuDeviceTotalMem_v2(&mut memory_bytes, device))?;
    }
    Ok(DeviceInfo {
        ordinal,
        name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned(),
        capability: (
            attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
            attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
        ),
        memory_bytes: memory_bytes as u64,
        multiprocessors: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as usize,
        shared_memory_bytes: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?
            as usize,
        has_memory_pools: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? != 0,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_old_driver_or_no_gpu_is_named() {
        assert!(check_driver(11_080, 1).unwrap_err().contains("CUDA 11.8"));
        assert!(check_driver(12_000, 0).unwrap_err().contains("no GPU"));
        assert_eq!(check_driver(12_000, 2), Ok(2));
    }

    #[test]
    fn only_a_gpu_before_turing_is_refused() {
        let with = |capability| DeviceInfo {
            ordinal: 0,
            name: "Tesla".into(),
            capability,
            memory_bytes: 1,
            multiprocessors: 1,
            shared_memory_bytes: 1,
            has_memory_pools: true,
        };
        assert!(with((7, 0)).obstacle().unwrap().contains("Tesla has compute capability 7.0"));
        assert_eq!(
            [(7, 5), (8, 0), (12, 0)].map(|capability| with(capability).obstacle()),
            [None, None, None]
        );
    }
}
