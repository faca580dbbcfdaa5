//! What AnnData stores, each in its encoding, and the edits that put such elements into a file.

use std::path::Path;

use hdf5_pure::{AttrValue, Datatype, EnumTypeBuilder, Error, File, FileAccessProperties, SyncPolicy};

pub(super) enum Content {
    /// Its members are added to any that the file has there.
    Group(Vec<(String, Element)>),
    /// With its shape.
    Array(Datatype, Vec<u8>, Vec<u64>),
    Texts(Vec<String>, Vec<u64>),
    /// An array that is in the file already.
    Written,
}

pub(super) struct Element {
    pub(super) content: Content,
    pub(super) attributes: Vec<(String, AttrValue)>,
}

/// A number that an array may hold.
pub(super) trait Stored: bytemuck::NoUninit {
    const DATATYPE: fn() -> Datatype;
}

macro_rules! stored {
    ($($number:ty: $datatype:expr),*) => {
        $(impl Stored for $number {
            const DATATYPE: fn() -> Datatype = $datatype;
        })*
    };
}

stored!(f32: hdf5_pure::make_f32_type, f64: hdf5_pure::make_f64_type, i32: hdf5_pure::make_i32_type);
stored!(i64: hdf5_pure::make_i64_type, u64: hdf5_pure::make_u64_type, bool: boolean_type);

/// As h5py has it.
fn boolean_type() -> Datatype {
    let names = EnumTypeBuilder::with_base(hdf5_pure::make_i8_type()).value("FALSE", 0).value("TRUE", 1);
    names.build().expect("both values fit in a byte")
}

impl Element {
    /// With the attributes that tell AnnData what `kind` of element it is.
    pub(super) fn new(kind: &str, content: Content) -> Self {
        let is_revised = ["array", "string-array", "string", "numeric-scalar", "categorical", "dataframe"];
        let version = if is_revised.contains(&kind) { "0.2.0" } else { "0.1.0" };
        Self::plain(content).with_text("encoding-type", kind).with_text("encoding-version", version)
    }

    pub(super) fn plain(content: Content) -> Self {
        Self { content, attributes: Vec::new() }
    }

    pub(super) fn with(mut self, name: &str, value: AttrValue) -> Self {
        self.attributes.push((name.into(), value));
        self
    }

    pub(super) fn with_text(self, name: &str, text: &str) -> Self {
        self.with(name, AttrValue::VarLenString(text.into()))
    }

    pub(super) fn group<'a>(kind: &str, members: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        Self::new(
            kind,
            Content::Group(members.into_iter().map(|(name, member)| (name.into(), member)).collect()),
        )
    }

    pub(super) fn dictionary<'a>(members: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        Self::group("dict", members)
    }

    pub(super) fn array<T: Stored>(values: &[T], shape: &[usize]) -> Self {
        let (kind, bytes) =
            (if shape.is_empty() { "numeric-scalar" } else { "array" }, bytemuck::cast_slice(values));
        let shape = shape.iter().map(|&length| length as u64).collect();
        Self::new(kind, Content::Array(T::DATATYPE(), bytes.to_vec(), shape))
    }

    pub(super) fn number(value: impl Stored) -> Self {
        Self::array(&[value], &[])
    }

    pub(super) fn column(values: &[impl Stored]) -> Self {
        Self::array(values, &[values.len()])
    }

    pub(super) fn matrix(values: &[f32], columns: usize) -> Self {
        Self::array(values, &[values.len() / columns, columns])
    }

    pub(super) fn text(text: &str) -> Self {
        Self::new("string", Content::Texts(vec![text.into()], Vec::new()))
    }

    pub(super) fn texts(texts: Vec<String>) -> Self {
        let shape = vec![texts.len() as u64];
        Self::new("string-array", Content::Texts(texts, shape))
    }

    /// The `codes` count from 0, with -1 for none.
    pub(super) fn categorical(codes: &[i32], categories: Vec<String>) -> Self {
        let members = [("codes", Self::column(codes)), ("categories", Self::texts(categories))];
        Self::group("categorical", members).with("ordered", AttrValue::U8(0))
    }

    pub(super) fn sparse(shape: [usize; 2], [offsets, indices, values]: [Self; 3]) -> Self {
        let matrix = Self::group("csr_matrix", [("indptr", offsets), ("indices", indices), ("data", values)]);
        matrix.with("shape", AttrValue::I64Array(shape.map(|length| length as i64).into()))
    }

    pub(super) fn frame(
        (index_name, index): (String, Vec<String>),
        mut columns: Vec<(String, Self)>,
    ) -> Self {
        let order = AttrValue::VarLenStringArray(columns.iter().map(|(name, _)| name.clone()).collect());
        columns.push((index_name.clone(), Self::texts(index)));
        Self::new("dataframe", Content::Group(columns))
            .with_text("_index", &index_name)
            .with("column-order", order)
    }

    fn create(&self, file: &File, path: &str) -> Result<(), Error> {
        let attributes = || self.attributes.iter().map(|(name, value)| (name, value.clone()));
        let array = |shape: &[u64], fill: &dyn Fn(&mut hdf5_pure::DatasetBuilder)| {
            let created = file.root().create_dataset(path, |builder| {
                fill(builder.with_shape(shape));
                attributes().for_each(|(name, value)| _ = builder.set_attr(name, value));
            });
            created.map(drop)
        };
        match &self.content {
            Content::Array(datatype, bytes, shape) => array(shape, &|builder| {
                builder.with_raw_data(datatype.clone(), bytes.clone(), shape.iter().product());
            }),
            Content::Texts(texts, shape) => array(shape, &|builder| {
                builder.with_vlen_strings(&Vec::from_iter(texts.iter().map(String::as_str)));
            }),
            Content::Written => {
                attributes().try_for_each(|(name, value)| file.dataset(path)?.set_attr(name, value))
            }
            Content::Group(members) => {
                let group = match path {
                    "" => file.root(),
                    _ => file.group(path).or_else(|_| file.root().create_group(path))?,
                };
                attributes().try_for_each(|(name, value)| group.set_attr(name, value))?;
                members.iter().try_for_each(|(name, member)| member.create(file, &format!("{path}/{name}")))
            }
        }
    }
}

#[derive(Default)]
pub(super) struct Edits {
    pub(super) removed: Vec<String>,
    /// By path, a group before what it holds.
    pub(super) added: Vec<(String, Element)>,
}

impl Edits {
    /// Edits the file in place, so that all else keeps its bytes, and waits until it is on the disk.
    pub(super) fn apply(&self, path: &Path) -> Result<(), Error> {
        // Nobody else has the file yet, and some network file systems refuse locks.
        let access = FileAccessProperties::new()
            .with_sync_policy(SyncPolicy::OnClose)
            .with_locking(hdf5_pure::FileLocking::Disabled);
        let file = File::open_rw_with_options(path, access)?;
        self.removed.iter().try_for_each(|path| file.root().delete(path))?;
        file.commit()?;
        // The library holds a copy of whatever is not yet committed.
        for (path, element) in &self.added {
            element.create(&file, path)?;
            file.commit()?;
        }
        file.close()
    }
}
