package parquet

import (
	"cmp"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"mrfs/internal/format/rows"
)

const (
	// A dictionary takes no more entries once it has this many bytes of memory.
	dictionaryBytes = 2 << 20
	// entryOverhead is about what a map spends on an entry beside its key's bytes.
	entryOverhead = 48
	// maxBound is the longest value that a footer's statistics hold.
	maxBound = 256
)

// A columnWriter gathers one leaf's chunk. Its pages refer to a dictionary for as long as
// that pays and stays small; the rest hold their values plainly.
type columnWriter struct {
	*leaf
	names []string

	// The present page has levels, and either indices or plain values.
	definitions, repetitions []uint8
	indices                  []int32
	plain                    []byte

	openChunk
}

// An openChunk is what a columnWriter starts afresh for each row group.
type openChunk struct {
	// indexOf is nil once pages are plain. dictionary is its keys, plainly and in order.
	indexOf        map[string]int32
	dictionary     []byte
	dictionarySize int32
	// unindexedBytes is what the indexed values would take plainly.
	unindexedBytes int

	pages            [][]byte
	stored, expanded int64
	entries, values  int64
	least, greatest  []byte
	unbounded        bool // a value is NaN, or too long to be a bound
}

func newColumnWriter(l *leaf, names []string) *columnWriter {
	c := &columnWriter{leaf: l, names: names}
	c.startChunk()
	return c
}

func (c *columnWriter) startChunk() {
	c.openChunk = openChunk{}
	if c.physical != format.Boolean {
		c.indexOf = map[string]int32{}
	}
}

func (c *columnWriter) addEntry(definition, repetition uint8) {
	c.definitions = append(c.definitions, definition)
	if c.repetition > 0 {
		c.repetitions = append(c.repetitions, repetition)
	}
}

// addValue follows addEntry, and takes what scan gave.
func (c *columnWriter) addValue(v []byte) {
	c.values++
	if c.indexOf == nil {
		c.plain = c.appendPlain(c.plain, v)
		c.bound(v)
		return
	}
	i, known := c.indexOf[string(v)]
	if !known {
		i = c.dictionarySize
		c.indexOf[string(v)], c.dictionarySize = i, i+1
		c.dictionary = c.appendPlain(c.dictionary, v)
		c.bound(v)
	}
	c.indices = append(c.indices, i)
	c.unindexedBytes += cmp.Or(c.width, 4+len(v))
}

func (c *columnWriter) appendPlain(dst, v []byte) []byte {
	if c.physical == format.ByteArray {
		dst = binary.LittleEndian.AppendUint32(dst, uint32(len(v)))
	}
	return append(dst, v...)
}

func (c *columnWriter) bound(v []byte) {
	switch {
	case c.unbounded:
	case len(v) > maxBound || c.logical.Kind == rows.KindFloat && math.IsNaN(c.float(v)):
		c.unbounded = true
	case c.least == nil:
		c.least, c.greatest = append([]byte{}, v...), append([]byte{}, v...)
	case c.compare(v, c.greatest) > 0:
		c.greatest = append(c.greatest[:0], v...)
	case c.compare(v, c.least) < 0:
		c.least = append(c.least[:0], v...)
	}
}

func (c *columnWriter) dictionaryMemory() int {
	if c.indexOf == nil {
		return len(c.dictionary)
	}
	return 2*len(c.dictionary) + entryOverhead*len(c.indexOf)
}

func (c *columnWriter) memory() int {
	return int(c.stored) + c.dictionaryMemory() + len(c.definitions) + len(c.repetitions) + 4*len(c.indices) + len(c.plain)
}

func (c *columnWriter) dictionaryIsFull() bool {
	return c.indexOf != nil && c.dictionaryMemory() >= dictionaryBytes
}

func (c *columnWriter) pageIsFull() bool {
	return len(c.definitions) >= pageEntries || len(c.plain) >= pageBytes || c.dictionaryIsFull()
}

// dropDictionary makes the first page plain, if that is smaller than its dictionary and indices.
func (c *columnWriter) dropDictionary() {
	indexBytes := len(c.indices) * int(levelWidth(c.dictionarySize)) / 8
	if c.indexOf == nil || int(c.values) > len(c.indices) || len(c.dictionary)+indexBytes <= c.unindexedBytes {
		return
	}
	entries, rest := make([][]byte, c.dictionarySize), cursor(c.dictionary)
	for i := range entries {
		size := c.width
		if size == 0 {
			size = 4 + int(binary.LittleEndian.Uint32(rest))
		}
		entries[i] = rest.take(size)
	}
	for _, i := range c.indices {
		c.plain = append(c.plain, entries[i]...)
	}
	c.indexOf, c.dictionary, c.dictionarySize, c.indices = nil, nil, 0, nil
}

// endPage must come between rows.
func (c *columnWriter) endPage(e *pageEncoder) error {
	if len(c.definitions) == 0 {
		return nil
	}
	c.dropDictionary()
	e.body = e.body[:0]
	err := cmp.Or(e.addLevels(c.repetitions, c.repetition), e.addLevels(c.definitions, c.definition))
	encoding := format.Plain
	switch {
	case len(c.indices) > 0:
		encoding, err = format.RLEDictionary, cmp.Or(err, e.addIndices(c.indices))
	case c.physical == format.Boolean:
		e.addBits(c.plain)
	default:
		e.body = append(e.body, c.plain...)
	}
	header := dataHeader{Values: int32(len(c.definitions)), Encoding: encoding, Definitions: format.RLE, Repetitions: format.RLE}
	page, pageErr := c.seal(e, pageHeader{Type: format.DataPage, V1: thrift.New(header)}, e.body)
	c.pages, c.entries = append(c.pages, page), c.entries+int64(len(c.definitions))
	c.definitions, c.repetitions, c.indices, c.plain = c.definitions[:0], c.repetitions[:0], c.indices[:0], c.plain[:0]
	if c.dictionaryIsFull() {
		c.indexOf = nil
	}
	return cmp.Or(err, pageErr)
}

// seal gives a page as it is stored, and counts it in the chunk's sizes.
func (c *columnWriter) seal(e *pageEncoder, h pageHeader, body []byte) (page []byte, err error) {
	if len(body) > math.MaxInt32/2 {
		return nil, errors.New("a row's values pass 1 GiB, which is too much for one page of Parquet")
	}
	e.stored, err = e.compress(e.stored[:0], body)
	if err != nil {
		return nil, err
	}
	h.Size, h.StoredSize, h.Checksum = int32(len(body)), int32(len(e.stored)), thrift.New(int32(crc32.ChecksumIEEE(e.stored)))
	header, err := thrift.Marshal(&compact, &h)
	c.stored, c.expanded = c.stored+int64(len(header)+len(e.stored)), c.expanded+int64(len(header)+len(body))
	return slices.Concat(header, e.stored), err
}

// endChunk returns the pages to store at an offset, and what the footer says of them.
func (c *columnWriter) endChunk(e *pageEncoder, offset int64) (meta format.ColumnMetaData, pages [][]byte, err error) {
	defer c.startChunk()
	err = c.endPage(e)
	meta = format.ColumnMetaData{
		Type: c.physical, PathInSchema: c.names, Codec: e.codec, NumValues: c.entries, DataPageOffset: offset,
		Encoding: []format.Encoding{format.Plain, format.RLE}, Statistics: c.statistics(),
	}
	if c.dictionarySize > 0 && err == nil {
		header := format.DictionaryPageHeader{NumValues: c.dictionarySize, Encoding: format.Plain}
		var page []byte
		page, err = c.seal(e, pageHeader{Type: format.DictionaryPage, Dictionary: thrift.New(header)}, c.dictionary)
		pages = append(pages, page)
		meta.DictionaryPageOffset, meta.DataPageOffset = offset, offset+int64(len(page))
		meta.Encoding = append(meta.Encoding, format.RLEDictionary)
	}
	meta.TotalCompressedSize, meta.TotalUncompressedSize = c.stored, c.expanded
	return meta, append(pages, c.pages...), err
}

func (c *columnWriter) statistics() format.Statistics {
	s := format.Statistics{NullCount: c.entries - c.values}
	if c.unbounded || c.least == nil {
		return s
	}
	s.MinValue, s.MaxValue = c.least, c.greatest
	if c.logical.Kind == rows.KindFloat {
		// The format wants a least zero to be -0, and a greatest one +0.
		if c.float(s.MinValue) == 0 {
			s.MinValue[c.width-1] = 0x80
		}
		if c.float(s.MaxValue) == 0 {
			s.MaxValue[c.width-1] = 0
		}
	}
	return s
}

// A pageEncoder is the buffers and the codec that a Writer's columns share.
type pageEncoder struct {
	*compressor
	body, runs, stored []byte
}

func (e *pageEncoder) addLevels(levels []uint8, greatest int32) (err error) {
	if greatest > 0 {
		e.runs, err = (&rle.Encoding{BitWidth: int(levelWidth(greatest))}).EncodeLevels(e.runs, levels)
		e.body = append(binary.LittleEndian.AppendUint32(e.body, uint32(len(e.runs))), e.runs...)
	}
	return err
}

func (e *pageEncoder) addIndices(indices []int32) (err error) {
	e.runs, err = new(rle.DictionaryEncoding).EncodeInt32(e.runs, indices)
	e.body = append(e.body, e.runs...)
	return err
}

// addBits packs bytes that are each 0 or 1.
func (e *pageEncoder) addBits(booleans []byte) {
	for eight := range slices.Chunk(booleans, 8) {
		var packed byte
		for i, bit := range eight {
			packed |= bit << i
		}
		e.body = append(e.body, packed)
	}
}
