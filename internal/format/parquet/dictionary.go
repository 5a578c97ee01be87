package parquet

import (
	"encoding/binary"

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
}

// readDictionary takes its entries from the present page.
func (c *column) readDictionary(h format.DictionaryPageHeader) {
	d := &c.dictionary
	if d.present || h.NumValues < 0 || h.Encoding != format.Plain && h.Encoding != oldDictionary {
		corrupt("a dictionary is not the first, or its header is wrong")
	}
	d.present, d.count = true, int(h.NumValues)
	const perEntry = 40 // a span, and a number's digits
	worthwhile := perEntry*d.count+len(c.page) <= textBudget/c.leafCount && 2*int64(d.count) <= c.chunkLeft
	d.isText = worthwhile || c.physical == format.Boolean && d.count <= 2
	if d.isText {
		c.openValues(format.Plain, c.page)
		d.text.reset()
		for len(d.text.spans) < d.count {
			c.render(&d.text, min(d.count-len(d.text.spans), batchSize))
		}
		return
	}
	d.stored, c.page, d.starts = c.page, d.stored, d.starts[:0]
	rest := cursor(d.stored)
	switch {
	case c.physical == format.Boolean:
		corrupt("a dictionary claims %d booleans", d.count)
	case c.width > 0:
		rest.take(d.count * c.width)
	default:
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
