package streaming

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mrfs/internal/cli/job"
	"mrfs/internal/mapreduce/runner"
	"mrfs/store"
)

// A Site is the user's Hadoop configuration.
type Site interface {
	// DefaultFS returns fs.defaultFS.
	DefaultFS() (string, error)
	// Home returns the directory from which relative paths on it start.
	Home() (string, error)
}

// Hadoop prints and takes file:/a for file:///a.
var shortURI = regexp.MustCompile(`(?i)^(file|hdfs):(/[^/]|/$)`)

func fullURI(typed string) string { return shortURI.ReplaceAllString(typed, "$1://$2") }

// qualify puts a path with no scheme on the default file system.
func (b *builder) qualify(typed string) (string, error) {
	typed = fullURI(typed)
	if root, _ := store.Cut(typed); root != "" || typed == "" {
		return typed, nil
	}
	fileSystem, home := b.word(defaultFS), b.site.Home
	if fileSystem == "" {
		var err error
		if fileSystem, err = b.site.DefaultFS(); err != nil {
			return "", err
		}
	} else {
		home = func() (string, error) { return usualHome(fileSystem) }
	}
	if fileSystem == "local" || strings.HasPrefix(fileSystem, "file:") {
		return typed, nil
	}
	if path.IsAbs(typed) {
		return rootOf(fileSystem) + typed, nil
	}
	dir, err := home()
	return dir + "/" + typed, err
}

// rootOf takes a bare host:port for HDFS.
func rootOf(fileSystem string) string {
	root, _ := store.Cut(fileSystem)
	return cmp.Or(root, "hdfs://"+fileSystem)
}

func usualHome(fileSystem string) (string, error) {
	name := os.Getenv("HADOOP_USER_NAME")
	if name == "" {
		me, err := user.Current()
		if err != nil {
			return "", fmt.Errorf("cannot tell your home directory on %s; set HADOOP_USER_NAME", fileSystem)
		}
		name = me.Username
	}
	return rootOf(fileSystem) + "/user/" + name, nil
}

// resolve is qualify for a path that is no glob.
func (b *builder) resolve(typed string) (string, error) {
	loc, err := b.qualify(typed)
	if err != nil {
		return "", err
	}
	if loc, err = b.store.Resolve(loc); err != nil {
		return "", job.UsageError{Err: err}
	}
	return loc, nil
}

// checkFree refuses an output that exists, unless it holds only what a failed
// job left there.
func checkFree(st store.Store, dir string) error {
	info, err := st.Stat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if info.IsDir {
		entries, err := st.List(dir)
		if err != nil {
			return err
		}
		unfinished := func(e store.Info) bool { return path.Base(e.Path) == "_temporary" }
		published := func(e store.Info) bool { return !store.Hidden(path.Base(e.Path)) || path.Base(e.Path) == "_SUCCESS" }
		if slices.ContainsFunc(entries, unfinished) && !slices.ContainsFunc(entries, published) {
			return nil
		}
	}
	return fmt.Errorf("the output directory %s already exists; remove it, or name another", dir)
}

// A fileSpec is a file or directory to ship, and its name in the task's directory.
type fileSpec struct {
	typed, name string
	onDefaultFS bool
}

func (c *Call) addFile(typed string) error {
	if _, err := os.Lstat(typed); err != nil {
		return c.addFiles(typed)
	}
	c.files = append(c.files, fileSpec{typed: typed})
	return nil
}

func (c *Call) addFiles(list string) error {
	for item := range strings.SplitSeq(list, ",") {
		typed, name, _ := strings.Cut(item, "#")
		if typed == "" || name != "" && !filepath.IsLocal(name) {
			return fmt.Errorf("%q is not PATH or PATH#NAME, with a NAME inside the task's directory", item)
		}
		c.files = append(c.files, fileSpec{typed: typed, name: name})
	}
	return nil
}

func (c *Call) addCacheFile(list string) error {
	before := len(c.files)
	err := c.addFiles(list)
	for i := range c.files[before:] {
		c.files[before+i].onDefaultFS = true
	}
	return err
}

func (b *builder) findFiles() error {
	found := map[string]string{}
	for _, spec := range b.files {
		resolve := b.store.Resolve
		if spec.onDefaultFS {
			resolve = b.resolve
		}
		loc, err := resolve(fullURI(spec.typed))
		if err != nil {
			return err
		}
		name := path.Clean(cmp.Or(spec.name, path.Base(loc)))
		switch other, taken := found[name]; {
		case other == loc:
			continue
		case taken:
			return job.Usagef("two files to ship are named %s; name one otherwise, as in -files PATH#NAME", name)
		}
		found[name] = loc
		if err := b.ship(loc, name); err != nil {
			return fmt.Errorf("cannot ship: %w", err)
		}
	}
	return nil
}

// ship adds a file, or those under a directory. YARN makes them all executable.
func (b *builder) ship(loc, name string) error {
	info, err := b.store.Stat(loc)
	if err != nil {
		return err
	}
	if !info.IsDir {
		b.shipped = append(b.shipped, runner.File{Location: loc, Name: name, Mode: 0o755})
		return nil
	}
	entries, err := b.store.List(loc)
	for _, entry := range entries {
		if err == nil {
			err = b.ship(entry.Path, path.Join(name, path.Base(entry.Path)))
		}
	}
	return err
}
