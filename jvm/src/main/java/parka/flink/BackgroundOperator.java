package parka.flink;

import java.io.Serializable;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.Function;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/**
 * Works on a thread of its own, so that barriers pass. A failure drops the work, which has no
 * state.
 */
final class BackgroundOperator extends AbstractStreamOperator<String>
    implements OneInputStreamOperator<String, String>, BoundedOneInput {
  private static final long serialVersionUID = 1;
  private static final long POLL_MILLIS = 100;

  interface Work extends Function<String, String>, Serializable {}

  private final Work work;
  private final boolean coalesces;
  private transient ExecutorService thread;
  private transient Queue<Future<String>> results;

  /** If it `coalesces`, one waiting item stands for all later ones. */
  BackgroundOperator(Work work, boolean coalesces) {
    this.work = work;
    this.coalesces = coalesces;
  }

  @Override
  public void open() {
    thread = Executors.newSingleThreadExecutor(task -> new Thread(task, "parka upkeep"));
    results = new ArrayDeque<>();
    getProcessingTimeService().scheduleWithFixedDelay(now -> send(false), POLL_MILLIS, POLL_MILLIS);
  }

  @Override
  public void processElement(StreamRecord<String> element) {
    String item = element.getValue();
    if (!coalesces || results.size() < 2) results.add(thread.submit(() -> work.apply(item)));
  }

  @Override
  public void endInput() throws ExecutionException, InterruptedException {
    send(true);
  }

  private void send(boolean waits) throws ExecutionException, InterruptedException {
    while (!results.isEmpty() && (waits || results.peek().isDone())) {
      output.collect(new StreamRecord<>(results.remove().get()));
    }
  }

  @Override
  public void close() {
    if (thread != null) thread.shutdownNow();
  }
}
