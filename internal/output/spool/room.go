package spool

import (
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// This file is about writes that we do not see fail: those that the kernel passes
// through to a file, and a task's own. A disk that is full afterwards is a failure.

// ErrMayBeLost is the failure of a file whose disk is full.
var ErrMayBeLost = fmt.Errorf("a write may have been lost: %w", syscall.ENOSPC)

// room is what ordinary users may still write on a file's disk, and its size.
// Both are 0 if it does not tell.
func room(f *os.File) (free, size uint64) {
	var st unix.Statfs_t
	if unix.Fstatfs(int(f.Fd()), &st) != nil {
		return 0, 0
	}
	return st.Bavail * uint64(st.Bsize), st.Blocks * uint64(st.Bsize)
}

// HasAmpleRoom reports whether a file may be written unwatched.
func HasAmpleRoom(f *os.File) bool {
	free, _ := room(f)
	return free >= 1<<30
}

// IsFull allows for file systems that refuse writes a little before the last block.
func IsFull(f *os.File) bool {
	free, size := room(f)
	return free < min(8<<20, size/64)
}

// CheckNotFull is for a directory that a command was free to write in. A disk out of
// inodes is full even if the directory is empty, since no file could be made there.
func CheckNotFull(dir string, hasFiles bool) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	switch {
	case lacksInodes(f):
		return fmt.Errorf("%s: its disk is out of inodes, so %w", dir, ErrMayBeLost)
	case hasFiles && IsFull(f):
		return fmt.Errorf("%s: %w", dir, ErrMayBeLost)
	}
	return nil
}

// lacksInodes allows for the few that other tasks may have freed since a refusal.
// A file system that makes inodes as it needs them reports none at all.
func lacksInodes(f *os.File) bool {
	var st unix.Statfs_t
	return unix.Fstatfs(int(f.Fd()), &st) == nil && st.Files > 0 && st.Ffree <= min(64, st.Files/64)
}
