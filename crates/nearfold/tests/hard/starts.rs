//! Starting layouts as users supply them.

use nearfold::{Init, Inputs, Matrix, PcaOptions};

use crate::changed;
use crate::common::bits;
use crate::harness::{On, warns};
use crate::scores::{Quality, sheet};

/// Of a row, an axis and the point's principal components.
type Start = fn(usize, usize, &[f32]) -> f32;

pub fn any_start_is_as_good_as_the_principal_components(on: &On) {
    let data = sheet(on.size(200, 500, 6000), 12);
    let scores = on.engine().pca(&data, &PcaOptions::new()).unwrap().into_scores();
    let usual = on.maps(&data, &on.usual().init(Init::Pca)).map(|map| Quality::of(&data, &map));
    let starts: [(&str, Start); 6] = [
        ("wide", |_, axis, scores| 500.0 * scores[axis]),
        ("zeros", |_, _, _| 0.0),
        ("beyond squares", |_, axis, scores| 1e25 * scores[axis]),
        ("below squares", |_, axis, scores| 1e-25 * scores[axis]),
        ("far from 0", |_, axis, scores| 1e6 + scores[axis]),
        ("a far point", |row, axis, scores| if row == 5 { 1e9 } else { scores[axis] }),
    ];
    for (name, start) in &starts[..on.size(1, 6, 6)] {
        let start = changed(&scores, |row, axis, _| start(row, axis, scores.row(row)));
        for (map, usual) in on.maps(Inputs::new(&data).start(&start), &on.usual()).iter().zip(usual) {
            Quality::of(&data, map).assert_as_good_as(usual, &format!("{}, {name}", map.report().method));
        }
    }
}

pub fn a_start_on_a_line_opens_into_a_map(on: &On) {
    let data = sheet(on.size(200, 500, 6000), 12);
    let scores = on.engine().pca(&data, &PcaOptions::new()).unwrap().into_scores();
    let usual = on.maps(&data, &on.usual()).map(|map| crate::scores::kept(&data, map.layout()));
    for slope in &[0.0, 2.0][..on.size(1, 2, 2)] {
        let line = changed(&scores, |row, axis, _| scores.row(row)[0] * [1.0, *slope][axis] + 3.0);
        for (map, usual) in on.maps(Inputs::new(&data).start(&line), &on.usual()).iter().zip(usual) {
            let kept = crate::scores::kept(&data, map.layout());
            assert!(kept >= usual - 0.1, "{} at slope {slope}: {kept} against {usual}", map.report().method);
        }
    }
}

/// One tiny step from a finished map leaves it where it was.
pub fn a_map_resumes(on: &On) {
    let data = sheet(on.size(200, 500, 6000), 12);
    let [tsne, umap] = on.maps(&data, &on.usual());
    let step = on.usual().with_tsne(|tsne| tsne.early_iterations(1).iterations(0).learning_rate(1e-6));
    let step = step.with_umap(|umap| umap.epochs(1).learning_rate(1e-6));
    let resumed = [
        on.engine().tsne(Inputs::new(&data).start(tsne.layout()), &step.tsne).unwrap(),
        on.engine().umap(Inputs::new(&data).start(umap.layout()), &step.umap).unwrap(),
    ];
    for (before, after) in [tsne, umap].iter().zip(resumed) {
        let moves = before.layout().values().iter().zip(after.layout().values()).map(|(a, b)| (a - b).abs());
        assert!(
            moves.fold(0.0, f32::max) < 1e-2 && !warns(after.report(), "rescaled"),
            "{}",
            after.report().method
        );
    }
    let wide = Matrix::from_fn(data.rows(), 2, |row, axis| 1e4 * data.row(row)[axis]);
    let unmoved = on.engine().umap(Inputs::new(&data).start(&wide), &step.umap.epochs(0)).unwrap();
    assert!(bits(unmoved.layout().values()) == bits(wide.values()));
}
