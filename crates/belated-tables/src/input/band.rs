//! What a column's name says: whose forecast it is, and whether it is the end of an interval.

use std::collections::HashSet;

/// What joins the parts of `Model-lo-80`, as Nixtla, databases, R and people write it.
const JOINERS: [char; 4] = ['-', '_', '.', ' '];

/// What a model's column forecasts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Band {
    /// The point forecast, or the quantile of the row's level.
    Point,
    /// The lower end of an interval of this coverage in percent.
    Low(f64),
    /// The upper end.
    High(f64),
}

impl Band {
    /// The quantile level that the band stands for.
    pub fn level(self) -> f64 {
        round_level(match self {
            Self::Point => 0.5,
            Self::Low(percent) => 0.5 - percent / 200.0,
            Self::High(percent) => 0.5 + percent / 200.0,
        })
    }

    /// The name of this band's column for a model.
    pub fn column_name(self, model: &str) -> String {
        match self {
            Self::Point => model.to_owned(),
            Self::Low(percent) => format!("{model}-lo-{percent}"),
            Self::High(percent) => format!("{model}-hi-{percent}"),
        }
    }

    /// The point and both ends of these increasing coverages, in order of level.
    pub fn around(percents: &[f64]) -> Vec<Self> {
        let lows = percents.iter().rev().map(|&percent| Self::Low(percent));
        lows.chain([Self::Point])
            .chain(percents.iter().map(|&percent| Self::High(percent)))
            .collect()
    }
}

/// Removes a level's rounding noise, such as that of 0.15000000000000002 or of single precision.
#[inline]
pub(super) fn round_level(level: f64) -> f64 {
    (level * 1e6 + 0.5) as i64 as f64 / 1e6
}

/// The model and the band of each column.
///
/// Nixtla's `Model-lo-80` is always an end. `Model_lo_80` is one only beside the other end, since
/// `gfs_hi_25` may well be a model. Beside its ends alone, `Model-median` is the point forecast.
pub(crate) fn models_and_bands(names: &[String]) -> Vec<(&str, Band)> {
    let ends: Vec<_> = names.iter().map(|name| as_end(name)).collect();
    let key = |model, level: f64| (model, round_level(level).to_bits());
    let given: HashSet<_> = ends.iter().flatten().map(|it| key(it.0, it.1.level())).collect();
    let split = names.iter().zip(&ends).map(|(name, end)| match *end {
        Some((model, band, joiner))
            if joiner == '-' || given.contains(&key(model, 1.0 - band.level())) =>
        {
            (model, band)
        }
        _ => (name.as_str(), Band::Point),
    });
    let mut split: Vec<_> = split.collect();
    let with_ends = split.iter().filter(|it| it.1 != Band::Point);
    let mut pointless: HashSet<_> = with_ends.map(|it| it.0).collect();
    if !pointless.is_empty() {
        for (model, _) in split.iter().filter(|it| it.1 == Band::Point) {
            pointless.remove(model);
        }
        for (name, _) in &mut split {
            let model = name.strip_suffix("median").and_then(|it| it.strip_suffix(JOINERS));
            *name = model.filter(|model| pointless.contains(model)).unwrap_or(name);
        }
    }
    split
}

/// The model, the band and the joiner of a name like `Model-lo-80` or `Model.hi.99.5`.
fn as_end(name: &str) -> Option<(&str, Band, char)> {
    let before = name.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.');
    let number = &name[before.len()..];
    let (rest, joiner, number) = match number.strip_prefix('.') {
        Some(number) => (before, '.', number),
        None => (before.strip_suffix(JOINERS)?, before.chars().next_back()?, number),
    };
    let percent = number.parse().ok().filter(|percent| *percent > 0.0 && *percent < 100.0)?;
    let (model, side) = rest.rsplit_once(joiner)?;
    match side.to_ascii_lowercase().as_str() {
        "lo" => Some((model, Band::Low(percent), joiner)),
        "hi" => Some((model, Band::High(percent), joiner)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(header: &str) -> Vec<String> {
        let names: Vec<_> = header.split(',').map(str::to_owned).collect();
        models_and_bands(&names).iter().map(|(model, band)| band.column_name(model)).collect()
    }

    #[test]
    fn ends_are_found_however_their_parts_are_joined() {
        for header in [
            "m2,m2-lo-99.5,m2-hi-99.5",
            "m2,m2.lo.99.5,m2.hi.99.5",
            "m2_median,m2_lo_99.5,m2_hi_99.5",
            "m2,m2 Lo 99.5,m2 Hi 99.5",
            "m2-median,m2-LO-99.5,m2-HI-99.5",
        ] {
            assert_eq!(split(header), ["m2", "m2-lo-99.5", "m2-hi-99.5"], "{header}");
        }
    }

    #[test]
    fn other_names_are_models() {
        for header in ["gfs_hi_25,gfs_lo_50", "a,a-median,a-lo-80", "lo-80,a-lo-100,a-lo-,80,."] {
            assert_eq!(split(header).join(","), header);
        }
    }
}
