//! Every module of kernels: its workgroup size, its variant and its sources.

use nearfold_core::Measure;
use nearfold_core::backend::{
    DescentShape, Fuzzy, Groups, RadiusWeights, Tree, TsneStep, UmapForces, UmapPlacing,
};

use crate::runtime::Module;

/// The size of most workgroups. Every adapter that is offered has it.
pub(crate) const THREADS: usize = 256;
/// As in `tile_shape.wgsl`.
pub(crate) const TILE: usize = 64;
/// One point's charge on t-SNE's mesh. A workgroup's charges on one node fit in a word.
const UNIT_CHARGE: f32 = (1 << 24) as f32;

macro_rules! modules {
    ($($name:ident: $threads:expr, $variant:expr, [$($file:literal),*];)*) => {
        $(pub(crate) static $name: Module = Module::new($threads, || {
            let sources = [
                include_str!("../kernels/common.wgsl"),
                $(include_str!(concat!("../kernels/", $file, ".wgsl"))),*
            ];
            format!("{}\n{}{}", $variant, constants(), sources.concat())
        });)*
        #[cfg(test)]
        static ALL: &[(&str, &Module)] = &[$((stringify!($name), &$name)),*];
    };
}

/// The variant for layouts whose rows are up to `parts` vectors of `width` floats, padded with zeros.
fn points(width: usize, parts: usize) -> String {
    format!("alias Point = vec{width}f; const POINT_WIDTH = {width}u; const PARTS = {parts}u;")
}

modules! {
    SORT: THREADS, "", ["sort"];
    TABLES: THREADS, "", ["column_map", "tables"];
    ARCSINH: THREADS, "", ["arcsinh"];
    STATISTICS: THREADS, "", ["reduce", "statistics"];
    PROJECT: THREADS, "const ACROSS_ROWS = false;", ["column_map", "tile_shape", "tile", "products"];
    CROSS: THREADS, "const ACROSS_ROWS = true;", ["column_map", "tile_shape", "tile", "products"];
    SCAN_EUCLIDEAN: THREADS, "const TERM = SQUARED_DIFFERENCE;", ["reduce", "tile_shape", "tile", "search/scan"];
    SCAN_MANHATTAN: THREADS, "const TERM = ABS_DIFFERENCE;", ["reduce", "tile_shape", "tile", "search/scan"];
    SCAN_DOT: THREADS, "const TERM = PRODUCT;", ["reduce", "tile_shape", "tile", "search/scan"];
    SCAN_HAMMING: THREADS, "const TERM = INEQUALITY;", ["reduce", "tile_shape", "tile", "search/scan"];
    SCAN_CHEBYSHEV: THREADS, "const TERM = LARGEST_DIFFERENCE;", ["reduce", "tile_shape", "tile", "search/scan"];
    TOP_K: 128, "", ["search/top_k"];
    IVF: 64, "", ["search/ivf"];
    DESCENT_GROUPS: THREADS, "", ["tile_shape", "descent/candidates", "descent/groups"];
    JOIN_DENSE: THREADS, "", ["tile_shape", "tile", "descent/candidates", "descent/dense", "descent/dense_tile", "descent/join"];
    JOIN_SPARSE: THREADS, "", ["tile_shape", "descent/candidates", "descent/sparse", "descent/sparse_tile", "descent/join"];
    MERGE_DENSE: 64, "", ["descent/candidates", "descent/dense", "descent/merge"];
    MERGE_SPARSE: 64, "", ["descent/candidates", "descent/sparse", "descent/merge"];
    SPARSE: 64, "", ["double_float", "sparse"];
    WEIGHTS: 64, "", ["weights"];
    SYMMETRIZE: THREADS, "", ["symmetrize"];
    SUBGRAPH: THREADS, "", ["subgraph"];
    COMPONENTS: THREADS, "", ["components"];
    SPECTRAL: THREADS, "", ["reduce", "double_float", "spectral"];
    DENSITY: THREADS, "", ["reduce", "density"];
    UMAP_2: THREADS, points(2, 1), ["reduce", "padding", "umap/forces", "umap/epochs"];
    UMAP_4: THREADS, points(4, 1), ["reduce", "padding", "umap/forces", "umap/epochs"];
    UMAP_16: THREADS, points(4, 4), ["reduce", "padding", "umap/forces", "umap/epochs"];
    UMAP_100: THREADS, points(4, 25), ["reduce", "padding", "umap/forces", "umap/epochs"];
    POINTS_2: THREADS, points(2, 1), ["reduce", "padding", "tsne/points"];
    POINTS_4: THREADS, points(4, 1), ["reduce", "padding", "tsne/points"];
    STEP_2: THREADS, points(2, 1), ["reduce", "padding", "tsne/forces", "tsne/step"];
    STEP_4: THREADS, points(4, 1), ["reduce", "padding", "tsne/forces", "tsne/step"];
    TREE_2: 64, points(2, 1), ["reduce", "padding", "tsne/forces", "tsne/tree"];
    TREE_4: 64, points(4, 1), ["reduce", "padding", "tsne/forces", "tsne/tree"];
    PLACE_2: 64, points(2, 1), ["padding", "tsne/forces", "tsne/placing"];
    PLACE_4: 64, points(4, 1), ["padding", "tsne/forces", "tsne/placing"];
    MESH: THREADS, "", ["tsne/mesh"];
    CONVOLVE_1024: 128, points(2, 1), ["tsne/forces", "tsne/fft", "tsne/convolve"];
    CONVOLVE_2048: 256, points(2, 1), ["tsne/forces", "tsne/fft", "tsne/convolve"];
    CONVOLVE_4096: 512, points(2, 1), ["tsne/forces", "tsne/fft", "tsne/convolve"];
}

/// Core's constants, in WGSL.
fn constants() -> String {
    let reals = [
        ("SIGMA_FLOOR", Fuzzy::SIGMA_FLOOR),
        ("GAIN_RISE", TsneStep::GAIN_RISE),
        ("GAIN_DECAY", TsneStep::GAIN_DECAY),
        ("GAIN_FLOOR", TsneStep::GAIN_FLOOR),
        ("MIN_NORMALIZER", TsneStep::MIN_NORMALIZER as f32),
        ("UNIT_CHARGE", UNIT_CHARGE),
        ("TINY", UmapForces::TINY),
        ("SOFTENING", UmapForces::SOFTENING),
        ("CLIP", UmapForces::CLIP),
        ("BETA_2", UmapForces::BETA_2),
        ("EPSILON", UmapForces::EPSILON),
        ("RADIUS_FLOOR", RadiusWeights::FLOOR),
    ];
    let counts = [
        ("TREE_GROUP", Tree::GROUP),
        ("NEGATIVE_GROUP", UmapForces::GROUP),
        ("MAX_NEGATIVES", UmapForces::MAX_NEGATIVES),
        ("PLACING_WINDOWS", UmapPlacing::WINDOWS),
        ("MAX_DESCENT_ENTRIES", (2 * DescentShape::MAX_LENGTH + Groups::PANEL) as _),
        ("EUCLIDEAN", Measure::Euclidean as _),
        ("HALF_SQUARED", Measure::HalfSquared as _),
        ("MANHATTAN", Measure::Manhattan as _),
        ("NEGATIVE_DOT", Measure::NegativeDot as _),
        ("JACCARD", Measure::Jaccard as _),
        ("DICE", Measure::Dice as _),
        ("HAMMING", Measure::Hamming as _),
        ("CHEBYSHEV", Measure::Chebyshev as _),
    ];
    let reals = reals.map(|(name, value)| format!("const {name} = {value:e}f;\n"));
    reals.concat() + &counts.map(|(name, value)| format!("const {name} = {value}u;\n")).concat()
}

#[cfg(test)]
mod tests {
    use naga::back::msl;
    use naga::valid::{Capabilities, ValidationFlags, Validator};

    use naga::{AddressSpace, TypeInner};

    use super::*;
    use crate::runtime::BATCH_COUNTER;

    /// With no capability but push constants, whole and with every buffer split.
    #[test]
    fn every_kernel_translates_to_metal() {
        let mut failures = Vec::new();
        for &(name, module) in ALL.iter().chain([&("BATCH_COUNTER", &BATCH_COUNTER)]) {
            let globals = module.ir().global_variables.iter().map(|(_, global)| global);
            let buffers = globals.filter(|global| matches!(global.space, AddressSpace::Storage { .. }));
            let names: Vec<_> = buffers.filter_map(|buffer| buffer.name.as_deref()).collect();
            for parts in [1, 2] {
                let buffers: Vec<_> = names.iter().map(|&name| (name, parts)).collect();
                let outcome = translate(&module.with_bindings(&buffers, 1 << 27));
                failures.extend(outcome.err().map(|error| format!("{name} in {parts}: {error}")));
            }
        }
        assert!(failures.is_empty(), "{}", failures.join("\n"));
    }

    /// A launch writes its first group to the first word, and counts its workgroups by `threads`.
    #[test]
    fn every_kernel_has_the_layout_that_a_launch_assumes() {
        for (name, module) in ALL {
            let ir = module.ir();
            let (_, params) = ir.types.iter().find(|(_, ty)| ty.name.as_deref() == Some("Params")).unwrap();
            let TypeInner::Struct { members, .. } = &params.inner else { panic!("{name}") };
            assert_eq!(members[0].name.as_deref(), Some("launch"), "{name}");
            for kernel in &ir.entry_points {
                assert_eq!(kernel.workgroup_size, [module.threads as u32, 1, 1], "{}", kernel.name);
            }
        }
    }

    fn translate(module: &naga::Module) -> Result<(), String> {
        let mut validator = Validator::new(ValidationFlags::all(), Capabilities::IMMEDIATES);
        let info = validator.validate(module).map_err(|error| format!("{error:?}"))?;
        // The language of macOS 11, the first to run on an M1.
        let options =
            msl::Options { lang_version: (2, 3), fake_missing_bindings: true, ..Default::default() };
        let (metal, translated) = msl::write_string(module, &info, &options, &Default::default())
            .map_err(|error| error.to_string())?;
        for name in translated.entry_point_names {
            let name = name.map_err(|error| error.to_string())?;
            assert!(metal.contains(&format!("kernel void {name}(")), "{name} is missing");
        }
        Ok(())
    }
}
