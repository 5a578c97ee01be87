package split_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"mrfs/internal/format/seqfile"
	"mrfs/internal/testing/faultstore"
	"mrfs/reader"
	"mrfs/split"
	"mrfs/store"
)

// A follower is a series of only-new jobs on one directory.
type follower struct {
	t     *testing.T
	dir   string
	in    split.Input
	store store.Store
	last  *split.InputPlan
}

func newFollower(t *testing.T, in split.Input) *follower {
	dir := t.TempDir()
	in.Name, in.OnlyNew, in.Paths = "main", true, []split.Path{{Glob: dir}}
	return &follower{t: t, dir: dir, in: in, store: store.Local{}}
}

func (f *follower) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *follower) path(name string) string { return filepath.Join(f.dir, name) }

func (f *follower) add(name, data string) {
	file, err := os.OpenFile(f.path(name), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	f.must(err)
	_, err = file.WriteString(data)
	f.must(err)
	f.must(file.Close())
}

// job returns the new records, and commits.
func (f *follower) job() string {
	f.t.Helper()
	plan, err := split.NewPlan(f.store, []split.Input{f.in})
	f.must(err)
	var got strings.Builder
	opener := split.NewOpener(f.store, nil)
	for _, s := range plan.Splits() {
		f.must(opener.Write(&got, s.WithoutHeader()))
	}
	f.last = plan.Inputs[0]
	f.in.Ledger = f.last.Ledger
	return got.String()
}

func (f *follower) want(records string) {
	f.t.Helper()
	if got := f.job(); got != records {
		f.t.Errorf("got %.200q, want %.200q", got, records)
	}
}

func zipped(data string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(data))
	_ = w.Close()
	return b.String()
}

func TestAFileThatGrowsByAnyStepsGivesEveryRecordOnce(t *testing.T) {
	repeat := func(format string) (text string) {
		for i := range 400 {
			text += fmt.Sprintf(format, i)
		}
		return text
	}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(repeat("é%d\r\n"))
	for name, c := range map[string]struct {
		data    string
		options reader.Options
	}{
		"lines":       {repeat("a line with a number, %d\n\n"), reader.Options{}},
		"crlf":        {"\ufeff" + repeat("%d\r\n"), reader.Options{}},
		"utf16":       {wide, reader.Options{Encoding: "utf-16le"}},
		"offsets":     {repeat("%d\n"), reader.Options{Key: "offset"}},
		"delimiter":   {repeat("%d=x==="), reader.Options{Delimiter: "==="}},
		"header":      {"# title\nn\n" + repeat("%d\n"), reader.Options{Header: "repeat", Skip: "1"}},
		"rows.csv":    {"n,text\n" + repeat("%d,\"a\nb\"\n"), reader.Options{Header: "repeat"}},
		"nline":       {repeat("%d\n"), reader.Options{Lines: 70}},
		"three-lines": {repeat("%d\nb\nc\n"), reader.Options{RecordLines: 3}},
		"fixed":       {repeat("%07d"), reader.Options{RecordSize: 7}},
		"array":       {"[" + repeat(`{"n": [%d]},`) + "{}]", reader.Options{Format: "json"}},
		"tree":        {"<all>" + repeat("<r>%d</r>\n") + "</all>", reader.Options{Format: "xml", Element: "r"}},
	} {
		t.Run(name, func(t *testing.T) {
			whole := newFollower(t, split.Input{Reader: c.options})
			whole.in.OnlyNew = false
			whole.add(name, c.data)
			want := whole.job()
			for seed := range uint64(6) {
				random := rand.New(rand.NewPCG(seed, 0))
				f := newFollower(t, split.Input{Reader: c.options, MaxSplit: 50 << random.IntN(6), Combine: seed%2 == 1 && c.options.Lines == 0})
				got, written := "", 0
				for written < len(c.data)*3/4 {
					n := min(random.IntN(4<<random.IntN(11)), len(c.data)-written)
					f.add(name, c.data[written:written+n])
					got, written = got+f.job(), written+n
				}
				if seed%3 == 2 {
					f.must(os.Remove(f.path(name)))
					f.add(name+".1.gz", zipped(c.data))
				} else {
					f.add(name, c.data[written:])
				}
				if got += f.job(); got != want || f.job() != "" {
					t.Fatalf("seed %d: got %d bytes, want %d: %.300q", seed, len(got), len(want), got)
				}
			}
		})
	}
}

func TestAContainerThatGrowsIsReadOn(t *testing.T) {
	var stored bytes.Buffer
	types, err := seqfile.ParseTypes("text,text")
	f := newFollower(t, split.Input{MaxSplit: 1})
	f.must(err)
	w, err := seqfile.NewWriter(&stored, types, nil)
	f.must(err)
	f.must(w.AppendLine([]byte("a\t1")))
	f.must(w.AppendLine([]byte("b\t2")))
	f.must(w.Close())
	const record = 4 + 4 + 2 + 2 // its lengths, its key and its value
	f.add("f", stored.String()[:stored.Len()-record])
	f.want("a\t1\n")
	f.add("f", stored.String()[stored.Len()-record:])
	f.want("b\t2\n")
}

func TestAFileIsKnownByItsContent(t *testing.T) {
	f := newFollower(t, split.Input{})
	f.add("log", "a\n")
	f.want("a\n")

	f.add("log", "b\n")
	f.must(os.Rename(f.path("log"), f.path("one")))
	f.add("log", "a\n") // which is equal to what was read, and new all the same
	f.want("a\nb\n")

	f.add("two", "a\nc\n")
	f.must(os.Truncate(f.path("log"), 0))
	f.add("log", "d\n")
	f.want("d\nc\n")

	f.add("second", "a\nb\n")
	f.must(os.Symlink("one", f.path("link")))
	f.want("a\nb\n")

	// It is out of sight for one job, and comes back compressed.
	f.must(os.Remove(f.path("two")))
	f.want("")
	f.add("two.gz", zipped("a\nc\ne\n"))
	f.want("e\n")
	f.add("two.gz", zipped("f"))
	f.want("f\n")

	f.add("status", "ok\n")
	f.want("ok\n")
	f.must(os.Remove(f.path("status")))
	f.want("")
	f.add("status", "ok\n")
	f.want("ok\n")
	if name := f.last.Splits[0].Name; name != "split-00009" {
		t.Errorf("the tenth split is %s", name)
	}
}

func TestWholeFilesAreNewIfTheyDiffer(t *testing.T) {
	f := newFollower(t, split.Input{Reader: reader.Options{Format: "whole"}})
	f.add("a", "one")
	f.add("empty", "")
	if f.want("one"); len(f.last.Splits) != 2 {
		t.Errorf("%d splits", len(f.last.Splits))
	}
	f.add("a", " more")
	f.want("one more")
	f.want("")
}

func TestFilesThatWereReadAreNotOpenedAgain(t *testing.T) {
	f := newFollower(t, split.Input{})
	f.add("a", "1\nunfinished")
	f.add("b.gz", zipped("2\n"))
	f.add("empty", "")
	f.want("1\n2\n")
	var opened atomic.Int64
	f.store = &faultstore.Store{Under: f.dir, Before: func(op, _ string) {
		if op == "open" {
			opened.Add(1)
		}
	}}
	f.must(os.Rename(f.path("b.gz"), f.path("c.gz")))
	if f.want(""); opened.Load() > 0 || len(f.last.Waiting) != 1 {
		t.Errorf("%d files were opened; waiting: %q", opened.Load(), f.last.Waiting)
	}
	f.add("a", "\n")
	if f.want("unfinished\n"); opened.Load() == 0 {
		t.Error("opens are not counted")
	}
}

func TestALaterJobKeepsTheGuessButNotTheOptions(t *testing.T) {
	f := newFollower(t, split.Input{})
	for _, c := range []struct {
		options reader.Options
		splits  int
	}{{reader.Options{Lines: 2, RecordStart: "^1"}, 1}, {reader.Options{}, 1}, {reader.Options{Lines: 2}, 2}} {
		f.in.Reader = c.options
		f.add("log", "1\n2\n3\n")
		if f.want("1\n2\n3\n"); len(f.last.Splits) != c.splits {
			t.Errorf("%+v: %d splits, want %d", c.options, len(f.last.Splits), c.splits)
		}
	}

	f = newFollower(t, split.Input{Reader: reader.Options{Terminator: "|"}})
	f.add("t.csv", "\"a\nb\"\n")
	f.want("\"a\nb\"|")
	for _, name := range []string{"t.csv.1", "t.csv.2"} {
		f.add(name, "\"c\nd\"\n")
		f.must(os.RemoveAll(f.path("t.csv")))
		f.want("\"c\nd\"|")
	}
	f.add("more.tar", tarOf(t, member{"README", "\"e\nf\n"}, member{"g.fa", ">g\nA\n"}))
	f.want("\"e|f|>g\nA|")
}

func TestOnlyNewWarnsOfAnElementThatMatchesNothing(t *testing.T) {
	for data, want := range map[string]int{"<a><b/></a>\n": 1, "<?xml version='1.0'?>\n": 0, "<a><b/>": 0} {
		in := split.Input{OnlyNew: true, Reader: reader.Options{Element: "c"}}
		plan, err := newPlan(in, writeFile(t, filepath.Join(t.TempDir(), "a.xml"), data))
		must(t, err)
		if len(plan.Warnings) != want {
			t.Errorf("%q: got %q", data, plan.Warnings)
		}
	}
}
