//! The methods of Python's `str`.

use bumpalo::Bump;
use bumpalo::collections::Vec;

use super::operators::integer;
use crate::Item;

/// Python counts four separators as space, which Unicode does not.
fn is_space(character: char) -> bool {
    character.is_whitespace() || ('\x1c'..='\x1f').contains(&character)
}

/// The words of a text, found by its bytes, since nearly all spaces are ASCII.
fn words<'a>(text: &'a str, into: &mut Vec<'a, Item<'a>>) {
    let mut start = 0;
    for (at, &byte) in text.as_bytes().iter().enumerate() {
        let width = match byte {
            9..=13 | 28..=32 => 1,
            0xc2 | 0xe1..=0xe3 => {
                text[at..].chars().next().filter(|&character| is_space(character)).map_or(0, char::len_utf8)
            }
            _ => 0,
        };
        if width > 0 {
            if at > start {
                into.push(Item::Text(&text[start..at]));
            }
            start = at + width;
        }
    }
    if start < text.len() {
        into.push(Item::Text(&text[start..]));
    }
}

pub fn split<'a>(arguments: &[Item<'a>], arena: &'a Bump) -> Option<Item<'a>> {
    let &[Item::Text(text), ref rest @ ..] = arguments else { return None };
    let mut pieces = Vec::with_capacity_in((text.len() / 4).min(64), arena);
    match *rest {
        [] | [Item::None] => words(text, &mut pieces),
        [Item::Text(separator)] if !separator.is_empty() => {
            pieces.extend(text.split(separator).map(Item::Text))
        }
        [Item::Text(separator), most] if !separator.is_empty() => {
            pieces.extend(
                text.splitn(usize::try_from(integer(most)?).map_or(usize::MAX, |most| most + 1), separator)
                    .map(Item::Text),
            );
        }
        _ => return None,
    }
    Some(Item::List(pieces.into_bump_slice()))
}

pub fn strip<'a>(arguments: &[Item<'a>], at_start: bool, at_end: bool) -> Option<Item<'a>> {
    let (text, unwanted) = match *arguments {
        [Item::Text(text)] | [Item::Text(text), Item::None] => (text, None),
        [Item::Text(text), Item::Text(unwanted)] => (text, Some(unwanted)),
        _ => return None,
    };
    let goes =
        |character| unwanted.map_or_else(|| is_space(character), |unwanted| unwanted.contains(character));
    let text = if at_start { text.trim_start_matches(goes) } else { text };
    Some(Item::Text(if at_end { text.trim_end_matches(goes) } else { text }))
}

/// Python's Unicode may be older than Rust's, so only letters whose case was settled long ago are changed here.
fn has_settled_case(character: char) -> bool {
    let is_itself = |mut other: &mut dyn Iterator<Item = char>| Iterator::eq(&mut other, [character]);
    matches!(character, '\0'..='\u{17f}' | '\u{400}'..='\u{45f}')
        || is_itself(&mut character.to_lowercase()) && is_itself(&mut character.to_uppercase())
}

pub fn recase<'a>(
    arguments: &[Item<'a>],
    arena: &'a Bump,
    ascii: fn(&mut str),
    any: fn(&str) -> String,
) -> Option<Item<'a>> {
    let &[Item::Text(text)] = arguments else { return None };
    if !text.is_ascii() {
        return text.chars().all(has_settled_case).then(|| Item::Text(arena.alloc_str(&any(text))));
    }
    let copy = arena.alloc_str(text);
    ascii(copy);
    Some(Item::Text(copy))
}

pub fn has_end<'a>(
    arguments: &[Item<'a>],
    arena: &'a Bump,
    test: fn(&str, &str) -> bool,
) -> Option<Item<'a>> {
    let (text, ends) = match arguments {
        [Item::Text(text), Item::Tuple(ends)] => (text, *ends),
        [Item::Text(text), _] => (text, &arguments[1..]),
        _ => return None,
    };
    let has = |found, end: &Item<'a>| {
        if let Item::Text(end) = end.opened(arena)? { Some(found || test(text, end)) } else { None }
    };
    ends.iter().try_fold(false, has).map(Item::Bool)
}

pub fn replace<'a>(arguments: &[Item<'a>], arena: &'a Bump) -> Option<Item<'a>> {
    let &[Item::Text(text), Item::Text(old), Item::Text(new)] = arguments else { return None };
    Some(Item::Text(if text.contains(old) { arena.alloc_str(&text.replace(old, new)) } else { text }))
}

pub fn is_all<'a>(arguments: &[Item<'a>], test: fn(&u8) -> bool) -> Option<Item<'a>> {
    let &[Item::Text(text)] = arguments else { return None };
    text.is_ascii().then(|| Item::Bool(!text.is_empty() && text.as_bytes().iter().all(test)))
}
