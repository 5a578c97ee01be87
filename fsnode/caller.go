package fsnode

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/hanwen/go-fuse/v2/fuse"
)

// FUSE says little about a call but the thread that made it. What follows asks
// /proc for the rest, in ways that never call back into the mount. Each answer
// is false for a thread that the server may not look at.

// threadOf is the thread that made a call, or 0 if the server cannot see it.
func threadOf(ctx context.Context) uint32 {
	if caller, ok := fuse.FromContext(ctx); ok {
		return caller.Pid
	}
	return 0
}

// hasMapped reports whether a thread has mapped the file with this name in the mount.
func hasMapped(thread uint32, name string) bool {
	maps, _ := os.ReadFile(fmt.Sprintf("/proc/%d/maps", thread))
	return strings.Contains(string(maps), "/"+name+"\n")
}

// isListing reports whether a thread has read from the directory with this name
// in the mount and still has it open, as ls -l, find and du do while they stat
// its entries. A shell closes it before it hands on the names that a glob matched.
func isListing(thread uint32, dir string) bool {
	return slices.ContainsFunc(positionsIn(thread, dir), func(at int64) bool { return at != 0 })
}

// hasOpenAt reports whether a thread has the file with this name in the mount
// open at a position, which tells one opening of it from the others.
func hasOpenAt(thread uint32, name string, position int64) bool {
	return slices.Contains(positionsIn(thread, name), position)
}

// positionsIn gives the position of each descriptor that a thread has on a name in the mount.
func positionsIn(thread uint32, name string) (positions []int64) {
	process := fmt.Sprintf("/proc/%d/", thread)
	descriptors, _ := os.ReadDir(process + "fd")
	for _, fd := range descriptors {
		target, _ := os.Readlink(process + "fd/" + fd.Name())
		if !strings.HasSuffix(target, "/"+name) {
			continue
		}
		var position int64
		info, _ := os.ReadFile(process + "fdinfo/" + fd.Name())
		if _, err := fmt.Sscanf(string(info), "pos: %d", &position); err == nil {
			positions = append(positions, position)
		}
	}
	return positions
}
