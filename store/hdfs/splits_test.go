package hdfs

import (
	"bytes"
	"strings"
	"testing"

	"mrfs/internal/testing/conformance"
	"mrfs/internal/testing/hadooptest"
	"mrfs/internal/testing/storetest"
	"mrfs/split"
)

func TestConformance(t *testing.T) {
	conformance.CheckStore(newFixture(t).Fixture, "combine", "fixed", "kv", "whole")
}

func TestSlowConformance(t *testing.T) {
	hadooptest.Slow(t)
	conformance.CheckStore(newFixture(t).Fixture, "")
}

// The NameNode's length for an open log ends at a block, and so in the middle of a line.
func TestLogThatIsBeingWritten(t *testing.T) {
	f := newFixture(t)
	const line = "one whole line\n"
	log, err := f.library().CreateFile(f.path+"/log", 2, testBlock, 0o644)
	f.Must(err)
	defer log.Close()
	f.Must(storetest.Second(log.Write(bytes.Repeat([]byte(line), 10_000))))
	f.Must(log.Sync())

	splits, err := conformance.ReadSplits(f.Store, split.Input{Name: "main", Paths: []split.Path{{Glob: f.At("log")}}})
	f.Must(err)
	var got []byte
	for _, s := range splits {
		got = append(got, s.Data...)
	}
	if string(got) != strings.Repeat(line, 2*testBlock/len(line)) {
		t.Errorf("got %d bytes that end in %q", len(got), got[max(0, len(got)-30):])
	}
}
