package parka.flink;

import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.ChainingStrategy;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import parka.internal.Step;

/** A bulk insert's sorter. It sends on all its rows before each barrier. */
final class SortOperator extends AbstractStreamOperator<byte[]>
    implements OneInputStreamOperator<byte[], byte[]>, BoundedOneInput {
  private static final long serialVersionUID = 1;

  private final SinkSetup setup;
  private final boolean byKey;
  private transient Step gather;
  private transient String ticket;

  SortOperator(SinkSetup setup, boolean byKey) {
    this.setup = setup;
    this.byKey = byKey;
    setChainingStrategy(ChainingStrategy.ALWAYS);
  }

  @Override
  public void open() {
    ticket = setup.plan().text("ticket");
    gather = setup.table.step("gather");
  }

  @Override
  public void processElement(StreamRecord<byte[]> packet) {
    gather.push(packet.getValue());
  }

  @Override
  public void prepareSnapshotPreBarrier(long checkpoint) {
    endInput();
  }

  @Override
  public void endInput() {
    gather.call("sort", "ticket", ticket, "by_key", byKey);
    gather.drain(packet -> output.collect(new StreamRecord<>(packet)));
  }

  @Override
  public void close() {
    if (gather != null) gather.close();
  }
}
