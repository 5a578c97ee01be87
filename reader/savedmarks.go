package reader

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"mrfs/internal/base/identity"
	"mrfs/internal/codec/indexcache"
)

// savedMarks keeps some of a compressed file's marks for later jobs. The codec's own
// index lets them decode from anywhere, but in a format such as csv they would still
// have to decode all that lies before a split, to learn where its first row begins.
type savedMarks struct {
	spacing  int64
	cache    func() *indexcache.Index
	lastSlot atomic.Int64
}

// build tells this program from others, which may end records elsewhere. It is empty if unknown.
var build = sync.OnceValue(func() string {
	info, err := os.Stat("/proc/self/exe")
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), " ", info.ModTime().UnixNano())
})

// newSavedMarks is nil unless the user has asked for a compressed file to be cut.
func newSavedMarks(f *File) *savedMarks {
	if !f.opts.SplitCompressed || f.seeker == nil || f.src.Identity == nil {
		return nil
	}
	return &savedMarks{spacing: indexcache.Spacing(f.src.Size), cache: sync.OnceValue(func() *indexcache.Index {
		const most = 1 << 10
		key := ""
		if file := f.identity(); file != "" && build() != "" {
			key = fmt.Sprintf("marks %q %q %q", build(), file, identity.Of(f.opts))
		}
		return indexcache.Open(key, most)
	})}
}

// save keeps one mark of each slot.
func (s *savedMarks) save(m Mark) {
	if s == nil || m.Anchor < s.spacing {
		return
	}
	slot := m.Anchor / s.spacing
	if s.lastSlot.Swap(slot) == slot || s.cache().Get(slot) != nil {
		return
	}
	var data bytes.Buffer
	if gob.NewEncoder(&data).Encode(m) == nil {
		s.cache().Put(slot, data.Bytes())
	}
}

// near finds a mark that is anchored not long before an offset.
func (s *savedMarks) near(offset int64) (Mark, bool) {
	const reach = 32 // slots, since marks may lie further apart than those do
	if s == nil {
		return Mark{}, false
	}
	last := offset / s.spacing
	for slot := last; slot > max(last-reach, 0); slot-- {
		var m Mark
		data := s.cache().Get(slot)
		if data != nil && gob.NewDecoder(bytes.NewReader(data)).Decode(&m) == nil && m.Anchor < offset {
			return m, true
		}
	}
	return Mark{}, false
}
