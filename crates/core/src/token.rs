//! Names for work: equal tokens mean interchangeable results.

use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use crate::{Result, host, wire};

/// A 128-bit name for a piece of work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Token(u64, u64);

/// A map keyed by tokens.
pub type TokenMap<V> = hashbrown::HashMap<Token, V>;

impl Token {
    /// A token that no other call returns.
    pub fn unique() -> Self {
        static PROCESS: LazyLock<u64> = LazyLock::new(|| RandomState::new().hash_one(0));
        static NEXT: AtomicU64 = AtomicU64::new(0);
        // A forked child inherits both statics, and the clock tells it apart more cheaply than its id would.
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
        Self(*PROCESS ^ now, NEXT.fetch_add(1, Ordering::Relaxed)).scrambled()
    }

    /// The token of some bytes.
    pub fn of_bytes(bytes: &[u8]) -> Self {
        xxh3_128(bytes).into()
    }

    /// The token of a description, which may hold foreign objects.
    pub fn of(description: &impl Serialize) -> Result<Self> {
        let wire::Message { mut bytes, objects } = wire::encode(description)?;
        for object in &objects {
            bytes.extend(host::get()?.token(object)?.to_bytes());
        }
        Ok(Self::of_bytes(&bytes))
    }

    /// The token of the `number`th thing of some kind within this one.
    pub fn derive(self, kind: &str, number: usize) -> Self {
        Self::of_bytes(&[&self.to_bytes()[..], &(number as u64).to_le_bytes(), kind.as_bytes()].concat())
    }

    fn scrambled(self) -> Self {
        Self::of_bytes(&self.to_bytes())
    }

    fn to_bytes(self) -> [u8; 16] {
        u128::from(self).to_be_bytes()
    }
}

impl From<u128> for Token {
    fn from(bits: u128) -> Self {
        Self((bits >> 64) as u64, bits as u64)
    }
}

impl From<Token> for u128 {
    fn from(token: Token) -> Self {
        Self::from(token.0) << 64 | Self::from(token.1)
    }
}

impl Hash for Token {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.1);
    }
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}{:016x}", self.0, self.1)
    }
}
