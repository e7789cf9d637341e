//! An executable of its own, so that its TLS and HTTP cost `allot` no memory and no time to start.

fn main() -> std::process::ExitCode {
    allot_kubernetes_client::main()
}
