package runner_test

import (
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"mrfs/internal/mapreduce/runner"
	"mrfs/internal/mapreduce/shuffle"
	"mrfs/internal/output/spool"
	"mrfs/internal/testing/faultstore"
	"mrfs/internal/testing/testenv"
	"mrfs/outputs"
	"mrfs/split"
	"mrfs/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A trial is a word count in two maps and a reduce, from root/in to root/out.
type trial struct {
	*testing.T
	root, tmp, ifExists string
	before, after       map[string]string
}

func (tr trial) run(st store.Store, options runner.Options) error {
	plan, err := split.NewPlan(st, []split.Input{{Name: "main", Paths: []split.Path{{Glob: filepath.Join(tr.root, "in")}}, MaxSplit: 4}})
	if err != nil {
		return err
	}
	options.Jobs = 1
	return runner.MapReduce{
		Options: options, Plan: plan,
		Program: runner.Program{Shuffle: shuffle.Options{Reduce: ":count", Memory: 1 << 20}},
		Outputs: outputs.Config{Store: st, Tmp: tr.tmp, Outputs: []outputs.Output{
			{Name: "main", Dir: filepath.Join(tr.root, "out"), IfExists: tr.ifExists},
		}},
	}.Run(tr.Context(), io.Discard, io.Discard)
}

var jobID = regexp.MustCompile(`-\d{8}T\d{6}-\w{8}`)

// published is what a reader finds in out. Two jobs' files of one name are joined.
func (tr trial) published() map[string]string {
	found := map[string]string{}
	entries, _ := os.ReadDir(filepath.Join(tr.root, "out"))
	for _, e := range entries {
		if name := e.Name(); name == "_SUCCESS" || !store.Hidden(name) {
			data, err := os.ReadFile(filepath.Join(tr.root, "out", name))
			must(tr.T, err)
			found[jobID.ReplaceAllString(name, "")] += string(data)
		}
	}
	return found
}

func (tr trial) want(files map[string]string, fault string, outcome error) {
	tr.Helper()
	if diff := cmp.Diff(files, tr.published()); diff != "" {
		tr.Fatalf("%s: ended with %v, and (-want +got):\n%s", fault, outcome, diff)
	}
}

// eachFault calls try with a store that fails at each call in turn.
func eachFault(t *testing.T, fault faultstore.Fault, try func(trial, *faultstore.Store)) {
	const counts = "a\t3\nb\t1\n"
	old := map[string]string{"_SUCCESS": "", "old": "o\n"}
	for _, tr := range []trial{
		{ifExists: "fail", before: map[string]string{}, after: map[string]string{"_SUCCESS": "", "part-r-00000": counts}},
		{ifExists: "append", before: old, after: map[string]string{"_SUCCESS": "", "old": "o\n", "part-r-00000": counts}},
		{ifExists: "replace", before: old, after: map[string]string{"_SUCCESS": "", "part-r-00000": counts}},
	} {
		if tr.ifExists != "replace" && fault != faultstore.Death {
			continue // replace makes all their calls, and has most to lose
		}
		t.Run(tr.ifExists, func(t *testing.T) {
			t.Parallel()
			tr.T, tr.root, tr.tmp = t, t.TempDir(), t.TempDir()
			must(t, os.WriteFile(filepath.Join(tr.root, "in"), []byte("a\nb\na\na\n"), 0o666))
			for n, out := 1, filepath.Join(tr.root, "out"); ; n++ {
				must(t, os.RemoveAll(out))
				must(t, os.Mkdir(out, 0o777))
				for name, data := range tr.before {
					must(t, os.WriteFile(filepath.Join(out, name), []byte(data), 0o666))
				}
				st := &faultstore.Store{Under: tr.root, Fault: fault, At: n}
				try(tr, st)
				if left, _ := fs.Glob(os.DirFS(tr.tmp), "*"); len(left) > 0 {
					t.Fatalf("%s: --tmp still holds %q", st.Hit(), left)
				}
				if st.Hit() == "" {
					return
				}
			}
		})
	}
}

var local = spool.Unsynced{Store: store.Local{}}

func TestAnyStoreCallOfARunMayFail(t *testing.T) {
	testenv.Long(t)
	for fault, retries := range map[faultstore.Fault]int{faultstore.Refusal: 0, faultstore.LostReply: 1} {
		t.Run(string(fault), func(t *testing.T) {
			eachFault(t, fault, func(tr trial, st *faultstore.Store) {
				err := tr.run(st, runner.Options{Retries: retries})
				if st.Exit(); err != nil {
					if !strings.Contains(err.Error(), faultstore.ErrInjected.Error()) {
						tr.Errorf("%s: the error hides its cause: %v", st.Hit(), err)
					}
					tr.want(tr.before, st.Hit(), err)
					err = tr.run(local, runner.Options{Resume: true})
				}
				tr.want(tr.after, st.Hit(), err)
			})
		})
	}
}

func TestARunMayDieAtAnyStoreCall(t *testing.T) {
	testenv.Long(t)
	for name, resume := range map[string]bool{"afresh": false, "resumed": true} {
		t.Run(name, func(t *testing.T) {
			eachFault(t, faultstore.Death, func(tr trial, st *faultstore.Store) {
				err := tr.run(st, runner.Options{})
				st.Exit()
				got := tr.published()
				if _, marked := got["_SUCCESS"]; marked && !maps.Equal(got, tr.before) {
					tr.want(tr.after, st.Hit(), err)
				}
				// A job that has committed and cleared up cannot be told from one that ended well.
				if work, _ := filepath.Glob(filepath.Join(tr.root, "out/_temporary/*")); err != nil || resume || len(work) > 0 {
					err = tr.run(local, runner.Options{Resume: resume})
				}
				tr.want(tr.after, st.Hit(), err)
			})
		})
	}
}
