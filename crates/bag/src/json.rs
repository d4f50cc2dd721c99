//! `json.loads`, one level at a time. All of the text is checked, but only what is used is built.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use jiter::{Jiter, NumberAny, NumberInt, Peek};

use crate::Item;

/// Most records have no more fields, so their list need not grow.
const USUAL_FIELDS: usize = 12;

/// Gives nothing for text that is not JSON, and for the few values that Python alone can hold.
pub fn loads<'a>(text: &'a str, arena: &'a Bump) -> Option<Item<'a>> {
    let mut parser = Jiter::new(text.as_bytes()).with_allow_inf_nan();
    let lasting = |piece: &str| {
        let start = piece.as_ptr().addr().wrapping_sub(text.as_ptr().addr());
        text.get(start..start.wrapping_add(piece.len())).unwrap_or_else(|| arena.alloc_str(piece))
    };
    let skipped = |parser: &mut Jiter<'a>, peek| {
        let start = parser.current_index();
        match peek {
            Peek::String => parser.known_bytes().map(drop),
            _ => parser.known_skip(peek),
        }
        .ok()?;
        Some(Item::Json(&text[start..parser.current_index()]))
    };
    let item = match parser.peek().ok()? {
        Peek::Null => parser.known_null().ok().map(|()| Item::None)?,
        peek @ (Peek::True | Peek::False) => Item::Bool(parser.known_bool(peek).ok()?),
        Peek::String => Item::Text(lasting(parser.known_str().ok()?)),
        Peek::Array => {
            let (mut items, mut next) = (Vec::new_in(arena), parser.known_array().ok()?);
            while let Some(peek) = next {
                items.push(skipped(&mut parser, peek)?);
                next = parser.array_step().ok()?;
            }
            Item::List(items.into_bump_slice())
        }
        Peek::Object => {
            let (mut pairs, mut next) =
                (Vec::with_capacity_in(USUAL_FIELDS, arena), parser.known_object().ok()?.map(lasting));
            while let Some(key) = next {
                let peek = parser.peek().ok()?;
                pairs.push((key, skipped(&mut parser, peek)?));
                next = parser.next_key().ok()?.map(lasting);
            }
            Item::Dict(pairs.into_bump_slice())
        }
        // Python gives one and the same object for every NaN, which shows in lists and dictionaries.
        Peek::NaN => return None,
        peek => match parser.known_number(peek).ok()? {
            NumberAny::Int(NumberInt::Int(integer)) => Item::Int(integer),
            NumberAny::Float(float) => Item::Float(float),
        },
    };
    parser.finish().ok().map(|()| item)
}
