//! The spread of `(x + x.T) - x.mean(axis=0)` for 400 million random values, none of which is ever stored.
//!
//! `cargo run --release --example anomaly`

use shoal::Floats;
use shoal::core::Result;

fn anomaly(x: &Floats) -> Result<Floats> {
    &(x + &x.transpose()?)? - &x.mean(&[0])?
}

fn spread(x: &Floats) -> Result<f64> {
    let deviations = (x - &x.mean(&[0, 1])?)?;
    Ok((&deviations * &deviations)?.mean(&[0, 1])?.map("sqrt")?.compute()?[0])
}

fn main() -> Result<()> {
    println!("{}", spread(&anomaly(&Floats::random(&[20_000, 20_000], 0)?)?)?);
    Ok(())
}

#[test]
fn it_gives_what_loops_give() {
    const SIDE: usize = 700;
    let values = Floats::random(&[SIDE, SIDE], 1).unwrap().compute().unwrap();
    let result = anomaly(&Floats::from_slice(&values, &[SIDE, SIDE]).unwrap()).unwrap();
    let means = Vec::from_iter(
        (0..SIDE).map(|column| values[column..].iter().step_by(SIDE).sum::<f64>() / SIDE as f64),
    );
    for (at, value) in result.compute().unwrap().into_iter().enumerate() {
        let (row, column) = (at / SIDE, at % SIDE);
        assert!((value - (values[at] + values[column * SIDE + row] - means[column])).abs() < 1e-12);
    }
    assert!((spread(&result).unwrap() - (2.0_f64 / 12.0).sqrt()).abs() < 0.01);
}

#[test]
fn shapes_are_checked_when_the_expression_is_built() {
    let x = Floats::counting(&[2, 3]).unwrap();
    assert_eq!(x.slice(&[1..2, 1..3]).unwrap().compute().unwrap(), [4.0, 5.0]);
    assert!(anomaly(&x).is_err() && x.sum(&[2]).is_err() && x.slice(&[0..3, 0..1]).is_err());
}
