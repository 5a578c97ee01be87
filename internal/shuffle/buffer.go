package shuffle

import (
	"math"
	"unsafe"
)

// buffer holds records until they are sorted. One arena has the records growing
// up from its start and an entry for each group growing down from its end, so no
// mix of sizes wastes it; the gap is kept wide enough for a second copy of the entries.
//
// A group is a chain of records with one sort key, in written order. Grouping is
// only a saving: the sort is stable, so a key may have any number of groups.
type buffer struct {
	layout *layout
	memory []byte
	arena  []byte
	used   int // bytes of records
	groups int
	table  groupTable
}

// header precedes each record's data in the arena.
type header struct {
	keyLen, size uint32
	count        uint32 // of identical lines in a row
	next         uint32 // the group's next record, or 0
}

const (
	headerSize = int(unsafe.Sizeof(header{}))
	entrySize  = int(unsafe.Sizeof(entry{}))
	arenaStart = 8 // offset 0 means none
)

func newBuffer(l *layout, share int) (*buffer, error) {
	share &^= 4095
	memory, err := allocate(share)
	if err != nil {
		return nil, err
	}
	tableSize := tableBytes(share)
	b := &buffer{layout: l, memory: memory, arena: memory[tableSize:], used: arenaStart}
	b.table.init(view[slot](memory[:tableSize]))
	return b, nil
}

func (b *buffer) header(at uint32) *header {
	return (*header)(unsafe.Pointer(&b.arena[at]))
}

func (b *buffer) data(at uint32) []byte {
	start := int(at) + headerSize
	return b.arena[start : start+int(b.header(at).size)]
}

func (b *buffer) key(at uint32) []byte {
	start := int(at) + headerSize
	return b.arena[start : start+int(b.header(at).keyLen)]
}

// add stores a record, or reports that there is no room.
func (b *buffer) add(data []byte, keyLen int) bool {
	if b.used+headerSize+len(data)+8+2*entrySize*(b.groups+1) > len(b.arena) {
		return false
	}
	key := data[:keyLen]
	t := &b.table
	if t.paused > 0 {
		t.paused--
		b.addGroup(key, b.store(data, keyLen))
		return true
	}
	hash := t.hash(key)
	for i := hash; ; i++ {
		s := &t.slots[int(i)&(len(t.slots)-1)]
		if s.last == 0 {
			*s = slot{hash, b.store(data, keyLen)}
			b.addGroup(key, s.last)
			t.inserted()
			return true
		}
		if s.hash != hash || string(b.key(s.last)) != string(key) {
			continue
		}
		t.hits++
		last := b.header(s.last)
		if last.count < math.MaxUint32 && string(b.data(s.last)[keyLen:]) == string(data[keyLen:]) {
			last.count++
		} else {
			s.last = b.store(data, keyLen)
			last.next = s.last
		}
		return true
	}
}

func (b *buffer) store(data []byte, keyLen int) uint32 {
	at := uint32(b.used)
	*b.header(at) = header{keyLen: uint32(keyLen), size: uint32(len(data)), count: 1}
	copy(b.arena[b.used+headerSize:], data)
	b.used += (headerSize + len(data) + 3) &^ 3
	return at
}

func (b *buffer) addGroup(key []byte, first uint32) {
	b.groups++
	e := (*entry)(unsafe.Pointer(&b.arena[len(b.arena)-b.groups*entrySize]))
	*e = entry{prefix: prefixOf(key), first: first, partition: b.layout.partition(key)}
}

// drain empties the buffer into out, in order, calling done after each partition.
func (b *buffer) drain(out sink, done func(partition int)) error {
	n := b.groups
	both := view[entry](b.arena[len(b.arena)-2*n*entrySize:])
	sorted, written := both[:n], both[n:]

	ends := make([]uint32, b.layout.partitions)
	for i := range written {
		ends[written[i].partition]++
	}
	startsOf(ends)
	for i := n - 1; i >= 0; i-- { // the entries grew downwards
		p := written[i].partition
		sorted[ends[p]] = written[i]
		ends[p]++
	}

	start := uint32(0)
	for p, end := range ends {
		if start == end {
			continue
		}
		b.sort(sorted[start:end], written[start:end], 0)
		if err := b.emit(sorted[start:end], out); err != nil {
			return err
		}
		done(p)
		start = end
	}
	b.used, b.groups = arenaStart, 0
	b.table.reset()
	return nil
}

func (b *buffer) emit(entries []entry, out sink) error {
	for len(entries) > 0 {
		batch := entries[:min(len(entries), 32)]
		entries = entries[len(batch):]
		b.prefetch(batch)
		for _, e := range batch {
			for at := e.first; at != 0; {
				h := b.header(at)
				if err := out.put(b.data(at), int(h.keyLen), uint64(h.count)); err != nil {
					return err
				}
				at = h.next
			}
		}
	}
	return out.flush()
}

// prefetch reads the start of each record, so that the cache misses overlap.
//
//go:noinline
func (b *buffer) prefetch(entries []entry) (sum byte) {
	last := len(b.arena) - 1
	for _, e := range entries {
		at := int(e.first)
		sum += b.arena[at] + b.arena[min(at+64, last)] + b.arena[min(at+112, last)]
	}
	return sum
}
