import java.io.Serializable;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.apache.flink.streaming.api.graph.StreamNode;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.operators.SimpleOperatorFactory;
import org.apache.flink.streaming.api.operators.StreamOperator;

/** Stands around the committer, and loses or breaks what Flink tells it. */
public final class FlinkFaults implements InvocationHandler, Serializable {
  private static final long serialVersionUID = 1;
  /** The cluster is in this process, so the counts outlive a restart of the job. */
  static final AtomicInteger NOTICES = new AtomicInteger();
  static final AtomicInteger SNAPSHOTS = new AtomicInteger();
  static final AtomicInteger FAILURES = new AtomicInteger();

  private final StreamOperator<?> committer;
  private final boolean losesAll;

  private FlinkFaults(StreamOperator<?> committer, boolean losesAll) {
    this.committer = committer;
    this.losesAll = losesAll;
  }

  @SuppressWarnings("deprecation") // The operator is set up through that interface.
  public static void inject(StreamGraph graph, boolean losesAll)
      throws ReflectiveOperationException {
    NOTICES.set(0);
    SNAPSHOTS.set(0);
    FAILURES.set(0);
    for (StreamNode node : graph.getStreamNodes()) {
      if (!node.getOperatorName().equals("commit")) continue;
      Class<?>[] faces = {OneInputStreamOperator.class, BoundedOneInput.class,
          org.apache.flink.streaming.api.operators.SetupableStreamOperator.class};
      Object proxy = Proxy.newProxyInstance(
          FlinkFaults.class.getClassLoader(), faces, new FlinkFaults(node.getOperator(), losesAll));
      Field factory = StreamNode.class.getDeclaredField("operatorFactory");
      factory.setAccessible(true);
      factory.set(node, SimpleOperatorFactory.of((StreamOperator<?>) proxy));
    }
  }

  public static int failures() {
    return FAILURES.get();
  }

  public static void fail(String where) {
    FAILURES.incrementAndGet();
    throw new IllegalStateException("injected: " + where);
  }

  @Override
  public Object invoke(Object proxy, Method method, Object[] arguments) throws Throwable {
    if (method.getName().equals("notifyCheckpointComplete")) {
      int notice = NOTICES.incrementAndGet();
      if (losesAll || notice == 2 || notice == 3 || notice == 9) return null;
      if (notice == 5 || notice == 10) fail("between a checkpoint and its commit");
    }
    try {
      Object result = method.invoke(committer, arguments);
      if (!losesAll && method.getName().equals("snapshotState")
          && SNAPSHOTS.incrementAndGet() == 7) {
        fail("after preparing, before the checkpoint");
      }
      return result;
    } catch (InvocationTargetException thrown) {
      throw thrown.getCause();
    }
  }
}
