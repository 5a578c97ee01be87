package parquet

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go/format"

	"mrfs/internal/format/rows"
	"mrfs/internal/testing/rowtest"
)

func schema(t testing.TB, text string) []rows.Field {
	t.Helper()
	columns, err := rows.ParseSchema(text)
	if err != nil {
		t.Fatal(err)
	}
	return columns
}

func write(columns []rows.Field, compress, lines string) ([]byte, error) {
	var file bytes.Buffer
	w, err := NewWriter(&file, columns, compress)
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(lines) {
		_ = w.AppendJSON([]byte(line)) // Close repeats its error
	}
	err = w.Close()
	return file.Bytes(), err
}

func TestWritesBackWhatItReads(t *testing.T) {
	for _, name := range []string{"types.parquet", "int96.parquet", "events-none.parquet"} {
		spelled, want := rows.SchemaString(open(t, rowtest.Read(t, name)).Columns), rowtest.Want(t, name)
		for _, codec := range Codecs() {
			file, err := write(schema(t, spelled), codec, want)
			if err != nil {
				t.Fatal(err)
			}
			got, err := show(file, asJSON)
			if diff := cmp.Diff(want+spelled, got+rows.SchemaString(open(t, file).Columns)); diff != "" || err != nil {
				t.Errorf("%s, %s: %v (-want +got):\n%s", name, codec, err, diff)
			}
		}
	}
}

func TestValuesThatFit(t *testing.T) {
	for _, c := range [][3]string{
		{"long", "1e+17", "100000000000000000"},
		{"int", "-3.0", "-3"},
		{"uint8", "-0", "0"},
		{"decimal(9,2)", "1.500", "1.50"},
		{"decimal(30,2)", `"-1e3"`, "-1000.00"},
		{"double", "0.10000000000000001", "0.1"},
		{"double", "5e-324", "5e-324"},
		{"double", "NaN", `"NaN"`},
		{"float", "1.100000023841858", "1.1"},
		{"float16", "0.1", "0.0999755859375"},
		{"string", `"\ud83d\ude00\uFFFD\/"`, "\"😀\uFFFD/\""},
		{"timestamp", `"2024-01-01 02:00:00.5000000000+02:30"`, `"2023-12-31T23:30:00.5Z"`},
		{"local-timestamp(ns)", `"1677-09-21T00:12:43.145224192"`, `"1677-09-21T00:12:43.145224192"`},
		{"date", `"-0001-12-31"`, `"-0001-12-31"`},
		{"struct<a:int,b:int,c:int>", ` { "c" : 3 , "a" : 1 } `, `{"a":1,"b":null,"c":3}`},
		{"map<list<int>,date>", `{"[1, 2]":null}`, `{"[1,2]":null}`},
	} {
		file, err := write(schema(t, "v:"+c[0]), "", `{"v":`+c[1]+"}\r")
		got, _ := show(file, asJSON)
		if want := `{"v":` + c[2] + "}\n"; got != want || err != nil {
			t.Errorf("%s as %s: got %q, %v", c[1], c[0], got, err)
		}
	}
}

func TestValuesThatDoNotFit(t *testing.T) {
	for _, c := range [][3]string{
		{"int", "2147483648", "out of range"},
		{"long", "-9223372036854775809", "out of range"},
		{"uint64", "18446744073709551616", "out of range"},
		{"uint8", "-1", "out of range"},
		{"long", "1e999999999", "out of range"},
		{"long", "1.5", "rounded"},
		{"long", `"1"`, "it is a string in JSON"},
		{"long", "1x", "not a number"},
		{"string", "1", "it is a number in JSON"},
		{"string", "[]", "it is an array"},
		{"string", "\"\xff\"", "not UTF-8"},
		{"string", `"\ud83d"`, "not Unicode"},
		{"boolean", "0", "it is a number"},
		{"decimal(9,2)", "0.001", "rounded"},
		{"decimal(9,2)", "10000000", "out of range"},
		{"decimal(30,2)", "1e28", "out of range"},
		{"float", "16777217", "rounded"},
		{"float", "1e39", "out of range"},
		{"double", "9007199254740993", "rounded"},
		{"double", "1e-400", "rounded"},
		{"float16", "65536", "out of range"},
		{"uuid", `"----0123456789abcdef0123456789abcdef"`, "five groups"},
		{"binary", `"a b"`, "not base64"},
		{"fixed(2)", `"YWJj"`, "3 bytes"},
		{"date", `"2023-02-29"`, "not a date"},
		{"date", `"2024-01-01T00:00:00Z"`, "not a date"},
		{"time", `"24:00:01"`, "not a time"},
		{"timestamp", `"2024-01-01T00:00:00"`, "local-timestamp"},
		{"local-timestamp", `"2024-01-01T00:00:00Z"`, "has a zone"},
		{"timestamp", `"2024-01-01T00:00:00.0000001Z"`, "rounded"},
		{"timestamp(ns)", `"2024-01-01T00:00:00.0000000001Z"`, "rounded"},
		{"timestamp(ns)", `"2263-01-01T00:00:00Z"`, "out of range: nanoseconds reach from 1677 to 2262"},
		{"list<int>", `[1,"x"]`, "it is a string"},
		{"list<int>", `"x"`, "it is a string"},
		{"map<int,int>", `{"x":1}`, "not a number"},
		{"map<string,int>", `{"a":1,"a":2}`, "two values"},
		{"int", `1,"v":2`, "two values"},
	} {
		file, err := write(schema(t, "v:"+c[0]), "", `{"v":`+c[1]+"}")
		if err == nil || !strings.HasPrefix(err.Error(), `column "v": `) || !strings.Contains(err.Error(), c[2]) || string(file) != magic {
			t.Errorf("%s as %s: got %v, and %d bytes; want %q", c[1], c[0], err, len(file), c[2])
		}
	}
	for line, want := range map[string]string{
		`{"w":1}`: `column "w" is not in out-schema`, `{"v":{"b":1}}`: `column "v.b" is not in out-schema`,
		`[1]`: "not a JSON object", `{`: "not a JSON object", `{"v":null}x`: "not a JSON object", `{"v":{"a":1}`: "not a JSON object", `{"v":null,}`: "not a JSON object",
	} {
		if _, err := write(schema(t, "v:struct<a:int>"), "", line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v; want %q", line, err, want)
		}
	}
}

// The column late first repeats its values and then does not, so its dictionary fills.
func TestDictionariesGiveWayToPlainPages(t *testing.T) {
	var lines strings.Builder
	for i := range 60_000 {
		fmt.Fprintf(&lines, `{"unique":%d,"few":%d,"late":"%0100d"}`+"\n", -i, i%3, max(i-pageEntries*2, 0))
	}
	file, err := write(schema(t, "unique:long,few:int,late:string"), "", lines.String())
	if err != nil {
		t.Fatal(err)
	}
	f := open(t, file)
	var got []byte
	r, err := f.NewReader(asJSON, 0, int64(len(file)))
	for ; err == nil; got = append(got, '\n') {
		got, err = r.Append(got)
	}
	if string(got) != lines.String()+"\n" {
		t.Errorf("the rows differ, after %v", err)
	}
	for i, want := range [][2]format.Encoding{{format.Plain, format.Plain}, {format.RLEDictionary, format.RLEDictionary}, {format.RLEDictionary, format.Plain}} {
		var encodings []format.Encoding
		p := pager{pageSource: &pageSource{file: f, maxPage: 1 << 30}}
		for p.open(f.Groups[0].chunks[i]); p.left() > 0; {
			if p.next(); p.header.V1.Valid {
				encodings = append(encodings, p.header.V1.V.Encoding)
			}
		}
		if len(encodings) < 3 || encodings[0] != want[0] || encodings[len(encodings)-1] != want[1] {
			t.Errorf("column %d has the pages %v", i, encodings)
		}
	}
}

// FuzzWrite requires that a line is refused, or gives a file whose row can be written again as it shows.
func FuzzWrite(f *testing.F) {
	columns := open(f, rowtest.Read(f, "types.parquet")).Columns
	columns = schema(f, rows.SchemaString(columns))
	for line := range strings.Lines(rowtest.Want(f, "types.parquet")) {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, lines string) {
		file, err := write(columns, "", lines)
		if err != nil {
			return
		}
		first, err := show(file, asJSON)
		file, writeErr := write(columns, "", first)
		if second, _ := show(file, asJSON); second != first || err != nil || writeErr != nil {
			t.Fatalf("%q became %q, %v, and then %q, %v", lines, first, err, second, writeErr)
		}
	})
}
