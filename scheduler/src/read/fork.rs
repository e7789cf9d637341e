use crate::Scheduler;

impl Scheduler {
    /// A copy to read or to try things on, on any thread. The two share their jobs and accounts until
    /// either changes them, so it costs little however many there are.
    pub fn fork(&self) -> Self {
        let mut fork = self.clone();
        fork.drain_events();
        fork
    }
}
