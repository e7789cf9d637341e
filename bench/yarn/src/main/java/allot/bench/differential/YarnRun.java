package allot.bench.differential;

import allot.bench.cluster.Job;
import allot.bench.cluster.Size;
import allot.bench.cluster.Yarn;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/** Runs a scenario through YARN. */
final class YarnRun {
  /** A reservation may have to be given up before the next placement, which takes a heartbeat. */
  private static final int QUIET_HEARTBEATS = 5;

  /** Puts every user's share far beyond the cluster. Their caps stay as they are. */
  private static final float BOUNDLESS_USER_PERCENT = 1_000_000;

  private YarnRun() {}

  static Outcome outcome(Scenario scenario, Set<Cause> switchedOff) {
    try (var yarn = new Yarn(scenario.xml())) {
      boolean trim = switchedOff.contains(Cause.FALSE_HEADROOM);
      yarn.addNodes(scenario.nodes(), trim ? usablePart(scenario) : scenario.node());
      var submitted = new ArrayList<Job>();
      for (Job job : scenario.jobs()) {
        if (switchedOff.contains(Cause.HARD_SHARES)) {
          yarn.leaf(job.queue()).getUsersManager().setUserLimit(BOUNDLESS_USER_PERCENT);
        }
        yarn.submit(switchedOff.contains(Cause.OVERSHOOT) ? withinCap(scenario, yarn, job) : job);
        submitted.add(job);
        if (submitted.size() >= scenario.together().size()) {
          settle(yarn, submitted);
        }
      }
      return new Outcome(submitted.stream().collect(Collectors.toMap(Job::name, yarn::running)));
    }
  }

  /** A node without the surplus of whichever resource its tasks can never use up. */
  private static Size usablePart(Scenario scenario) {
    Size node = scenario.node();
    Size task = scenario.jobs().stream().map(Job::task).findAny().orElse(node);
    long mebibytesPerCpu = task.mebibytes() / task.cpus();
    int cpus = (int) Math.min(node.cpus(), node.mebibytes() / mebibytesPerCpu);
    return new Size(cpus * mebibytesPerCpu, cpus);
  }

  /** The job without the tasks that would pass its user's cap, by YARN's own figures. */
  private static Job withinCap(Scenario scenario, Yarn yarn, Job job) {
    var leaf = yarn.leaf(job.queue());
    Size capacity = yarn.limits().get(job.queue()).capacity();
    if (leaf.getUserLimitFactor() < 0 || capacity.equals(Size.ZERO)) {
      return job;
    }
    double fitting = (double) capacity.mebibytes() / job.task().mebibytes();
    if (scenario.countsCpus()) {
      fitting = Math.min(fitting, (double) capacity.cpus() / job.task().cpus());
    }
    double factor = leaf.getUserLimitFactor() * leaf.getUserWeights().getByUser(job.user());
    return job.withTasks(Math.min(job.tasks(), (int) (fitting * factor)));
  }

  /** No task ends, so the count only rises and this returns. */
  private static void settle(Yarn yarn, List<Job> jobs) {
    int before = -1;
    for (int quiet = 0; quiet < QUIET_HEARTBEATS; ) {
      yarn.heartbeat();
      int running = jobs.stream().mapToInt(yarn::running).sum();
      quiet = running == before ? quiet + 1 : 0;
      before = running;
    }
  }
}
