//! Few rows or columns, and neighbourhoods that are large for them.

use nearfold::{Error, Inputs};

use crate::common::cloud;
use crate::harness::{Both, On, assert_warns, resolved, warns};
use crate::scores::kept;
use crate::sweep::assert_all_finite;

pub fn defaults_are_lowered_for_few_rows_with_a_warning(on: &On) {
    let every: Vec<_> = (1..=92).collect();
    for &rows in on.size(&[1, 2, 3, 14, 15, 31, 90, 91][..], &every, &every) {
        let [tsne, umap] = on.maps(&cloud(rows, 3), &on.brief()).map(|map| map.report().clone());
        assert_eq!(warns(&tsne, "perplexity is lowered from 30"), rows <= 90, "{rows} rows");
        assert_eq!(warns(&umap, "neighbors is lowered from 15"), rows < 15, "{rows} rows");
        assert_eq!(resolved(&tsne, "neighbors"), (rows - 1).min(90) as f64);
        assert_eq!(resolved(&umap, "neighbors"), rows.min(15) as f64);
        if rows == 31 {
            assert_warns(&tsne, "the data has 31 rows, so perplexity is lowered from 30 to 10");
        }
    }
}

pub fn explicit_values_beyond_the_rows_name_the_limit(on: &On) {
    for rows in [2, 3, 31] {
        let asking = |others: usize| {
            on.brief()
                .with_tsne(|tsne| tsne.perplexity(others as f32))
                .with_umap(|umap| umap.neighbors(others + 1))
        };
        let data = cloud(rows, 3);
        on.maps(&data, &asking(rows - 1));
        for (result, most) in
            asking(rows).fit(&on.idle_engine(), Inputs::new(&data)).into_iter().zip([rows - 1, rows])
        {
            let error = result.unwrap_err();
            let limit = format!("the data has {rows} rows, which allows at most {most}");
            assert!(matches!(&error, Error::Option { requirement, .. } if *requirement == limit), "{error}");
        }
    }
}

pub fn the_smallest_shapes_work_down_every_path(on: &On) {
    for (rows, columns) in [(1, 3), (2, 3), (3, 3), (4, 3), (5, 3), (1, 1), (2, 1), (150, 1), (4, 700)] {
        assert_all_finite(on, &cloud(rows, columns));
    }
}

pub fn one_column_keeps_its_neighbours(on: &On) {
    let data = cloud(on.size(150, 500, 6000), 1);
    for map in on.maps(&data, &on.usual()) {
        let kept = kept(&data, map.layout());
        assert!(kept > 0.5, "{}: {kept}", map.report().method);
    }
}

pub fn neighbours_follow_a_large_perplexity(on: &On) {
    let perplexity = on.size(100, 400, 2000);
    let (k, data) = (3 * perplexity, cloud(on.size(330, 1500, 20_000), 3));
    let large = |options: Both| {
        options.with_tsne(|tsne| tsne.perplexity(perplexity as f32)).with_umap(|umap| umap.neighbors(k + 1))
    };
    let [tsne, umap] = large(on.brief())
        .fit(&on.engine().keep_neighbors(usize::MAX), Inputs::new(&data))
        .map(Result::unwrap);
    assert_eq!(resolved(tsne.report(), "perplexity"), perplexity as f64);
    for map in [tsne, umap] {
        assert_eq!((map.neighbors().unwrap().k(), &map.report().warnings[..]), (k, &[][..]));
        let kept = kept(&data, map.layout());
        assert!(kept > 20.0 / data.rows() as f64, "{}: {kept}", map.report().method);
    }
}
