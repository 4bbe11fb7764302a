//! From names and values to hashed features, with their pairwise interactions.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::error::require;
use crate::{Error, Result};

/// The most features of one example, products included.
pub const MAX_FEATURES: usize = 10_000_000;

/// One non-zero of an example. Features of one example with the same key add up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Feature {
    /// A hash or an index. A model reads its low bits.
    pub key: u32,
    /// A finite value.
    pub value: f32,
}

impl Feature {
    /// A number, rounded to single precision.
    #[inline]
    pub fn new(name: Name, value: f64) -> Result<Self> {
        require(value.abs() <= 1e38, "the value", value, "finite and at most 1e38 in size")?;
        Ok(Self { key: name.key(), value: value as f32 })
    }
}

/// The hash of a name, the same on every machine. The default is the nameless namespace.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Name(u64);

impl Name {
    /// A name outside any namespace.
    #[inline(always)]
    pub fn new(text: &[u8]) -> Self {
        Self::default().child(text)
    }

    /// The name of a namespace.
    #[inline]
    pub fn space(text: &[u8]) -> Self {
        if text.is_empty() { Self::default() } else { Self(hash(text, 1)) }
    }

    /// A name within this one. A whole number names its [`index`](Self::index).
    #[inline(always)]
    pub fn child(self, text: &[u8]) -> Self {
        let digit = |number: u64, byte: &u8| {
            byte.is_ascii_digit().then(|| 10 * number + u64::from(byte - b'0'))
        };
        let plain = matches!(text, [b'0'] | [b'1'..=b'9', ..]) && text.len() <= 9;
        match plain.then(|| text.iter().try_fold(0, digit)).flatten() {
            Some(index) => self.index(index),
            None => Self(hash(text, self.0)),
        }
    }

    /// The [`child`](Self::child) named by the first `length` bytes of `text`. A parser that can
    /// show the bytes after a name gets its hash sooner.
    #[inline(always)]
    pub fn child_at_start(self, text: &[u8], length: usize) -> Self {
        match text.first_chunk::<SHORT>() {
            Some(window) if (1..=SHORT).contains(&length) && !window[0].is_ascii_digit() => {
                Self(short_hash(first_bytes(u128::from_le_bytes(*window), length), self.0))
            }
            _ => self.child(&text[..length]),
        }
    }

    /// A numbered feature within this name. Neighbouring numbers never collide.
    #[inline]
    pub fn index(self, index: u64) -> Self {
        Self(self.0.wrapping_add(index))
    }

    /// The feature that says this name has the category `text`.
    #[inline]
    pub fn category(self, text: &[u8]) -> Self {
        Self(hash(text, !self.0))
    }

    /// The [`category`](Self::category) whose text is the `length` low bytes of `word`, from 1 to 16.
    #[inline(always)]
    pub fn category_in_word(self, word: u128, length: usize) -> Self {
        Self(short_hash(first_bytes(word, length), !self.0))
    }

    /// The key of the feature with this name.
    #[inline]
    pub fn key(self) -> u32 {
        self.0 as u32
    }
}

/// The longest name that fits two words.
const SHORT: usize = 16;

#[inline(always)]
fn first_bytes(word: u128, length: usize) -> u128 {
    const MASKS: [u128; SHORT] = {
        let (mut masks, mut at) = ([0; SHORT], 0);
        while at < SHORT {
            masks[at] = u128::MAX >> (8 * (SHORT - 1 - at));
            at += 1;
        }
        masks
    };
    word & MASKS[length - 1]
}

#[inline(always)]
fn hash(text: &[u8], seed: u64) -> u64 {
    // Overlapping loads are far quicker than a copy of unknown length, and need few branches.
    let length = text.len();
    let four = |at| u64::from(text[at..].first_chunk().map_or(0, |it| u32::from_le_bytes(*it)));
    let one = |at: usize| u64::from(text[at]) << (8 * at);
    let [low, high]: [u64; 2] = match length {
        4..=SHORT => {
            let second = (length - 4).min(4);
            let last = four(length.max(8) - 8) | four(length - 4) << 32;
            let high = last.unbounded_shr(8 * (SHORT - length) as u32);
            [four(0) | four(second) << (8 * second), high]
        }
        1..4 => [one(0) | one(length / 2) | one(length - 1), 0],
        0 => [0, 0],
        _ => return xxh3_64_with_seed(text, seed),
    };
    short_hash(u128::from(high) << 64 | u128::from(low), seed)
}

/// Hashes a name that is padded with zeros, by folded multiplications as in wyhash. It has no branch
/// on the length, which a parser could not predict.
#[inline(always)]
fn short_hash(padded: u128, seed: u64) -> u64 {
    let fold = |a: u64, b: u64| {
        let product = u128::from(a) * u128::from(b);
        product as u64 ^ (product >> 64) as u64
    };
    // The constants are the first digits of π's fraction.
    let (low, high) = (padded as u64 ^ 0x243f_6a88_85a3_08d3, (padded >> 64) as u64 ^ seed);
    fold(fold(low, high ^ 0x1319_8a2e_0370_7344), 0xa409_3822_299f_31d1)
}

/// Two groups of features (namespaces or columns) whose products are features too.
///
/// It is written `a:b`. A name that ends in `*` stands for all that start so; `all` is `*:*`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Interaction(pub [String; 2]);

impl FromStr for Interaction {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match if text == "all" { Some(("*", "*")) } else { text.split_once(':') } {
            Some((left, right)) => Ok(Self([left, right].map(|name| name.trim().to_owned()))),
            None => Err(Error::Incompatible("an interaction is two names, as in a:b, or all")),
        }
    }
}

impl fmt::Display for Interaction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.0[0], self.0[1])
    }
}

/// Builds the features of one example after another.
#[derive(Clone, Debug, Default)]
pub struct Encoder {
    interactions: Vec<Interaction>,
    features: Vec<Feature>,
    groups: Vec<Group>,
    /// The sides that any group has ever matched.
    matched: [u64; 2],
}

#[derive(Clone, Copy, Debug)]
struct Group {
    start: usize,
    /// A bit for each interaction whose left, or right, name is this group's.
    sides: [u64; 2],
}

impl Encoder {
    /// An encoder that adds the products of up to 64 interactions.
    pub fn new(interactions: &[Interaction]) -> Result<Self> {
        let count = interactions.len();
        require(count <= 64, "the number of interactions", count as f64, "at most 64")?;
        Ok(Self { interactions: interactions.to_vec(), ..Self::default() })
    }

    /// Whether groups matter.
    #[inline]
    pub fn has_interactions(&self) -> bool {
        !self.interactions.is_empty()
    }

    /// Starts an example.
    #[inline]
    pub fn clear(&mut self) {
        self.features.clear();
        self.groups.clear();
    }

    /// Starts a group: the features that follow belong to it. Only interactions look at groups.
    #[inline]
    pub fn group(&mut self, name: &[u8]) {
        if !self.has_interactions() {
            return;
        }
        let sides = [0, 1].map(|side| {
            let matches = |pair: &Interaction| match pair.0[side].as_bytes() {
                [prefix @ .., b'*'] => name.starts_with(prefix),
                whole => name == whole,
            };
            self.interactions.iter().rfold(0, |bits, pair| bits << 1 | u64::from(matches(pair)))
        });
        self.matched = [self.matched[0] | sides[0], self.matched[1] | sides[1]];
        self.groups.push(Group { start: self.features.len(), sides });
    }

    /// Adds a number, rounded to single precision. Zero is no feature.
    #[inline]
    pub fn number(&mut self, name: Name, value: f64) -> Result<()> {
        let feature = Feature::new(name, value)?;
        if feature.value != 0.0 {
            self.features.push(feature);
        }
        Ok(())
    }

    /// Adds those of `features` that are not zero.
    #[inline]
    pub fn extend(&mut self, features: &[Feature]) {
        let mut end = self.features.len();
        self.features.extend_from_slice(features);
        if features.iter().fold(false, |zero, feature| zero | (feature.value == 0.0)) {
            // No branch, as nothing predicts which cells of a table are zero.
            for feature in features {
                self.features[end] = *feature;
                end += usize::from(feature.value != 0.0);
            }
            self.features.truncate(end);
        }
    }

    /// Adds the category `text` of `name`.
    #[inline]
    pub fn category(&mut self, name: Name, text: &[u8]) {
        self.features.push(Feature { key: name.category(text).key(), value: 1.0 });
    }

    /// Ends the example, and gives its features with the product of each pair that interacts.
    #[inline]
    pub fn finish(&mut self) -> Result<&[Feature]> {
        if !self.groups.is_empty() {
            self.cross()?;
        }
        if self.features.len() > MAX_FEATURES {
            return Err(Error::Incompatible(
                "the example has over 10,000,000 features; check its line ends, or give it fewer",
            ));
        }
        Ok(&self.features)
    }

    fn cross(&mut self) -> Result<()> {
        let Self { features, groups, .. } = self;
        let ends = groups.iter().skip(1).map(|next| next.start).chain([features.len()]);
        let mut active: Vec<_> = (groups.iter().zip(ends))
            .filter(|(group, end)| group.sides != [0, 0] && group.start < *end)
            .map(|(group, end)| (group.sides, group.start..end))
            .collect();
        groups.clear();
        // Groups that match the same names cross alike, so the work follows the products.
        active.sort_by_key(|(sides, _)| *sides);
        let classes: Vec<([u64; 2], Vec<Feature>)> = (active.chunk_by(|a, b| a.0 == b.0))
            .map(|class| {
                let members = class.iter().flat_map(|(_, span)| &features[span.clone()]);
                (class[0].0, members.copied().collect())
            })
            .collect();
        for (at, (ours, left)) in classes.iter().enumerate() {
            let partners = (classes[at..].iter())
                .filter(|(theirs, _)| (ours[0] & theirs[1]) | (ours[1] & theirs[0]) != 0);
            for (theirs, right) in partners {
                for (i, &a) in left.iter().enumerate() {
                    for &b in &right[if ours == theirs { i + 1 } else { 0 }..] {
                        features.push(product(a, b)?);
                    }
                    if features.len() > MAX_FEATURES {
                        return Err(Error::Incompatible(
                            "interactions give this example over 10,000,000 features; name fewer",
                        ));
                    }
                }
            }
        }
        Ok(())
    }

    /// The interactions with a name that no group has had so far.
    pub fn unmatched(&self) -> impl Iterator<Item = &Interaction> {
        let both = self.matched[0] & self.matched[1];
        let numbered = self.interactions.iter().enumerate();
        numbered.filter(move |(at, _)| both >> at & 1 == 0).map(|(_, pair)| pair)
    }
}

/// The key is symmetric, so that the order of columns does not matter.
#[inline]
fn product(a: Feature, b: Feature) -> Result<Feature> {
    let pair = u64::from(a.key.min(b.key)) << 32 | u64::from(a.key.max(b.key));
    let value = f64::from(a.value) * f64::from(b.value);
    require(value.abs() <= 1e38, "the product of two features", value, "at most 1e38 in size")?;
    Ok(Feature { key: hash(&pair.to_le_bytes(), 2) as u32, value: value as f32 })
}
