package allot.bench.cluster;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** The allot program, run as its users run it. */
public record Allot(Path program) {
  /** Imports a capacity-scheduler.xml, or throws {@link RefusedException} with allot's reason. */
  public void importConfig(Path xml, Path yaml) throws IOException, InterruptedException {
    Files.writeString(yaml, run("config", "import", xml.toString()));
  }

  /** The report of a simulation that is stopped at {@code until}. */
  public JsonNode simulate(Path config, Path workload, String until)
      throws IOException, InterruptedException {
    String report =
        run("simulate", "--config", config.toString(), workload.toString(), "--until", until,
            "--json");
    return new ObjectMapper().readTree(report);
  }

  /** A workload's line for like nodes. */
  public static String nodes(int count, Size size) {
    return "nodes: [{name: node, count: %s, resources: {cpu: %s, memory: %sMi}}]\n"
        .formatted(count, size.cpus(), size.mebibytes());
  }

  private String run(String... arguments) throws IOException, InterruptedException {
    var command = new ArrayList<>(List.of(program.toString()));
    command.addAll(List.of(arguments));
    Path messages = Files.createTempFile("allot", ".stderr");
    try {
      Process process = new ProcessBuilder(command).redirectError(messages.toFile()).start();
      var output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
      if (process.waitFor() != 0) {
        throw new RefusedException(Files.readString(messages).strip());
      }
      return output;
    } finally {
      Files.delete(messages);
    }
  }
}
