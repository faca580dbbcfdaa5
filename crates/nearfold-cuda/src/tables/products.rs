//! `Z · B` and `Zᵀ · B` for the mapped table `Z`.
//!
//! The summed index is cut into parts, which gives a small result enough blocks and keeps `f32` sums short.

use nearfold_core::Result;
use nearfold_core::backend::ColumnMap;

use crate::device::Dense;
use crate::runtime::{Buffer, ByValue, Cuda, LaunchConfig, Module, bytes};

static PRODUCTS: Module = module!("products");
/// As in `tile.cuh`.
const THREADS: usize = 256;
const TILE_ROWS: usize = 128;
const TILE_DEPTH: usize = 32;
const NARROW: usize = 16;
const BROAD: usize = 64;
pub(crate) const TILE_SHARED_BYTES: usize = 4 * TILE_DEPTH * (TILE_ROWS + 4 + BROAD + 4);
/// As in `add_parts`.
const LANES_PER_ENTRY: usize = 8;

/// A shorter part would spend more on writing its sums than on making them.
const MIN_PART_LENGTH: usize = 256;
/// Enough blocks to fill a large GPU.
const WANTED_BLOCKS: usize = 512;
/// Bounds the memory of the parts, in values.
const MAX_PART_VALUES: usize = 1 << 25;
/// More would make adding them up the slow step.
const MAX_PARTS: usize = 2048;

/// A table seen through a [`ColumnMap`].
pub(super) struct Mapped<'a> {
    table: &'a Dense,
    map: Buffer<[f32; 2]>,
}

impl<'a> Mapped<'a> {
    pub fn new(cuda: &Cuda, table: &'a Dense, map: &ColumnMap) -> Result<Self> {
        let pairs: Vec<_> =
            map.offset.iter().zip(&map.scale).map(|(&offset, &scale)| [offset, scale]).collect();
        Ok(Self { table, map: cuda.buffer_of(&pairs)? })
    }

    pub fn argument(&self) -> ByValue<[u64; 4]> {
        struct_arg![self.table.values, self.table.rows as u64, self.table.columns as u64, self.map]
    }
}

/// The shape of a product: its result is `rows` by `columns`, and each entry is a sum of `terms` terms.
struct Product {
    rows: usize,
    columns: usize,
    terms: usize,
    /// The terms in each part.
    part_length: usize,
    /// The kernels for a narrow and for a broad result.
    kernels: [&'static str; 2],
}

impl Product {
    /// `Z · B` for a table of this shape, in one part.
    fn projection(rows: usize, terms: usize, columns: usize) -> Self {
        Self { rows, columns, terms, part_length: terms, kernels: ["project_narrow", "project_broad"] }
    }

    /// `Zᵀ · B` for a table of this shape, in as many parts as the limits allow.
    fn transposed(terms: usize, rows: usize, columns: usize) -> Self {
        Self { rows, columns, terms, part_length: terms, kernels: ["transposed_narrow", "transposed_broad"] }
            .split((MAX_PART_VALUES / rows / columns).clamp(1, MAX_PARTS))
    }

    fn split(self, max_parts: usize) -> Self {
        let part_length = self.terms.div_ceil(max_parts).max(MIN_PART_LENGTH).next_multiple_of(TILE_DEPTH);
        Self { part_length, ..self }
    }

    fn split_to_fill_gpu(self) -> Self {
        let max_parts = WANTED_BLOCKS.div_ceil(self.tiles());
        self.split(max_parts)
    }

    fn parts(&self) -> usize {
        self.terms.div_ceil(self.part_length)
    }

    fn parts_bytes(&self) -> f64 {
        bytes::<f32>(&[self.parts(), self.rows, self.columns])
    }

    fn is_broad(&self) -> bool {
        self.columns > 2 * NARROW
    }

    fn tiles(&self) -> usize {
        self.rows.div_ceil(TILE_ROWS) * self.columns.div_ceil(if self.is_broad() { BROAD } else { NARROW })
    }

    /// Each part's sums, one whole result after another.
    fn run(&self, cuda: &Cuda, mapped: &Mapped<'_>, factor: Option<&Dense>) -> Result<Buffer<f32>> {
        let sums = cuda.alloc(self.parts() * self.rows * self.columns)?;
        let config =
            LaunchConfig::blocks(self.tiles(), THREADS).blocks_y(self.parts()).shared(TILE_SHARED_BYTES);
        let product = struct_arg![sums, self.rows as u64, self.columns as u64, self.part_length as u64];
        let (kernel, factor) =
            (self.kernels[usize::from(self.is_broad())], factor.map(|factor| &factor.values));
        cuda.launch(&PRODUCTS, kernel, config, &[&mapped.argument(), &factor, &product])?;
        Ok(sums)
    }

    fn add_parts(
        &self,
        cuda: &Cuda,
        parts: &Buffer<f32>,
        out: (Option<&Buffer<f32>>, Option<&Buffer<f64>>),
    ) -> Result<()> {
        let entries = self.rows * self.columns;
        let config = LaunchConfig::threads(entries * LANES_PER_ENTRY, THREADS);
        launch!(cuda, PRODUCTS.add_parts, config, parts, self.parts() as u32, entries as u64, out.0, out.1)
    }
}

/// The memory of [`project`] followed by [`transposed`], or of the latter alone if `width` is all the columns.
pub(crate) fn product_bytes(rows: usize, columns: usize, width: usize) -> f64 {
    let [rows, columns, width] = [rows, columns, width].map(|count| count.max(1));
    let (map, basis) = (bytes::<[f32; 2]>(&[columns]), bytes::<f32>(&[columns, width]));
    let scores = if width < columns { bytes::<f32>(&[rows, width]) } else { 0.0 };
    let projection = Product::projection(rows, columns, width).split_to_fill_gpu();
    let projecting = basis + if projection.parts() > 1 { projection.parts_bytes() } else { 0.0 };
    let transposing =
        Product::transposed(rows, columns, width).parts_bytes() + bytes::<f64>(&[columns, width]);
    map + scores + projecting.max(transposing)
}

/// `Z · basis` in one part. The split of [`project`] depends on the number of rows, and so does its rounding.
pub(super) fn project_rows(cuda: &Cuda, mapped: &Mapped<'_>, basis: &Dense) -> Result<Dense> {
    let (rows, columns) = (mapped.table.rows, basis.columns);
    let values = Product::projection(rows, basis.rows, columns).run(cuda, mapped, Some(basis))?;
    Ok(Dense { values, rows, columns })
}

pub(super) fn project(cuda: &Cuda, mapped: &Mapped<'_>, basis: &Dense) -> Result<Dense> {
    let (rows, columns) = (mapped.table.rows, basis.columns);
    let product = Product::projection(rows, basis.rows, columns).split_to_fill_gpu();
    if product.parts() == 1 {
        return project_rows(cuda, mapped, basis);
    }
    let parts = product.run(cuda, mapped, Some(basis))?;
    let out = Dense::alloc(cuda, rows, columns)?;
    product.add_parts(cuda, &parts, (Some(&out.values), None))?;
    Ok(out)
}

/// `Zᵀ · factor`, or `Zᵀ · Z` without one, in row-major order.
pub(super) fn transposed(cuda: &Cuda, mapped: &Mapped<'_>, factor: Option<&Dense>) -> Result<Vec<f64>> {
    let (rows, columns) = (mapped.table.columns, factor.unwrap_or(mapped.table).columns);
    let product = Product::transposed(mapped.table.rows, rows, columns);
    let parts = product.run(cuda, mapped, factor)?;
    let sums = cuda.alloc(rows * columns)?;
    product.add_parts(cuda, &parts, (None, Some(&sums)))?;
    sums.download()
}
