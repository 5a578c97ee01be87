package parquet

import (
	"encoding/binary"
	"slices"

	"github.com/parquet-go/parquet-go/format"
)

// textBudget is what a Reader's columns share for dictionaries that are kept as text.
const textBudget = 16 << 20

// oldDictionary is the encoding that older writers give both a dictionary and its indices.
const oldDictionary = format.PlainDictionary //nolint:staticcheck // it is deprecated only for writing

// A dictionary is the values that a chunk's pages refer to by index. One that is small and
// much used is kept as text, so each entry is rendered once. Text takes several times the
// memory, so any other stays as it is stored.
type dictionary struct {
	present, isText bool
	count           int
	text            texts
	stored          []byte
	// starts has where each byte array's length is stored.
	starts []uint32

	// offset is that of its page.
	offset int64
	// lent means that stored has traded places with the column's page, and so is gone.
	// needed means that it had to be read again since, and is kept from then on.
	lent, needed bool
}

func isIndexed(e format.Encoding) bool { return e == format.RLEDictionary || e == oldDictionary }

// reuseDictionaryFor comes before a page is decompressed. A writer whose dictionary is full
// stores the rest of the chunk without it, in pages of about its size. To put those in the
// dictionary's memory halves what a wide file takes.
func (c *column) reuseDictionaryFor(page format.Encoding) {
	d := &c.dictionary
	if d.present && !d.isText && !d.lent && !d.needed && !isIndexed(page) {
		d.stored, c.page, d.lent = c.page, d.stored, true
	}
}

// forgetDictionary gives the dictionary its memory back, for the next chunk's.
func (c *column) forgetDictionary() {
	d := &c.dictionary
	if d.lent {
		d.stored, c.page = c.page, d.stored
	}
	d.present, d.lent, d.needed = false, false, false
}

// recallDictionary reads a lent one again. The format lets a chunk go back to its
// dictionary, as ours do after a page of nulls.
func (c *column) recallDictionary() {
	d := &c.dictionary
	again := pager{pageSource: c.pageSource, chunk: c.chunk, position: d.offset}
	stored := again.next()
	d.stored, d.lent, d.needed = decompress(c.codec, d.stored, stored, int(again.header.Size)), false, true
}

// readDictionary takes its entries from the stored bytes of the present page.
func (c *column) readDictionary(page []byte) {
	d, h := &c.dictionary, c.header.Dictionary.V
	if d.present || h.NumValues < 0 || h.Encoding != format.Plain && h.Encoding != oldDictionary {
		corrupt("a dictionary is not the first, or its header is wrong")
	}
	d.present, d.count, d.offset = true, int(h.NumValues), c.offset
	d.stored = decompress(c.codec, d.stored, page, int(c.header.Size))
	const perEntry = 40 // a span, and a number's digits
	worthwhile := perEntry*d.count+len(d.stored) <= textBudget/c.leafCount && 2*int64(d.count) <= c.chunkLeft
	d.isText = worthwhile || c.physical == format.Boolean && d.count <= 2
	if d.isText {
		c.openValues(format.Plain, d.stored)
		d.text.reset()
		d.text.bytes = slices.Grow(d.text.bytes, len(d.stored))
		for len(d.text.spans) < d.count {
			c.render(&d.text, min(d.count-len(d.text.spans), batchSize))
		}
		return
	}
	rest := cursor(d.stored)
	switch {
	case c.physical == format.Boolean:
		corrupt("a dictionary claims %d booleans", d.count)
	case c.width > 0:
		rest.take(d.count * c.width)
	default:
		const lengthSize = 4
		d.starts = sized(d.starts, min(d.count, len(rest)/lengthSize))[:0]
		for range d.count {
			d.starts = append(d.starts, uint32(len(d.stored)-len(rest)))
			rest.takeSized()
		}
	}
}

// openIndices starts on a page that refers to the dictionary.
func (c *column) openIndices(data cursor) {
	d := &c.dictionary
	if !d.present {
		corrupt("a page refers to a dictionary, but none came before it")
	}
	if d.lent {
		c.recallDictionary()
	}
	width := data.take(1)[0]
	c.indexRuns.reset(data, uint(width))
	switch c.indexesText = d.isText; {
	case d.isText:
	case c.holdsArrays():
		c.arrays = c.storedArray
	default:
		c.numbers = c.storedNumbers
	}
}

// readIndices returns the next n, each of which the dictionary has.
func (c *column) readIndices(n int) []int32 {
	c.indexBuffer = sized(c.indexBuffer, n)
	c.indexRuns.read(c.indexBuffer)
	for _, i := range c.indexBuffer {
		if uint32(i) >= uint32(c.dictionary.count) {
			corrupt("a page refers to entry %d of a dictionary of %d", uint32(i), c.dictionary.count)
		}
	}
	return c.indexBuffer
}

// textSpans gives the places in the dictionary's text of the next n values.
func (c *column) textSpans(n int) []span {
	c.batch.spans = sized(c.batch.spans, n)
	entries, spans := c.dictionary.text.spans, c.batch.spans
	for at, i := range c.readIndices(n) {
		spans[at] = entries[i]
	}
	return spans
}

func (c *column) storedNumbers(dst []int64) {
	stored := c.dictionary.stored
	for at, i := range c.readIndices(len(dst)) {
		if c.width == 4 {
			dst[at] = int64(binary.LittleEndian.Uint32(stored[4*int(i):]))
		} else {
			dst[at] = int64(binary.LittleEndian.Uint64(stored[8*int(i):]))
		}
	}
}

func (c *column) storedArray() []byte {
	d, i := &c.dictionary, int(c.readIndices(1)[0])
	if c.width > 0 {
		return d.stored[i*c.width:][:c.width]
	}
	entry := cursor(d.stored[d.starts[i]:])
	return entry.takeSized()
}
