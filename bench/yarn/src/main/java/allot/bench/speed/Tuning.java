package allot.bench.speed;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.stream.Collectors;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.api.records.ResourceInformation;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.util.resource.DominantResourceCalculator;
import org.apache.hadoop.yarn.util.resource.ResourceUtils;

/** YARN's configuration for a shape, with every brake on its throughput lifted. */
final class Tuning {
  private static final String CAPACITY = "yarn.scheduler.capacity.";
  private static final String PREEMPTION = "yarn.resourcemanager.monitor.capacity.preemption.";

  private Tuning() {}

  /** Resource types are static, and only a shape that has GPUs is made to pay for a third. */
  static YarnConfiguration site(Shape shape) {
    var site = new YarnConfiguration();
    Shape.Amounts node = shape.nodes().get(0);
    site.setLong(YarnConfiguration.RM_SCHEDULER_MAXIMUM_ALLOCATION_MB, node.mebibytes());
    site.setInt(YarnConfiguration.RM_SCHEDULER_MAXIMUM_ALLOCATION_VCORES, node.cpus());
    if (node.gpus() > 0) {
      site.set(YarnConfiguration.RESOURCE_TYPES, ResourceInformation.GPU_URI);
    }
    ResourceUtils.resetResourceTypes(site);
    site.setBoolean(YarnConfiguration.RM_SCHEDULER_ENABLE_MONITORS, shape.preempts());
    // The driver holds the rounds, so no thread may.
    site.set(YarnConfiguration.RM_SCHEDULER_MONITOR_POLICIES, "");
    site.setFloat(PREEMPTION + "total_preemption_per_round", 1);
    site.setFloat(PREEMPTION + "natural_termination_factor", 1);
    return site;
  }

  static byte[] schedulerXml(Shape shape) throws IOException {
    var xml = new Configuration(false);
    xml.set(CAPACITY + "resource-calculator", DominantResourceCalculator.class.getName());
    xml.setInt(CAPACITY + "maximum-applications", 100_000_000);
    xml.setFloat(CAPACITY + "maximum-am-resource-percent", 1);
    xml.setInt(CAPACITY + "node-locality-delay", -1);
    xml.setInt(CAPACITY + "per-node-heartbeat.maximum-container-assignments", -1);
    xml.setInt(CAPACITY + "per-node-heartbeat.maximum-offswitch-assignments", 1_000);
    boolean shared = shape.jobs().stream().map(Shape.Work::user).distinct().count() > 1;
    var families = shape.queues().stream().collect(Collectors.groupingBy(Tuning::parent));
    families.forEach(
        (parent, children) -> {
          var names = children.stream().map(path -> path.substring(parent.length() + 1));
          xml.set(CAPACITY + parent + ".queues", names.collect(Collectors.joining(",")));
          for (String child : children) {
            xml.setFloat(CAPACITY + child + ".capacity", 100f / children.size());
            xml.setInt(CAPACITY + child + ".user-limit-factor", -1);
            xml.setInt(CAPACITY + child + ".minimum-user-limit-percent", shared ? 1 : 100);
          }
        });
    var bytes = new ByteArrayOutputStream();
    xml.writeXml(bytes);
    return bytes.toByteArray();
  }

  private static String parent(String path) {
    return path.substring(0, path.lastIndexOf('.'));
  }
}
