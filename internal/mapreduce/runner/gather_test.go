package runner

import (
	"cmp"
	"fmt"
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

func TestLargeJobsFetchAtMostFiveMillionPieces(t *testing.T) {
	for _, c := range []struct {
		maps, reducers int
		want           gathering
	}{
		{81_920, 2_560, gathering{1_951, 42}},     // 10 TiB
		{1_048_576, 2_560, gathering{1_953, 537}}, // the same, in small files
		{8_192, 256, gathering{}},                 // 1 TiB
		{16_384, 512, gathering{2_048, 8}},
		{81_920, 0, gathering{}},
	} {
		if got := planGathering(c.maps, c.reducers); got != c.want || got.Tasks*c.reducers > 5e6 {
			t.Errorf("%d maps and %d reducers: %+v, want %+v", c.maps, c.reducers, got, c.want)
		}
	}
}

// runTable shuffles 19 splits of a table into the output dir/out, and returns its parts, joined, and the summary.
func runTable(t *testing.T, dir string, o shuffle.Options, options Options) (parts, summary string, err error) {
	st, in, out := spool.Unsynced{Store: store.Local{}}, filepath.Join(dir, "in.csv"), filepath.Join(dir, "out")
	if !options.Resume {
		table := []byte("k,n\n")
		for i := range 300 {
			table = fmt.Appendf(table, "%02d,%03d\n", i*7%23, i)
		}
		err = os.WriteFile(in, table, 0o666)
	}
	plan, planErr := split.NewPlan(st, []split.Input{{Name: "main", Paths: []split.Path{{Glob: in}}, MaxSplit: 112, Reader: reader.Options{Table: true}}})
	if err := cmp.Or(err, planErr); err != nil {
		t.Fatal(err)
	}
	var stderr strings.Builder
	o.Table, o.Reducers, o.Memory, options.Jobs = true, 3, 1, 1
	err = MapReduce{
		Options: options, Plan: plan, Program: Program{Shuffle: o},
		Outputs: outputs.Config{Store: st, Tmp: t.TempDir(), Table: true, Outputs: []outputs.Output{{Name: "main", Dir: out}}},
	}.Run(t.Context(), io.Discard, &stderr)
	names, _ := filepath.Glob(filepath.Join(out, "part-*"))
	for _, name := range names {
		data, _ := os.ReadFile(name)
		parts += string(data)
	}
	return parts, stderr.String(), err
}

func TestAGatheredJobGivesTheSameAndResumes(t *testing.T) {
	usual := mostFetches
	defer func() { mostFetches = usual }()
	for _, o := range []shuffle.Options{{KeyBy: "k"}, {KeyBy: "k", TotalOrder: true}} {
		dir := t.TempDir()
		o.Reduce = fmt.Sprintf(`[ "$MRFS_TASK" != r-00001 ] || [ ! -e %q/broken ] && cat`, dir)
		mostFetches = usual
		want, _, err := runTable(t, t.TempDir(), o, Options{})
		if err := cmp.Or(err, os.WriteFile(filepath.Join(dir, "broken"), nil, 0o666)); err != nil {
			t.Fatal(err)
		}

		mostFetches = 10
		_, _, err = runTable(t, dir, o, Options{})
		kept, _ := filepath.Glob(filepath.Join(dir, "out/_temporary/*/tasks/*/*"+shuffleFile))
		if err == nil || len(kept) != 3 {
			t.Fatalf("the job ended with %v, and should keep only the gathered files of %q", err, kept)
		}
		_ = os.Remove(filepath.Join(dir, "broken"))
		got, summary, err := runTable(t, dir, o, Options{Resume: true})
		if err != nil || !strings.Contains(summary, "19 map tasks, 3 gather tasks, 3 reduce tasks, 23 resumed") {
			t.Fatal(summary, err)
		}
		if o.TotalOrder { // whose cuts may lie elsewhere
			got, want = strings.ReplaceAll(got, "k,n\n", ""), strings.ReplaceAll(want, "k,n\n", "")
		}
		if got != want || len(got) < 300*7 {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestANodeGetsTheGatheringAndAnEmptyPlan(t *testing.T) {
	dir := t.TempDir()
	job, err := outputs.Open(outputs.Config{Store: store.Local{}, Tmp: dir, Atomic: true, Outputs: []outputs.Output{{Name: "main", Dir: dir + "/out"}}})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = job.Abort() }()
	sent, got := spec{Program: Program{Shuffle: shuffle.Options{Plan: &shuffle.Plan{}}}, Gathering: gathering{3, 8}}, spec{}
	sent.Outputs, err = job.Tasks()
	box := mailbox{store.Local{}, dir}
	if err := cmp.Or(err, box.post(specFile, sent), box.read(specFile, &got)); err != nil || got.Shuffle.Plan == nil || got.Gathering != sent.Gathering {
		t.Errorf("got %+v, %v", got, err)
	}
}
