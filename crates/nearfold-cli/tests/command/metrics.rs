//! What the command does for the metrics that count columns, and for Hellinger distance.

use crate::Folder;

/// A table with ids and labels, whose values are spelt as `words` has them. One column is named `true`.
fn table(separator: &str, words: [&str; 2]) -> String {
    let line = |row: usize| {
        let values = (0..6).map(|column| words[(row + 1) >> column & 1]);
        format!("m{row}{separator}{}{separator}{}\n", Vec::from_iter(values).join(separator), row < 9)
    };
    "name,a,b,true,d,e,f,kind\n".replace(',', separator) + &String::from_iter((0..60).map(line))
}

#[test]
fn true_and_false_are_data_under_a_metric_that_counts() {
    let folder = Folder::empty();
    folder.write("digits.csv", table(",", ["0", "1"]));
    folder.write("words.txt", table(";", ["False", "TRUE"]));
    for metric in ["tanimoto", "hamming"] {
        let flags = format!("--labels kind --metric {metric} --epochs 9 --save-model map.model");
        folder.run(&format!("umap digits.csv {flags} -o of-digits.csv"));
        folder.run(&format!("umap words.txt {flags} -o of-words.csv"));
        folder.run("transform map.model words.txt --labels kind -o placed.csv");
        assert!(folder.text("of-digits.csv").contains("true"));
        assert_eq!(folder.text("of-words.csv"), folder.text("of-digits.csv"));
        let placed = folder.text("placed.csv");
        let before_predictions = placed.lines().map(|line| line.rsplitn(3, ',').last().unwrap());
        assert_eq!(Vec::from_iter(before_predictions), Vec::from_iter(folder.text("of-digits.csv").lines()));
    }
    folder.refuses("transform map.model words.txt --arcsinh 5 -o no.csv", 2, "the model's metric is hamming");
    folder.refuses("umap digits.csv --metric dice --missing mean -o no.csv", 2, "--missing mean does not go");
}

#[test]
fn a_negative_value_is_named_under_hellinger_distance() {
    let (folder, good) = (Folder::empty(), table(",", ["0", "1"]));
    folder.write("good.csv", &good);
    folder.write("bad.csv", good.replace("m2,1,", "m2,,").replace("m6,1,1,", "m6,1,-1,"));
    folder
        .run("umap good.csv --metric hellinger --epochs 2 -o map.csv --save-model map.model --plot map.html");
    for command in [
        "tsne bad.csv --metric hellinger -o no.csv",
        "knn bad.csv --metric hellinger -o no.npz",
        "cluster bad.csv --metric hellinger -o no.csv",
        "landmarks bad.csv -n 9 --metric hellinger -o no.csv",
        "transform map.model bad.csv -o no.csv",
    ] {
        folder.refuses(&format!("{command} --missing drop"), 1, "row 7, column \"b\" (counting from 1)");
    }
}
