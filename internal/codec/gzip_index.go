package codec

import (
	"encoding/binary"
	"fmt"
	"sync"

	"github.com/klauspost/compress/snappy"

	"mrfs/internal/codec/indexcache"
)

// A memberSum is a gzip trailer for as much of a member as has been decoded.
type memberSum struct{ CRC, Size uint32 }

// A place is where a block begins. Its fields are exported for encoding/binary.
type place struct {
	Anchor int64
	Bit    uint8
	// InMember is false at a member's header.
	InMember bool
	Sum      memberSum
}

// A checkpoint is all that it takes to resume decoding at a block.
type checkpoint struct {
	place
	window []byte // the bytes before it, which it may copy from
}

const (
	deflateWindow = 32 << 10
	// checkpointLayout changes whenever place or encode does.
	checkpointLayout = "gzip checkpoints 1"
)

func (p place) appendTo(data []byte) []byte {
	data, _ = binary.Append(data, binary.LittleEndian, p) // it has a fixed size
	return data
}

func (c *checkpoint) encode() []byte {
	return append(c.appendTo(nil), snappy.Encode(nil, c.window)...)
}

// decodeCheckpoint is nil for data that is none.
func decodeCheckpoint(data []byte) *checkpoint {
	var c checkpoint
	n, err := binary.Decode(data, binary.LittleEndian, &c.place)
	if err != nil {
		return nil
	}
	if size, err := snappy.DecodedLen(data[n:]); err != nil || size > deflateWindow {
		return nil
	}
	if c.window, err = snappy.Decode(nil, data[n:]); err != nil {
		return nil
	}
	return &c
}

// A gzipIndex holds a checkpoint for the first block in each slot, a stretch of the
// stored file. Every reader adds those that it passes, and checks those that it
// finds there, since a reader that resumes cannot check what lies before it.
type gzipIndex struct {
	spacing, slots int64
	cache          func() *indexcache.Index

	mu sync.Mutex
	// known has each slot that has been asked for. An empty one has the Anchor 0.
	known   map[int64]place
	passing bool
	// changed tells those who wait for the pass that it has a new checkpoint, or has ended.
	changed sync.Cond
}

func newGzipIndex(f File) *gzipIndex {
	x := &gzipIndex{spacing: indexcache.Spacing(f.Size), known: map[int64]place{}}
	x.slots, x.changed.L = f.Size/x.spacing+1, &x.mu
	x.cache = sync.OnceValue(func() *indexcache.Index {
		key := ""
		// The last trailer sums up the data, in case the file's times do not tell of a change.
		trailer, err := f.read(max(f.Size-64, 0), f.Size)
		if identity := f.identity(); identity != "" && err == nil {
			key = fmt.Sprintf("%s %d %q %q", checkpointLayout, x.spacing, identity, trailer)
		}
		return indexcache.Open(key, binary.Size(place{})+snappy.MaxEncodedLen(deflateWindow))
	})
	return x
}

// placeOf looks in the cache once for each slot. The caller holds mu.
func (x *gzipIndex) placeOf(slot int64) place {
	p, asked := x.known[slot]
	if !asked {
		if c := decodeCheckpoint(x.cache().Get(slot)); c != nil {
			p = c.place
		}
		x.known[slot] = p
	}
	return p
}

// nearest is the last checkpoint in the cache, at or before an offset and no
// further back than reach; failing that, the file's start. The caller holds mu.
func (x *gzipIndex) nearest(offset, reach int64) *checkpoint {
	for slot := offset / x.spacing; slot > 0 && offset-(slot+1)*x.spacing < reach; slot-- {
		if p := x.placeOf(slot); p.Anchor == 0 || p.Anchor > offset {
			continue
		}
		if c := decodeCheckpoint(x.cache().Get(slot)); c != nil {
			return c
		}
	}
	return &checkpoint{}
}

// near is nil unless there is a checkpoint from which an offset is quick to reach. The caller holds mu.
func (x *gzipIndex) near(offset int64) *checkpoint {
	if c := x.nearest(offset, x.spacing); c.Anchor > 0 || offset < 2*x.spacing {
		return c
	}
	return nil
}

func (x *gzipIndex) isNear(offset int64) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.near(offset) != nil
}

// before returns a checkpoint at or before an offset. If none is near, one caller at
// a time makes the pass, until it calls endPass. The others wait, but each only until
// the pass comes by its own offset.
func (x *gzipIndex) before(offset int64) (at *checkpoint, endPass func()) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for {
		if c := x.near(offset); c != nil {
			return c, nil
		}
		if !x.passing {
			break
		}
		x.changed.Wait()
	}
	x.passing = true
	return x.nearest(offset, offset), func() {
		x.mu.Lock()
		defer x.mu.Unlock()
		x.passing = false
		x.changed.Broadcast()
	}
}

// note keeps a checkpoint, or fails if an earlier reading found another in its slot.
func (x *gzipIndex) note(c *checkpoint) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	slot := c.Anchor / x.spacing
	if earlier := x.placeOf(slot); earlier.Anchor > 0 && earlier != c.place {
		x.cache().Remove()
		return errChecksum
	}
	if x.cache().Get(slot) == nil {
		x.cache().Put(slot, c.encode())
	}
	x.known[slot] = c.place
	x.changed.Broadcast()
	return nil
}

// pin gives the checkpoint for a range, behind the places that its reader will pass.
func (x *gzipIndex) pin(start, end int64) string {
	x.mu.Lock()
	defer x.mu.Unlock()
	first := x.nearest(start, start)
	var places []byte
	for slot := first.Anchor/x.spacing + 1; slot < min(end/x.spacing+2, x.slots); slot++ {
		if p := x.placeOf(slot); p.Anchor > 0 {
			places = p.appendTo(places)
		}
	}
	return string(binary.AppendUvarint(nil, uint64(len(places)))) + string(places) + string(first.encode())
}

func (x *gzipIndex) adopt(pin string) {
	data := []byte(pin)
	length, n := binary.Uvarint(data)
	if n <= 0 || length > uint64(len(data)-n) {
		return
	}
	places := make([]place, int(length)/binary.Size(place{}))
	_, _ = binary.Decode(data[n:], binary.LittleEndian, places) // there is enough data
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, p := range places {
		x.known[p.Anchor/x.spacing] = p
	}
	encoded := data[n+int(length):]
	if c := decodeCheckpoint(encoded); c != nil && c.Anchor > 0 {
		x.cache().Put(c.Anchor/x.spacing, encoded)
		x.known[c.Anchor/x.spacing] = c.place
	}
}
