//! Builds files of each format, byte by byte, for the tests and as seeds for the fuzzers.

use std::io::{Cursor, Write};

use zip::CompressionMethod;

pub fn bytes<T, const SIZE: usize>(
    values: impl IntoIterator<Item = T>,
    encode: fn(T) -> [u8; SIZE],
) -> Vec<u8> {
    values.into_iter().flat_map(encode).collect()
}

pub fn gzip(contents: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(contents).unwrap();
    encoder.finish().unwrap()
}

/// An NPY file as NumPy lays it out.
pub fn npy(dtype: &str, fortran_order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{dtype}', 'fortran_order': {fortran_order}, 'shape': {shape}, }}");
    [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes(), data].concat()
}

pub fn npz(arrays: &[(&str, &[u8])], compress: bool) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let method = if compress { CompressionMethod::Deflated } else { CompressionMethod::Stored };
    for (name, array) in arrays {
        let options = zip::write::SimpleFileOptions::default().compression_method(method);
        archive.start_file(format!("{name}.npy"), options).unwrap();
        archive.write_all(array).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// A SciPy archive whose `parts`, `data` among them, are vectors of integers.
pub fn scipy(format: &str, shape: [i64; 2], parts: [(&str, &[i64]); 3]) -> Vec<u8> {
    let vector = |values: &[i64]| {
        npy("<i8", "False", &format!("({},)", values.len()), &bytes(values.iter().copied(), i64::to_le_bytes))
    };
    let mut arrays =
        vec![("format", npy("|S3", "False", "()", format.as_bytes())), ("shape", vector(&shape))];
    arrays.extend(parts.map(|(name, values)| (name, vector(values))));
    npz(&arrays.iter().map(|(name, array)| (*name, &array[..])).collect::<Vec<_>>(), false)
}

pub fn idx(code: u8, shape: &[u32], data: &[u8]) -> Vec<u8> {
    [&[0, 0, code, shape.len() as u8], &bytes(shape.iter().copied(), u32::to_be_bytes)[..], data].concat()
}

/// Where [`fcs`] puts the events.
pub const FCS_DATA: usize = 600;

/// An FCS file. `keywords` alternate with their values, between slashes.
pub fn fcs(keywords: &str, data: &[u8]) -> Vec<u8> {
    let (text, last) = (format!("/{keywords}/"), FCS_DATA + data.len() - 1);
    let start = format!("FCS3.0    {:8}{:8}{FCS_DATA:8}{last:8}{:8}{:8}{text}", 58, 57 + text.len(), 0, 0);
    [format!("{start:FCS_DATA$}").as_bytes(), data].concat()
}

/// Two events of time, scatter and two dyes, of which the first spills half its light into the second.
pub const FLOAT_KEYWORDS: &str = "$MODE/L/$DATATYPE/F/$BYTEORD/1,2,3,4/$PAR/4/$TOT/2/$TIMESTEP/0.5/\
    $P1N/Time/$P1B/32/$P1R/100/$P2N/FSC-A/$P2B/32/$P2R/100/$P3N/FL1/$P3S/CD4//8/$P3B/32/$P3R/100/\
    $P4N/FL2/$P4B/32/$P4R/100/$P4G/2/$SPILLOVER/2,FL1,FL2,1,0.5,0,1";

pub fn float_events() -> Vec<u8> {
    bytes([2.0, 50.0, 8.0, 10.0, 4.0, 60.0, -2.0, 4.0], f32::to_le_bytes)
}

/// One event of big-endian integers of three widths; the second is logarithmic, and has a flag bit set.
pub const INTEGER_KEYWORDS: &str = "$DATATYPE/I/$BYTEORD/4,3,2,1/$PAR/3/$P1N/a/$P1B/8/$P1R/256/\
    $P2N/b/$P2B/16/$P2R/1024/$P2E/4,0/$P3N/c/$P3B/24/$P3R/100000";
pub const INTEGER_EVENT: [u8; 6] = [7, 0x82, 0, 1, 0, 2];

/// Good files for each parser of ours. The name is the fuzz target's.
pub fn seeds() -> Vec<(&'static str, Vec<u8>)> {
    let floats = bytes([1.0, -2.0, f32::NAN, 4.0, 0.0, 6.5], f32::to_le_bytes);
    let (matrix, ids) =
        (npy("<f4", "False", "(2, 3)", &floats), npy("<U1", "False", "(2,)", b"a\0\0\0b\0\0\0"));
    let market = |rest: &str| format!("%%MatrixMarket matrix {rest}").into_bytes();
    let rows = "a,1.5,-2\n\"é,\"\"\n\",3,NA\n# remark\nc,\"1,000.5\",6\r\n".repeat(8);
    vec![
        ("table", format!("Title\n# note\nname,x,y\n{rows}").into_bytes()),
        ("table", b"n;y\na;1.000\nb;3 000,25\nTotal;1\n".to_vec()),
        ("table", b"x y\nr1 1 2e3\n\"r 2\" 3 .4\n".to_vec()),
        ("table", bytes("\u{feff}\t0\t1\n0\t1\t2\n".encode_utf16(), u16::to_le_bytes)),
        ("array", matrix.clone()),
        ("array", npy(">i2", "True", "(2, 3, 2)", &floats)),
        ("array", idx(0x0b, &[3, 2, 2], &floats)),
        ("archive", npz(&[("x", &matrix), ("id", &ids)], false)),
        (
            "archive",
            scipy("csc", [3, 2], [("indptr", &[0, 1, 3]), ("indices", &[2, 1, 0]), ("data", &[4, 5, 6])]),
        ),
        ("archive", scipy("coo", [2, 3], [("row", &[1, 0, 1]), ("col", &[2, 1, 2]), ("data", &[4, 5, 6])])),
        ("market", market("coordinate real general\n% note\n2 3 3\n1 1 0.5\n2 3 nan\n1 1 2\n")),
        ("market", market("coordinate pattern symmetric\n3 3 2\n2 1\n3 3\n")),
        ("market", market("array integer skew-symmetric\n3 3\n1\n2\n3\n")),
        ("fcs", fcs(&format!("{FLOAT_KEYWORDS}/$BEGINDATA/600/$ENDDATA/631"), &float_events())),
        ("fcs", fcs(INTEGER_KEYWORDS, &INTEGER_EVENT)),
        ("fcs", fcs(&format!("{FLOAT_KEYWORDS}/$P2DATATYPE/I"), &float_events()).repeat(2)),
    ]
}
