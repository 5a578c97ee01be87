package route

import (
	"fmt"
	"hash/maphash"
	"sync"
)

// maxKeys is the most distinct keys that one output may have.
const maxKeys = 1_000_000

var errTooManyKeys = fmt.Errorf("more than %d distinct keys; route by a coarser key, and check that a TAB follows it", maxKeys)

// Keys counts the distinct keys of all an output's writers, so that too many are
// refused before they become files. The zero value is ready for concurrent use.
type Keys struct {
	mu     sync.Mutex
	hashes map[uint64]struct{}
}

var keySeed = maphash.MakeSeed()

func (k *Keys) add(key []byte) error {
	hash := maphash.Bytes(keySeed, key)
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.hashes == nil {
		k.hashes = map[uint64]struct{}{}
	}
	if _, seen := k.hashes[hash]; !seen && len(k.hashes) == maxKeys {
		return errTooManyKeys
	}
	k.hashes[hash] = struct{}{}
	return nil
}
