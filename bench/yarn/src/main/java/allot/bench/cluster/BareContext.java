package allot.bench.cluster;

import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.util.function.Consumer;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.LocalConfigurationProvider;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.event.Dispatcher;
import org.apache.hadoop.yarn.event.Event;
import org.apache.hadoop.yarn.event.EventHandler;
import org.apache.hadoop.yarn.server.resourcemanager.RMContextImpl;
import org.apache.hadoop.yarn.server.resourcemanager.ahs.RMApplicationHistoryWriter;
import org.apache.hadoop.yarn.server.resourcemanager.metrics.NoOpSystemMetricPublisher;
import org.apache.hadoop.yarn.server.resourcemanager.nodelabels.RMNodeLabelsManager;
import org.apache.hadoop.yarn.server.resourcemanager.placement.PlacementManager;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMAppEvent;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMAppEventType;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.ContainerAllocationExpirer;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.constraint.AllocationTagsManager;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.constraint.MemoryPlacementConstraintManager;

/** The least of a ResourceManager that its scheduler needs: no servers, stores or tokens. */
final class BareContext {
  private BareContext() {}

  static RMContextImpl create(
      YarnConfiguration site, byte[] schedulerXml, Consumer<Event<?>> observer) {
    var labels = new RMNodeLabelsManager();
    labels.init(site);
    var dispatcher = new Observed(observer);
    var expirer = new ContainerAllocationExpirer(dispatcher);
    var context = new RMContextImpl(dispatcher, expirer, null, null, null, null, null, null, null);
    context.setYarnConfiguration(site);
    context.setNodeLabelManager(labels);
    context.setConfigurationProvider(new OneFile(schedulerXml));
    context.setQueuePlacementManager(new PlacementManager());
    context.setRMApplicationHistoryWriter(new RMApplicationHistoryWriter());
    context.setSystemMetricsPublisher(new NoOpSystemMetricPublisher());
    context.setAllocationTagsManager(new AllocationTagsManager(context));
    context.setPlacementConstraintManager(new MemoryPlacementConstraintManager());
    return context;
  }

  private static final class OneFile extends LocalConfigurationProvider {
    private final byte[] schedulerXml;

    OneFile(byte[] schedulerXml) {
      this.schedulerXml = schedulerXml;
    }

    @Override
    public InputStream getConfigurationInputStream(Configuration site, String name) {
      return name.equals(YarnConfiguration.CS_CONFIGURATION_FILE)
          ? new ByteArrayInputStream(schedulerXml)
          : null;
    }
  }

  /** Shows the scheduler's events to an observer, and lets no job vanish unnoticed. */
  private record Observed(Consumer<Event<?>> observer) implements Dispatcher {
    @Override
    @SuppressWarnings("rawtypes") // Hadoop's signature.
    public EventHandler<Event> getEventHandler() {
      return event -> {
        if (event instanceof RMAppEvent app && app.getType() == RMAppEventType.APP_REJECTED) {
          throw new IllegalStateException(app.getDiagnosticMsg());
        }
        observer.accept(event);
      };
    }

    @Override
    @SuppressWarnings("rawtypes") // Hadoop's signature.
    public void register(Class<? extends Enum> type, EventHandler handler) {}
  }
}
