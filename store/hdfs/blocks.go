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
	"google.golang.org/protobuf/proto"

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

// readerAt returns a new reader of [off, end). It is a copy, so it costs the NameNode nothing,
// and it is sought only before its first read: later, the library can land in the wrong block.
func (m *blockMap) readerAt(off, end int64) (r *gohdfs.FileReader, err error) {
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
	endAt(r, end)
	return r, nil
}

// endAt shortens, for one reader, the block that holds the byte before end. The
// library always asks a DataNode for all the rest of a block.
func endAt(r *gohdfs.FileReader, end int64) {
	blocks, i := blockAt(r, end-1)
	if i < 0 {
		return
	}
	own := reflect.NewAt(blocks.Type(), blocks.Addr().UnsafePointer()).Elem()
	block, ok := reflect.TypeAssert[proto.Message](own.Index(i))
	if !ok {
		return
	}
	short := reflect.ValueOf(proto.Clone(block))
	start, length := field(short, "Offset"), field(short, "B", "NumBytes")
	if start.CanUint() && length.CanUint() && uint64(end)-start.Uint() < length.Uint() {
		length.SetUint(uint64(end) - start.Uint())
		own.Set(reflect.Append(own.Slice3(0, i, i), short)) // a copy, as other readers share the blocks
	}
}

// field follows names through the library's unexported state. It gives the
// zero Value if the state is not as expected.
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

// blockAt returns a reader's blocks, and the index of the last that starts at or before off, or -1.
func blockAt(r *gohdfs.FileReader, off int64) (blocks reflect.Value, i int) {
	if blocks = field(reflect.ValueOf(r), "blocks"); blocks.Kind() != reflect.Slice {
		return blocks, -1
	}
	return blocks, sort.Search(blocks.Len(), func(i int) bool {
		start := field(blocks.Index(i), "Offset")
		return !start.CanUint() || int64(start.Uint()) > off
	}) - 1
}

// datanodes describes each holder of the block at off.
func (m *blockMap) datanodes(off int64, describe func(id reflect.Value) string) []string {
	blocks, i := blockAt(m.unread, off)
	if i < 0 {
		return nil
	}
	return holders(blocks.Index(i), describe)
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
