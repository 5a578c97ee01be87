package inspect

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"mrfs/internal/testing/testenv"
	"mrfs/reader"
	"mrfs/split"
)

// found is the text that --line or --find prints. A query is a number or a regular expression.
func found(t failer, plan *split.Plan, query any) (string, error) {
	var q Query
	var err error
	switch query := query.(type) {
	case int:
		q.Line = int64(query)
	case string:
		q, err = Matching(query)
		must(t, err)
	}
	var text strings.Builder
	show, err := NewPrinter(&text, 100, Options{local, 1}, nil).Find(context.Background(), plan, q)
	if err == nil {
		err = show()
	}
	return text.String(), err
}

// An owned record is one that reading a split gives.
type owned struct {
	split      string
	start, end int64
	value      string
}

func readSplits(t failer, plan *split.Plan) (records []owned) {
	opener := split.NewOpener(local, nil)
	for _, s := range plan.Splits() {
		for _, p := range s.Parts {
			f, release, err := opener.OpenFile(s, p)
			must(t, err)
			scan, err := f.Scan(p.Range)
			must(t, err)
			var rec *reader.Record
			for rec, err = scan.Next(); err == nil; rec, err = scan.Next() {
				records = append(records, owned{s.Name, rec.Offset, rec.End, string(rec.Key) + string(rec.Value)})
			}
			if !errors.Is(err, io.EOF) {
				t.Fatalf("%v", err)
			}
			scan.Close()
			release()
		}
	}
	return records
}

var goesTo = regexp.MustCompile(`goes\s+to\s+(split-\d+)`)

func wantOwner(t failer, text, owner string) {
	t.Helper()
	if named := goesTo.FindStringSubmatch(text); named == nil || named[1] != owner {
		t.Fatalf("it is in %s, but inspect says:\n%s", owner, text)
	}
}

func TestTheSplitNamedIsTheOneThatReadsTheLine(t *testing.T) {
	t.Chdir(t.TempDir())
	rapid.Check(t, func(t *rapid.T) {
		data, args := randomJob(t)
		// Without CRs, what a line is needs no second opinion.
		data = strings.ReplaceAll(data, "\r", ".")
		must(t, os.WriteFile("f", []byte(data), 0o644))
		plan := planOf(t, args...)
		records := readSplits(t, plan)
		n := rapid.IntRange(1, len(records)+3).Draw(t, "line")
		text, err := found(t, plan, n)
		i := n - 1
		if lines := slices.Collect(strings.Lines(data)); newInput(plan.Inputs[0], local).hasLines() {
			start := int64(len(strings.Join(lines[:min(i, len(lines))], "")))
			i = slices.IndexFunc(records, func(r owned) bool { return r.end > start })
			if i >= 0 && records[i].start > start || n == 1 && i < 0 {
				i = -2
			}
		}
		switch {
		case i == -2 || strings.Contains(text, "is in the header"):
			if i >= 0 || !slices.Contains(args, "--header") {
				t.Fatalf("line %d is no header:\n%s", n, text)
			}
		case i < 0 || i >= len(records):
			if err == nil {
				t.Fatalf("there is no line %d, but inspect says:\n%s", n, text)
			}
		default:
			must(t, err)
			wantOwner(t, text, records[i].split)
		}
	})
}

// Each n stops at the next record that matches, in the split that reads it, and the last wraps around.
func TestEveryMatchIsFoundInTurn(t *testing.T) {
	t.Chdir(t.TempDir())
	rapid.Check(t, func(t *rapid.T) {
		_, args := randomJob(t)
		if slices.Contains(args, "--header") {
			return
		}
		matches := slices.DeleteFunc(readSplits(t, planOf(t, args...)), func(r owned) bool { return !strings.Contains(r.value, "b") })
		d := drive(t, 200, 60, args...)
		d.finder.context = rapid.IntRange(0, 3).Draw(t, "context")
		d.typeKeys("/b\n")
		d.finishWork()
		if len(matches) == 0 && d.message != "no record matches b" {
			t.Fatalf("%s", d.screen())
		}
		for i := 0; i <= len(matches) && len(matches) > 0; i++ {
			want := matches[i%len(matches)]
			if got := d.at.hit.rows[0].start; got != want.start || (d.message != "") != (i == len(matches)) {
				t.Fatalf("match %d is at %d, not %d:\n%s", i, want.start, got, d.screen())
			}
			wantOwner(t, d.screen(), want.split)
			d.typeKeys("n")
			d.finishWork()
		}
	})
}

func TestFindInEachFormat(t *testing.T) {
	t.Chdir(testenv.RepoPath())
	for _, job := range []string{
		"$DATA/text/chinese.txt --split-size 200", "$DATA/fixed/unaligned.bin --record-size 24 --split-size 252",
		"$DATA/sequence/none.seq --split-size 100K", "$DATA/sequence/block-lz4.seq --split-size 128K", "testdata/rcfile/plain.rc --split-size 5K",
		"$DATA/codec/bzip2-multi-stream.bz2 --maps 2", "$DATA/codec/gzip.gz", "$DATA/codec/gzip-bom-crlf.gz --lines 3",
		"$DATA/combine/small --combine --split-size 400", "$DATA/whole/several --format whole", "$DATA/text/chinese.txt --head 3",
		"testdata/typed/events-none.parquet --split-size 3K", "testdata/typed/events-null.avro --split-size 5K",
	} {
		t.Run(job, func(t *testing.T) {
			plan := planOf(t, strings.Fields(strings.Replace(job, "$DATA", "testdata/conformance/data", 1))...)
			records := readSplits(t, plan)
			for i, r := range records {
				if i > 0 && i+1 < len(records) && records[i-1].split == r.split && r.split == records[i+1].split {
					continue
				}
				text, err := found(t, plan, i+1)
				must(t, err)
				wantOwner(t, text, r.split)
			}
			if _, err := found(t, plan, len(records)+1); err == nil {
				t.Errorf("there are only %d records", len(records))
			}
		})
	}
}

func TestWhatASearchSays(t *testing.T) {
	var numbers strings.Builder
	for i := range 30 {
		fmt.Fprintf(&numbers, "line %04d\n", i+1)
	}
	inTempDir(t, map[string]string{
		"a": numbers.String(), "b": "one\r\ntwo\r\n", "t.csv": "id,note\n1,\"first\nsecond\"\n2,x\n", "nul": "a\nb\x00c\x00",
		"d.json": "[\n  {\"a\": 1},\n  {\"a\": 2,\n   \"b\": 3}\n]\n", "d.xml": "<r>\n<i>1</i>\n<i>\n2</i>\n</r>\n",
		"titled": "# title\nid\n1\n", "utf16": "\xff\xfea\x00\n\x00b\x00\n\x00",
	})
	for _, c := range []struct {
		job   string
		query any
		want  string
	}{
		{"a --split-size 100", 15, "Line 15 goes to split-00001. The line starts at 140, in that split's nominal range, 100 to 200."},
		{"a --split-size 100", 11, "Line 11 goes to split-00000. The line starts at 100, not before the cut at 100; but"},
		{"a --split-size 105", "0011$", "so it reads on past the cut, to 110."},
		{"a --lines 4", 9, "Line 9 goes to split-00002. Each split takes 4 lines, and this is the 9th that the file's splits hold."},
		{"a b", 32, "Line 2 of b line 32 of the input"},
		{"a b", "^two$", "Match in line 2 of b"},
		{"a b", 33, "there is no line 33: the input has 32 lines"},
		{"a -i other=b", "two", "other: 1 file"},
		{"a", "x\x1b", `no record matches x\x1b`},
		{"t.csv --split-size 10", 3, "Line 3 goes to split-00000. The row starts at 8"},
		{"t.csv", "^second", "Match in line 3 of t.csv"},
		{"t.csv --header repeat", 1, "Line 1 is in the header, which each split of this file starts with."},
		{"t.csv --header drop", "note", "which is dropped, so no split has it."},
		{"titled --skip 1", 1, "Line 1 is in no record: it is skipped"},
		{"titled --skip 1 --header repeat", "1", "Match in line 3 of titled"},
		{`nul --delimiter \0`, 2, "Record 2 goes to split-00000"},
		{"a b --format whole", "^two$", "Match in record 1 of b"},
		{"d.json --format json --split-size 8", 3, "Line 3 goes to split-00001. The value starts at 16"},
		{"d.json --format json", `"b": 3`, "Match in line 4 of d.json"},
		{"d.json --format json", `2,"b":3`, "Match in line 3 of d.json"},
		{"d.json --format json", 5, "line 5 of d.json is in no record"},
		{"d.xml --format xml --element i", "^2", "Match in line 4 of d.xml"},
		{"utf16", "b", "Line 2 goes to split-00000"},
		{"a --max-record 5", "x", "max-record"},
	} {
		text, err := found(t, planOf(t, strings.Fields(c.job)...), c.query)
		wantPhrases(t, fmt.Sprint(text, err), c.want)
	}
}

func TestSearchKeys(t *testing.T) {
	long := "start " + strings.Repeat("x", 3000) + " needle " + strings.Repeat("y", 3000) + " end"
	inTempDir(t, map[string]string{"a": "one\ntwo words\nthree\n" + long + "\n", "b": "two words\ntwo words\ntwo words\n"})
	d := drive(t, 80, 40, "a", "b", "--split-size", "16")
	for _, step := range []struct{ keys, want string }{
		{"n", "press / to search"},
		{"/(\n", "missing closing )"},
		{"/o w\n", "Match in line 2 of a"},
		// Keys that come before a search has ended all count.
		{"nnn", "Match in line 3 of b"},
		{"+", "Line 3 goes to split-00189"},
		{"n", "went on from its start"},
		{"/needle\n\x1b", "The search was stopped."},
		{"", "Match in line 2 of a"},
		{"/needle\n↓", "Start of b"},
		{"↑:3\n", "Line 3 of a"},
		{strings.Repeat(">", 99), "xx needle yy"},
		{strings.Repeat(">", 200), `yy end\n`},
		{"<", "yy…"},
		{":5\n", "there is no line 5: a has 4 lines"},
		{"/\n", "▲ match"},
		{">>>", "◂ match"},
		{strings.Repeat("<", 300), "│ start xx"},
		{"", "match ▸"},
	} {
		d.typeKeys(step.keys)
		d.finishWork()
		wantPhrases(t, d.screen(), step.want)
	}
}
