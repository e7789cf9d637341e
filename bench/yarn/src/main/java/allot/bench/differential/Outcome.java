package allot.bench.differential;

import allot.bench.cluster.Job;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** How many tasks of each job run, by its name, once a scheduler has settled. */
record Outcome(Map<String, Integer> running) {
  /** A queue whose memory in use differs by more than one task for each user in each leaf. */
  record Gap(String queue, long yarn, long allot, long tolerance) {
    @Override
    public String toString() {
      return "%s uses %s MiB in YARN and %s in allot; %s is tolerated"
          .formatted(queue, yarn, allot, tolerance);
    }
  }

  /** A scenario's tasks all have one ratio of CPUs to memory, so memory speaks for both. */
  static List<Gap> gaps(Scenario scenario, Outcome yarn, Outcome allot) {
    var gaps = new ArrayList<Gap>();
    for (String queue : scenario.queues()) {
      List<Job> jobs = scenario.jobsUnder(queue);
      long tolerance = jobs.stream().mapToLong(job -> job.task().mebibytes()).sum();
      if (Math.abs(yarn.memory(jobs) - allot.memory(jobs)) > tolerance) {
        gaps.add(new Gap(queue, yarn.memory(jobs), allot.memory(jobs), tolerance));
      }
    }
    return gaps;
  }

  private long memory(List<Job> jobs) {
    return jobs.stream().mapToLong(job -> running.get(job.name()) * job.task().mebibytes()).sum();
  }
}
