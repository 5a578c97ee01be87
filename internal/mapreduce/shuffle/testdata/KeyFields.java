// Prints keyfields.tsv: what Hadoop's own classes make of random keys.
//
//   java -cp "$(hadoop classpath)" KeyFields.java > keyfields.tsv
//
// A row is the options, the separator, two keys in hex, the first key's partition
// among 2^31-1, and the sign of their comparison ("?" where Hadoop contradicts itself).
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import java.util.Random;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.WritableUtils;
import org.apache.hadoop.mapreduce.lib.partition.KeyFieldBasedComparator;
import org.apache.hadoop.mapreduce.lib.partition.KeyFieldBasedPartitioner;

public class KeyFields {
  static final String[] OPTIONS = {"", "-r", "-n", "-nr", "-k1,1", "-k2,2", "-k2", "-k1,2", "-k2,2nr", "-k2n,2 -k1,1r",
      "-k1.2,1.3", "-k2.2,3.1", "-r -k 1,1 -k2,2n", "-k3,3 -k1.2", "-k1,5"};
  static final String[] NUMBERS = {"0", "7", "007", "10", "12", "-3", "-12", "1.5", "1.50", "1.25", "-0.5", "-0", "123456789012345678901"};
  // Bytes, spelt in Latin-1: e acute, an emoji and broken UTF-8 among them.
  static final String[] WORDS = {"", "a", "ab", "abc", "b", "10", "9", "\u00c3\u00a9", "\u00f0\u009f\u0098\u0080", "\u00e4\u00b8", "\u00ff"};
  static final Random random = new Random(1);

  static Text key(String[] fields, String separator) {
    String key = fields[random.nextInt(fields.length)];
    for (int n = random.nextInt(4); n > 0; n--) {
      key += separator + fields[random.nextInt(fields.length)];
    }
    return new Text(key.getBytes(StandardCharsets.ISO_8859_1));
  }

  static int compare(KeyFieldBasedComparator<Text, Text> comparator, Text a, Text b) {
    byte[] x = WritableUtils.toByteArray(a), y = WritableUtils.toByteArray(b); // one byte of length, the key, padding
    return Integer.signum(comparator.compare(x, 0, 1 + a.getLength(), y, 0, 1 + b.getLength()));
  }

  public static void main(String[] args) {
    int rows = args.length > 0 ? Integer.parseInt(args[0]) : 15;
    for (String options : OPTIONS) {
      for (String separator : new String[] {",", "::"}) {
        Configuration conf = new Configuration(false);
        conf.set("mapreduce.map.output.key.field.separator", separator);
        conf.set("mapreduce.partition.keypartitioner.options", options);
        conf.set("mapreduce.partition.keycomparator.options", options);
        var partitioner = new KeyFieldBasedPartitioner<Text, Text>();
        var comparator = new KeyFieldBasedComparator<Text, Text>();
        partitioner.setConf(conf);
        comparator.setConf(conf);
        String[] fields = options.contains("n") ? NUMBERS : WORDS;
        for (int i = 0; i < rows; i++) {
          Text a = key(fields, separator), b = key(fields, separator);
          int sign = compare(comparator, a, b);
          System.out.println(String.join("\t", options, separator, HexFormat.of().formatHex(a.copyBytes()),
              HexFormat.of().formatHex(b.copyBytes()), "" + partitioner.getPartition(a, null, Integer.MAX_VALUE),
              sign == -compare(comparator, b, a) ? "" + sign : "?"));
        }
      }
    }
  }
}
