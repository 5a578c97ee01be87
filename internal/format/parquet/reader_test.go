package parquet

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"mrfs/internal/format/container"
	"mrfs/internal/format/rows"
	"mrfs/internal/testing/rowtest"
)

var asJSON = rows.View{MaxRow: 1 << 20}

func show(data []byte, v rows.View) (string, error) {
	f, err := Open(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return "", err
	}
	return rowtest.Drain(f.NewReader(v, 0, math.MaxInt64))
}

func open(t testing.TB, data []byte) *File {
	t.Helper()
	f, err := Open(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestReadsWhatPyarrowWroteAtAnySplitSize(t *testing.T) {
	for _, name := range rowtest.Names(t, ".parquet") {
		data := rowtest.Read(t, name)
		f, size := open(t, data), int64(len(data))
		for _, step := range []int64{1, 1000, size} {
			var got strings.Builder
			for start := int64(0); start < size; start += step {
				text, err := rowtest.Drain(f.NewReader(asJSON, start, start+step))
				if err != nil {
					t.Fatalf("%s: %v", name, err)
				}
				got.WriteString(text)
			}
			if diff := cmp.Diff(rowtest.Want(t, name), got.String()); diff != "" {
				t.Errorf("%s in splits of %d (-want +got):\n%s", name, step, diff)
			}
		}
	}
}

func TestGroupBelongsToTheRangeThatHoldsItsMiddle(t *testing.T) {
	f := open(t, rowtest.Read(t, "events-none.parquet"))
	g := f.Groups[1]
	middle := (g.Start + g.End) / 2
	text, err := rowtest.Drain(f.NewReader(asJSON, middle, middle+1))
	want := strings.Join(strings.SplitAfter(rowtest.Want(t, "events.jsonl"), "\n")[300:600], "")
	if text != want || err != nil {
		t.Errorf("got %d rows, %v", strings.Count(text, "\n"), err)
	}
}

func TestStylesAndColumns(t *testing.T) {
	data := rowtest.Read(t, "types.parquet")
	v := rows.View{Columns: []string{"string", "day", "binary", "absent", "map", "float"}, Path: "/t/day=a%2Fb,c/f.parquet", MaxRow: 1 << 20}
	for style, want := range map[rows.Style]string{
		rows.CSV: "\"é \"\"q\"\", \\ \t\r\n\x01 😀\",\"a/b,c\",AP/+,,\"{\"\"1\"\":[\"\"a\"\"],\"\"2\"\":null}\",1.1\n" +
			`"","a/b,c","",,{},-Infinity` + "\n" + `,"a/b,c",,,,NaN` + "\n",
		rows.TSV: `é "q", \\ \t\r\n` + "\x01 😀\ta/b,c\tAP/+\t\\N\t{\"1\":[\"a\"],\"2\":null}\t1.1\n" +
			"\ta/b,c\t\t\\N\t{}\t-Infinity\n\\N\ta/b,c\t\\N\t\\N\t\\N\tNaN\n",
	} {
		v.Style = style
		got, err := show(data, v)
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("style %d: %v (-want +got):\n%s", style, err, diff)
		}
	}
}

// A watched file notes which of its bytes are read.
type watched struct {
	data    []byte
	touched []bool
	largest int
}

func (w *watched) ReadAt(p []byte, offset int64) (int, error) {
	for i := range p {
		w.touched[int(offset)+i] = true
	}
	w.largest = max(w.largest, len(p))
	return copy(p, w.data[offset:]), nil
}

func TestColumnsReadOnlyTheirOwnBytes(t *testing.T) {
	data := rowtest.Read(t, "events-none.parquet")
	f, file := open(t, data), &watched{data: data, touched: make([]bool, len(data))}
	f.data = file
	if _, err := rowtest.Drain(f.NewReader(rows.View{Columns: []string{"x"}, MaxRow: 100}, 0, math.MaxInt64)); err != nil {
		t.Fatal(err)
	}
	want := make([]bool, len(data))
	for _, g := range f.Groups {
		for at := g.chunks[2].start; at < g.chunks[2].end; at++ {
			want[at] = true
		}
	}
	if !cmp.Equal(want, file.touched) {
		t.Error("the bytes read are not those of the column's chunks")
	}
}

func TestOnlyTheChunksShownAreExpected(t *testing.T) {
	f := open(t, rowtest.Read(t, "events-none.parquet"))
	r, err := f.NewReader(rows.View{Columns: []string{"l", "n", "id"}, MaxRow: 1 << 20}, 0, math.MaxInt64)
	var got, want [][2]int64
	open := 0
	r.Expect = func(offset, length int64) func() {
		got, open = append(got, [2]int64{offset, offset + length}), open+1
		return func() { open-- }
	}
	_, err = rowtest.Drain(r, err)
	r.Close()
	for _, g := range f.Groups {
		want = append(want, [2]int64{g.chunks[0].start, g.chunks[1].end}, [2]int64{g.chunks[5].start, g.chunks[5].end})
	}
	if !cmp.Equal(got, want) || open != 0 || err != nil {
		t.Errorf("got %v, of which %d never ended, %v; want %v", got, open, err, want)
	}
}

func TestMemoryFollowsAPageAndNotAGroup(t *testing.T) {
	var file bytes.Buffer
	w, _ := NewWriter(&file, schema(t, "s:binary"), "none")
	const count = 400
	for i := range count {
		if err := w.AppendFields([][]byte{rows.CSV.Bytes(nil, bytes.Repeat([]byte{byte(i), byte(i >> 8)}, 30<<10))}); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	f, read := open(t, file.Bytes()), 0
	allocated := rowtest.Allocated(func() {
		r, err := f.NewReader(asJSON, 0, math.MaxInt64)
		for row := []byte{}; err == nil; read++ {
			row, err = r.Append(row[:0])
		}
	})
	if len(f.Groups) != 1 || read != count+1 || allocated > uint64(file.Len()/3) {
		t.Errorf("%d rows of %d groups, in %d bytes, took %d bytes", read-1, len(f.Groups), file.Len(), allocated)
	}
}

func TestPlainPagesTakeTheMemoryOfAFullDictionary(t *testing.T) {
	var file bytes.Buffer
	w, _ := NewWriter(&file, schema(t, "a:string,b:string,c:string,d:string,e:string,f:string,g:string,h:string"), "none")
	const columns, count, width = 8, 240, 8 << 10
	for row := range count {
		if err := w.AppendFields(slices.Repeat([][]byte{fmt.Appendf(nil, "%*d", width, max(row, 9))}, columns)); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	r, err := open(t, file.Bytes()).NewReader(asJSON, 0, math.MaxInt64)
	for row, read := []byte{}, 0; read < count && err == nil; read++ {
		row, err = r.Append(row[:0])
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range r.columns {
		if held := cap(c.page) + cap(c.dictionary.stored); held > dictionaryBytes/2+pageBytes {
			t.Errorf("column %s holds %d bytes, which is enough for both a dictionary and a page", c.path, held)
		}
	}
}

func TestDamageToAnyPageIsFound(t *testing.T) {
	for _, name := range []string{"events-none.parquet", "events-v2.parquet"} {
		data := rowtest.Read(t, name)
		f := open(t, data)
		for _, c := range f.Groups[2].chunks {
			p := pager{pageSource: &pageSource{file: f, maxPage: 1 << 20}}
			for p.open(c); p.left() > 0; {
				p.next()
				damaged := bytes.Clone(data)
				damaged[p.position-1] ^= 1
				_, err := rowtest.Drain(open(t, damaged).NewReader(asJSON, f.Groups[2].Middle, math.MaxInt64))
				failure, _ := errors.AsType[*container.Error](err)
				if failure == nil || failure.Offset != p.offset || !strings.Contains(err.Error(), "wrong checksum") {
					t.Errorf("%s: the %s at %d: %v", name, p.header.Type, p.offset, err)
				}
			}
		}
	}
}

// checkAnyBytes requires valid JSON, or an error that some check foresaw.
func checkAnyBytes(t *testing.T, data []byte) {
	text, err := show(data, asJSON)
	if err != nil && (errors.Is(err, errUnforeseen) || !errors.As(err, new(*container.Error))) {
		t.Fatal(err)
	}
	for line := range strings.Lines(text) {
		if !json.Valid([]byte(line)) {
			t.Fatalf("not JSON: %q", line)
		}
	}
}

func TestChangedBytesNeverPanic(t *testing.T) {
	data := rowtest.Read(t, "types.parquet")
	for at := 0; at < len(data); at += 7 {
		damaged := bytes.Clone(data)
		damaged[at] ^= 1 << (at % 8)
		checkAnyBytes(t, damaged)
	}
}

func FuzzRead(f *testing.F) {
	for _, name := range []string{"types.parquet", "int96.parquet"} {
		f.Add(rowtest.Read(f, name))
	}
	for _, c := range oddFiles() {
		f.Add(c.file.bytes())
	}
	f.Fuzz(checkAnyBytes)
}
