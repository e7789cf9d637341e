//! Prints what this machine offers.

fn main() {
    let machine = allot_runner::machine::detect();
    let uuids: Vec<_> = machine.gpus.iter().map(|gpu| gpu.uuid.as_str()).collect();
    println!("hostname={}", machine.hostname);
    println!("cpu_millis={}", machine.cpu_millis);
    println!("memory_bytes={}", machine.memory_bytes);
    println!("gpus={}", uuids.join(","));
}
