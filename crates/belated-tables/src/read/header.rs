//! The header of a file that people type, which may have titles above it.

use crate::number::Decimal;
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
    let found = |row: &[String]| landmarks.chunks(1).filter(|one| has_landmark(row, one)).count();
    let numbers = |row: &[String]| {
        Vec::from_iter(row.iter().map(|cell| Decimal::Point.parse(cell).is_some()))
    };
    // A row that spells a role may be data, such as the country ID or the flag Y.
    let is_data = |at: usize| {
        let own = numbers(&head[at]);
        let is_alike = |other: usize| head.get(other).is_some_and(|row| numbers(row) == own);
        own.contains(&true) && (is_alike(at + 1) || is_alike(at.wrapping_sub(1)))
    };
    let best = (0..head.len()).rev().max_by_key(|&at| found(&head[at]));
    let header = match best.filter(|&at| found(&head[at]) > 0) {
        Some(best) if is_data(best) => {
            let is_as_full = |row: &Vec<String>| {
                filled(row) + 1 >= filled(&head[best]) && width(row) >= width(&head[best])
            };
            let full = || (0..=best).filter(|&at| is_as_full(&head[at]));
            full().find(|&at| found(&head[at]) > 0 && !is_data(at)).or_else(|| full().next())
        }
        Some(best) => Some(best),
        None => {
            let fullest = head.iter().map(|row| filled(row)).max().unwrap_or(0);
            head.iter().position(|row| 2 * filled(row) > fullest)
        }
    };
    header.ok_or_else(|| Place::file(name).error("is empty; it needs a header and rows"))
}

fn width(row: &[String]) -> usize {
    row.iter().rposition(|cell| !cell.trim().is_empty()).map_or(0, |last| last + 1)
}

/// The column names of a header row, without the empty cells at its end.
pub(super) fn column_names(header: &[String]) -> Vec<String> {
    header[..width(header)].iter().map(|cell| cell.trim().to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neither_a_title_nor_data_that_spells_a_role_is_the_header() {
        for (text, expected) in [
            ("y,country,member,x 1,US,N,1 1,ID,Y,3", 0),
            (",y,country,member 0,1,ID,Y 1,0,US,N", 0),
            ("id,export id,y a,1", 1),
            ("sales,forecasts,other y,2023,2024 1,2,3", 1),
            ("country,member,x US,N,1 DE,Y,3", 0),
            ("id,17 id,y,x 1,2,3", 1),
            ("key,actual,model id,y,x 1,2,3", 1),
            ("Sales,, id,y,2024 1,2,3", 1),
        ] {
            let cells = |row: &str| row.split(',').map(str::to_owned).collect::<Vec<_>>();
            let head: Vec<_> = text.split(' ').map(cells).collect();
            assert_eq!(find_header("a.csv", &head, &cells("id,y")).unwrap(), expected, "{text}");
        }
    }
}
