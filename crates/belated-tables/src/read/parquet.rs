//! Parquet, a column to a thread.

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use arrow_array::RecordBatch;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};

use super::damaged;
use crate::table::{MAX_ROWS, join};
use crate::{Error, Place, Result, Table, Workers};

/// The most that a file may take in memory, by its own account.
const MAX_DECODED_BYTES: f64 = 100e9;

pub(super) fn read(path: &Path, name: &str, workers: &Workers) -> Result<Table> {
    let open = || File::open(path).map_err(Error::io(name));
    let unreadable = |cause: &dyn std::fmt::Display| damaged(name, "Parquet", cause);
    let metadata =
        ArrowReaderMetadata::load(&open()?, Default::default()).map_err(|e| unreadable(&e))?;
    check_size(metadata.metadata(), name)?;
    let rows = metadata.metadata().file_metadata().num_rows() as usize;
    let fields = metadata.schema().fields();
    workers.begin("reading", fields.len());
    let columns =
        workers.try_map(rows * fields.len(), fields.iter().enumerate(), |(index, field)| {
            let builder =
                ParquetRecordBatchReaderBuilder::new_with_metadata(open()?, metadata.clone());
            let only = ProjectionMask::roots(metadata.parquet_schema(), [index]);
            let reader = builder.with_projection(only).with_batch_size(rows.max(1)).build();
            let (mut reader, mut parts) = (reader.map_err(|error| unreadable(&error))?, Vec::new());
            while let Some(batch) = next_batch(&mut reader, name)? {
                parts.push(batch.column(0).clone());
            }
            let column = join(name, field.data_type(), &parts)?;
            if column.len() != rows {
                return Err(unreadable(&"its columns differ in length"));
            }
            workers.advance(1)?;
            Ok((field.name().clone(), column))
        })?;
    Ok(Table::new(name, columns))
}

/// The next rows of the Parquet file `name`.
pub fn next_batch(
    reader: &mut ParquetRecordBatchReader,
    name: &str,
) -> Result<Option<RecordBatch>> {
    // The decoders trust a page's own lengths, and panic on some damaged ones.
    catch_unwind(AssertUnwindSafe(|| reader.next().transpose()))
        .map_err(|_| damaged(name, "Parquet", "a damaged page"))?
        .map_err(|error| damaged(name, "Parquet", error))
}

fn check_size(metadata: &ParquetMetaData, name: &str) -> Result<()> {
    let file = metadata.file_metadata();
    // A run of equal values takes no room in the file, even before compression.
    let decoded = |chunk: &ColumnChunkMetaData| {
        let texts = chunk.unencoded_byte_array_data_bytes().unwrap_or(0) as f64;
        (8.0 * chunk.num_values() as f64 + texts).max(chunk.uncompressed_size() as f64)
    };
    let bytes: f64 = metadata.row_groups().iter().flat_map(|it| it.columns()).map(decoded).sum();
    let cells = file.num_rows() as f64 * file.schema_descr().num_columns() as f64;
    let excess = if file.num_rows() as usize > MAX_ROWS {
        "has over 4 billion rows"
    } else if bytes.max(8.0 * cells) > MAX_DECODED_BYTES {
        "would take over 100 GB of memory"
    } else {
        return Ok(());
    };
    Err(Place::file(name).error(format!("{excess}; split it by series, or use belated.spark")))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use parquet::file::metadata::{FileMetaData, RowGroupMetaData};
    use parquet::schema::parser::parse_message_type;
    use parquet::schema::types::SchemaDescriptor;

    use super::*;

    /// Checks a file of one column with these rows, values and bytes before compression.
    fn check(rows: i64, values: i64, bytes: i64) -> String {
        let schema = parse_message_type("message table { repeated double a; }").unwrap();
        let schema = Arc::new(SchemaDescriptor::new(Arc::new(schema)));
        let chunk = ColumnChunkMetaData::builder(schema.column(0)).set_num_values(values);
        let chunk = chunk.set_total_uncompressed_size(bytes).build().unwrap();
        let group = RowGroupMetaData::builder(schema.clone()).add_column_metadata(chunk);
        let file = FileMetaData::new(1, rows, None, None, schema, None);
        let checked = check_size(&ParquetMetaData::new(file, vec![group.build().unwrap()]), "f");
        checked.map_or_else(|error| error.to_string(), |()| "fits".to_owned())
    }

    #[test]
    fn a_file_that_decodes_to_too_much_is_refused_by_its_footer() {
        const BILLION: i64 = 1_000_000_000;
        assert_eq!(check(4 * BILLION, 4 * BILLION, 100 * BILLION), "fits");
        assert!(check(4 * BILLION + 1, 1, 1).contains("over 4 billion rows; split it"));
        assert!(check(1, 13 * BILLION, 1).contains("over 100 GB"));
        assert!(check(1, 1, 101 * BILLION).contains("over 100 GB"));
    }
}
