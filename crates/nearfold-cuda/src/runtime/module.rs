//! Embedded kernels, loaded on their first use.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ffi::CString;
use std::io::Read;
use std::ptr::null_mut;

use cudarc::driver::sys;
use flate2::bufread::GzDecoder;
use nearfold_core::Result;

use super::driver::{Handle, call, check};
use super::error::failed;

/// The kernels of one `.cu` file; see [`module!`](crate::module).
pub struct Module {
    pub name: &'static str,
    /// PTX for compute capability 7.5, ending in a zero byte.
    pub ptx: &'static str,
    /// The same for 8.0 and later, where that pays.
    pub ptx_80: Option<&'static str>,
    /// Compressed machine code, by rising compute capability. The driver takes seconds to compile the PTX, and its cache
    /// does not outlive a container.
    pub cubins: &'static [(u32, &'static [u8])],
}

impl Module {
    /// The newest machine code that this chip can run: that for itself, or for an earlier chip of its major version.
    fn cubin(&self, (major, minor): (u32, u32)) -> Option<Vec<u8>> {
        let (_, packed) = self.cubins.iter().rfind(|(chip, _)| chip / 10 == major && chip % 10 <= minor)?;
        let mut cubin = Vec::new();
        // The R package's files are empty.
        GzDecoder::new(*packed).read_to_end(&mut cubin).is_ok_and(|length| length > 0).then_some(cubin)
    }
}

/// Embeds what `scripts/ptx.py` made of `NAME.cu`: `static SORT: Module = module!("sort");`. With
/// `module!("sort", sm80)` newer GPUs have `sort.sm80.ptx` instead of `sort.ptx`.
#[macro_export]
macro_rules! module {
    (@text $name:literal, $ending:literal) => {
        concat!(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/generated/", $name, $ending)), "\0")
    };
    (@cubins $name:literal, $($chip:literal)*) => {
        &[$(($chip, include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/generated/sm_", $chip, "/", $name, ".cubin.gz")))),*]
    };
    ($name:literal) => {
        $crate::runtime::Module {
            name: $name,
            ptx: $crate::module!(@text $name, ".ptx"),
            ptx_80: None,
            cubins: $crate::module!(@cubins $name, 75 80 86 90 100 120),
        }
    };
    ($name:literal, sm80) => {
        $crate::runtime::Module { ptx_80: Some($crate::module!(@text $name, ".sm80.ptx")), ..$crate::module!($name) }
    };
}

/// A parameter's type as PTX shows it: bits for numbers and pointers, bytes for structs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ParameterType {
    Integer(usize),
    Float(usize),
    Struct(usize),
}

/// What every kernel may use without asking.
const DEFAULT_SHARED_BYTES: usize = 48 * 1024;

pub(super) struct Function {
    pub handle: Handle<sys::CUfunction>,
    pub parameters: Vec<ParameterType>,
    shared_bytes: usize,
    carveout: Option<i32>,
}

impl Function {
    pub fn prefer_carveout(&mut self, percent: i32) -> Result<()> {
        if self.carveout.replace(percent) == Some(percent) {
            return Ok(());
        }
        let carveout = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT;
        // SAFETY: modules are never unloaded.
        unsafe { call!(cuFuncSetAttribute(self.handle.0, carveout, percent)) }
    }
}

#[derive(Default)]
pub(super) struct ModuleCache {
    modules: HashMap<&'static str, Handle<sys::CUmodule>>,
    functions: HashMap<(&'static str, &'static str), Function>,
}

impl ModuleCache {
    /// A kernel that may be launched with `shared_bytes` of dynamic shared memory. The context is current.
    pub fn function(
        &mut self,
        capability: (u32, u32),
        module: &Module,
        kernel: &'static str,
        shared_bytes: usize,
    ) -> Result<&mut Function> {
        let function = match self.functions.entry((module.name, kernel)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let ptx = module.ptx_80.filter(|_| capability >= (8, 0)).unwrap_or(module.ptx);
                let loaded = match self.modules.entry(module.name) {
                    Entry::Occupied(known) => *known.get(),
                    Entry::Vacant(place) => *place.insert(load(module.name, module.cubin(capability), ptx)?),
                };
                place.insert(find(loaded, ptx, kernel)?)
            }
        };
        // Static shared memory counts towards the default too, so the limit is raised well before that is reached.
        if shared_bytes > function.shared_bytes.max(DEFAULT_SHARED_BYTES / 4) {
            let limit = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // SAFETY: modules are never unloaded.
            let status = unsafe { sys::cuFuncSetAttribute(function.handle.0, limit, shared_bytes as i32) };
            check(status, &format!("giving kernel {kernel} {shared_bytes} bytes of shared memory"))?;
            function.shared_bytes = shared_bytes;
        }
        Ok(function)
    }
}

/// The driver compiles the PTX only if it has no machine code that it accepts.
fn load(name: &str, cubin: Option<Vec<u8>>, ptx: &str) -> Result<Handle<sys::CUmodule>> {
    assert!(ptx.ends_with('\0'));
    let load_image = |image: &[u8]| {
        let mut handle = null_mut();
        // SAFETY: the pointer is to a local, and the image is a whole cubin or a text that ends in a zero byte.
        let status = unsafe { sys::cuModuleLoadData(&mut handle, image.as_ptr().cast()) };
        check(status, &format!("loading the kernels of {name}.cu")).map(|()| Handle(handle))
    };
    cubin.and_then(|code| load_image(&code).ok()).map_or_else(|| load_image(ptx.as_bytes()), Ok)
}

fn find(module: Handle<sys::CUmodule>, ptx: &str, kernel: &str) -> Result<Function> {
    let (Some(parameters), Ok(name)) = (parameters(ptx, kernel), CString::new(kernel)) else {
        return Err(failed(format!("the PTX has no kernel {kernel}")));
    };
    let mut handle = null_mut();
    // SAFETY: the pointer is to a local, and the name ends in a zero byte.
    unsafe { call!(cuModuleGetFunction(&mut handle, module.0, name.as_ptr())) }?;
    Ok(Function { handle: Handle(handle), parameters, shared_bytes: 0, carveout: None })
}

/// Reads a declaration such as `.entry name(.param .u64 name_param_0, .param .align 4 .b8 name_param_1[12])`.
fn parameters(ptx: &str, kernel: &str) -> Option<Vec<ParameterType>> {
    let (_, declaration) = ptx.split_once(&format!(".entry {kernel}("))?;
    let (list, _) = declaration.split_once(')')?;
    let kind = |parameter: &str| {
        if let Some((_, size)) = parameter.split_once('[') {
            return size.trim().trim_end_matches(']').parse().ok().map(ParameterType::Struct);
        }
        let (class, bits) = parameter.split_whitespace().nth(1)?.split_at_checked(2)?;
        bits.parse().ok().map(if class == ".f" { ParameterType::Float } else { ParameterType::Integer })
    };
    list.split(',').filter(|parameter| !parameter.trim().is_empty()).map(kind).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_chip_gets_the_latest_code_of_its_own_generation() {
        let code = |capability| crate::module!("sort").cubin(capability);
        for capability in [(7, 5), (8, 0), (8, 6), (9, 0), (10, 0), (12, 0)] {
            assert!(code(capability).is_some_and(|code| code.starts_with(b"\x7fELF")), "{capability:?}");
        }
        assert!(code((8, 9)) == code((8, 6)) && code((8, 6)) != code((8, 0)));
        assert_eq!([code((7, 0)), code((11, 0)), code((13, 0))], [None, None, None]);
    }
}
