package pipes

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"mrfs/internal/output/spool"
	"mrfs/reader"
	"mrfs/split"
	"mrfs/store"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A kind is some options, and the bits from which data for them is made at random.
type kind struct {
	options reader.Options
	start   string
	bits    []string
}

var (
	lineBits = []string{"a", "bc", "\t", "\n", "\n"}
	rowBits  = []string{"a,b\n", "\"x\ny\",\"\"\"\"\n", "5\" pipe,c\r\n", ",\n"}
	kinds    = []kind{
		{reader.Options{Format: "text"}, "\ufeff", lineBits},
		{reader.Options{Format: "text", Key: "offset", Header: "drop"}, "", lineBits},
		{reader.Options{Format: "text", Newline: "any"}, "", []string{"a", "\r", "\n", "\r\n"}},
		{reader.Options{Format: "text", Delimiter: "=="}, "", []string{"a", "=", "==", "\n"}},
		{reader.Options{Format: "text", RecordStart: "^>$"}, "", []string{">\n", ">a\n", "b\n"}},
		{reader.Options{Format: "text", RecordLines: 2}, "", []string{"a\nb\n", "\nc\n"}},
		{reader.Options{Format: "text", Skip: "1", HeaderMatch: "^#", Header: "repeat"}, "title\n#a\n#b\n", lineBits},
		{reader.Options{Format: "json"}, "{}", []string{"12 ", `"]"`, "[1,\n2]", "\n"}},
		{reader.Options{Format: "xml", Element: "r"}, "<r/>", []string{"<r>\n</r>", "<a><r/></a>", "<!--<r>-->"}},
		{reader.Options{Format: "kv"}, "", lineBits},
		{reader.Options{Format: "nline", Lines: 3}, "", lineBits},
		{reader.Options{Format: "csv", Header: "repeat"}, "\"i\nd\",v\n", rowBits},
		{reader.Options{Format: "csv", Header: "repeat", Lines: 2}, "id,v\n", rowBits},
	}
)

func (k kind) data(random *rand.Rand, bits int) []byte {
	data := []byte(k.start)
	for range bits {
		data = append(data, k.bits[random.IntN(len(k.bits))]...)
	}
	return data
}

// starts returns the offset of each record of a whole file, and then its size.
// In a document, a cut falls where the record before ends.
func starts(t *testing.T, source reader.Source, options reader.Options) (offsets []int64) {
	scan, err := reader.NewFile(source, options).Scan(reader.Everything())
	must(t, err)
	defer scan.Close()
	for end := int64(0); ; {
		record, err := scan.Next()
		if errors.Is(err, io.EOF) {
			return append(offsets, cmp.Or(end, source.Size))
		}
		must(t, err)
		if options.Traits().Document {
			offsets, end = append(offsets, end), record.End
		} else {
			offsets = append(offsets, record.Offset)
		}
	}
}

func TestNoLaterDataMovesACut(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 8 * len(kinds) {
		k := kinds[round%len(kinds)]
		data := k.data(random, 25)
		file, err := spool.Scratch(t.TempDir())
		must(t, err)
		p := &pipe{backlog: newBacklog(file)}
		_, err = p.Write(data)
		must(t, err)
		want := starts(t, p.source(extent{int64(len(data)), true}), k.options)
		c, records := &cutter{pipe: p, options: k.options}, int64(0)
		for c.seen.size < int64(len(data)) {
			c.seen.size++
			passed, err := c.look(0, 1+random.Int64N(3), false)
			must(t, err)
			if records += passed; records > 0 && c.at.Offset != want[records] {
				t.Fatalf("%+v: with %d bytes of %q, record %d starts at %d, not %d", k.options, c.seen.size, data, records, c.at.Offset, want[records])
			}
			leaper := &cutter{pipe: p, options: k.options, seen: c.seen}
			_, err = leaper.look(random.Int64N(c.seen.size), math.MaxInt64, true)
			must(t, err)
			if leaper.at.Offset > 0 && !slices.Contains(want, leaper.at.Offset) {
				t.Fatalf("%+v: with %d bytes of %q, a cut falls at %d", k.options, c.seen.size, data, leaper.at.Offset)
			}
		}
		must(t, file.Close())
	}
}

// planned plans an input that ends in a named pipe, through which data comes.
func planned(t *testing.T, in split.Input, data []byte) (*Set, store.Store, *split.Plan) {
	fifo := filepath.Join(t.TempDir(), "in")
	must(t, syscall.Mkfifo(fifo, 0o600))
	go func() { _ = os.WriteFile(fifo, data, 0) }() // a failure shows as missing data
	in.Paths = append(in.Paths, split.Path{Glob: fifo})
	inputs := []split.Input{in}
	set, err := Find(inputs)
	must(t, err)
	t.Cleanup(set.Close)
	must(t, set.Stream(t.TempDir()))
	st := set.Wrap(store.Local{})
	plan, err := split.NewPlan(st, inputs)
	must(t, err)
	return set, st, plan
}

// streamed returns the splits of data that comes through a named pipe, and the space that they took.
func streamed(t *testing.T, in split.Input, data []byte) (splits []string, space int64) {
	set, st, plan := planned(t, in, data)
	for s, err := range set.Splits(t.Context(), plan.Inputs[0]) {
		must(t, err)
		splits = append(splits, render(t, split.NewOpener(st, nil), s))
		set.Release(s)
	}
	if size := plan.Inputs[0].StoredSize(); size != int64(len(data)) {
		t.Errorf("the plan has %d bytes of %d", size, len(data))
	}
	info, err := set.pipes[0].file.Stat()
	must(t, err)
	return splits, info.Size()
}

func stored(t *testing.T, in split.Input, data []byte) (splits []string) {
	file := filepath.Join(t.TempDir(), "in")
	must(t, os.WriteFile(file, data, 0o600))
	in.Paths = []split.Path{{Glob: file}}
	plan, err := split.NewPlan(store.Local{}, []split.Input{in})
	must(t, err)
	opener := split.NewOpener(store.Local{}, nil)
	for _, s := range plan.Splits() {
		splits = append(splits, render(t, opener, s))
	}
	return splits
}

func render(t *testing.T, opener *split.Opener, s split.Split) string {
	var text strings.Builder
	must(t, opener.Write(&text, s))
	return text.String()
}

func TestAPipeIsCutAsAFileIs(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for round := range 10 * len(kinds) {
		k := kinds[round%len(kinds)]
		in, data := split.Input{Name: "main", MaxSplit: 1 + random.Int64N(40), Reader: k.options}, k.data(random, random.IntN(40))
		got, _ := streamed(t, in, data)
		if want := stored(t, in, data); !slices.Equal(got, want) {
			t.Fatalf("%+v\n%q\n got %q\nwant %q", in, data, got, want)
		}
	}
}

func TestADocumentThatEndsAfterARecordIsTruncated(t *testing.T) {
	for data, options := range map[string]reader.Options{
		`[{"a":1},{"b":2}`:    {Format: "json"},
		`{"r":[{},{}`:         {Format: "json", Element: "r"},
		"<a><r>1</r><r>2</r>": {Format: "xml", Element: "r"},
	} {
		for _, size := range []int64{0, 3, 10} {
			set, _, plan := planned(t, split.Input{Name: "main", MaxSplit: size, Reader: options}, []byte(data))
			var last error
			for _, err := range set.Splits(t.Context(), plan.Inputs[0]) {
				last = err
			}
			if last == nil || !strings.Contains(last.Error(), "truncated") {
				t.Errorf("%s in splits of %d: got %v", data, size, last)
			}
		}
	}
}

func TestTheHeadOfJSONLinesKeepsAnArrayWhole(t *testing.T) {
	_, st, plan := planned(t, split.Input{Name: "main", Head: 1, Reader: reader.Options{Format: "json"}}, []byte("[1,2]\n[3]\n"))
	if got := render(t, split.NewOpener(st, nil), plan.Splits()[0]); got != "[1,2]\n" {
		t.Errorf("got %q", got)
	}
}

func TestAPipesColumnsAreComparedWithAFiles(t *testing.T) {
	file := filepath.Join(t.TempDir(), "a.csv")
	must(t, os.WriteFile(file, []byte("a,b\n1,2\n"), 0o600))
	in := split.Input{Name: "main", Paths: []split.Path{{Glob: file}}, Reader: reader.Options{Header: "drop"}}
	set, st, plan := planned(t, in, []byte("b,a\n3,4\n"))
	var warnings []string
	must(t, set.Cat(bufio.NewWriter(io.Discard), plan, st, func(w string) { warnings = append(warnings, w) }))
	if len(warnings) != 1 || !strings.Contains(warnings[0], `its columns, "b,a", differ`) {
		t.Errorf("got %q", warnings)
	}
}

func TestALongPipeTakesLittleSpace(t *testing.T) {
	var data bytes.Buffer
	data.WriteString("id,text\n")
	for i := 0; data.Len() < 20*blockSize; i++ {
		fmt.Fprintf(&data, "%d,\"%s\n\"\n", i, strings.Repeat("x", i%5000))
	}
	in := split.Input{Name: "main", MaxSplit: 700_000, Reader: reader.Options{Format: "csv", Header: "repeat"}}
	got, space := streamed(t, in, data.Bytes())
	if !slices.Equal(got, stored(t, in, data.Bytes())) {
		t.Error("the pipe's splits are not the file's")
	}
	if space > 9*blockSize {
		t.Errorf("the backlog took %d bytes", space)
	}
}
