package split_test

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"mrfs/internal/testing/testenv"
	"mrfs/reader"
	"mrfs/split"
	"mrfs/store"
)

// recordEnd stands in no test document, so it shows where the reader ends each record.
const recordEnd = "\x1e"

func readRecords(t fataler, o reader.Options, size int64, path string) ([]string, error) {
	o.Terminator = recordEnd
	splits, err := readAll(t, split.Input{Reader: o}, size, path)
	var records []string
	for _, s := range splits {
		each := strings.Split(s, recordEnd)
		records = append(records, each[:len(each)-1]...)
	}
	return records, err
}

// checkDocument reads data with a random codec, BOM and way of cutting.
func checkDocument(t *rapid.T, o reader.Options, dir, data string, want []string) {
	data = rapid.SampledFrom([]string{"", "", "\ufeff"}).Draw(t, "BOM") + data
	if o.Codec = "none"; rapid.Bool().Draw(t, "compressed") {
		kind := rapid.SampledFrom(storedKinds).Draw(t, "kind")
		o.Codec, o.SplitCompressed = kind.codec, kind.cut
		data = kind.store(t, []string{data[:len(data)/3], data[len(data)/3 : len(data)/2], data[len(data)/2:]})
	}
	o.Lines = rapid.SampledFrom([]int64{0, 0, 0, 2}).Draw(t, "lines")
	size := rapid.Int64Range(int64(len(data)/20+1), int64(len(data)+1)).Draw(t, "size")
	got, err := readRecords(t, o, size, writeFile(t, filepath.Join(dir, "data"), data))
	if err != nil || !slices.Equal(got, want) {
		t.Fatalf("got %q, %v\nwant %q", got, err, want)
	}
}

var jsonSpace = rapid.SampledFrom([]string{"", "", " ", "\n", "\r\n\t", strings.Repeat(" ", 3000)})

func jsonList(t *rapid.T, open string, items []string, closing string) string {
	return open + jsonSpace.Draw(t, "space") + strings.Join(items, jsonSpace.Draw(t, "space")+","+jsonSpace.Draw(t, "space")) + jsonSpace.Draw(t, "space") + closing
}

func jsonValue(depth int) *rapid.Generator[string] {
	return rapid.Custom(func(t *rapid.T) string {
		switch kind := rapid.IntRange(0, depth).Draw(t, "kind"); {
		case kind == 0:
			return rapid.SampledFrom([]string{`1`, `-2.50e3`, `null`, `""`, `"a b"`, `"]},"`, `"\"["`, `"\\"`, `"\u005c<"`, `"` + strings.Repeat(`\\]`, 1500) + `"`}).Draw(t, "scalar")
		case kind%2 == 0:
			return jsonList(t, "[", rapid.SliceOfN(jsonValue(depth-1), 0, 3).Draw(t, "items"), "]")
		}
		return jsonList(t, "{", rapid.SliceOfN(jsonMember(depth-1), 0, 3).Draw(t, "members"), "}")
	})
}

func jsonMember(depth int) *rapid.Generator[string] {
	return rapid.Map(jsonValue(depth), func(value string) string { return `"{k" : ` + value })
}

func compacted[T ~string | ~[]byte](values []T) (records []string) {
	for _, value := range values {
		var out bytes.Buffer
		_ = json.Compact(&out, []byte(value))
		records = append(records, out.String())
	}
	return records
}

func TestJSONGivesEveryRecordOnce(t *testing.T) {
	testenv.NeedTools(t, "xz")
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(jsonValue(3), 0, 8).Draw(t, "values")
		o, data := reader.Options{Format: "json"}, jsonList(t, "[", values, "]")
		switch shape := rapid.IntRange(0, 2).Draw(t, "shape"); {
		case shape == 1 && len(values) > 1:
			data = strings.Join(values, "\n"+jsonSpace.Draw(t, "space"))
		case shape == 2:
			others := rapid.SliceOfN(jsonMember(2), 0, 2)
			o.Element = "rows"
			data = jsonList(t, "{", slices.Concat(others.Draw(t, "before"), []string{`"\u0072ows":` + data}, others.Draw(t, "after")), "}")
			data, values = data+data, slices.Concat(values, values)
		}
		checkDocument(t, o, dir, jsonSpace.Draw(t, "space")+data+jsonSpace.Draw(t, "space"), compacted(values))
	})
}

func xmlContent(depth int) *rapid.Generator[string] {
	return rapid.Custom(func(t *rapid.T) string {
		if rapid.IntRange(0, depth).Draw(t, "kind") == 0 {
			return rapid.SampledFrom([]string{"<r/>", "text > &amp;", "\r\n", "<!-- <r> -->", "<![CDATA[</r><r>]]]>", "<?pi <r> ' ?>", "<rr/>",
				`<r a="/>" b='"'/>`, "<!--" + strings.Repeat("<r>", 1500) + "-->"}).Draw(t, "leaf")
		}
		name := rapid.SampledFrom([]string{"r", "r", "row", "x:r"}).Draw(t, "name")
		inside := strings.Join(rapid.SliceOfN(xmlContent(depth-1), 0, 3).Draw(t, "content"), "")
		return fmt.Sprintf("<%s%s>%s</%[1]s\n>", name, rapid.SampledFrom([]string{"", "\n", ` a="/"`}).Draw(t, "attributes"), inside)
	})
}

// xmlRecords finds the outermost elements named r with the standard library's parser.
func xmlRecords(data string) (records []string, err error) {
	parser := xml.NewDecoder(strings.NewReader(data))
	for {
		start := parser.InputOffset()
		token, err := parser.Token()
		if errors.Is(err, io.EOF) {
			return records, nil
		}
		if element, ok := token.(xml.StartElement); ok && element.Name == (xml.Name{Local: "r"}) {
			err = parser.Skip()
			records = append(records, data[start:parser.InputOffset()])
		}
		if err != nil {
			return nil, err
		}
	}
}

func TestXMLGivesEveryRecordOnce(t *testing.T) {
	testenv.NeedTools(t, "xz")
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		prolog := rapid.SampledFrom([]string{"", `<?xml version="1.0"?>`, `<!DOCTYPE top [ <!ENTITY e "<r>]>"> <!-- it's <r> --> ]>`}).Draw(t, "prolog")
		data := prolog + "<top>" + strings.Join(rapid.SliceOfN(xmlContent(3), 0, 8).Draw(t, "content"), "") + "</top>\n"
		want, err := xmlRecords(data)
		must(t, err)
		checkDocument(t, reader.Options{Format: "xml", Element: "r"}, dir, data, want)
	})
}

func TestADocumentCutAnywhereIsAnError(t *testing.T) {
	path := filepath.Join(t.TempDir(), "data")
	for data, o := range map[string]reader.Options{
		`[12, {"a": "]"}, [3] ]`:                      {Format: "json"},
		`{"a": [1], "rows": [1, 2], "z": {"b": "}"}}`: {Format: "json", Element: "rows"},
		`<a><a><r>1</r></a><!-- c --><r/><b></b></a>`: {Format: "xml", Element: "r"},
	} {
		for length := 1; length < len(data); length++ {
			for _, size := range []int64{3, 100} {
				if got, err := readRecords(t, o, size, writeFile(t, path, data[:length])); err == nil || !strings.Contains(err.Error(), "truncated") {
					t.Errorf("%s: got %q, %v", data[:length], got, err)
				}
			}
		}
	}
}

func TestBadDocumentsNameThePlaceAndCause(t *testing.T) {
	path := filepath.Join(t.TempDir(), "data")
	for _, c := range []struct{ format, element, data, want string }{
		{"json", "", `[1 2]`, `offset 3: this is not valid JSON: "2" stands where a comma or ] should`},
		{"json", "", `[1,]`, `offset 3: this is not valid JSON: "]" stands where a value should`},
		{"json", "", `[1, {"a": 1 2}]`, "offset 4: this value is not valid JSON"},
		{"json", "", `{"a":1} }`, "offset 8: this is not valid JSON"},
		{"json", "", "[" + strings.Repeat(" ", 2<<20) + "] [1]", "more follows the top array"},
		{"json", "row", `{"count": 1, "rows": []}`, `offset 0: this object has no key "row"; --element takes one of its keys, such as ["count" "rows"]`},
		{"json", "row", `{"row": 1}`, "holds no array"},
		{"json", "row", `{"row": [], "row": [1]}`, "twice"},
		{"json", "row", `[1]`, "leave out --element"},
		{"xml", "r", `<a><r>1 < 2</r></a>`, "offset 3: this is not well-formed XML"},
		{"xml", "r", `<a></r></a>`, `offset 3: this is not well-formed XML: "r" closes no element`},
		{"xml", "", `<a/>`, "needs element"},
	} {
		_, err := readRecords(t, reader.Options{Format: c.format, Element: c.element}, 0, writeFile(t, path, c.data))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.30s: got %v, want %q", c.data, err, c.want)
		}
	}
}

func TestWhatLiesBetweenRecordsIsNotHeldAndIsReadOnce(t *testing.T) {
	filler := strings.Repeat("x", 4<<20)
	for data, o := range map[string]reader.Options{
		`{"a": "` + filler + `", "r": [1], "z": ["` + filler + `"]}`: {Format: "json"},
		"<a><![CDATA[" + filler + "]]><r/>" + filler + "</a>":        {Format: "xml"},
	} {
		o.Element, o.MaxRecord = "r", 100
		plan, err := newPlan(split.Input{Reader: o, MaxSplit: 256 << 10}, writeFile(t, filepath.Join(t.TempDir(), "data"), data))
		must(t, err)
		st := meteredStore{read: new(atomic.Int64)}
		var got strings.Builder
		must(t, split.NewOpener(st, nil).Cat(&got, plan.Splits()))
		if got.String() != "1\n" && got.String() != "<r/>\n" || st.read.Load() > 2*int64(len(data)) {
			t.Errorf("%s: got %q, by reading %d bytes of %d", o.Format, got.String(), st.read.Load(), len(data))
		}
	}
}

func TestWarningsAboutDocuments(t *testing.T) {
	for _, c := range []struct {
		name, data string
		options    reader.Options
		want       string
	}{
		{"a.json", "[\n{\"a\": 1},\n{\"a\": 2}\n]\n", reader.Options{}, "--format json"},
		{"a.JSON", "\ufeff [{\"a\": 1}, {\"a\": 2}]", reader.Options{}, "--format json"},
		{"a.json", "[1, 2, 3]\n[4, 5, 6]\n", reader.Options{}, ""},
		{"a.json", "{\"a\": 1}\n{\"a\": 2}\n", reader.Options{}, ""},
		{"a.json", "[\n{\"a\": 1},\n{\"a\": 2}\n]\n", reader.Options{Format: "text"}, ""},
		{"a.xml", "<a><item/></a>", reader.Options{Element: "Item"}, `no element is named "Item", though it has ["a" "item"]`},
		{"a.xml", `<?xml version="1.0" encoding="ISO-8859-1"?><r/>`, reader.Options{Element: "r"}, "--encoding ISO-8859-1"},
		{"a.xml", `<?xml version="1.0" encoding="ISO-8859-1"?><r/>`, reader.Options{Element: "r", Encoding: "latin1"}, ""},
		{"a.xml", `<?xml version="1.0" encoding="UTF-8"?><r/>`, reader.Options{Element: "r"}, ""},
	} {
		plan, err := newPlan(split.Input{Reader: c.options, MaxSplit: 8}, writeFile(t, filepath.Join(t.TempDir(), c.name), c.data))
		must(t, err)
		warnings := plan.Warnings
		must(t, split.NewOpener(store.Local{}, func(w string) { warnings = append(warnings, w) }).Cat(io.Discard, plan.Splits()))
		if len(warnings) != min(len(c.want), 1) || !strings.Contains(strings.Join(warnings, ""), c.want) {
			t.Errorf("%q: got %q, want %q", c.data, warnings, c.want)
		}
	}
}

func TestReadsAndDecodedFilesGiveEveryRecordOnce(t *testing.T) {
	dir := t.TempDir()
	kinds := map[string]string{"a.fa": `>[>a]{0,3}(\n[A-C]{0,4}){0,3}`, "a.fq": `@[@+]{0,2}\n[AC]{3}\n\+\n[@+I]{3}`}
	for name, pattern := range kinds {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			want, o, name := rapid.SliceOfN(rapid.StringMatching(pattern), 1, 8).Draw(t, "reads"), reader.Options{}, name
			data := strings.Join(want, "\n") + "\n"
			if rapid.IntRange(0, 9).Draw(t, "decoded") == 5 {
				o.Decode, o.Lines, name = "tr x '\\n'", rapid.Int64Range(0, 3).Draw(t, "lines"), name+".x"
				data = strings.ReplaceAll(data, "\n", "x")
			}
			got, err := readRecords(t, o, rapid.Int64Range(3, 40).Draw(t, "size"), writeFile(t, filepath.Join(dir, name), data))
			if err != nil || !slices.Equal(got, want) {
				t.Fatalf("got %q, %v\nwant %q", got, err, want)
			}
		}))
	}
}

func TestSequencingReads(t *testing.T) {
	for _, c := range []struct{ name, data, want string }{
		{"a.FASTA", ">a\nAC\nGT\n>b\nGG\n", ">a\nAC\nGT|>b\nGG"},
		{"a.fq", "@a\r\nAC\r\n+a\r\n@+\r\n@b\r\n\r\n+\r\n\r\n\r\n", "@a\nAC\n+a\n@+|@b\n\n+\n"},
		{"spaces.fq", "@a\nAC\n+\nII\n \t\n  ", "@a\nAC\n+\nII"},
		{"wrapped.fastq", "@a\nAC\nGT\n+\nII\nII\n@b\nGG\nTT\n+\nII\nII\n", "offset 0: these four lines are not one FASTQ read"},
		{"cut.fastq", "@a\nAC\n+\nII\n@b\nGG\n+\nI", "offset 11: these four lines are not one FASTQ read"},
	} {
		for _, size := range []int64{3, 100} {
			records, err := readRecords(t, reader.Options{}, size, writeFile(t, filepath.Join(t.TempDir(), c.name), c.data))
			if got := strings.Join(records, "|"); got != c.want && (err == nil || !strings.Contains(err.Error(), c.want)) {
				t.Errorf("%s: got %q, %v; want %q", c.name, got, err, c.want)
			}
		}
	}
}
