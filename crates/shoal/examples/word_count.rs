//! Prints the ten commonest words of some text files.
//!
//! `cargo run --release --example word_count -- 'docs/*.md'`

use std::cmp::Reverse;

use shoal::Bag;
use shoal::core::Result;

fn commonest(lines: &Bag<String>) -> Result<Vec<(String, u64)>> {
    let words = lines.flat_map(|line| Vec::from_iter(line.split_whitespace().map(str::to_lowercase)));
    let counts = words.filter(|word| word.chars().all(char::is_alphabetic)).frequencies();
    let mut counts = Vec::from_iter(counts.compute()?);
    counts.sort_by_key(|(word, count)| (Reverse(*count), word.clone()));
    counts.truncate(10);
    Ok(counts)
}

fn main() -> Result<()> {
    let patterns = Vec::from_iter(std::env::args_os().skip(1).map(Into::into));
    commonest(&Bag::read_text(&patterns)?)?.iter().for_each(|(word, count)| println!("{count} {word}"));
    Ok(())
}

#[test]
fn it_counts_words_across_files() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.txt"), "\u{feff}One fish\r\ntwo fish 2\r\n").unwrap();
    std::fs::write(folder.path().join("b.txt"), "red Fish one").unwrap();
    let lines = Bag::read_text(&[folder.path().join("*.txt")]).unwrap();
    assert_eq!(lines.collect().compute().unwrap(), ["One fish", "two fish 2", "red Fish one"]);
    assert_eq!(commonest(&lines).unwrap()[..2], [("fish".into(), 3), ("one".into(), 2)]);
}

#[test]
fn items_keep_their_order_in_any_number_of_partitions() {
    for partitions in [0, 1, 3, 100] {
        let halves = Bag::from_vec(Vec::from_iter(0..10), partitions).map(|number| number / 2);
        assert_eq!(halves.collect().compute().unwrap(), [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]);
        assert_eq!(halves.count().compute().unwrap(), 10);
        assert!(halves.try_map(|_| Bag::read_text(&["no such file".into()])).count().compute().is_err());
    }
}
