//! One sheet of an Excel or OpenDocument workbook.

use std::io::Cursor;
use std::path::Path;

use calamine::{Data, OdsError, Range, Reader, XlsxError};

use super::header::{HEAD_ROWS, column_names, find_header, has_landmark};
use super::part::{Guess, PartBuilder, assemble};
use super::{MAX_TEXT_BYTES, ReadOptions, check_text_size, damaged};
use crate::error::{listed, quoted};
use crate::number::Decimal;
use crate::table::same_name;
use crate::{Error, Place, Result, Table, Workers};

pub(super) fn read(path: &Path, name: &str, options: &ReadOptions) -> Result<Table> {
    let bytes = std::fs::read(path).map_err(Error::io(name))?;
    check_unpacked_size(&bytes, name)?;
    let unreadable = |cause| match cause {
        calamine::Error::Xlsx(XlsxError::CellLimitExceeded { .. })
        | calamine::Error::Ods(OdsError::CellLimitExceeded { .. }) => Place::file(name).error(
            "has a sheet that spans over 100 million cells; delete stray cells far from the table, \
             or save it as CSV",
        ),
        cause => damaged(name, "a workbook", cause),
    };
    let mut book =
        calamine::open_workbook_auto_from_rs(Cursor::new(&bytes[..])).map_err(unreadable)?;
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
        let marked = head(&range).iter().any(|row| has_landmark(row, &options.landmarks));
        if marked || chosen.is_empty() {
            chosen = range;
        }
        if marked {
            break;
        }
    }

    let head = head(&chosen);
    let header = find_header(name, &head, &options.landmarks)?;
    let names = column_names(&head[header]);
    let first_line = chosen.start().map_or(1, |(row, _)| row + 1);
    let guess = Guess::new(&names, None);
    let mut part = PartBuilder::new(&guess, chosen.height());
    for (line, row) in (first_line..).zip(chosen.rows()).skip(header + 1) {
        let pushed = row.iter().try_for_each(|cell| part.push(&cell_text(cell)));
        (pushed.and_then(|()| part.end_row(line)))
            .map_err(|problem| Place::file(name).row(u64::from(line)).error(problem))?;
    }
    let part = part.finish(first_line + header as u32 + 1..first_line + chosen.height() as u32);
    assemble(name, names, vec![part], Some(Decimal::Point), &Workers::default())
}

/// Refuses an archive that says it unpacks to too much. What is no archive is left to the reader.
fn check_unpacked_size(bytes: &[u8], name: &str) -> Result<()> {
    let Ok(mut archive) = zip::ZipArchive::new(Cursor::new(bytes)) else { return Ok(()) };
    let sizes = (0..archive.len()).filter_map(|at| Some(archive.by_index_raw(at).ok()?.size()));
    check_text_size(sizes.fold(0, u64::saturating_add), MAX_TEXT_BYTES, name)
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
    use std::io::Write;

    use super::*;

    const BOOK: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/titled.xlsx");

    #[test]
    fn finds_the_sheet_and_the_header_and_reads_dates() {
        let options = ReadOptions { landmarks: vec!["ds".to_owned()], ..ReadOptions::default() };
        let table = read(Path::new(BOOK), "book", &options).unwrap();
        assert_eq!(table.names, ["unique_id", "ds", "y", "a"]);
        let row = |row| {
            (0..4).map(|at| table.text(at).unwrap().value(row).to_owned()).collect::<Vec<_>>()
        };
        assert_eq!(row(0), ["01", "2024-03-30", "1.5", "2"]);
        assert_eq!(row(1), ["01", "2024-03-31T07:00:00", "", "0.1"]);
        assert_eq!(table.row_number(1), 5);
    }

    /// The test's workbook with some text replaced in its sheets.
    fn altered(old: &str, new: &str) -> Vec<u8> {
        let mut book = zip::ZipArchive::new(std::fs::File::open(BOOK).unwrap()).unwrap();
        let mut copy = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for at in 0..book.len() {
            let mut part = book.by_index(at).unwrap();
            let text = std::io::read_to_string(&mut part).unwrap();
            let name = String::from_utf8_lossy(part.name_raw());
            copy.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
            copy.write_all(text.replace(old, new).as_bytes()).unwrap();
        }
        copy.finish().unwrap().into_inner()
    }

    fn refusal(bytes: &[u8]) -> String {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        read(file.path(), "book", &ReadOptions::default()).unwrap_err().to_string()
    }

    #[test]
    fn a_stray_cell_in_the_far_corner_is_refused() {
        let corner = r#"<row r="1048576"><c r="XFD1048576"><v>1</v></c></row></sheetData>"#;
        let error = refusal(&altered("</sheetData>", corner));
        assert!(error.contains("delete stray cells"), "{error}");
    }

    #[test]
    fn a_book_that_unpacks_to_too_much_is_refused() {
        let mut bytes = std::fs::read(BOOK).unwrap();
        // The unpacked size ends 28 bytes into each entry of the directory.
        let entries: Vec<_> = memchr::memmem::find_iter(&bytes, b"PK\x01\x02").collect();
        entries.into_iter().for_each(|entry| bytes[entry + 27] = 0x7f);
        let error = refusal(&bytes);
        assert!(error.contains("over 4 GB"), "{error}");
    }
}
