// Package store is the backing storage behind inputs and outputs.
//
// Every method takes a location as [Store.Resolve] returns it: an absolute
// local path, or a URI such as hdfs://namenode:8020/logs whose path is not
// escaped. Errors name the location, and match [fs.ErrNotExist], [fs.ErrExist]
// and [fs.ErrPermission] where those are the cause.
//
// What only some stores can do is an optional interface, which [As] finds. How
// stores differ in degree is in their [Traits]. Callers ask for those, and never
// look at a location's scheme.
package store

import (
	"errors"
	"io"
	"os"
	"time"
)

// A Store is a tree of files. It is safe for concurrent use.
type Store interface {
	// Resolve turns what a user typed into a location. Glob characters are
	// left alone, and the location need not exist.
	Resolve(typed string) (string, error)
	// Stat follows symbolic links.
	Stat(loc string) (Info, error)
	// List returns a directory's entries, sorted bytewise by name.
	List(dir string) ([]Info, error)
	Open(loc string) (File, error)
	// Create starts a new file in an existing directory. It never overwrites.
	Create(loc string) (Writer, error)
	// Mkdir makes a directory and its parents, unless they exist.
	Mkdir(dir string) error
	// Rename atomically moves a file, replacing any file at the target, or a
	// directory to a name that is free.
	Rename(from, to string) error
	// Remove removes a file or an empty directory; a link, not its target.
	Remove(loc string) error
	// Sync makes these finished files, and the entries of these directories,
	// survive a crash.
	Sync(locs ...string) error
	// Lock takes the lock whose file is loc, in an existing directory. It
	// fails with [ErrLocked] if a live process holds it.
	Lock(loc string) (Lock, error)
}

// Info describes a file or directory.
type Info struct {
	Path    string
	Size    int64
	ModTime time.Time
	IsDir   bool
	// IsLink marks a symbolic link; the other fields describe its target.
	IsLink bool
	// Irregular marks a pipe, socket, device or broken link.
	Irregular bool
	// Unfinished marks a file whose writer may be past Size, since HDFS counts
	// a block only once it is full. Only [File.Stat] can tell.
	Unfinished bool
	// BlockSize is 0 in a store without blocks.
	BlockSize int64
	// ID and Born tell a file from a later one of the same name. Local file
	// systems reuse IDs at once. Born, in Unix nanoseconds, is 0 if unknown.
	ID   uint64
	Born int64
	// Version changes whenever the file's bytes do. It is opaque, and empty
	// unless the store is a [VersionOpener].
	Version string
}

// SameFile reports whether both describe one file, whatever was written to it.
// Where files have versions, each version is a file of its own.
func (i Info) SameFile(other Info) bool {
	return i.ID == other.ID && i.Version == other.Version && (i.Born == other.Born || i.Born == 0 || other.Born == 0)
}

// A File is open for reading. ReadAt is safe for concurrent use, and returns
// io.EOF only at the file's true end.
type File interface {
	io.ReaderAt
	io.Closer
	// Stat describes the file as it is now.
	Stat() (Info, error)
}

// A LocalFile is a File whose bytes the kernel can splice.
type LocalFile interface {
	File
	OS() *os.File
}

// A Writer writes a new file, and ends in one call to Finish or Abort.
type Writer interface {
	io.Writer
	// Finish closes the file. After an error its contents are unknown.
	Finish() error
	// Abort closes and removes the file.
	Abort()
}

// A Lock keeps other jobs out until it is released or its holder dies.
type Lock interface {
	// Check fails if the lock may have passed to another process.
	Check() error
	// Release removes the lock's file.
	Release() error
}

// ErrLocked means that another live process holds the lock.
var ErrLocked = errors.New("locked by another job")

// ErrReplaced means that a file no longer has the version that was opened.
var ErrReplaced = errors.New("it was replaced while it was being read")

// A Locator is a Store that knows which hosts hold a file's bytes.
type Locator interface {
	// Hosts is a hint, and is empty if unknown.
	Hosts(loc string, start, length int64) []string
}
