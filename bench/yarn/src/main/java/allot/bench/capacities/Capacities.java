package allot.bench.capacities;

import allot.bench.cluster.Allot;
import allot.bench.cluster.Limits;
import allot.bench.cluster.RefusedException;
import allot.bench.cluster.Size;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeSet;

/**
 * Checks that each capacity-scheduler.xml in a folder gives allot the capacities and maxima that it
 * gives YARN, or is refused by both. YARN's side comes from the folder's expected.json where that
 * has the file, and otherwise from loading it.
 */
public final class Capacities {
  private static final double MEBIBYTE = 1 << 20;

  private final Allot allot;
  private final Path config;
  private final Path workload;

  private Capacities(Allot allot, Path scratch) throws IOException {
    this.allot = allot;
    config = Files.createDirectories(scratch).resolve("allot.yaml");
    workload = scratch.resolve("workload.yaml");
    Files.writeString(workload, Allot.nodes(Expectation.NODES, Expectation.NODE) + "jobs: []\n");
  }

  /** Takes the allot program, a scratch folder, and the folder to check. */
  public static void main(String[] arguments) throws IOException, InterruptedException {
    var check = new Capacities(new Allot(Path.of(arguments[0])), Path.of(arguments[1]));
    Path record = Path.of(arguments[2], "expected.json");
    var json = new ObjectMapper();
    JsonNode recorded = Files.exists(record) ? json.readTree(record.toFile()) : json.nullNode();
    List<Path> files = xmlFiles(Path.of(arguments[2]));
    int agreeing = 0;
    for (Path file : files) {
      String name = file.getFileName().toString();
      Expectation yarn =
          recorded.has(name)
              ? Expectation.recorded(recorded.get(name))
              : Expectation.observed(Files.readAllBytes(file));
      List<String> faults = check.faults(file, yarn);
      String agreement = yarn.refused() ? "both refuse it" : yarn.queues().size() + " queues agree";
      System.out.println(name + ": " + (faults.isEmpty() ? agreement : "DIFFERS"));
      faults.forEach(fault -> System.out.println("    " + fault));
      agreeing += faults.isEmpty() ? 1 : 0;
    }
    System.out.printf("%n%d of %d files agree%n", agreeing, files.size());
    System.exit(agreeing > 0 && agreeing == files.size() ? 0 : 1);
  }

  private static List<Path> xmlFiles(Path folder) throws IOException {
    try (var entries = Files.list(folder)) {
      return entries.filter(file -> file.toString().endsWith(".xml")).sorted().toList();
    }
  }

  private List<String> faults(Path xml, Expectation yarn) throws IOException, InterruptedException {
    try {
      allot.importConfig(xml, config);
    } catch (RefusedException refusal) {
      String message = refusal.getMessage();
      boolean sameCause =
          yarn.culprits().isEmpty() || yarn.culprits().stream().anyMatch(message::contains);
      return yarn.refused() && sameCause ? List.of() : List.of("allot says: " + message);
    }
    if (yarn.refused()) {
      return List.of("only YARN refuses it");
    }
    var faults = new ArrayList<String>();
    var unseen = new TreeSet<>(yarn.queues().keySet());
    for (JsonNode queue : allot.simulate(config, workload, "1s").required("queues")) {
      String path = queue.required("path").asText();
      Limits limits = yarn.queues().get(path);
      if (!unseen.remove(path)) {
        faults.add(path + " is only in allot");
      } else if (!close(limits.capacity(), queue.required("capacity"))
          || !close(limits.max(), queue.required("max"))) {
        faults.add(
            "%s has %s in YARN, and capacity %s and max %s in allot"
                .formatted(path, limits, queue.get("capacity"), queue.get("max")));
      }
    }
    unseen.forEach(path -> faults.add(path + " is only in YARN"));
    return faults;
  }

  /** YARN multiplies 32-bit floats and keeps whole units, so it may be one unit off. */
  private static boolean close(Size yarn, JsonNode allot) {
    return Math.abs(allot.path("memory").asDouble() / MEBIBYTE - yarn.mebibytes()) <= 1
        && Math.abs(allot.path("cpu").asDouble() - yarn.cpus()) <= 1;
  }
}
