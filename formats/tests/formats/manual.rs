//! The examples that users copy.

use crate::{config, queue};
use allot_formats::job::JobFile;
use allot_formats::workload::Workload;

fn examples(page: &str) -> Vec<&str> {
    page.split("```yaml\n").skip(1).filter_map(|rest| rest.split("```").next()).collect()
}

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

#[test]
fn the_manuals_examples_parse() {
    let configurations = examples(include_str!("../../../docs/configuration.md"));
    assert!(!configurations.is_empty());
    assert!(configurations.into_iter().all(|text| config(text).warnings.is_empty()));
    let [job, workload] = examples(include_str!("../../../docs/files.md"))[..] else { panic!() };
    assert_eq!(JobFile::parse(job, "f").unwrap().commands.len(), 2);
    assert_eq!(Workload::parse(workload, "f").unwrap().jobs.len(), 2);
}
