package avro

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"mrfs/internal/format/container"
	"mrfs/internal/format/rows"
	"mrfs/internal/testing/rowtest"
)

const mark = "0123456789abcdef"

var asJSON = rows.View{MaxRow: 1 << 20}

// show reads data in ranges of step bytes.
func show(data []byte, v rows.View, step int64) (string, error) {
	size := int64(len(data))
	f, err := Open(bytes.NewReader(data), size)
	var all strings.Builder
	for start := int64(0); start < size && err == nil; start += min(step, size) {
		var text string
		text, err = rowtest.Drain(f.NewReader(v, start, start+min(step, size)))
		all.WriteString(text)
	}
	return all.String(), err
}

func long(v int64) string { return string(binary.AppendVarint(nil, v)) }

func sized(s string) string { return long(int64(len(s))) + s }

func block(count int64, data string) string { return long(count) + sized(data) + mark }

// craft makes a file whose metadata holds its own mark.
func craft(schema, codec string, blocks ...string) []byte {
	header := magic + long(3) + sized("avro.schema") + sized(schema) + sized("avro.codec") + sized(codec) + sized("trap") + sized(mark) + long(0)
	return []byte(header + mark + strings.Join(blocks, ""))
}

func TestReadsWhatFastavroWroteAtAnySplitSize(t *testing.T) {
	for _, name := range rowtest.Names(t, ".avro") {
		for _, step := range []int64{97, 3000, math.MaxInt64} {
			got, err := show(rowtest.Read(t, name), asJSON, step)
			if diff := cmp.Diff(rowtest.Want(t, name), got); diff != "" || err != nil {
				t.Errorf("%s in splits of %d: %v (-want +got):\n%s", name, step, err, diff)
			}
		}
	}
}

func TestColumnsInAnyOrder(t *testing.T) {
	v := rows.View{Style: rows.CSV, Columns: []string{"chain", "year", "union", "absent", "boolean"}, Path: "year=2024/f", MaxRow: 1 << 20}
	got, err := show(rowtest.Read(t, "avrotypes.avro"), v, math.MaxInt64)
	want := `"{""next"":{""next"":null}}",2024,1,,true` + "\n" + `"{""next"":null}",2024,one,,false` + "\n,2024,[1],,\n"
	if got != want || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	v.Columns = []string{"long"}
	got, err = show(rowtest.Read(t, "avrotypes.avro"), v, math.MaxInt64)
	if got != "-9223372036854775808\n9223372036854775807\n\n" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestColumnsHaveTheirTypes(t *testing.T) {
	data := rowtest.Read(t, "avrotypes.avro")
	f, err := Open(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	want := "boolean:boolean,int:int,long:long,float:float,double:double,string:string,bytes:binary,enum:string,decimal:decimal(38,10)," +
		"money:decimal(9,2),again:decimal(9,2),uuid:string,date:date,time_ms:time(ms),time_us:time,instant_ms:timestamp(ms)," +
		"local_us:local-timestamp,local_ns:local-timestamp(ns),unknown:long,union:union,map:map<string,list<int>>,chain:struct<next:union>"
	if diff := cmp.Diff(want, rows.SchemaString(f.Columns)); diff != "" {
		t.Error(diff)
	}
}

var oddFiles = map[string][]byte{
	"1\n2\n3\n":     craft(`"int"`, "null", block(2, long(1)+long(2)), block(0, ""), block(1, long(3))),
	"":              craft(`"int"`, "deflate"),
	"{}\n{}\n":      craft(`{"type":"record","name":"r","fields":[]}`, "null", block(2, "")),
	"[1,2]\n":       craft(`{"type":{"type":"array","items":"int"}}`, "null", block(1, long(-1)+sized(long(1))+long(1)+long(2)+long(0))),
	"-0.05\n":       craft(`{"type":"bytes","logicalType":"big-decimal"}`, "null", block(1, sized(sized("\xfb")+long(2)))),
	`"+w=="` + "\n": craft(`{"type":"bytes","logicalType":"decimal","precision":1,"scale":2}`, "null", block(1, sized("\xfb"))),
	`"30313233-3435-3637-3839-616263646566"` + "\n": craft(`{"type":"fixed","name":"u","size":16,"logicalType":"uuid"}`, "null", block(1, mark)),
}

func TestOddButValidFiles(t *testing.T) {
	for want, file := range oddFiles {
		step := int64(1)
		if bytes.Contains(file, []byte("uuid")) {
			step = math.MaxInt64 // its row is the mark
		}
		if got, err := show(file, asJSON, step); got != want || err != nil {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func TestBadFilesAreRefusedInLittleMemory(t *testing.T) {
	const chain = `{"type":"record","name":"r","fields":[{"name":"next","type":"r"}]}`
	snappy := rowtest.Read(t, "events-snappy.avro")
	snappy[len(snappy)-markSize-1] ^= 1
	for want, file := range map[string][]byte{
		"not an Avro file":            []byte("id,name\n"),
		"1099511627776 bytes are due": craft(`"int"`, "null", long(1)+long(1<<40)),
		"16 bytes are due":            craft(`"int"`, "null", long(1)+sized("\x02")+mark[:9]),
		"differs from the header's":   craft(`"int"`, "null", long(1)+sized("\x02")+strings.ToUpper(mark)),
		`compressed with "lzma"`:      craft(`"int"`, "lzma"),
		`the type "x" is not defined`: craft(`"x"`, "null"),
		"claims 1099511627776 rows":   craft(`"null"`, "null", block(1<<40, "")),
		"1 bytes after its last row":  craft(`"int"`, "null", block(1, "\x02\x02")),
		"claims 1073741824 bytes":     craft(`"bytes"`, "null", block(1, long(1<<30))),
		"has no choice 2":             craft(`["null","int"]`, "null", block(1, long(2))),
		"not UTF-8":                   craft(`"string"`, "null", block(1, sized("\xff"))),
		"too long":                    craft(`{"type":"array","items":"null"}`, "null", block(1, long(1<<60)+long(0))),
		"nests more than":             craft(chain, "null", block(1, "\x00")),
		"as many bytes as it claims":  craft(`"int"`, "snappy", block(1, "\x80\x80\x80\x1e12345678")),
		"not decompress as deflate":   craft(`"int"`, "deflate", block(1, "\xff\xff")),
		"as snappy: wrong checksum":   snappy,
	} {
		var err error
		allocated := rowtest.Allocated(func() { _, err = show(file, asJSON, math.MaxInt64) })
		if err == nil || !strings.Contains(err.Error(), want) || allocated > 15<<20 {
			t.Errorf("got %v after %d bytes; want %q", err, allocated, want)
		}
	}
}

func TestPanicOfALibraryIsAnError(t *testing.T) {
	decompressors["fragile"] = func(buf, _ []byte, limit int64) ([]byte, error) { return buf[:limit], nil }
	defer delete(decompressors, "fragile")
	if _, err := show(craft(`"int"`, "fragile", block(1, "x")), asJSON, math.MaxInt64); !errors.As(err, new(*container.Error)) {
		t.Errorf("got %v", err)
	}
}

func TestACutAnywhereButAfterAMarkIsFound(t *testing.T) {
	file := craft(`"int"`, "null", block(2, long(1)+long(2)), block(1, long(300)))
	for n := 1; n < len(file); n++ {
		whole := n >= len(craft(`"int"`, "null")) && bytes.HasSuffix(file[:n], []byte(mark))
		if _, err := show(file[:n], asJSON, 5); (err == nil) != whole {
			t.Errorf("cut to %d bytes: %v", n, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(rowtest.Read(f, "avrotypes.avro"))
	for _, file := range oddFiles {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, columns := range [][]string{nil, {"chain", "int"}} {
			text, err := show(data, rows.View{Columns: columns, MaxRow: 1 << 12}, math.MaxInt64)
			if err != nil && !errors.As(err, new(*container.Error)) {
				t.Fatal(err)
			}
			for line := range strings.Lines(text) {
				if !json.Valid([]byte(line)) {
					t.Fatalf("not JSON: %q", line)
				}
			}
		}
	})
}
