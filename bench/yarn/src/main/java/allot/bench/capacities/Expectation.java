package allot.bench.capacities;

import allot.bench.cluster.Limits;
import allot.bench.cluster.RefusedException;
import allot.bench.cluster.Size;
import allot.bench.cluster.Yarn;
import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * What YARN makes of one file.
 *
 * @param queues by full path; empty if the file is refused
 * @param culprits the properties for which it is refused, where they are known
 */
record Expectation(Map<String, Limits> queues, List<String> culprits) {
  static final int NODES = 100;
  static final Size NODE = new Size(100 * 1024, 100);

  /** From the file's entry in expected.json. */
  static Expectation recorded(JsonNode entry) {
    var queues = new TreeMap<String, Limits>();
    for (JsonNode queue : entry.path("queues")) {
      var limits = new Limits(size(queue, "min_mb_vcores"), size(queue, "max_mb_vcores"));
      queues.put(queue.required("path").asText(), limits);
    }
    var culprits = new ArrayList<String>();
    entry.path("loads_without").forEach(key -> culprits.add(key.asText()));
    return new Expectation(queues, culprits);
  }

  /** From loading the file into YARN now. */
  static Expectation observed(byte[] xml) {
    try (var yarn = new Yarn(xml)) {
      yarn.addNodes(NODES, NODE);
      return new Expectation(yarn.limits(), List.of());
    } catch (RefusedException refusal) {
      System.out.println("YARN says: " + refusal.getMessage());
      return new Expectation(Map.of(), List.of());
    }
  }

  boolean refused() {
    return queues.isEmpty();
  }

  private static Size size(JsonNode queue, String field) {
    JsonNode pair = queue.required(field);
    return new Size(pair.required(0).asLong(), pair.required(1).asInt());
  }
}
