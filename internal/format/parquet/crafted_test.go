package parquet

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/alp"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"mrfs/internal/testing/rowtest"
)

// A crafted file has one row group and one column at the top, and holds what pyarrow will not write.
type crafted struct {
	schema []format.SchemaElement
	rows   int64
	codec  format.CompressionCodec
	// pages has one page for each leaf.
	pages []craftedPage
	edit  func(*format.FileMetaData)
}

type craftedPage struct {
	entries  int32
	encoding format.Encoding
	body     string
	edit     func(*pageHeader)
}

func (c crafted) bytes() []byte {
	file, group := []byte(magic), format.RowGroup{NumRows: c.rows}
	leaves := slices.DeleteFunc(slices.Clone(c.schema), func(e format.SchemaElement) bool { return !e.Type.Valid })
	for i, p := range c.pages {
		h := pageHeader{Size: int32(len(p.body)), StoredSize: int32(len(p.body))}
		h.V1.Set(dataHeader{Values: p.entries, Encoding: p.encoding, Definitions: format.RLE, Repetitions: format.RLE})
		if p.edit != nil {
			p.edit(&h)
		}
		header, _ := thrift.Marshal(&compact, &h)
		group.Columns = append(group.Columns, format.ColumnChunk{MetaData: format.ColumnMetaData{
			Type: leaves[i].Type.V, Codec: c.codec, NumValues: int64(p.entries), Encoding: []format.Encoding{}, PathInSchema: []string{},
			DataPageOffset: int64(len(file)), TotalCompressedSize: int64(len(header) + len(p.body)),
		}})
		file = append(append(file, header...), p.body...)
	}
	root := format.SchemaElement{Name: "root", NumChildren: thrift.New[int32](1)}
	meta := format.FileMetaData{Schema: append([]format.SchemaElement{root}, c.schema...), RowGroups: []format.RowGroup{group}}
	if c.edit != nil {
		c.edit(&meta)
	}
	footer, _ := thrift.Marshal(&compact, &meta)
	return withFooter(file, footer)
}

func withFooter(file, footer []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(append(file, footer...), uint32(len(footer))), magic...)
}

func group(name string, r format.FieldRepetitionType, children int32, annotation ...deprecated.ConvertedType) format.SchemaElement {
	e := format.SchemaElement{Name: name, RepetitionType: thrift.New(r), NumChildren: thrift.New(children)}
	for _, a := range annotation {
		e.ConvertedType.Set(a)
	}
	return e
}

func primitive(name string, r format.FieldRepetitionType, t format.Type, annotation ...deprecated.ConvertedType) format.SchemaElement {
	e := group(name, r, 0, annotation...)
	e.Type.Set(t)
	return e
}

// runs stores levels as a page of the first version does.
func runs(levels ...byte) string {
	out := binary.LittleEndian.AppendUint32(nil, uint32(2*len(levels)))
	for _, level := range levels {
		out = append(out, 2, level)
	}
	return string(out)
}

const (
	oneTwo             = "\x01\x00\x00\x00\x02\x00\x00\x00"
	required, repeated = format.Required, format.Repeated
)

func ints(r format.FieldRepetitionType) format.SchemaElement { return primitive("v", r, format.Int32) }

// flat is a file of one required column, v.
func flat(t format.Type, codec format.CompressionCodec, p craftedPage) crafted {
	return crafted{schema: []format.SchemaElement{primitive("v", required, t)}, rows: int64(p.entries), codec: codec, pages: []craftedPage{p}}
}

// listOfTwo is a file of one row, in which each leaf has the values 1 and 2 in one list.
func listOfTwo(leaves int, schema ...format.SchemaElement) crafted {
	return crafted{schema: schema, rows: 1, pages: slices.Repeat([]craftedPage{{entries: 2, body: runs(0, 1) + runs(1, 1) + oneTwo}}, leaves)}
}

func expandsTo(size int32) func(*pageHeader) { return func(h *pageHeader) { h.Size = size } }

// backToDictionary has the dictionary 1, 2. Its pages are the entry 2, a plain 7, no values, and the entry 1.
func backToDictionary() crafted {
	page := func(entries int32, encoding format.Encoding, body string) string {
		h := pageHeader{Size: int32(len(body)), StoredSize: int32(len(body))}
		h.V1.Set(dataHeader{Values: entries, Encoding: encoding})
		header, _ := thrift.Marshal(&compact, &h)
		return string(header) + body
	}
	pages := page(1, format.RLEDictionary, "\x01\x02\x01") + page(1, format.Plain, "\x07\x00\x00\x00") +
		page(0, format.Plain, "") + page(1, format.RLEDictionary, "\x01\x02\x00")
	return flat(format.Int32, 0, craftedPage{3, 0, oneTwo + pages, func(h *pageHeader) {
		*h = pageHeader{Type: format.DictionaryPage, Size: 8, StoredSize: 8, Dictionary: thrift.New(format.DictionaryPageHeader{NumValues: 2})}
	}})
}

// mapsAsKeys is one row of a map whose key is a map, and so on, each with one entry.
func mapsAsKeys(depth int) crafted {
	c := crafted{rows: 1}
	entryAt := func(level int) craftedPage {
		return craftedPage{entries: 1, body: runs(0) + runs(byte(level)) + oneTwo}
	}
	for range depth {
		c.schema = append(c.schema, group("key", required, 1, deprecated.Map), group("key_value", repeated, 2))
	}
	c.schema, c.pages = append(c.schema, ints(required)), append(c.pages, entryAt(depth))
	for level := depth; level > 0; level-- {
		c.schema, c.pages = append(c.schema, ints(required)), append(c.pages, entryAt(level))
	}
	return c
}

type craftedCase struct {
	name string
	file crafted
	want string
}

func oddFiles() []craftedCase {
	const two = `{"v":1}` + "\n" + `{"v":2}`
	list := group("a", required, 1, deprecated.List)
	floats, _ := new(alp.Encoding).EncodeDouble(nil, []float64{1.25, -3})
	wide := primitive("v", required, format.FixedLenByteArray)
	wide.TypeLength.Set(12)
	wide.LogicalType.Value = &format.TimestampType{IsAdjustedToUTC: true, Unit: format.TimeUnit{Value: &format.NanoSeconds{}}}
	return []craftedCase{
		{"a repeated field with no annotation", listOfTwo(1, ints(repeated)), `{"v":[1,2]}`},
		{"a list of two levels", listOfTwo(1, list, ints(repeated)), `{"a":[1,2]}`},
		{"a list whose entry is called array", listOfTwo(1, list, group("array", repeated, 1), ints(required)), `{"a":[{"v":1},{"v":2}]}`},
		{"a list whose entry is a tuple", listOfTwo(1, list, group("a_tuple", repeated, 1), ints(required)), `{"a":[{"v":1},{"v":2}]}`},
		{"a list with other names", listOfTwo(1, list, group("bag", repeated, 1), ints(required)), `{"a":[1,2]}`},
		{"a map with no values", listOfTwo(1, group("a", required, 1, deprecated.Map), group("kv", repeated, 1), ints(required)), `{"a":[1,2]}`},
		{"a map marked as its entry", listOfTwo(2, group("a", required, 1, deprecated.MapKeyValue), group("kv", repeated, 2), ints(required), ints(required)), `{"a":{"1":1,"2":2}}`},
		{"levels packed from the top", crafted{schema: []format.SchemaElement{ints(format.Optional)}, rows: 3, pages: []craftedPage{
			{entries: 3, body: "\xc0" + oneTwo, edit: func(h *pageHeader) { h.V1.V.Definitions = format.BitPacked }},
		}}, two + "\n" + `{"v":null}`},
		{"nulls that compress to no bytes", crafted{schema: []format.SchemaElement{ints(format.Optional)}, rows: 1, codec: format.Snappy, pages: []craftedPage{
			{entries: 1, body: "\x02\x00", edit: func(h *pageHeader) {
				h.Type, h.V2 = format.DataPageV2, thrift.New(dataHeaderV2{Values: 1, Encoding: format.RLEDictionary, DefinitionsSize: 2})
			}},
		}}, `{"v":null}`},
		{"LZ4 in Hadoop's frames", flat(format.Int32, format.Lz4, craftedPage{2, 0, "\x00\x00\x00\x08\x00\x00\x00\x05\x40" + oneTwo[:4] + "\x00\x00\x00\x05\x40" + oneTwo[4:], expandsTo(8)}), two},
		{"LZ4 with no frames", flat(format.Int32, format.Lz4, craftedPage{2, 0, "\x80" + oneTwo, expandsTo(8)}), two},
		{"LZO", flat(format.Int32, format.LZO, craftedPage{2, 0, "\x00\x00\x00\x08\x00\x00\x00\x0c\x19" + oneTwo + "\x11\x00\x00", expandsTo(8)}), two},
		{"a chunk that goes back to its dictionary", backToDictionary(), `{"v":2}` + "\n" + `{"v":7}` + "\n" + `{"v":1}`},
		{"ALP", flat(format.Double, 0, craftedPage{2, format.ALP, string(floats), nil}), `{"v":1.25}` + "\n" + `{"v":-3.0}`},
		{"differences", flat(format.Int64, 0, craftedPage{2, format.DeltaBinaryPacked, "\x80\x01\x04\x02\x02\x02\x00\xff\xff\xff", nil}), two},
		{"shared prefixes", flat(format.ByteArray, 0, craftedPage{1, format.DeltaByteArray, "\x80\x01\x04\x01\x00\x80\x01\x04\x01\x06abc", nil}), `{"v":"YWJj"}`},
		{"an INT96 that overflowed in Spark", flat(format.Int96, 0, craftedPage{1, 0, "\x00\x60\xb9\xc7\x6e\xe2\xff\xff\xa8\xab\xb0\xf9", nil}), `{"v":"290000-12-30T23:00:00"}`},
		{"a timestamp of 96 bits", crafted{schema: []format.SchemaElement{wide}, rows: 1, pages: []craftedPage{
			{entries: 1, body: "\x00\x00\x00\x00\x00\x00\x00\x00\x01\x00\x00\x00"},
		}}, `{"v":"2554-07-21T23:34:33.709551616Z"}`},
	}
}

func TestOddButValidFiles(t *testing.T) {
	for _, c := range oddFiles() {
		if got, err := show(c.file.bytes(), asJSON); got != c.want+"\n" || err != nil {
			t.Errorf("%s: got %q, %v; want %s", c.name, got, err, c.want)
		}
	}
}

func TestBadFilesAreRefusedInLittleMemory(t *testing.T) {
	good := flat(format.Int32, 0, craftedPage{entries: 2, body: oneTwo})
	edited := func(edit func(*format.FileMetaData)) []byte { c := good; c.edit = edit; return c.bytes() }
	const huge, claimed = 1<<31 - 1, 60 << 20
	endless := "\x06\x00\x00\x00\xfe\xff\xff\xff\x0f\x01"
	cases := []struct {
		file []byte
		want string
	}{
		{[]byte("id,name\n"), "not a Parquet file"},
		{good.bytes()[:40], "truncated Parquet file"},
		{[]byte("PAREsecretsecretPARE"), "is encrypted"},
		{[]byte("PAR1....\xff\xff\xff\x7fPAR1"), "its footer claims 2147483647 bytes"},
		{withFooter([]byte(magic), bytes.Repeat([]byte{0xfc}, 1<<16)), "nest too deep"},
		{withFooter([]byte(magic), []byte("\x29\xfc\xff\xff\xff\xff\x07")), "its footer: unexpected EOF"},
		{edited(func(m *format.FileMetaData) { m.Schema[0].NumChildren.Set(huge) }), "its schema ends too soon"},
		{edited(func(m *format.FileMetaData) { m.RowGroups[0].NumRows = 1 << 60 }), "has 2 values for 1152921504606846976 rows"},
		{edited(func(m *format.FileMetaData) { m.RowGroups[0].NumRows = 1 }), "more rows than its row group"},
		{edited(func(m *format.FileMetaData) { m.RowGroups[0].Columns[0].MetaData.TotalCompressedSize = 1 << 40 }), "claims 1099511627776 bytes at offset 4"},
		{edited(func(m *format.FileMetaData) { m.RowGroups[0].Columns[0].FilePath = "part-0" }), "a summary of Parquet files"},
		{edited(func(m *format.FileMetaData) {
			m.RowGroups[0].Columns[0].CryptoMetadata.Value = &format.EncryptionWithFooterKey{}
		}), `column "v": this Parquet file is encrypted`},
		{flat(format.Int32, 0, craftedPage{huge, 0, oneTwo, nil}).bytes(), "a page ends before its values do"},
		{flat(format.Int32, 0, craftedPage{2, 0, oneTwo, func(h *pageHeader) { h.StoredSize = huge }}).bytes(), "a page claims 2147483647 bytes"},
		{flat(format.Int32, format.Gzip, craftedPage{2, 0, oneTwo, expandsTo(huge)}).bytes(), "raise max-record"},
		{flat(format.Int32, 0, craftedPage{2, 0, oneTwo, func(h *pageHeader) { h.Checksum.Set(0) }}).bytes(), "wrong checksum"},
		{flat(format.Int32, 0, craftedPage{2, format.RLEDictionary, oneTwo, nil}).bytes(), "none came before it"},
		{flat(format.Int32, 0, craftedPage{2, 77, oneTwo, nil}).bytes(), "encoding 77"},
		{flat(format.Int32, 77, craftedPage{2, 0, oneTwo, nil}).bytes(), "codec 77"},
		{flat(format.ByteArray, 0, craftedPage{1, 0, "\xff\xff\xff\x7f", nil}).bytes(), "a page ends before its values do"},
		{flat(format.Double, 0, craftedPage{1, format.ALP, "\x00\x00\x0f\xff\xff\xff\x7f", nil}).bytes(), "claims 2147483647 floats"},
		{crafted{schema: []format.SchemaElement{primitive("v", required, format.ByteArray, deprecated.UTF8)}, rows: 1, pages: []craftedPage{
			{entries: 1, body: "\x01\x00\x00\x00\xff"},
		}}.bytes(), "not UTF-8"},
		{crafted{schema: []format.SchemaElement{ints(repeated)}, rows: 1, pages: []craftedPage{
			{entries: 2, body: runs(1, 1) + runs(1, 1) + oneTwo},
		}}.bytes(), "its lists do not start where its rows"},
		{crafted{schema: []format.SchemaElement{group("a", format.Optional, 2), ints(required), ints(required)}, rows: 1, pages: []craftedPage{
			{entries: 1, body: runs(0)}, {entries: 1, body: runs(1) + oneTwo},
		}}.bytes(), levelsDisagree},
		{crafted{schema: []format.SchemaElement{group("a", repeated, 1), ints(format.Optional)}, rows: 1, pages: []craftedPage{
			{entries: huge, body: "\x08\x00\x00\x00\x02\x00" + endless[4:] + endless},
		}}.bytes(), "too long"},
		{mapsAsKeys(25).bytes(), "too long"},
	}
	for codec := format.Uncompressed; codec <= format.Lz4Raw; codec++ {
		file := flat(format.Int32, codec, craftedPage{2, 0, "\x80\x80\x80\x1e" + oneTwo, expandsTo(claimed)})
		cases = append(cases, cases[0])
		cases[len(cases)-1].file, cases[len(cases)-1].want = file.bytes(), "does not decompress"
	}
	for _, c := range cases {
		var err error
		allocated := rowtest.Allocated(func() { _, err = show(c.file, asJSON) })
		if err == nil || !strings.Contains(err.Error(), c.want) || allocated > claimed/4 {
			t.Errorf("got %v after %d bytes; want %q", err, allocated, c.want)
		}
	}
}

func TestPanicOfALibraryIsAnError(t *testing.T) {
	library := decompressors[format.Brotli]
	defer func() { decompressors[format.Brotli] = library }()
	decompressors[format.Brotli] = func(buf, _ []byte, size int) ([]byte, error) { return buf[:size], nil }
	_, err := show(rowtest.Read(t, "events-brotli.parquet"), asJSON)
	if err == nil || !strings.HasPrefix(err.Error(), `offset 4: column "id": `+errUnforeseen.Error()) {
		t.Errorf("got %v", err)
	}
}
