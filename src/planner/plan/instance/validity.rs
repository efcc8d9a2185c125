//! Checks a provider's plan: it may fill in computed values, but must not contradict the configuration.

use crate::base::schema::{Block, NestedBlock, Nesting};
use crate::base::value::{PathError, Step, Value};

/// Values have no marks, and the error quotes none. The elements of sets can't be paired, so they pass.
pub fn check(
    block: &Block,
    prior: &Value,
    config: &Value,
    planned: &Value,
) -> Result<(), PathError> {
    for (name, configured) in config.fields().into_iter().flat_map(|it| it.iter()) {
        let Some(member) = planned.get(name) else { continue };
        let earlier = prior.get(name);
        let attribute = block.attributes.get(name);
        let is_computed =
            attribute.is_some_and(|it| it.computed && (configured.is_null() || !it.optional));
        // A provider may keep the prior value, to say that the configured one is equivalent to it.
        let keeps_prior = earlier == Some(member) && !member.is_null() && !configured.is_null();
        let is_free = is_computed || keeps_prior || attribute.is_some_and(|it| it.write_only);
        let result = match block.nested(name) {
            _ if is_free || agree(configured, member) => Ok(()),
            _ if configured.is_null() => {
                Err(PathError::new("it is planned, but neither configured nor computed"))
            }
            Some(nested) => check_nested(nested, earlier.unwrap_or(configured), configured, member),
            None => Err(PathError::new("the planned value is not the configured one")),
        };
        result.map_err(|error| error.inside(Step::Attribute(name.clone())))?;
    }
    Ok(())
}

fn check_nested(
    nested: &NestedBlock,
    prior: &Value,
    config: &Value,
    planned: &Value,
) -> Result<(), PathError> {
    match nested.nesting {
        _ if !config.is_known() => Ok(()),
        _ if planned.is_null() => Err(PathError::new("it is configured, but not planned")),
        Nesting::Single | Nesting::Group => check(&nested.block, prior, config, planned),
        Nesting::Set => Ok(()),
        Nesting::List | Nesting::Map if config.children().count() != planned.children().count() => {
            Err(PathError::new("the plan has another number of elements than the configuration"))
        }
        Nesting::List | Nesting::Map => config.steps().try_for_each(|(step, object)| {
            let (earlier, member) = (prior.child(&step), planned.child(&step));
            check(&nested.block, earlier.unwrap_or(object), object, member.unwrap_or(object))
                .map_err(|error| error.inside(step))
        }),
    }
}

/// Unknowns lose their refinements on the way through a provider, so where the configuration has one, anything goes.
fn agree(config: &Value, planned: &Value) -> bool {
    config == planned || !config.is_wholly_known() || config.surely_equals(planned)
}
