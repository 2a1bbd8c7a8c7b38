//! Typed reading of a TOML table, where every refusal names the file and the key.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::Path;

use toml::Value;

use crate::Error;

/// A table whose keys, in any letter case, are taken out one by one.
pub(super) struct Table<'a> {
    file: &'a Path,
    /// How the table is reached, such as `gpu[1].`.
    prefix: String,
    entries: BTreeMap<String, Value>,
    asked: Vec<&'static str>,
}

impl<'a> Table<'a> {
    pub fn parse(file: &'a Path, text: &str) -> Result<Self, Error> {
        let syntax = |error: toml::de::Error| Error::file(file, error.to_string().trim_end());
        Self::new(file, String::new(), text.parse().map_err(syntax)?)
    }

    fn new(file: &'a Path, prefix: String, table: toml::Table) -> Result<Self, Error> {
        let mut this = Self { file, prefix, entries: BTreeMap::new(), asked: Vec::new() };
        for (key, value) in table {
            if this.entries.insert(key.to_lowercase(), value).is_some() {
                return Err(this.error(&key, "is written in two letter cases; keep one"));
            }
        }
        Ok(this)
    }

    pub fn error(&self, key: &str, problem: impl Into<String>) -> Error {
        Error::key(self.file, format!("{}{key}", self.prefix), problem)
    }

    /// Refuses any key that nobody asked for.
    pub fn finish(&self) -> Result<(), Error> {
        match self.entries.keys().next() {
            Some(key) => {
                let known = self.asked.join(", ");
                Err(self.error(key, format!("is not known; the keys here are {known}")))
            }
            None => Ok(()),
        }
    }

    /// Takes out `key`, if it is there. `expected` is for the refusal when `convert` fails.
    pub fn take<T>(
        &mut self,
        key: &'static str,
        expected: &str,
        convert: impl FnOnce(&Value) -> Option<T>,
    ) -> Result<Option<T>, Error> {
        self.asked.push(key);
        let Some(value) = self.entries.remove(key) else { return Ok(None) };
        let refusal = || self.error(key, format!("must be {expected}, not {value}"));
        convert(&value).map(Some).ok_or_else(refusal)
    }

    pub fn flag(&mut self, key: &'static str) -> Result<Option<bool>, Error> {
        self.take(key, "true or false", Value::as_bool)
    }

    pub fn number(
        &mut self,
        key: &'static str,
        range: RangeInclusive<u64>,
    ) -> Result<Option<u64>, Error> {
        let expected = format!("a whole number from {} to {}", range.start(), range.end());
        self.take(key, &expected, |value| {
            u64::try_from(value.as_integer()?).ok().filter(|number| range.contains(number))
        })
    }

    pub fn text(&mut self, key: &'static str) -> Result<Option<String>, Error> {
        let convert = |value: &Value| {
            value.as_str().filter(|text| !text.contains('\0')).map(|text| text.trim().into())
        };
        self.take(key, "text", convert)
    }

    pub fn texts(&mut self, key: &'static str) -> Result<Vec<String>, Error> {
        let convert = |value: &Value| value.as_array()?.iter().map(one_line).collect();
        Ok(self.take(key, "a list of lines of text", convert)?.unwrap_or_default())
    }

    /// The position of the value among `choices`.
    pub fn choice(&mut self, key: &'static str, choices: &[&str]) -> Result<Option<usize>, Error> {
        self.take(key, &format!("one of {}", choices.join(", ")), |value| {
            let text = value.as_str()?.trim();
            choices.iter().position(|choice| choice.eq_ignore_ascii_case(text))
        })
    }

    /// A list of tables. A single table counts as a list of one.
    pub fn tables(&mut self, key: &'static str) -> Result<Vec<Self>, Error> {
        let tables = self.take(key, "a list of tables", |value| match value {
            Value::Table(table) => Some(vec![table.clone()]),
            _ => value.as_array()?.iter().map(|entry| entry.as_table().cloned()).collect(),
        })?;
        let nested =
            |(index, table)| Self::new(self.file, format!("{}{key}[{index}].", self.prefix), table);
        tables.unwrap_or_default().into_iter().enumerate().map(nested).collect()
    }
}

fn one_line(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.contains(char::is_control)).map(String::from)
}
