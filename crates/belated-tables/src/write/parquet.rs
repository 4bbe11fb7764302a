//! Parquet, a column of a row group to a thread.

use std::io::Write;

use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::compute_leaves;
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::schema::types::ColumnPath;

use crate::{Error, Result, Table, Workers};

const GROUP_ROWS: usize = 1 << 18;

pub(super) fn write(
    table: &Table,
    out: impl Write + Send,
    name: &str,
    workers: &Workers,
) -> Result<()> {
    let failed = |error: ParquetError| Error::io(name)(std::io::Error::other(error));
    let batch = table.to_batch()?;
    let schema = batch.schema();
    let mut properties = WriterProperties::builder().set_compression(Compression::SNAPPY);
    // Forecasts rarely repeat, so looking them up in a dictionary only takes time.
    for field in schema.fields().iter().filter(|field| field.data_type().is_floating()) {
        let path = || ColumnPath::from(field.name().as_str());
        properties = properties
            .set_column_dictionary_enabled(path(), false)
            .set_column_statistics_enabled(path(), EnabledStatistics::None);
    }
    let writer =
        ArrowWriter::try_new(out, schema.clone(), Some(properties.build())).map_err(failed)?;
    let (mut file, factory) = writer.into_serialized_writer().map_err(failed)?;

    let encode = |(index, start): (usize, usize)| {
        let rows = GROUP_ROWS.min(table.rows() - start);
        let cells = rows * batch.num_columns();
        let columns = schema.fields().iter().zip(batch.columns());
        let leaves = workers.try_map(cells, columns, |(field, column)| {
            compute_leaves(field, &column.slice(start, rows)).map_err(failed)
        })?;
        let writers = factory.create_column_writers(index).map_err(failed)?;
        workers.advance(rows)?;
        workers.try_map(
            cells,
            writers.into_iter().zip(leaves.iter().flatten()),
            |(mut writer, leaf)| writer.write(leaf).and_then(|()| writer.close()).map_err(failed),
        )
    };
    let groups = (0..table.rows()).step_by(GROUP_ROWS).enumerate();
    workers.pipeline(table.rows() * batch.num_columns(), groups, encode, |chunks| {
        let mut group = file.next_row_group().map_err(failed)?;
        chunks
            .into_iter()
            .try_for_each(|chunk| chunk.append_to_row_group(&mut group))
            .map_err(failed)?;
        group.close().map(drop).map_err(failed)
    })?;
    file.close().map(drop).map_err(failed)
}
