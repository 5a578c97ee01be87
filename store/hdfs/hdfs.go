// Package hdfs is the store for hdfs:// locations.
//
// It is configured as Hadoop's own client is: by the files in HADOOP_CONF_DIR or
// under HADOOP_HOME, HADOOP_USER_NAME, and the Kerberos ticket cache. A call rides
// out a failover or a restart, and otherwise fails within two minutes with an
// error that names the host and matches [os.ErrDeadlineExceeded].
package hdfs

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	gohdfs "github.com/colinmarc/hdfs/v2"

	"mrfs/store"
)

// A Store serves every HDFS cluster that its locations name.
type Store struct {
	config func() (*config, error)
	limits limits
	hosts  hostCache

	mu       sync.Mutex
	clusters map[string]*cluster // by scheme and authority
}

var (
	_ store.Store   = (*Store)(nil)
	_ store.Locator = (*Store)(nil)
)

// New returns a Store that reads its configuration, and connects, at first use.
func New() *Store {
	return &Store{config: sync.OnceValues(loadConfig), limits: defaultLimits, clusters: map[string]*cluster{}}
}

// Traits implements [store.Declarer]. The tries last long enough for a NameNode to fail over.
func (*Store) Traits(string) store.Traits {
	return store.Traits{Reserved: ":", Listings: 16, Changes: 4, Tries: 6, FirstWait: 500 * time.Millisecond}
}

// DefaultFS returns fs.defaultFS, which is file:/// unless it is configured.
func (s *Store) DefaultFS() (string, error) {
	conf, err := s.config()
	if err != nil {
		return "", err
	}
	return conf.defaultFS(), nil
}

// Home returns the directory on fs.defaultFS from which Hadoop resolves relative paths.
func (s *Store) Home() (string, error) {
	root, err := s.Resolve("hdfs:///")
	if err != nil {
		return "", err
	}
	var home string
	err = s.call("find the home directory on", root, func(c *client, _ string) error {
		user, _, _ := strings.Cut(c.User(), "/") // a principal's short name
		if c.token != nil {
			user, _, _ = strings.Cut(user, "@")
		}
		home = store.Join(root, c.conf.get("dfs.user.home.dir.prefix", "/user"), user)
		return nil
	})
	return home, err
}

// Resolve spells out the nameservice, or the NameNode and its port.
func (s *Store) Resolve(typed string) (string, error) {
	root, name := store.Cut(typed)
	authority, ok := cutScheme(root)
	if !ok {
		return "", fmt.Errorf("%s: not an HDFS location; write hdfs://namenode:port/path or hdfs:///path", typed)
	}
	conf, err := s.config()
	if err != nil {
		return "", err
	}
	if authority, err = conf.canonical(authority); err != nil {
		return "", fmt.Errorf("%s: %w", typed, err)
	}
	return store.Join(scheme+authority, name), nil
}

// at returns the cluster that holds loc, and loc's path there.
func (s *Store) at(loc string) (*cluster, string) {
	root, name := store.Cut(loc)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.clusters[root] == nil {
		s.clusters[root] = &cluster{authority: strings.TrimPrefix(root, scheme), config: s.config, limits: s.limits}
	}
	return s.clusters[root], path.Join("/", name)
}

// call runs op with retries, and explains its failure.
func (s *Store) call(verb, loc string, op func(c *client, name string) error) error {
	cl, name := s.at(loc)
	return cl.explain(verb, loc, cl.retry(func(c *client) error { return op(c, name) }))
}

// Stat implements [store.Store].
func (s *Store) Stat(loc string) (info store.Info, err error) {
	err = s.call("stat", loc, func(c *client, name string) error {
		if checkName(name) != nil {
			return fs.ErrNotExist
		}
		found, err := c.Stat(name)
		if err == nil {
			info = describe(loc, found)
		}
		return err
	})
	return info, err
}

func status(info fs.FileInfo) *gohdfs.FileStatus { return info.Sys().(*gohdfs.FileStatus) }

func describe(loc string, info fs.FileInfo) store.Info {
	link := info.Mode()&fs.ModeSymlink != 0 // off in Hadoop since 2.2, so never followed
	return store.Info{
		Path: loc, Size: info.Size(), ModTime: info.ModTime(), IsDir: info.IsDir(), IsLink: link, Irregular: link,
		BlockSize: int64(status(info).GetBlocksize()), ID: status(info).GetFileId(),
	}
}

// List implements [store.Store].
func (s *Store) List(dir string) ([]store.Info, error) {
	cl, name := s.at(dir)
	var found []fs.FileInfo
	err := cl.retryInParallel(func(c *client) error {
		d, err := c.open(name)
		if err != nil {
			return err
		}
		if !d.Stat().IsDir() {
			return final{syscall.ENOTDIR}
		}
		found, err = d.Readdir(0)
		return err
	})
	if err != nil {
		return nil, cl.explain("list", dir, err)
	}
	entries := make([]store.Info, len(found))
	for i, entry := range found {
		entries[i] = describe(store.Join(dir, entry.Name()), entry)
	}
	// The NameNode compares names as signed bytes.
	slices.SortFunc(entries, func(a, b store.Info) int { return strings.Compare(a.Path, b.Path) })
	return entries, nil
}

// Mkdir implements [store.Store].
func (s *Store) Mkdir(dir string) error {
	return s.call("mkdir", dir, func(c *client, name string) error {
		if err := checkName(name); err != nil {
			return err
		}
		mode, err := c.modeFor(name, 0o777)
		if err != nil {
			return err
		}
		err = c.MkdirAll(name, mode)
		if errors.Is(err, fs.ErrExist) {
			return final{syscall.ENOTDIR}
		}
		return err
	})
}

// Rename implements [store.Store], within one cluster.
func (s *Store) Rename(from, to string) error {
	cl, source := s.at(from)
	other, target := s.at(to)
	if cl != other {
		return &fs.PathError{Op: "rename " + from + " to", Path: to, Err: syscall.EXDEV}
	}
	var moved fs.FileInfo
	err := cl.retry(func(c *client) error {
		if err := checkName(target); err != nil {
			return err
		}
		if moved == nil {
			info, err := c.Stat(source)
			if err != nil {
				return err
			}
			moved = info
		}
		err := vacant(c, target, moved)
		if err == nil {
			err = c.Rename(source, target)
			// Someone else may have got there first.
			if _, refused := errors.AsType[remoteError](err); refused && errors.Is(vacant(c, target, moved), fs.ErrExist) {
				return fs.ErrExist
			}
		}
		if errors.Is(err, errArrived) {
			return nil
		}
		return err
	})
	return cl.explain("rename "+from+" to", to, err)
}

// errArrived means that an earlier try did the rename, though its reply was lost.
var errArrived = errors.New("already renamed")

// vacant fails unless moved may take the name target.
func vacant(c *client, target string, moved fs.FileInfo) error {
	there, err := c.Stat(target)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case sameFile(there, moved):
		return errArrived
	case there.IsDir() || moved.IsDir():
		return fs.ErrExist
	}
	return nil
}

func sameFile(a, b fs.FileInfo) bool { return status(a).GetFileId() == status(b).GetFileId() }

// Remove implements [store.Store].
func (s *Store) Remove(loc string) error {
	var unanswered bool
	return s.call("remove", loc, func(c *client, name string) error {
		if checkName(name) != nil {
			return fs.ErrNotExist
		}
		err := c.Remove(name)
		if unanswered && errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		unanswered = true
		return err
	})
}

// Sync has nothing to do: the NameNode logs a change before it answers, and a
// writer has the DataNodes sync each block.
func (*Store) Sync(...string) error { return nil }
