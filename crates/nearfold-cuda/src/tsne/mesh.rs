//! The repulsion's mesh at one size: its buffers, its FFT and the kernel's spectrum.

use bytemuck::{Pod, Zeroable};
use nearfold_core::backend::array_bytes;
use nearfold_core::{Error, Result};

use super::kernels::carveout;
use crate::runtime::{Buffer, ByValue, Cuda, LaunchConfig, Module};

static MESH: Module = module!("tsne_mesh");

/// 2ᵃ times 1, 1.25 and 1.5. The largest transform takes 32 KB of shared memory.
pub(super) const SIZES: &[usize] =
    &[64, 80, 96, 128, 160, 192, 256, 320, 384, 512, 640, 768, 1024, 1280, 1536, 2048];
/// As in `fft.cuh`.
const LAST_RADIX: usize = 8;

/// The kernels' `Fft`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Fft {
    twiddles: u64,
    size: u32,
    radices: u32,
}

pub(super) struct Mesh {
    nodes: usize,
    /// What `spectrum` was computed for.
    spacing: Option<f32>,
    twiddles: Buffer<[f32; 2]>,
    spectrum: Buffer<f32>,
    columns: Buffer<[f32; 2]>,
    energies: Buffer<f64>,
    /// All 0, except between spreading and convolving.
    pub charges: Buffer<u64>,
    pub potential: Buffer<f32>,
    /// `Z`.
    pub normalizer: Buffer<f64>,
}

impl Mesh {
    /// The twiddles, the spectrum and the columns; the energies and `Z`; the charges; and the potential.
    pub fn bytes(nodes: usize) -> f64 {
        let transforms = array_bytes::<[f32; 2]>(&[2, nodes + 2, nodes]) + array_bytes::<f64>(&[nodes + 2]);
        transforms + array_bytes::<u64>(&[nodes, nodes]) + array_bytes::<f32>(&[nodes, nodes])
    }

    pub fn new(cuda: &Cuda, nodes: usize) -> Result<Self> {
        if !SIZES.contains(&nodes) {
            return Err(Error::Backend(format!("the CUDA back end has no mesh of {nodes} nodes a side")));
        }
        let mesh = Self {
            nodes,
            spacing: None,
            twiddles: cuda.alloc(2 * nodes)?,
            spectrum: cuda.alloc((nodes + 1) * 2 * nodes)?,
            columns: cuda.alloc((nodes + 1) * nodes)?,
            energies: cuda.alloc(nodes + 1)?,
            charges: cuda.zeros(nodes * nodes)?,
            potential: cuda.alloc(nodes * nodes)?,
            normalizer: cuda.alloc(1)?,
        };
        launch!(cuda, MESH.fill_twiddles, LaunchConfig::threads(2 * nodes, 128), mesh.fft(), mesh.twiddles)?;
        Ok(mesh)
    }

    pub fn set_spacing(&mut self, cuda: &Cuda, spacing: f32, dof: f32) -> Result<()> {
        if self.spacing != Some(spacing) {
            let (fft, config) = (self.fft(), self.config(self.nodes + 1));
            launch!(cuda, MESH.transform_kernel_rows, config, fft, spacing, dof, self.columns)?;
            launch!(cuda, MESH.transform_kernel_columns, config, fft, self.columns, self.spectrum)?;
            self.spacing = Some(spacing);
        }
        Ok(())
    }

    /// Turns the charges of `points` points into the potential and the normaliser.
    pub fn convolve(&self, cuda: &Cuda, points: u32) -> Result<()> {
        let Self { nodes, spectrum, columns, energies, charges, potential, normalizer, .. } = self;
        let fft = self.fft();
        launch!(cuda, MESH.transform_rows, self.config(nodes / 2), fft, charges, columns)?;
        launch!(cuda, MESH.convolve_columns, self.config(nodes + 1), fft, spectrum, columns, energies)?;
        let config = self.config(nodes / 2 + 1);
        launch!(cuda, MESH.restore_rows, config, fft, columns, energies, points, potential, normalizer)
    }

    fn fft(&self) -> ByValue<Fft> {
        let size = 2 * self.nodes;
        ByValue(Fft { twiddles: self.twiddles.address(), size: size as u32, radices: radices(size) })
    }

    fn config(&self, transforms: usize) -> LaunchConfig {
        let size = 2 * self.nodes;
        let threads = (size / LAST_RADIX).next_multiple_of(32);
        let bytes = size * size_of::<[f32; 2]>();
        LaunchConfig::blocks(transforms, threads).shared(bytes).carveout(carveout(bytes))
    }
}

/// The radices before the last, four bits each: the odd factor, then a 2 or a 4, then 8s.
fn radices(size: usize) -> u32 {
    let (odd, twos) = (size as u32 >> size.trailing_zeros(), (size / LAST_RADIX).trailing_zeros());
    let passes = [odd, 1 << (twos % 3)].into_iter().chain(std::iter::repeat_n(8, twos as usize / 3));
    passes.filter(|&radix| radix > 1).rev().fold(0, |packed, radix| packed << 4 | radix)
}
