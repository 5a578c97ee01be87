package outputs_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"mrfs/internal/output/result"
	"mrfs/outputs"
	"mrfs/store"
)

func TestIfExistsRefusals(t *testing.T) {
	for words, c := range map[string]struct {
		before   files
		ifExists string
	}{
		"already holds d/f": {files{"d/f": "1"}, "fail"},
		"which no job made": {files{"thesis": "1"}, "replace"},
		"holds the input":   {files{"in/f": "1"}.marked("."), "replace"},
	} {
		root := t.TempDir()
		plant(t, root, c.before)
		var cfg outputs.Config
		if c.before["in/f"] != "" {
			cfg.Inputs = []string{filepath.Join(t.TempDir(), "link")}
			must(t, os.Symlink(filepath.Join(root, "in/f"), cfg.Inputs[0]))
		}
		_, err := tryOpen(root, cfg, outputs.Output{IfExists: c.ifExists})
		wantError(t, err, words)
		wantFiles(t, root, c.before)
	}
}

func TestAppendOverwritesNothing(t *testing.T) {
	root, before := t.TempDir(), files{"k": "old\n"}.marked(".")
	plant(t, root, before)
	job := open(t, root, outputs.Config{}, outputs.Output{IfExists: "append", Route: "{key}"})
	write(t, job.Roots()[0], "f", "j\tnew\nk\tnew\n")
	wantError(t, commit(job), "is not overwritten")
	must(t, job.Close())
	wantFiles(t, root, before)
}

func TestTheManifestListsEarlierFilesThatStay(t *testing.T) {
	root := t.TempDir()
	for _, records := range []string{"a\t1\nb\t22\n", "b\t333\nc\t4444\n"} {
		job := open(t, root, outputs.Config{}, outputs.Output{IfExists: "replace", Route: "{key}/{file}"})
		write(t, job.Roots()[0], fmt.Sprint(len(records)), records)
		must(t, commit(job))
	}
	if got := manifestSizes(t, root); !maps.Equal(got, map[string]int64{"a/9": 2, "b/13": 4, "c/13": 5}) {
		t.Error(got)
	}
}

func TestTwoFilesNeverShareAPath(t *testing.T) {
	for _, atomic := range []bool{false, true} {
		root := t.TempDir()
		job := open(t, root, outputs.Config{Atomic: atomic}, outputs.Output{}, outputs.Output{Name: "packed", Compress: "gzip"})
		write(t, job.Roots()[0], "f.gz", "1\n")
		write(t, job.Roots()[1], "f", "2\n")
		wantError(t, commit(job), "two files would both become")
		must(t, job.Abort())
		wantFiles(t, root, files{})
	}
}

func TestAKeyMayAlsoBeADirectory(t *testing.T) {
	for _, route := range []string{"{key}", "{file}/{key}"} {
		for _, atomic := range []bool{false, true} {
			root := t.TempDir()
			job := open(t, root, outputs.Config{Atomic: atomic}, outputs.Output{Route: route})
			write(t, job.Roots()[0], "f", "a\t1\na/b\t2\na/b/c\t3\n")
			must(t, commit(job))
			in := strings.NewReplacer("{file}", "f", "{key}", "").Replace(route)
			wantFiles(t, root, files{in + "%61": "1\n", in + "a/%62": "2\n", in + "a/b/c": "3\n"}.marked("."))
		}
	}
}

func TestNoNameLeavesTheDirectory(t *testing.T) {
	root := t.TempDir()
	job := open(t, root, outputs.Config{}, outputs.Output{Dir: "out"})
	top := job.Roots()[0]
	write(t, top, "f", "1\n")
	for _, name := range []string{"..", ".", "", "../x", "/x", "a/b", "_SUCCESS", "_temporary", ".manifest.json", ".mrfs-lock"} {
		_, createErr := create(top, name, "x")
		_, mkdirErr := top.Mkdir(name, 0o755)
		if createErr == nil || mkdirErr == nil || top.Rename("f", top, name) == nil {
			t.Errorf("the name %q was accepted", name)
		}
	}
	must(t, commit(job))
	wantFiles(t, root, files{"out/f": "1\n"}.marked("out"))
}

func TestALinkInTheDirectoryIsNotFollowed(t *testing.T) {
	for _, ifExists := range []string{"append", "replace"} {
		root, before := t.TempDir(), files{"elsewhere/f": "mine\n"}.marked("out")
		plant(t, root, before)
		must(t, os.Symlink("../elsewhere", filepath.Join(root, "out/k")))
		job := open(t, root, outputs.Config{}, outputs.Output{Dir: "out", IfExists: ifExists, Route: "{key}/{file}"})
		write(t, job.Roots()[0], "g", "k\t1\n")
		wantError(t, commit(job), "is not overwritten")
		must(t, job.Close())
		wantFiles(t, root, before)
	}
}

func TestAJournalCannotReachOutside(t *testing.T) {
	root := t.TempDir()
	before := files{"mine": "1", "out/_temporary/j/commit/_SUCCESS": "",
		"out/_temporary/j/journal.json": `{"version": 1, "dirs": ["/out"], "moves": [["taken", "../mine"]]}`}
	plant(t, root, before)
	_, err := tryOpen(root, outputs.Config{}, outputs.Output{Dir: "out"})
	wantError(t, err, "damaged or from a newer mrfs")
	wantFiles(t, root, before)
}

func TestJobsOnOneDirectoryTakeTurns(t *testing.T) {
	root, want := t.TempDir(), files{}
	var inside atomic.Int32
	var jobs sync.WaitGroup
	for i := range 8 {
		name := fmt.Sprint(i)
		want[name] = name
		jobs.Go(func() {
			job, err := (*outputs.Job)(nil), store.ErrLocked
			for errors.Is(err, store.ErrLocked) {
				job, err = tryOpen(root, outputs.Config{}, outputs.Output{IfExists: "append"})
			}
			if err == nil {
				if inside.Add(1) > 1 {
					t.Error("two jobs hold the directory")
				}
				_, err = create(job.Roots()[0], name, name)
				inside.Add(-1)
				err = errors.Join(err, commit(job))
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	jobs.Wait()
	wantFiles(t, root, want.marked("."))
	if listed := manifestSizes(t, root); len(listed) != len(want) {
		t.Errorf("the manifest lists %v", listed)
	}
}

func TestReplaceSparesALiveJobBelowIt(t *testing.T) {
	root := t.TempDir()
	plant(t, root, files{}.marked("."))
	inner := open(t, root, outputs.Config{}, outputs.Output{Dir: "d/inner"})
	write(t, inner.Roots()[0], "f", "1\n")
	outer := open(t, root, outputs.Config{}, outputs.Output{IfExists: "replace"})
	wantError(t, commit(outer), "locked by another job")
	must(t, errors.Join(outer.Close(), commit(inner)))
	wantFiles(t, root, files{"d/inner/f": "1\n"}.marked(".", "d/inner"))
}

func TestAJobThatLostItsLockCannotCommit(t *testing.T) {
	root := t.TempDir()
	first := open(t, root, outputs.Config{Atomic: true}, outputs.Output{})
	write(t, first.Roots()[0], "f", "first\n")
	must(t, os.Remove(filepath.Join(root, ".mrfs-lock")))
	second := open(t, root, outputs.Config{Atomic: true}, outputs.Output{})
	write(t, second.Roots()[0], "f", "second\n")
	if commit(first) == nil {
		t.Fatal("the first job committed")
	}
	_ = first.Abort()
	must(t, commit(second))
	wantFiles(t, root, files{"f": "second\n"}.marked("."))
}

func TestAFileChangedBehindTheJobIsNotCommitted(t *testing.T) {
	root := t.TempDir()
	job := open(t, root, outputs.Config{}, outputs.Output{})
	write(t, job.Roots()[0], "f", "1\n2\n")
	must(t, os.Truncate(filepath.Join(root, "f"), 2))
	wantError(t, commit(job), "has 2 bytes, but 4 were written")
}

func TestAFailedDeliveryRefusesTheCommit(t *testing.T) {
	root := t.TempDir()
	job := open(t, root, outputs.Config{}, outputs.Output{Format: "sequence", Types: "text,int"})
	write(t, job.Roots()[0], "f", "a\t1\nb\tmany\n")
	wantError(t, job.Sync(ctx), "delivering main/f: record 2")
	wantError(t, commit(job), "not committed")
	must(t, job.Close())
	wantFiles(t, root, files{})
}

func TestOnlyWritersOfTheDirectoryMayEnterItsWork(t *testing.T) {
	for umask, want := range map[int]os.FileMode{0o022: 0o700, 0o002: 0o770} {
		root := t.TempDir()
		old := syscall.Umask(umask)
		job, err := tryOpen(root, outputs.Config{}, outputs.Output{})
		syscall.Umask(old)
		must(t, err)
		info, err := os.Stat(filepath.Join(root, "_temporary", job.ID()))
		if must(t, errors.Join(err, job.Abort())); info.Mode().Perm() != want {
			t.Errorf("under umask %03o its mode is %v", umask, info.Mode())
		}
	}
}

// caseless is a disk that ignores the case of the names below root.
type caseless struct {
	store.Store
	root string
}

func (c caseless) fold(loc string) string {
	if rel, below := strings.CutPrefix(loc, c.root); below && !strings.Contains(rel, "_temporary") && !strings.HasSuffix(rel, "_SUCCESS") {
		return c.root + strings.ToLower(rel)
	}
	return loc
}

func (c caseless) Stat(loc string) (store.Info, error) { return c.Store.Stat(c.fold(loc)) }
func (c caseless) Mkdir(dir string) error              { return c.Store.Mkdir(c.fold(dir)) }
func (c caseless) Rename(from, to string) error        { return c.Store.Rename(c.fold(from), c.fold(to)) }

func TestNamesThatADiskTakesForOneFailTheCommit(t *testing.T) {
	for _, c := range []struct{ route, records string }{
		{"{key}", "new\t1\nNew\t2\n"}, {"{key}/{file}", "new\t1\nNew\t2\n"}, {"{key}", "Old\t1\n"},
	} {
		root, old := t.TempDir(), files{"old": "0\n"}
		plant(t, root, old)
		job := open(t, root, outputs.Config{Store: caseless{local, root}}, outputs.Output{Route: c.route, IfExists: "append"})
		write(t, job.Roots()[0], "f", c.records)
		wantError(t, commit(job), "ignores case")
		must(t, job.Abort())
		wantFiles(t, root, old)
	}
}

func TestTheSuffixIsPartOfEveryNameInAMount(t *testing.T) {
	for _, ifExists := range []string{"fail", "append"} {
		root := t.TempDir()
		job := open(t, root, outputs.Config{},
			outputs.Output{Suffix: ".txt", IfExists: ifExists}, outputs.Output{Name: "routed", Suffix: ".txt", Route: "{key}/{task}"})
		top := job.Roots()[0]
		write(t, top, "a", "1\n")
		write(t, job.Roots()[1], "f.txt", "k\t2\n")
		must(t, job.Sync(ctx))
		must(t, top.Rename("a", top, "b"))
		must(t, commit(job))
		wantFiles(t, root, files{"b.txt": "1\n", "k/f.txt": "2\n"}.marked("."))

		top = open(t, root, outputs.Config{}, outputs.Output{Suffix: ".txt", IfExists: "append"}).Roots()[0]
		for name, want := range map[string]error{"b": syscall.EEXIST, strings.Repeat("x", 254): syscall.ENAMETOOLONG} {
			if _, err := create(top, name, ""); !errors.Is(err, want) {
				t.Errorf("creating %.9s: got %v, want %v", name, err, want)
			}
		}
	}
}

func TestAWritersNameCannotLeadARouteOutOfTheDirectory(t *testing.T) {
	for _, name := range []string{"...csv", "..csv", ".csv"} {
		root := t.TempDir()
		job := open(t, root, outputs.Config{}, outputs.Output{Dir: "out", Suffix: ".csv", Route: "{file}/{key}"})
		write(t, job.Roots()[0], name, "k\t1\n")
		wantError(t, commit(job), "is no path below")
		must(t, job.Close())
		wantFiles(t, root, files{})
	}
}

// appendTable commits a job with a file for each text, and returns the dialect that the manifest then records.
func appendTable(t *testing.T, root, separator string, texts ...string) *result.Dialect {
	t.Helper()
	job := open(t, root, outputs.Config{Table: true, Separator: separator}, outputs.Output{IfExists: "append"})
	for i, text := range texts {
		write(t, job.Roots()[0], fmt.Sprint(job.ID(), i), text)
	}
	must(t, commit(job))
	manifest, err := result.ReadManifest(local, root)
	must(t, err)
	return manifest.Dialect
}

func TestEmptyFilesLeaveATableATable(t *testing.T) {
	root := t.TempDir()
	appendTable(t, root, ",", "")
	for _, texts := range [][]string{{"", "a,b\n1,2\n", ""}, {""}} {
		if d := appendTable(t, root, ",", texts...); d == nil || strings.Join(d.Header, " ") != "a b" {
			t.Errorf("after %q the dialect is %+v", texts, d)
		}
	}
}

func TestTheManifestKeepsADialectThatIsNotUTF8(t *testing.T) {
	for _, c := range []struct{ separator, name string }{{",", "caf\xe9"}, {"\xfe", "café"}, {"þ", "café"}} {
		root := t.TempDir()
		for range 2 {
			d := appendTable(t, root, c.separator, "id"+c.separator+c.name+"\n")
			if d == nil || d.Separator != c.separator || strings.Join(d.Header, " ") != "id "+c.name {
				t.Errorf("%q: the dialect is %+v", c, d)
			}
		}
	}
}

type traitless struct{ store.Store }

func (traitless) Traits(string) store.Traits { return store.Traits{} }

func TestAStoreWhoseTraitsAreZeroGetsItsFiles(t *testing.T) {
	root := t.TempDir()
	job := open(t, root, outputs.Config{Store: traitless{local}}, outputs.Output{}, outputs.Output{Name: "routed", Route: "{key}"})
	write(t, job.Roots()[0], "f", "1\n")
	write(t, job.Roots()[1], "f", "k\t2\n")
	must(t, commit(job))
	wantFiles(t, root, files{"f": "1\n", "k": "2\n"}.marked("."))
}
