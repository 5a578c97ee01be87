package engine

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"mrfs/store"
)

// checkEnd compares a batch's error with the text that it should hold, if any.
func checkEnd(t *testing.T, err error, want string, lost bool) {
	t.Helper()
	if (err == nil) != (want == "") || errors.Is(err, ErrLost) != lost || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("got %v; want %q, lost: %v", err, want, lost)
	}
}

func TestSlurmOutcome(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "1.log"), []byte("first\nlast\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		listing, want string
		lost          bool
	}{
		{"0|COMPLETED|0|n1|0|None|\n1|COMPLETED|0|n2|1|None|\n", "", false},
		{"0|COMPLETED|0|n1|0|None|\n1|OUT_OF_MEMORY|253|n2|0|None|\n", "7_1 on n2 ended as OUT_OF_MEMORY: last", true},
		{"0|PREEMPTED|0|n1|0|None|\n", "PREEMPTED", true},
		{"0|PENDING|0||1|launch failed requeued held|\n1|COMPLETED|0|n2|0|None|\n", "(launch failed requeued held)", true},
		{"0|RUNNING|0|n1|0|None|\n1|CANCELLED|0||0|None|\n", "job 7 was cancelled", false},
		{"0|PENDING|0||0|None|\n1|FAILED|24832|n2|0|None|\n", "node n2 cannot see", false},
	} {
		ended, err := array{id: "7", dir: dir}.outcome(parseElements(c.listing))
		if checkEnd(t, err, c.want, c.lost); !ended {
			t.Errorf("%q has not ended", c.listing)
		}
	}
	for _, state := range []string{"PENDING", "SUSPENDED", "COMPLETING", "REQUEUED"} {
		if ended, _ := (array{}).outcome(parseElements("0|" + state + "|0|n1|0|None|\n1|NODE_FAIL|0|n2|0|None|\n")); ended {
			t.Errorf("an array has ended with an element %s", state)
		}
	}
}

func TestWhyAnArrayIsPending(t *testing.T) {
	for _, c := range []struct {
		listing, want string
		waited        time.Duration
	}{
		{"0|PENDING|0||0|QOSMaxWallDurationPerJobLimit|\n", "QOSMaxWallDurationPerJobLimit", 0},
		{"0|PENDING|0||0|Priority|\n", "", time.Second},
		{"0|PENDING|0||0|Priority|\n1|TIMEOUT|0|n1|0|TimeLimit|\n", "Priority", time.Minute},
		{"0|PENDING|0||0|Resources|\n1|RUNNING|0|n1|0|None|\n", "", time.Minute},
	} {
		if got := whyPending(parseElements(c.listing), c.waited); got != c.want {
			t.Errorf("%q after %v: got %q, want %q", c.listing, c.waited, got, c.want)
		}
	}
}

// A real second cluster needs Slurm's accounting database, so scripts stand in for its commands.
func TestSlurmFollowsAJobToAnotherCluster(t *testing.T) {
	bin := t.TempDir()
	for name, script := range map[string]string{
		"sbatch":  `echo '7;east'`,
		"squeue":  `case "$*" in *--clusters=east*) printf 'CLUSTER: east\n0|PENDING|0||0|JobHeldUser|\n' ;; *) echo Invalid job id >&2; exit 1 ;; esac`,
		"scancel": `echo "$@" $SCANCEL_PARTITION > "$0.args"`,
	} {
		if err := os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\n"+script), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	t.Setenv("SCANCEL_PARTITION", "other")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var note string
	err := slurm{}.Run(ctx, Batch{Name: "mrfs-x", Size: 1, Dir: t.TempDir(), Store: store.Local{}, Note: func(message string) {
		note = message
		cancel()
	}})
	cancelled, _ := os.ReadFile(filepath.Join(bin, "scancel.args"))
	if err != nil || note != "Slurm job 7 of cluster east is pending: JobHeldUser" || string(cancelled) != "--name=mrfs-x --clusters=east\n" {
		t.Errorf("got %v, the note %q, and scancel %q", err, note, cancelled)
	}
}

func TestContainerSize(t *testing.T) {
	for _, c := range []struct {
		site          map[string]string
		shuffleMemory int64
		mb, options   string
	}{
		{nil, 512 << 20, "2194", ""},
		{map[string]string{"yarn.nodemanager.vmem-check-enabled": "false"}, 512 << 20, "1536", ""},
		{map[string]string{"yarn.nodemanager.vmem-pmem-ratio": "4"}, 512 << 20, "1536", ""},
		{map[string]string{"mapreduce.map.memory.mb": "-1", "mapred.child.java.opts": "-Da"}, 4 << 30, "5120", "-Da"},
		{map[string]string{"mapreduce.map.memory.mb": "4096", "mapreduce.map.java.opts": "-Xmx3g", "mapred.child.java.opts": "-Da"}, 512 << 20, "4096", "-Xmx3g"},
		{map[string]string{"yarn.scheduler.maximum-allocation-mb": "1024"}, 512 << 20, "1024", ""},
	} {
		want := []string{"mapreduce.map.memory.mb=" + c.mb, "mapreduce.map.java.opts=" + c.options + " " + smallJVM}
		if got := containerSize(c.site, c.shuffleMemory); !slices.Equal(got, want) {
			t.Errorf("%v: got %q, want %q", c.site, got, want)
		}
	}
}

func TestYARNOutcome(t *testing.T) {
	const submitted = "INFO impl.YarnClientImpl: Submitted application application_1_2\n"
	failed := errors.New("exit status 1")
	for _, c := range []struct {
		log  string
		exit error
		want string
		lost bool
	}{
		{submitted, nil, "", false},
		{submitted + "INFO mapreduce.Job: Task Id : attempt_1_2_m_000000_0, Status : FAILED\n" +
			"[2024-05-01 10:00:00.123]Container [pid=9,containerID=c_1] is running 5B beyond the 'VIRTUAL' memory limit. Killing container.\n" +
			"Dump of the process-tree\n\t\tFailed map tasks=2\n",
			nil, "failed: Container is running 5B beyond the 'VIRTUAL' memory limit. Raise it with", true},
		{submitted + "\t\tFailed map tasks=2\n", nil, "2 of its containers failed; see yarn logs -applicationId application_1_2", true},
		{submitted + "INFO mapreduce.Job: Job job_1_2 failed with state FAILED due to: no master\n", failed, "no master", true},
		{submitted + "INFO mapreduce.Job: Job job_1_2 failed with state KILLED due to: by root\n", failed, "cancelled: by root", false},
		{"ERROR streaming.StreamJob: unknown queue\nStreaming Command Failed!\n", failed, "submitted no job (exit status 1): unknown queue", false},
	} {
		log := clientLog{warn: func(string) {}}
		for _, word := range strings.SplitAfter(c.log, " ") {
			_, _ = io.WriteString(&log, word)
		}
		checkEnd(t, log.outcome(c.exit), c.want, c.lost)
	}
}
