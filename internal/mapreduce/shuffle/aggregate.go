package shuffle

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
)

// aggregator is Hadoop's aggregate reducer. A key is FUNCTION:ID, and gives the
// line ID TAB result. A key's values arrive sorted, so none has to be kept.
type aggregator struct {
	out      *textWriter
	key      []byte
	function aggregation // nil between keys
	line     []byte
}

type aggregation interface {
	add(value []byte, count uint64) error
	appendResult(line []byte) []byte
}

// The starting values are Hadoop's.
var aggregations = map[string]func() aggregation{
	"LongValueSum": func() aggregation {
		return &longs{0, func(sum, v, count int64) int64 { return sum + v*count }}
	},
	"LongValueMax": func() aggregation {
		return &longs{math.MinInt64, func(most, v, _ int64) int64 { return max(most, v) }}
	},
	"LongValueMin": func() aggregation {
		return &longs{math.MaxInt64, func(least, v, _ int64) int64 { return min(least, v) }}
	},
	"DoubleValueSum": func() aggregation { return new(doubleSum) },
	"StringValueMax": func() aggregation { return &extremeString{sign: 1} },
	"StringValueMin": func() aggregation { return &extremeString{sign: -1} },
	"UniqValueCount": func() aggregation { return new(distinct) },
	"ValueHistogram": func() aggregation { return &histogram{values: map[int64]int64{}} },
}

func (a *aggregator) put(data []byte, keyLen int, count uint64) error {
	n, body := uvarint(data[keyLen:])
	if n > uint64(len(body)) {
		return errors.New("aggregate: a record in a shuffle file is damaged")
	}
	key, value := body[:n], body[n:]
	if a.function == nil || !bytes.Equal(key, a.key) {
		if err := a.endKey(); err != nil {
			return err
		}
		name, _, ok := bytes.Cut(key, []byte{':'})
		start := aggregations[string(name)]
		if !ok || start == nil {
			return fmt.Errorf("aggregate: the key %s is not FUNCTION:ID with one of %s", excerpt(key), strings.Join(slices.Sorted(maps.Keys(aggregations)), ", "))
		}
		a.key, a.function = append(a.key[:0], key...), start()
	}
	if err := a.function.add(value, count); err != nil {
		return fmt.Errorf("aggregate: the value %s of key %s %w", excerpt(value), excerpt(key), err)
	}
	return nil
}

func (a *aggregator) endKey() error {
	if a.function == nil {
		return nil
	}
	_, id, _ := bytes.Cut(a.key, []byte{':'})
	a.line = a.function.appendResult(append(append(a.line[:0], id...), '\t'))
	a.function = nil
	return a.out.write(a.line, 1)
}

func (a *aggregator) flush() error {
	if err := a.endKey(); err != nil {
		return err
	}
	return a.out.flush()
}

func parseLong(text []byte) (int64, error) {
	v, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil {
		return 0, errors.New("is not a 64-bit integer")
	}
	return v, nil
}

type longs struct {
	result int64
	fold   func(result, value, count int64) int64
}

func (l *longs) add(value []byte, count uint64) error {
	v, err := parseLong(value)
	l.result = l.fold(l.result, v, int64(count))
	return err
}

func (l *longs) appendResult(line []byte) []byte { return strconv.AppendInt(line, l.result, 10) }

type doubleSum float64

func (d *doubleSum) add(value []byte, count uint64) error {
	text := bytes.TrimSpace(value)
	if n := len(text); n > 1 && strings.IndexByte("dDfF", text[n-1]) >= 0 { // Java's suffixes
		text = text[:n-1]
	}
	v, err := strconv.ParseFloat(string(text), 64)
	if errors.Is(err, strconv.ErrSyntax) {
		return errors.New("is not a number")
	}
	for range count { // a product would round otherwise
		*d += doubleSum(v)
	}
	return nil
}

func (d *doubleSum) appendResult(line []byte) []byte { return appendDouble(line, float64(*d)) }

type extremeString struct {
	sign int
	best []byte
	seen bool
}

func (s *extremeString) add(value []byte, _ uint64) error {
	if !s.seen || s.sign*compareUTF16(value, s.best) > 0 {
		s.best, s.seen = append(s.best[:0], value...), true
	}
	return nil
}

func (s *extremeString) appendResult(line []byte) []byte { return append(line, s.best...) }

// compareUTF16 is Java's order of strings. It differs from that of their bytes
// only where both have a character from U+E000 up, which starts with 0xee or more.
func compareUTF16(a, b []byte) int {
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			if a[i] >= 0xee && b[i] >= 0xee {
				return slices.Compare(utf16.Encode(bytes.Runes(a[i:])), utf16.Encode(bytes.Runes(b[i:])))
			}
			break
		}
	}
	return bytes.Compare(a, b)
}

// distinct counts the values of a sorted sequence.
type distinct struct {
	last  []byte
	count int64
}

func (d *distinct) add(value []byte, _ uint64) error {
	if d.count == 0 || !bytes.Equal(value, d.last) {
		d.last = append(d.last[:0], value...)
		d.count++
	}
	return nil
}

func (d *distinct) appendResult(line []byte) []byte { return strconv.AppendInt(line, d.count, 10) }

// histogram reports on how often each value came: the number of values, then the
// least, median, greatest and mean of their counts, and the standard deviation.
type histogram struct {
	current distinct
	total   int64           // the current value's count
	values  map[int64]int64 // how many values had each count
}

// cutWeight splits a histogram's value from the count that may follow its last TAB.
func cutWeight(value []byte) (item, weight []byte) {
	if i := bytes.LastIndexByte(value, '\t'); i >= 0 {
		return value[:i], value[i+1:]
	}
	return value, []byte{'1'}
}

func (h *histogram) add(value []byte, count uint64) error {
	item, weight := cutWeight(value)
	n, err := parseLong(weight)
	if err != nil {
		return fmt.Errorf("ends in a count that %w", err)
	}
	if h.current.count > 0 && !bytes.Equal(item, h.current.last) {
		h.values[h.total]++
		h.total = 0
	}
	h.total += n * int64(count)
	return h.current.add(item, 1)
}

func (h *histogram) appendResult(line []byte) []byte {
	h.values[h.total]++
	counts := slices.Sorted(maps.Keys(h.values))
	n := h.current.count
	var sum, median, before int64
	for _, c := range counts {
		if before <= n/2 {
			median = c
		}
		before += h.values[c]
		sum += c * h.values[c]
	}
	mean, squares := float64(sum)/float64(n), 0.0
	for _, c := range counts {
		for range h.values[c] {
			squares += float64((float64(c) - mean) * (float64(c) - mean)) // the conversion forbids a fused multiply-add
		}
	}
	line = fmt.Appendf(line, "%d\t%d\t%d\t%d\t", n, counts[0], median, counts[len(counts)-1])
	return appendDouble(append(appendDouble(line, mean), '\t'), math.Sqrt(squares/float64(n)))
}

// appendDouble writes v as Java does.
func appendDouble(b []byte, v float64) []byte {
	switch abs := math.Abs(v); {
	case math.IsNaN(v):
		return append(b, "NaN"...)
	case math.IsInf(v, 1):
		return append(b, "Infinity"...)
	case math.IsInf(v, -1):
		return append(b, "-Infinity"...)
	case abs == 0 || 1e-3 <= abs && abs < 1e7:
		return appendWithPoint(b, strconv.FormatFloat(v, 'f', -1, 64))
	}
	digits, exponent, _ := strings.Cut(strconv.FormatFloat(v, 'e', -1, 64), "e")
	e, _ := strconv.ParseInt(exponent, 10, 64)
	return strconv.AppendInt(append(appendWithPoint(b, digits), 'E'), e, 10)
}

func appendWithPoint(b []byte, digits string) []byte {
	if !strings.Contains(digits, ".") {
		digits += ".0"
	}
	return append(b, digits...)
}
