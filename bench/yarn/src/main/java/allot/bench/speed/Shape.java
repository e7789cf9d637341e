package allot.bench.speed;

import java.util.List;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceInformation;

/**
 * A workload as allot's benchmark writes it. The first {@code live} jobs are submitted at the
 * start, and each that finishes is replaced by the next. The tasks of {@code endless} jobs never
 * end. Where there are such jobs, the others come just before each round of preemption.
 */
record Shape(
    String name,
    List<Amounts> nodes,
    List<String> queues,
    int endsPerOffer,
    long roundMillis,
    int live,
    List<Work> endless,
    List<Work> jobs) {

  record Work(String queue, String user, int tasks, Amounts task) {}

  record Amounts(long mebibytes, int cpus, long gpus) {
    Resource toResource() {
      var resource = Resource.newInstance(mebibytes, cpus);
      if (gpus > 0) {
        resource.setResourceValue(ResourceInformation.GPU_URI, gpus);
      }
      return resource;
    }
  }

  boolean preempts() {
    return !endless.isEmpty();
  }
}
