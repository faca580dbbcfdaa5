//! Repulsion from a mesh of one size: spread the charges, convolve, interpolate.

use nearfold_core::backend::Grid;
use nearfold_core::{Error, Result};

use crate::device::Dense;
use crate::kernels::{CONVOLVE_1024, CONVOLVE_2048, CONVOLVE_4096, MESH};
use crate::runtime::{Buffer, LaunchDims, Module, Wgpu, array_bytes, launch};

/// Powers of two, and 3 and 5 times those.
const SIZES: &[usize] = &[64, 80, 96, 128, 160, 192, 256, 320, 384, 512, 640, 768, 1024, 1280, 1536, 2048];
/// As in `fft.wgsl`.
const VALUES_PER_THREAD: usize = 8;

/// The sizes whose transform fits in one of this device's workgroups.
pub(super) fn sizes(gpu: &Wgpu) -> &'static [usize] {
    let limits = gpu.limits();
    let fits = |&nodes: &usize| {
        let threads = module(nodes).threads;
        threads <= limits.max_compute_invocations_per_workgroup as usize
            && threads * VALUES_PER_THREAD * size_of::<[f32; 2]>()
                <= limits.max_compute_workgroup_storage_size as usize
    };
    &SIZES[..SIZES.partition_point(fits)]
}

fn module(nodes: usize) -> &'static Module {
    match 2 * nodes {
        ..=1024 => &CONVOLVE_1024,
        1025..=2048 => &CONVOLVE_2048,
        _ => &CONVOLVE_4096,
    }
}

pub(super) struct Mesh {
    pub nodes: usize,
    /// What `spectrum` was computed for.
    spacing: Option<f32>,
    twiddles: Buffer<[f32; 2]>,
    spectrum: Buffer<f32>,
    /// All 0, except between spreading and convolving.
    charges: Buffer<[u32; 2]>,
    columns: Buffer<[f32; 2]>,
    energies: Buffer<f32>,
    potential: Buffer<f32>,
}

impl Mesh {
    /// Per node: the spectrum, charges, columns and potential. The extra row and column cover the twiddles and energies.
    pub fn bytes(nodes: usize) -> f64 {
        array_bytes::<(f32, [u32; 2], [f32; 2], f32)>(&[nodes + 1, nodes + 1])
    }

    pub fn new(gpu: &Wgpu, nodes: usize) -> Result<Self> {
        if !sizes(gpu).contains(&nodes) {
            return Err(Error::Backend(format!(
                "{} has no mesh of {nodes} nodes a side",
                gpu.adapter().name
            )));
        }
        let twiddle = |at: usize| {
            let (sine, cosine) = (-std::f64::consts::PI * at as f64 / nodes as f64).sin_cos();
            [cosine as f32, sine as f32]
        };
        Ok(Self {
            nodes,
            spacing: None,
            twiddles: gpu.buffer_of(&(0..2 * nodes).map(twiddle).collect::<Vec<_>>())?,
            spectrum: gpu.alloc((nodes + 1).pow(2))?,
            charges: gpu.alloc(nodes * nodes)?,
            columns: gpu.alloc((nodes + 1) * nodes)?,
            energies: gpu.alloc(nodes + 1)?,
            potential: gpu.alloc(nodes * nodes)?,
        })
    }

    /// Fills `repulsive_forces` and `normalizer`.
    pub fn repel(
        &mut self,
        gpu: &Wgpu,
        positions: &Dense,
        grid: Grid,
        dof: f32,
        repulsive_forces: &Buffer<f32>,
        normalizer: &Buffer<f32>,
    ) -> Result<()> {
        let Self {
            nodes,
            ref twiddles,
            ref spectrum,
            ref charges,
            ref columns,
            ref energies,
            ref potential,
            ..
        } = *self;
        let (module, size, spacing) = (module(nodes), 2 * nodes, grid.spacing);
        let lines = |count: usize| LaunchDims::groups(count).with_cost(200 * size);
        if self.spacing != Some(spacing) {
            launch!(gpu, module => transform_kernel_rows, lines(nodes + 1);
                twiddles, row_spectra = columns, size, spacing, dof)?;
            launch!(gpu, module => transform_kernel_columns, lines(nodes + 1);
                twiddles, row_spectra = columns, spectrum, size)?;
            self.spacing = Some(spacing);
        }
        let zero_node = grid.origin.map(|edge| -f64::from(edge) / f64::from(spacing));
        let [whole_x, whole_y] = zero_node.map(|node| node.floor() as f32);
        let [fraction_x, fraction_y] = zero_node.map(|node| (node - node.floor()) as f32);
        let (Dense { values: positions, rows, .. }, inverse_spacing) = (positions, spacing.recip());
        let each_point = LaunchDims::threads(*rows).with_cost(400);
        launch!(gpu, MESH => spread_charges, each_point;
            positions, charges, rows, nodes, inverse_spacing, whole_x, whole_y, fraction_x, fraction_y)?;
        launch!(gpu, module => transform_rows, lines(nodes / 2); twiddles, charges, columns, size)?;
        launch!(gpu, module => convolve_columns, lines(nodes + 1);
            twiddles, spectrum, columns, energies, size)?;
        launch!(gpu, module => restore_rows, lines(nodes / 2);
            twiddles, columns, energies, potential, normalizer, size, points = *rows as f32)?;
        launch!(gpu, MESH => interpolate_repulsion, each_point;
            positions, potential, repulsive_forces, rows, nodes, inverse_spacing, whole_x, whole_y, fraction_x,
            fraction_y)
    }
}
