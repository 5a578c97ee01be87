import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.Random;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hive.ql.io.RCFile;
import org.apache.hadoop.hive.ql.io.RCFileRecordReader;
import org.apache.hadoop.hive.serde2.columnar.BytesRefArrayWritable;
import org.apache.hadoop.hive.serde2.columnar.BytesRefWritable;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.compress.*;
import org.apache.hadoop.mapred.FileSplit;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.util.ReflectionUtils;

/** Writes RCFiles with Hive's writer, and records what Hive's reader gives for each split. */
public class Generate {
  static FileSystem fs;
  static PrintWriter splits;

  public static void main(String[] args) throws Exception {
    fs = FileSystem.getLocal(new JobConf()).getRaw();
    splits = new PrintWriter("splits.tsv");
    make("plain.rc", true, null, 400);
    make("old-plain.rc", false, null, 400);
    make("old-gzip.rc", false, GzipCodec.class, 400);
    make("gzip.rc", true, GzipCodec.class, 400);
    make("deflate.rc", true, DefaultCodec.class, 400);
    make("bzip2.rc", true, BZip2Codec.class, 400);
    make("snappy.rc", true, SnappyCodec.class, 400);
    make("lz4.rc", true, Lz4Codec.class, 400);
    make("no-rows.rc", true, null, 0);
    splits.close();
  }

  static void make(String name, boolean newHeader, Class<? extends CompressionCodec> codec, int rows)
      throws Exception {
    JobConf conf = new JobConf();
    conf.setBoolean("hive.exec.rcfile.use.explicit.header", newHeader);
    conf.setInt("hive.io.rcfile.column.number.conf", 5);
    conf.setInt("hive.io.rcfile.record.interval", 30);
    Path path = new Path(name);
    RCFile.Writer writer =
        new RCFile.Writer(fs, conf, path, null, codec == null ? null : ReflectionUtils.newInstance(codec, conf));
    Random random = new Random(1);
    for (int i = 0; i < rows; i++) {
      String note = i == 1 ? "a\tb\r\nc" : i % 97 == 5 ? "水".repeat(100) : i % 3 == 0 ? "\\N" : "";
      String[] cells = {"" + i, Long.toString(random.nextLong() >>> random.nextInt(40), 36), "", note, "same"};
      BytesRefArrayWritable row = new BytesRefArrayWritable(cells.length);
      for (int c = 0; c < cells.length; c++) {
        row.set(c, new BytesRefWritable(cells[c].getBytes(StandardCharsets.UTF_8)));
      }
      writer.append(row);
    }
    writer.close();
    if (codec == BZip2Codec.class) {
      return; // Hive's reader finds no rows in this file, though they are there.
    }

    long size = fs.getFileStatus(path).getLen();
    long mark = firstMark(name);
    for (long step : new long[] {size, 3000, mark, mark + 1}) {
      for (long start = 0; step > 0 && start < size; start += step) {
        record(conf, path, start, Math.min(step, size - start));
      }
      if (mark < 0) {
        break;
      }
    }
  }

  static long firstMark(String name) throws Exception {
    byte[] file = java.nio.file.Files.readAllBytes(java.nio.file.Path.of(name));
    return new String(file, StandardCharsets.ISO_8859_1).indexOf("\u00ff".repeat(4), 2000);
  }

  static void record(JobConf conf, Path path, long start, long length) throws Exception {
    var reader = new RCFileRecordReader<>(conf, new FileSplit(path, start, length, conf));
    MessageDigest digest = MessageDigest.getInstance("SHA-256");
    BytesRefArrayWritable row = new BytesRefArrayWritable();
    int rows = 0;
    for (; reader.next(new LongWritable(), row); rows++) {
      for (int c = 0; c < row.size(); c++) {
        digest.update(row.get(c).getBytesCopy());
        digest.update((byte) (c + 1 < row.size() ? '\t' : '\n'));
      }
    }
    reader.close();
    splits.printf("%s\t%d\t%d\t%d\t%s\n", path, start, length, rows, HexFormat.of().formatHex(digest.digest()));
  }
}
