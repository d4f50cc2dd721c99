//! Seeded property tests of the tokenizer.

mod oracle;

use fastrand::Rng;

fn text(rng: &mut Rng, alphabet: &[u8], len: usize) -> Vec<u8> {
    (0..len).map(|_| alphabet[rng.usize(..alphabet.len())]).collect()
}

#[test]
fn arbitrary_bytes_split_as_in_csv_core() {
    let alphabets: [&[u8]; 4] =
        [b"a,\"\n", b"ab ,,\"\"\r\n\t\0\xe9\x1a\x8d", b"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa,\"\n", b",,,,,\n\r"];
    for seed in 0..20_000 {
        let mut rng = Rng::with_seed(seed);
        let len = rng.usize(..300);
        oracle::check(&text(&mut rng, alphabets[seed as usize % 4], len));
    }
}

#[test]
fn records_survive_the_ends_of_buffers() {
    for seed in 0..40 {
        let mut rng = Rng::with_seed(seed);
        let mut bytes = Vec::new();
        while bytes.len() < 400_000 {
            let len = if rng.u32(..2000) == 0 { rng.usize(..300_000) } else { rng.usize(..12) };
            match rng.bool() {
                true => bytes.extend(text(&mut rng, b"abc 12", len)),
                false => {
                    let inner = String::from_utf8(text(&mut rng, b"abc,\r\n\"", len)).unwrap();
                    bytes.extend(format!("\"{}\"", inner.replace('"', "\"\"")).bytes());
                }
            }
            bytes.extend(*rng.choice(&[&b","[..], b",", b"\n", b"\r\n"]).unwrap());
        }
        oracle::check(&bytes);
    }
}
