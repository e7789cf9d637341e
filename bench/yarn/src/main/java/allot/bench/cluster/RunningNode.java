package allot.bench.cluster;

import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.net.NodeBase;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.ContainerState;
import org.apache.hadoop.yarn.api.records.ContainerStatus;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.NodeState;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.server.resourcemanager.RMContext;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNodeImpl;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.UpdatedContainerInfo;

/** A node that needs no NodeManager to count as running. Its name is never looked up. */
public final class RunningNode extends RMNodeImpl {
  private List<ContainerStatus> ended = new ArrayList<>();

  RunningNode(String name, Resource size, RMContext context) {
    super(
        NodeId.newInstance(name, 1), context, name, 1, 0, new NodeBase(name, "/rack"),
        size, "");
  }

  @Override
  public NodeState getState() {
    return NodeState.RUNNING;
  }

  /** The node's next heartbeat reports that the container has succeeded. */
  public void end(ContainerId container) {
    ended.add(ContainerStatus.newInstance(container, ContainerState.COMPLETE, "", 0));
  }

  @Override
  public List<UpdatedContainerInfo> pullContainerUpdates() {
    var updates = List.of(new UpdatedContainerInfo(List.of(), ended, List.of()));
    ended = new ArrayList<>();
    return updates;
  }
}
