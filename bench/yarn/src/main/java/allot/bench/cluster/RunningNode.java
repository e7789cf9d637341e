package allot.bench.cluster;

import org.apache.hadoop.net.NodeBase;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.NodeState;
import org.apache.hadoop.yarn.server.resourcemanager.RMContext;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNodeImpl;

/** A node that needs no NodeManager to count as running. Its name is never looked up. */
final class RunningNode extends RMNodeImpl {
  RunningNode(String name, Size size, RMContext context) {
    super(
        NodeId.newInstance(name, 1), context, name, 1, 0, new NodeBase(name, "/rack"),
        size.toResource(), "");
  }

  @Override
  public NodeState getState() {
    return NodeState.RUNNING;
  }
}
