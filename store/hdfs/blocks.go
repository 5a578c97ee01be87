package hdfs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"reflect"
	"slices"
	"sort"
	"strings"
	"sync"
	"syscall"
	"time"

	gohdfs "github.com/colinmarc/hdfs/v2"

	"mrfs/store"
)

// A blockMap is where one file's blocks were at one moment.
type blockMap struct {
	client *client
	name   string
	info   fs.FileInfo
	unread *gohdfs.FileReader // has the locations, and no connection
}

var errReplaced = final{store.ErrReplaced}

func locate(c *client, name string) (*blockMap, error) {
	r, err := c.open(name)
	if err != nil {
		return nil, err
	}
	m := &blockMap{client: c, name: name, info: r.Stat(), unread: r}
	if m.info.IsDir() {
		return nil, final{syscall.EISDIR}
	}
	if err := checkReplicated(m.info, fixStripedInput); err != nil {
		return nil, err
	}
	return m, m.fetchLocations(r)
}

func (m *blockMap) fetchLocations(r *gohdfs.FileReader) error {
	_, err := r.Read(nil)
	// The library asks by name, so the locations could be another file's.
	now, statErr := m.client.Stat(m.name)
	switch {
	case statErr != nil:
		return statErr
	case !sameFile(now, m.info):
		return errReplaced
	case err != nil && !errors.Is(err, io.EOF):
		return dataFailure{err} // the length of a block being written comes from its DataNodes
	}
	return nil
}

// readerAt returns a new reader. It is a copy, so it costs the NameNode nothing, and
// it is sought only before its first read: later, the library can land in the wrong block.
func (m *blockMap) readerAt(off int64) (r *gohdfs.FileReader, err error) {
	if status(m.info).GetFileEncryptionInfo() == nil {
		r = new(*m.unread)
	} else { // copies would share one cipher stream
		if r, err = m.client.open(m.name); err == nil {
			err = m.fetchLocations(r)
		}
		if err != nil {
			return nil, err
		}
	}
	if _, err := r.Seek(off, io.SeekStart); err != nil {
		return nil, final{err}
	}
	return r, nil
}

// field follows names through the library's unexported state. It only
// reads, and gives the zero Value if the state is not as expected.
func field(v reflect.Value, names ...string) reflect.Value {
	for _, name := range names {
		if v = reflect.Indirect(v); v.Kind() != reflect.Struct {
			return reflect.Value{}
		}
		v = v.FieldByName(name)
	}
	return reflect.Indirect(v)
}

func (m *blockMap) beingWritten() bool {
	open := field(reflect.ValueOf(m.unread), "underConstruction")
	return open.Kind() == reflect.Bool && open.Bool()
}

// datanodes describes each holder of the block at off.
func (m *blockMap) datanodes(off int64, describe func(id reflect.Value) string) []string {
	blocks := field(reflect.ValueOf(m.unread), "blocks")
	if blocks.Kind() != reflect.Slice {
		return nil
	}
	after := sort.Search(blocks.Len(), func(i int) bool {
		start := field(blocks.Index(i), "Offset")
		return !start.CanUint() || int64(start.Uint()) > off
	})
	if after == 0 {
		return nil
	}
	return holders(blocks.Index(after-1), describe)
}

// pipeline names the DataNodes to which a writer sends its current block.
func pipeline(w *gohdfs.FileWriter) string {
	return strings.Join(holders(field(reflect.ValueOf(w), "blockWriter", "Block"), hostAndPort), ", ")
}

func holders(block reflect.Value, describe func(id reflect.Value) string) []string {
	var found []string
	if replicas := field(block, "Locs"); replicas.Kind() == reflect.Slice {
		for i := range replicas.Len() {
			found = append(found, describe(field(replicas.Index(i), "Id")))
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func hostName(id reflect.Value) string { return field(id, "HostName").String() }

func hostAndPort(id reflect.Value) string {
	return fmt.Sprintf("%v:%v", field(id, "HostName"), field(id, "XferPort"))
}

// A hostCache holds the last file asked about, since its splits come in a row.
type hostCache struct {
	mu      sync.Mutex
	loc     string
	expires time.Time
	blocks  *blockMap // nil if the file could not be located
}

// Hosts returns the DataNodes that hold the range's first block, as Hadoop does.
func (s *Store) Hosts(loc string, start, _ int64) []string {
	h := &s.hosts
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.loc != loc || time.Now().After(h.expires) {
		h.blocks, _ = s.locate("locate", loc)
		h.loc, h.expires = loc, time.Now().Add(10*time.Second)
	}
	if h.blocks == nil {
		return nil
	}
	return h.blocks.datanodes(start, hostName)
}

func (s *Store) locate(verb, loc string) (m *blockMap, err error) {
	err = s.call(verb, loc, func(c *client, name string) error {
		m, err = locate(c, name)
		return err
	})
	if err != nil {
		return nil, err
	}
	return m, nil
}
