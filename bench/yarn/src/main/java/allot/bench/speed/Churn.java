package allot.bench.speed;

import allot.bench.cluster.RunningNode;
import allot.bench.cluster.Yarn;
import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.event.Event;
import org.apache.hadoop.yarn.server.resourcemanager.monitor.capacity.ProportionalCapacityPreemptionPolicy;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptEvent;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptEventType;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainerEventType;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerApplicationAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.ContainerPreemptEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.NodeUpdateSchedulerEvent;

/**
 * The same churn that allot is given: the nodes take turns to end their oldest tasks, a task that
 * is warned ends at once, and a job that finishes is replaced. Handing containers to their masters
 * and launching them is not counted as the scheduler's time.
 */
final class Churn implements AutoCloseable {
  /** In virtual time, each node reports this often. */
  private static final long HEARTBEAT_MILLIS = 1_000;

  /** Pulling these in the usual way would make tokens. */
  private static final VarHandle NEW_CONTAINERS = newContainers();

  private static final class Application {
    private Shape.Work work;
    private boolean endless;
    private int unstarted;
    private int unfinished;
  }

  private record Host(RunningNode node, ArrayDeque<RMContainer> running) {}

  long placements;
  long reservations;
  long preemptions;

  private final Shape shape;
  private final Yarn yarn;
  private final ProportionalCapacityPreemptionPolicy policy;
  private final Map<NodeId, Host> hosts = new LinkedHashMap<>();
  private final List<Host> turns;
  private final Map<ApplicationAttemptId, Application> applications = new HashMap<>();
  private final List<ApplicationAttemptId> served = new ArrayList<>();
  private final List<RMContainer> warned = new ArrayList<>();
  private final List<ApplicationAttemptId> finished = new ArrayList<>();
  private int vacancies;
  private int drawn;
  private long heartbeats;

  /** Submits the shape's jobs and fills its nodes. */
  Churn(Shape shape) throws IOException {
    this.shape = shape;
    yarn = new Yarn(Tuning.site(shape), Tuning.schedulerXml(shape), this::observe);
    for (var node : yarn.addNodes(shape.nodes().stream().map(Shape.Amounts::toResource).toList())) {
      hosts.put(node.getNodeID(), new Host(node, new ArrayDeque<>()));
    }
    turns = List.copyOf(hosts.values());
    var scheduler = yarn.scheduler();
    policy = new ProportionalCapacityPreemptionPolicy();
    policy.init(scheduler.getConfig(), scheduler.getRMContext(), scheduler);
    shape.endless().forEach(work -> submit(work, true));
    vacancies = shape.live();
    submitMissing();
    turns.forEach(this::offer);
  }

  private static VarHandle newContainers() {
    try {
      return MethodHandles.privateLookupIn(
              SchedulerApplicationAttempt.class, MethodHandles.lookup())
          .findVarHandle(SchedulerApplicationAttempt.class, "newlyAllocatedContainers", List.class);
    } catch (ReflectiveOperationException missing) {
      throw new IllegalStateException(missing);
    }
  }

  private void observe(Event<?> event) {
    if (event.getType() == RMAppAttemptEventType.CONTAINER_ALLOCATED) {
      served.add(((RMAppAttemptEvent) event).getApplicationAttemptId());
    } else if (event instanceof ContainerPreemptEvent preempt) {
      warned.add(preempt.getContainer());
    }
  }

  long busyNanos() {
    return yarn.busyNanos();
  }

  /** One node's turn or, where jobs come in waves, all the turns up to a round, and that round. */
  void step() {
    long beats = shape.preempts() ? shape.roundMillis() * turns.size() / HEARTBEAT_MILLIS : 1;
    for (long beat = 0; beat < beats; beat++) {
      heartbeat(turns.get((int) (heartbeats++ % turns.size())));
    }
    submitMissing();
    if (shape.preempts()) {
      preempt();
    }
  }

  private void heartbeat(Host host) {
    int ends = Math.min(shape.endsPerOffer(), host.running.size());
    for (int ended = 0; ended < ends; ended++) {
      RMContainer container = host.running.remove();
      host.node.end(container.getContainerId());
      if (--applications.get(container.getApplicationAttemptId()).unfinished == 0) {
        finished.add(container.getApplicationAttemptId());
      }
    }
    // A full node with nothing to report is spared its heartbeat.
    var room = yarn.scheduler().getNode(host.node.getNodeID()).getUnallocatedResource();
    if (ends > 0 || room.getVirtualCores() > 0) {
      offer(host);
    }
    for (ApplicationAttemptId attempt : finished) {
      applications.remove(attempt);
      yarn.finish(attempt);
      vacancies++;
    }
    finished.clear();
  }

  private void offer(Host host) {
    var node = yarn.scheduler().getNode(host.node.getNodeID());
    RMContainer reserved = node.getReservedContainer();
    yarn.handle(new NodeUpdateSchedulerEvent(host.node));
    if (node.getReservedContainer() != null && node.getReservedContainer() != reserved) {
      reservations++;
    }
    for (ApplicationAttemptId attempt : served) {
      var fresh = (List<?>) NEW_CONTAINERS.get(yarn.scheduler().getApplicationAttempt(attempt));
      fresh.forEach(container -> launch((RMContainer) container, applications.get(attempt)));
      fresh.clear();
    }
    served.clear();
  }

  /** A container that ended before this would be asked for again. */
  private void launch(RMContainer container, Application application) {
    var id = container.getContainerId();
    container.handle(new RMContainerEvent(id, RMContainerEventType.ACQUIRED));
    container.handle(new RMContainerEvent(id, RMContainerEventType.LAUNCHED));
    placements++;
    application.unstarted--;
    if (!application.endless) {
      hosts.get(container.getAllocatedNode()).running.add(container);
    }
  }

  private void preempt() {
    yarn.timed(policy::editSchedule);
    var freed = new LinkedHashSet<NodeId>();
    var victims = new LinkedHashSet<ApplicationAttemptId>();
    for (RMContainer container : warned) {
      Host host = hosts.get(container.getAllocatedNode());
      host.running.remove(container);
      host.node.end(container.getContainerId());
      freed.add(container.getAllocatedNode());
      victims.add(container.getApplicationAttemptId());
      applications.get(container.getApplicationAttemptId()).unstarted++;
      preemptions++;
    }
    warned.clear();
    // The policy would keep them for twice the grace, which here is of real time.
    policy.getToPreemptContainers().clear();
    victims.forEach(this::ask);
    freed.forEach(node -> offer(hosts.get(node)));
  }

  private void submitMissing() {
    for (; vacancies > 0; vacancies--) {
      submit(shape.jobs().get(drawn++ % shape.jobs().size()), false);
    }
  }

  private void submit(Shape.Work work, boolean endless) {
    var application = new Application();
    application.work = work;
    application.endless = endless;
    application.unstarted = work.tasks();
    application.unfinished = work.tasks();
    ApplicationAttemptId attempt = yarn.submit(work.queue(), work.user());
    applications.put(attempt, application);
    ask(attempt);
  }

  private void ask(ApplicationAttemptId attempt) {
    Application application = applications.get(attempt);
    yarn.ask(attempt, application.work.task().toResource(), application.unstarted);
  }

  @Override
  public void close() {
    yarn.close();
  }
}
