//! The optimised plan as text.

use std::fmt::Write;

use hashbrown::HashSet;
use shoal_core::{Column, Result, Token};

use super::demand::{Demand, Effort};
use super::lower::pass_key;
use super::{Expr, ExprKind, Feed, Rows, Step};
use crate::column::{ColumnExt, Kind, floats};

/// Deeper parts of an expression, and later items of a list, are left out.
const DEPTH: usize = 6;
const ITEMS: usize = 24;

const OPERATORS: [(&str, &str); 16] = [
    ("add", "+"),
    ("sub", "-"),
    ("mul", "*"),
    ("truediv", "/"),
    ("floordiv", "//"),
    ("mod", "%"),
    ("pow", "**"),
    ("eq", "=="),
    ("ne", "!="),
    ("lt", "<"),
    ("le", "<="),
    ("gt", ">"),
    ("ge", ">="),
    ("and", "&"),
    ("or", "|"),
    ("xor", "^"),
];

/// A stage and all that it reads, one step to a line, each above its inputs. `measured` may give
/// something to add to a step, by the key of its label.
pub fn explain(stage: &Rows, measured: &dyn Fn(Token) -> Option<String>) -> Result<String> {
    let mut printer = Printer {
        demand: &Demand::of(std::slice::from_ref(stage), Effort::Rewrite),
        text: String::new(),
        shown: HashSet::new(),
        measured,
    };
    printer.stage(stage, 0)?;
    Ok(printer.text)
}

struct Printer<'a> {
    demand: &'a Demand,
    text: String,
    shown: HashSet<Token>,
    measured: &'a dyn Fn(Token) -> Option<String>,
}

impl Printer<'_> {
    fn line(&mut self, indent: usize, text: &str, step: Option<Token>) {
        let figures = step.and_then(self.measured).map_or(String::new(), |figures| format!("  <{figures}>"));
        let _ = writeln!(self.text, "{:1$}{text}{figures}", "", 2 * indent);
    }

    fn stage(&mut self, rows: &Rows, indent: usize) -> Result<()> {
        let is_new = self.shown.insert(rows.token());
        self.line(
            indent,
            &format!("{}{}", rows.describe(), if is_new { "" } else { " (as above)" }),
            is_new.then(|| rows.token()),
        );
        let feeds = self.demand.stages[&rows.token()].feeds.clone();
        feeds.filter(|_| is_new).try_for_each(|feed| self.feed(feed, indent + 1))
    }

    fn feed(&mut self, position: usize, mut indent: usize) -> Result<()> {
        let demand = self.demand;
        let (feed, pass): (&Feed, _) = (&demand.feeds[position], &demand.passes[demand.pass_of[position]]);
        let names = pass.base.names();
        let (predicates, pushed) = (feed.rows.predicates(), demand.pushed_filters(pass)?);
        let first_indent = indent;
        // The lines of a pass are one fused task, so the first has the figures.
        let mut key = Some(pass_key(demand, demand.pass_of[position]));
        let mut steps = Vec::new();
        if feed.exprs.iter().any(|expr| !matches!(expr.kind(), ExprKind::Column(_))) {
            steps.push(format!("compute {}", list(feed.exprs.iter().map(|expr| show(expr, names, DEPTH)))?));
        }
        for predicate in predicates[pushed.len()..].iter().rev() {
            steps.push(format!("filter {}", show(predicate, names, DEPTH)?));
        }
        for step in steps {
            self.line(indent, &step, key.take());
            indent += 1;
        }

        if let Step::Scan(source) = pass.base.step()
            && !names.is_empty()
        {
            let columns = Expr::columns(demand.feeds_of(pass).flat_map(Feed::all_exprs));
            let mut scan = pass.base.describe();
            let _ = write!(
                scan,
                ", columns [{}]",
                list(columns.iter().map(|&column| Ok(names[column].to_string())))?
            );
            for predicate in &pushed {
                let _ = write!(scan, ", filter {}", show(predicate, names, DEPTH)?);
            }
            if let Some(limit) = feed.limit.filter(|_| predicates.len() == pushed.len()) {
                let _ = write!(scan, ", limit {limit}");
            }
            if let shared @ [_, ..] = &demand.shared_filters(pass)[..] {
                scan += &source.skipped(shared)?;
            }
            if pass.feeds.len() > 1 {
                let _ = write!(
                    scan,
                    " (pass {}, shared by {} steps)",
                    demand.pass_of[position] + 1,
                    pass.feeds.len()
                );
            }
            self.line(indent, &scan, key);
        } else if matches!(pass.base.step(), Step::Stage(_)) {
            self.stage(&pass.base, indent)?;
        }
        let mut listed = HashSet::new();
        for part in Expr::parts(feed.all_exprs()) {
            if let ExprKind::Broadcast { stage, .. } = part.kind()
                && listed.insert(stage.token())
            {
                self.stage(stage, first_indent + 1)?;
            }
        }
        Ok(())
    }
}

fn list(items: impl ExactSizeIterator<Item = Result<String>>) -> Result<String> {
    let more = items.len().saturating_sub(ITEMS);
    let shown = items.take(ITEMS).chain((more > 0).then(|| Ok(format!("and {more} more"))));
    Ok(shown.collect::<Result<Vec<_>>>()?.join(", "))
}

fn show(expr: &Expr, names: &[std::sync::Arc<str>], depth: usize) -> Result<String> {
    let (function, arguments) = match expr.kind() {
        ExprKind::Column(column) => return Ok(names[*column].to_string()),
        ExprKind::Broadcast { stage, column, .. } => return Ok(stage.names()[*column].to_string()),
        ExprKind::Early([inner], _) => {
            return Ok(format!("before_filter({})", show(inner, names, depth.saturating_sub(1))?));
        }
        ExprKind::Literal(value) => return show_literal(value),
        ExprKind::Call(..) if depth == 0 => return Ok("...".into()),
        ExprKind::Call(function, arguments) => (function.name(), arguments),
    };
    let mark = if expr.is_delegated()? { "[pandas]" } else { "" };
    let mut arguments = arguments.iter().map(|argument| show(argument, names, depth - 1));
    Ok(match OPERATORS.iter().find(|operator| operator.0 == function) {
        Some((_, symbol)) => {
            format!("({})", arguments.collect::<Result<Vec<_>>>()?.join(&format!(" {symbol}{mark} ")))
        }
        None => format!("{function}{mark}({})", list(&mut arguments)?),
    })
}

fn show_literal(value: &Column) -> Result<String> {
    Ok(match value.kind() {
        _ if value.len() != 1 => format!("<{} values>", value.len()),
        Kind::Bool => value.flags()?.value(0).to_string(),
        Kind::Number(_) => floats(value)?[0].to_string(),
        Kind::Text => format!("{:?}", value.texts()?.value(0)),
        Kind::Timestamp(..) | Kind::Duration(_) => "<time>".into(),
        Kind::Category | Kind::Foreign => "<object>".into(),
    })
}
