package parquet

import (
	"fmt"
	"math/bits"

	"github.com/parquet-go/parquet-go/format"

	"mrfs/internal/format/container"
	"mrfs/internal/format/rows"
)

// batchBytes ends a batch of long values early.
const batchBytes = 16 << 10

// A column reads one leaf as entries: two levels each, and a value if the definition level
// is the leaf's greatest. It holds one page, a dictionary, and the text of a batch of values.
type column struct {
	// The batch of entries, of which at is the next.
	at          int
	definitions []int32
	repetitions []int32 // empty outside lists
	// The batch of values, as places in source, of which nextValue is the next.
	nextValue int
	spans     []span
	source    []byte

	*leaf
	pager
	null       []byte
	showNumber func(dst []byte, v int64) []byte
	showArray  func(dst, v []byte) []byte

	// Entries that are not yet in a batch, and values of this batch that are not yet decoded.
	chunkLeft, pageLeft int64
	valuesDue           int

	page, levelBytes               []byte
	definitionRuns, repetitionRuns hybrid
	// The page's values are opened when the first is due: a page of nulls may have no bytes.
	encoding format.Encoding
	values   cursor
	opened   bool
	// They are then indices into the dictionary's text, or come from numbers or arrays.
	indexesText bool
	indexRuns   hybrid
	numbers     numbers
	arrays      arrays

	dictionary   dictionary
	batch        texts
	indexBuffer  []int32
	numberBuffer []int64
}

func newColumn(l *leaf, source *pageSource, style rows.Style) *column {
	c := &column{leaf: l, pager: pager{pageSource: source}, null: padded(style.Null())}
	if l.holdsArrays() {
		c.showArray = l.arrayText(style)
	} else {
		c.showNumber = l.numberText(style)
	}
	return c
}

// blame is deferred to add the column and its page to a failure.
func (c *column) blame() {
	if r := recover(); r != nil {
		err := caught(r, c.offset)
		panic(&container.Error{Offset: err.Offset, Cause: fmt.Errorf("column %q: %w", c.path, err.Cause)})
	}
}

func (c *column) corrupt(what string) {
	defer c.blame()
	corrupt("%s", what)
}

func (c *column) start(ch chunk) {
	defer c.blame()
	c.at, c.definitions, c.nextValue, c.spans = 0, c.definitions[:0], 0, c.spans[:0]
	c.chunkLeft, c.pageLeft = ch.values, 0
	c.forgetDictionary()
	c.open(ch)
}

func (c *column) exhausted() bool { return c.at == len(c.definitions) && c.chunkLeft == 0 }

// peek returns the next entry's definition level.
func (c *column) peek() int32 {
	if c.at == len(c.definitions) {
		c.readLevels()
	}
	return c.definitions[c.at]
}

// continues reports whether the next entry has this repetition level.
func (c *column) continues(level int32) bool {
	if c.exhausted() {
		return false
	}
	c.peek()
	return c.repetitions[c.at] == level
}

// step moves past an entry, which must have this repetition level, and returns its
// definition level.
func (c *column) step(repetition int32) int32 {
	definition := c.peek()
	if len(c.repetitions) > 0 && c.repetitions[c.at] != repetition {
		c.corrupt("its lists do not start where its rows, or those of its neighbours, do")
	}
	c.at++
	return definition
}

// text returns the next value, with room after it as for [appendShort].
func (c *column) text() []byte {
	if c.nextValue == len(c.spans) {
		c.readValues()
	}
	return c.readyText()
}

// readyText is text, once there is a batch. Unlike text, it is inlined.
func (c *column) readyText() []byte {
	s := c.spans[c.nextValue]
	c.nextValue++
	return c.source[s.from:s.to]
}

func (c *column) readLevels() {
	defer c.blame()
	if c.chunkLeft == 0 {
		corrupt("it has fewer rows than its row group")
	}
	for c.pageLeft == 0 {
		c.readPage()
	}
	n := int(min(c.pageLeft, batchSize))
	c.pageLeft, c.chunkLeft = c.pageLeft-int64(n), c.chunkLeft-int64(n)
	c.at, c.definitions, c.valuesDue = 0, sized(c.definitions, n), n
	if c.definition > 0 {
		c.valuesDue = readLevels(&c.definitionRuns, c.definitions, c.definition)
	}
	if c.repetition > 0 {
		c.repetitions = sized(c.repetitions, n)
		readLevels(&c.repetitionRuns, c.repetitions, c.repetition)
	}
}

// readLevels fills dst, and counts the levels that are the greatest.
func readLevels(runs *hybrid, dst []int32, greatest int32) (count int) {
	runs.read(dst)
	for _, level := range dst {
		if level == greatest {
			count++
		}
		if level > greatest {
			corrupt("a level is %d, and the schema allows %d", level, greatest)
		}
	}
	return count
}

func (c *column) readPage() {
	stored := c.next()
	h := &c.header
	switch {
	case h.Type == format.DictionaryPage && h.Dictionary.Valid:
		c.readDictionary(stored)
	case h.Type == format.DataPage && h.V1.Valid:
		c.reuseDictionaryFor(h.V1.V.Encoding)
		c.page = decompress(c.codec, c.page, stored, int(h.Size))
		c.startPage(h.V1.V.Values, h.V1.V.Encoding)
		c.cutLevels(&c.repetitionRuns, c.repetition, h.V1.V.Repetitions)
		c.cutLevels(&c.definitionRuns, c.definition, h.V1.V.Definitions)
	case h.Type == format.DataPageV2 && h.V2.Valid:
		c.reuseDictionaryFor(h.V2.V.Encoding)
		c.readPageV2(h.V2.V, stored, int(h.Size))
	case h.Type == format.DictionaryPage, h.Type == format.DataPage, h.Type == format.DataPageV2:
		corrupt("a page's header lacks its second half")
	}
}

func (c *column) startPage(entries int32, encoding format.Encoding) {
	if entries < 0 || int64(entries) > c.chunkLeft {
		corrupt("a page claims %d values, but its column has %d left", entries, c.chunkLeft)
	}
	c.pageLeft, c.encoding, c.values, c.opened = int64(entries), encoding, c.page, false
}

func levelWidth(greatest int32) uint { return uint(bits.Len32(uint32(greatest))) }

// cutLevels takes one kind of levels off the front of a page of the first version.
func (c *column) cutLevels(runs *hybrid, greatest int32, encoding format.Encoding) {
	switch width := levelWidth(greatest); {
	case greatest == 0 || c.pageLeft == 0:
	case encoding == format.RLE:
		runs.reset(c.values.takeSized(), width)
	case encoding == format.BitPacked:
		runs.reset(repack(&c.values, int(c.pageLeft), width), width)
	default:
		corrupt("a page's levels have the encoding %d", encoding)
	}
}

// readPageV2 reads a page whose levels are not compressed.
func (c *column) readPageV2(h dataHeaderV2, stored cursor, size int) {
	repetitions, definitions := stored.take(int(h.RepetitionsSize)), stored.take(int(h.DefinitionsSize))
	c.levelBytes = append(append(c.levelBytes[:0], repetitions...), definitions...)
	c.repetitionRuns.reset(c.levelBytes[:len(repetitions)], levelWidth(c.repetition))
	c.definitionRuns.reset(c.levelBytes[len(repetitions):], levelWidth(c.definition))
	if size < len(c.levelBytes) {
		corrupt("a page is smaller than its levels")
	}
	codec := c.codec
	if h.Compressed.Valid && !h.Compressed.V {
		codec = format.Uncompressed
	}
	c.page = decompress(codec, c.page, stored, size-len(c.levelBytes))
	c.startPage(h.Values, h.Encoding)
}

func (c *column) openValues(encoding format.Encoding, data cursor) {
	c.indexesText = false
	switch {
	case isIndexed(encoding):
		c.openIndices(data)
	case c.holdsArrays():
		c.arrays = c.leaf.arrays(encoding, data)
	default:
		c.numbers = c.leaf.numbers(encoding, data, c.maxPage)
	}
}

func (c *column) readValues() {
	defer c.blame()
	if !c.opened {
		c.openValues(c.encoding, c.values)
		c.opened = true
	}
	if c.indexesText {
		c.source, c.spans = c.dictionary.text.bytes, c.textSpans(c.valuesDue)
	} else {
		c.batch.reset()
		c.render(&c.batch, c.valuesDue)
		c.source, c.spans = c.batch.bytes, c.batch.spans
	}
	c.nextValue, c.valuesDue = 0, c.valuesDue-len(c.spans)
}

// render adds the text of the page's next n values to t, or of fewer if they are long.
func (c *column) render(t *texts, n int) {
	text, spans := t.bytes, t.spans
	if c.showArray != nil {
		for limit := len(text) + batchBytes; n > 0 && len(text) < limit; n-- {
			from := len(text)
			text = c.showArray(text, c.arrays())
			spans = append(spans, span{from, len(text)})
		}
	} else {
		c.numberBuffer = sized(c.numberBuffer, n)
		c.numbers(c.numberBuffer)
		for _, v := range c.numberBuffer {
			from := len(text)
			text = c.showNumber(text, v)
			spans = append(spans, span{from, len(text)})
		}
	}
	t.bytes, t.spans = text, spans
	t.seal()
}
