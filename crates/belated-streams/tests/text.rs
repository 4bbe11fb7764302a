//! The text parsers against their formats. To fuzz them for longer:
//! `cargo test --release -p belated-streams --test text -- --ignored`

use belated::linear::{Encoder, Feature, Name};
use belated_streams::read::{Dialect, parse_lines};
use belated_streams::{Batch, Example};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

type Parsed = (Example, String, Vec<Feature>);

fn parse(dialect: Dialect, text: impl AsRef<[u8]>) -> Result<Vec<Parsed>, String> {
    let (mut batch, mut encoder) = (Batch::default(), Encoder::default());
    parse_lines(dialect, text.as_ref(), "in", &mut 0, &mut encoder, &mut batch)
        .map_err(|error| error.to_string())?;
    let id = |at| String::from_utf8_lossy(batch.id(at)).into_owned();
    let parsed = |at| (batch.examples[at], id(at), batch.features(at).to_vec());
    Ok((0..batch.examples.len()).map(parsed).collect())
}

fn vw(line: &str) -> Parsed {
    parse(Dialect::Vw, line).unwrap().remove(0)
}

fn feature(space: &str, name: &str, value: f32) -> Feature {
    Feature { key: Name::space(space.as_bytes()).child(name.as_bytes()).key(), value }
}

#[test]
fn reads_every_part_of_a_vw_line() {
    let (example, tag, features) = vw("1 2 0.5 zebra|size:3 height:1.5 legs:0 |coat black| tail");
    assert_eq!(example, Example { line: 1, label: Some(1.0), weight: 2.0, offset: 0.5 });
    assert_eq!(tag, "zebra");
    let expected = [("size", "height", 4.5), ("coat", "black", 1.0), ("", "tail", 1.0)];
    assert_eq!(features, expected.map(|(space, name, value)| feature(space, name, value)));
    assert_eq!(vw("| city:Paris").2[0].key, Name::new(b"city").category(b"Paris").key());
    assert_eq!(vw("|a :5 :7").2, vw("|a 0:5 1:7").2);
}

#[test]
fn different_names_get_different_keys_at_every_length() {
    let names = (1..40).flat_map(|length| {
        (0..length).map(move |at| format!("{}b{}", "a".repeat(at), "a".repeat(length - at - 1)))
    });
    let names: Vec<String> = names.collect();
    let found = vw(&format!("| {}", names.join(" "))).2;
    assert_eq!(found, names.iter().map(|name| feature("", name, 1.0)).collect::<Vec<_>>());
    let keys: std::collections::HashSet<u32> = found.iter().map(|feature| feature.key).collect();
    assert_eq!(keys.len(), names.len());
}

#[test]
fn a_tag_touches_the_bar_or_starts_with_a_quote() {
    for (line, label, weight, tag) in [
        ("1 | a", Some(1.0), 1.0, ""),
        ("1| a", None, 1.0, "1"),
        ("1 5| a", Some(1.0), 1.0, "5"),
        ("-1 5 | a", Some(-1.0), 5.0, ""),
        ("+1\t'5 | a", Some(1.0), 1.0, "5"),
        ("'a:b| a", None, 1.0, "a:b"),
        (" | a", None, 1.0, ""),
    ] {
        let (example, id, _) = vw(line);
        assert_eq!((example.label, example.weight, &*id), (label, weight, tag), "{line}");
    }
}

#[test]
fn libsvm_is_vw_without_the_bar() {
    let parsed =
        parse(Dialect::Libsvm, "# title\r\n\r\n-1 qid:4 3:0.5 10:2 # note\r\n7:1").unwrap();
    assert_eq!((parsed[0].0.line, parsed[0].0.label), (3, Some(-1.0)));
    assert_eq!(parsed[0].2, vw("| 3:0.5 10:2").2);
    assert_eq!((parsed[1].0.label, &parsed[1].2), (None, &vw("| 7").2));
    let indices = ["0", "07", "9", "10", "4096", "90817", "99999999", "123456789", "12345678901"];
    let line = indices.map(|index| format!(" {index}:1")).concat();
    assert_eq!(parse(Dialect::Libsvm, format!("1{line}")).unwrap()[0].2, vw(&format!("|{line}")).2);
}

#[test]
fn a_malformed_line_is_refused_by_number() {
    let vw = [
        "1 a b",
        "yes | a",
        "1,0 | a",
        "nan | a",
        "1 tag | a",
        "1 1 0 0 | a",
        "1 | a:",
        "1 | a:1,5",
        "1 | a:1.2.3",
        "1 | a:nan",
        "1 | a:inf",
        "1 | a:NA",
        "1 | a:1e39",
        "1 |n:x a",
        "1 |:2 a",
        "1 | a\0b",
        "1 | a:1:2",
    ];
    let libsvm = [
        "x 1:1", "1,2 1:1", "1 1", "1 a:1", "1 1;:1", "1 1/:1", "1 1:", "1 1:x", "1 | 1:1", "1 :1",
    ];
    for (dialect, good, lines) in
        [(Dialect::Vw, "1 | a", &vw[..]), (Dialect::Libsvm, "1 1:1", &libsvm)]
    {
        for line in lines {
            let error = parse(dialect, format!("{good}\n\n{line}\n{good}\n")).unwrap_err();
            assert!(error.starts_with("in, line 3: "), "{line}: {error}");
        }
    }
}

/// The documented format, read the slow and obvious way. `None` is anything else.
fn plain_vw(line: &str) -> Option<Parsed> {
    let number = |word: &str| word.parse().ok().filter(|x: &f64| x.is_finite());
    let valued = |word: &str| match word.split_once(':') {
        Some((name, value)) if !name.is_empty() => Some((name.to_owned(), number(value)?)),
        Some(_) => None,
        None => Some((word.to_owned(), 1.0)),
    };
    let (head, spaces) = line.split_once('|')?;
    let mut words: Vec<&str> = head.split_whitespace().collect();
    let tag = words.pop_if(|last| head.ends_with(*last) || last.starts_with('\'')).unwrap_or("");
    let numbers =
        words.into_iter().map(number).collect::<Option<Vec<_>>>().filter(|it| it.len() < 4)?;
    let [label, weight, offset] = [0, 1, 2].map(|at| numbers.get(at).copied());
    let example =
        Example { line: 1, label, weight: weight.unwrap_or(1.0), offset: offset.unwrap_or(0.0) };
    let mut features = Vec::new();
    for space in spaces.split('|') {
        let mut words = space.split([' ', '\t']);
        let (title, scale) = valued(words.next()?)?;
        for word in words.filter(|word| !word.is_empty()) {
            let (name, value) = valued(word).filter(|it| (it.1 * scale).abs() <= 1e38)?;
            features.push(feature(&title, &name, (value * scale) as f32));
        }
    }
    features.retain(|feature| feature.value != 0.0);
    Some((example, tag.strip_prefix('\'').unwrap_or(tag).to_owned(), features))
}

fn fuzz(cases: u32) {
    let pieces = vec![
        " ",
        " ",
        " ",
        "\t",
        "|",
        " |",
        ":",
        "'",
        "1",
        "-1",
        "0",
        "2.5",
        ":3",
        ":1e-3",
        "e",
        ".",
        "a",
        "é",
        "a_long_name=7",
        "nan",
        "#",
        "1e400",
        "0123456",
        "-",
    ];
    let line =
        prop::collection::vec(prop::sample::select(pieces), 1..16).prop_map(|it| it.concat());
    let noise = prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..4);
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(8),
        failure_persistence: None,
        ..Config::default()
    };
    let result = TestRunner::new(config).run(&(line, noise), |(line, noise)| {
        for line in [
            format!("1 |{line}"),
            format!("1 | a:{line} then_some more_features"),
            format!("{line}| a"),
        ] {
            match (plain_vw(&line), parse(Dialect::Vw, &line)) {
                (Some(expected), found) => prop_assert_eq!(found, Ok(vec![expected])),
                // Beyond the plain format there are only text values and nameless numbers.
                (None, Ok(found)) => {
                    let head = plain_vw(&format!("{}|", line.split('|').next().unwrap()));
                    prop_assert_eq!(Some(found[0].0), head.map(|head| head.0));
                    prop_assert!(line.contains(':'));
                }
                (None, Err(error)) => prop_assert!(error.starts_with("in, line 1: ")),
            }
        }
        let mut bytes = line.into_bytes();
        noise.iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = *byte);
        for dialect in [Dialect::Vw, Dialect::Libsvm] {
            for (example, _, features) in parse(dialect, &bytes).unwrap_or_default() {
                prop_assert!(example.label.is_none_or(f64::is_finite));
                prop_assert!(features.iter().all(|feature| feature.value.is_finite()));
            }
        }
        Ok(())
    });
    result.unwrap();
}

#[test]
fn agrees_with_a_plain_reading_and_survives_noise() {
    fuzz(2000);
}

#[test]
#[ignore = "runs for a minute"]
fn agrees_with_a_plain_reading_and_survives_noise_for_long() {
    fuzz(5_000_000);
}
