//! A job that would not fit is refused with both figures, before any work.

use std::ops::ControlFlow;

use nearfold::{
    Engine, Error, KnnOptions, Metric, PcaOptions, Progress, Report, Result, SearchOptions, TsneOptions,
    UmapOptions,
};

use crate::allocator::Meter;
use crate::data;

/// Any work at all ends in [`Error::Cancelled`].
fn idle() -> Engine {
    Engine::new().threads(2).observer(|_: Progress| ControlFlow::Break(()))
}

#[test]
fn each_call_runs_at_its_estimate_and_is_refused_one_byte_below_the_least() {
    let (_turn, data) = (Meter::take(), data(200, 5));
    let (tsne, umap) = (TsneOptions::new().iterations(1), UmapOptions::new().epochs(1));
    let calls: [&dyn Fn(Engine) -> Result<Report>; 6] = [
        &|engine| Ok(engine.tsne(&data, &tsne)?.report().clone()),
        &|engine| Ok(engine.umap(&data, &umap)?.report().clone()),
        &|engine| Ok(engine.affinities(&data, &tsne)?.report().clone()),
        &|engine| Ok(engine.fuzzy_graph(&data, &umap)?.report().clone()),
        &|engine| Ok(engine.knn(&data, &KnnOptions::new())?.report().clone()),
        &|engine| Ok(engine.pca(&data, &PcaOptions::new())?.report().clone()),
    ];
    for call in calls {
        let memory = call(Engine::new().threads(2)).unwrap().memory;
        assert_eq!((memory.device_input_bytes, memory.device_layout_bytes), (None, None));
        assert_eq!(call(Engine::new().threads(2).memory_limit(memory.host_bytes)).unwrap().memory, memory);
        // Shards may need less than the whole.
        let Err(Error::TooLarge { needed: least, .. }) = call(idle().memory_limit(1)) else {
            panic!("it ran")
        };
        assert!(least <= memory.host_bytes);
        assert_eq!(call(Engine::new().threads(2).memory_limit(least)).unwrap().memory.host_bytes, least);
        match call(idle().memory_limit(least - 1)) {
            Err(Error::TooLarge { needed, available, .. }) => {
                assert_eq!((needed, available), (least, least - 1))
            }
            other => panic!("{other:?}"),
        }
    }
}

#[test]
#[cfg(any(target_os = "linux", target_os = "macos", windows))]
fn a_job_beyond_any_machine_is_refused_unless_a_limit_overrules() {
    const ROWS: usize = 4_000_000;
    let (meter, data) = (Meter::take(), data(ROWS, 1));
    let everyone = KnnOptions::new().k(ROWS - 1);
    let (refusal, peak) = meter.peak(|| idle().knn(&data, &everyone).unwrap_err());
    assert!(
        matches!(refusal, Error::TooLarge { needed, available, .. } if needed > 1 << 46 && available > 0)
    );
    let message = refusal.to_string();
    assert!(message.starts_with("the neighbors stage would need about 122.") && peak < 1 << 20, "{message}");
    assert_eq!(idle().memory_limit(u64::MAX).knn(&data, &everyone).err(), Some(Error::Cancelled));
}

#[test]
fn a_borrowed_input_is_not_counted() {
    let (_turn, data) = (Meter::take(), data(100_000, 100));
    let half = size_of_val(data.values()) as u64 / 2;
    let scores =
        Engine::new().threads(2).memory_limit(half).pca(&data, &PcaOptions::new()).unwrap().into_scores();
    assert_eq!(scores.rows(), data.rows());
}

#[test]
fn a_search_in_shards_stays_within_its_limit() {
    let (meter, data) = (Meter::take(), data(30_000, 200));
    let search = SearchOptions::new().metric(Metric::Cosine);
    let limit = 20 << 20;
    for search in [search.clone(), search.pca(100)] {
        let (engine, options) =
            (Engine::new().threads(2).memory_limit(limit), UmapOptions::new().epochs(1).search(search));
        let (map, peak) = meter.peak(|| engine.umap(&data, &options).unwrap());
        assert!(map.report().search.as_ref().unwrap().shards > Some(1));
        assert!((limit / 2..=limit).contains(&peak), "{peak} of {limit}");
    }
}
