//! What cannot be drawn is an error that names its cause, and costs the user no file.

use std::fs;
use std::io::ErrorKind;

use nearfold_plot::{Column, Format, Picture};

#[test]
fn what_cannot_be_drawn_is_refused_before_anything_is_written() {
    let good = || Picture::new(&[0.0, 1.0, 2.0, 3.0], 2);
    for (picture, cause) in [
        (Picture::new(&[], 2), "at least one row"),
        (Picture::new(&[1.0], 0), "not whole rows of 0"),
        (Picture::new(&[1.0], usize::MAX), "not whole rows"),
        (Picture::new(&[0.0, 0.0, 0.0, f32::NAN], 2), "row 1 of the layout"),
        (good().column(Column::text("id", &["a"])), "\"id\" has 1 rows, but the layout has 2"),
        (good().axis_names(vec!["x".into()]), "1 names for 2"),
        (good().axes(&[]), "different axes"),
        (good().axes(&[1, 1]), "different axes"),
        (good().axes(&[0, 2]), "the layout has only 2 dimensions"),
        (good().color_by(3), "no column 3"),
        (good().dpi(100_000), "dpi is 100000"),
        (good().point_size(f32::NAN), "point size is NaN"),
    ] {
        for format in Format::ALL {
            let mut file = Vec::new();
            let error = picture.write(format, &mut file).unwrap_err();
            assert!(error.kind() == ErrorKind::InvalidInput && error.to_string().contains(cause), "{error}");
            assert!(file.is_empty());
        }
    }
}

#[test]
fn saving_goes_by_the_extension_and_a_failure_keeps_the_old_file() {
    let folder = tempfile::tempdir().unwrap();
    for (name, start) in
        [("a.PNG", &b"\x89PNG"[..]), ("a.svg", b"<?xml"), ("a.pdf", b"%PDF-"), ("a.html", b"<!doctype html>")]
    {
        let path = folder.path().join(name);
        Picture::new(&[0.0, 1.0], 2).save(&path).unwrap();
        assert!(Picture::new(&[0.0, f32::NAN], 2).save(&path).is_err());
        assert!(fs::read(&path).unwrap().starts_with(start));
    }
    let error = Picture::new(&[0.0, 1.0], 2).save(&folder.path().join("a.jpg")).unwrap_err();
    assert!(error.to_string().contains(".png, .svg, .pdf or .html"));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 4);
}
