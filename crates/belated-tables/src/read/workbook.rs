//! One sheet of an Excel or OpenDocument workbook.

use std::path::Path;

use calamine::{Data, Range, Reader};

use super::grid::{self, HEAD_ROWS, Part};
use super::{ReadOptions, damaged};
use crate::error::{listed, quoted};
use crate::number::Decimal;
use crate::table::same_name;
use crate::{Error, Place, Result, Table, Workers};

pub(super) fn read(path: &Path, name: &str, options: &ReadOptions) -> Result<Table> {
    let bytes = std::fs::read(path).map_err(Error::io(name))?;
    let unreadable = |cause| damaged(name, "a workbook", cause);
    let mut book = calamine::open_workbook_auto_from_rs(std::io::Cursor::new(&bytes[..]))
        .map_err(unreadable)?;
    let mut sheets = book.sheet_names();
    if let Some(wanted) = &options.sheet {
        let all = listed(&sheets);
        sheets.retain(|sheet| same_name(sheet, wanted));
        if sheets.is_empty() {
            let problem = format!("has no sheet {}; its sheets are {all}", quoted(wanted));
            return Err(Place::file(name).error(problem));
        }
    }
    let mut chosen = Range::empty();
    for sheet in &sheets {
        let range = book.worksheet_range(sheet).map_err(unreadable)?;
        let marked = head(&range).iter().any(|row| grid::has_landmark(row, &options.landmarks));
        if marked || chosen.is_empty() {
            chosen = range;
        }
        if marked {
            break;
        }
    }

    let head = head(&chosen);
    let header = grid::find_header(name, &head, &options.landmarks)?;
    let names = grid::column_names(&head[header]);
    let first_line = chosen.start().map_or(1, |(row, _)| row + 1);
    let mut part = Part::new(names.len(), chosen.height());
    for (line, row) in (first_line..).zip(chosen.rows()).skip(header + 1) {
        let cells: Vec<_> = row.iter().map(cell_text).collect();
        part.push(line, cells.iter().map(String::as_str))
            .map_err(|problem| Place::file(name).row(u64::from(line)).error(problem))?;
    }
    let body = first_line + header as u32 + 1..first_line + chosen.height() as u32;
    grid::assemble(
        name,
        names,
        vec![part.finish(&[])],
        body,
        Some(Decimal::Point),
        &Workers::default(),
    )
}

fn head(sheet: &Range<Data>) -> Vec<Vec<String>> {
    sheet.rows().take(HEAD_ROWS).map(|row| row.iter().map(cell_text).collect()).collect()
}

/// A cell as the text that a clean CSV file would hold.
fn cell_text(cell: &Data) -> String {
    match cell {
        Data::DateTime(time) if time.is_datetime() => {
            // A serial number of days is not exact: round it to the second.
            let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
            let seconds = i64::from(hour) * 3600 + i64::from(minute) * 60 + i64::from(second);
            let seconds = jiff::SignedDuration::from_secs(seconds + i64::from(milli >= 500));
            let moment = jiff::civil::Date::new(year as i16, month as i8, day as i8)
                .and_then(|date| jiff::civil::DateTime::from(date).checked_add(seconds));
            match moment {
                Ok(moment) if moment == moment.start_of_day() => moment.date().to_string(),
                Ok(moment) => moment.to_string(),
                Err(_) => time.to_string(),
            }
        }
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_sheet_and_the_header_and_reads_dates() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/titled.xlsx");
        let options = ReadOptions { landmarks: vec!["ds".to_owned()], ..ReadOptions::default() };
        let table = read(Path::new(path), "book", &options).unwrap();
        assert_eq!(table.names, ["unique_id", "ds", "y", "a"]);
        let row = |row| {
            (0..4).map(|at| table.text(at).unwrap().value(row).to_owned()).collect::<Vec<_>>()
        };
        assert_eq!(row(0), ["01", "2024-03-30", "1.5", "2"]);
        assert_eq!(row(1), ["01", "2024-03-31T07:00:00", "", "0.1"]);
        assert_eq!(table.row_number(1), 5);
    }
}
