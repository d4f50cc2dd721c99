//! The functions and methods that a program may call. Arguments have their outermost JSON read.

use std::cmp::Ordering;

use bumpalo::Bump;
use serde::{Deserialize, Serialize};

use super::operators::{compare, exact_float, integer, look_up, negate};
use super::strings;
use crate::Item;

pub type Function = for<'a> fn(&[Item<'a>], &'a Bump) -> Option<Item<'a>>;

/// A method's name starts with a dot.
const TABLE: &[(&str, Function)] = &[
    (
        "json.loads",
        |arguments, arena| {
            if let [Item::Text(text)] = arguments { crate::json::loads(text, arena) } else { None }
        },
    ),
    ("len", len),
    ("bool", |arguments, _| only(arguments)?.is_true().map(Item::Bool)),
    ("abs", abs),
    ("int", int),
    ("float", float),
    ("str", text),
    ("min", |arguments, _| extreme(arguments, Ordering::Less)),
    ("max", |arguments, _| extreme(arguments, Ordering::Greater)),
    (".get", get),
    (".split", strings::split),
    (".strip", |arguments, _| strings::strip(arguments, true, true)),
    (".lstrip", |arguments, _| strings::strip(arguments, true, false)),
    (".rstrip", |arguments, _| strings::strip(arguments, false, true)),
    (".lower", |arguments, arena| {
        strings::recase(arguments, arena, str::make_ascii_lowercase, str::to_lowercase)
    }),
    (".upper", |arguments, arena| {
        strings::recase(arguments, arena, str::make_ascii_uppercase, str::to_uppercase)
    }),
    (".startswith", |arguments, arena| strings::has_end(arguments, arena, |text, end| text.starts_with(end))),
    (".endswith", |arguments, arena| strings::has_end(arguments, arena, |text, end| text.ends_with(end))),
    (".replace", strings::replace),
    (".isdigit", |arguments, _| strings::is_all(arguments, u8::is_ascii_digit)),
    (".isalpha", |arguments, _| strings::is_all(arguments, u8::is_ascii_alphabetic)),
];

/// A position in the table.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Builtin(u8);

impl Builtin {
    pub fn named(name: &str) -> Option<Self> {
        TABLE.iter().position(|row| row.0 == name).map(|position| Self(position as u8))
    }

    #[inline]
    pub fn call<'a>(self, arguments: &[Item<'a>], arena: &'a Bump) -> Option<Item<'a>> {
        TABLE[usize::from(self.0)].1(arguments, arena)
    }
}

fn only<'a>(arguments: &[Item<'a>]) -> Option<Item<'a>> {
    if let [only] = arguments { Some(*only) } else { None }
}

fn len<'a>(arguments: &[Item<'a>], _: &'a Bump) -> Option<Item<'a>> {
    let length = match only(arguments)? {
        Item::Text(text) => text.chars().count(),
        Item::List(items) | Item::Tuple(items) => items.len(),
        Item::Dict(pairs) => hashbrown::HashSet::<&str>::from_iter(pairs.iter().map(|pair| pair.0)).len(),
        _ => return None,
    };
    Some(Item::Int(length as i64))
}

fn abs<'a>(arguments: &[Item<'a>], _: &'a Bump) -> Option<Item<'a>> {
    match only(arguments)? {
        Item::Float(float) => Some(Item::Float(float.abs())),
        other => integer(other)
            .and_then(|integer| if integer < 0 { negate(other) } else { Some(Item::Int(integer)) }),
    }
}

fn int<'a>(arguments: &[Item<'a>], _: &'a Bump) -> Option<Item<'a>> {
    match only(arguments)? {
        // Python refuses very many digits, even zeros.
        Item::Text(text) if text.len() < 100 => text.trim_ascii().parse().ok(),
        Item::Float(float) => (float.abs() < i64::MAX as f64).then_some(float as i64),
        other => integer(other),
    }
    .map(Item::Int)
}

fn float<'a>(arguments: &[Item<'a>], _: &'a Bump) -> Option<Item<'a>> {
    match only(arguments)? {
        Item::Text(text) => text.trim_ascii().parse().ok(),
        other => exact_float(other),
    }
    .map(Item::Float)
}

fn text<'a>(arguments: &[Item<'a>], arena: &'a Bump) -> Option<Item<'a>> {
    match only(arguments)? {
        Item::Int(integer) => Some(Item::Text(bumpalo::format!(in arena, "{}", integer).into_bump_str())),
        text @ Item::Text(_) => Some(text),
        _ => None,
    }
}

fn extreme<'a>(arguments: &[Item<'a>], better: Ordering) -> Option<Item<'a>> {
    let &[first, second] = arguments else { return None };
    Some(if compare(second, first)? == Some(better) { second } else { first })
}

fn get<'a>(arguments: &[Item<'a>], arena: &'a Bump) -> Option<Item<'a>> {
    let (&[dict, key] | &[dict, key, _]) = arguments else { return None };
    Some(look_up(dict, key, arena)?.or(arguments.get(2).copied()).unwrap_or(Item::None))
}
