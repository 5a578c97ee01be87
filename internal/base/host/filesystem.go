// Package host tells what holds only on this machine. A directory may be shared with
// others, to which its locks, process ids and even its inode numbers mean nothing.
package host

import (
	"os"
	"path"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// A fileSystem is what can be relied on in one kind. One that is not listed, such as FUSE or SMB, has neither trait.
type fileSystem struct {
	// ownDisk means that only this kernel has it mounted, and so knows of every flock on it.
	ownDisk bool
	// keepsInodes means that a file has the same number on every machine, and after a remount.
	keepsInodes bool
}

// The numbers by which statfs names file systems that are not in Linux's own tree.
const (
	zfsMagic    = 0x2fc12fc1
	lustreMagic = 0x0bd00bd0
	gpfsMagic   = 0x47504653
)

var fileSystems = map[uint32]fileSystem{
	unix.EXT4_SUPER_MAGIC:      {ownDisk: true, keepsInodes: true},
	unix.XFS_SUPER_MAGIC:       {ownDisk: true, keepsInodes: true},
	unix.BTRFS_SUPER_MAGIC:     {ownDisk: true, keepsInodes: true},
	unix.BCACHEFS_SUPER_MAGIC:  {ownDisk: true, keepsInodes: true},
	unix.F2FS_SUPER_MAGIC:      {ownDisk: true, keepsInodes: true},
	unix.TMPFS_MAGIC:           {ownDisk: true, keepsInodes: true},
	unix.RAMFS_MAGIC:           {ownDisk: true, keepsInodes: true},
	unix.OVERLAYFS_SUPER_MAGIC: {ownDisk: true, keepsInodes: true},
	zfsMagic:                   {ownDisk: true, keepsInodes: true},
	unix.MSDOS_SUPER_MAGIC:     {ownDisk: true},
	unix.EXFAT_SUPER_MAGIC:     {ownDisk: true},
	unix.NFS_SUPER_MAGIC:       {keepsInodes: true},
	unix.CEPH_SUPER_MAGIC:      {keepsInodes: true},
	lustreMagic:                {keepsInodes: true},
	gpfsMagic:                  {keepsInodes: true},
}

// OnOwnDisk reports whether f is on a file system that only this kernel has mounted.
func OnOwnDisk(f *os.File) bool {
	var st unix.Statfs_t
	return unix.Fstatfs(int(f.Fd()), &st) == nil && fileSystems[uint32(st.Type)].ownDisk
}

// renumbering holds the answers of [Renumbers] by directory, since each may cost a round trip.
var renumbering sync.Map

// Renumbers reports whether the file at loc may have another inode number on another
// machine, or after a remount. A location that is a URI does not.
func Renumbers(loc string) bool {
	if !strings.HasPrefix(loc, "/") {
		return false
	}
	dir := path.Dir(loc)
	if answer, known := renumbering.Load(dir); known {
		return answer.(bool)
	}
	var st unix.Statfs_t
	if unix.Statfs(dir, &st) != nil {
		return false
	}
	answer := !fileSystems[uint32(st.Type)].keepsInodes
	renumbering.Store(dir, answer)
	return answer
}

// LastingID returns the id of the file at loc, or 0 if a later job may find that it has another.
func LastingID(loc string, id uint64) uint64 {
	if Renumbers(loc) {
		return 0
	}
	return id
}
