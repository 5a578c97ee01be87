package shuffle

import (
	"hash/maphash"
	"math/bits"
)

// groupTable finds the group of a sort key, by linear probing. It may forget all
// groups at any time, and does when it is full or finds too few to be worth its cost.
type groupTable struct {
	space  []slot // slots lies at one end of it, and moves to the other to grow
	slots  []slot
	seed   maphash.Seed
	filled int

	hits, misses int // in this trial
	paused       int // records to let pass
}

type slot struct {
	hash uint32
	last uint32 // the group's last record, or 0 if the slot is free
}

const (
	firstSlots  = 1 << 10
	trialMisses = 1 << 15
	pauseLength = 32 * trialMisses
)

// tableBytes is the table's part of a share: room for its largest size and the one before.
func tableBytes(share int) int {
	largest := min(1<<(bits.Len(uint(share/8))-1), 16<<20)
	return largest + largest/2
}

func (t *groupTable) init(space []slot) {
	t.space, t.seed = space, maphash.MakeSeed()
	t.slots = t.place(firstSlots)
}

// place returns where a table of n slots lies: the largest at the start of the
// space, and each smaller one at the other end from the next.
func (t *groupTable) place(n int) []slot {
	if bits.Len(uint(len(t.space)/n))%2 == 1 {
		return t.space[:n]
	}
	return t.space[len(t.space)-n:]
}

func (t *groupTable) hash(key []byte) uint32 { return uint32(maphash.Bytes(t.seed, key)) }

func (t *groupTable) reset() {
	t.slots = t.place(firstSlots)
	clear(t.slots)
	t.filled, t.hits, t.misses = 0, 0, 0
}

func (t *groupTable) slot(i uint32) *slot { return &t.slots[int(i)&(len(t.slots)-1)] }

// review is called after each batch, to make room for the next.
func (t *groupTable) review() {
	if t.misses >= trialMisses {
		if t.hits < trialMisses/4 {
			t.reset()
			t.paused = pauseLength
		}
		t.hits, t.misses = 0, 0
	}
	if t.filled > len(t.slots)/2-batchSize {
		t.grow()
	}
}

func (t *groupTable) grow() {
	old := t.slots
	if 3*len(old) > len(t.space) {
		t.reset()
		return
	}
	t.slots = t.place(2 * len(old))
	clear(t.slots)
	for _, s := range old {
		if s.last == 0 {
			continue
		}
		i := s.hash
		for t.slot(i).last != 0 {
			i++
		}
		*t.slot(i) = s
	}
}
