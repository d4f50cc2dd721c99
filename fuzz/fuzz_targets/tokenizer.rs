//! Feeds the tokenizer arbitrary bytes, and compares it with csv-core.
#![no_main]

#[path = "../../crates/csv/tests/oracle/mod.rs"]
mod oracle;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| oracle::check(bytes));
