package allot.bench.differential;

import allot.bench.cluster.Job;
import allot.bench.cluster.Size;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * One cluster and its work. No task ends, and a user has at most one job in a leaf.
 *
 * @param properties of capacity-scheduler.xml, without their prefix
 * @param countsCpus whether those choose the dominant-resource calculator
 * @param queues their full paths, each before its children
 * @param together the jobs that all wait before any task is placed
 * @param latecomers the jobs that follow, each once the scheduler has settled
 */
record Scenario(
    Map<String, String> properties,
    boolean countsCpus,
    List<String> queues,
    int nodes,
    Size node,
    List<Job> together,
    List<Job> latecomers) {

  List<Job> jobs() {
    return Stream.concat(together.stream(), latecomers.stream()).toList();
  }

  List<Job> jobsUnder(String queue) {
    return jobs().stream().filter(job -> (job.queue() + ".").startsWith(queue + ".")).toList();
  }

  Scenario onOneNode() {
    return new Scenario(properties, countsCpus, queues, 1, node.times(nodes), together, latecomers);
  }

  /** It always has a guarantee. */
  String firstLeaf() {
    var leaves = queues.stream().filter(queue -> !properties.containsKey(queue + ".queues"));
    return leaves.findFirst().orElseThrow();
  }

  byte[] xml() {
    var xml = new StringBuilder("<configuration>\n");
    String line = "<property><name>yarn.scheduler.capacity.%s</name><value>%s</value></property>\n";
    properties.forEach((key, value) -> xml.append(line.formatted(key, value)));
    return xml.append("</configuration>\n").toString().getBytes(StandardCharsets.UTF_8);
  }
}
