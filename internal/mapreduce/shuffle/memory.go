package shuffle

import (
	"fmt"
	"unsafe"

	"mrfs/internal/base/offheap"

	"golang.org/x/sys/unix"
)

const hugePage = 2 << 20

// allocate maps n zero bytes for sorting or merging in, which offheap.Release frees.
func allocate(n int) ([]byte, error) {
	b, err := offheap.Allocate(n)
	if err != nil {
		return nil, fmt.Errorf("the shuffle: %w; lower --memory", err)
	}
	if n >= 8*hugePage {
		// A hint. Small jobs stay at the two ends, which keep small pages.
		_ = unix.Madvise(b[hugePage:n-hugePage], unix.MADV_HUGEPAGE)
	}
	return b, nil
}

// view returns b as values of a type that holds no pointers.
func view[T any](b []byte) []T {
	var zero T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/int(unsafe.Sizeof(zero)))
}
