//! Writes each target's first inputs, to `FOLDER/TARGET/`.

use std::{env, fs, io, path::PathBuf};

/// In the form that the target `archive` takes.
const ARCHIVES: [&[u8]; 3] = [
    b"x |u1 2,3 abcdef\nid |S1 2, ab",
    b"format |S3  csc\nshape |u1 2, \x03\x02\nindptr |i1 3, \0\x01\x03\nindices |i1 3, \x02\x01\0\ndata <f2 3, abcd\xff\xff",
    b"format |S3  coo\nshape <u2 2, \x02\0\x03\0\nrow |i1 3, \x01\0\x01\ncol |i1 3, \x02\x01\x02\ndata |i1 3, abc",
];

fn main() -> io::Result<()> {
    let folder = PathBuf::from(env::args_os().nth(1).ok_or_else(|| io::Error::other("usage: seeds FOLDER"))?);
    let files = nearfold_fuzz::samples::seeds().into_iter().filter(|(target, _)| *target != "archive");
    let files = files.chain(nearfold_fuzz::containers::seeds());
    for (number, (target, file)) in files.chain(ARCHIVES.map(|lines| ("archive", lines.to_vec()))).enumerate()
    {
        fs::create_dir_all(folder.join(target))?;
        fs::write(folder.join(target).join(format!("seed-{number}")), [file, vec![1]].concat())?;
    }
    Ok(())
}
