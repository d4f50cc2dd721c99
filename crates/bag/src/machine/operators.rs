//! Python's operators. Operands have their outermost JSON read.

use std::cmp::Ordering;

use bumpalo::Bump;
use serde::{Deserialize, Serialize};

use crate::Item;

/// Integers up to this are exact as floats.
const EXACT: u64 = 1 << 53;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Modulo,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Is,
    In,
    Subscript,
}

enum Numbers {
    Integers(i64, i64),
    Floats(f64, f64),
}

pub fn integer(item: Item<'_>) -> Option<i64> {
    match item {
        Item::Int(integer) => Some(integer),
        Item::Bool(flag) => Some(flag.into()),
        _ => None,
    }
}

pub fn exact_float(item: Item<'_>) -> Option<f64> {
    if let Item::Float(float) = item {
        Some(float)
    } else {
        integer(item).filter(|integer| integer.unsigned_abs() <= EXACT).map(|integer| integer as f64)
    }
}

#[inline]
fn numbers(left: Item<'_>, right: Item<'_>) -> Option<Numbers> {
    Some(match (integer(left), integer(right)) {
        (Some(left), Some(right)) => Numbers::Integers(left, right),
        _ => Numbers::Floats(exact_float(left)?, exact_float(right)?),
    })
}

/// The inner `None` is for a NaN.
#[inline]
pub fn compare(left: Item<'_>, right: Item<'_>) -> Option<Option<Ordering>> {
    if let (Item::Text(left), Item::Text(right)) = (left, right) {
        return Some(Some(left.cmp(right)));
    }
    Some(match numbers(left, right)? {
        Numbers::Integers(left, right) => Some(left.cmp(&right)),
        Numbers::Floats(left, right) => left.partial_cmp(&right),
    })
}

fn equal<'a>(left: Item<'a>, right: Item<'a>, arena: &'a Bump) -> Option<bool> {
    let family = |item| match item {
        Item::None => Some(0),
        Item::Bool(_) | Item::Int(_) | Item::Float(_) => Some(1),
        Item::Text(_) => Some(2),
        Item::List(_) => Some(3),
        Item::Tuple(_) => Some(4),
        Item::Dict(_) => Some(5),
        _ => None,
    };
    match (left, right) {
        (Item::Text(left), Item::Text(right)) => Some(left == right),
        _ if family(left)? != family(right)? => Some(false),
        (Item::None, _) => Some(true),
        (Item::List(left), Item::List(right)) | (Item::Tuple(left), Item::Tuple(right)) => {
            let pairs = left
                .iter()
                .zip(right)
                .map(|(left, right)| equal(left.opened(arena)?, right.opened(arena)?, arena));
            pairs.into_iter().try_fold(left.len() == right.len(), |all, pair| Some(all & pair?))
        }
        // Inside a container, a NaN equals itself.
        _ => Some(compare(left, right)??.is_eq()),
    }
}

/// What a dictionary has for a key. The inner `None` is for no such key.
#[inline]
pub fn look_up<'a>(dict: Item<'a>, key: Item<'a>, arena: &'a Bump) -> Option<Option<Item<'a>>> {
    match (dict, key) {
        (Item::Dict(pairs), Item::Text(key)) => {
            Some(pairs.iter().rfind(|pair| pair.0 == key).map(|pair| pair.1))
        }
        (Item::Lookup(lookup), _) if lookup.is_dict => {
            Some(lookup.values.get(key.key(arena)?).map(|value| value.item(arena)))
        }
        _ => None,
    }
}

fn contains<'a>(container: Item<'a>, item: Item<'a>, arena: &'a Bump) -> Option<bool> {
    match (container, item) {
        (Item::Text(text), Item::Text(piece)) => Some(text.contains(piece)),
        (Item::List(items) | Item::Tuple(items), _) => items
            .iter()
            .try_fold(false, |found, other| Some(found || equal(item, other.opened(arena)?, arena)?)),
        (Item::Lookup(lookup), _) => Some(lookup.values.contains_key(item.key(arena)?)),
        _ => look_up(container, item, arena).map(|found| found.is_some()),
    }
}

fn subscript<'a>(container: Item<'a>, key: Item<'a>, arena: &'a Bump) -> Option<Item<'a>> {
    match container {
        Item::List(items) | Item::Tuple(items) => {
            let position = integer(key)?;
            items
                .get(
                    usize::try_from(if position < 0 { position + items.len() as i64 } else { position })
                        .ok()?,
                )
                .copied()
        }
        Item::Text(text) => {
            let position = integer(key)?;
            let (start, character) = if position < 0 {
                text.char_indices().nth_back(!position as usize)
            } else {
                text.char_indices().nth(position as usize)
            }?;
            Some(Item::Text(&text[start..start + character.len_utf8()]))
        }
        _ => look_up(container, key, arena)?,
    }
}

pub fn slice<'a>(container: Item<'a>, start: Item<'a>, stop: Item<'a>) -> Option<Item<'a>> {
    let range = |length: usize| {
        let end = |end, default| match end {
            Item::None => Some(default),
            _ => integer(end)
                .map(|end| if end < 0 { end + length as i64 } else { end }.clamp(0, length as i64) as usize),
        };
        let start = end(start, 0)?;
        Some(start..end(stop, length)?.max(start))
    };
    Some(match container {
        Item::List(items) => Item::List(&items[range(items.len())?]),
        Item::Tuple(items) => Item::Tuple(&items[range(items.len())?]),
        Item::Text(text) if text.is_ascii() => Item::Text(&text[range(text.len())?]),
        Item::Text(text) => {
            let (range, byte) = (range(text.chars().count())?, |position| {
                text.char_indices().nth(position).map_or(text.len(), |found| found.0)
            });
            Item::Text(&text[byte(range.start)..byte(range.end)])
        }
        _ => return None,
    })
}

pub fn negate(item: Item<'_>) -> Option<Item<'_>> {
    if let Item::Float(float) = item {
        Some(Item::Float(-float))
    } else {
        integer(item)?.checked_neg().map(Item::Int)
    }
}

impl Operator {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "+" | "+=" => Self::Add,
            "-" | "-=" => Self::Subtract,
            "*" | "*=" => Self::Multiply,
            "/" | "/=" => Self::Divide,
            "//" | "//=" => Self::FloorDivide,
            "%" | "%=" => Self::Modulo,
            "==" => Self::Equal,
            "!=" => Self::NotEqual,
            "<" => Self::Less,
            "<=" => Self::LessOrEqual,
            ">" => Self::Greater,
            ">=" => Self::GreaterOrEqual,
            "is" => Self::Is,
            "in" => Self::In,
            "[]" => Self::Subscript,
            _ => return None,
        })
    }

    #[inline]
    pub fn apply<'a>(self, left: Item<'a>, right: Item<'a>, arena: &'a Bump) -> Option<Item<'a>> {
        let ordered = |test: fn(Ordering) -> bool| compare(left, right).map(|order| order.is_some_and(test));
        let flag = match self {
            Self::Subscript => return subscript(left, right, arena),
            Self::Equal => equal(left, right, arena),
            Self::NotEqual => equal(left, right, arena).map(|equal| !equal),
            Self::Less => ordered(Ordering::is_lt),
            Self::LessOrEqual => ordered(Ordering::is_le),
            Self::Greater => ordered(Ordering::is_gt),
            Self::GreaterOrEqual => ordered(Ordering::is_ge),
            Self::In => contains(right, left, arena),
            Self::Is => match (left, right) {
                (Item::None, Item::None) => Some(true),
                (Item::Bool(left), Item::Bool(right)) => Some(left == right),
                (_, Item::None | Item::Bool(_)) => Some(false),
                _ => None,
            },
            _ => return self.calculate(left, right, arena),
        };
        flag.map(Item::Bool)
    }

    fn calculate<'a>(self, left: Item<'a>, right: Item<'a>, arena: &'a Bump) -> Option<Item<'a>> {
        if let (Self::Add, Item::Text(left), Item::Text(right)) = (self, left, right) {
            return Some(Item::Text(bumpalo::format!(in arena, "{}{}", left, right).into_bump_str()));
        }
        if self == Self::Divide {
            return Some(Item::Float(
                exact_float(left)? / exact_float(right).filter(|&divisor| divisor != 0.0)?,
            ));
        }
        match numbers(left, right)? {
            Numbers::Integers(left, right) => match self {
                Self::Add => left.checked_add(right),
                Self::Subtract => left.checked_sub(right),
                Self::Multiply => left.checked_mul(right),
                Self::FloorDivide if right > 0 => Some(left.div_euclid(right)),
                Self::Modulo if right > 0 => Some(left.rem_euclid(right)),
                _ => None,
            }
            .map(Item::Int),
            Numbers::Floats(left, right) => match self {
                Self::Add => Some(left + right),
                Self::Subtract => Some(left - right),
                Self::Multiply => Some(left * right),
                _ => None,
            }
            .map(Item::Float),
        }
    }
}
