//! Runs one of the tutorial's queries from Rust, and prints its seconds and its number of rows.
//!
//! `cargo run --release --example tutorial -- data/tutorial-5000000.csv groupby`

use std::path::Path;
use std::time::Instant;

use shoal::core::{Error, Result};
use shoal::frame::{Expr, Frame, Grouping, Order, Statistic};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn query(frame: &Frame, name: &str) -> Result<Frame> {
    let named = |name: &str| Ok((name.into(), frame.column(name)?));
    match name {
        "arithmetic" => {
            let product = Expr::call("mul", [frame.column("Numeric_9")?, frame.column("Numeric_3")?])?;
            frame.select([("result".into(), Expr::call("add", [frame.column("Numeric_0")?, product])?)])
        }
        "filter" => frame.filter(Expr::call("eq", [frame.column("Categorical_5")?, "A".into()])?),
        "describe" => {
            let numbers =
                (0..10).map(|number| named(&format!("Numeric_{number}"))).collect::<Result<Vec<_>>>()?;
            frame
                .select(numbers)?
                .describe(&[25, 50, 75].map(|percent| (format!("{percent}%"), f64::from(percent) / 100.0)))
        }
        "value_counts" => frame
            .select([named("Categorical_3")?])?
            .value_counts(Grouping { drops_missing: true, order: Order::Descending }),
        "groupby" => {
            let (name, values) = named("Numeric_7")?;
            frame.group_by(
                vec![named("Categorical_8")?],
                &[(name, values, Statistic::new("mean"))],
                Grouping::default(),
            )
        }
        _ => Err(Error::InvalidArgument(format!("there is no query named {name:?}"))),
    }
}

fn rows_of(path: &Path, name: &str) -> Result<usize> {
    let plan = query(&shoal::read_csv(&[path.into()])?, name)?.plan()?;
    Ok(shoal::compute_alone(plan)?.into_table()?.rows())
}

fn main() -> Result<()> {
    let [_, path, name] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err(Error::InvalidArgument("usage: tutorial CSV_PATH QUERY".into()));
    };
    let start = Instant::now();
    let rows = rows_of(path.as_ref(), name)?;
    println!("{} {rows}", start.elapsed().as_secs_f64());
    Ok(())
}

#[test]
fn every_query_runs() {
    let line = |cell: &dyn Fn(&str, usize) -> String| {
        Vec::from_iter(
            ["Numeric", "Categorical"].iter().flat_map(|kind| (0..10).map(|column| cell(kind, column))),
        )
        .join(",")
            + "\n"
    };
    let row = |row: usize| {
        line(&|kind, _| {
            if kind == "Numeric" { format!("{row}.5") } else { ["A", "B", "C", "D"][row % 4].into() }
        })
    };
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(
        &file,
        line(&|kind, column| format!("{kind}_{column}")) + &String::from_iter((0..100).map(row)),
    )
    .unwrap();
    let queries = ["arithmetic", "filter", "describe", "value_counts", "groupby"];
    assert_eq!(queries.map(|name| rows_of(file.path(), name).unwrap()), [100, 25, 8, 4, 4]);
}
