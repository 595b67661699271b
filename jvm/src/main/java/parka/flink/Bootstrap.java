package parka.flink;

import org.apache.flink.api.common.TaskInfo;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichMapFunction;
import parka.internal.Step;

/** `index_bootstrap`: loads stored keys into its process, where the assigners then find them. */
final class Bootstrap extends RichMapFunction<byte[], byte[]> {
  private static final long serialVersionUID = 1;

  private final SinkSetup setup;
  private transient Step keys;

  Bootstrap(SinkSetup setup) {
    this.setup = setup;
  }

  @Override
  public void open(OpenContext context) {
    TaskInfo task = getRuntimeContext().getTaskInfo();
    keys = setup.table.step("key_state");
    keys.call(
        "load", "index", task.getIndexOfThisSubtask(), "count", task.getNumberOfParallelSubtasks());
  }

  @Override
  public byte[] map(byte[] packet) {
    return packet;
  }

  @Override
  public void close() {
    if (keys != null) keys.close();
  }
}
