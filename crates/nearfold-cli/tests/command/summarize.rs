//! `summarize`: which table goes where, and what is refused. `interop/test_summarize.py` checks the figures.

use crate::Folder;

const CELLS: &str = "\
id,sample,batch,cluster,up,=down
a,s1,x,10,4,1
b,s1,x,10,8,0
c,s1,x,2,0,5
d,s2,x,2,2,3
e,s2,x,2,4,4
f,s2,x,,9,9
";

const MARKERS: &str = "\
cluster,feature,mean,median,share,log_fold_change,auc
2,'=down,4.0,4.0,1.0,3.0,1.0
2,up,2.0,2.0,0.6666667,-1.5849625,0.083333336
10,up,6.0,6.0,1.0,1.5849625,0.9166667
10,'=down,0.5,0.5,0.5,-3.0,0.0
";

fn cells() -> Folder {
    let folder = Folder::empty();
    folder.write("cells.csv", CELLS);
    folder
}

/// `extra` names two columns of numbers.
fn articles(extra: &str) -> Folder {
    let row = |row: usize| {
        let topic = ["Bread in the oven", "The goal in the match"][row % 2];
        format!("{topic} no. {row},{},{row}.5,0.{row}\n", row % 2)
    };
    let folder = Folder::empty();
    folder.write("map.csv", format!("title,cluster,{extra}\n{}", String::from_iter((0..8).map(row))));
    folder
}

#[test]
fn groups_are_in_natural_order_with_their_best_markers_first() {
    let folder = cells();
    let said = folder.run("summarize cells.csv --by cluster -o markers.csv");
    assert_eq!(folder.text("markers.csv"), MARKERS);
    for line in ["1 row has no \"cluster\"", "\n2        3     =down\n10       2     up\n", "add --shares"] {
        assert!(said.contains(line), "{said}");
    }
    assert_eq!(folder.listing().len(), 2);

    assert_eq!(folder.run("summarize cells.csv --by CLUSTER --top 1 -q -o top.tsv"), "");
    let lines: Vec<_> = MARKERS.split_inclusive('\n').collect();
    assert_eq!(folder.text("top.tsv"), [lines[0], lines[1], lines[3]].concat().replace(',', "\t"));
}

#[test]
fn groups_from_a_second_file_give_the_same_table() {
    let folder = Folder::empty();
    folder.write("bare.csv", "id,up,=down\na,4,1\nb,8,0\nc,0,5\nd,2,3\ne,4,4\nf,9,9\n");
    folder.write("groups.csv", "id,cluster\nf,\ne,2\nd,2\nc,2\nb,10\na,10\n");
    for source in
        ["--labels groups.csv", "--labels groups.csv --by cluster", "--metadata groups.csv --by cluster"]
    {
        folder.run(&format!("summarize bare.csv {source} -o markers.csv"));
        assert_eq!(folder.text("markers.csv"), MARKERS, "{source}");
    }
}

#[test]
fn the_column_of_groups_is_no_feature_whatever_its_name() {
    let folder = Folder::empty();
    folder.write("cells.csv", CELLS.replace("cluster", "mean"));
    folder.run("summarize cells.csv --by mean -o markers.csv");
    assert_eq!(folder.text("markers.csv"), MARKERS.replace("cluster", "mean_input"));
}

#[test]
fn shares_are_of_the_sample_and_include_absent_groups() {
    let folder = cells();
    let said = folder.run("summarize cells.csv --by cluster --shares shares.csv");
    let expected =
        "cluster,sample,rows,share\n2,s1,1,0.33333334\n2,s2,2,1.0\n10,s1,2,0.6666667\n10,s2,0,0.0\n";
    assert_eq!(folder.text("shares.csv"), expected);
    assert!(!said.contains("add --shares"), "{said}");
    folder.run("summarize cells.csv --by cluster --shares shares.csv --sample-column batch");
    assert_eq!(folder.text("shares.csv"), "cluster,batch,rows,share\n2,x,3,0.6\n10,x,2,0.4\n");
}

#[test]
fn a_map_of_texts_gives_its_words_and_measurements_keep_their_markers() {
    let map = articles("umap1,umap2");
    let said = map.run("summarize map.csv --by cluster -o words.csv");
    assert!(said.contains("0        4     bread, oven\n1        4     goal, match\n"), "{said}");
    let words = map.text("words.csv");
    assert!(
        words.starts_with("cluster,word,share,rest_share,log_fold_change,score\n0,bread,1.0,0.0,"),
        "{words}"
    );
    map.run("summarize map.csv --by cluster --columns umap1,umap2 -o places.csv");
    assert!(map.text("places.csv").contains("umap1"));
    map.refuses("summarize map.csv --by cluster -o a.csv --words b.csv", 2, "leave out --output");

    let table = articles("length,rating");
    assert!(table.run("summarize map.csv --by cluster -o markers.csv").contains("add --words"));
    table.run("summarize map.csv --by cluster -o also.csv --words beside.csv");
    table.run("summarize map.csv --by cluster --text title -o alone.csv");
    assert_eq!(table.text("also.csv"), table.text("markers.csv"));
    assert_eq!([table.text("beside.csv"), table.text("alone.csv")], [&*words; 2]);
}

#[test]
fn what_cannot_be_summarised_is_refused_with_the_way_out() {
    let folder = cells();
    folder.write("map.csv", "cluster,umap1,umap2\n0,0.5,1.5\n0,1.5,1\n1,2.5,3\n1,4.5,2\n");
    folder.write("clusters.csv", "name,cluster\na,0\nb,0\nc,1\nd,1\n");
    for (arguments, status, message) in [
        ("cells.csv --by batch -o out.csv", 1, "has only the group \"x\""),
        ("cells.csv --by id -o out.csv", 1, "has 6 groups in 6 rows"),
        ("cells.csv --by leiden -o out.csv", 2, "\"cluster\""),
        ("cells.csv --by cluster", 2, "--output"),
        ("cells.csv --by cluster -o out.npy", 2, ".csv or .tsv or .parquet"),
        ("cells.csv --by cluster -o out.csv --top 0", 2, "--top"),
        ("cells.csv --by cluster -o out.csv --target-sum 100", 2, "add --counts"),
        ("cells.csv --by cluster -o out.csv --words words.csv", 2, "--text"),
        ("cells.csv --by cluster -o out.csv --shares cells.csv", 2, "would replace an input"),
        ("cells.csv --by cluster -o out.csv --shares out.csv", 2, "two outputs"),
        ("cells.csv --by sample --shares out.csv", 2, "--sample-column"),
        ("map.csv --by cluster --shares out.csv", 2, "--sample-column"),
        ("map.csv --by cluster -o out.csv", 2, "--metadata"),
        ("clusters.csv --by cluster -o out.csv", 1, "--metadata"),
    ] {
        folder.refuses(&format!("summarize {arguments}"), status, message);
    }
}
