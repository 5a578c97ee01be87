// Package rowtest holds what the tests of Parquet and Avro share. Their fixtures are in
// testdata/typed, where generate.py has pyarrow and fastavro write them.
package rowtest

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime/metrics"
	"strings"
	"testing"

	"mrfs/internal/testing/testenv"
)

// Path is where a fixture lies.
func Path(name string) string { return testenv.RepoPath("testdata", "typed", name) }

// Read returns a fixture's bytes.
func Read(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(Path(name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// Names lists the fixtures whose names end as a pattern does, such as ".avro".
func Names(t testing.TB, pattern string) []string {
	t.Helper()
	names, _ := filepath.Glob(Path("*" + pattern))
	if len(names) == 0 {
		t.Fatalf("no fixture ends in %s", pattern)
	}
	for i, name := range names {
		names[i] = filepath.Base(name)
	}
	return names
}

// Want is the JSON lines that a fixture holds.
func Want(t testing.TB, name string) string {
	t.Helper()
	return string(Read(t, name[:strings.IndexAny(name, "-.")]+".jsonl"))
}

// An Appender is a reader of either format.
type Appender interface {
	Append(dst []byte) ([]byte, error)
}

// Drain returns the rows up to the end, an error, or 1 MiB of text.
func Drain(r Appender, err error) (string, error) {
	var text []byte
	for err == nil && len(text) < 1<<20 {
		text, err = r.Append(text)
		if err == nil {
			text = append(text, '\n')
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return string(text), err
}

// Allocated is how many bytes the process allocates while work runs.
func Allocated(work func()) uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	before := sample[0].Value.Uint64()
	work()
	metrics.Read(sample)
	return sample[0].Value.Uint64() - before
}
