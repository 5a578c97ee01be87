package shuffle

import (
	"encoding/binary"
	"math/bits"
)

// entry stands for a group while it is sorted, so that the sort seldom has to
// look at the records.
type entry struct {
	prefix    uint64
	first     uint32 // the group's first record
	partition uint32
}

const (
	prefixLen    = 7
	insertionMax = 48
)

// prefixOf packs key's first seven bytes and then its length, up to 8. Prefixes
// compare as their keys do; equal ones leave the order open only if goesOn.
func prefixOf(key []byte) uint64 {
	if len(key) > prefixLen {
		return binary.BigEndian.Uint64(key)&^0xff | (prefixLen + 1)
	}
	prefix := uint64(len(key))
	for i, c := range key {
		prefix |= uint64(c) << (56 - 8*i)
	}
	return prefix
}

func goesOn(prefix uint64) bool { return prefix&0xff > prefixLen }

// sort is a stable radix sort, from the most significant bit that differs. The
// entries' keys agree before depth, and their prefixes start there.
func (b *buffer) sort(entries, scratch []entry, depth int) {
	for len(entries) > 1 {
		var differ uint64
		for i := range entries {
			differ |= entries[i].prefix ^ entries[0].prefix
		}
		switch {
		case differ == 0 && !goesOn(entries[0].prefix):
			return
		case differ == 0:
			depth += prefixLen
			for i := range entries {
				entries[i].prefix = prefixOf(b.key(entries[i].first)[depth:])
			}
		case len(entries) <= insertionMax:
			b.insertionSort(entries, scratch, depth)
			return
		default:
			entries = b.distribute(entries, scratch, depth, uint(max(bits.Len64(differ)-8, 0)))
		}
	}
}

// distribute orders entries by eight bits of their prefixes and sorts each
// bucket but the largest, which it returns: that keeps the recursion shallow.
func (b *buffer) distribute(entries, scratch []entry, depth int, shift uint) (largest []entry) {
	shift &= 63
	var ends [256]uint32
	for i := range entries {
		ends[byte(entries[i].prefix>>shift)]++
	}
	startsOf(ends[:])
	for _, e := range entries {
		end := &ends[byte(e.prefix>>shift)]
		scratch[*end] = e
		*end++
	}
	copy(entries, scratch)
	start := uint32(0)
	for _, end := range &ends {
		if end-start > 1 {
			bucket := entries[start:end]
			if len(bucket) > len(largest) {
				bucket, largest = largest, bucket
			}
			b.sort(bucket, scratch, depth)
		}
		start = end
	}
	return largest
}

func (b *buffer) insertionSort(entries, scratch []entry, depth int) {
	for i := 1; i < len(entries); i++ {
		e, j := entries[i], i
		for ; j > 0 && entries[j-1].prefix > e.prefix; j-- {
			entries[j] = entries[j-1]
		}
		entries[j] = e
	}
	for start, end := 0, 1; end <= len(entries); end++ {
		if end == len(entries) || entries[end].prefix != entries[start].prefix {
			if end-start > 1 {
				b.sort(entries[start:end], scratch, depth)
			}
			start = end
		}
	}
}

// startsOf turns the sizes of buckets into their offsets.
func startsOf(counts []uint32) {
	sum := uint32(0)
	for i, n := range counts {
		counts[i] = sum
		sum += n
	}
}
