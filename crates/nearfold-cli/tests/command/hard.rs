//! Arrays of every kind, and outputs that cannot be written, for both methods.

use crate::Folder;

const METHODS: [&str; 2] = ["tsne --early-iterations 10 --iterations 10", "umap --epochs 10"];

/// An .npy file of 100 rows of 12 zeros and ones, in which `one` spells a one.
fn npy(kind: &str, one: &[u8], column_major: bool) -> Vec<u8> {
    let order = if column_major { "True" } else { "False" };
    let header = format!("{{'descr': '{kind}', 'fortran_order': {order}, 'shape': (100, 12), }}");
    let mut bytes = [&b"\x93NUMPY\x01\0\x76\0"[..], format!("{header:117}\n").as_bytes()].concat();
    for at in 0..1200 {
        let (row, column) = if column_major { (at % 100, at / 100) } else { (at / 12, at % 12) };
        let bit = ((37 * row + 5) >> column & 1) as u8;
        bytes.extend(one.iter().map(|byte| byte * bit));
    }
    bytes
}

#[test]
fn every_kind_of_array_gives_the_map_of_its_values_and_stays_as_it_was() {
    let folder = Folder::new();
    let kinds = [
        npy("<f4", &1f32.to_le_bytes(), false),
        npy("<f4", &1f32.to_le_bytes(), true),
        npy(">f8", &1f64.to_be_bytes(), false),
        npy("<f2", &[0, 0x3c], false),
        npy(">i2", &1i16.to_be_bytes(), true),
        npy("|b1", &[1], false),
    ];
    for method in METHODS {
        let maps = kinds.each_ref().map(|bytes| {
            folder.write("data.npy", bytes);
            folder.run(&format!("{method} data.npy -o map.npy --standardize"));
            assert!(folder.bytes("data.npy") == *bytes);
            folder.bytes("map.npy")
        });
        assert!(maps.iter().all(|map| *map == maps[0]), "{method}");
    }
}

/// The run would never end, so only a refusal before it can pass.
#[test]
fn an_output_that_cannot_be_is_refused_before_the_long_work() {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("folder.csv")).unwrap();
    folder.write("locked.csv", "earlier");
    let mut permissions = folder.path("locked.csv").metadata().unwrap().permissions();
    permissions.set_readonly(true);
    std::fs::set_permissions(folder.path("locked.csv"), permissions).unwrap();
    let input = folder.bytes("few.csv");
    for method in ["tsne --iterations 1000000000", "umap --epochs 1000000000"] {
        for (outputs, status, expected) in [
            ("-o few.csv", 2, "would replace an input"),
            ("-o map.csv --save-model folder.csv/../few.csv", 2, "would replace an input"),
            ("-o absent/map.csv", 1, "there is no folder"),
            ("-o folder.csv", 1, "not an ordinary file"),
            ("-o locked.csv", 1, "read-only"),
        ] {
            folder.refuses(&format!("{method} few.csv {outputs}"), status, expected);
        }
    }
    assert!(folder.bytes("few.csv") == input && folder.text("locked.csv") == "earlier");
}

/// A limit on a file's size stands in for a full disk: a write fails part of the way through.
#[cfg(unix)]
#[test]
fn a_write_that_fails_is_named_and_leaves_earlier_files_whole() {
    let (folder, names) = (Folder::new(), ["map.csv", "map.model"]);
    names.iter().for_each(|name| folder.write(name, "earlier"));
    let before = folder.listing();
    // In blocks of 512 or 1,024 bytes: too few for the map, or enough for it but not for the model.
    for (method, (blocks, name)) in
        METHODS.into_iter().flat_map(|method| [(method, (1, "map.")), (method, (30, "map.model"))])
    {
        let script = format!(
            "trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" {method} few.csv -o map.csv --save-model map.model --backend cpu"
        );
        let mut shell = std::process::Command::new("sh");
        let output = shell
            .args(["-c", &script, env!("CARGO_BIN_EXE_nearfold")])
            .current_dir(&folder.0)
            .output()
            .unwrap();
        let messages = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(1), "{messages}");
        assert!(
            messages.contains(name) && messages.contains("cannot be written: File too large"),
            "{messages}"
        );
        assert_eq!(folder.listing(), before);
        assert!(names.iter().all(|name| folder.text(name) == "earlier"));
    }
}
