package split

import (
	"sync"

	"mrfs/store"
)

// filesAhead is how many files are warmed at once.
const filesAhead = 32

// warm is for a loop that reads files in turn, and is about to read the i'th of
// items. Now and then it fetches the starts of the next few at once, where a store
// keeps them, so that the loop does not wait a round trip for each small file.
// fileOf returns nil for an item that reads no file's start.
func warm[T any](st store.Store, items []T, i int, fileOf func(T) *File) {
	if i%filesAhead != 0 || len(items)-i < 2 {
		return
	}
	var fetches sync.WaitGroup
	for _, item := range items[i:min(i+filesAhead, len(items))] {
		// Only a file with a version can be kept, and opened at no cost.
		if f := fileOf(item); f != nil && f.Member == nil && f.Version != "" && f.Size > 0 {
			fetches.Go(func() {
				if handle, err := store.OpenVersion(st, f.Info); err == nil {
					_, _ = handle.ReadAt(make([]byte, 1), 0) // the loop meets any error itself
					_ = handle.Close()
				}
			})
		}
	}
	fetches.Wait()
}

func (p Part) fileIfFirst() *File {
	if p.Start > 0 {
		return nil
	}
	return p.File
}

func (s Split) firstFile() *File {
	if len(s.Parts) == 0 {
		return nil
	}
	return s.Parts[0].fileIfFirst()
}
