package inspect

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"

	"mrfs/internal/testing/testenv"
	"mrfs/store"
)

var update = flag.Bool("update", false, "write testdata/views anew; read the difference before you commit it")

func TestViewOfEachFormat(t *testing.T) {
	t.Chdir(testenv.RepoPath())
	dirs := strings.NewReplacer("$DATA", "testdata/conformance/data", "$IN", "internal/cli/inspect/testdata/in")
	for _, c := range []struct {
		name, job string
		split     int
	}{
		{"text", "$DATA/text/chinese.txt --split-size 200", allSplits},
		{"delimiter", `$DATA/text/delimiter-paragraphs.txt --delimiter \n\n --split-size 200`, 1},
		{"kv", "$DATA/kv/bom-crlf.txt --format kv --split-size 160", 0},
		{"csv", "$IN/notes.csv --header repeat --split-size 18", 1},
		{"record-start", `$IN/trace.log --record-start ^\d --split-size 40`, allSplits},
		{"record-lines", "$IN/reads.fastq --split-size 27", allSplits},
		{"nline", "$DATA/nline/crlf.txt --lines 3", 1},
		{"fixed", "$DATA/fixed/unaligned.bin --record-size 24 --split-size 252", 1},
		{"whole", "$DATA/whole/several --format whole", 2},
		{"combine", "$DATA/combine/small --combine --split-size 400", allSplits},
		{"sequence", "$DATA/sequence/none.seq --split-size 100K", 1},
		{"sequence-blocks", "$DATA/sequence/block-lz4.seq --split-size 128K", allSplits},
		{"rcfile", "testdata/rcfile/plain.rc --split-size 5K", allSplits},
		{"parquet", "testdata/typed/events-none.parquet --split-size 3000 --columns id,s", 2},
		{"avro", "testdata/typed/events-null.avro --split-size 6000 --columns id,s", 1},
		{"bzip2", "$DATA/codec/bzip2-multi-stream.bz2 --maps 2", allSplits},
		{"gzip", "$DATA/codec/gzip.gz --split-size 100", allSplits},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, err := printed(planOf(t, strings.Fields(dirs.Replace(c.job))...), c.split, 100, Options{local, 1})
			must(t, err)
			view := "internal/cli/inspect/testdata/views/" + c.name + ".txt"
			if *update {
				must(t, os.WriteFile(view, []byte(got), 0o644))
			}
			want, err := os.ReadFile(view)
			must(t, err)
			if diff := cmp.Diff(string(want), got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestNotesNameTheOptionThatHelps(t *testing.T) {
	files := map[string]string{
		"skew/big": strings.Repeat("line\n", 1000), "skew/a": "0123456789\n", "skew/b": "0123456789\n",
		"long": "a\n" + strings.Repeat("x", 35) + "\nb\nc\n", "empty": "", "fixed": strings.Repeat("x", 200),
		"utf16": "\xff\xfe" + strings.Repeat("a\x00\n\x00", 10),
	}
	for i := range 40 {
		files[fmt.Sprint("swarm/", i)] = "line\n"
	}
	inTempDir(t, files)
	for job, note := range map[string]string{
		"skew":                 "Skew: split-00002 has 4.9 KiB and the others 11 B on average; --split-size 16 evens them out.",
		"swarm":                "Small files: 40 files of 5 B on average take a split each; --combine makes it 1 split in all.",
		"long --split-size 10": "Empty: split-00001 to split-00002 get no line from this file, as no line starts there; a larger --split-size",
		"long empty":           "Empty splits: 1 file of 0 bytes, with a split each; --combine folds them away.",
		"utf16 --split-size 9": "convert it to UTF-8",

		"fixed --record-size 100 --split-size 30": "a record of 100 bytes spans several splits; use --split-size 100 or more.",
	} {
		text, err := printed(planOf(t, strings.Fields(job)...), allSplits, 100, Options{local, 1})
		must(t, err)
		wantPhrases(t, text, note)
	}
}

func TestContextIsRecordsOnEachSide(t *testing.T) {
	inTempDir(t, map[string]string{"f": strings.Repeat("some text\n", 2000)})
	// The record under the cut is always shown.
	for context, want := range map[int]int{0: 1, 1: 2, 7: 14, 900: 1800, 5000: 2000} {
		text, err := printed(planOf(t, "f", "--split-size", "10005"), allSplits, 100, Options{local, context})
		must(t, err)
		if got := strings.Count(text, `some text\n`); got != want {
			t.Errorf("context %d shows %d records, not %d", context, got, want)
		}
	}
}

func TestNothingPastTheHeadIsShown(t *testing.T) {
	inTempDir(t, map[string]string{"a": "header\nkept\nomitted\n", "b": "header\nomitted\n"})
	for _, job := range []string{"a b --head 2", "a b --head 1 --header repeat", "a b --head 2 --key offset"} {
		for index, phrase := range map[int]string{allSplits: "so no split has this file", 0: "and ends with the input's first"} {
			text, err := printed(planOf(t, strings.Fields(job)...), index, 100, Options{local, 3})
			must(t, err)
			wantPhrases(t, text, "kept", phrase)
			if strings.Contains(text, "omitted") || strings.Contains(text, "The file ends here") {
				t.Errorf("%s shows more than the split has:\n%s", job, text)
			}
		}
	}
}

func TestControlCharactersAreEscaped(t *testing.T) {
	inTempDir(t, map[string]string{"a\x1b[2J\nb": strings.Repeat("\x1b]0;title\a\u009b\u202e\xff\x00;", 3)})
	text, err := printed(planOf(t, ".", "--split-size", "30", "--delimiter", `\0;`, "--suffix", "\a"), allSplits, 100, Options{local, 1})
	must(t, err)
	wantPhrases(t, text, `in a\x1b[2J\nb`, `\x1b]0;title\a\u009b\u202e\xff\x00;`, `split-00001\a starts`, `ends at "\x00;"`)
	if strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) {
		t.Errorf("a control character is left in %q", text)
	}
}

// racks has each 10 bytes of a file on a host of its own.
type racks struct{ store.Local }

func (racks) Hosts(_ string, start, _ int64) []string {
	return []string{fmt.Sprint("node", start/10), "spare"}
}

func TestHostsOnEachSide(t *testing.T) {
	inTempDir(t, map[string]string{"f": strings.Repeat("abc\n", 10)})
	text, err := printed(planOf(t, "f", "--split-size", "20"), allSplits, 100, Options{store.Mux{"file": racks{}}, 1})
	must(t, err)
	wantPhrases(t, text, "hosts: split-00000 on node0, spare; split-00001 on node2, spare")
}

func TestDamageIsShownInPlaceAndReturned(t *testing.T) {
	t.Chdir(testenv.RepoPath("testdata", "conformance", "data"))
	text, err := printed(planOf(t, "fixed/partial-last-record.bin", "--record-size", "100", "--split-size", "150"), allSplits, 100, Options{local, 3})
	if err == nil {
		t.Fatalf("no error for:\n%s", text)
	}
	wantPhrases(t, text, "▲ cut at 150", "✗", "offset 200:")
}

func TestHugeFileIsReadOnlyAroundItsCuts(t *testing.T) {
	const cut = 400 << 27 // of split 400
	for _, c := range []struct {
		name, flags string
		writes      map[int64]string
		mostRead    int64
		want        []string
	}{
		{"lines at the cuts", "", map[int64]string{0: "first\n", cut - 6: "\none\nthree\nfour\n", cut + 1<<27 - 2: "\nfive\nsix\n"}, 4 << 20,
			[]string{"→ record boundary 53687091205 (+5)", `four\n ┆ a long record, not read`}},
		{"a hole after the cut", "", map[int64]string{0: "first\n", cut - 6: "\none\nthree\n"}, 3 * reach,
			[]string{"→ record boundary 53687091205 (+5)", "so split-00399 reads on for 5 bytes."}},
		{"no line end", "", map[int64]string{cut - 2: "text"}, 3 * reach, []string{`\x00text\x00`, "cut at 53687091200", "in a very long line"}},
		{"no row end", "--format=csv", nil, 3 * reach, []string{"in a very long row"}},
		{"no delimiter", "--delimiter=;", nil, 3 * reach, []string{"in a very long record"}},
		{"fixed", "--record-size=1024", nil, 4 << 20, []string{"→ record boundary 53687091200 (+0)"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			f, err := os.Create("huge")
			must(t, err)
			defer f.Close()
			must(t, f.Truncate(100<<30))
			for offset, text := range c.writes {
				_, err := f.WriteAt([]byte(text), offset)
				must(t, err)
			}
			counted := &meter{Store: local}
			counted.begin(t.Context())
			counted.allow(c.mostRead)
			text, err := printed(planOf(t, strings.Fields("huge "+c.flags)...), 400, 100, Options{counted, 3})
			must(t, err)
			wantPhrases(t, text, c.want...)
			if read := counted.read.Load(); read > c.mostRead {
				t.Errorf("it read %d bytes", read)
			}
		})
	}
}
