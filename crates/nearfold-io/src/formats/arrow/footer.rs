//! A Parquet file's footer, which in a wide table of few rows is larger than the values.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use arrow_schema::{Schema, SchemaRef};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::Type;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{
    ColumnChunkMetaData, FileMetaData, ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader,
    ParquetStatisticsPolicy,
};
use parquet::file::reader::ChunkReader;

pub(super) const WIDE_COLUMNS: usize = 1024;

/// The key of pandas' metadata in a schema.
pub(super) const PANDAS: &str = "pandas";

/// The key of a JSON list of the columns that were given to `--exclude`, which stay off a page.
pub(crate) const EXCLUDED: &str = "nearfold.excluded";

/// The reader's metadata, and the schema with those two keys if the file has them.
pub(super) fn load(input: &impl ChunkReader) -> Result<(ArrowReaderMetadata, SchemaRef)> {
    let options = ParquetMetaDataOptions::new()
        .with_column_stats_policy(ParquetStatisticsPolicy::SkipAll)
        .with_size_stats_policy(ParquetStatisticsPolicy::SkipAll);
    let footer = ParquetMetaDataReader::new().with_metadata_options(Some(options)).parse_and_finish(input)?;
    // The library panics at these.
    let is_negative = |column: &ColumnChunkMetaData| {
        column.dictionary_page_offset().unwrap_or(column.data_page_offset()) < 0
            || column.compressed_size() < 0
    };
    if footer.row_groups().iter().flat_map(|group| group.columns()).any(is_negative) {
        return Err(ParquetError::General("a column lies outside the file".into()));
    }
    let file = footer.file_metadata();
    let note = |key| file.key_value_metadata()?.iter().find(|entry| entry.key == key)?.value.as_deref();
    let notes = note(PANDAS);
    if file.schema_descr().num_columns() <= WIDE_COLUMNS || needs_arrow_types(file, notes) {
        let footer = ArrowReaderMetadata::try_new(Arc::new(footer), ArrowReaderOptions::new())?;
        let schema = footer.schema().clone();
        return Ok((footer, schema));
    }
    let notes = [PANDAS, EXCLUDED].map(|key| Some((key.to_owned(), note(key)?.to_owned())));
    let bare = FileMetaData::new(file.version(), file.num_rows(), None, None, file.schema_descr_ptr(), None);
    let groups = footer.into_builder().take_row_groups();
    let footer = ArrowReaderMetadata::try_new(
        Arc::new(ParquetMetaData::new(bare, groups)),
        ArrowReaderOptions::new(),
    )?;
    let schema = Schema::new_with_metadata(
        footer.schema().fields().clone(),
        HashMap::<_, _>::from_iter(notes.into_iter().flatten()),
    );
    Ok((footer, Arc::new(schema)))
}

/// The columns that the run which wrote the file had excluded.
pub(super) fn recorded_exclusions(schema: &Schema) -> BTreeSet<String> {
    schema.metadata().get(EXCLUDED).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
}

/// Whether integers may stand for categories or durations, which only the stored Arrow schema shows.
/// Decoding that takes several times its size.
fn needs_arrow_types(file: &FileMetaData, notes: Option<&str>) -> bool {
    let mut types = file.schema_descr().columns().iter().map(|column| column.physical_type());
    types.any(|stored| matches!(stored, Type::INT32 | Type::INT64))
        && notes.is_none_or(|notes| {
            ["categorical", "timedelta", "duration"].iter().any(|kind| notes.contains(kind))
        })
}
