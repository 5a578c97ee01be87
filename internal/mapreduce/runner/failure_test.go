package runner

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mrfs/internal/mapreduce/shuffle"
	"mrfs/internal/output/spool"
	"mrfs/outputs"
	"mrfs/reader"
	"mrfs/split"
	"mrfs/store"
)

// jobOnTables reads each text as a CSV file, and writes to the directory that it returns.
func jobOnTables(t *testing.T, texts ...string) (j MapReduce, out string) {
	t.Helper()
	st, dir := spool.Unsynced{Store: store.Local{}}, t.TempDir()
	for i, text := range texts {
		if err := os.WriteFile(filepath.Join(dir, string(rune('a'+i))+".csv"), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	plan, err := split.NewPlan(st, []split.Input{{Name: "main", Paths: []split.Path{{Glob: dir + "/*.csv"}}, Reader: reader.Options{Table: true}}})
	if err != nil {
		t.Fatal(err)
	}
	out = filepath.Join(dir, "out")
	return MapReduce{
		Options: Options{Jobs: 1}, Plan: plan, Program: Program{Shuffle: shuffle.Options{Table: true}},
		Outputs: outputs.Config{Store: st, Tmp: t.TempDir(), Table: true, Outputs: []outputs.Output{{Name: "main", Dir: out}}},
	}, out
}

func TestHeadersThatDifferAreNoCaseForResume(t *testing.T) {
	for _, output := range []string{"main", "other"} { // The second leaves the rows to stdout.
		j, _ := jobOnTables(t, "k,n\n1,2\n", "n,k\n3,4\n")
		j.Outputs.Outputs[0].Name = output
		err := j.Run(t.Context(), io.Discard, io.Discard)
		if err == nil || !strings.Contains(err.Error(), "headers differ") || strings.Contains(err.Error(), "--resume") {
			t.Errorf("output %s: %v", output, err)
		}
	}
}

func TestAReplayLeavesTheOutputAsItWas(t *testing.T) {
	const table = "k,n\n1,2\n"
	j, out := jobOnTables(t, table)
	j.Shuffle.Reduce = "false"
	replay := func(j MapReduce) error {
		var input strings.Builder
		j.Replay = "r-00000"
		err := j.Run(t.Context(), &input, io.Discard)
		if err == nil && input.String() != table {
			t.Errorf("it printed %q", input.String())
		}
		return err
	}
	err := replay(j)
	if left, _ := os.ReadDir(out); err != nil || len(left) > 0 {
		t.Errorf("with no job before it, it ended with %v and left %v", err, left)
	}

	_ = j.Run(t.Context(), io.Discard, io.Discard)
	if err := replay(j); err != nil {
		t.Error(err)
	}
	j.Shuffle.Reduce = "cat" // is refused only if the failed job's state is still there
	if err := replay(j); err == nil || !strings.HasPrefix(err.Error(), "cannot replay: the reducer has changed") || strings.Contains(err.Error(), "--resume") {
		t.Errorf("with another reducer: %v", err)
	}
}

func TestATwinThatFailsLateDoesNotEndTheSearchForBadRecords(t *testing.T) {
	j, _ := jobOnTables(t, "k,n\n1,2\n")
	j.SkipsBad, j.MostBad = true, 1
	s := &scheduler{run: &run{MapReduce: j, display: newDisplay(io.Discard, nil)}, queue: newQueue(t.Context())}
	fail := func(attempt task) error {
		return s.takeFailure(report{Attempt: attempt.Attempt, Failure: "exit status 1", InCommand: true, InMapper: true})
	}
	s.add(j.mapTasks()[0], true)
	first, _ := s.next()
	twin, _ := s.twin(0)
	for _, attempt := range []task{first, twin} {
		if err := fail(attempt); err != nil {
			t.Fatal(err)
		}
	}
	if sifting, _ := s.next(); !sifting.Sifts || fail(sifting) == nil {
		t.Error("the next attempt should sift, and its own failure end the job")
	}
}

func TestALongLineOfStderrShowsWholeAsItComes(t *testing.T) {
	var shown string
	var log taskLog
	log.showLive(func(text string) { shown += text })
	line := "start" + strings.Repeat("x", maxStderr) + "\n"
	if _, err := (&stderrWriter{log: &log}).Write([]byte(line)); err != nil || shown != line {
		t.Errorf("it showed %.20q, %v", shown, err)
	}
}
