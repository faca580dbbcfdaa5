//! Whole calls on Metal or Vulkan, and how that back end is chosen.

use nearfold::{Backend, PcaOptions, Stage};

use super::*;

const NATIVE: Backend = if cfg!(target_os = "macos") { Backend::Metal } else { Backend::Vulkan };

/// The engine and its adapter's name. Without one, `NEARFOLD_REQUIRE_WGPU=1` makes the test fail.
fn on_gpu() -> Option<(Engine, String)> {
    let device = nearfold::devices().into_iter().find(|device| device.backend == NATIVE).unwrap();
    if !device.usable {
        let required = std::env::var_os("NEARFOLD_REQUIRE_WGPU").is_some_and(|value| value == "1");
        assert!(!required, "{}", device.description);
        eprintln!("SKIPPED: {}", device.description);
    }
    device.usable.then(|| (engine().backend(NATIVE), device.description))
}

#[test]
fn maps_part_clusters_repeat_and_place_new_rows() {
    let Some((engine, name)) = on_gpu() else { return };
    let data = blobs(340, 12, 4);
    let (fitted, new) = (data.view().slice(0..300), data.view().slice(300..340));
    let tsne = || engine.tsne(fitted, &short_tsne()).unwrap();
    let umap = || engine.umap(fitted, &short_umap()).unwrap();
    for (map, again) in [(tsne(), tsne()), (umap(), umap())] {
        assert_eq!(bits(map.layout().values()), bits(again.layout().values()));
        let report = map.report();
        assert_eq!((report.backend, &report.device), (NATIVE, &name));
        let layout = report.stages.iter().find(|time| time.stage == Stage::Layout).unwrap();
        assert_ne!(layout.device_seconds, Some(0.0));

        let placed = engine.transform(&engine.model(fitted, &map).unwrap(), new).unwrap();
        let all = Matrix::new([map.layout().values(), placed.layout().values()].concat(), 340, 2).unwrap();
        assert_eq!(purity(&all, 4), 1.0, "{}", report.method);
    }
}

#[test]
fn metrics_for_counts_follow_their_definitions() {
    let Some((engine, _)) = on_gpu() else { return };
    counts::assert_definitions_hold(&engine);
}

#[test]
fn auto_never_picks_a_software_adapter() {
    let pca = engine().backend(Backend::Auto).pca(&cloud(20_000, 3), &PcaOptions::new().dims(2)).unwrap();
    assert!(!pca.report().device.contains("software"), "{}", pca.report().device);
}

#[test]
fn the_other_system_s_back_end_fails_and_does_not_fall_back() {
    let foreign = if NATIVE == Backend::Metal { Backend::Vulkan } else { Backend::Metal };
    let error = engine().backend(foreign).umap(&cloud(50, 3), &short_umap()).err().unwrap();
    assert!(error.to_string().contains("is not available"), "{error}");
}

#[test]
fn each_listed_gpu_can_be_chosen_and_no_other() {
    let (data, options) = (cloud(50, 3), PcaOptions::new().dims(2));
    let refusal = |engine: Engine| engine.pca(&data, &options).err().unwrap().to_string();
    assert!(refusal(engine().gpu(0)).contains("gpu is 0, but the cpu back end has no GPUs"));
    let gpus = Vec::from_iter(nearfold::devices().into_iter().filter(|device| device.gpu.is_some()));
    for device in gpus.iter().filter(|device| device.usable) {
        let pca = engine().backend(device.backend).gpu(device.gpu).pca(&data, &options).unwrap();
        assert!(device.description.starts_with(&pca.report().device), "{device:?}");
        let count = gpus.iter().filter(|other| other.backend == device.backend).count();
        let error = refusal(engine().backend(device.backend).gpu(count));
        assert!(error.ends_with(&format!("back end is number {}", count - 1)), "{error}");
    }
    let auto = engine().backend(Backend::Auto).gpu(0).pca(&data, &options);
    assert_eq!(
        auto.ok().map(|pca| pca.report().backend),
        gpus.first().filter(|gpu| gpu.usable).map(|gpu| gpu.backend)
    );
}
