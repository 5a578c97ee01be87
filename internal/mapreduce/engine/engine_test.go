package engine

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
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
		{"0|COMPLETED|0|n1|\n1|COMPLETED|0|n2|\n", "", false},
		{"0|COMPLETED|0|n1|\n1|OUT_OF_MEMORY|253|n2|\n", "7_1 on n2 ended as OUT_OF_MEMORY: last", true},
		{"0|PREEMPTED|0|n1|\n", "PREEMPTED", true},
		{"0|RUNNING|0|n1|\n1|CANCELLED|0||\n", "job 7 was cancelled", false},
		{"0|PENDING|0||\n1|FAILED|24832|n2|\n", "node n2 cannot see", false},
	} {
		ended, err := outcome(c.listing, "7", dir)
		if checkEnd(t, err, c.want, c.lost); !ended {
			t.Errorf("%q has not ended", c.listing)
		}
	}
	for _, state := range []string{"PENDING", "SUSPENDED", "COMPLETING", "REQUEUED"} {
		if ended, _ := outcome("0|"+state+"|0|n1|\n1|NODE_FAIL|0|n2|\n", "7", dir); ended {
			t.Errorf("an array has ended with an element %s", state)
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
		{submitted + "\t\tFailed map tasks=2\n", nil, "2 of its containers failed; see yarn logs -applicationId application_1_2", true},
		{submitted + "INFO mapreduce.Job: Job job_1_2 failed with state FAILED due to: no master\n", failed, "no master", true},
		{submitted + "INFO mapreduce.Job: Job job_1_2 failed with state KILLED due to: by root\n", failed, "cancelled: by root", false},
		{"ERROR streaming.StreamJob: unknown queue\nStreaming Command Failed!\n", failed, "submitted no job (exit status 1): unknown queue", false},
	} {
		var log clientLog
		for _, word := range strings.SplitAfter(c.log, " ") {
			_, _ = io.WriteString(&log, word)
		}
		checkEnd(t, log.outcome(c.exit), c.want, c.lost)
	}
}
