package shuffle

import (
	"math"
	"unsafe"
)

// buffer holds records until they are sorted. One arena has the records growing
// up from its start and an entry for each group growing down from its end, so no
// mix of sizes wastes it; the gap is kept wide enough for drain to work in.
//
// A group is records with one sort key, of which only the first is sorted.
// Grouping is only a saving: the sort is stable, so a key may have many groups.
type buffer struct {
	layout          *layout
	memory, arena   []byte
	used            int // bytes of records
	records, groups int
	table           groupTable
	recent          [1 << recentBits]recentLine
}

// header precedes each record's data in the arena.
type header struct {
	keyLen, size uint32
	count        uint32 // of identical lines in a row, within the group
	group        uint32
}

// incoming is a record on its way into the buffer.
type incoming struct {
	data    []byte
	keyLen  int
	hash    uint32
	repeats uint32      // of it, beyond the first
	recent  *recentLine // to be told where the record went, if not nil
}

const (
	headerSize = int(unsafe.Sizeof(header{}))
	entrySize  = int(unsafe.Sizeof(entry{}))
	arenaStart = 8 // offset 0 means none

	// Waiting for memory is most of the cost. Records are taken in batches, and
	// what a batch will need is read in one tight loop, so that the waits overlap.
	batchSize = 64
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

func footprint(size int) int { return (headerSize + size + 3) &^ 3 }

func (b *buffer) fits(data []byte) bool {
	return b.used+footprint(len(data))+4*(b.records+1)+2*entrySize*(b.groups+1) <= len(b.arena)
}

// add stores records while there is room, and returns how many it stored.
func (b *buffer) add(batch []incoming) int {
	t := &b.table
	if t.paused > 0 {
		for i, r := range batch {
			if !b.fits(r.data) {
				return i
			}
			b.addGroup(r)
		}
		t.paused -= len(batch)
		return len(batch)
	}

	for i := range batch {
		batch[i].hash = t.hash(batch[i].data[:batch[i].keyLen])
	}
	b.prefetchGroups(batch)
	defer t.review()
	for i := range batch {
		r := &batch[i]
		if !b.fits(r.data) {
			return i
		}
		if at := b.addToGroup(r); r.recent != nil {
			r.recent.record = at
		}
	}
	return len(batch)
}

func (b *buffer) addToGroup(r *incoming) uint32 {
	t := &b.table
	for i := r.hash; ; i++ {
		s := t.slot(i)
		if s.last == 0 {
			*s = slot{r.hash, b.addGroup(*r)}
			t.filled++
			t.misses++
			return s.last
		}
		if s.hash != r.hash {
			continue
		}
		switch last := b.header(s.last); {
		case int(last.keyLen) != r.keyLen:
			continue
		case string(b.data(s.last)) == string(r.data) && last.count < math.MaxUint32-r.repeats:
			last.count += 1 + r.repeats
		case string(b.key(s.last)) == string(r.data[:r.keyLen]):
			s.last = b.store(*r, last.group)
		default:
			continue
		}
		t.hits++
		return s.last
	}
}

func (b *buffer) store(r incoming, group uint32) uint32 {
	at := uint32(b.used)
	*b.header(at) = header{keyLen: uint32(r.keyLen), size: uint32(len(r.data)), count: 1 + r.repeats, group: group}
	copy(b.arena[b.used+headerSize:], r.data)
	b.used += footprint(len(r.data))
	b.records++
	return at
}

func (b *buffer) addGroup(r incoming) uint32 {
	key, at := r.data[:r.keyLen], b.store(r, uint32(b.groups))
	b.groups++
	e := (*entry)(unsafe.Pointer(&b.arena[len(b.arena)-b.groups*entrySize]))
	*e = entry{prefix: prefixOf(key), first: at, partition: b.layout.partition(key)}
	return at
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
	for _, end := range ends {
		b.sort(sorted[start:end], written, 0)
		start = end
	}

	order := b.order(sorted, ends, view[uint32](b.arena[len(b.arena)-n*entrySize:])[:n])
	start = 0
	for p, end := range ends {
		if start < end {
			if err := b.emit(order[start:end], out); err != nil {
				return err
			}
			done(p)
		}
		start = end
	}
	b.used, b.records, b.groups = arenaStart, 0, 0
	b.table.reset()
	for i := range b.recent {
		b.recent[i].record = 0
	}
	return nil
}

// order lists all records, given their groups in order and a word of scratch for
// each. It changes the ends of the partitions from counting groups to records.
func (b *buffer) order(sorted []entry, ends, next []uint32) []uint32 {
	order := view[uint32](b.arena[b.used:])[:b.records]
	if b.records == b.groups {
		for i := range sorted {
			order[i] = sorted[i].first
		}
		return order
	}
	clear(next)
	for at := arenaStart; at < b.used; {
		h := b.header(uint32(at))
		next[h.group]++
		at += footprint(int(h.size))
	}
	var start, total uint32
	for p, end := range ends {
		for _, e := range sorted[start:end] {
			place := &next[b.header(e.first).group]
			*place, total = total, total+*place
		}
		start, ends[p] = end, total
	}
	for at := arenaStart; at < b.used; {
		h := b.header(uint32(at))
		order[next[h.group]] = uint32(at)
		next[h.group]++
		at += footprint(int(h.size))
	}
	return order
}

func (b *buffer) emit(order []uint32, out sink) error {
	for i, at := range order {
		if i%batchSize == 0 {
			b.prefetch(order[i:min(i+batchSize, len(order))], b.used/b.records)
		}
		h := b.header(at)
		if err := out.put(b.data(at), int(h.keyLen), uint64(h.count)); err != nil {
			return err
		}
	}
	return out.flush()
}

// prefetch brings in the first size bytes (up to three cache lines) of some
// records. The result, and not being inlined, keep the reads from being dropped.
//
//go:noinline
func (b *buffer) prefetch(records []uint32, size int) (sum byte) {
	size = min(size, 128)
	arena := b.arena
	for _, at := range records {
		end := min(int(at)+size, len(arena)) - 1
		sum += arena[at] + arena[(int(at)+end)/2] + arena[end]
	}
	return sum
}

func (b *buffer) prefetchGroups(batch []incoming) {
	var likely [batchSize]uint32
	for i := range batch {
		likely[i] = b.table.slot(batch[i].hash).last
	}
	b.prefetch(likely[:len(batch)], headerSize+16)
}
