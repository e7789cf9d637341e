package allot.bench.cluster;

/** Like tasks that one user submits to the leaf with the full path {@code queue}. */
public record Job(String name, String queue, String user, int tasks, Size task) {
  public Job withTasks(int count) {
    return new Job(name, queue, user, count, task);
  }
}
