//! Every module of kernels: its workgroup size, its variant and its sources.

use nearfold_core::backend::{Fuzzy, Tree, TsneStep, UmapForces, UmapPlacing};

use crate::runtime::Module;

/// The size of most workgroups. Every adapter that is offered has it.
pub(crate) const THREADS: usize = 256;
/// As in `tile.wgsl`.
pub(crate) const TILE: usize = 64;
/// One point's charge on t-SNE's mesh. A workgroup's charges on one node fit in a word.
const UNIT_CHARGE: f32 = (1 << 24) as f32;

macro_rules! modules {
    ($($name:ident: $threads:expr, $header:expr, [$($file:literal),*];)*) => {
        $(pub(crate) static $name: Module = Module::new(
            $threads,
            $header,
            &[include_str!("../kernels/common.wgsl"), $(include_str!(concat!("../kernels/", $file, ".wgsl"))),*],
        );)*
        #[cfg(test)]
        static ALL: &[(&str, &Module)] = &[$((stringify!($name), &$name)),*];
    };
}

/// Layouts are padded with zeros to `PARTS` of these at most.
macro_rules! points {
    ($width:literal) => {
        points!($width, 1)
    };
    ($width:literal, $parts:literal) => {
        concat!(
            "alias Point = vec",
            $width,
            "f; const POINT_BYTES = 4 * ",
            $width,
            "; const PARTS = ",
            $parts,
            "u;"
        )
    };
}

modules! {
    TALLY: 1, "", ["tally"];
    ORDER: THREADS, "", ["order"];
    TABLES: THREADS, "", ["column_map", "tables"];
    STATISTICS: THREADS, "", ["teams", "statistics"];
    PROJECT: THREADS, "const ACROSS_ROWS = false;", ["column_map", "tile", "products"];
    CROSS: THREADS, "const ACROSS_ROWS = true;", ["column_map", "tile", "products"];
    SCAN_SQUARES: THREADS, "const TERM = SQUARE;", ["teams", "tile", "scan"];
    SCAN_GAPS: THREADS, "const TERM = GAP;", ["teams", "tile", "scan"];
    SCAN_PRODUCTS: THREADS, "const TERM = PRODUCT;", ["teams", "tile", "scan"];
    SELECT: 128, "", ["select"];
    CELLS: 64, "", ["cells"];
    SPARSE: 64, "", ["wide", "sparse"];
    WEIGH: 64, "", ["weigh"];
    SYMMETRIZE: THREADS, "", ["symmetrize"];
    COMPONENTS: THREADS, "", ["components"];
    SPECTRAL: THREADS, "", ["teams", "wide", "spectral"];
    UMAP_2: THREADS, points!(2), ["teams", "padding", "umap_forces", "umap"];
    UMAP_4: THREADS, points!(4), ["teams", "padding", "umap_forces", "umap"];
    UMAP_16: THREADS, points!(4, 4), ["teams", "padding", "umap_forces", "umap"];
    UMAP_100: THREADS, points!(4, 25), ["teams", "padding", "umap_forces", "umap"];
    POINTS_2: THREADS, points!(2), ["teams", "padding", "tsne_points"];
    POINTS_4: THREADS, points!(4), ["teams", "padding", "tsne_points"];
    FORCES_2: THREADS, points!(2), ["teams", "padding", "similarity", "tsne_forces"];
    FORCES_4: THREADS, points!(4), ["teams", "padding", "similarity", "tsne_forces"];
    TREE_2: 64, points!(2), ["teams", "padding", "similarity", "tsne_tree"];
    TREE_4: 64, points!(4), ["teams", "padding", "similarity", "tsne_tree"];
    PLACE_2: 64, points!(2), ["padding", "tsne_placing"];
    PLACE_4: 64, points!(4), ["padding", "tsne_placing"];
    MESH: THREADS, "", ["tsne_mesh"];
    CONVOLVE_1024: 128, "", ["similarity", "fft", "convolve"];
    CONVOLVE_2048: 256, "", ["similarity", "fft", "convolve"];
    CONVOLVE_4096: 512, "", ["similarity", "fft", "convolve"];
}

/// Core's constants, in WGSL.
pub(crate) fn constants() -> String {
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
        ("BETA_1", UmapForces::BETA_1),
        ("BETA_2", UmapForces::BETA_2),
        ("EPSILON", UmapForces::EPSILON),
    ];
    let counts = [
        ("TREE_GROUP", Tree::GROUP),
        ("NEGATIVE_GROUP", UmapForces::GROUP),
        ("MAX_NEGATIVES", UmapForces::MAX_NEGATIVES),
        ("PLACING_WINDOWS", UmapPlacing::WINDOWS),
    ];
    let reals = reals.map(|(name, value)| format!("const {name} = {value:e}f;\n"));
    reals.concat() + &counts.map(|(name, value)| format!("const {name} = {value}u;\n")).concat()
}

#[cfg(test)]
mod tests {
    use naga::back::msl;
    use naga::valid::{Capabilities, ValidationFlags, Validator};

    use super::*;

    /// With no capability but push constants, whole and with every buffer split.
    #[test]
    fn every_kernel_translates_to_metal() {
        let mut failures = Vec::new();
        for (&(name, module), parts) in ALL.iter().flat_map(|module| [(module, 1), (module, 2)]) {
            let buffers: Vec<_> = module.buffer_names().map(|buffer| (buffer, parts)).collect();
            let text = module.text(&buffers, 1 << 27);
            failures.extend(translate(&text).err().map(|error| format!("{name} in {parts}: {error}")));
        }
        assert!(failures.is_empty(), "{}", failures.join("\n"));
    }

    fn translate(text: &str) -> Result<(), String> {
        let module = naga::front::wgsl::parse_str(text).map_err(|error| error.emit_to_string(text))?;
        let mut validator = Validator::new(ValidationFlags::all(), Capabilities::IMMEDIATES);
        let info = validator.validate(&module).map_err(|error| error.emit_to_string(text))?;
        // The language of macOS 11, the first to run on an M1.
        let options =
            msl::Options { lang_version: (2, 3), fake_missing_bindings: true, ..Default::default() };
        let (metal, translated) = msl::write_string(&module, &info, &options, &Default::default())
            .map_err(|error| error.to_string())?;
        for name in translated.entry_point_names {
            let name = name.map_err(|error| error.to_string())?;
            assert!(metal.contains(&format!("kernel void {name}(")), "{name} is missing");
        }
        Ok(())
    }
}
