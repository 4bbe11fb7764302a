//! Python's keywords as any struct of options, and the command's flags as keywords.

use std::fmt::Display;

use belated::MAX_DIM;
use belated::ensemble::Method;
use belated::simulate::Pattern;
use belated_tables::error::quoted;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyString};
use serde::de::value::{MapDeserializer, SeqDeserializer, StrDeserializer};
use serde::de::{DeserializeOwned, Deserializer, Error as _, IntoDeserializer, Visitor};

use crate::errors::{OptionError, Result};

type Refusal = serde::de::value::Error;
type Read<T> = std::result::Result<T, Refusal>;

/// Reads a struct whose fields are the keywords. `None` leaves a field at its default, and a
/// trailing underscore is dropped, as in `lambda_`.
pub fn read<T: DeserializeOwned>(keywords: &Bound<PyDict>) -> Result<T> {
    let all = Keyword { name: String::new(), value: keywords.clone().into_any() };
    Ok(T::deserialize(all).map_err(|refusal| OptionError::new_err(refusal.to_string()))?)
}

/// One keyword's value, which takes the type that its field asks for where that is unambiguous: a
/// lone value is a list of one, and a number, a time or a duration is its text.
struct Keyword<'py> {
    name: String,
    value: Bound<'py, PyAny>,
}

impl Keyword<'_> {
    fn refuse(&self, wanted: impl Display) -> Refusal {
        let shown = self.value.repr().map(|repr| repr.to_string()).unwrap_or_default();
        let shown: String = shown.chars().take(60).collect();
        Refusal::custom(format!("{} is {shown}, but must be {wanted}", self.name))
    }

    /// To Python a `bool` is a number, but `delay=True` is a slip.
    fn number<T: for<'a, 'py> FromPyObject<'a, 'py>>(&self, wanted: &str) -> Read<T> {
        let number = self.value.extract().ok().filter(|_| !self.value.is_instance_of::<PyBool>());
        number.ok_or_else(|| self.refuse(wanted))
    }

    fn text(&self) -> Option<String> {
        let (value, py) = (&self.value, self.value.py());
        if let Ok(seconds) = value.call_method0(intern!(py, "total_seconds")) {
            let seconds: f64 = seconds.extract().ok()?;
            let is_hours = seconds % 3600.0 == 0.0;
            return Some(if is_hours {
                format!("{}h", seconds / 3600.0)
            } else {
                format!("{seconds}s")
            });
        }
        let is_time = || value.hasattr(intern!(py, "isoformat")).unwrap_or(false);
        let is_numpy =
            || value.getattr(intern!(py, "ndim")).is_ok_and(|it| it.eq(0).unwrap_or(false));
        let is_plain = value.is_instance_of::<PyString>() || self.number::<i64>("").is_ok();
        (is_plain || is_time() || is_numpy()).then(|| value.str().ok()?.extract().ok())?
    }
}

impl<'de> IntoDeserializer<'de, Refusal> for Keyword<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

macro_rules! whole_numbers {
    ($($method:ident)+) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
            let number = self.number("a whole number, and not negative")?;
            visitor.visit_u64::<Refusal>(number).map_err(|_| match number {
                0 => self.refuse("at least 1"),
                _ => self.refuse("smaller"),
            })
        }
    )+};
}

impl<'de> Deserializer<'de> for Keyword<'_> {
    type Error = Refusal;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        visitor.visit_string(self.text().ok_or_else(|| self.refuse("text"))?)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        visitor.visit_bool(self.value.extract().map_err(|_| self.refuse("True or False"))?)
    }

    whole_numbers!(deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64);

    fn deserialize_i64<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        visitor.visit_i64(self.number("a whole number")?)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        visitor.visit_f64(self.number("a number")?)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        visitor.visit_some(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        let values = match self.value.try_iter() {
            Ok(items) if !self.value.is_instance_of::<PyString>() => {
                items.take(MAX_DIM + 1).collect::<PyResult<_>>().map_err(Refusal::custom)?
            }
            _ => vec![self.value.clone()],
        };
        if values.len() > MAX_DIM {
            return Err(self.refuse("at most 10,000,000 values"));
        }
        let items = values.into_iter().map(|value| Keyword { name: self.name.clone(), value });
        visitor.visit_seq(SeqDeserializer::new(items))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        choices: &'static [&'static str],
        visitor: V,
    ) -> Read<V::Value> {
        let given = self.text().unwrap_or_default();
        let choice = choices.iter().find(|choice| choice.eq_ignore_ascii_case(&given));
        let choice = choice.ok_or_else(|| self.refuse(format!("one of {}", choices.join(", "))))?;
        visitor.visit_enum(StrDeserializer::new(choice))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Read<V::Value> {
        let mut given = std::collections::BTreeMap::new();
        for (name, value) in self.value.cast::<PyDict>().map_err(|_| self.refuse("a dict"))? {
            let name = name.to_string();
            let Some(&field) = fields.iter().find(|&&field| field == name.trim_end_matches('_'))
            else {
                let (name, fields) = (quoted(&name), fields.join(", "));
                return Err(Refusal::custom(format!(
                    "there is no option {name}; choose from {fields}"
                )));
            };
            if !value.is_none() {
                given.insert(field, Keyword { name, value });
            }
        }
        visitor.visit_map(MapDeserializer::new(given.into_iter()))
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 f32 char str string bytes byte_buf unit unit_struct newtype_struct tuple
        tuple_struct map identifier ignored_any
    }
}

/// A message with each `--some-flag VALUE` written as `some_flag=VALUE`. Quoted text is the user's
/// own, and stays.
pub fn in_keywords(message: &str) -> String {
    let (mut out, mut rest, mut is_quoted) = (String::new(), message, false);
    while let Some(next) = rest.chars().next() {
        let starts_word = out.is_empty() || out.ends_with([' ', '\n', '(']);
        let flag = rest.strip_prefix("--").filter(|it| it.starts_with(char::is_lowercase));
        if let Some(flag) = flag.filter(|_| starts_word && !is_quoted) {
            rest = write_keyword(flag, &mut out);
            continue;
        }
        let escaped =
            if is_quoted && (rest.starts_with("\\\"") || rest.starts_with("\\\\")) { 1 } else { 0 };
        is_quoted ^= next == '"';
        let (copied, after) = rest.split_at(next.len_utf8() + escaped);
        out.push_str(copied);
        rest = after;
    }
    out
}

/// Writes the flag that starts `text`, with its value if one follows, and returns the rest.
fn write_keyword<'a>(text: &'a str, out: &mut String) -> &'a str {
    let end = text.find(|it: char| !it.is_ascii_lowercase() && it != '-').unwrap_or(text.len());
    let (flag, rest) = text.split_at(end);
    if flag == "json" {
        out.push_str("this dict");
        return rest;
    }
    let word = rest.strip_prefix(' ').and_then(|it| it.split([' ', '\n']).next()).unwrap_or("");
    let word = if word.len() > 1 { word.trim_end_matches([',', '.', ';', ')']) } else { word };
    let is_placeholder = !word.is_empty() && word.bytes().all(|it| it.is_ascii_uppercase());
    let is_text = word.starts_with('%')
        || (flag == "decimal" && matches!(word, "," | "."))
        || (flag == "pattern" && Pattern::NAMES.contains(&word))
        || (flag == "method" && Method::NAMES.contains(&word));
    out.push_str(&flag.replace('-', "_"));
    let is_switch =
        flag.starts_with("no-") || ["reissue", "best-mix", "designated"].contains(&flag);
    out.push_str(if is_switch { "=True" } else { "=" });
    if is_text {
        out.push_str(&quoted(word));
    } else if is_placeholder || word.parse::<u32>().is_ok() {
        out.push_str(word);
    } else {
        return rest;
    }
    &rest[1 + word.len()..]
}
