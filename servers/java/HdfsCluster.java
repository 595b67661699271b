import java.io.File;
import java.io.IOException;
import org.apache.commons.io.FileUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.ha.HAServiceProtocol.RequestSource;
import org.apache.hadoop.ha.HAServiceProtocol.StateChangeRequestInfo;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.server.datanode.DataNode;
import org.apache.hadoop.hdfs.server.namenode.EditLogFileOutputStream;
import org.apache.hadoop.hdfs.server.namenode.NameNode;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;

/**
 * Two name nodes and a data node in one JVM, which starts three times faster than three do. The
 * orders are `activate N`, `stop N` and `start N`, for name node 0 or 1.
 */
public final class HdfsCluster {
  private static final StateChangeRequestInfo BY_USER =
      new StateChangeRequestInfo(RequestSource.REQUEST_BY_USER);
  private final NameNode[] nodes = new NameNode[2];

  private static Configuration settingsOf(int node) {
    Configuration settings = new HdfsConfiguration();
    settings.set("dfs.ha.namenode.id", "nn" + node);
    settings.set("dfs.namenode.name.dir", new File("name" + node).toURI().toString());
    return settings;
  }

  private void start(int node) throws IOException {
    nodes[node] = new NameNode(settingsOf(node));
  }

  private void stop(int node) {
    nodes[node].stop();
    nodes[node] = null;
  }

  private void activate(int node) throws IOException, InterruptedException {
    NameNode other = nodes[1 - node];
    if (other != null && other.isActiveState()) {
      other.getRpcServer().transitionToStandby(BY_USER);
    }
    nodes[node].getRpcServer().transitionToActive(BY_USER);
    while (nodes[node].isInSafeMode() || nodes[node].getNamesystem().getNumLiveDataNodes() == 0) {
      Thread.sleep(50);
    }
  }

  private Orders.Handler startAll() throws IOException, InterruptedException {
    DefaultMetricsSystem.setMiniClusterMode(true);
    EditLogFileOutputStream.setShouldSkipFsyncForTesting(true);
    NameNode.format(settingsOf(0));
    FileUtils.copyDirectory(new File("name0"), new File("name1"));
    start(0);
    start(1);
    DataNode.createDataNode(null, new HdfsConfiguration());
    activate(0);
    return (order, words) -> {
      switch (order) {
        case "activate" -> activate(words.nextInt());
        case "start" -> start(words.nextInt());
        case "stop" -> stop(words.nextInt());
        default -> throw new IllegalArgumentException("unknown order");
      }
    };
  }

  public static void main(String[] arguments) {
    Orders.serve(new HdfsCluster()::startAll);
  }
}
