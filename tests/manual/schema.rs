//! The JSON Schema, as an editor's validator applies it.

use super::settings::{Kind, kind};
use super::{of_language, repository_file};
use crate::harness::*;

#[test]
#[ignore = "needs check-jsonschema; .ci/run runs it"]
fn the_schema_takes_every_example_and_refuses_mistakes() {
    let rig = Rig::new(&repository_file("etc/allot.yaml"));
    rig.write("schema.json", &rig.ok("config schema"));
    rig.write("good/in-force.yaml", &rig.ok("config show"));
    for file in ["etc/allot.yaml", "formats/tests/formats/fixtures/everything.yaml"] {
        rig.write(&format!("good/{}", file.replace('/', "-")), &repository_file(file));
    }
    for example in of_language("yaml").filter(|it| kind(&it.text) == Kind::Configuration) {
        rig.write(
            &format!("good/{}-{}.yaml", example.page.replace('/', "-"), example.line),
            &example.text,
        );
    }
    rig.shell("check-jsonschema --check-metaschema schema.json").ok();
    rig.shell("check-jsonschema --schemafile schema.json good/*").ok();

    let mistakes = [
        "queus: {}",
        "capacity: 10%",
        "queues: {a: {capacity: 70}}",
        "queues: {a.b: {}}",
        "queues: {a: {queues: {b: {ordering: random}}}}",
        "resources: {memory: lots}",
        "stop_grace: soon",
        "mappings: [{user: u1}]",
        "admins: ops",
    ];
    for (at, mistake) in mistakes.iter().enumerate() {
        rig.write(&format!("bad/{at}.yaml"), mistake);
        assert_ne!(rig.allot(&format!("config check bad/{at}.yaml")).status, Some(0));
    }
    let report = rig.shell("check-jsonschema --schemafile schema.json bad/*").stdout;
    for (at, mistake) in mistakes.iter().enumerate() {
        assert!(report.contains(&format!("bad/{at}.yaml::")), "the schema takes {mistake}");
    }
}
