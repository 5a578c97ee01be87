package records_test

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"mrfs/internal/codec"
	"mrfs/internal/format/seqfile"
	"mrfs/internal/mount/cache"
	"mrfs/internal/mount/records"
	"mrfs/reader"
	"mrfs/split"
	"mrfs/store"
)

// A meter is the local store, counting the bytes read and the files open.
type meter struct {
	store.Local
	read, open atomic.Int64
}

type meteredFile struct {
	store.File
	meter *meter
}

func (m *meter) Open(loc string) (store.File, error) {
	f, err := m.Local.Open(loc)
	if err != nil {
		return nil, err
	}
	m.open.Add(1)
	return meteredFile{f, m}, nil
}

func (f meteredFile) ReadAt(p []byte, off int64) (int, error) {
	n, err := f.File.ReadAt(p, off)
	f.meter.read.Add(int64(n))
	return n, err
}

func (f meteredFile) Close() error {
	f.meter.open.Add(-1)
	return f.File.Close()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// someValues are numbered, and fill many pages.
func someValues(n int) []string {
	values := make([]string, n)
	for i := range values {
		values[i] = fmt.Sprintf("%06d-%08x", i, uint32(i)*2654435761)
	}
	return values
}

// stored makes a file of the values, in the form that its name tells.
func stored(t *testing.T, name string, values []string) string {
	var file bytes.Buffer
	text := strings.Join(values, "\n") + "\n"
	switch c := codec.ByPath(name); {
	case strings.HasPrefix(name, "seq"):
		types, err := seqfile.ParseTypes("null,text")
		must(t, err)
		w, err := seqfile.NewWriter(&file, types, c)
		must(t, err)
		for _, value := range values {
			must(t, w.AppendLine([]byte(value)))
		}
		must(t, w.Close())
	case c != nil:
		for ; text != ""; text = text[min(len(text), 70_001):] { // a block each, in bzip2
			w, err := c.NewWriter(&file)
			must(t, err)
			_, err = w.Write([]byte(text[:min(len(text), 70_001)]))
			must(t, errors.Join(err, w.Close()))
		}
	default:
		file.WriteString(text)
	}
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, file.Bytes(), 0o644))
	return path
}

// tablesOf gives each split's table. No file may be left open after the test.
func tablesOf(t *testing.T, in split.Input, cacheSize int64, paths ...string) ([]*records.Table, *records.Pool, *meter) {
	for _, path := range paths {
		in.Paths = append(in.Paths, split.Path{Glob: path, MayBeLiteral: true})
	}
	plan, err := split.NewPlan(store.Local{}, []split.Input{in})
	must(t, err)
	m, disk := &meter{}, cache.New(t.TempDir(), cacheSize)
	pool := records.NewPool(split.NewOpener(m, nil), disk)
	t.Cleanup(func() {
		pool.Close()
		if disk.Close(); m.open.Load() != 0 {
			t.Errorf("%d files are still open", m.open.Load())
		}
	})
	var tables []*records.Table
	for _, s := range plan.Splits() {
		tables = append(tables, pool.Table(s))
	}
	return tables, pool, m
}

func wantRecord(t *testing.T, table *records.Table, n int, want string) {
	t.Helper()
	if r, err := table.Record(t.Context(), int64(n)); err != nil || string(r.Value) != want {
		t.Errorf("record %d is %q, %v; want %q", n, r.Value, err, want)
	}
}

func TestAnyRecordInAnyOrder(t *testing.T) {
	values := someValues(12_500)
	type o = reader.Options
	for _, c := range []struct {
		name  string
		in    split.Input
		want  func(i int) string
		count int
	}{
		{name: "text", in: split.Input{MaxSplit: 150_000}},
		{name: "a.csv", in: split.Input{MaxSplit: 150_000, Reader: o{Header: "repeat"}}, want: func(i int) string { return values[i+1] }, count: 12_499},
		{name: "nline.gz", in: split.Input{Reader: o{Lines: 9000}}},
		{name: "text.gz"},
		{name: "text.bz2"},
		{name: "combined", in: split.Input{Combine: true}, count: 25_000, want: func(i int) string { return values[i%len(values)] }},
		{name: "fixed", in: split.Input{Reader: o{RecordSize: 16}}, want: func(i int) string { return values[i] + "\n" }},
		{name: "pairs", in: split.Input{Reader: o{RecordLines: 2}}, count: 6250, want: func(i int) string { return values[2*i] + "\n" + values[2*i+1] }},
		{name: "seq", in: split.Input{MaxSplit: 200_000}},
		{name: "seq.gz"},
		{name: "seq-filtered", in: split.Input{Reader: o{Filter: "percent:2"}}, count: 6250, want: func(i int) string { return values[2*i] }},
	} {
		if c.want == nil {
			c.want, c.count = func(i int) string { return values[i] }, len(values)
		} else if c.count == 0 {
			c.count = len(values)
		}
		t.Run(c.name, func(t *testing.T) {
			paths := []string{stored(t, c.name, values)}
			if c.in.Combine {
				paths = append(paths, stored(t, "second.gz", values))
			}
			tables, pool, _ := tablesOf(t, c.in, 512<<10, paths...)
			pool.HoldOnePage()
			first := 0
			for _, table := range tables {
				wantRecord(t, table, 0, c.want(first))
				count, err := table.Count(t.Context())
				must(t, err)
				var readers sync.WaitGroup
				for seed := range uint64(2) {
					readers.Go(func() {
						random := rand.New(rand.NewPCG(seed, 0))
						for _, n := range []int64{random.Int64N(count), count - 1, min(4096, count-1)} {
							wantRecord(t, table, int(n), c.want(first+int(n)))
						}
					})
				}
				readers.Wait()
				if _, err := table.Record(t.Context(), count); !errors.Is(err, records.ErrNoSuchRecord) {
					t.Errorf("past the last record: %v", err)
				}
				first += int(count)
			}
			if first != c.count {
				t.Errorf("%d records, want %d", first, c.count)
			}
		})
	}
}

func TestReadingInOrderIsLinear(t *testing.T) {
	values, noise := make([]string, 8000), make([]byte, 100)
	random := rand.NewChaCha8([32]byte{})
	for i := range values {
		_, _ = random.Read(noise)
		values[i] = hex.EncodeToString(noise)
	}
	for _, name := range []string{"text", "text.gz", "seq"} {
		path := stored(t, name, values)
		info, err := os.Stat(path)
		must(t, err)
		tables, pool, m := tablesOf(t, split.Input{}, 0, path)
		pool.HoldOnePage()
		wantRecord(t, tables[0], 7, values[7])
		if read := m.read.Load(); read > info.Size()/2 {
			t.Errorf("%s: an early record took reading %d of %d bytes", name, read, info.Size())
		}
		_, err = tables[0].Count(t.Context())
		must(t, err)
		for n := 0; n < len(values); n += 100 {
			wantRecord(t, tables[0], n, values[n])
		}
		if read := m.read.Load(); read > 3*info.Size() {
			t.Errorf("%s: listing and reading took %d bytes, of a file of %d", name, read, info.Size())
		}
	}
}

func TestRecordsBeforeAFaultAreServed(t *testing.T) {
	tables, _, _ := tablesOf(t, split.Input{}, 0, stored(t, "a.csv", []string{"a", "b", `"never closed`}))
	wantRecord(t, tables[0], 1, "b")
	for range 2 {
		if _, err := tables[0].Count(t.Context()); !strings.Contains(fmt.Sprint(err), "offset 4: a quote") {
			t.Errorf("counting past the fault: %v", err)
		}
	}
}

func TestAnInterruptedCountGoesOn(t *testing.T) {
	tables, _, _ := tablesOf(t, split.Input{}, 0, stored(t, "text", someValues(10_000)))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := tables[0].Count(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("interrupted: %v", err)
	}
	if n, err := tables[0].Count(t.Context()); n != 10_000 || err != nil {
		t.Errorf("afterwards: %d, %v", n, err)
	}
}
