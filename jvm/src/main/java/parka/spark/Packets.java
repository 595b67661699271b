package parka.spark;

import java.util.ArrayDeque;
import java.util.Iterator;
import java.util.NoSuchElementException;
import java.util.Queue;
import org.apache.spark.Partitioner;
import org.apache.spark.TaskContext;
import org.apache.spark.util.TaskCompletionListener;
import parka.ParkaException;
import parka.internal.Step;
import scala.Tuple2;

/**
 * The packets of one task. A key holds the receiver and the order in which it must take them:
 * deletes of stored rows first, then by sending task and position, so that a rerun sends the same.
 */
abstract class Packets implements Iterator<Tuple2<Long, byte[]>> {
  static final int MAX_TASKS = 1 << 19;
  private static final int RECEIVER_SHIFT = 44;

  private final Queue<Tuple2<Long, byte[]>> ready = new ArrayDeque<>();
  private final long sender = TaskContext.getPartitionId();
  private long sent;

  /** Sends some more. Returns false at the end. */
  abstract boolean advance();

  final void send(byte[] packet, boolean goesFirst) {
    if (sent >= 1 << 24) throw new ParkaException.Usage("a task has too many rows; repartition");
    long order = (goesFirst ? 0 : 1L << 43) | (sender << 24) | sent++;
    ready.add(new Tuple2<>(((long) Step.receiverOf(packet) << RECEIVER_SHIFT) | order, packet));
  }

  @Override
  public final boolean hasNext() {
    for (boolean more = true; ready.isEmpty() && more;) more = advance();
    return !ready.isEmpty();
  }

  @Override
  public final Tuple2<Long, byte[]> next() {
    if (!hasNext()) throw new NoSuchElementException();
    return ready.remove();
  }

  static Step closedWithTask(Step step) {
    atTaskEnd(step::close);
    return step;
  }

  static void atTaskEnd(Runnable action) {
    TaskContext.get().addTaskCompletionListener((TaskCompletionListener) task -> action.run());
  }

  static final class ToReceivers extends Partitioner {
    private static final long serialVersionUID = 1;
    private final int count;

    ToReceivers(int count) {
      this.count = count;
    }

    @Override
    public int numPartitions() {
      return count;
    }

    @Override
    public int getPartition(Object key) {
      return (int) ((Long) key >>> RECEIVER_SHIFT);
    }
  }
}
