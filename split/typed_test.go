package split_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"mrfs/internal/testing/rowtest"
	"mrfs/reader"
	"mrfs/split"
	"mrfs/store"
)

// footerCounter counts the reads that could hold a whole footer.
type footerCounter struct {
	store.Local
	reads *atomic.Int64
}

func (s footerCounter) Open(loc string) (store.File, error) {
	f, err := s.Local.Open(loc)
	return footerCountingFile{f, s.reads}, err
}

type footerCountingFile struct {
	store.File
	reads *atomic.Int64
}

func (f footerCountingFile) ReadAt(p []byte, off int64) (int, error) {
	if len(p) > 1000 {
		f.reads.Add(1)
	}
	return f.File.ReadAt(p, off)
}

func TestPlanningReadsFewFooters(t *testing.T) {
	dir, data := t.TempDir(), string(rowtest.Read(t, "events-zstd.parquet"))
	for i := range 200 {
		writeFile(t, filepath.Join(dir, fmt.Sprint(i)), data)
	}
	writeFile(t, filepath.Join(dir, "newest"), string(rowtest.Read(t, "types.parquet")))
	for _, c := range []struct {
		columns, warning string
		most             int64
	}{
		{"", "", 1},
		{"id", "", 2},
		{"id,uuid", "", 17},
		{"uuid,idd", `it has no column "idd", nor have the 15 other files`, 17},
	} {
		st := footerCounter{reads: new(atomic.Int64)}
		plan, err := split.NewPlan(st, []split.Input{{Name: "main", Paths: []split.Path{{Glob: dir}}, Reader: reader.Options{Columns: c.columns}}})
		must(t, err)
		warnings := strings.Join(plan.Warnings, "\n")
		if n := st.reads.Load(); n == 0 || n > c.most || (warnings == "") != (c.warning == "") || !strings.Contains(warnings, c.warning) {
			t.Errorf("columns %q: %d footers were read, with the warnings %q", c.columns, n, warnings)
		}
	}
}
