package allot.bench.differential;

import allot.bench.cluster.Allot;
import allot.bench.cluster.Job;
import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Set;

/** Runs a scenario through allot, and leaves its files in a folder to be run again by hand. */
final class AllotRun {
  private final Allot allot;
  private final Path folder;
  private final Path config;

  AllotRun(Allot allot, byte[] xml, Path folder) throws IOException, InterruptedException {
    this.allot = allot;
    this.folder = Files.createDirectories(folder);
    config = folder.resolve("allot.yaml");
    allot.importConfig(Files.write(folder.resolve("capacity-scheduler.xml"), xml), config);
  }

  Outcome outcome(Scenario scenario, Set<Cause> switchedOff)
      throws IOException, InterruptedException {
    Path workload = folder.resolve(switchedOff.isEmpty() ? "workload.yaml" : "experiment.yaml");
    Files.writeString(workload, workload(scenario, switchedOff.contains(Cause.IGNORED_CPUS)));
    var running = new HashMap<String, Integer>();
    for (JsonNode job : allot.simulate(config, workload, "30s").required("jobs")) {
      running.put(job.required("name").asText(), job.required("running").asInt());
    }
    return new Outcome(running);
  }

  /** allot places after each submission, so jobs wait together only behind a short first one. */
  private static String workload(Scenario scenario, boolean ignoreCpus) {
    var text = new StringBuilder(Allot.nodes(scenario.nodes(), scenario.node()) + "jobs:\n");
    text.append(
        "  - {name: gate, queue: %s, cpu: 1m, duration: 1s}\n".formatted(scenario.firstLeaf()));
    scenario.together().forEach(job -> text.append(line(job, "after: gate", ignoreCpus)));
    scenario.latecomers().forEach(job -> text.append(line(job, "at: 2s", ignoreCpus)));
    return text.toString();
  }

  private static String line(Job job, String arrival, boolean ignoreCpus) {
    // A thousandth of a CPU is never a task's dominant resource.
    String cpu = ignoreCpus ? "1m" : "" + job.task().cpus();
    return "  - {name: %s, %s, queue: %s, user: %s, tasks: %s, cpu: %s, memory: %sMi, duration: 1h}"
            .formatted(
                job.name(), arrival, job.queue(), job.user(), job.tasks(), cpu,
                job.task().mebibytes())
        + "\n";
  }
}
