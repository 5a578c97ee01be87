import java.io.IOException;
import java.lang.reflect.Field;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.mapreduce.Cluster;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.streaming.StreamJob;
import org.apache.hadoop.util.ToolRunner;

/**
 * Runs Hadoop Streaming jobs in one JVM, with the local job runner. On stdin a NUL ends
 * each argument, and a second one ends the job.
 */
public class StreamingJobs extends StreamJob {
  public static void main(String[] none) throws Exception {
    for (String job : new String(System.in.readAllBytes(), StandardCharsets.UTF_8).split("\0\0")) {
      Configuration conf = new Configuration();
      conf.set("fs.defaultFS", "file:///");
      conf.set("mapreduce.framework.name", "local");
      conf.set("hadoop.tmp.dir", System.getenv("TMPDIR"));
      conf.set("mapreduce.jobtracker.staging.root.dir", System.getenv("TMPDIR"));
      conf.setInt("mapreduce.task.io.sort.mb", 8);
      conf.setInt("mapreduce.client.completion.pollinterval", 20);
      String[] args = job.split("\0");
      if (ToolRunner.run(conf, new StreamingJobs(), args) != 0) {
        System.out.println("failed: " + Arrays.toString(args));
      }
    }
  }

  /** The local runner sets mapreduce.job.maps to 1 as it connects, so it gets a copy to change. */
  @Override
  public int submitAndMonitorJob() throws IOException {
    try {
      jobConf_.setUseNewMapper(false);
      jobConf_.setUseNewReducer(false);
      Job job = Job.getInstance(jobConf_);
      Field cluster = Job.class.getDeclaredField("cluster");
      cluster.setAccessible(true);
      cluster.set(job, new Cluster(new Configuration(jobConf_)));
      return job.waitForCompletion(false) ? 0 : 1;
    } catch (ReflectiveOperationException | InterruptedException e) {
      throw new IOException(e);
    }
  }
}
