//! Arrays of 64-bit floats.

use std::ops::{Add, Div, Mul, Range, Sub};

use shoal_array::{Array, Block, Dtype, Pick};
use shoal_core::{Error, Numeric, Result};

const FLOAT: Dtype = Dtype::Number(Numeric::F64);

/// A lazy array. Operators broadcast as NumPy's do, and give an error for shapes that do not fit.
/// [`Array`] has the other dtypes.
#[derive(Clone)]
pub struct Floats(Array);

fn invalid<T>(problem: String) -> Result<T> {
    Err(Error::InvalidArgument(problem))
}

fn apply(function: &str, operands: Vec<Array>) -> Result<Floats> {
    let result = Array::apply(function, operands, FLOAT)?;
    result.map_or_else(
        || invalid(format!("no native function of floats is named {function:?}")),
        |array| Ok(Floats(array)),
    )
}

fn broadcast(array: &Array, shape: &[usize]) -> Result<Array> {
    let pick = |(axis, &length): (usize, &usize)| {
        let axis = axis + shape.len() - array.shape().len();
        Pick { start: 0, step: 1, axis: (length == shape[axis]).then_some(axis) }
    };
    array.view(array.shape().iter().enumerate().map(pick).collect(), shape.into())
}

impl Floats {
    /// A copy of values in C order.
    pub fn from_slice(values: &[f64], shape: &[usize]) -> Result<Self> {
        if values.len() != shape.iter().product::<usize>() {
            return invalid(format!("{} values do not make an array of the shape {shape:?}", values.len()));
        }
        Array::of_block(Block::of_bytes(bytemuck::cast_slice(values))?, FLOAT, shape.into()).map(Self)
    }

    /// Each place's number in C order, which takes no memory.
    pub fn counting(shape: &[usize]) -> Result<Self> {
        apply("cast", vec![Array::places(shape.into())?])
    }

    /// Uniform values from zero to one, which take no memory and depend only on the seed and their place.
    pub fn random(shape: &[usize], seed: u64) -> Result<Self> {
        let seed =
            Array::of_block(Block::of_bytes(&seed.to_ne_bytes())?, Dtype::Number(Numeric::U64), Vec::new())?;
        apply("uniform", vec![Array::places(shape.into())?, broadcast(&seed, shape)?])
    }

    /// Its shape.
    pub fn shape(&self) -> &[usize] {
        self.0.shape()
    }

    /// A function of each value, by NumPy's name, such as "exp", "sin" or "sqrt".
    pub fn map(&self, function: &str) -> Result<Self> {
        apply(function, vec![self.0.clone()])
    }

    /// A function of each pair of values, by NumPy's name, such as "maximum".
    pub fn zip(&self, function: &str, other: &Self) -> Result<Self> {
        let (own, theirs) = (self.shape(), other.shape());
        let length =
            |back: usize| match [own, theirs].map(|shape| *shape.iter().rev().nth(back).unwrap_or(&1)) {
                [1, length] | [length, 1] => Ok(length),
                [first, second] if first == second => Ok(first),
                _ => invalid(format!("the shapes {own:?} and {theirs:?} cannot be broadcast together")),
            };
        let shape = (0..own.len().max(theirs.len())).rev().map(length).collect::<Result<Vec<_>>>()?;
        apply(function, vec![broadcast(&self.0, &shape)?, broadcast(&other.0, &shape)?])
    }

    /// The same values, with the axes in reverse.
    pub fn transpose(&self) -> Result<Self> {
        let picks = (0..self.shape().len()).rev().map(|axis| Pick { start: 0, step: 1, axis: Some(axis) });
        self.0.view(picks.collect(), self.shape().iter().rev().copied().collect()).map(Self)
    }

    /// One range of each axis.
    pub fn slice(&self, ranges: &[Range<usize>]) -> Result<Self> {
        let fits =
            |(range, &length): (&Range<usize>, &usize)| range.start <= range.end && range.end <= length;
        if ranges.len() != self.shape().len() || !ranges.iter().zip(self.shape()).all(fits) {
            return invalid(format!("{ranges:?} are not ranges of the shape {:?}", self.shape()));
        }
        let (picks, shape) = Pick::of_box(ranges);
        self.0.view(picks, shape).map(Self)
    }

    /// The sum along some axes, which stay with a length of one.
    pub fn sum(&self, axes: &[usize]) -> Result<Self> {
        let distinct = Vec::from_iter((0..self.shape().len()).filter(|axis| axes.contains(axis)));
        if distinct.len() != axes.len() {
            return invalid(format!("{axes:?} are not distinct axes of the shape {:?}", self.shape()));
        }
        self.0.reduce("sum", distinct)?.map(Self).ok_or_else(|| Error::bug("floats have no sum"))
    }

    /// The mean, in the same way.
    pub fn mean(&self, axes: &[usize]) -> Result<Self> {
        &self.sum(axes)? / axes.iter().map(|&axis| self.shape()[axis] as f64).product::<f64>()
    }

    /// Its values in C order, computed on this process's threads.
    pub fn compute(&self) -> Result<Vec<f64>> {
        shoal_runtime::check_room(
            self.shape().iter().fold(size_of::<f64>(), |bytes, &length| bytes.saturating_mul(length)),
        )?;
        Ok(bytemuck::cast_vec(Block::of_value(crate::compute_alone(self.0.whole())?)?.into_words()))
    }
}

macro_rules! operator {
    ($trait:ident, $method:ident, $function:literal) => {
        impl $trait for &Floats {
            type Output = Result<Floats>;

            fn $method(self, other: Self) -> Self::Output {
                self.zip($function, other)
            }
        }

        impl $trait<f64> for &Floats {
            type Output = Result<Floats>;

            fn $method(self, other: f64) -> Self::Output {
                self.zip($function, &Floats::from_slice(&[other], &[])?)
            }
        }
    };
}

operator!(Add, add, "add");
operator!(Sub, sub, "subtract");
operator!(Mul, mul, "multiply");
operator!(Div, div, "divide");
