package route

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"mrfs/internal/format/dialect"
)

func writeInPieces(w io.WriteCloser, text string, size int) error {
	for piece := range slices.Chunk([]byte(text), size) {
		if _, err := w.Write(piece); err != nil {
			return err
		}
	}
	return w.Close()
}

func TestKeysAndRecords(t *testing.T) {
	semicolons := dialect.Rules{Input: dialect.Dialect{Separator: ";", Quote: '"'}, Width: 3}
	tsv := dialect.Rules{Input: dialect.Dialect{Separator: "\t", Quote: '"', OneLine: true}, Width: 2}
	for name, c := range map[string]struct {
		dialect    Dialect
		text, want string // want is key=record, or the error
	}{
		"first field":       {Dialect{}, "a\t1\t2\nb\n\t3\nc\t4", "a=1\t2\nb=\n=3\nc=4\n"},
		"repeated header":   {Dialect{InputHeader: "h", Repeated: true}, "h\na\t1\nk\th\n", "a=1\n"},
		"own header once":   {Dialect{OwnHeader: "h"}, "h\na\th\n", "a=h\n"},
		"column by number":  {Dialect{Column: "2"}, "1,a\n2,\n", "a=1,a\n=2,\n"},
		"column by name":    {Dialect{Column: "city"}, "n,City\n1,a\n", "a=1,a\n"},
		"the very name":     {Dialect{Column: "a"}, "A,a\n1,2\n", "2=1,2\n"},
		"known header":      {Dialect{Column: "city", InputHeader: "n,city"}, "1,a\n", "a=1,a\n"},
		"quotes":            {Dialect{Column: "2"}, "\"x,\n\"\"y\",\"a,\"\"b\"\n", "a,\"b=\"x,\n\"\"y\",\"a,\"\"b\"\n"},
		"a quote in a word": {Dialect{Column: "1"}, "1,5\" pipe\n2,x\n", "1=1,5\" pipe\n2=2,x\n"},
		"spreadsheet":       {Dialect{Column: "city"}, "\ufeff\"n\";city\r\n\r\n1,5;a\r\n", "a=1,5;a\r\n"},
		"blank first line":  {Dialect{Column: "2"}, "\n1;a\n", "a=1;a\n"},
		"named separator":   {Dialect{Column: "2", Rules: dialect.Rules{Input: dialect.Dialect{Separator: "::"}, SeparatorGiven: true}}, "1,2::a\n", "a=1,2::a\n"},
		"short row":         {Dialect{Column: "2"}, "1,a\n2\n", "a=1,a\nrecord 2: route-by: no column 2 in a row of 1 parted by \",\": \"2\""},
		"unclosed quote":    {Dialect{Column: "1"}, "a\n\"b\nc\n", "a=a\nrecord 2: a quote is never closed, in \"\\\"b\\nc\\n\""},

		"the input's separator":   {Dialect{Column: "2", Rules: semicolons}, "a,b,c;x\n", "x=a,b,c;x\n"},
		"a line of text is a row": {Dialect{Column: "2", Rules: tsv}, "\"a\tx\nb\"\ty\n", "x=\"a\tx\ny=b\"\ty\n"},
		"written header":          {Dialect{Column: "city", InputHeader: "n,city,z", Repeated: true}, "city,z\na,1\ncity,z\n", "a=a,1\n"},
		"added column":            {Dialect{Column: "new", InputHeader: "n,city"}, "n,city,new\n1,a,b\n", "b=1,a,b\n"},
		"a value like a name":     {Dialect{Column: "city", InputHeader: "n,city", Repeated: true}, "1,city\n", "city=1,city\n"},
		"one split, one header":   {Dialect{Column: "1", InputHeader: "h", Repeated: true, Origin: Origin{OneSplit: true}}, "h\nh\n", "h=h\n"},
		"unchanged":               {Dialect{InputHeader: "h", Repeated: true, Origin: Origin{Unchanged: true, Header: "h\n"}}, "h\nh\nk\th\n", "h=\nk=h\n"},
		"table":                   {Dialect{Table: true, Column: "b"}, "a;b\r\n\r\na;b\r\n", "b=a;b\n"},
		"table's first column":    {Dialect{Table: true}, "k,v\r\n\"x,y\",1\r\n", "x,y=1\n"},
	} {
		c.dialect.End = '\n'
		for size := 1; size <= len(c.text); size++ {
			var got strings.Builder
			s := newSplitter(c.dialect, func(key, record []byte) error {
				_, err := fmt.Fprintf(&got, "%s=%s", key, record)
				return err
			})
			if err := writeInPieces(s, c.text, size); err != nil {
				got.WriteString(err.Error())
			}
			if got.String() != c.want {
				t.Errorf("%s, in writes of %d: got %q, want %q", name, size, got.String(), c.want)
				break
			}
		}
	}
}

func TestAMissingColumnIsFoundEarly(t *testing.T) {
	err := Dialect{End: '\n', Column: "town", InputHeader: "n,city"}.Check()
	if text := fmt.Sprint(err); !strings.Contains(text, `no column "town" in the header "n,city"`) {
		t.Error(text)
	}
}

func TestWithoutHeaders(t *testing.T) {
	for _, c := range []struct {
		dialect    Dialect
		text, want string
	}{
		{Dialect{End: '\n', OwnHeader: "h"}, "\ufeffh\r\n1\nh\n2", "1\nh\n2\n"},
		{Dialect{End: '\n', OwnHeader: "h", InputHeader: "h"}, "h\n1\n", "h\n1\n"},
		{Dialect{End: 0, InputHeader: "h", Repeated: true}, "h\x001\nh\x00h\x00", "1\nh\x00"},
		{Dialect{End: '\n', InputHeader: "\"a\nb\",c", Repeated: true}, "\"a\nb\",c\n1,2\n\"a\nb\",c\n", "1,2\n"},
		{Dialect{End: '\n', InputHeader: "#a\n#b", Repeated: true}, "#a\n#a\n#b\n1\n#a", "#a\n1\n#a\n"},
		{Dialect{End: '\n', OwnHeader: "h", Origin: Origin{Unchanged: true}}, "h\nh\n", "h\nh\n"},
		{Dialect{End: '\n', Table: true}, "h\r\nh\r\n\"a\r\n\"", "h\n\"a\r\n\"\n"},
	} {
		var got strings.Builder
		if err := writeInPieces(WithoutHeaders(c.dialect, &got), c.text, 3); err != nil || got.String() != c.want {
			t.Errorf("%q: got %q, want %q", c.text, cmp.Or[any](err, got.String()), c.want)
		}
	}
}
