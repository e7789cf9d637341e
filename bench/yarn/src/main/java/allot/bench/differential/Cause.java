package allot.bench.differential;

import allot.bench.cluster.Job;

/** A known difference between the schedulers, which a run can switch off. */
enum Cause {
  /** YARN starts a task for any user who is not yet past their cap. */
  OVERSHOOT("YARN overshoots a user's cap"),
  /** YARN holds users to their share even where room stays idle. */
  HARD_SHARES("YARN's user shares are hard"),
  /** YARN's default calculator looks at memory alone. */
  IGNORED_CPUS("YARN ignores CPUs"),
  /** Each leaves its own slivers of nodes, too small for the next task, idle or reserved. */
  PACKING("tasks of two sizes are packed differently"),
  /**
   * YARN's dominant calculator takes headroom in one resource for headroom in both. It proposes a
   * task past a queue's max at every heartbeat, refuses it, and never reaches the queues behind.
   */
  FALSE_HEADROOM("YARN stalls on a queue at its max");

  final String description;

  Cause(String description) {
    this.description = description;
  }

  boolean canAffect(Scenario scenario) {
    return switch (this) {
      case OVERSHOOT, HARD_SHARES -> true;
      case IGNORED_CPUS -> !scenario.countsCpus();
      case FALSE_HEADROOM -> scenario.countsCpus();
      case PACKING -> scenario.jobs().stream().map(Job::task).distinct().count() > 1;
    };
  }
}
