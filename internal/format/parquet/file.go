package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"mrfs/internal/format/rows"
)

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	// trailerSize is that of the footer's length and the magic, which end a file.
	trailerSize = 8
	// tailSize is how much of a file's end is read at once, in the hope of the whole footer.
	tailSize  = 16 << 10
	maxFooter = 256 << 20
)

var errEncrypted = errors.New("this Parquet file is encrypted, and mrfs takes no keys; write a decrypted copy first")

// A File is what a footer says. It never changes, so readers may share it.
type File struct {
	Columns []rows.Field
	// Groups are the row groups that have rows.
	Groups []Group

	data   io.ReaderAt
	nodes  []*node // one for each of Columns
	leaves []*leaf
}

// A Group is a row group, stored in [Start, End).
type Group struct {
	Start, End int64
	// Middle decides which range owns the group. It never falls from one group to the next.
	Middle int64
	Rows   int64

	chunks []chunk // one for each leaf
}

// A chunk is the pages of one leaf in one group.
type chunk struct {
	start, end int64
	values     int64 // with the nulls
	codec      format.CompressionCodec
	encrypted  bool
}

// These are the parts of format.FileMetaData that reading needs. The whole would take ten
// times the memory, and would refuse a file for a flaw in its statistics.
type (
	footer struct {
		Schema    []format.SchemaElement `thrift:"2,required"`
		Groups    []groupEntry           `thrift:"4,required"`
		CreatedBy string                 `thrift:"6,optional"`
	}
	groupEntry struct {
		Chunks []chunkEntry `thrift:"1,required"`
		Rows   int64        `thrift:"3,required"`
	}
	chunkEntry struct {
		OtherFile string                `thrift:"1,optional"`
		Meta      chunkMeta             `thrift:"3,optional"`
		Crypto    thrift.Null[struct{}] `thrift:"8,optional"`
	}
	chunkMeta struct {
		Type       format.Type             `thrift:"1,required"`
		Codec      format.CompressionCodec `thrift:"4,required"`
		Values     int64                   `thrift:"5,required"`
		Size       int64                   `thrift:"7,required"`
		FirstData  int64                   `thrift:"9,required"`
		Dictionary int64                   `thrift:"11,optional"`
	}
)

// Open reads a file's footer. Any error is a *container.Error.
func Open(data io.ReaderAt, size int64) (f *File, err error) {
	at := max(size-trailerSize, 0)
	defer func() {
		if r := recover(); r != nil {
			f, err = nil, caught(r, at)
		}
	}()
	f = &File{data: data}
	stored := f.readFooter(size)
	at -= int64(len(stored))
	var meta footer
	_, err = new(thriftDecoder).decode(stored, &meta)
	check("its footer", err)
	f.readSchema(meta.Schema)
	for _, entry := range meta.Groups {
		if entry.Rows != 0 {
			f.addGroup(entry, at, meta.sizeSlack())
		}
	}
	return f, nil
}

// read fills buf from an offset that is known to leave room for it.
func (f *File) read(buf []byte, offset int64) []byte {
	n, err := f.data.ReadAt(buf, offset)
	switch {
	case n == len(buf):
	case err == nil || errors.Is(err, io.EOF):
		fail(io.ErrUnexpectedEOF)
	default:
		fail(err)
	}
	return buf
}

func (f *File) readFooter(size int64) []byte {
	tail := make([]byte, min(size, tailSize))
	f.read(tail, size-int64(len(tail)))
	switch end := string(tail[max(len(tail)-len(magic), 0):]); {
	case size == 0:
		fail(errors.New("this file is empty, but even a Parquet file with no rows has a footer; remove it, or use --exclude"))
	case end == encryptedMagic:
		fail(errEncrypted)
	case end == magic && len(tail) >= len(magic)+trailerSize:
	case size >= int64(len(magic)) && string(f.read(make([]byte, len(magic)), 0)) == magic:
		fail(errors.New("truncated Parquet file: it ends without a footer, as does one that is still being written"))
	default:
		fail(errors.New("not a Parquet file: it neither starts nor ends with PAR1"))
	}
	tail, trailer := tail[:len(tail)-trailerSize], tail[len(tail)-trailerSize:]
	length := int64(binary.LittleEndian.Uint32(trailer))
	switch {
	case length > size-trailerSize-int64(len(magic)):
		corrupt("its footer claims %d bytes, but the whole file has %d", length, size)
	case length > maxFooter:
		fail(fmt.Errorf("this Parquet file's footer claims %d bytes, and the limit is %d", length, maxFooter))
	case length <= int64(len(tail)):
		return tail[len(tail)-int(length):]
	}
	stored := make([]byte, length)
	missing := len(stored) - len(tail)
	f.read(stored[:missing], size-trailerSize-length)
	copy(stored[missing:], tail)
	return stored
}

// sizeSlack is by how much a chunk may outrun its stated size. Before 1.2.9, parquet-mr
// left the dictionary page's header out of it (PARQUET-816).
func (m *footer) sizeSlack() int64 {
	version, isJava := strings.CutPrefix(m.CreatedBy, "parquet-mr")
	var major, minor, patch int
	_, _ = fmt.Sscanf(version, " version %d.%d.%d", &major, &minor, &patch) // the oldest have none
	if isJava && major*1e6+minor*1e3+patch < 1_002_009 {
		return 100
	}
	return 0
}

func (f *File) addGroup(entry groupEntry, dataEnd, slack int64) {
	const maxEmptyRows = 1 << 24 // nothing else bounds rows that have no columns
	if entry.Rows < 0 || len(entry.Chunks) != len(f.leaves) || len(f.leaves) == 0 && entry.Rows > maxEmptyRows {
		corrupt("a row group claims %d rows of %d columns, and the schema has %d", entry.Rows, len(entry.Chunks), len(f.leaves))
	}
	g := Group{Start: dataEnd, Rows: entry.Rows, chunks: make([]chunk, len(f.leaves))}
	for i, l := range f.leaves {
		c := entry.Chunks[i].place(l, g.Rows, dataEnd)
		g.Start, g.End = min(g.Start, c.start), max(g.End, c.end)
		c.end = min(c.end+slack, dataEnd)
		g.chunks[i] = c
	}
	g.End = max(g.End, g.Start)
	g.Middle = g.Start + (g.End-g.Start)/2
	if n := len(f.Groups); n > 0 {
		g.Middle = max(g.Middle, f.Groups[n-1].Middle)
	}
	f.Groups = append(f.Groups, g)
}

func (e *chunkEntry) place(l *leaf, rowCount, dataEnd int64) chunk {
	m := e.Meta
	start := m.FirstData
	// Some writers say 0 for a page that is not there.
	if m.Dictionary > 0 && (m.Dictionary < start || start == 0) {
		start = m.Dictionary
	}
	switch {
	case e.OtherFile != "":
		fail(fmt.Errorf("this is a summary of Parquet files, such as %q; read those instead", e.OtherFile))
	case e.Crypto.Valid && m == chunkMeta{}:
		fail(errEncrypted)
	case m.Type != l.physical:
		corrupt("column %q is %s in the schema, but %s in a row group", l.path, l.physical, m.Type)
	case start < int64(len(magic)) || start > dataEnd || m.Size < 0 || m.Size > dataEnd-start:
		corrupt("column %q claims %d bytes at offset %d, but the data ends at %d", l.path, m.Size, start, dataEnd)
	case m.Values < rowCount:
		corrupt("column %q has %d values for %d rows", l.path, m.Values, rowCount)
	}
	return chunk{start: start, end: start + m.Size, values: m.Values, codec: m.Codec, encrypted: e.Crypto.Valid}
}
