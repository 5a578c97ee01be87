package hdfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	gohdfs "github.com/colinmarc/hdfs/v2"

	"mrfs/internal/testing/hadooptest"
	"mrfs/internal/testing/storetest"
	"mrfs/store"
)

const testBlock = 64 << 10

// A fixture is a new directory on the cluster, whose files get small blocks.
type fixture struct {
	storetest.Fixture
	hdfs *Store
	path string // of the directory
}

func newFixture(t *testing.T, properties ...string) fixture {
	t.Helper()
	hadooptest.Need(t)
	t.Setenv("HADOOP_CONF_DIR", hadooptest.Config(t, append([]string{fmt.Sprint("dfs.blocksize=", testBlock)}, properties...)...))
	st, name := New(), hadooptest.Path()
	dir, err := st.Resolve("hdfs://" + name)
	if err != nil {
		t.Fatal(err)
	}
	return fixture{storetest.NewFixture(t, st, dir), st, name}
}

// library is the store's own client, for what a Store cannot do.
func (f fixture) library() *client {
	cl, _ := f.hdfs.at(f.Dir)
	return cl.links[0].client.Load()
}

func TestStore(t *testing.T) {
	storetest.Run(t, func() store.Store { return New() }, newFixture(t).Dir)
}

func TestNewFilesFollowTheConfiguration(t *testing.T) {
	t.Setenv("HADOOP_USER_NAME", "alice")
	f := newFixture(t, "dfs.replication=1", "fs.permissions.umask-mode=027")
	loc := f.Put("a", storetest.Noise(3*testBlock))
	got := hadooptest.Run(t, "hadoop", "fs", "-stat", "%u %a %r %o %b", f.Dir, loc)
	if want := "alice 750 0 0 0\nalice 640 1 65536 196608\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if info, err := f.Store.Stat(loc); info.BlockSize != testBlock || err != nil {
		t.Errorf("got %+v, %v", info, err)
	}
	if home, err := f.hdfs.Home(); home != store.Join(f.Dir, "../user/alice") || err != nil {
		t.Errorf("home is %q, %v", home, err)
	}
	if hosts := f.hdfs.Hosts(loc, 2*testBlock+1, 1); !slices.Equal(hosts, []string{"localhost"}) {
		t.Errorf("hosts are %q", hosts)
	}
	if hosts := slices.Concat(f.hdfs.Hosts(f.Put("empty", nil), 0, 0), f.hdfs.Hosts(f.At("none"), 0, 1)); len(hosts) > 0 {
		t.Errorf("files without blocks have hosts %q", hosts)
	}
}

func TestADefaultACLBeatsTheUmask(t *testing.T) {
	f := newFixture(t, "fs.permissions.umask-mode=077")
	inherit := func(kind gohdfs.AclEntryType, name string, allowed fs.FileMode) gohdfs.AclEntry {
		return gohdfs.AclEntry{Scope: gohdfs.AclDefaultScope, Type: kind, Name: name, Permissions: allowed}
	}
	for dir, entry := range map[string]gohdfs.AclEntry{"named": inherit(gohdfs.AclUserEntry, "bob", 7), "group": inherit(gohdfs.AclGroupEntry, "", 5)} {
		f.Must(errors.Join(f.Store.Mkdir(f.At(dir)), f.library().ModifyAclEntries(f.path+"/"+dir, []gohdfs.AclEntry{entry})))
	}
	var touch []string
	for _, dir := range []string{"named", "group", "."} {
		f.Must(f.Store.Mkdir(f.At(dir + "/ours/sub")))
		f.Put(dir+"/ours/sub/file", nil)
		touch = append(touch, f.At(dir+"/java/sub/file"))
	}
	hadooptest.Run(t, "hadoop", "fs", "-mkdir", "-p", store.Dir(touch[0]), store.Dir(touch[1]), store.Dir(touch[2]))
	hadooptest.Run(t, append([]string{"hadoop", "fs", "-touchz"}, touch...)...)
	for _, dir := range []string{"named", "group", "."} {
		for _, name := range []string{"", "sub", "sub/file"} {
			got, errOurs := f.library().GetAclStatus(path.Join(f.path, dir, "ours", name))
			want, errJava := f.library().GetAclStatus(path.Join(f.path, dir, "java", name))
			if f.Must(errors.Join(errOurs, errJava)); !reflect.DeepEqual(got, want) {
				t.Errorf("%s/ours/%s has %+v, and Hadoop's %+v", dir, name, got, want)
			}
		}
	}
}

// checkExpectedReads reads ranges that end at, beside and between the ends of blocks and checksums' chunks, and then past them.
func checkExpectedReads(t *testing.T, open store.File, data []byte) {
	t.Helper()
	for _, off := range []int{0, 511, testBlock - 1, testBlock} {
		for _, length := range []int{1, 2, 513, testBlock, testBlock + 1, len(data)} {
			done := open.(store.Prefetcher).Expect(int64(off), int64(length))
			storetest.CheckRead(t, open, data, off, length+length%2*700)
			done()
		}
	}
}

func TestAnExpectedRangeIsAllThatADataNodeSends(t *testing.T) {
	f := newFixture(t)
	data := storetest.Noise(3*testBlock + 7)
	loc := f.Put("a", data)
	checkExpectedReads(t, f.Open(loc), data)

	var sent atomic.Int64
	conf := f.library().conf
	options := gohdfs.ClientOptionsFromConf(conf.values)
	options.User = f.library().User()
	options.DatanodeDialFunc = func(_ context.Context, _, address string) (net.Conn, error) {
		far, err := net.Dial("tcp", address)
		return &drainedConn{far, &sent}, err
	}
	counted, err := gohdfs.NewClient(options)
	f.Must(err)
	f.library().Client = counted
	open := f.Open(loc)
	defer open.(store.Prefetcher).Expect(testBlock+2000, 3000)()
	storetest.CheckRead(t, open, data, testBlock+2000, 3000)
	if f.Must(open.Close()); sent.Load() < 3000 || sent.Load() > 3000+2*512+200 {
		t.Errorf("for 3000 bytes the DataNode sent %d", sent.Load())
	}
}

// A drainedConn counts all that its peer sends, whether or not anybody wants it.
type drainedConn struct {
	net.Conn
	count *atomic.Int64
}

func (c *drainedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.count.Add(int64(n))
	return n, err
}

func (c *drainedConn) Close() error {
	_ = c.Conn.(*net.TCPConn).CloseWrite()
	_, _ = io.Copy(io.Discard, readerFunc(c.Read))
	return c.Conn.Close()
}

func TestListingOfManyBatches(t *testing.T) {
	f := newFixture(t)
	const count = 1100 // the NameNode gives 1000 at a time
	for i := range count {
		f.Must(f.library().Mkdir(fmt.Sprintf("%s/%c%d", f.path, []rune("aé")[i%2], i), 0o755))
	}
	entries, err := f.Store.List(f.Dir)
	if len(slices.Compact(entries)) != count || err != nil {
		t.Errorf("%d entries, %v", len(entries), err)
	}
}

// Going back into the first block is where the library's own seek goes wrong.
func TestReadsAcrossTinyBlocks(t *testing.T) {
	f := newFixture(t, "dfs.blocksize=1k")
	data := storetest.Noise(40_000)
	loc := f.Put("a", data)
	for _, off := range []int{1500, 600, 39_999, 0, 1023, 33_000} {
		storetest.CheckRead(t, f.Open(loc), data, off, 2100)
	}
}

func TestReadsThatOvertakeEachOther(t *testing.T) {
	f := newFixture(t, "dfs.blocksize=16m")
	const step, half = 128 << 10, 4 << 20
	data := storetest.Noise(2 * half)
	open := f.Open(f.Put("a", data))
	storetest.CheckRead(t, open, data, 0, step)
	storetest.CheckRead(t, open, data, half, step)
	for off := step; off+3*step <= half; off += 3 * step {
		for _, i := range []int{2, 0, 1} {
			storetest.CheckRead(t, open, data, off+i*step, step)
			storetest.CheckRead(t, open, data, half+off+i*step, step)
		}
	}
	for off := len(data) - 100; off > 0; off -= 64 << 10 {
		storetest.CheckRead(t, open, data, off, 100)
	}
}

func TestFileThatChangesWhileOpen(t *testing.T) {
	f := newFixture(t)
	data := storetest.Noise(3 * testBlock)
	loc := f.Put("a", data[:testBlock])
	open := f.Open(loc)
	first, err := open.Stat()
	f.Must(err)

	w, err := f.library().Append(f.path + "/a")
	f.Must(err)
	f.Must(storetest.Second(w.Write(data[testBlock:])))
	for err = w.Close(); err != nil; err = w.Close() {
		f.Fails(err, gohdfs.ErrReplicating)
	}
	storetest.CheckRead(t, open, data, 100, len(data))

	f.Must(f.Store.Rename(loc, f.At("rotated")))
	f.Put("a", make([]byte, 4*testBlock))
	storetest.CheckRead(t, open, data, 0, 4*testBlock)
	if now, err := open.Stat(); now.SameFile(first) || err != nil {
		t.Errorf("after a rotation, Stat gives %+v, %v", now, err)
	}
}

func TestRefusals(t *testing.T) {
	f := newFixture(t, "dfs.blocksize=1m")
	st, second := f.Store, storetest.Second[store.Writer]
	for _, dir := range []string{"names", "space", "striped"} {
		f.Must(st.Mkdir(f.At(dir)))
	}
	t.Run("name", func(*testing.T) {
		for _, name := range []string{"12:00", "\xff"} {
			f.Fails(second(st.Create(f.At(name))), fs.ErrInvalid, "HDFS allows no")
			f.Fails(storetest.Second(st.Stat(f.At(name))), fs.ErrNotExist)
		}
		f.Fails(second(st.Create(f.At(strings.Repeat("x", 256)))), syscall.ENAMETOOLONG)
	})
	t.Run("permission", func(t *testing.T) {
		f.Must(f.library().Chmod(f.path+"/names", 0o700))
		secret := f.Put("secret", []byte("x"))
		f.Must(f.library().Chmod(f.path+"/secret", 0o600))
		t.Setenv("HADOOP_USER_NAME", "stranger")
		other := New()
		for _, err := range []error{
			second(other.Create(f.At("new"))), storetest.Second(other.List(f.At("names"))), storetest.Second(other.Open(secret)), other.Remove(secret),
		} {
			f.Fails(err, fs.ErrPermission, f.Dir, "HDFS user stranger", "HADOOP_USER_NAME")
		}
		f.Fails(storetest.Second(other.Stat(f.At("secret/below"))), syscall.ENOTDIR)
	})
	t.Run("quota", func(t *testing.T) {
		hadooptest.Slow(t)
		hadooptest.Run(t, "hdfs", "dfsadmin", "-setQuota", "1", f.At("names"))
		hadooptest.Run(t, "hdfs", "dfsadmin", "-setSpaceQuota", "3m", f.At("space"))
		f.Fails(st.Mkdir(f.At("names/a")), syscall.EDQUOT, "over quota", "NameSpace quota")
		f.Fails(store.WriteFile(st, f.At("space/a"), make([]byte, 3<<20)), syscall.EDQUOT, "over quota", "DiskSpace quota")
		f.Fails(storetest.Second(st.Stat(f.At("space/a"))), fs.ErrNotExist)
	})
	t.Run("erasure coding", func(t *testing.T) {
		hadooptest.Run(t, "hdfs", "ec", "-setPolicy", "-path", f.At("striped"), "-policy", "RS-6-3-1024k")
		f.Must(f.library().CreateEmptyFile(f.path + "/striped/old"))
		for _, err := range []error{
			storetest.Second(st.Open(f.At("striped/old"))), second(st.Create(f.At("striped/new"))), storetest.Second(st.Lock(f.At("striped/new"))),
		} {
			f.Fails(err, errors.ErrUnsupported, "erasure coding is not supported")
		}
		f.Fails(storetest.Second(st.Stat(f.At("striped/new"))), fs.ErrNotExist)
	})
	t.Run("safe mode", func(t *testing.T) {
		hadooptest.Slow(t)
		f.Put("readable", []byte("x"))
		hadooptest.Run(t, "hdfs", "dfsadmin", "-safemode", "enter")
		defer hadooptest.Run(t, "hdfs", "dfsadmin", "-safemode", "leave")
		err := st.Mkdir(f.At("new"))
		if f.Fails(err, syscall.EROFS, "safe mode"); errors.Is(err, os.ErrDeadlineExceeded) {
			t.Error("waited for a safe mode that only an operator can end")
		}
		f.Holds("readable", []byte("x"))
	})
}

func TestWebPortInsteadOfRPC(t *testing.T) {
	f := newFixture(t)
	port, _ := strconv.Atoi(os.Getenv("MRFS_HADOOP_PORT"))
	_, err := f.Store.Stat(fmt.Sprintf("hdfs://127.0.0.1:%d/", port+1))
	f.Fails(err, os.ErrDeadlineExceeded, "is a web server", "RPC port")
}

// Recovering a lease does at once what 60 s without a heartbeat allows.
func TestLockWhoseLeaseEnded(t *testing.T) {
	f := newFixture(t)
	old, err := New().Lock(f.At("lock"))
	f.Must(err)
	f.Must(storetest.Second(f.library().RecoverLease(f.path + "/lock")))
	heir, err := f.Store.Lock(f.At("lock"))
	f.Must(err)
	f.Fails(old.Check(), errLockLost.error, f.At("lock"))
	f.Fails(old.Release(), errLockLost.error)
	f.Must(heir.Check())
	f.Must(heir.Release())
}
