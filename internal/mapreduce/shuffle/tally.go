package shuffle

import (
	"bytes"
	"encoding/binary"
	"math"
)

// tallies apply a built-in reducer to rows as they come, for as many keys as fit in a
// little memory. Most tables are grouped by few keys, and then no row is stored or sorted.
// The rows of any other key become records as usual.
type tallies struct {
	byKey map[string]*tally
	room  int // bytes
	// luck rises with each row that finds its key, and falls with each that finds no room.
	luck int
	key  []byte
}

// A tally is one key's partial result.
type tally struct {
	record []byte // less its value
	keyLen int
	rows   uint32
	fold
}

const (
	tallyOverhead = 256
	maxTallyBytes = 4 << 20
	// A lookup saves so many times what it costs.
	luckOfAHit = 4
	// Below this, the keys are too many to be worth looking up.
	leastLuck = -1 << 16
)

func newTallies(share int) tallies {
	return tallies{byKey: map[string]*tally{}, room: min(share/8, maxTallyBytes)}
}

// find returns the tally of the row that l has cut, or nil if it gets none.
func (t *tallies) find(l *layout) (*tally, error) {
	if t.luck < leastLuck {
		return nil, nil
	}
	c := l.columns
	key := c.picker.Value(c.key[0])
	if len(c.key) > 1 {
		t.key = t.key[:0]
		for _, column := range c.key {
			value := c.picker.Value(column)
			t.key = append(binary.AppendUvarint(t.key, uint64(len(value))), value...)
		}
		key = t.key
	}
	found := t.byKey[string(key)]
	cost := 4*len(key) + tallyOverhead
	switch {
	case found != nil && found.rows < math.MaxUint32:
		t.luck = min(t.luck+luckOfAHit, -leastLuck)
		return found, nil
	case found != nil || cost > t.room:
		t.luck--
		return nil, nil
	}
	made := len(l.made)
	record, keyLen, err := l.rowRecord(nil)
	if err != nil {
		return nil, err
	}
	if c.value >= 0 {
		record = record[:bytes.LastIndexByte(record, '\t')+1]
	}
	found = &tally{record: bytes.Clone(record), keyLen: keyLen}
	t.byKey[string(key)], t.room, l.made = found, t.room-cost, l.made[:made]
	return found, nil
}

// add takes the row that l has cut.
func (t *tally) add(l *layout) error {
	t.rows++
	c := l.columns
	if c.value < 0 {
		return nil
	}
	value := c.picker.Value(c.value)
	if t.fold.add(l.reduce, value, 1) || len(bytes.TrimSpace(value)) == 0 {
		return nil
	}
	return l.notANumber(bytes.TrimSpace(value), t.record[t.keyLen:len(t.record)-1])
}

// storeTallies makes a record of each. Their order cannot matter to a built-in reducer.
func (m *Mapper) storeTallies() error {
	for _, t := range m.tallies.byKey {
		r := incoming{data: t.record, keyLen: t.keyLen}
		if m.layout.reduce == Count {
			r.repeats = t.rows - 1
		} else if t.hasResult {
			r.data = t.result.append(r.data)
		}
		if err := m.store([]incoming{r}); err != nil {
			return err
		}
	}
	return nil
}
