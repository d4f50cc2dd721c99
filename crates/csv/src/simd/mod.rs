//! The few operations that need vector instructions, and the choice between their versions.

#[cfg(target_arch = "x86_64")]
mod avx2;

/// How many bytes before a field's end [`Simd::decimal`] may look at.
pub const WINDOW: usize = 33;

/// Bit `i` describes byte `i` of a 64-byte block.
pub struct Masks {
    pub separators: u64,
    /// Line feeds and carriage returns.
    pub newlines: u64,
    pub quotes: u64,
    pub is_ascii: bool,
}

/// Digits with at most one decimal mark among them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decimal {
    /// The digits as an integer.
    pub digits: u64,
    /// How many follow the mark.
    pub scale: u32,
    pub has_mark: bool,
}

/// One version of the operations. A value of the type proves that the processor can run it.
pub trait Simd: Copy {
    fn classify(self, block: &[u8; 64], separator: u8, quote: u8) -> Masks;

    /// Bit `i` of the result is the parity of bits `0..=i`.
    fn prefix_xor(self, bits: u64) -> u64;

    /// Whether the last `len` bytes of the window are 1 to 32 bytes of digits with at most one
    /// mark, and if so, whether there is a mark.
    fn decimal_shape(self, window: &[u8; WINDOW], len: usize, mark: u8) -> Option<bool>;

    /// Reads what `decimal_shape` accepts, if the digits are less than `1844e16`.
    fn decimal(self, window: &[u8; WINDOW], len: usize, mark: u8) -> Option<Decimal>;
}

/// A loop to compile once for each version. Mark `run` as `#[inline(always)]`, or it will be
/// compiled without the instructions.
pub trait Vectorized {
    type Output;

    fn run(self, simd: impl Simd) -> Self::Output;
}

/// Runs a loop with the best version that this processor has.
pub fn dispatch<V: Vectorized>(work: V) -> V::Output {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = avx2::Avx2::detect() {
        return avx2.run(work);
    }
    work.run(Portable)
}

/// Plain Rust, which the compiler vectorises as far as the target's baseline allows.
#[derive(Clone, Copy)]
pub struct Portable;

impl Simd for Portable {
    #[inline(always)]
    fn classify(self, block: &[u8; 64], separator: u8, quote: u8) -> Masks {
        #[inline(always)]
        fn mask(block: &[u8; 64], test: impl Fn(u8) -> bool) -> u64 {
            let flags = block.map(|byte| u8::from(test(byte)));
            // The multiplication gathers the low bit of each of eight bytes into the top byte.
            let gather = |word: &[u8; 8]| u64::from_le_bytes(*word).wrapping_mul(0x0102_0408_1020_4080) >> 56;
            flags.as_chunks().0.iter().rev().fold(0, |bits, word| bits << 8 | gather(word))
        }
        Masks {
            separators: mask(block, |byte| byte == separator),
            newlines: mask(block, |byte| byte == b'\n' || byte == b'\r'),
            quotes: mask(block, |byte| byte == quote),
            is_ascii: block.is_ascii(),
        }
    }

    #[inline(always)]
    fn prefix_xor(self, bits: u64) -> u64 {
        [1, 2, 4, 8, 16, 32].into_iter().fold(bits, |bits, shift| bits ^ bits << shift)
    }

    #[inline(always)]
    fn decimal_shape(self, window: &[u8; WINDOW], len: usize, mark: u8) -> Option<bool> {
        let field = window[1..].get(32usize.checked_sub(len)?..)?;
        let marks = field.iter().filter(|&&byte| byte == mark).count();
        let digits = field.iter().filter(|byte| byte.is_ascii_digit()).count();
        (marks <= 1 && digits > 0 && marks + digits == len).then_some(marks == 1)
    }

    #[inline(always)]
    fn decimal(self, window: &[u8; WINDOW], len: usize, mark: u8) -> Option<Decimal> {
        let has_mark = self.decimal_shape(window, len, mark)?;
        let field = &window[WINDOW - len..];
        let scale = field.iter().rev().position(|&byte| byte == mark).unwrap_or(0) as u32;
        let append = |digits: u64, byte: &u8| digits.checked_mul(10)?.checked_add(u64::from(byte - b'0'));
        let digits = field.iter().filter(|&&byte| byte != mark).try_fold(0, append)?;
        (digits < 1844 * 10u64.pow(16)).then_some(Decimal { digits, scale, has_mark })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Agrees([u8; WINDOW], usize);

    impl Vectorized for Agrees {
        type Output = ();

        fn run(self, simd: impl Simd) {
            let Self(window, len) = self;
            assert_eq!(simd.decimal_shape(&window, len, b'.'), Portable.decimal_shape(&window, len, b'.'));
            assert_eq!(simd.decimal(&window, len, b'.'), Portable.decimal(&window, len, b'.'));
        }
    }

    #[test]
    fn every_version_reads_decimals_alike() {
        let mut rng = fastrand::Rng::with_seed(1);
        let alphabet = b"00000000000001234567890123456789.:/\xb5";
        for _ in 0..200_000 {
            let window = [(); WINDOW].map(|()| alphabet[rng.usize(..alphabet.len())]);
            dispatch(Agrees(window, rng.usize(..40)));
        }
    }
}
