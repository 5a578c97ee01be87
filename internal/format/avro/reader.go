package avro

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"mrfs/internal/codec"
	"mrfs/internal/format/container"
	"mrfs/internal/format/rows"
)

const (
	bufferSize = 64 << 10
	// maxEmptyRows bounds a block of rows that take no bytes, which nothing else does.
	maxEmptyRows = 1 << 24
)

// A Block is stored in [Start, End), which takes in the mark that follows it.
type Block struct {
	Start, End int64
	// Mark is the offset of the sync mark before it, and decides which range owns it.
	Mark int64
}

// A Reader shows the rows of some blocks.
type Reader struct {
	// Block is the one that the last row came from.
	Block Block

	file   *File
	in     *input
	end    int64
	maxRow int64
	err    error

	stored, plain []byte
	left          int64 // rows of Block
	decoder

	style  rows.Style
	layout rows.Layout
	// direct is set if the cells are in stored order. Otherwise values wait in texts.
	direct bool
	shown  []bool
	texts  [][]byte
}

// NewReader reads the blocks whose marks start in [start, end), as Avro's own reader does.
func (f *File) NewReader(v rows.View, start, end int64) (*Reader, error) {
	layout, err := v.Layout(f.Columns)
	if err != nil {
		return nil, &container.Error{Cause: err}
	}
	if f.root.storage != storedRecord && v.Style == rows.JSON && v.Columns == nil {
		layout = rows.Layout{Cells: []rows.Cell{{}}}
	}
	r := &Reader{file: f, end: end, maxRow: min(v.MaxRow, 1<<40), style: v.Style, layout: layout, direct: true}
	r.shown, r.texts = make([]bool, len(f.fields)), make([][]byte, len(f.fields))
	for i, c := range layout.Cells {
		r.shown[c.Field] = true
		r.direct = r.direct && (i == 0 || c.Field > layout.Cells[i-1].Field)
	}
	// The header's own mark comes first, since its metadata may hold the same bytes.
	r.in = f.inputAt(min(max(start, f.headerSize-markSize), f.size), bufferSize)
	r.findMark()
	return r, nil
}

// findMark moves past the next mark, or ends the reader.
func (r *Reader) findMark() {
	for in := r.in; in.offset < r.end && in.size-in.offset >= markSize; {
		window := in.peek(bufferSize)
		if in.err != nil {
			r.err = &container.Error{Offset: in.offset, Cause: in.err}
			return
		}
		if i := bytes.Index(window, r.file.mark); i >= 0 {
			in.discard(i + markSize)
			return
		}
		in.discard(len(window) - markSize + 1)
	}
	r.err = io.EOF
}

// Append adds the next row to dst, without a line end. It returns io.EOF after the last;
// any other error is a *container.Error.
func (r *Reader) Append(dst []byte) ([]byte, error) {
	for r.left == 0 && r.err == nil {
		if r.in.offset == r.in.size || r.in.offset-markSize >= r.end {
			r.err = io.EOF
		} else {
			r.blame(r.readBlock())
		}
	}
	if r.err != nil {
		return dst, r.err
	}
	r.limit = len(dst) + int(r.maxRow)
	row := r.appendRow(dst)
	r.fits(row)
	r.left--
	if r.left == 0 && len(r.data) > 0 {
		r.corrupt("a block has %d bytes after its last row", len(r.data))
	}
	r.blame(r.decoder.err)
	if r.err != nil {
		return dst, r.err
	}
	return row, nil
}

func (r *Reader) blame(cause error) {
	if cause != nil {
		r.err = &container.Error{Offset: r.Block.Start, Cause: cause}
	}
}

func (r *Reader) readBlock() error {
	in, limit := r.in, r.maxRow+container.BatchSlack
	r.Block = Block{Start: in.offset, Mark: in.offset - markSize}
	count, size := in.long(), in.long()
	if in.has(size) && size > limit {
		return container.ErrTooLong
	}
	r.stored = in.bytes(r.stored, size)
	// Were a damaged mark let through, the next range would not find its block.
	if in.has(markSize) && !bytes.Equal(in.peek(markSize), r.file.mark) && in.err == nil {
		return errors.New("corrupt Avro file: the sync mark after a block differs from the header's")
	}
	if in.err != nil {
		return in.err
	}
	in.discard(markSize)
	r.Block.End = in.offset
	if err := r.decompress(limit); err != nil {
		return err
	}
	most := int64(len(r.plain))
	if r.file.root.empty {
		most = maxEmptyRows
	}
	if count < 0 || count > most || count == 0 && len(r.plain) > 0 {
		return fmt.Errorf("corrupt Avro file: a block of %d bytes claims %d rows", len(r.plain), count)
	}
	r.left, r.data = count, r.plain
	return nil
}

func (r *Reader) decompress(limit int64) (err error) {
	if len(r.stored) == 0 {
		r.plain = r.plain[:0]
		return nil
	}
	defer func() {
		if failure := recover(); failure != nil {
			err = fmt.Errorf("corrupt Avro file: a block does not decompress as %s (%v)", r.file.codec, failure)
		}
	}()
	r.plain, err = decompressors[r.file.codec](r.plain, r.stored, limit)
	if codecErr, ok := errors.AsType[*codec.Error](err); ok {
		err = errors.New(codecErr.Cause) // its offset is within the block
	}
	switch {
	case errors.Is(err, codec.ErrTooLarge):
		return container.ErrTooLong
	case err != nil:
		return fmt.Errorf("corrupt Avro file: a block does not decompress as %s: %w", r.file.codec, err)
	}
	return nil
}

func (r *Reader) appendRow(dst []byte) []byte {
	cells := r.layout.Cells
	for i, n := range r.file.fields {
		switch {
		case !r.shown[i]:
			r.skip(n)
		case r.direct:
			dst, cells = r.appendValue(append(dst, cells[0].Before...), n, r.style), cells[1:]
		default:
			r.texts[i] = r.appendValue(r.texts[i][:0], n, r.style)
		}
		if r.decoder.err != nil {
			r.decoder.err = fmt.Errorf("column %q: %w", r.file.Columns[i].Name, r.decoder.err)
			return dst
		}
	}
	for _, c := range cells {
		dst = append(append(dst, c.Before...), r.texts[c.Field]...)
	}
	return append(dst, r.layout.End...)
}
