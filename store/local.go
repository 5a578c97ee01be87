package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"mrfs/internal/base/host"
)

// Local is this machine's file system.
type Local struct{}

var _ Store = Local{}

// Traits implements [Declarer].
func (Local) Traits(string) Traits {
	return Traits{OSPaths: true, Rewritable: true, Listings: 1, Changes: 4, Tries: 3, FirstWait: time.Millisecond}
}

// Resolve accepts a path or a file:// URI.
func (Local) Resolve(typed string) (string, error) {
	root, name := Cut(typed)
	if root != "" && !strings.EqualFold(root, "file://") && !strings.EqualFold(root, "file://localhost") {
		return "", fmt.Errorf("%s: not a local path; write /path or file:///path", typed)
	}
	end := strings.LastIndex("/"+name+"/", "/../") + len("..")
	if end < len("..") {
		return filepath.Abs(name)
	}
	// To the kernel, .. is the parent of the real directory, not of a link to it.
	up, rest := name[:end], name[end:]
	if !filepath.IsAbs(up) {
		dir, err := unix.Getwd()
		if err != nil {
			return "", err
		}
		up = dir + "/" + up
	}
	if followed, err := filepath.EvalSymlinks(up); err == nil {
		up = followed
	}
	return filepath.Join(up, rest), nil
}

// Stat implements [Store].
func (Local) Stat(loc string) (Info, error) { return statEntry(unix.AT_FDCWD, loc, loc) }

// List implements [Store].
func (Local) List(dir string) ([]Info, error) {
	f, err := os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	names, err := f.Readdirnames(0)
	if err != nil {
		return nil, err
	}
	slices.Sort(names)
	fd, prefix := int(f.Fd()), strings.TrimSuffix(dir, "/")+"/"
	entries := make([]Info, 0, len(names))
	for _, name := range names {
		info, err := statEntry(fd, name, prefix+name)
		if errors.Is(err, fs.ErrNotExist) {
			continue // removed since it was listed
		}
		if err != nil {
			return nil, err
		}
		entries = append(entries, info)
	}
	return entries, nil
}

func statEntry(dirfd int, name, loc string) (Info, error) {
	info, err := statx(dirfd, name, unix.AT_SYMLINK_NOFOLLOW, loc)
	if err != nil || !info.IsLink {
		return info, err
	}
	if target, err := statx(dirfd, name, 0, loc); err == nil {
		info = target
		info.IsLink = true
	}
	return info, nil
}

func statx(dirfd int, name string, flags int, loc string) (Info, error) {
	var st unix.Statx_t
	err := error(unix.EINTR)
	for errors.Is(err, unix.EINTR) {
		err = unix.Statx(dirfd, name, flags, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &st)
	}
	// Linux has statx since 4.11, and older container runtimes forbid it.
	if errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EPERM) {
		st, err = statWithoutBirth(dirfd, name, flags)
	}
	if err != nil {
		return Info{}, &fs.PathError{Op: "stat", Path: loc, Err: err}
	}
	kind := st.Mode & unix.S_IFMT
	info := Info{
		Path:      loc,
		Size:      int64(st.Size),
		ModTime:   time.Unix(st.Mtime.Sec, int64(st.Mtime.Nsec)),
		IsDir:     kind == unix.S_IFDIR,
		IsLink:    kind == unix.S_IFLNK,
		Irregular: kind != unix.S_IFDIR && kind != unix.S_IFREG,
		ID:        st.Ino,
	}
	if st.Mask&unix.STATX_BTIME != 0 {
		info.Born = time.Unix(st.Btime.Sec, int64(st.Btime.Nsec)).UnixNano()
	}
	return info, nil
}

func statWithoutBirth(dirfd int, name string, flags int) (unix.Statx_t, error) {
	var st unix.Stat_t
	err := error(unix.EINTR)
	for errors.Is(err, unix.EINTR) {
		err = unix.Fstatat(dirfd, name, &st, flags)
	}
	sec, nsec := st.Mtim.Unix()
	return unix.Statx_t{Mode: uint16(st.Mode), Ino: st.Ino, Size: uint64(st.Size), Mtime: unix.StatxTimestamp{Sec: sec, Nsec: uint32(nsec)}}, err
}

// Open implements [Store]. The file is a [LocalFile].
func (Local) Open(loc string) (File, error) {
	// Without O_NONBLOCK, a pipe put in a file's place would hang the open.
	f, err := os.OpenFile(loc, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	return localFile{f}, nil
}

type localFile struct{ *os.File }

func (f localFile) OS() *os.File { return f.File }

func (f localFile) Stat() (Info, error) {
	return statx(int(f.Fd()), "", unix.AT_EMPTY_PATH, f.Name())
}

// Create implements [Store].
func (Local) Create(loc string) (Writer, error) {
	f, err := os.OpenFile(loc, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	return localWriter{f}, nil
}

type localWriter struct{ *os.File }

func (w localWriter) Finish() error { return w.Close() }

func (w localWriter) Abort() {
	_ = w.Close()
	_ = os.Remove(w.Name())
}

// Mkdir implements [Store].
func (Local) Mkdir(dir string) error { return os.MkdirAll(dir, 0o777) }

// Rename implements [Store].
func (Local) Rename(from, to string) error { return os.Rename(from, to) }

// Remove implements [Store].
func (Local) Remove(loc string) error { return os.Remove(loc) }

// Past this many files, one syncfs costs less than a journal commit for each.
const syncOneByOne = 64

// Sync implements [Store].
func (Local) Sync(locs ...string) error {
	flush := (*os.File).Sync
	if len(locs) > syncOneByOne {
		flush = syncingWhole()
	}
	for _, loc := range locs {
		f, err := os.Open(loc)
		if err != nil {
			return err
		}
		if err := errors.Join(flush(f), f.Close()); err != nil {
			return fmt.Errorf("sync %s: %w", loc, err)
		}
	}
	return nil
}

// syncingWhole returns a function that makes a file durable along with all its file system.
// syncfs reports no failed write before Linux 5.8, and may do nothing on FUSE. Where it cannot
// be trusted each file is synced too, which is quick if its data is on the disk by then.
func syncingWhole() func(*os.File) error {
	reportsErrors := kernelIsAtLeast(5, 8)
	trusted := map[uint64]bool{} // by device, for those that have been synced
	return func(f *os.File) error {
		var st unix.Stat_t
		if err := unix.Fstat(int(f.Fd()), &st); err != nil {
			return err
		}
		if _, synced := trusted[st.Dev]; !synced {
			if err := unix.Syncfs(int(f.Fd())); err != nil {
				return err
			}
			trusted[st.Dev] = reportsErrors && host.OnOwnDisk(f)
		}
		if trusted[st.Dev] {
			return nil
		}
		return f.Sync()
	}
}

func kernelIsAtLeast(major, minor int) bool {
	var name unix.Utsname
	var version [2]int
	if unix.Uname(&name) == nil {
		_, _ = fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d", &version[0], &version[1])
	}
	return slices.Compare(version[:], []int{major, minor}) >= 0
}
