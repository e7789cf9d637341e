package allot.bench.cluster;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.security.NullGroupsMapping;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceRequest;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.event.Event;
import org.apache.hadoop.yarn.server.resourcemanager.RMContextImpl;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMAppImpl;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMAppState;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptState;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.ContainerUpdates;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.QueueMetrics;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.AbstractLeafQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.common.fica.FiCaSchedulerNode;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.AppAddedSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.AppAttemptAddedSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.AppAttemptRemovedSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.AppRemovedSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.NodeAddedSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.NodeUpdateSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.SchedulerEvent;

/**
 * The real CapacityScheduler, handed its events directly on the caller's thread. It opens no
 * socket. Hadoop's metrics are static, so only one may be open at a time.
 */
public final class Yarn implements AutoCloseable {
  private static final Priority PRIORITY = Priority.newInstance(0);
  private static final String NO_LABEL = "";

  private final YarnConfiguration site;
  private final CapacityScheduler scheduler = new CapacityScheduler();
  private final RMContextImpl context;
  private final List<RunningNode> nodes = new ArrayList<>();
  private final Map<String, ApplicationAttemptId> attempts = new HashMap<>();
  private int applications;
  private long busyNanos;

  /** Loads a capacity-scheduler.xml, or throws {@link RefusedException} with YARN's reason. */
  public Yarn(byte[] schedulerXml) {
    this(new YarnConfiguration(), schedulerXml, event -> {});
  }

  /** The same with a yarn-site.xml. The observer is shown what the scheduler tells others. */
  public Yarn(YarnConfiguration site, byte[] schedulerXml, Consumer<Event<?>> observer) {
    this.site = site;
    DefaultMetricsSystem.setMiniClusterMode(true);
    QueueMetrics.clearQueueMetrics();
    site.set("hadoop.security.group.mapping", NullGroupsMapping.class.getName());
    context = BareContext.create(site, schedulerXml, observer);
    context.setScheduler(scheduler);
    scheduler.setConf(site);
    scheduler.setRMContext(context);
    try {
      scheduler.init(site);
    } catch (RuntimeException refusal) {
      Throwable cause = refusal;
      while (cause.getCause() != null) {
        cause = cause.getCause();
      }
      throw new RefusedException(cause.toString());
    }
  }

  /** Adds like nodes, all in one rack. */
  public void addNodes(int count, Size size) {
    addNodes(Stream.generate(size::toResource).limit(count).toList());
  }

  /** Only the last is announced, because each announcement works out every queue's limits anew. */
  public List<RunningNode> addNodes(List<Resource> sizes) {
    int last = nodes.size() + sizes.size();
    for (Resource size : sizes) {
      var node = new RunningNode("node-" + nodes.size(), size, context);
      nodes.add(node);
      context.getRMNodes().put(node.getNodeID(), node);
      if (nodes.size() == last) {
        scheduler.handle(new NodeAddedSchedulerEvent(node));
      } else {
        scheduler.getNodeTracker().addNode(new FiCaSchedulerNode(node, false));
        context.getNodeLabelManager().activateNode(node.getNodeID(), size);
      }
    }
    return nodes;
  }

  /** Submits an application and asks for all its tasks. */
  public void submit(Job job) {
    var attempt = submit(job.queue(), job.user());
    attempts.put(job.name(), attempt);
    ask(attempt, job.task().toResource(), job.tasks());
  }

  /** Submits an application whose master takes no room. */
  public ApplicationAttemptId submit(String queue, String user) {
    var id = ApplicationId.newInstance(1, ++applications);
    var attempt = ApplicationAttemptId.newInstance(id, 1);
    context.getRMApps().put(id, application(id, queue, user));
    handle(new AppAddedSchedulerEvent(id, queue, user));
    handle(new AppAttemptAddedSchedulerEvent(attempt, false));
    return attempt;
  }

  /** Says how many more containers the application wants. */
  public void ask(ApplicationAttemptId attempt, Resource size, int count) {
    var asks = List.of(request(size, count));
    var updates = new ContainerUpdates();
    timed(() -> scheduler.allocate(attempt, asks, null, List.of(), null, null, updates));
  }

  /** Removes an application that has no container left. */
  public void finish(ApplicationAttemptId attempt) {
    handle(new AppAttemptRemovedSchedulerEvent(attempt, RMAppAttemptState.FINISHED, false));
    handle(new AppRemovedSchedulerEvent(attempt.getApplicationId(), RMAppState.FINISHED));
    context.getRMApps().remove(attempt.getApplicationId());
  }

  public void handle(SchedulerEvent event) {
    timed(() -> scheduler.handle(event));
  }

  /** Counts the work's time as the scheduler's. */
  public void timed(Runnable work) {
    long began = System.nanoTime();
    work.run();
    busyNanos += System.nanoTime() - began;
  }

  public long busyNanos() {
    return busyNanos;
  }

  public CapacityScheduler scheduler() {
    return scheduler;
  }

  private RMAppImpl application(ApplicationId id, String queue, String user) {
    var submission =
        ApplicationSubmissionContext.newInstance(
            id, "job", queue, PRIORITY, null, true, false, 1, Size.ZERO.toResource());
    var master = List.of(request(Size.ZERO.toResource(), 1));
    return new RMAppImpl(
        id, context, site, "job", user, queue, submission, scheduler, null, 0,
        "bench", Set.of(), master);
  }

  private static ResourceRequest request(Resource size, int count) {
    var request = ResourceRequest.newInstance(PRIORITY, ResourceRequest.ANY, size, count);
    request.setNodeLabelExpression(NO_LABEL);
    return request;
  }

  /** Sends one heartbeat from each node. */
  public void heartbeat() {
    nodes.forEach(node -> scheduler.handle(new NodeUpdateSchedulerEvent(node)));
  }

  /** How many containers the job has, not counting reservations. */
  public int running(Job job) {
    return scheduler.getApplicationAttempt(attempts.get(job.name())).getLiveContainers().size();
  }

  /** The effective guarantee and maximum of every queue, by full path. */
  public Map<String, Limits> limits() {
    var limits = new TreeMap<String, Limits>();
    for (CSQueue queue : scheduler.getCapacitySchedulerQueueManager().getQueues().values()) {
      Size capacity = Size.of(queue.getEffectiveCapacity(NO_LABEL));
      Size max = Size.of(queue.getEffectiveMaxCapacity(NO_LABEL));
      limits.put(queue.getQueuePath(), new Limits(capacity, max));
    }
    return limits;
  }

  public AbstractLeafQueue leaf(String path) {
    return (AbstractLeafQueue) scheduler.getQueue(path);
  }

  @Override
  public void close() {
    scheduler.stop();
    context.getNodeLabelManager().stop();
  }
}
