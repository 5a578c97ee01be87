// Package indexcache keeps what a pass over a compressed file has learnt, in the
// user's cache directory, so that a later job can start anywhere in that file.
//
// An index is a sparse file of slots, one for each stretch of the indexed file.
// Each slot has a checksum of its own, so jobs need no lock: two that fill a slot
// write the same bytes, and a torn or damaged slot reads as empty. Nothing here
// fails. An index that cannot be read or written only costs the time of another pass.
package indexcache

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// version changes whenever a slot's layout does. An index of another version has
// another name, so it is never read, and is pruned in its turn.
const version = "v1"

// A slot is its checksum, its data's length and its data.
const slotHeader = 8

// Spacing is the stretch of a file of this size that one slot stands for. It trades
// an index's size against the decoding from the nearest slot to where a read begins.
func Spacing(size int64) int64 {
	const least, usual, fewSlots, mostSlots = 64 << 10, 2 << 20, 64, 8 << 10
	return max(least, min(usual, size/fewSlots), size/mostSlots)
}

// An Index is safe for concurrent use.
type Index struct {
	name   string
	path   string // empty if it is kept only in memory
	stride int64
	used   sync.Once
}

// Open touches no file yet. The key must change whenever a slot's data would. With
// an empty key the index is this caller's alone. No slot holds more than most bytes.
func Open(key string, most int) *Index {
	x := &Index{name: rand.Text(), stride: int64(slotHeader + most)}
	if key == "" {
		return x
	}
	sum := sha256.Sum256([]byte(key))
	x.name = hex.EncodeToString(sum[:16]) + "." + version
	if dir, err := os.UserCacheDir(); err == nil {
		x.path = filepath.Join(dir, "mrfs", "index", x.name)
	}
	return x
}

// checksum ties data to its slot and its index.
func (x *Index) checksum(slot int64, data []byte) uint32 {
	place := binary.LittleEndian.AppendUint64([]byte(x.name), uint64(slot))
	return crc32.Update(crc32.ChecksumIEEE(place), crc32.IEEETable, data)
}

// Get returns nil for an empty slot.
func (x *Index) Get(slot int64) []byte {
	if data := unsaved.get(slotName{x.name, slot}); data != nil {
		return data
	}
	file, err := os.Open(x.path)
	if err != nil {
		return nil
	}
	defer file.Close()
	var header [slotHeader]byte
	if _, err := file.ReadAt(header[:], slot*x.stride); err != nil {
		return nil
	}
	length := int64(binary.LittleEndian.Uint32(header[4:]))
	if length == 0 || slotHeader+length > x.stride {
		return nil
	}
	data := make([]byte, length)
	_, err = file.ReadAt(data, slot*x.stride+slotHeader)
	if err != nil || binary.LittleEndian.Uint32(header[:]) != x.checksum(slot, data) {
		return nil
	}
	x.used.Do(func() { _ = os.Chtimes(x.path, time.Time{}, time.Now()) }) // so that pruning spares it
	return data
}

// Put fills a slot. The caller must leave data as it is.
func (x *Index) Put(slot int64, data []byte) {
	if slotHeader+int64(len(data)) > x.stride || !x.save(slot, data) {
		unsaved.put(slotName{x.name, slot}, data)
	}
}

func (x *Index) save(slot int64, data []byte) bool {
	if x.path == "" {
		return false
	}
	// A slot may hold some of the user's data, so it is for the user's eyes only.
	dir := filepath.Dir(x.path)
	if os.MkdirAll(dir, 0o700) != nil {
		return false
	}
	makeRoom(dir, int64(len(data)))
	file, err := os.OpenFile(x.path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return false
	}
	record := binary.LittleEndian.AppendUint32(nil, x.checksum(slot, data))
	record = binary.LittleEndian.AppendUint32(record, uint32(len(data)))
	_, err = file.WriteAt(append(record, data...), slot*x.stride)
	return file.Close() == nil && err == nil
}

// Remove drops an index that the file has contradicted.
func (x *Index) Remove() {
	if x.path != "" {
		_ = os.Remove(x.path)
	}
}
