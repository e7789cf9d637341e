package allot.bench.cluster;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.security.NullGroupsMapping;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.ResourceRequest;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.RMContextImpl;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMAppImpl;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNode;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.ContainerUpdates;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.QueueMetrics;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.AbstractLeafQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.AppAddedSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.AppAttemptAddedSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.NodeAddedSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.NodeUpdateSchedulerEvent;

/**
 * The real CapacityScheduler, handed its events directly on the caller's thread. It opens no
 * socket. Hadoop's metrics are static, so only one may be open at a time.
 */
public final class Yarn implements AutoCloseable {
  private static final Priority PRIORITY = Priority.newInstance(0);
  private static final String NO_LABEL = "";

  private final YarnConfiguration site = new YarnConfiguration();
  private final CapacityScheduler scheduler = new CapacityScheduler();
  private final RMContextImpl context;
  private final List<RMNode> nodes = new ArrayList<>();
  private final Map<String, ApplicationAttemptId> attempts = new HashMap<>();

  /** Loads a capacity-scheduler.xml, or throws {@link RefusedException} with YARN's reason. */
  public Yarn(byte[] schedulerXml) {
    DefaultMetricsSystem.setMiniClusterMode(true);
    QueueMetrics.clearQueueMetrics();
    site.set("hadoop.security.group.mapping", NullGroupsMapping.class.getName());
    context = BareContext.create(site, schedulerXml);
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
    for (int added = 0; added < count; added++) {
      var node = new RunningNode("node-" + nodes.size(), size, context);
      nodes.add(node);
      context.getRMNodes().put(node.getNodeID(), node);
      scheduler.handle(new NodeAddedSchedulerEvent(node));
    }
  }

  /** Submits an application whose master takes no room, and asks for all its tasks. */
  public void submit(Job job) {
    var id = ApplicationId.newInstance(1, attempts.size() + 1);
    var attempt = ApplicationAttemptId.newInstance(id, 1);
    attempts.put(job.name(), attempt);
    context.getRMApps().put(id, application(id, job));
    scheduler.handle(new AppAddedSchedulerEvent(id, job.queue(), job.user()));
    scheduler.handle(new AppAttemptAddedSchedulerEvent(attempt, false));
    var asks = List.of(request(job.task(), job.tasks()));
    scheduler.allocate(attempt, asks, null, List.of(), null, null, new ContainerUpdates());
  }

  private RMAppImpl application(ApplicationId id, Job job) {
    var submission =
        ApplicationSubmissionContext.newInstance(
            id, job.name(), job.queue(), PRIORITY, null, true, false, 1, Size.ZERO.toResource());
    var master = List.of(request(Size.ZERO, 1));
    return new RMAppImpl(
        id, context, site, job.name(), job.user(), job.queue(), submission, scheduler, null, 0,
        "bench", Set.of(), master);
  }

  private static ResourceRequest request(Size size, int count) {
    var request =
        ResourceRequest.newInstance(PRIORITY, ResourceRequest.ANY, size.toResource(), count);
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
