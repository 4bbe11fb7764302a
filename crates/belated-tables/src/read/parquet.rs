//! Parquet, a column to a thread.

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};

use super::damaged;
use crate::table::{MAX_ROWS, join};
use crate::{Error, Place, Result, Table, Workers};

pub(super) fn read(path: &Path, name: &str, workers: &Workers) -> Result<Table> {
    let open = || File::open(path).map_err(Error::io(name));
    let unreadable = |cause: &dyn std::fmt::Display| damaged(name, "Parquet", cause);
    let metadata =
        ArrowReaderMetadata::load(&open()?, Default::default()).map_err(|e| unreadable(&e))?;
    let rows = metadata.metadata().file_metadata().num_rows() as usize;
    if rows > MAX_ROWS {
        return Err(Place::file(name).error("has over 4 billion rows; split it by series"));
    }
    let fields = metadata.schema().fields();
    workers.begin("reading", fields.len());
    let columns =
        workers.try_map(rows * fields.len(), fields.iter().enumerate(), |(index, field)| {
            let builder =
                ParquetRecordBatchReaderBuilder::new_with_metadata(open()?, metadata.clone());
            let only = ProjectionMask::roots(metadata.parquet_schema(), [index]);
            let reader = builder.with_projection(only).with_batch_size(rows.max(1)).build();
            let reader = reader.map_err(|error| unreadable(&error))?;
            // The decoders trust a page's own lengths, and panic on some damaged ones.
            let parts = catch_unwind(AssertUnwindSafe(|| {
                reader
                    .map(|batch| Ok(batch?.column(0).clone()))
                    .collect::<std::result::Result<Vec<_>, _>>()
            }));
            let parts = parts.map_err(|_| unreadable(&"a damaged page"))?;
            let parts = parts.map_err(|error: arrow_schema::ArrowError| unreadable(&error))?;
            let column = join(name, field.data_type(), &parts)?;
            if column.len() != rows {
                return Err(unreadable(&"its columns differ in length"));
            }
            workers.advance(1)?;
            Ok((field.name().clone(), column))
        })?;
    Ok(Table::new(name, columns))
}
