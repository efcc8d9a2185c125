use std::collections::HashSet;

use super::Result;
use super::arguments::Arguments;
use super::error::{bad_argument, check_elements, check_size, failure};
use super::list::{has_known_length, length_bounds};
use super::signature::Returns::Computed;
use super::signature::{ANY, Function, Parameter};
use crate::base::limits;
use crate::base::value::{Kind, Refinement, Type, Value, convert, unify};

pub fn functions() -> Vec<Function> {
    let set = || Parameter::of(Type::set(Type::Dynamic));
    let common = || Computed(|it| common_element(it).map(Type::set));
    vec![
        Function::new("setunion", [set()], common(), union).variadic(set()),
        Function::new("setintersection", [set()], common(), |it| filter_first(it, true))
            .variadic(set()),
        Function::new("setsubtract", [set(), set()], common(), |it| filter_first(it, false)),
        Function::new("setproduct", [], Type::Dynamic, product)
            .variadic(ANY.or_typed_unknown().with_marks()),
    ]
}

fn common_element(arguments: &Arguments) -> Result<Type> {
    // An empty set of no type fits with any other.
    let is_blank = |index: &usize| {
        arguments[*index].items() == Some(&[]) && arguments.element_type(*index) == Type::Dynamic
    };
    let typed = (0..arguments.values.len()).filter(|index| !is_blank(index));
    let types: Vec<Type> = typed.map(|index| arguments.element_type(index)).collect();
    if types.is_empty() {
        return Ok(Type::Dynamic);
    }
    unify(&types).ok_or_else(|| failure("the elements of all the sets must have the same type"))
}

fn unified(arguments: &Arguments) -> Result<(Type, Vec<Value>)> {
    let element = common_element(arguments)?;
    let ty = Type::set(element.clone());
    let sets = arguments.values.iter().enumerate().map(|(index, set)| {
        convert(set, &ty).map_err(|error| bad_argument(index, error.to_string()))
    });
    Ok((element, sets.collect::<Result<_>>()?))
}

fn union(arguments: &Arguments) -> Result {
    let (element, sets) = unified(arguments)?;
    check_elements(sets.iter().filter_map(Value::items).map(<[_]>::len).sum())?;
    Ok(Value::set(element, sets.iter().flat_map(Value::children).cloned()))
}

/// The elements of the first set that are in all the others, or in none of them.
fn filter_first(arguments: &Arguments, is_in_others: bool) -> Result {
    let (element, sets) = unified(arguments)?;
    if !arguments.are_wholly_known() {
        return Ok(Value::unknown(Type::set(element)));
    }
    let others: Vec<HashSet<&Value>> =
        sets.iter().skip(1).map(|set| set.children().collect()).collect();
    let first = sets.iter().take(1).flat_map(Value::children);
    let kept = first.filter(|item| others.iter().all(|set| set.contains(item) == is_in_others));
    Ok(Value::set(element, kept.cloned()))
}

fn product(arguments: &Arguments) -> Result {
    let factors = &arguments.values;
    if factors.iter().any(|it| matches!(it.kind(), Kind::Unknown(Type::Dynamic, _))) {
        return Ok(Value::dynamic());
    }
    if factors.len() < 2 {
        return Err(failure("it takes at least two arguments"));
    }
    let types = (0..factors.len()).map(|index| factor_type(arguments, index));
    let types = types.collect::<Result<Vec<_>>>()?;
    let is_set = factors.iter().any(|factor| matches!(factor.ty(), Type::Set(_)));
    let element = Type::tuple(types.iter().cloned());
    let product = match (factors.iter().all(has_known_length), is_set) {
        (true, true) => Value::set(element, combinations(factors, &types)?),
        (true, false) => Value::list(element, combinations(factors, &types)?),
        (false, true) => Value::refined(Type::set(element), product_refinement(factors)),
        (false, false) => Value::refined(Type::list(element), product_refinement(factors)),
    };
    Ok(product.marked(arguments.outer_marks()))
}

fn factor_type(arguments: &Arguments, index: usize) -> Result<Type> {
    match arguments[index].ty() {
        Type::List(element) | Type::Set(element) => Ok((*element).clone()),
        Type::Tuple(types) if types.is_empty() => Ok(Type::Dynamic),
        Type::Tuple(types) => {
            unify(&types).ok_or_else(|| bad_argument(index, "all elements must have the same type"))
        }
        _ => Err(arguments.wrong_type(index, "a list, set or tuple")),
    }
}

fn product_refinement(factors: &[Value]) -> Refinement {
    // Terraform keeps an upper bound on the length only if it is small, and never from a set that contains unknowns.
    let most = |factor: &Value| {
        let is_bounded = !factor.is_known() || has_known_length(factor);
        if is_bounded { length_bounds(factor).1.filter(|most| *most <= 1024) } else { None }
    };
    let max_length = factors
        .iter()
        .try_fold(1, |product, factor| Some(product * most(factor)?).filter(|it| *it <= 2048));
    let min_length = max_length.map_or(0, |most| most.min(1));
    Refinement { not_null: true, min_length, max_length, ..Refinement::default() }
}

fn combinations(factors: &[Value], types: &[Type]) -> Result<Vec<Value>> {
    let mut columns = Vec::new();
    for (index, (factor, ty)) in factors.iter().zip(types).enumerate() {
        let column: std::result::Result<Vec<_>, _> =
            factor.children().map(|item| convert(item, ty)).collect();
        columns.push(column.map_err(|error| bad_argument(index, error.message))?);
    }
    let count = columns.iter().map(Vec::len).fold(1, usize::saturating_mul);
    check_elements(count)?;
    check_size(count.saturating_mul(columns.len()), limits::VALUE_PARTS, "parts")?;
    let row = |number: usize| {
        let mut run = count;
        Value::tuple(columns.iter().map(|column| {
            run /= column.len();
            column[number / run % column.len()].clone()
        }))
    };
    Ok((0..count).map(row).collect())
}

#[cfg(test)]
mod tests {
    use crate::lang::eval::functions::testing::check;

    #[test]
    fn operations_unify_their_elements() {
        check(
            r#"
            setunion([10], ["9"], []) => toset(["10", "9"])
            setintersection([1, 2, 3], ["2", "3"], [2]) => toset(["2"])
            setsubtract([1, 2], ["1"]) => toset(["2"])
            setunion([1], [true]) => ! the same type
            setunion(["a", var.string], ["z"]) => toset(["a", "z", var.string])
            setsubtract(["a", var.string], ["a"]) => ? set of string
            "#,
        );
    }

    #[test]
    fn products() {
        check(
            r#"
            setproduct(["b", 1], [2, 1]) => tolist([["b", 2], ["b", 1], ["1", 2], ["1", 1]])
            setproduct(toset(["b", "a"]), [1]) => toset([["a", 1], ["b", 1]])
            setproduct([sensitive("a"), "b"], [1]) => tolist([[sensitive("a"), 1], ["b", 1]])
            length(setproduct(range(1000), range(1000), range(1000), [])) => 0
            setproduct(var.list, [1]) => ? list of tuple
            setproduct(["a"]) => ! at least two
            "#,
        );
    }
}
