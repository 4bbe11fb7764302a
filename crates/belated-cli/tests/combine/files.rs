//! Files as people save them.

use crate::tools::*;

const CLEAN: &str = "unique_id,cutoff,ds,y,a,b
Zürich,2024-01-12,2024-01-13,1200.5,1190.25,1300
Zürich,2024-01-13,2024-01-14,980,,1010.5
Zürich,2024-01-14,2024-01-15,-3.5,-2,7
01,2024-01-12,2024-01-13,5,4,7
NA,2024-01-12,2024-01-13,5,4,7
";

#[test]
fn other_spellings_give_the_clean_files_result() {
    let wanted = Desk::new(CLEAN).run("").result;
    assert_eq!([&wanted.rows[3]["unique_id"], &wanted.rows[4]["unique_id"]], ["01", "NA"]);
    let german = CLEAN.replace(',', ";").replace('.', ",").replace("1200", "1.200");
    let dates = |spell: fn(u8) -> String| {
        (12..16).fold(CLEAN.to_owned(), |text, day| {
            text.replace(&format!("2024-01-{day}"), &spell(day))
        })
    };
    let utf16 = format!("\u{feff}{}", CLEAN.replace(',', "\t"));
    let variants: [Vec<u8>; 9] = [
        german.chars().map(|latin| latin as u8).collect(),
        utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")).into(),
        format!("Weekly report\n\n{}\n,,,\n", CLEAN.replace("7\n01", "7\n\n01")).into(),
        CLEAN.replace(",,", ",#N/A,").replace("1300", "1300,,").into(),
        CLEAN.replace("1190.25", "\"1,190.25\"").replace("-2,", " -2 ,").into(),
        dates(|day| format!("1/{day}/24")).into(),
        dates(|day| format!("{day}.01.2024")).into(),
        dates(|day| format!("{day}-Jan-2024")).into(),
    ];
    for variant in variants {
        assert_eq!(
            Desk::new(&variant).run("").result,
            wanted,
            "{}",
            String::from_utf8_lossy(&variant)
        );
    }
}

#[test]
fn every_format_is_read_back_exactly() {
    let desk = Desk::new(CLEAN).with("commas.tsv", CLEAN);
    let wanted = desk.print("f.csv -o -");
    assert_eq!(desk.print("commas.tsv -o -"), wanted);
    desk.command("- -o -").write_stdin(CLEAN).assert().success().stdout(wanted);
    let again = |name| desk.print(&format!("{name} --models a,b --name Again -o -"));
    desk.print("f.csv -o plain.csv");
    for name in ["o.parquet", "o.tsv", "o.csv.gz"] {
        desk.print(&format!("f.csv -o {name}"));
        assert_eq!(again(name), again("plain.csv"), "{name}");
    }
}

#[test]
fn only_columns_of_numbers_without_a_role_are_models() {
    let desk = Desk::new(",index,Unnamed: 0,note, Y ,b,a\n0,0,0,=1+1,1,2,3\n1,1,1,ok,1,2\n");
    let Run { result, summary, .. } = desk.run("--delay 0");
    assert_eq!(summary["models"], serde_json::json!(["a", "b"]));
    assert!(summary["short_rows"] == 1 && result.rows[0]["note"] == "=1+1");
}

#[test]
fn ids_match_however_their_accents_are_stored() {
    let desk = Desk::new("unique_id,ds,a\nZürich,1,2\nBern,1,2\n")
        .with("a.csv", "unique_id,ds,y\nZu\u{308}rich,1,3\nBerne,1,3\n");
    let summary = desk.run("--delay 0 --actuals a.csv").summary;
    assert_eq!(summary["answered"], 1);
    assert!(summary["warnings"].to_string().contains("Berne"), "{summary}");
}

#[test]
fn empty_rows_do_not_shift_tables_that_are_matched_by_row() {
    let desk = Desk::new("a,b\n1,1\n,\n3,3\n4,4\n").with("a.csv", "y\n1\n2\n3\n4\n");
    let summary = desk.run("--delay 0 --actuals a.csv --method mean").summary;
    assert!(summary["answered"] == 3 && summary["scores"][0]["loss"] == 0.0, "{summary}");
    let desk = desk.with("a.csv", "y\n1\n2\n\n4\n");
    desk.refuses("--delay 0 --actuals a.csv", &["row 3", "matched by row", "NA"]);
}
