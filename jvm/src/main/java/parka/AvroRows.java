package parka;

import java.io.IOException;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.generic.IndexedRecord;
import org.apache.avro.io.BinaryEncoder;
import org.apache.avro.io.DatumWriter;
import org.apache.avro.io.EncoderFactory;
import org.apache.avro.specific.SpecificData;
import parka.internal.AvroBuffer;
import parka.internal.Step;

/** Avro records, generic or generated, that all have one schema. */
public final class AvroRows extends Rows {
  private final Schema schema;
  private final Iterable<? extends IndexedRecord> records;

  private AvroRows(Schema schema, Iterable<? extends IndexedRecord> records) {
    this.schema = schema;
    this.records = records;
  }

  public static Rows of(Schema schema, Iterable<? extends IndexedRecord> records) {
    return new AvroRows(schema, records);
  }

  @Override
  String avroSchema() {
    return schema.toString();
  }

  @Override
  void pushTo(Step input) throws IOException {
    AvroBuffer buffer = new AvroBuffer();
    BinaryEncoder encoder = EncoderFactory.get().directBinaryEncoder(buffer, null);
    DatumWriter<IndexedRecord> writer = null;
    long row = 0;
    for (IndexedRecord record : records) {
      row++;
      if (record == null || !schema.equals(record.getSchema())) {
        throw new ParkaException.Input("record " + row + " is null or has another schema");
      }
      // A generated class knows how its logical types convert.
      if (writer == null) {
        writer = new GenericDatumWriter<>(schema, SpecificData.getForClass(record.getClass()));
      }
      buffer.beginRecord();
      try {
        writer.write(record, encoder);
      } catch (RuntimeException error) {
        throw new ParkaException.Input("record " + row + ": " + error.getMessage());
      }
      buffer.endRecord();
      if (buffer.isFull()) buffer.pushTo(input);
    }
    buffer.pushTo(input);
  }
}
