package parka.flink;

import java.util.stream.IntStream;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.runtime.operators.coordination.CoordinationResponse;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.operators.collect.CollectCoordinationResponse;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.util.SerializedValue;
import parka.ParkaException;
import parka.internal.Step;

/**
 * The first operator that needs the instant: `bucket_assigner`, or the writer where nothing is
 * assigned. At a barrier it sends on the ticket with assigned packets or with a report. While the
 * previous instant is uncommitted, the rows wait in Flink's state for the next barrier.
 */
final class GatherOperator extends AbstractStreamOperator<Tuple2<String, byte[]>>
    implements OneInputStreamOperator<byte[], Tuple2<String, byte[]>>, BoundedOneInput {
  /** Keyed state is divided by these, so its number can never change. */
  static final int SHARDS = 128;
  private static final long serialVersionUID = 1;
  private static final ListStateDescriptor<byte[]> WAITING =
      new ListStateDescriptor<>("waiting packets", BytePrimitiveArraySerializer.INSTANCE);

  private final SinkSetup setup;
  /** 0 if it writes by itself. */
  private final int writers;
  private final boolean isKeyed;
  private transient ListState<byte[]> waiting;
  private transient Step gather;
  private transient boolean hasRows;
  private transient long lastCheckpoint;

  GatherOperator(SinkSetup setup, int writers, boolean isKeyed) {
    this.setup = setup;
    this.writers = writers;
    this.isKeyed = isKeyed;
  }

  @Override
  public void initializeState(StateInitializationContext context) throws Exception {
    lastCheckpoint = context.getRestoredCheckpointId().orElse(0);
    waiting = isKeyed ? context.getKeyedStateStore().getListState(WAITING)
                      : context.getOperatorStateStore().getListState(WAITING);
    gather = setup.table.step("gather");
    for (int shard : shards()) hasRows |= waitingIn(shard).iterator().hasNext();
    // The job or the table may have gained columns since those rows were saved.
    if (hasRows) gather.call("expect", "ticket", setup.plan().text("ticket"));
  }

  private int[] shards() {
    if (!isKeyed) return new int[] {0};
    int groups = getRuntimeContext().getTaskInfo().getMaxNumberOfParallelSubtasks();
    int count = getRuntimeContext().getTaskInfo().getNumberOfParallelSubtasks();
    return IntStream.range(0, SHARDS)
        .filter(shard
            -> KeyGroupRangeAssignment.assignKeyToParallelOperator(shard, groups, count) == index())
        .toArray();
  }

  private int index() {
    return getRuntimeContext().getTaskInfo().getIndexOfThisSubtask();
  }

  private Iterable<byte[]> waitingIn(int shard) throws Exception {
    if (isKeyed) setCurrentKey(shard);
    return waiting.get();
  }

  @Override
  public void processElement(StreamRecord<byte[]> packet) throws Exception {
    hasRows = true;
    if (isKeyed)
      waiting.add(packet.getValue());
    else
      gather.push(packet.getValue());
  }

  @Override
  public void prepareSnapshotPreBarrier(long checkpoint) throws Exception {
    lastCheckpoint = checkpoint;
    if (!hasRows) return;
    String ticket = ask(new InstantCoordinator.Request(checkpoint, false));
    if (!ticket.isEmpty()) {
      work(ticket);
    } else if (!isKeyed) {
      gather.call("sort", "ticket", setup.plan().text("ticket"));
      for (byte[] packet = gather.pull(); packet != null; packet = gather.pull())
        waiting.add(packet);
    }
  }

  @Override
  public void endInput() throws Exception {
    long deadline = System.currentTimeMillis() + setup.checkpointTimeoutMillis;
    while (hasRows) {
      String ticket = ask(new InstantCoordinator.Request(lastCheckpoint + 1, true));
      if (!ticket.isEmpty())
        work(ticket);
      else if (System.currentTimeMillis() < deadline)
        Thread.sleep(50);
      else
        throw new ParkaException.Conflict("the input has ended, but its last checkpoint has not");
    }
  }

  private String ask(InstantCoordinator.Request request) throws Exception {
    CoordinationResponse response =
        getContainingTask()
            .getEnvironment()
            .getOperatorCoordinatorEventGateway()
            .sendRequestToCoordinator(getOperatorID(), new SerializedValue<>(request))
            .get();
    String answer = ((CollectCoordinationResponse) response).getVersion();
    if (answer.startsWith("!")) throw new ParkaException(answer.substring(1));
    return answer;
  }

  private void work(String ticket) throws Exception {
    for (int shard : shards()) {
      for (byte[] packet : waitingIn(shard)) gather.push(packet);
      waiting.clear();
    }
    hasRows = false;
    if (writers == 0) {
      output.collect(WriteOperator.write(this, gather, ticket, false));
      return;
    }
    int count = getRuntimeContext().getTaskInfo().getNumberOfParallelSubtasks();
    gather.call("assign", "ticket", ticket, "index", index(), "count", count, "writers", writers);
    // An empty packet for the first writer: the committer must learn of the instant in any case.
    output.collect(new StreamRecord<>(Tuple2.of(ticket, new byte[Integer.BYTES])));
    gather.drain(packet -> output.collect(new StreamRecord<>(Tuple2.of(ticket, packet))));
  }

  @Override
  public void close() {
    if (gather != null) gather.close();
  }
}
