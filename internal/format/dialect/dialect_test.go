package dialect

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func drawDialect(t *rapid.T) Dialect {
	return Dialect{
		Separator: rapid.SampledFrom([]string{",", ";", "\t", "|", "\x01", "~^"}).Draw(t, "separator"),
		Quote:     rapid.SampledFrom([]byte{'"', '\'', 0}).Draw(t, "quote"),
		Escape:    rapid.SampledFrom([]byte{0, '\\'}).Draw(t, "escape"),
	}
}

func drawText(t *rapid.T, most int) string {
	pieces := []string{"a", "bc", " ", ",", ";", "\t", "|", "~^", "\x01", `"`, `""`, "'", `\`, "\n", "\r", "\r\n", strings.Repeat("x", 61), strings.Repeat("plain\n", 450)}
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, most).Draw(t, "text"), "")
}

// cutAll writes text to a Cutter in pieces of a size, and returns the rows' values.
func cutAll(c *Cutter, text string, size int) (rows [][]string, err error) {
	c.Row = func(row, _ []byte) error {
		rows = append(rows, c.Dialect.Values(row))
		return nil
	}
	for piece := range slices.Chunk([]byte(text), size) {
		if _, err := c.Write(piece); err != nil {
			return nil, err
		}
	}
	err = c.Close()
	return rows, err
}

func TestRowsReadBackAsWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := drawDialect(t)
		if d.Quote == 0 {
			d.Escape = '\\'
		}
		var want [][]string
		var text []byte
		for range rapid.IntRange(1, 6).Draw(t, "rows") {
			row := make([]string, rapid.IntRange(1, 4).Draw(t, "width"))
			for i := range row {
				if row[i] = drawText(t, 4); i > 0 {
					text = append(text, d.Separator...)
				}
				text = d.AppendField(text, []byte(row[i]))
			}
			want, text = append(want, row), append(text, rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "end")...)
		}
		got, err := cutAll(&Cutter{End: '\n', Dialect: d}, string(text), rapid.IntRange(1, 700).Draw(t, "size"))
		if err != nil || !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("%q gave %q, %v; want %q", text, got, err, want)
		}
	})
}

func TestRowsOfAnotherWriter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := make([][]string, rapid.IntRange(1, 6).Draw(t, "rows"))
		for i := range want {
			want[i] = []string{drawText(t, 4), drawText(t, 4), drawText(t, 4)}
		}
		var text strings.Builder
		if err := csv.NewWriter(&text).WriteAll(want); err != nil {
			t.Fatal(err)
		}
		got, err := cutAll(&Cutter{End: '\n', Dialect: CSV}, text.String(), rapid.IntRange(1, 700).Draw(t, "size"))
		if err != nil || !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("%q gave %q, %v", text.String(), got, err)
		}
	})
}

func checkShortcuts(t interface{ Fatalf(string, ...any) }, d Dialect, data []byte, stopAtCR bool) {
	length, count := d.WholeRows(data, stopAtCR)
	for at := 0; at < length || count != 0; count-- {
		end := d.RowEnd(data[at:length], IndexLF)
		if end.At < 0 || end.Stray || stopAtCR && end.At > 0 && data[at+end.At-1] == '\r' {
			t.Fatalf("WholeRows took %q as %d more rows, but the first is %+v", data[at:length], count, end)
		}
		at += end.At + 1
	}
	fast, slow := Fields{Dialect: d}, Fields{Dialect: d, row: data}
	fast.Cut(data)
	slow.cutOneByOne()
	if !slices.Equal(fast.ends, append(slow.ends, len(data))) || fast.stray != slow.stray {
		t.Fatalf("fields of %q end at %v, and one by one at %v", data, fast.ends, slow.ends)
	}
	for i := range fast.Len() {
		fast.Value(i)
	}
}

func TestShortcutsEqualTheLongWay(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := drawDialect(t)
		d.OneLine = rapid.Bool().Draw(t, "one line")
		var data []byte
		for range rapid.IntRange(0, 30).Draw(t, "fields") {
			if rapid.IntRange(0, 15).Draw(t, "kind") == 7 {
				data = append(data, drawText(t, 3)...)
			} else {
				data = d.AppendField(data, []byte(drawText(t, 3)))
			}
			data = append(data, rapid.SampledFrom([]string{d.Separator, d.Separator, "\n"}).Draw(t, "end")...)
		}
		checkShortcuts(t, d, data, rapid.Bool().Draw(t, "stop at CR"))
	})
}

func FuzzRows(f *testing.F) {
	f.Add([]byte(strings.Repeat("a,\"b\n\"\"c\",5\" d\r\n", 9)), byte('\\'), false)
	f.Fuzz(func(t *testing.T, data []byte, escape byte, oneLine bool) {
		if strings.IndexByte(",\"\r\n", escape) >= 0 {
			escape = 0
		}
		d := Dialect{",", '"', escape, oneLine}
		checkShortcuts(t, d, data, true)
		_, _ = cutAll(&Cutter{End: '\n', Rules: Rules{Input: d}, Header: func(Header) error { return nil }}, string(data), 7)
	})
}

func TestValuesOfOddRows(t *testing.T) {
	tsv := Dialect{Separator: "\t", Quote: '"', OneLine: true}
	for _, c := range []struct {
		d    Dialect
		row  string
		want []string
	}{
		{CSV, `5" pipe,"a,b"`, []string{`5" pipe`, "a,b"}},
		{CSV, `1, "a, b"`, []string{"1", ` "a`, ` b"`}},
		{CSV, `"a,b"c,d`, []string{`"a,b"c`, "d"}},
		{tsv, "\"open\tb", []string{`"open`, "b"}},
		{tsv, "\"a\t3\" b\tc", []string{`"a`, `3" b`, "c"}},
		{tsv, "\"a\tb\"\tc", []string{"a\tb", "c"}},
		{Dialect{",", '"', '\\', false}, `"5\", long",a\,b\\,c`, []string{`5", long`, `a,b\`, "c"}},
	} {
		if got := c.d.Values([]byte(c.row)); !slices.Equal(got, c.want) {
			t.Errorf("%q has the values %q, want %q", c.row, got, c.want)
		}
	}
}

func TestGuess(t *testing.T) {
	for start, want := range map[string]string{
		"1\tplain\tx\n2\ta, b, c, d\ty\n":  "\t",
		"a, b, c\t1\nd, e, f\t2\n":         "\t",
		"name;price\nx;1,5\ny;2,5\n":       ";",
		"a;Price, EUR\r\nx;1\r\ny;2\r\n":   ";",
		"id,tags\n1,a|b|c\n2,d|e|f\n":      ",",
		"id,tags\n1,a|b,c\n2,d|e\n3,f|g,h": ",",
		"Sales\n\na;b;c\n1;2;3\n":          ";",
		"\"a;\nb\"|c\n1|2\n":               "|",
		"one\ncolumn\n":                    ",",
		"":                                 ",",
	} {
		if d, _ := Guess(Dialect{Quote: '"'}, []byte(start)); d.Separator != want {
			t.Errorf("%q is parted by %q, want %q", start, d.Separator, want)
		}
	}
}

func TestLooksLikeTitle(t *testing.T) {
	for first, want := range map[string]bool{
		"": true, ",,": true, "sep=,": true, "Sales": true, "Sales,,": true, "# made today, by hand": true,
		"id,city,n": false, "#id,city,n": false, ",city,n": false, "city,n": false,
	} {
		if got := CSV.LooksLikeTitle([]byte(first), []byte("a,b,c\n1,2,3\n")); got != want {
			t.Errorf("%q: got %t", first, got)
		}
	}
}

func TestHeaderOfAStream(t *testing.T) {
	semicolons := Dialect{Separator: ";", Quote: '\''}
	tabs := Dialect{Separator: "\t", Quote: '"'}
	for _, c := range []struct {
		rules Rules
		text  string
		want  Header
		rows  int
	}{
		{Rules{}, "\ufeff\na,b\r\na,b\r\n1,2", Header{"", "a,b", CSV}, 2},
		{Rules{}, "\"a\nb\"\tc\n", Header{"", "\"a\nb\"\tc", tabs}, 0},
		{Rules{Input: semicolons, Width: 2}, "a,b,c;d\n", Header{"", "a,b,c;d", semicolons}, 0},
		{Rules{Input: semicolons, Width: 3}, "a,b\n", Header{"", "a,b", CSV}, 0},
		{Rules{Input: semicolons, Width: 3}, "a\n\n", Header{"", "a", semicolons}, 1},
		{Rules{HeaderMatch: "^#"}, "##x,\"y\n#a\tb\n1\t2\n#3\t4\n", Header{"##x,\"y\n", "#a\tb", tabs}, 2},
		{Rules{HeaderMatch: "^#"}, "##x\n#a,b", Header{"##x\n", "#a,b", CSV}, 0},
		{Rules{HeaderMatch: "^#"}, "a,b\n1,2\n", Header{"", "a,b", CSV}, 1},
		{Rules{}, "\n", Header{}, 0},
	} {
		for _, size := range []int{1, 100} {
			var got Header
			rows, err := cutAll(&Cutter{Rules: c.rules, End: '\n', Header: func(h Header) error { got = h; return nil }}, c.text, size)
			if err != nil || got != c.want || len(rows) != c.rows {
				t.Errorf("%q gave %+v and %q, %v", c.text, got, rows, err)
			}
		}
	}
}

func TestUnclosedQuoteFails(t *testing.T) {
	_, err := cutAll(&Cutter{End: '\n'}, "a,b\n1,\"2\n3,4\n", 3)
	if err == nil || !strings.Contains(err.Error(), "record 2: a quote is never closed") {
		t.Errorf("got %v", err)
	}
}

func TestColumn(t *testing.T) {
	h := Header{Row: `#id,City, city,"a,b",2019`, Dialect: CSV}
	for column, want := range map[string]int{"id": 0, "City": 1, "city": 2, "CITY": 1, "a,b": 3, "2": 1, "2019": 4} {
		if got, err := h.Column(column); got != want || err != nil {
			t.Errorf("%q is column %d, %v; want %d", column, got, err, want)
		}
	}
	if _, err := h.Column("6"); err == nil {
		t.Error("found a sixth column")
	}
}
