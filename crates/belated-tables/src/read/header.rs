//! The header of a file that people type, which may have titles above it.

use crate::{Place, Result, same_name};

/// How many rows may hold the header.
pub(super) const HEAD_ROWS: usize = 100;

pub(super) fn has_landmark(row: &[String], landmarks: &[String]) -> bool {
    row.iter().any(|cell| landmarks.iter().any(|landmark| same_name(cell, landmark)))
}

/// The header among a file's first rows: the first with the most `landmarks`, or else the first
/// that is more than half as full as the fullest.
pub(super) fn find_header(name: &str, head: &[Vec<String>], landmarks: &[String]) -> Result<usize> {
    let filled = |row: &[String]| row.iter().filter(|cell| !cell.trim().is_empty()).count();
    let fullest = head.iter().map(|row| filled(row)).max().unwrap_or(0);
    let found = |row: &[String]| landmarks.chunks(1).filter(|one| has_landmark(row, one)).count();
    let most = head.iter().map(|row| found(row)).max().unwrap_or(0);
    let is_header = |row: &Vec<String>| match most {
        0 => 2 * filled(row) > fullest,
        _ => found(row) == most,
    };
    let header = head.iter().position(is_header);
    header.ok_or_else(|| Place::file(name).error("is empty; it needs a header and rows"))
}

/// The column names of a header row, without the empty cells at its end.
pub(super) fn column_names(header: &[String]) -> Vec<String> {
    let width = header.iter().rposition(|cell| !cell.trim().is_empty()).map_or(0, |last| last + 1);
    header[..width].iter().map(|cell| cell.trim().to_owned()).collect()
}
