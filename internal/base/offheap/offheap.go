// Package offheap provides memory outside Go's heap, for what is large and has a
// clear end. On the heap, a slice that grows leaves its earlier copies behind, and
// the collector lets as much again pile up before it frees them.
//
// A slice of this memory must not be used after it is released: that is a crash.
package offheap

import (
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Allocate maps n zero bytes. Only the pages that are touched cost anything.
func Allocate(n int) ([]byte, error) {
	b, err := unix.Mmap(-1, 0, n, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE)
	if err != nil {
		return nil, errNoRoom(n, err)
	}
	return b, nil
}

func errNoRoom(n int, err error) error { return fmt.Errorf("reserve %d bytes of memory: %w", n, err) }

// Release frees what Allocate returned.
func Release(b []byte) {
	_ = unix.Munmap(b) // fails only for what Allocate did not return
}

// Move appends src to dst, and frees src's pages as it goes, so that the bytes are
// never held twice. What src holds afterwards is undefined.
func Move(dst, src []byte) []byte {
	const step = 1 << 20
	page := os.Getpagesize()
	toPageStart := int(-uintptr(unsafe.Pointer(unsafe.SliceData(src))) % uintptr(page))
	if len(src) > toPageStart+step {
		dst, src = append(dst, src[:toPageStart]...), src[toPageStart:]
		for ; len(src) >= step; src = src[step:] {
			dst = append(dst, src[:step]...)
			_ = unix.Madvise(src[:step], unix.MADV_DONTNEED) // failing that, the pages stay
		}
	}
	return append(dst, src...)
}
