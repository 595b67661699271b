package parka.internal;

import java.nio.ByteBuffer;
import java.nio.channels.WritableByteChannel;
import java.util.Arrays;

/** Pushes what Arrow's stream writer writes into a step, a batch at a time. */
public final class StepChannel implements WritableByteChannel {
  private final Step step;
  private byte[] bytes = new byte[1 << 16];
  private int size;

  public StepChannel(Step step) {
    this.step = step;
  }

  @Override
  public int write(ByteBuffer source) {
    int length = source.remaining();
    int needed = Math.addExact(size, length);
    if (needed > bytes.length) bytes = Arrays.copyOf(bytes, Math.max(needed, bytes.length * 2));
    source.get(bytes, size, length);
    size = needed;
    return length;
  }

  public void flush() {
    if (size > 0) step.push(bytes, size);
    size = 0;
  }

  @Override
  public boolean isOpen() {
    return true;
  }

  @Override
  public void close() {}
}
