package allot.bench.differential;

/** A known difference between the schedulers, which a run can switch off. */
enum Cause {
  /** YARN starts a task for any user who is not yet past their cap. */
  OVERSHOOT("YARN overshoots a user's cap"),
  /** YARN holds users to their share even where room stays idle. */
  HARD_SHARES("YARN's user shares are hard"),
  /** YARN's default calculator looks at memory alone. */
  IGNORED_CPUS("YARN ignores CPUs");

  final String description;

  Cause(String description) {
    this.description = description;
  }
}
