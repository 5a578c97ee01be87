package parquet

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"mrfs/internal/format/rows"
)

const (
	// A row group ends at groupBytes of memory, or at groupRows. That memory is all that a
	// Writer holds, and a group is also the least that a later job can give one task.
	groupBytes = 32 << 20
	groupRows  = 1 << 20
	// A page ends at about pageBytes of values, or at pageEntries.
	pageBytes   = 512 << 10
	pageEntries = 20_000
	// The sizes above are checked each time that the rows have had this much text.
	checkInterval = 32 << 10
)

// A Writer writes one file. Every column, and everything nested in one, may be null.
// After an error it writes nothing more, so the file has no footer.
type Writer struct {
	out     io.Writer
	offset  int64
	err     error
	root    *slot
	columns []*columnWriter
	pages   *pageEncoder
	meta    format.FileMetaData

	rows      int64 // in the present group
	unchecked int
	value     []byte
}

// NewWriter starts a file of these columns. compress is one of [Codecs], or empty for snappy.
func NewWriter(out io.Writer, columns []rows.Field, compress string) (*Writer, error) {
	c, err := compressorNamed(compress)
	if err != nil {
		return nil, err
	}
	w := &Writer{out: out, pages: &pageEncoder{compressor: c}}
	w.meta = format.FileMetaData{Version: 1, CreatedBy: "mrfs", RowGroups: []format.RowGroup{}}
	w.root = w.addRoot(columns)
	w.write([]byte(magic))
	return w, w.err
}

func (w *Writer) write(data []byte) {
	if w.err == nil {
		_, w.err = w.out.Write(data)
		w.offset += int64(len(data))
	}
}

// AppendJSON adds a row from an object. A column that it lacks is null.
func (w *Writer) AppendJSON(line []byte) error {
	if w.err == nil {
		w.err = w.putRow(line)
	}
	return w.endRow(len(line))
}

// AppendFields adds a row from the text of each column, as CSV shows it less its quotes.
// A nil field is null.
func (w *Writer) AppendFields(fields [][]byte) error {
	size := 0
	for i, s := range w.root.children {
		if w.err == nil {
			w.err = w.putText(s, fields[i], 0)
		}
		size += len(fields[i])
	}
	return w.endRow(size)
}

func (w *Writer) endRow(size int) error {
	w.rows++
	w.unchecked += size + len(w.columns)
	if w.err != nil || w.unchecked < checkInterval {
		return w.err
	}
	w.unchecked = 0
	held := 0
	for _, c := range w.columns {
		if c.pageIsFull() {
			w.err = cmp.Or(w.err, c.endPage(w.pages))
		}
		held += c.memory()
	}
	if held >= groupBytes || w.rows >= groupRows {
		w.endGroup()
	}
	return w.err
}

func (w *Writer) endGroup() {
	group := format.RowGroup{NumRows: w.rows, FileOffset: w.offset, Ordinal: int16(len(w.meta.RowGroups))}
	for _, c := range w.columns {
		meta, pages, err := c.endChunk(w.pages, w.offset)
		w.err = cmp.Or(w.err, err)
		for _, page := range pages {
			w.write(page)
		}
		group.Columns = append(group.Columns, format.ColumnChunk{MetaData: meta})
		group.TotalByteSize += meta.TotalUncompressedSize
		group.TotalCompressedSize += meta.TotalCompressedSize
	}
	w.meta.RowGroups = append(w.meta.RowGroups, group)
	w.meta.NumRows, w.rows = w.meta.NumRows+w.rows, 0
}

var errClosed = errors.New("the Parquet file is closed")

// Close writes the footer, and leaves the file open.
func (w *Writer) Close() error {
	if w.err == nil && w.rows > 0 {
		w.endGroup()
	}
	footer, err := thrift.Marshal(&compact, &w.meta)
	if len(footer) > maxFooter {
		err = fmt.Errorf("the Parquet file's footer would pass %d bytes; write more, smaller files", maxFooter)
	}
	w.err = cmp.Or(w.err, err)
	w.write(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...))
	err, w.err = w.err, errClosed
	return err
}
