//! What is generated for shells and `man`, and the Debian package, unpacked and never installed.
//! `systemd/check.sh` installs it, in a virtual machine.

use crate::harness::*;
use crate::manual::REPOSITORY;

#[test]
fn completions_and_man_pages_have_the_flags_of_each_verb() {
    let rig = Rig::stopped(ONE_CPU);
    for shell in ["bash", "zsh", "fish"] {
        assert_contains(
            &rig.ok(&format!("completions {shell}")),
            &["submit", "no-output", "import"],
        );
    }
    rig.ok("man pages");
    assert_contains(&rig.read("pages/allot.1"), &[r"allot\-submit(1)"]);
    assert_contains(&rig.read("pages/allot-submit.1"), &[r"\-\-memory", r"\-\-state\-dir"]);
    assert_contains(&rig.read("pages/allot-config-check.1"), &["allot config check"]);
    rig.allot("man /dev/null/pages").fails(&["cannot write to /dev/null/pages"]);
}

#[test]
#[ignore = "needs debhelper, lintian and the plugins that `cargo test` builds; .ci/run runs it"]
fn the_package_is_clean_and_its_files_work_together() {
    let mut rig = Rig::stopped(ONE_CPU);
    let built = rig.path("built");
    std::fs::create_dir(&built).unwrap();
    for plugin in ["jsonl", "otlp"] {
        allot_sink_fixtures::install(plugin, &built, plugin);
    }
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_allot"), built.join("allot")).unwrap();
    let client = env!("CARGO_BIN_EXE_allot-kubernetes");
    std::os::unix::fs::symlink(client, built.join("allot-kubernetes")).unwrap();
    // It keeps this process's environment, which cargo needs, and is too slow for the rig's patience.
    let run = |script: &str| {
        let mut shell = std::process::Command::new("sh");
        shell.args(["-ec", script, REPOSITORY]).current_dir(rig.path(""));
        shell.env("CARGO_TARGET_DIR", rig.path("")).env("DPKG_DEB_COMPRESSOR_LEVEL", "0");
        let output = shell.output().unwrap();
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(output.status.success(), "{text}");
        text
    };
    run(r#"dpkg-deb --raw-extract "$("$0"/packaging/build-deb built)" root"#);
    run("lintian --fail-on error,warning debian/*.deb");
    assert_eq!(rig.read("root/DEBIAN/conffiles"), "/etc/allot/allot.yaml\n");
    let completed = run(r#"bash -c '. root/usr/share/bash-completion/completions/allot
        COMP_WORDS=(allot submit --mem) COMP_CWORD=2; _allot allot --mem submit; echo $COMPREPLY'"#);
    assert_eq!(completed, "--memory\n");

    let installed = rig.read("root/etc/allot/allot.yaml").replace(": /usr/", ": ../../root/usr/");
    rig.write(Rig::CONFIG, &installed);
    let mut serve = std::process::Command::new(rig.path("root/usr/bin/allot"));
    serve.args(Rig::SERVE.split(' ')).current_dir(rig.path(""));
    rig.start_as(serve.env("ALLOT_STATE_DIR", rig.path("state")));
    rig.await_sink("otlp", json!({"state": "disabled"}));
    assert_eq!(rig.ok("run -- echo hello"), "hello\n");
    rig.reload(&installed.replace("jsonl: {enabled: false}", "jsonl: {enabled: true}")).ok();
    rig.await_file("state/events.jsonl", "job_finished");

    let mut pods = Rig::stopped("cluster: kubernetes\nkubernetes: {kubeconfig: missing}");
    pods.start_as(pods.program(&rig.path("root/usr/bin/allot")).args(Rig::SERVE.split(' ')));
    pods.daemon().await_stderr("failed to read kubeconfig");
}
