//! Raw counts are recognised, and lose their empty cells and droplets but no real cell.

use nearfold_io::{Assay, Columns, Counts, ReadOptions};

use crate::{Folder, assert_refused, cells, random_bits, strings};

fn taking(counts: Counts) -> ReadOptions {
    ReadOptions { counts, sparse: true, ..ReadOptions::default() }
}

/// So many barcodes, with their median total and its spread on the logarithmic scale.
type Hump = (usize, f64, f64);

fn totals(humps: &[Hump]) -> Vec<f32> {
    let mut bits = random_bits();
    let mut normal = || (0..12).map(|_| f64::from(bits()) / f64::from(u32::MAX)).sum::<f64>() - 6.0;
    let each = humps.iter().flat_map(|&(count, median, spread)| vec![(median, spread); count]);
    each.map(|(median, spread)| (median * (spread * normal()).exp()).round() as f32).collect()
}

#[test]
fn only_whole_numbers_from_zero_up_are_counts() {
    let folder = Folder::new();
    let mut rows = vec![[1.0, 2.0]; 3000];
    folder.tenx("whole", "A B", &rows);
    let data = folder.read("whole", &taking(Counts::Detect)).unwrap();
    assert!(data.is_counts && data.assay == Assay::Genes && data.changes.is_empty());
    assert!(!folder.read("whole", &taking(Counts::Never)).unwrap().is_counts);
    for value in [0.5, -1.0, 4_194_304.5] {
        (rows[1500][1], rows[2900][0]) = (value, 0.25);
        folder.tenx("other", "A B", &rows);
        assert!(!folder.read("other", &taking(Counts::Detect)).unwrap().is_counts);
        let expected = format!("other, row 1501, column \"B\" (counting from 1): {value} is not a count");
        assert_refused(folder.read("whole other", &taking(Counts::Always)), &expected);
        assert_refused(
            folder.read("whole other", &taking(Counts::Detect)),
            "other: it is not taken as raw counts",
        );
    }
}

#[test]
fn a_table_holds_counts_only_on_request_and_then_loses_its_empty_rows() {
    let folder = Folder::new();
    folder.file("t.csv", "A,B\n1,2\n0,0\n3,0\n");
    assert!(!folder.read("t.csv", &taking(Counts::Detect)).unwrap().is_counts);
    let data = folder.read("t.csv", &taking(Counts::Always)).unwrap();
    assert_eq!(
        (data.is_counts, &data.dropped[..], cells(&data, "row")),
        (true, &[1][..], &strings("1 3")[..])
    );
    assert_eq!(data.changes, ["dropped 1 cell without counts"]);
    folder.file("zeros.csv", "A,B\n0,0\n0,0\n");
    assert_refused(folder.read("zeros.csv", &taking(Counts::Always)), "no cell has any counts");
}

#[test]
fn a_filtered_matrix_loses_only_its_cells_without_counts() {
    let folder = Folder::new();
    let runs: [&[Hump]; 7] = [
        &[(5000, 4000.0, 0.6), (30, 0.0, 0.0), (30, 2.0, 0.5)],
        &[(50_000, 30.0, 0.5)],
        &[(200_000, 12.0, 1.3)],
        // Small cells outnumber the large ones.
        &[(30_000, 600.0, 0.3), (3000, 20_000.0, 0.4)],
        &[(9000, 250.0, 0.3), (2000, 9000.0, 0.4)],
        &[(40_000, 30.0, 0.4), (5000, 500.0, 0.3)],
        // A few clumps.
        &[(60_000, 20.0, 0.4), (60, 1000.0, 0.1)],
    ];
    for humps in runs {
        let totals = totals(humps);
        folder.tenx("run", "A", &Vec::from_iter(totals.chunks(1)));
        let data = folder.read("run", &taking(Counts::Detect)).unwrap();
        assert_eq!(
            data.dropped,
            Vec::from_iter((0..totals.len()).filter(|&row| totals[row] == 0.0)),
            "{humps:?}"
        );
        assert!(data.warnings.is_empty(), "{humps:?}");
    }
}

#[test]
fn an_unfiltered_matrix_loses_its_droplets_and_keeps_its_small_cells() {
    let folder = Folder::new();
    let runs: [(&[Hump], &[Hump]); 7] = [
        (&[(300, 2000.0, 0.5)], &[(5000, 8.0, 0.6)]),
        (&[(3000, 5000.0, 0.5), (1000, 300.0, 0.3)], &[(60_000, 20.0, 0.35), (100_000, 1.0, 0.5)]),
        (&[(1000, 8000.0, 0.4), (2000, 400.0, 0.3)], &[(40_000, 2.0, 0.8)]),
        // Deep sequencing, and then an overloaded chip.
        (&[(5000, 9000.0, 0.5)], &[(70_000, 250.0, 0.3), (150_000, 1.0, 0.6)]),
        (&[(25_000, 3000.0, 0.5)], &[(70_000, 60.0, 0.3), (90_000, 1.0, 0.6)]),
        // Targeted panels.
        (&[(3000, 30.0, 0.35)], &[(80_000, 1.0, 0.5)]),
        (&[(3000, 40.0, 0.35), (300, 500.0, 0.3)], &[(50_000, 1.5, 0.5)]),
    ];
    for (real, droplets) in runs {
        let (real, mut totals) = (totals(real).len(), totals(&[real, droplets].concat()));
        let mut kept = Vec::new();
        for zeros in [0, 50_000] {
            totals.extend(vec![0.0; zeros]);
            folder.tenx("run", "A", &Vec::from_iter(totals.chunks(1)));
            let data = folder.read("run", &taking(Counts::Detect)).unwrap();
            let lost = data.dropped.partition_point(|&row| row < real);
            let spared = data.rows() + lost - real;
            assert!(lost <= real / 200 && spared <= real / 50, "{droplets:?}: {lost} lost, {spared} spared");
            assert!(
                data.changes.len() == 1 && data.changes[0].contains("empty droplets"),
                "{:?}",
                data.changes
            );
            kept.push(data.rows());
        }
        assert_eq!(kept[0], kept[1]);
    }
}

#[test]
fn droplets_are_judged_for_each_input_and_by_all_its_genes() {
    let folder = Folder::new();
    // The second gene alone looks unfiltered.
    let second = totals(&[(4000, 1.0, 0.0), (400, 200.0, 0.2)]);
    folder.tenx("filtered", "A B", &Vec::from_iter(second.iter().map(|&count| [1000.0, count])));
    folder.tenx("raw", "A B", &Vec::from_iter(second.iter().map(|&count| [count - 1.0, 1.0])));
    for columns in [Columns::Numeric, Columns::Only(strings("B")), Columns::Named(strings("B"))] {
        let data = folder.read("filtered raw", &ReadOptions { columns, ..taking(Counts::Detect) }).unwrap();
        assert_eq!(data.dropped, Vec::from_iter(4400..8400));
        assert_eq!(
            data.changes,
            ["dropped 4000 empty droplets, which leaves 400 cells; a droplet has under 2 counts in raw"]
        );
    }
}
