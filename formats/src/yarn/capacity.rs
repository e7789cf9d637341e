//! Capacities and maxima, and YARN's rules for those of siblings.

use super::properties::{Properties, Property};
use crate::Error;
use crate::units::{self, BadValue, Percent, amount_of};
use allot_scheduler::{Amounts, Capacity, Max, Name, Ppm};
use std::mem::discriminant;

/// How far from 100% YARN lets siblings' percentages add up.
const TOLERANCE: u64 = 500;
const FORMS: &str = "a percentage from 0 to 100, a weight (2w) or amounts ([memory=1024,vcores=1])";

pub(super) const NONE: Capacity = Capacity::Percent(Ppm::ZERO);

pub(super) fn percent(text: &str) -> Result<Ppm, BadValue> {
    units::parse_percent(&format!("{}%", text.trim_end_matches('%')))
}

pub(super) fn capacity(property: &Property) -> Result<Capacity, Error> {
    let relative = |text: &str| {
        percent(text)
            .map(Capacity::Percent)
            .or_else(|_| units::parse_weight(text).map(Capacity::Weight))
    };
    let Some(vector) = property.value().strip_prefix('[').and_then(|rest| rest.strip_suffix(']'))
    else {
        return property.parse(FORMS, relative);
    };
    if !vector.split(',').any(|part| part.trim_end().ends_with(['%', 'w'])) {
        return amounts(property, vector).map(Capacity::Amounts);
    }
    let mut shares = pairs(property, vector)?.into_iter().map(|(_, share)| share);
    let first = shares.next().unwrap_or_default();
    if shares.any(|share| share != first) {
        return Err(property.refuse("allot gives a queue one share of all resources, or amounts"));
    }
    relative(first).map_err(|_| property.expected(FORMS))
}

pub(super) fn max(property: &Property) -> Result<Option<Max>, Error> {
    if property.is_unlimited() {
        return Ok(None);
    }
    if property.value().parse().is_ok_and(|percent: f64| percent > 100.0) {
        property.leave_out("a queue cannot have more than its parent's max");
        return Ok(None);
    }
    match capacity(property)? {
        Capacity::Percent(share) => Ok((share < Ppm::ONE).then_some(Max::Percent(share))),
        Capacity::Amounts(mut amounts) => {
            amounts.retain(|(_, amount)| *amount > 0);
            Ok((!amounts.is_empty()).then_some(Max::Amounts(amounts)))
        }
        Capacity::Weight(_) => Err(property.expected("a percentage or amounts")),
    }
}

fn pairs<'a>(property: &Property, list: &'a str) -> Result<Vec<(&'a str, &'a str)>, Error> {
    let pairs = list
        .split(',')
        .map(|pair| pair.split_once('=').map(|(name, value)| (name.trim(), value.trim())));
    pairs
        .collect::<Option<_>>()
        .ok_or_else(|| property.expected("a list such as memory=1024,vcores=1"))
}

/// Reads `memory=1024,vcores=1`.
pub(super) fn amounts(property: &Property, list: &str) -> Result<Amounts, Error> {
    let amount = |(name, value)| amount(name, value).map_err(|bad| property.refuse(bad));
    pairs(property, list)?.into_iter().map(amount).collect()
}

pub(super) fn amount(name: &str, value: &str) -> Result<(Name, u64), BadValue> {
    let name = units::parse_resource_name(match name {
        "memory-mb" => "memory",
        "vcores" => "cpu",
        "yarn.io/gpu" => "gpu",
        other => other,
    })?;
    let in_mebibytes = name == "memory" && value.ends_with(|c: char| c.is_ascii_digit());
    let amount =
        units::parse_amount(&name, &format!("{value}{}", if in_mebibytes { "Mi" } else { "" }))?;
    Ok((name, amount))
}

/// The first resource of which `amounts` has more than `limit` allows.
pub(super) fn excess<'a>(amounts: &[&Amounts], limit: &'a Amounts) -> Option<&'a str> {
    let sum =
        |name| amounts.iter().filter_map(|one| amount_of(one, name)).fold(0, u64::saturating_add);
    limit.iter().find(|(name, most)| sum(name) > *most).map(|(name, _)| name.as_str())
}

/// A parent, by its path, and its children with their capacities.
pub(super) struct Family<'a> {
    pub properties: &'a Properties<'a>,
    pub path: &'a str,
    pub capacity: &'a Capacity,
    pub children: Vec<(&'a str, Capacity)>,
}

impl Family<'_> {
    /// Refuses what YARN refuses in its default, legacy mode.
    pub fn check(&self) -> Result<(), Error> {
        let mut given = self.children.iter().filter(|(_, capacity)| *capacity != NONE);
        let first = given.next();
        let mode = first.map(|(_, capacity)| discriminant(capacity));
        if let Some((name, _)) = given.find(|(_, capacity)| Some(discriminant(capacity)) != mode) {
            let cause = "YARN does not let siblings mix percentages, weights and amounts";
            return Err(self.properties.refuse(&format!("{}.{name}.capacity", self.path), cause));
        }
        let in_amounts = |capacity: &Capacity| matches!(capacity, Capacity::Amounts(_));
        if self.path != "root"
            && first.is_some_and(|(_, capacity)| in_amounts(capacity)) != in_amounts(self.capacity)
        {
            let cause = "YARN requires amounts of both a queue and its children, or of neither";
            return Err(self.properties.refuse(&format!("{}.capacity", self.path), cause));
        }
        match (first, self.capacity) {
            (Some((_, Capacity::Amounts(_))), Capacity::Amounts(limit)) => {
                self.check_amounts(limit)
            }
            (Some((_, Capacity::Amounts(_) | Capacity::Weight(_))), _) => Ok(()),
            _ => self.check_percentages(),
        }
    }

    fn check_amounts(&self, limit: &Amounts) -> Result<(), Error> {
        let amounts = self.children.iter().filter_map(|(_, capacity)| match capacity {
            Capacity::Amounts(amounts) => Some(amounts),
            _ => None,
        });
        let Some(resource) = excess(&amounts.collect::<Vec<_>>(), limit) else { return Ok(()) };
        let cause = format!("is less {resource} than the capacities of its children add up to");
        Err(self.properties.refuse(&format!("{}.capacity", self.path), cause))
    }

    fn check_percentages(&self) -> Result<(), Error> {
        let Self { properties, path, .. } = *self;
        let zero_allowed =
            properties.flag(&format!("{path}.allow-zero-capacity-sum"))? == Some(true);
        let fault = |sum: Ppm, parent_is_zero: bool| match sum {
            Ppm::ZERO if parent_is_zero || zero_allowed => None,
            _ if sum.0.abs_diff(Ppm::ONE.0) > TOLERANCE => Some("YARN requires 100%"),
            _ if parent_is_zero && !zero_allowed => Some("YARN requires 0% under a queue of 0%"),
            _ => None,
        };
        let sum = self.percent_sum();
        if let Some(rule) = fault(sum, *self.capacity == NONE) {
            let cause =
                format!("the `capacity` of these queues adds up to {}, and {rule}", Percent(sum));
            return Err(properties.refuse(&format!("{path}.queues"), cause));
        }
        for (label, own) in
            properties.between(&format!("{path}.accessible-node-labels."), ".capacity")
        {
            let share = |(name, _): &(&str, _)| {
                let key = format!("{path}.{name}.accessible-node-labels.{label}.capacity");
                properties
                    .peek(&key)
                    .map_or(Some(0), |share| percent(share.value()).ok().map(|share| share.0))
            };
            // Weights and amounts have no sum to keep.
            let Some(sum) = self.children.iter().map(share).sum::<Option<u64>>().map(Ppm) else {
                continue;
            };
            if let Some(rule) = fault(sum, path != "root" && percent(own.value()) == Ok(Ppm::ZERO))
            {
                let sum = Percent(sum);
                return Err(own.refuse(format!(
                    "the children's capacities for this label add up to {sum}, and {rule}"
                )));
            }
        }
        Ok(())
    }

    fn percent_sum(&self) -> Ppm {
        let share = |(_, capacity): &(_, Capacity)| match capacity {
            Capacity::Percent(share) => share.0,
            _ => 0,
        };
        Ppm(self.children.iter().map(share).sum())
    }

    /// Scales down percentages that come to more than 100, which allot would refuse.
    pub fn fit(&mut self) {
        let (sum, path) = (self.percent_sum(), self.path);
        if sum > Ppm::ZERO
            && self.children.iter().any(|(_, share)| matches!(share, Capacity::Amounts(_)))
        {
            self.properties.note(format!(
                "Under {path}, percentages are of the parent's capacity, not of what the amounts leave."
            ));
        }
        if sum <= Ppm::ONE {
            return;
        }
        self.properties.note(format!(
            "The capacities under {path} were scaled from {} to 100%.",
            Percent(sum)
        ));
        for (_, capacity) in &mut self.children {
            if let Capacity::Percent(share) = capacity {
                share.0 = share.0 * Ppm::ONE.0 / sum.0;
            }
        }
    }
}
