use dashu_int::IBig;

use super::Result;
use super::arguments::Arguments;
use super::error::{at_call, bad_argument, check_size, failure};
use super::signature::Returns::Computed;
use super::signature::{ANY, Function, NUMBER};
use crate::base::limits;
use crate::base::value::{Number, Type, Value, convert};

/// Terraform's own limit on `range`.
const RANGE_LENGTH: usize = 1024;

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("abs", [NUMBER], Type::Number, |it| Ok(it.number(0)?.abs().into())),
        Function::new("ceil", [NUMBER], Type::Number, |it| Ok(it.number(0)?.ceil().into())),
        Function::new("floor", [NUMBER], Type::Number, |it| Ok(it.number(0)?.floor().into())),
        Function::new("signum", [NUMBER], Type::Number, |it| {
            Ok(it.integer(0).map_err(at_call)?.signum().into())
        }),
        Function::new("log", [NUMBER, NUMBER], Type::Number, |it| {
            // The system's logarithm rounds differently from Terraform's, and makes `log(243, 3)` less than 5
            // (case `fn-edge-cases`).
            with_floats(it, |number, base| libm::log(number) / libm::log(base))
        }),
        Function::new("pow", [NUMBER, NUMBER], Type::Number, |it| with_floats(it, power)),
        Function::new("max", [], Type::Number, |it| pick(numbers(it).max())).variadic(NUMBER),
        Function::new("min", [], Type::Number, |it| pick(numbers(it).min())).variadic(NUMBER),
        Function::new("parseint", [ANY, NUMBER], Computed(parse_integer_type), parse_integer),
        Function::new("range", [], Type::list(Type::Number), range).variadic(NUMBER),
        Function::new("sum", [ANY], Computed(|it| Ok(it.if_typed(Type::Number))), sum),
    ]
}

fn numbers<'a>(arguments: &'a Arguments) -> impl Iterator<Item = &'a Number> {
    arguments.values.iter().filter_map(Value::as_number)
}

fn pick(number: Option<&Number>) -> Result {
    number.cloned().map(Value::from).ok_or_else(|| failure("at least one number is required"))
}

fn with_floats(arguments: &Arguments, apply: fn(f64, f64) -> f64) -> Result {
    let float = |index| {
        let number = arguments.number(index)?;
        let float = number.to_f64();
        if !float.is_finite() && !number.is_infinite() {
            return Err(failure("the number is too large for a 64-bit float"));
        }
        Ok(float)
    };
    let result = Number::from_f64(apply(float(0)?, float(1)?));
    result.map(Value::from).ok_or_else(|| failure("the result is not a real number"))
}

/// Raises to a power by repeated squaring, as Terraform does, so the last digits can differ from the correctly rounded
/// result (case `fn-edge-cases`).
fn power(base: f64, exponent: f64) -> f64 {
    let size = exponent.abs();
    let whole = if size.fract() > 0.5 { size.ceil() } else { size.floor() };
    let fraction = size - whole;
    let mut product = if fraction == 0.0 {
        1.0
    } else if size == 0.5 {
        base.sqrt()
    } else {
        exponential(fraction * libm::log(base))
    };
    let (mut square, mut bits) = (base, whole as u64);
    while bits > 0 {
        product *= if bits & 1 == 1 { square } else { 1.0 };
        (square, bits) = (square * square, bits >> 1);
    }
    let is_in_range = product.is_normal() && size < 1e18;
    if !is_in_range {
        return libm::pow(base, exponent);
    }
    if exponent < 0.0 { product.recip() } else { product }
}

/// Shibata's method, which Terraform uses on x86-64: a series for a sixteenth of the argument, squared four times. It
/// is a digit or so off the nearest float, so that `pow(9, 1.5)` is not quite 27 (case `fn-edge-cases`).
fn exponential(x: f64) -> f64 {
    /// ln 2 as the sum of two floats. The first has trailing zero bits, so that multiplying it by a small integer is
    /// exact.
    const LN_2: [f64; 2] = [0.693_147_180_559_663, 2.823_529_056_303_157_7e-13];
    const FACTORIALS: [f64; 8] = [40320.0, 5040.0, 720.0, 120.0, 24.0, 6.0, 2.0, 1.0];
    let twos = (x * std::f64::consts::LOG2_E).round_ties_even();
    let small = LN_2.iter().fold(x, |rest, part| (-twos).mul_add(*part, rest)) / 16.0;
    let series = FACTORIALS.iter().fold(0.0, |sum: f64, it| sum.mul_add(small, it.recip()));
    let less_one = (0..3).fold(series * small, |it, _| it * (it + 2.0));
    libm::scalbn(less_one.mul_add(less_one + 2.0, 1.0), twos as i32)
}

fn parse_integer_type(arguments: &Arguments) -> Result<Type> {
    match arguments[0].ty() {
        Type::Dynamic => Ok(Type::Dynamic),
        Type::String => Ok(Type::Number),
        _ => Err(arguments.wrong_type(0, "a string")),
    }
}

fn parse_integer(arguments: &Arguments) -> Result {
    let text = arguments[0].as_str().ok_or_else(|| arguments.wrong_type(0, "a string"))?;
    let Ok(base @ 2..=62) = u32::try_from(arguments.integer(1)?) else {
        return Err(bad_argument(1, "the base must be from 2 to 62"));
    };
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    let bits = digits.len().saturating_mul(base.ilog2() as usize + 1);
    check_size(bits, limits::NUMBER_EXPONENT as usize, "bits")?;
    let add_digit = |sum: IBig, c: char| {
        let digit = c.to_digit(36)? + if base > 36 && c.is_ascii_uppercase() { 26 } else { 0 };
        (digit < base).then(|| sum * base + digit)
    };
    let size =
        if digits.is_empty() { None } else { digits.chars().try_fold(IBig::ZERO, add_digit) };
    let Some(size) = size else {
        let text = arguments.quote(text);
        return Err(bad_argument(0, format!("{text} is not a whole number in that base")));
    };
    Ok(Number::from_integer(if text.starts_with('-') { -size } else { size }).into())
}

fn range(arguments: &Arguments) -> Result {
    let zero = Number::from(0i64);
    let toward = |start: &Number, end: &Number| Number::from(if end < start { -1i64 } else { 1 });
    let (start, end, step) = match numbers(arguments).collect::<Vec<_>>()[..] {
        [end] => (&zero, end, toward(&zero, end)),
        [start, end] => (start, end, toward(start, end)),
        [start, end, step] => (start, end, step.clone()),
        _ => return Err(failure("it takes one, two or three arguments")),
    };
    let descends = step < zero;
    if start != end && (step.is_zero() || descends != (end < start)) {
        return Err(bad_argument(1, "the step does not lead from the start to the end"));
    }
    let all = std::iter::successors(Some(start.clone()), |number| number.checked_add(&step));
    let within = all.take_while(|number| if descends { number > end } else { number < end });
    let items: Vec<Value> = within.take(RANGE_LENGTH + 1).map(Value::from).collect();
    if items.len() > RANGE_LENGTH {
        return Err(failure(format!("a range may have at most {RANGE_LENGTH} numbers")));
    }
    Ok(Value::list(Type::Number, items))
}

fn sum(arguments: &Arguments) -> Result {
    let items = arguments.items(0)?;
    if !arguments.are_wholly_known() {
        return Ok(Value::unknown(Type::Number));
    }
    let mut numbers = items.iter().enumerate().map(|(index, item)| {
        let number = convert(item, &Type::Number).ok().and_then(|it| it.as_number().cloned());
        number.ok_or_else(|| bad_argument(0, format!("element {index} is not a number")))
    });
    let first = numbers.next().ok_or_else(|| bad_argument(0, "an empty list has no sum"))??;
    let add = |total: Number, next: Result<Number>| {
        total.checked_add(&next?).ok_or_else(|| failure("the sum is not a number"))
    };
    numbers.try_fold(first, add).map(Value::from)
}

#[cfg(test)]
mod tests {
    use crate::lang::eval::functions::testing::check;

    #[test]
    fn rounding_and_extremes() {
        check(
            r#"
            [abs(-12.4), abs("-3"), ceil(-5.9), floor(-4.1), signum(-13)] => [12.4, 3, -5, -5, -1]
            ceil(99999999999999999999.5) => 100000000000000000000
            [max("10", 9), min([4, 2]...), sum(["1", 2.5])] => [10, 2, 3.5]
            signum(0.5) => ! whole number
            max() => ! at least one
            sum([]) => ! empty list
            sum([1, null]) => ! element 1 is not a number
            sum({ a = 1 }) => ! but have object
            sum([1, var.number]) => ? number
            "#,
        );
    }

    #[test]
    fn floats_have_terraforms_last_digits() {
        check(
            r#"
            [log(243, 3), log(1000, 10), log(0, 2)] => [5, 2.9999999999999996, -1 / 0]
            [pow(1.1, 20), pow(2, -2), pow(9, 0.5), pow(0, 0)] => [6.727499949325609, 0.25, 3, 1]
            [pow(-2, 3), pow(0, -1), pow(2, 2000)] => [-8, 1 / 0, 1 / 0]
            [pow(9, 1.5), pow(10, 1.5)] => [27.000000000000004, 31.622776601683796]
            pow(-1, 0.5) => ! not a real number
            "#,
        );
    }

    #[test]
    fn parseint_and_range() {
        check(
            r#"
            [parseint("-fF", 16), parseint("aA", 62), parseint("Zz", 36)] => [-255, 656, 1295]
            parseint("12", 2) => ! "12" is not
            parseint("-", 10) => ! is not
            parseint(12, 10) => ! a string is required
            parseint("1", 63) => ! from 2 to 62
            range(-3) => tolist([0, -1, -2])
            range(1, 2.5, 0.5) => tolist([1, 1.5, 2])
            [length(range(1024)), length(range(1, 1, 0))] => [1024, 0]
            range(1e30) => ! at most 1024
            range(1, 5, -1) => ! does not lead
            "#,
        );
    }
}
