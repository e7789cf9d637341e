//! Prints what this machine offers.

fn main() {
    let machine = allot_runner::machine::detect();
    let all: Vec<u32> = (0..).take(machine.gpus.len()).collect();
    println!("hostname={}", machine.hostname);
    println!("cpu_millis={}", machine.cpu_millis);
    println!("memory_bytes={}", machine.memory_bytes);
    println!("gpus={}", machine.visible_devices(&all));
}
