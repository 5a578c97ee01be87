package shuffle

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

const hugePage = 2 << 20

// allocate maps n zero bytes outside Go's heap, where the collector would let
// as much again pile up. Only the pages that are touched cost anything.
func allocate(n int) ([]byte, error) {
	b, err := unix.Mmap(-1, 0, n, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE)
	if err != nil {
		return nil, fmt.Errorf("reserve %d bytes for the shuffle: %w; lower --memory", n, err)
	}
	if n >= 8*hugePage {
		// A hint. Small jobs stay at the two ends, which keep small pages.
		_ = unix.Madvise(b[hugePage:n-hugePage], unix.MADV_HUGEPAGE)
	}
	return b, nil
}

func release(b []byte) {
	_ = unix.Munmap(b) // fails only for what allocate did not return
}

// view returns b as values of a type that holds no pointers.
func view[T any](b []byte) []T {
	var zero T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/int(unsafe.Sizeof(zero)))
}
