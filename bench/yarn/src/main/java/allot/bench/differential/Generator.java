package allot.bench.differential;

import allot.bench.cluster.Job;
import allot.bench.cluster.Size;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.SplittableRandom;
import org.apache.hadoop.yarn.util.resource.DominantResourceCalculator;

/** Draws a scenario from a seed. */
final class Generator {
  private static final int MAX_DEPTH = 3;
  private static final List<String> USERS = List.of("u1", "u2", "u3", "u4", "u5");

  private final Random random;
  private final Map<String, String> properties = new LinkedHashMap<>();
  private final List<String> queues = new ArrayList<>();
  private final List<Job> jobs = new ArrayList<>();
  private final int nodes;
  private final Size node;
  private final boolean countsCpus;
  private final List<Size> taskSizes;

  private Generator(long seed) {
    // Random's first draws from neighbouring seeds are nearly the same.
    random = new Random(new SplittableRandom(seed).nextLong());
    nodes = between(10, 40);
    int gibibytes = oneOf(32, 48, 64);
    node = new Size(gibibytes * 1024L, gibibytes * oneOf(1, 2, 2, 4) / 2);
    countsCpus = chance(50);
    var small = new Size(1024L * oneOf(1, 1, 2), 1);
    taskSizes = chance(50) ? List.of(small) : List.of(small, small.times(2));
  }

  static Scenario scenario(long seed) {
    return new Generator(seed).draw();
  }

  private Scenario draw() {
    if (countsCpus) {
      properties.put("resource-calculator", DominantResourceCalculator.class.getName());
    }
    // By default a queue of 0% would reject every job.
    properties.put("global-queue-max-application", "10000");
    parent("root", 1, 1.0);
    Collections.shuffle(jobs, random);
    int split = chance(70) ? jobs.size() : between(0, jobs.size());
    List<Job> together = jobs.subList(0, split);
    List<Job> latecomers = jobs.subList(split, jobs.size());
    return new Scenario(properties, countsCpus, queues, nodes, node, together, latecomers);
  }

  private void parent(String path, int depth, double ofCluster) {
    queues.add(path);
    var names = List.of("a", "b", "c", "d").subList(0, between(2, 4));
    properties.put(path + ".queues", String.join(",", names));
    boolean byWeight = chance(20);
    boolean byPriority = chance(15);
    properties.put(path + ".ordering-policy", byPriority ? "priority-utilization" : "utilization");
    int[] percents = percents(names.size(), !byWeight && chance(10));
    for (int at = 0; at < names.size(); at++) {
      String child = path + "." + names.get(at);
      int percent = percents[at];
      properties.put(child + ".capacity", percent + (byWeight ? "w" : ""));
      if (chance(40)) {
        properties.put(child + ".maximum-capacity", "" + between(Math.max(percent, 10), 100));
      }
      if (byPriority) {
        properties.put(child + ".priority", "" + between(0, 2));
      }
      if (percent > 0 && depth < MAX_DEPTH && chance(40 / depth)) {
        parent(child, depth + 1, ofCluster * percent / 100);
      } else {
        leaf(child, ofCluster * percent / 100);
      }
    }
  }

  /** Whole percentages that add up to 100. */
  private int[] percents(int count, boolean lastIsZero) {
    int[] parts = random.ints(count, 2, 12).toArray();
    if (lastIsZero) {
      parts[count - 1] = 0;
    }
    int sum = Arrays.stream(parts).sum();
    int[] percents = Arrays.stream(parts).map(part -> part * 100 / sum).toArray();
    percents[0] += 100 - Arrays.stream(percents).sum();
    return percents;
  }

  private void leaf(String path, double ofCluster) {
    queues.add(path);
    int userPercent = oneOf(100, 100, 100, 50, 25, 10);
    properties.put(path + ".minimum-user-limit-percent", "" + userPercent);
    properties.put(path + ".user-limit-factor", oneOf("0.5", "1", "1", "1.5", "2", "4", "-1"));
    properties.put(path + ".ordering-policy", oneOf("fifo", "fifo", "fair"));
    var users = new ArrayList<>(USERS);
    Collections.shuffle(users, random);
    for (String user : users.subList(0, chance(15) ? 0 : between(1, 4))) {
      if (chance(10)) {
        // YARN refuses a weight above 100 divided by the percentage.
        String weight = userPercent <= 50 ? oneOf("0.5", "2") : "0.5";
        properties.put(path + ".user-settings." + user + ".weight", weight);
      }
      Size task = taskSizes.get(random.nextInt(taskSizes.size()));
      double fitting = Math.max(ofCluster, 0.05) * nodes * node.mebibytes() / task.mebibytes();
      int tasks = 1 + (int) (fitting * oneOf(0.3, 1.0, 3.0) * random.nextDouble());
      jobs.add(new Job(path + "-" + user, path, user, tasks, task));
    }
  }

  private boolean chance(int percent) {
    return random.nextInt(100) < percent;
  }

  private int between(int least, int most) {
    return least + random.nextInt(most - least + 1);
  }

  @SafeVarargs
  private <T> T oneOf(T... choices) {
    return choices[random.nextInt(choices.length)];
  }
}
