package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"mrfs/store"
)

// yarn runs a batch as a map-only job of Hadoop Streaming. Its mapper is sh, and
// each line of its input is the script that starts one worker.
type yarn struct{}

const (
	// The worker acts as the job's user, whoever owns the container, and its tasks
	// must not take this job's variables for their own. Hadoop kills a task that
	// says nothing for ten minutes.
	yarnPrologue = `export HADOOP_USER_NAME="$USER"; unset $(env | sed -n 's/^\(map[A-Za-z0-9_]*\)=.*/\1/p'); ` +
		`while sleep 30 2>/dev/null; do echo reporter:status:working >&2; done >/dev/null & trap "kill $!" EXIT; `
	// The client goes first, or it might submit the job after the search for it.
	yarnCancel = `kill 0; timeout -s KILL 60 yarn application -list -appStates NEW,NEW_SAVING,SUBMITTED,ACCEPTED,RUNNING |
awk -v name="$0" '$2 == name { print $1 }' | xargs -r timeout -s KILL 60 yarn application -kill`
)

func (yarn) Run(ctx context.Context, batch Batch) error {
	for _, program := range []string{"mapred", "yarn"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("%s is not on PATH; add the bin directory of your Hadoop client", program)
		}
	}
	list := store.Join(batch.Dir, "workers")
	if strings.ContainsAny(list, "\r\n") {
		return errors.New("YARN cannot run a job whose output has a line end in its path; name another directory")
	}
	if err := store.WriteFile(batch.Store, list, workerScripts(batch)); err != nil {
		return err
	}
	watchdog, err := startWatchdog(yarnCancel, os.Environ(), batch.Name)
	if err != nil {
		return err
	}
	defer watchdog.release()

	log := clientLog{warn: batch.Warn}
	client := exec.CommandContext(ctx, "mapred", streamingArgs(batch, list)...)
	client.Env = append(os.Environ(), "HADOOP_ROOT_LOGGER=INFO,console")
	// Java reads its arguments in the locale's encoding, and HDFS's paths are UTF-8.
	if locale := cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LC_CTYPE"), os.Getenv("LANG")); !strings.Contains(strings.ToUpper(locale), ".UTF") {
		client.Env = append(client.Env, "LC_ALL=C.UTF-8")
	}
	client.Stdout, client.Stderr = &log, &log
	client.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: watchdog.shell.Process.Pid}
	client.Cancel = func() error { return syscall.Kill(-watchdog.shell.Process.Pid, syscall.SIGTERM) }
	client.WaitDelay = 10 * time.Second
	if err = client.Run(); ctx.Err() != nil {
		return nil
	}
	if err == nil || log.application == "" || log.endState != "" {
		watchdog.disarm()
	}
	return log.outcome(err)
}

// workerScripts hand on the locale and the time zone, which change what tools
// print, and the way to S3. The rest of the caller's environment may hold secrets.
func workerScripts(batch Batch) []byte {
	script := yarnPrologue + "env"
	for _, variable := range os.Environ() {
		if harmlessVariable.MatchString(variable) {
			script += " " + quote(variable)
		}
	}
	script += " ./mrfs"
	for _, arg := range batch.Command {
		script += " " + quote(arg)
	}
	var lines []byte
	for i := range batch.Size {
		lines = fmt.Appendf(lines, "%s %d\n", script, i)
	}
	return lines
}

var (
	// A URL with an @ holds a password.
	harmlessVariable = regexp.MustCompile(`^((LANG|LC_[A-Z]+|TZ)=[[:print:]]*|AWS_(PROFILE|(DEFAULT_)?REGION|ENDPOINT_URL(_S3)?|EC2_METADATA_DISABLED|(CONFIG|SHARED_CREDENTIALS)_FILE|CA_BUNDLE)=[^@[:^print:]]*)$`)
	globSyntax       = regexp.MustCompile(`[,*\\\[\]{}]`)
)

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

func streamingArgs(batch Batch, list string) []string {
	args := []string{"streaming", "-files", fmt.Sprintf("file:///proc/%d/exe#mrfs", os.Getpid())}
	for _, property := range append(containerSize(siteSettings(), batch.Memory),
		"stream.map.input.ignoreKey=true",
		"mapreduce.input.lineinputformat.linespermap=1",
		"mapreduce.job.running.map.limit="+strconv.Itoa(batch.AtOnce),
		// Hadoop's client says why a container failed only if it is not the last attempt.
		// Tasks' retries are the runner's, and one lost worker must not end the others.
		"mapreduce.map.maxattempts=2",
		"mapreduce.map.speculative=false",
		"mapreduce.map.failures.maxpercent=100",
		"mapreduce.fileoutputcommitter.marksuccessfuljobs=false",
	) {
		args = append(args, "-D", property)
	}
	// The user's may be generic options, which must come first, or Streaming's own.
	return slices.Concat(args, batch.Args, []string{
		"-jobconf", "mapreduce.job.name=" + batch.Name, "-mapper", "sh", "-numReduceTasks", "0",
		// Nothing can escape a comma in a list of globs.
		"-input", globSyntax.ReplaceAllString(list, "?"), "-inputformat", "org.apache.hadoop.mapred.lib.NLineInputFormat",
		"-output", store.Join(batch.Dir, "none"), "-outputformat", "org.apache.hadoop.mapred.lib.NullOutputFormat",
	})
}
