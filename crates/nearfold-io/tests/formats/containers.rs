//! Builds HDF5, Parquet, Arrow, xlsx and folders, for the tests and as seeds for the fuzzers.

use std::io::Write;
use std::sync::Arc;

use arrow_array::types::{Float32Type, Float64Type, Int8Type};
use arrow_array::*;
use arrow_ipc::CompressionType;
use arrow_ipc::writer::{FileWriter, IpcWriteOptions, StreamWriter};
use hdf5_pure::{AttrValue, FileBuilder, GroupBuilder};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterVersion};

use super::samples::{bytes, gzip};

const COUNTS: [f32; 6] = [1.0, 0.0, 2.0, 0.0, 0.0, 3.0];

const SEPARATOR: &[u8] = b"\n==> ";

/// Several files as one input: for each the separator, its name, a line end and its contents.
pub fn bundle(files: &[(&str, &[u8])]) -> Vec<u8> {
    files.iter().flat_map(|(name, contents)| [SEPARATOR, name.as_bytes(), b"\n", contents].concat()).collect()
}

/// Leaves out a file whose name could lead out of a folder.
pub fn unbundle(bundle: &[u8]) -> impl Iterator<Item = (&str, &[u8])> {
    let starts = Vec::from_iter(memchr::memmem::find_iter(bundle, SEPARATOR).chain([bundle.len()]));
    (1..starts.len()).filter_map(move |at| {
        let file = &bundle[starts[at - 1] + SEPARATOR.len()..starts[at]];
        let end = file.iter().position(|&byte| byte == b'\n')?;
        let name = str::from_utf8(&file[..end]).ok()?;
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-=/[]".contains(&byte));
        let is_inside = name.split('/').all(|part| !part.trim_matches('.').is_empty());
        (is_plain && is_inside).then_some((name, &file[end + 1..]))
    })
}

/// A sound archive of a bundle's files, since checksums would stop nearly every changed one.
pub fn zipped(bundle: &[u8]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    let options = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for (name, contents) in std::collections::BTreeMap::from_iter(unbundle(bundle)) {
        archive.start_file(name, options).unwrap();
        archive.write_all(contents).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// Adds a group to a file or to another group.
macro_rules! group {
    ($parent:expr, $name:expr, $fill:expr) => {{
        let mut group = $parent.create_group($name);
        ($fill)(&mut group);
        $parent.add_group(group.finish());
    }};
}

fn text(text: &str) -> AttrValue {
    AttrValue::String(text.into())
}

fn cells(frame: &mut GroupBuilder) {
    frame.set_attr("_index", text("_index"));
    frame.set_attr("column-order", AttrValue::VarLenStringArray(vec!["type".into(), "age".into()]));
    frame.create_dataset("_index").with_vlen_strings(&["c1", "c2"]);
    group!(frame, "type", |column: &mut GroupBuilder| {
        column.create_dataset("codes").with_i8_data(&[1, 0]);
        column.create_dataset("categories").with_vlen_strings(&["B", "T"]);
    });
    group!(frame, "age", |column: &mut GroupBuilder| {
        column.create_dataset("values").with_i64_data(&[30, 1]);
        column.create_dataset("mask").with_u8_data(&[0, 1]);
    });
}

fn genes(frame: &mut GroupBuilder) {
    frame.set_attr("_index", text("_index"));
    frame.create_dataset("_index").with_vlen_strings(&["a", "b", "c"]);
}

/// [`COUNTS`] in compressed rows.
fn compressed(matrix: &mut GroupBuilder) {
    matrix.set_attr("encoding-type", text("csr_matrix"));
    matrix.set_attr("shape", AttrValue::I64Array(vec![2, 3]));
    matrix.create_dataset("indptr").with_i64_data(&[0, 2, 3]);
    matrix.create_dataset("indices").with_i32_data(&[0, 2, 2]).with_chunks(&[2]);
    matrix.create_dataset("data").with_f64_data(&[1.0, 2.0, 3.0]).with_chunks(&[2]).with_deflate(1);
}

fn hdf5(fill: impl FnOnce(&mut FileBuilder)) -> Vec<u8> {
    let mut file = FileBuilder::new();
    fill(&mut file);
    file.finish().unwrap()
}

pub fn anndata() -> Vec<u8> {
    hdf5(|file| {
        group!(file, "obs", cells);
        group!(file, "var", genes);
        group!(file, "X", compressed);
        group!(file, "obsm", |obsm: &mut GroupBuilder| {
            obsm.create_dataset("X_pca").with_f32_data(&COUNTS).with_shape(&[2, 3]);
        });
        group!(file, "varm", |varm: &mut GroupBuilder| {
            varm.create_dataset("PCs").with_f32_data(&[0.5; 9]).with_shape(&[3, 3]);
        });
    })
}

pub fn mudata() -> Vec<u8> {
    hdf5(|file| {
        group!(file, "obs", cells);
        group!(file, "obsmap", |map: &mut GroupBuilder| _ = map.create_dataset("rna").with_u32_data(&[2, 1]));
        group!(file, "mod", |all: &mut GroupBuilder| group!(all, "rna", |rna: &mut GroupBuilder| {
            group!(rna, "obs", |frame: &mut GroupBuilder| {
                frame.set_attr("_index", text("_index"));
                frame.create_dataset("_index").with_vlen_strings(&["c2", "c1"]);
            });
            rna.create_dataset("X").with_f32_data(&COUNTS).with_shape(&[2, 3]);
        }));
    })
}

pub fn loom() -> Vec<u8> {
    hdf5(|file| {
        let matrix = file.create_dataset("matrix").with_f32_data(&COUNTS).with_shape(&[3, 2]);
        matrix.with_chunks(&[2, 1]).with_shuffle().with_lzf();
        group!(file, "col_attrs", |cells: &mut GroupBuilder| {
            cells.create_dataset("CellID").with_ascii_strings(&["c1", "&#233;"]).unwrap();
            cells.create_dataset("X_pca").with_f32_data(&COUNTS).with_shape(&[2, 3]);
        });
        group!(file, "row_attrs", |genes: &mut GroupBuilder| {
            genes.create_dataset("Gene").with_vlen_strings(&["a", "b", "c"]);
        });
    })
}

pub fn cell_ranger() -> Vec<u8> {
    hdf5(|file| {
        group!(file, "matrix", |matrix: &mut GroupBuilder| {
            compressed(matrix);
            matrix.create_dataset("shape").with_i32_data(&[3, 2]);
            matrix.create_dataset("barcodes").with_ascii_strings(&["c1", "c2"]).unwrap();
            group!(matrix, "features", |features: &mut GroupBuilder| {
                let kinds = ["Gene Expression", "Gene Expression", "Peaks"];
                for (name, texts) in
                    [("id", ["1", "2", "3"]), ("name", ["a", "b", "c"]), ("feature_type", kinds)]
                {
                    features.create_dataset(name).with_ascii_strings(&texts).unwrap();
                }
            });
        })
    })
}

pub fn scalars() -> RecordBatch {
    let columns: [(_, ArrayRef); 7] = [
        ("x", Arc::new(Float64Array::from(vec![0.5, 1e12, 3.0]))),
        ("n", Arc::new(Int32Array::from(vec![Some(7), None, Some(9)]))),
        ("d", Arc::new(Decimal128Array::from(vec![125, 0, -3]).with_precision_and_scale(5, 2).unwrap())),
        ("id", Arc::new(StringArray::from(vec!["a", "b", "c"]))),
        ("type", Arc::new(DictionaryArray::<Int8Type>::from_iter(["B", "T", "B"]))),
        ("ok", Arc::new(BooleanArray::from(vec![true, false, true]))),
        ("at", Arc::new(TimestampMillisecondArray::from(vec![0, 1 << 40, -1]))),
    ];
    RecordBatch::try_from_iter(columns).unwrap()
}

fn vectors() -> [RecordBatch; 3] {
    let rows = [Some([1.0, 2.0]), None, Some([3.0, 4.0])].map(|row| row.map(|row| row.map(Some)));
    let narrow = rows.map(|row| row.map(|row| row.map(|value| value.map(|value| value as f32))));
    let columns: [ArrayRef; 3] = [
        Arc::new(ListArray::from_iter_primitive::<Float64Type, _, _>(rows)),
        Arc::new(FixedSizeListArray::from_iter_primitive::<Float32Type, _, _>(narrow, 2)),
        Arc::new(ListViewArray::from_iter_primitive::<Float64Type, _, _>(rows)),
    ];
    columns.map(|column| RecordBatch::try_from_iter([("v", column)]).unwrap())
}

/// With row groups of two rows.
pub fn parquet(batch: &RecordBatch, compression: Compression, version: WriterVersion) -> Vec<u8> {
    let properties = WriterProperties::builder()
        .set_compression(compression)
        .set_writer_version(version)
        .set_dictionary_enabled(version == WriterVersion::PARQUET_1_0)
        .set_statistics_enabled(EnabledStatistics::None)
        .set_max_row_group_row_count(Some(2));
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap()
}

pub fn arrow_file(batch: &RecordBatch, compression: Option<CompressionType>) -> Vec<u8> {
    let options = IpcWriteOptions::try_new(8, false, arrow_ipc::MetadataVersion::V5).unwrap();
    let options = options.try_with_compression(compression).unwrap();
    let mut writer = FileWriter::try_new_with_options(Vec::new(), &batch.schema(), options).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap()
}

pub fn arrow_stream(batch: &RecordBatch) -> Vec<u8> {
    let mut writer = StreamWriter::try_new(Vec::new(), &batch.schema()).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap()
}

/// A bundle for [`zipped`], with these rows of cells in its sheet.
pub fn workbook(rows: &str) -> Vec<u8> {
    let sheet = format!("<worksheet><dimension ref=\"A1:D3\"/><sheetData>{rows}</sheetData></worksheet>");
    let link = |kind: &str, target: &str| {
        let kind = format!("http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}");
        format!(r#"<Relationships><Relationship Id="r1" Type="{kind}" Target="{target}"/></Relationships>"#)
    };
    bundle(&[
        ("[Content_Types].xml", b""),
        ("_rels/.rels", link("officeDocument", "xl/workbook.xml").as_bytes()),
        ("xl/workbook.xml", br#"<workbook><sheets><sheet name="s" r:id="r1"/></sheets></workbook>"#),
        ("xl/_rels/workbook.xml.rels", link("worksheet", "worksheets/s.xml").as_bytes()),
        (
            "xl/styles.xml",
            br#"<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="22"/></cellXfs></styleSheet>"#,
        ),
        ("xl/sharedStrings.xml", br#"<sst uniqueCount="2"><si><t>x</t></si><si><r><t>y</t></r></si></sst>"#),
        ("xl/worksheets/s.xml", sheet.as_bytes()),
    ])
}

const SHEET: &str = r#"<row r="1"><c r="A1" t="s"><v>0</v></c><c r="B1" t="s"><v>1</v></c>
    <c t="inlineStr"><is><t>at</t></is></c><c t="str"><v>ok</v></c></row>
    <row r="2"><c r="A2"><v>1.5</v></c><c><f>A2*2</f><v>3</v></c><c s="1"><v>45000.25</v></c><c t="b"><v>1</v></c></row>
    <row><c><v>-2</v></c><c><v>4e3</v></c><c s="1"><v>0.5</v></c><c t="e"><v>#N/A</v></c></row>"#;

/// One block in Blosc's format, of four-byte items.
fn blosc(flags: u8, length: u32, stream: &[u8]) -> Vec<u8> {
    let numbers = [length, length, 24 + stream.len() as u32, 20, stream.len() as u32];
    [&[2, 1, flags, 4], &bytes(numbers, u32::to_le_bytes)[..], stream].concat()
}

/// Bundles of AnnData in version 2, and of lone arrays.
fn zarr_stores() -> [Vec<u8>; 4] {
    let array = |dtype: &str, shape: &str, chunks: &str, rest: &str| {
        format!(r#"{{"dtype":"{dtype}","shape":[{shape}],"chunks":[{chunks}],"fill_value":0{rest}}}"#)
            .into_bytes()
    };
    let texts = array("|O", "2", "2", r#","filters":[{"id":"vlen-utf8"}]"#);
    let (ids, counts) = (b"\x02\0\0\0\x01\0\0\0a\x01\0\0\0b", bytes(COUNTS, f32::to_le_bytes));
    let anndata = bundle(&[
        (".zgroup", b"{}"),
        ("obs/.zgroup", b"{}"),
        ("obs/.zattrs", br#"{"_index":"i","column-order":["t"]}"#),
        ("obs/i/.zarray", &texts),
        ("obs/i/0", ids),
        ("obs/t/.zgroup", b"{}"),
        ("obs/t/codes/.zarray", &array("|i1", "2", "2", "")),
        ("obs/t/categories/.zarray", &array("<U1", "1", "1", "")),
        ("X/.zgroup", b"{}"),
        ("X/.zattrs", br#"{"encoding-type":"csc_matrix","shape":[2,3]}"#),
        ("X/indptr/.zarray", &array("|u1", "4", "4", "")),
        ("X/indptr/0", &[0, 3, 5, 8]),
        ("X/indices/.zarray", &array("|i1", "8", "4", r#","compressor":{"id":"gzip"}"#)),
        ("X/indices/0", &gzip(&[1, 0, 1, 1])),
        ("X/data/.zarray", &array(">i4", "8", "8", r#","compressor":{"id":"blosc"}"#)),
        ("X/data/0", &blosc(0x24, 32, &[1; 32])),
    ]);
    let by_columns = bundle(&[
        (".zarray", &array("<f4", "3,4", "2,3", r#","order":"F","compressor":{"id":"blosc"}"#)),
        ("0.0", &blosc(0x21, 24, b"\x2d\x01\x02\x02\0\x50abcde")),
    ]);
    let version_3 = |kind: &str, codecs: &str| {
        let grid = r#""chunk_grid":{"name":"regular","configuration":{"chunk_shape":[2,6]}}"#;
        format!(
            r#"{{"node_type":"array","shape":[2,5],"data_type":"{kind}","fill_value":"NaN",{grid},"codecs":[{codecs}]}}"#
        )
    };
    let shards = r#"{"name":"sharding_indexed","configuration":{"chunk_shape":[2,3],"index_location":"end",
        "codecs":[{"name":"transpose","configuration":{"order":[1,0]}},"bytes"],"index_codecs":["bytes"]}}"#;
    let shard = [counts, bytes([0, 24, 0, 24], u64::to_le_bytes)].concat();
    let sharded = bundle(&[("zarr.json", version_3("float32", shards).as_bytes()), ("c/0/0", &shard)]);
    let halves = version_3("float16", r#"{"name":"bytes","configuration":{"endian":"big"}},"zstd""#);
    // A Zstandard frame that repeats one byte.
    let frame = b"\x28\xb5\x2f\xfd\x20\x18\xc3\0\0<";
    [anndata, by_columns, sharded, bundle(&[("zarr.json", halves.as_bytes()), ("c/0/0", frame)])]
}

/// Good inputs for each of these formats. The name is the fuzz target's.
pub fn seeds() -> Vec<(&'static str, Vec<u8>)> {
    use WriterVersion::{PARQUET_1_0, PARQUET_2_0};
    let (scalars, [list, fixed, view]) = (scalars(), vectors());
    let mut seeds = vec![
        ("hdf5", anndata()),
        ("hdf5", mudata()),
        ("hdf5", loom()),
        ("hdf5", cell_ranger()),
        ("parquet", parquet(&scalars, Compression::UNCOMPRESSED, PARQUET_1_0)),
        ("parquet", parquet(&scalars, Compression::SNAPPY, PARQUET_2_0)),
        ("parquet", parquet(&list, Compression::LZ4_RAW, PARQUET_1_0)),
        ("parquet", parquet(&fixed, Compression::UNCOMPRESSED, PARQUET_2_0)),
        ("arrow", arrow_file(&scalars, None)),
        ("arrow", arrow_file(&fixed, Some(CompressionType::LZ4_FRAME))),
        ("arrow", arrow_stream(&scalars)),
        ("arrow", arrow_stream(&view)),
        ("workbook", workbook(SHEET)),
        (
            "folder",
            bundle(&[
                (
                    "matrix.mtx",
                    b"%%MatrixMarket matrix coordinate integer general\n3 2 3\n1 1 4\n2 2 5\n3 2 1\n",
                ),
                ("features.tsv", b"1\ta\tGene Expression\n2\tb\tGene Expression\n3\tc\tPeaks\n"),
                ("barcodes.tsv", b"c1\nc2\n"),
            ]),
        ),
        (
            "folder",
            bundle(&[
                (
                    "_delta_log/00000000000000000000.json",
                    br#"{"add":{"path":"k%3D1/a.parquet"}}{"add":{"path":"b"}}"#,
                ),
                ("_delta_log/00000000000000000001.json", br#"{"remove":{"path":"b"}}{"metaData":{}}"#),
                ("k=1/a.parquet", &parquet(&list, Compression::UNCOMPRESSED, PARQUET_1_0)),
            ]),
        ),
        (
            "metadata",
            bundle(&[
                ("a.csv", b"id,x,y,cluster\nc1,1,2,3\nc2,3,4.5,3\n"),
                ("b.csv", b"id,x,y,cluster\nc1,5,6,4\nc3,7,8.5,3\n"),
                ("metadata.csv", b"Title\nsample;id;dose\na;c1;1,5\na;c2;NA\nb.csv;c1;2\n"),
                ("columns.txt", b",name\n1,x\n2,\"y\"\n"),
            ]),
        ),
        (
            "metadata",
            bundle(&[
                ("a.csv", b"id,x,y,cluster\nc1,1,2,3\nc2,3,4.5,4\n"),
                ("metadata.csv", b"cluster\tname\n3.0\tT\n4\tB\n"),
                ("labels.csv", b"id,type\nc2,B\nc1,T\n"),
            ]),
        ),
        (
            "metadata",
            bundle(&[("a.csv", b"x,y\n1,2\n3,4.5\n"), ("metadata.csv", b"row,umap1,name\n2,0.5,T\n")]),
        ),
    ];
    seeds.extend(zarr_stores().map(|store| ("zarr", store)));
    seeds
}
