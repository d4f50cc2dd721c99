//! A state for each distinct key, in the order that the keys were first seen.

use std::hash::BuildHasher;

use bumpalo::Bump;
use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::{Constant, Item};

pub struct Groups<T> {
    table: HashTable<Group<T>>,
    hasher: RandomState,
    /// The bytes of all keys, one after another.
    bytes: Vec<u8>,
    /// Of keys that are equal, as `1` and `1.0` are, Python keeps the first. Text is its own bytes.
    keys: Vec<Option<Constant>>,
}

struct Group<T> {
    start: u32,
    length: u32,
    number: u32,
    state: T,
}

impl<T> Group<T> {
    fn key<'a>(&self, bytes: &'a [u8]) -> &'a [u8] {
        &bytes[self.start as usize..][..self.length as usize]
    }
}

impl<T> Groups<T> {
    pub fn new() -> Self {
        Self { table: HashTable::new(), hasher: RandomState::default(), bytes: Vec::new(), keys: Vec::new() }
    }

    /// Replaces a key's state, unless `next` gives none. It is given nothing for a new key.
    #[inline]
    pub fn update<'a>(
        &mut self,
        key: Item<'a>,
        arena: &'a Bump,
        next: impl FnOnce(Option<&T>) -> Option<T>,
    ) -> Option<()> {
        let (Self { table, hasher, bytes, keys }, key) = (self, key.opened(arena)?);
        let own = key.key(arena)?;
        let hash = hasher.hash_one(own);
        if let Some(group) = table.find_mut(hash, |group| group.key(bytes) == own) {
            group.state = next(Some(&group.state))?;
            return Some(());
        }
        u32::try_from(bytes.len() + own.len()).ok()?;
        let group = Group {
            start: bytes.len() as u32,
            length: own.len() as u32,
            number: keys.len() as u32,
            state: next(None)?,
        };
        keys.push(if let Item::Text(_) = key { None } else { Some(key.constant(arena)?) });
        bytes.extend(own);
        table.insert_unique(hash, group, |group| hasher.hash_one(group.key(bytes)));
        Some(())
    }

    /// A list of pairs of a key and its state.
    pub fn pairs<'a>(&'a self, arena: &'a Bump, item: impl Fn(&'a T) -> Item<'a>) -> Item<'a> {
        let pairs = arena.alloc_slice_fill_copy(self.keys.len(), Item::None);
        for group in &self.table {
            let text = || Item::Text(str::from_utf8(group.key(&self.bytes)).unwrap_or_default());
            let key = self.keys[group.number as usize].as_ref().map_or_else(text, |key| key.item(arena));
            pairs[group.number as usize] = Item::Tuple(arena.alloc([key, item(&group.state)]));
        }
        Item::List(pairs)
    }
}
