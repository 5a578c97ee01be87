import org.apache.hadoop.mapreduce.InputSplit;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.lib.input.FileSplit;
import org.apache.hadoop.mapreduce.lib.input.TextInputFormat;

/** Prints Hadoop's splits of the glob args[0], for each further argument as the largest size. */
public class GetSplits {
  public static void main(String[] args) throws Exception {
    for (int i = 1; i < args.length; i++) {
      Job job = Job.getInstance();
      TextInputFormat.setInputPaths(job, args[0]);
      TextInputFormat.setMaxInputSplitSize(job, Long.parseLong(args[i]));
      for (InputSplit split : new TextInputFormat().getSplits(job)) {
        FileSplit s = (FileSplit) split;
        var hosts = new java.util.TreeSet<>(java.util.List.of(s.getLocations()));
        System.out.println(s.getPath() + " " + s.getStart() + " " + s.getLength() + " " + hosts);
      }
    }
  }
}
