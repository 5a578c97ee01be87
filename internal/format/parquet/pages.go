package parquet

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"mrfs/internal/format/container"
)

// These are format.PageHeader less its statistics. That one cannot tell a checksum of 0 from none.
type (
	pageHeader struct {
		Type       format.PageType                          `thrift:"1,required"`
		Size       int32                                    `thrift:"2,required"`
		StoredSize int32                                    `thrift:"3,required"`
		Checksum   thrift.Null[int32]                       `thrift:"4,optional"`
		V1         thrift.Null[dataHeader]                  `thrift:"5,optional"`
		Dictionary thrift.Null[format.DictionaryPageHeader] `thrift:"7,optional"`
		V2         thrift.Null[dataHeaderV2]                `thrift:"8,optional"`
	}
	dataHeader struct {
		Values      int32           `thrift:"1,required"`
		Encoding    format.Encoding `thrift:"2,required"`
		Definitions format.Encoding `thrift:"3,required"`
		Repetitions format.Encoding `thrift:"4,required"`
	}
	dataHeaderV2 struct {
		Values          int32             `thrift:"1,required"`
		Encoding        format.Encoding   `thrift:"4,required"`
		DefinitionsSize int32             `thrift:"5,required"`
		RepetitionsSize int32             `thrift:"6,required"`
		Compressed      thrift.Null[bool] `thrift:"7,optional"`
	}
)

const (
	// A Reader's columns share readAheadBudget for what they read past their present page.
	readAheadBudget            = 4 << 20
	minReadAhead, maxReadAhead = 4 << 10, 64 << 10
	usualHeader, maxHeader     = 256, 16 << 20
)

// A pageSource is what the columns of one Reader share.
type pageSource struct {
	file      *File
	leafCount int
	readAhead int
	maxPage   int64
	thrift    thriftDecoder
	// large holds a stored page that exceeds readAhead, until it is decompressed.
	large []byte
}

// A pager reads the pages of one chunk, and no byte outside it.
type pager struct {
	*pageSource
	chunk
	// offset is that of the present page, and position that of ahead.
	offset, position int64
	ahead, buffer    []byte
	header           pageHeader
}

func (p *pager) open(c chunk) {
	p.chunk, p.offset, p.position, p.ahead = c, c.start, c.start, nil
	if c.encrypted {
		fail(errEncrypted)
	}
}

func (p *pager) left() int64 { return p.end - p.position }

// peek returns at least n bytes, or all that the chunk has left.
func (p *pager) peek(n int) []byte {
	if have := len(p.ahead); have < n && int64(have) < p.left() {
		p.buffer = sized(p.buffer, int(min(int64(max(n, p.readAhead)), p.left())))
		copy(p.buffer, p.ahead)
		p.file.read(p.buffer[have:], p.position+int64(have))
		p.ahead = p.buffer
	}
	return p.ahead
}

// take returns the next n bytes, which are valid until any column reads again.
func (p *pager) take(n int) (taken []byte) {
	if n > p.readAhead && n > len(p.ahead) {
		p.large = sized(p.large, n)
		have := copy(p.large, p.ahead)
		p.file.read(p.large[have:], p.position+int64(have))
		taken, p.ahead = p.large, nil
	} else {
		taken = p.peek(n)[:n]
		p.ahead = p.ahead[n:]
	}
	p.position += int64(n)
	return taken
}

// next reads a page's header, and returns its stored bytes as take does.
func (p *pager) next() []byte {
	p.offset = p.position
	if p.left() == 0 {
		corrupt("the pages end before their values do")
	}
	p.readHeader()
	h := &p.header
	switch {
	case h.Size < 0 || h.StoredSize < 0:
		corrupt("a page's size is negative")
	case int64(h.StoredSize) > p.left():
		corrupt("a page claims %d bytes, but its column has only %d left", h.StoredSize, p.left())
	case int64(max(h.Size, h.StoredSize)) > p.maxPage:
		fail(fmt.Errorf("a page claims %d bytes, which is more than max-record and %d MiB; if that can be, raise max-record", max(h.Size, h.StoredSize), container.BatchSlack>>20))
	}
	stored := p.take(int(h.StoredSize))
	if h.Checksum.Valid && crc32.ChecksumIEEE(stored) != uint32(h.Checksum.V) {
		corrupt("a page has a wrong checksum")
	}
	return stored
}

// readHeader looks further and further, since nothing says how long a header is.
func (p *pager) readHeader() {
	for want := usualHeader; ; {
		data := p.peek(want)
		p.header = pageHeader{}
		n, err := p.thrift.decode(data, &p.header)
		if !errors.Is(err, io.ErrUnexpectedEOF) || int64(len(data)) >= min(p.left(), maxHeader) {
			check("a page's header", err)
			p.take(n)
			return
		}
		want = 2 * len(data)
	}
}
