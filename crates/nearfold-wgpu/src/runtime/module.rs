//! A module of WGSL kernels, parsed once by naga. Its buffers and parameters are read from the IR, and wgpu compiles
//! that same IR.
//!
//! Sources declare buffers without binding numbers. A kernel gets them in the order of its launch's arguments.

use std::sync::OnceLock;

use wgpu::naga::{self, AddressSpace, ResourceBinding, Scalar, StorageAccess, TypeInner};

use super::split::{SplitArray, part_name};

/// The push constants that every Vulkan device has.
pub(super) const PARAMS_BYTES: usize = 128;
pub(super) type Params = [u32; PARAMS_BYTES / 4];

/// A buffer's name in the source, and the number of parts that it comes in.
pub(crate) type BufferParts = (&'static str, usize);

/// Kernels that share their declarations and their workgroup size.
pub(crate) struct Module {
    pub threads: usize,
    source: fn() -> String,
    parsed: OnceLock<Parsed>,
}

struct Parsed {
    ir: naga::Module,
    /// The scalar fields of the push constants: name, type, and index in [`Params`].
    fields: Vec<(String, Scalar, usize)>,
}

impl Module {
    pub const fn new(threads: usize, source: fn() -> String) -> Self {
        Self { threads, source, parsed: OnceLock::new() }
    }

    fn parse(&self, prelude: &str) -> naga::Module {
        let text = format!("{prelude}const THREADS = {}u;\n{}", self.threads, (self.source)());
        naga::front::wgsl::parse_str(&text).unwrap_or_else(|error| panic!("{}", error.emit_to_string(&text)))
    }

    fn parsed(&self) -> &Parsed {
        self.parsed.get_or_init(|| {
            let (ir, mut fields) = (self.parse(""), Vec::new());
            for (_, global) in ir.global_variables.iter() {
                if let (AddressSpace::Immediate, TypeInner::Struct { members, .. }) =
                    (global.space, &ir.types[global.ty].inner)
                {
                    fields.extend(members.iter().filter_map(|member| {
                        let index = member.offset as usize / size_of::<u32>();
                        Some((member.name.clone()?, ir.types[member.ty].inner.scalar()?, index))
                    }));
                }
            }
            Parsed { ir, fields }
        })
    }

    pub fn ir(&self) -> &naga::Module {
        &self.parsed().ir
    }

    /// A field's index in [`Params`].
    pub fn field(&self, name: &str, scalar: Scalar) -> usize {
        let found = self.parsed().fields.iter().find(|field| field.0 == name && field.1 == scalar);
        found.unwrap_or_else(|| panic!("the kernel has no {:?} parameter {name}", scalar.kind)).2
    }

    pub(super) fn is_writable(&self, buffer: &str) -> bool {
        let space = self.ir().global_variables[global(self.ir(), buffer)].space;
        matches!(space, AddressSpace::Storage { access } if access.contains(StorageAccess::STORE))
    }

    /// The IR with a binding number for each part of `buffers`, in order.
    pub fn with_bindings(&self, buffers: &[BufferParts], part_bytes: u64) -> naga::Module {
        let split = |&(name, parts): &BufferParts| {
            let ty = self.ir().global_variables[global(self.ir(), name)].ty;
            SplitArray { name, parts, ty, writable: self.is_writable(name) }
        };
        let arrays: Vec<_> = buffers.iter().filter(|&&(_, parts)| parts > 1).map(split).collect();
        // Only arrays of gigabytes are split, so a second parse costs nothing beside their kernels.
        let prelude: String = arrays.iter().map(|array| array.accessors(self.ir(), part_bytes)).collect();
        let mut ir = if arrays.is_empty() { self.ir().clone() } else { self.parse(&prelude) };
        for array in &arrays {
            array.redirect(global(&ir, array.name), &mut ir);
        }
        let parts =
            buffers.iter().flat_map(|&(name, parts)| (0..parts).map(move |part| part_name(name, part)));
        for (binding, part) in (0..).zip(parts) {
            let variable = global(&ir, &part);
            ir.global_variables[variable].binding = Some(ResourceBinding { group: 0, binding });
        }
        ir
    }

    /// The same, cut down to one kernel and what it uses.
    pub(super) fn kernel_ir(&self, kernel: &str, buffers: &[BufferParts], part_bytes: u64) -> naga::Module {
        let mut ir = self.with_bindings(buffers, part_bytes);
        ir.entry_points.retain(|entry| entry.name == kernel);
        naga::compact::compact(&mut ir, naga::compact::KeepUnused::No);
        for (_, used) in ir.global_variables.iter() {
            let missing = matches!(used.space, AddressSpace::Storage { .. }) && used.binding.is_none();
            assert!(!missing, "the launch of {kernel} lacks the buffer {:?}", used.name);
        }
        ir
    }
}

fn global(ir: &naga::Module, name: &str) -> naga::Handle<naga::GlobalVariable> {
    let found = ir.global_variables.fetch_if(|global| global.name.as_deref() == Some(name));
    found.unwrap_or_else(|| panic!("the module has no buffer {name}"))
}
