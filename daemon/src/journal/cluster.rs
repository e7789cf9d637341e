//! A journal stays with one kind of cluster. Otherwise real jobs would be reported as done without
//! having run, or commands that were never meant to run would.

use super::Writer;
use anyhow::{Result, ensure};

impl Writer {
    /// The first call on a journal decides.
    pub fn keep_to_cluster(&self, kind: &str) -> Result<()> {
        let db = self.db.lock();
        db.execute(
            "INSERT INTO cluster SELECT ? WHERE NOT EXISTS (SELECT 1 FROM cluster)",
            [kind],
        )?;
        let first: String = db.query_row("SELECT kind FROM cluster", [], |row| row.get(0))?;
        ensure!(
            first == kind,
            "it belongs to a {first} cluster, and the configuration asks for a {kind} one; choose another folder with --state-dir"
        );
        Ok(())
    }
}
