//! The example configuration.

use crate::{config, queue};

#[test]
fn the_example_configuration_suits_any_machine() {
    let text = include_str!("../../../etc/allot.yaml");
    let example = config(text);
    assert!(queue(&example, "root.default").leaf);
    assert!(example.resources.is_empty() && example.warnings.is_empty());
    assert!(!example.policy.preemption.enabled);

    let uncommented: Vec<_> = (text.lines())
        .map(|line| match line.split_once('#') {
            Some((indent, rest))
                if rest.starts_with(char::is_alphabetic) || rest.starts_with("  -") =>
            {
                format!("{indent}{rest}")
            }
            _ => line.into(),
        })
        .collect();
    assert_eq!(config(&uncommented.join("\n")).policy.mappings.len(), 2);
}
