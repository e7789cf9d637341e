package allot.bench.cluster;

import org.apache.hadoop.yarn.api.records.Resource;

/** An amount of memory and CPUs, in YARN's units. */
public record Size(long mebibytes, int cpus) {
  public static final Size ZERO = new Size(0, 0);

  static Size of(Resource resource) {
    return new Size(resource.getMemorySize(), resource.getVirtualCores());
  }

  Resource toResource() {
    return Resource.newInstance(mebibytes, cpus);
  }

  public Size times(int count) {
    return new Size(mebibytes * count, cpus * count);
  }
}
