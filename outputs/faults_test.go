package outputs_test

import (
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"mrfs/internal/testing/faultstore"
	"mrfs/outputs"
)

// A trial is a mount's job on two directories, a and b, that may hold an earlier result.
type trial struct {
	ifExists string
	before   files
	after    files
}

func (tr trial) direct() bool { return tr.ifExists == "fail" }

func trials() map[string]trial {
	written := files{"a/f": "1\n", "a/d/g": "2\n", "a/z.gz": "3\n", "b/x/r": "4\n", "b/y/r": "5\n", "b/k.txt": "6\n7\n"}
	kept := files{"a/old": "o\n", "a/d/old": "o\n", "b/x/old": "o\n"}
	untouched := files{"b/w/old": "o\n", "a/_notes": "o\n"}
	replaced := kept.and(files{"a/f": "o\n", "a/d/g/was-a-directory": "o\n", "b/k.txt": "o\n"})
	return map[string]trial{
		"plain":   {"fail", files{}, written.marked("a", "b")},
		"append":  {"append", kept.marked("a", "b"), kept.and(written).marked("a", "b")},
		"replace": {"replace", replaced.and(untouched).marked("a", "b"), written.and(untouched).marked("a", "b")},
	}
}

func (tr trial) open(root string, cfg outputs.Config) (*outputs.Job, error) {
	return tryOpen(root, cfg,
		outputs.Output{Name: "plain", Dir: "a", IfExists: tr.ifExists},
		outputs.Output{Name: "packed", Dir: "a", Compress: "gzip"},
		outputs.Output{Name: "routed", Dir: "b", IfExists: tr.ifExists, Route: "{key}/{file}"},
		outputs.Output{Name: "joined", Dir: "b", Route: "{key}.txt"})
}

// work stops at the first call whose error no tool would ignore.
func work(job *outputs.Job) error {
	roots := job.Roots()
	d, err := roots[0].Mkdir("d", 0o755)
	if err != nil {
		return err
	}
	for _, file := range []struct {
		dir        *outputs.Node
		name, data string
	}{
		{roots[0], "f", "1\n"}, {roots[0], "draft", "2\n"}, {roots[0], "junk", "j\n"}, {roots[1], "z", "3\n"},
		{roots[2], "r", "x\t4\ny\t5\n"}, {roots[3], "2", "k\t7\n"}, {roots[3], "1", "k\t6\n"},
	} {
		if _, err := create(file.dir, file.name, file.data); err != nil {
			return err
		}
	}
	return errors.Join(roots[0].Rename("draft", d, "g"), roots[0].Remove("junk"))
}

// run ends the job as a mount's server does.
func (tr trial) run(root string, cfg outputs.Config) error {
	job, err := tr.open(root, cfg)
	if err != nil {
		return err
	}
	if err := work(job); err != nil {
		return errors.Join(err, job.Abort())
	}
	defer job.Close()
	return commit(job)
}

// settle lets a next job see to one directory, and do nothing more.
func settle(t *testing.T, root, dir string, cfg outputs.Config) {
	t.Helper()
	must(t, open(t, root, cfg, outputs.Output{Dir: dir, IfExists: "append"}).Abort())
}

func below(all files, dir string) files {
	part := all.and(nil)
	maps.DeleteFunc(part, func(name, _ string) bool { return !strings.HasPrefix(name, dir+"/") })
	return part
}

// checkMarks holds at any moment: a directory with a _SUCCESS is one whole result.
func (tr trial) checkMarks(t *testing.T, root, fault string) {
	t.Helper()
	got := read(t, root).published()
	for _, dir := range []string{"a", "b"} {
		part := below(got, dir)
		if _, marked := got[dir+"/_SUCCESS"]; marked && !maps.Equal(part, below(tr.before, dir)) && !maps.Equal(part, below(tr.after, dir)) {
			t.Fatalf("%s: _SUCCESS stands over %q", fault, part)
		}
	}
}

// eachFault calls try with a store that fails at each call in turn.
func eachFault(t *testing.T, fault faultstore.Fault, try func(root, tmp string, st *faultstore.Store)) {
	base, tmp := t.TempDir(), t.TempDir()
	root := filepath.Join(base, "root")
	for n := 1; ; n++ {
		must(t, os.Mkdir(root, 0o777))
		st := &faultstore.Store{Under: root, Fault: fault, At: n}
		try(root, tmp, st)
		wantFiles(t, tmp, files{})
		must(t, os.RemoveAll(root))
		if st.Hit() == "" {
			return
		}
	}
}

func TestAnyStoreCallMayFail(t *testing.T) {
	for _, name := range []string{"plain", "replace"} { // which does all that append does
		tr := trials()[name]
		for _, fault := range []faultstore.Fault{faultstore.Refusal, faultstore.LostReply} {
			t.Run(name+"/"+string(fault), func(t *testing.T) {
				t.Parallel()
				eachFault(t, fault, func(root, tmp string, st *faultstore.Store) {
					plant(t, root, tr.before)
					err := tr.run(root, outputs.Config{Store: st, Tmp: tmp})
					st.Exit()
					got, want := read(t, root).published(), tr.after
					if err != nil {
						if want = tr.before; !errors.Is(err, faultstore.ErrInjected) {
							t.Fatalf("%s: the error hides its cause: %v", st.Hit(), err)
						}
					}
					if err != nil && tr.direct() { // which keeps the files that had arrived
						maps.DeleteFunc(got, func(name, _ string) bool {
							return !slices.Contains([]string{"_SUCCESS", ".manifest.json"}, path.Base(name))
						})
					}
					if diff := cmp.Diff(want, got); diff != "" {
						t.Fatalf("%s: ended with %v, and (-want +got):\n%s", st.Hit(), err, diff)
					}
				})
			})
		}
	}
}

func TestAJobMayDieAtAnyStoreCall(t *testing.T) {
	for name, tr := range trials() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			eachFault(t, faultstore.Death, func(root, tmp string, st *faultstore.Store) {
				plant(t, root, tr.before)
				err := tr.run(root, outputs.Config{Store: st, Tmp: tmp})
				st.Exit()
				tr.checkMarks(t, root, st.Hit())
				// Separate jobs, in either order, must agree on whether it committed.
				settle(t, root, []string{"a", "b"}[st.At%2], outputs.Config{Tmp: tmp})
				tr.checkMarks(t, root, st.Hit())
				settle(t, root, []string{"b", "a"}[st.At%2], outputs.Config{Tmp: tmp})
				got := read(t, root)
				if maps.Equal(got, tr.after) {
					return
				}
				if err == nil || !tr.direct() && !maps.Equal(got, tr.before) {
					t.Fatalf("%s: ended with %v, and left %q", st.Hit(), err, got)
				}
				again, want := tr, tr.after
				if tr.direct() {
					again.ifExists = "replace"
				}
				if err := again.run(root, outputs.Config{Tmp: tmp}); err != nil {
					t.Fatalf("%s: the next job: %v", st.Hit(), err)
				}
				wantFiles(t, root, want)
			})
		})
	}
}

// A commit dies just before and just after its point of no return, and the job
// that settles it dies in turn.
func TestTheNextJobMayDieToo(t *testing.T) {
	tr := trials()["replace"]
	for mark, want := range map[string]files{"a/_SUCCESS": tr.before, "b/_SUCCESS": tr.after} {
		t.Run(mark, func(t *testing.T) {
			t.Parallel()
			eachFault(t, faultstore.Death, func(root, tmp string, st *faultstore.Store) {
				plant(t, root, tr.before)
				first := &faultstore.Store{Under: root, Fault: faultstore.Death, On: "rename " + filepath.Join(root, mark)}
				wantError(t, tr.run(root, outputs.Config{Store: first, Tmp: tmp}), "the next job on this directory settles")
				first.Exit()
				if job, err := tr.open(root, outputs.Config{Store: st, Tmp: tmp}); err == nil {
					_ = job.Abort()
				}
				st.Exit()
				tr.checkMarks(t, root, st.Hit())
				settle(t, root, "b", outputs.Config{Tmp: tmp})
				settle(t, root, "a", outputs.Config{Tmp: tmp})
				wantFiles(t, root, want)
			})
		})
	}
}

func TestAPassingFaultInADeliveryIsRetried(t *testing.T) {
	for _, on := range []string{"create", "write", "finish"} {
		root := t.TempDir()
		st := &faultstore.Store{Under: root, Fault: faultstore.Blip, On: on + " "}
		job := open(t, root, outputs.Config{Store: st, Atomic: true}, outputs.Output{Compress: "gzip"})
		write(t, job.Roots()[0], "f", "1\n")
		must(t, job.Sync(ctx))
		if st.Hit() == "" {
			t.Fatalf("no %s failed", on)
		}
		must(t, commit(job))
		wantFiles(t, root, files{"f.gz": "1\n"}.marked("."))
	}
}

// A crash of the machine loses what was not synced, in any order.
func TestDataIsDurableBeforeItIsMarked(t *testing.T) {
	root, tr := t.TempDir(), trials()["replace"]
	plant(t, root, tr.before)
	var synced []os.FileInfo
	isSynced := func(loc string) bool {
		info, err := os.Stat(loc)
		return err == nil && slices.ContainsFunc(synced, func(then os.FileInfo) bool {
			return os.SameFile(info, then) && info.ModTime().Equal(then.ModTime())
		})
	}
	st := &faultstore.Store{Under: root, Before: func(op, loc string) {
		switch {
		case op == "sync":
			info, _ := os.Stat(loc)
			synced = append(synced, info)
		case op == "rename" && path.Base(loc) == "old-0":
			if journal := filepath.Join(loc, "../../journal.json"); !isSynced(journal) || !isSynced(path.Dir(journal)) {
				t.Errorf("the old result is touched before %s is durable", journal)
			}
		case op == "rename" && loc == filepath.Join(root, "a/_SUCCESS"):
			for name := range read(t, root).published() {
				if _, old := tr.before[name]; !old || tr.before[name] != tr.after[name] {
					if loc := filepath.Join(root, name); !isSynced(loc) || !isSynced(path.Dir(loc)) {
						t.Errorf("_SUCCESS comes before %s is durable", name)
					}
				}
			}
		}
	}}
	must(t, tr.run(root, outputs.Config{Store: st}))
	wantFiles(t, root, tr.after)
}
