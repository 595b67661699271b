package parka.internal;

import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Map;

/** Avro records in binary, each after its length, on their way to a step. */
public final class AvroBuffer extends OutputStream {
  private static final int FULL_BYTES = 4 << 20;

  private byte[] bytes = new byte[1 << 16];
  private int size;
  private int recordStart;

  public static Map<String, Object> logical(String type, String logicalType) {
    return Json.object("type", type, "logicalType", logicalType);
  }

  public static Map<String, Object> decimal(int precision, int scale) {
    return Json.object(
        "type", "bytes", "logicalType", "decimal", "precision", precision, "scale", scale);
  }

  public void beginRecord() {
    reserve(Integer.BYTES);
    recordStart = size;
    size += Integer.BYTES;
  }

  public void endRecord() {
    ByteBuffer.wrap(bytes).putInt(recordStart, size - recordStart - Integer.BYTES);
  }

  public boolean isFull() {
    return size >= FULL_BYTES;
  }

  /** Hands over what it holds. */
  public void pushTo(Step step) {
    if (size > 0) step.push(bytes, size);
    size = 0;
  }

  public void writeLong(long value) {
    reserve(10);
    long rest = (value << 1) ^ (value >> 63);
    for (; (rest & ~0x7FL) != 0; rest >>>= 7) bytes[size++] = (byte) (rest | 0x80);
    bytes[size++] = (byte) rest;
  }

  public void writeFloat(float value) {
    writeLittleEndian(Float.floatToRawIntBits(value), Float.BYTES);
  }

  public void writeDouble(double value) {
    writeLittleEndian(Double.doubleToRawLongBits(value), Double.BYTES);
  }

  public void writeBytes(byte[] value) {
    writeLong(value.length);
    write(value, 0, value.length);
  }

  @Override
  public void write(int value) {
    writeLittleEndian(value, 1);
  }

  @Override
  public void write(byte[] source, int from, int length) {
    reserve(length);
    System.arraycopy(source, from, bytes, size, length);
    size += length;
  }

  private void writeLittleEndian(long bits, int count) {
    reserve(count);
    for (int i = 0; i < count; i++) bytes[size++] = (byte) (bits >>> (8 * i));
  }

  private void reserve(int more) {
    int needed = Math.addExact(size, more);
    if (needed > bytes.length) bytes = Arrays.copyOf(bytes, Math.max(needed, bytes.length * 2));
  }
}
